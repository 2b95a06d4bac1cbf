"""Asciidoctor and AsciiDoc, on one page or many. Any site menu is the publisher's own, and is found from structure."""

from docspider.navigation.generator import Generator
from docspider.navigation.page import Element, Page

# A manual page's NAME section stands in the header, beside the title.
_PARTS = "div#header > h1, div#header > h2, div#header > div.sectionbody, div#content, div#footnotes"


class AsciidoctorNavigation(Generator):
    name = "asciidoctor"
    signature = r"\bAsciidoc"
    marker = "div#content > div.sect1 > div.sectionbody"
    furniture = "div#toc, div.nav-footer"
    contents = "div#content div#toc"

    def find_content(self, page: Page) -> list[Element]:
        parts = page.select(_PARTS)
        return parts if any(part.get("id") == "content" for part in parts) else []

    def version(self, page: Page) -> str:
        return page.text("span#revnumber").rstrip(",").rpartition(" ")[2]
