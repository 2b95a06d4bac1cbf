"""Oxygen's WebHelp. Each topic states the way to the root, and the search index lists every topic."""

from docspider.navigation.generator import Generator


class OxygenNavigation(Generator):
    """Names the root and the search index of Oxygen's WebHelp."""

    name = "oxygen"
    marker = "meta[name=wh-path2root], link[href*='oxygen-webhelp/'], script[src*='oxygen-webhelp/']"
    is_static = True
    assets = "/oxygen-webhelp/"
    listings = ("oxygen-webhelp/app/search/index/htmlFileInfoList.js", "oxygen-webhelp/search/htmlFileInfoList.js")
