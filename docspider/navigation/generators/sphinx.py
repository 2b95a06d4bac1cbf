"""Sphinx, in any theme. Themes share little markup, so their menus are found from structure."""

import re

from docspider.navigation.generator import Generator
from docspider.navigation.page import Page
from docspider.navigation.scope import SEARCH

_TITLE = re.compile(r"(?:.* [—–] )?(.+?)(?: v?(\d[\w.+-]*))? documentation", re.IGNORECASE)


class SphinxNavigation(Generator):
    name = "sphinx"
    signature = r"\bsphinx\b"
    marker = "script[src*='documentation_options.js'], script[src*='_static/doctools.js'], div.sphinxsidebar"
    content = (
        "div[itemprop=articleBody]",  # Read the Docs
        "article[role=main], article.bd-article, article.md-content__inner",  # Furo, PyData, Immaterial
        "div[role=main]",
        "div#yui-main, div.body",
    )
    furniture = "a.viewcode-back, span.viewcode-link"
    contents = "div.toctree-wrapper"
    versions = "div.rst-other-versions dd a"
    assets = "/_static/"
    skips = {r"^search(\.html|/)$": SEARCH}

    def version(self, page: Page) -> str:
        stated = _TITLE.fullmatch(page.title)
        return (stated and stated[2]) or ""

    def site_title(self, page: Page) -> str:
        stated = _TITLE.fullmatch(page.title)
        return stated[1] if stated and stated[2] else ""

    def version_lists(self, page: Page) -> list[str]:
        return page.resolve_all(re.findall(r"theme_switcher_json_url\s*=\s*['\"]([^'\"]+)", page.script))
