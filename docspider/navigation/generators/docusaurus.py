"""Docusaurus 2 and later. A collapsed category links to one page, whose menu shows the rest."""

from docspider.navigation import addresses
from docspider.navigation.generator import Generator
from docspider.navigation.page import Page
from docspider.navigation.scope import INDEX


class DocusaurusNavigation(Generator):
    """Finds the documentation within a Docusaurus site."""

    name = "docusaurus"
    signature = r"\bDocusaurus\b"
    marker = "div#__docusaurus"
    content = ("div.theme-doc-markdown", "div[class*=generatedIndexPage]", "main article", "main")
    furniture = "nav.theme-doc-breadcrumbs, nav.pagination-nav, span.theme-doc-version-badge, .theme-doc-version-banner"
    sidebar = "ul.theme-doc-sidebar-menu"
    navbar = "nav.navbar"
    versions = "nav.navbar a.dropdown__link"
    assets = "/assets/css/"
    skips = ((r"^tags(/|$)", INDEX), (r"^blog(/|$)", "outside the scope"))

    def root(self, page: Page) -> str:
        """The site's root, or its `docs` folder if the documentation has one, as it has by default."""
        site = super().root(page)
        if not site or not page.url.startswith(site):
            return ""
        # A page outside the documentation, such as the home page, links to it from the navbar.
        links = page.resolve_all(link.get("href", "") for link in page.select("nav.navbar a"))
        for url in [page.url] if page.select(self.sidebar) else links:
            folder = url.removeprefix(site).partition("/")[0]
            if url.startswith(site) and addresses.is_manual(folder):
                return f"{site}{folder}/"
        return site

    def version(self, page: Page) -> str:
        version = page.meta("docusaurus_version")
        return "" if version == "current" else version
