"""Astro's Starlight."""

from docspider.navigation.generator import Generator


class StarlightNavigation(Generator):
    """Names the parts of a Starlight page."""

    name = "starlight"
    signature = r"\bStarlight\b"
    marker = "div.sl-markdown-content"
    content = ("main h1#_top, main div.hero, main div.sl-markdown-content",)
    sidebar = "div#starlight__sidebar ul.top-level"
    assets = "/_astro/"
