"""Javadoc. The overview lists packages and each package its classes, so those tables are the menu."""

import re

from docspider.navigation.generator import Generator
from docspider.navigation.page import Page
from docspider.navigation.scope import INDEX

_ROOT = re.compile(r"""\bpathtoroot\s*=\s*["']([^"']*)["']""")
_TITLE = re.compile(r".*\((.+?)(?: v?(\d[\w.-]*))?(?: API)?\)")


class JavadocNavigation(Generator):
    """Reads a Javadoc reference by its tables of packages and classes."""

    name = "javadoc"
    signature = r"^javadoc"
    marker = "a[name='navbar.top'], a[id='navbar.top'], a[name=navbar_top]"
    content = ("main", "body > div.header, body > div.contentContainer")
    furniture = "nav.toc, div.table-tabs"
    contents = (
        "div#all-packages-table div.col-first, div#all-modules-table div.col-first, div#class-summary div.col-first, "
        "div#package-summary-table div.col-first, table.overviewSummary .colFirst, table.typeSummary .colFirst"
    )
    has_menus = False
    skips = (
        (r"(^|/)(\w+-tree|package-use|deprecated-list|new-list|all(classes|packages)[\w-]*|\w+-frame)\.html$", INDEX),
        (r"^(serialized-form|preview-list|restricted-list|external-specs|system-properties)\.html$", INDEX),
    )

    def root(self, page: Page) -> str:
        path = _ROOT.search(page.script)
        return page.resolve(path[1] or "./") if path else page.above("/stylesheet.css")

    def version(self, page: Page) -> str:
        stated = _TITLE.fullmatch(page.title)
        return (stated and stated[2]) or ""

    def site_title(self, page: Page) -> str:
        stated = _TITLE.fullmatch(page.title)
        return stated[1] if stated else ""
