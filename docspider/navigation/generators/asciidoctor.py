"""Asciidoctor and AsciiDoc, on one page or many. Any site menu is the publisher's own, and is found from structure."""

from docspider.navigation.generator import Generator
from docspider.navigation.page import Element, Page

# A manual page's NAME section stands in the header, beside the title.
_PARTS = "div#header > h1, div#header > h2, div#header > div.sectionbody, div#content, div#footnotes"
_OWN_BLOCKS = "div#content > div#preamble, div#content > div[class^=sect], div#content > div.paragraph"


class AsciidoctorNavigation(Generator):
    name = "asciidoctor"
    signature = r"\bAsciidoc"
    marker = "div#content > div.sect1 > div.sectionbody"
    furniture = "div#toc, div.nav-footer"
    contents = "div#content div#toc"

    def find_content(self, page: Page) -> list[Element]:
        # A publisher's template may give the id to a wrapper of its own, which holds the menu too.
        return page.select(_PARTS) if page.select(_OWN_BLOCKS) else []

    def version(self, page: Page) -> str:
        return page.text("span#revnumber").rstrip(",").rpartition(" ")[2]
