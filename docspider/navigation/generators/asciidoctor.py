"""Asciidoctor and AsciiDoc, on one page or many. Any site menu is the publisher's own, and is found from structure."""

from docspider.navigation.generator import Generator
from docspider.navigation.page import Element, Page
from docspider.navigation.regions import is_link_list

# A manual page's NAME section stands in the header, beside the title.
_PARTS = "div#header > h1, div#header > h2, div#header > div.sectionbody, div#content, div#footnotes"
_OWN_BLOCKS = "div#content > div#preamble, div#content > div[class^=sect], div#content > div.paragraph"
_ADDED = (  # what Asciidoctor does not write there
    "div#content > nav, div#content > ul, div#content > div:not(#preamble):not(#toc):not(.paragraph)"
    ":not([class^=sect]):not([class*=block]):not([class*=list])"
)


class AsciidoctorNavigation(Generator):
    """Finds the content that Asciidoctor wrote within a publisher's template."""

    name = "asciidoctor"
    signature = r"\bAsciidoc"
    marker = "div#content > div.sect1 > div.sectionbody"
    furniture = "div#toc, div.nav-footer"
    contents = "div#content div#toc"

    def find_content(self, page: Page) -> list[Element]:
        # A publisher's template may give the id to a wrapper of its own, which holds the menu too.
        if not page.select(_OWN_BLOCKS):
            return []
        for added in page.select(_ADDED):
            if added.tag == "nav" or is_link_list(added):
                content = next(added.iterancestors())
                added.drop_tree()
                content.addprevious(added)  # where menus are looked for
        return page.select(_PARTS)

    def version(self, page: Page) -> str:
        return page.text("span#revnumber").rstrip(",").rpartition(" ")[2]
