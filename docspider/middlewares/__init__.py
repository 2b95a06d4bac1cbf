"""Scrapy's downloader middlewares, which `settings.py` lists in order, and the client that sends requests to them."""
