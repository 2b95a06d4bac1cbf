"""The project's spiders. A module that is added here is found by `scrapy crawl` and `scrapy list`."""
