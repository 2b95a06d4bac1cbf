"""VitePress, in its default theme."""

from docspider.navigation.generator import Generator
from docspider.navigation.page import Page


class VitePressNavigation(Generator):
    """Names the parts of a VitePress page."""

    name = "vitepress"
    signature = r"\bVitePress\b"
    marker = "div#VPContent"
    content = ("div.VPHome", "main div.vp-doc", "div.VPPage")
    sidebar = "nav#VPSidebarNav"
    navbar = "nav.VPNavBarMenu"
    assets = "/assets/"

    def site_title(self, page: Page) -> str:
        return page.text("div.VPNavBarTitle")
