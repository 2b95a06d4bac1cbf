"""VitePress, in its default theme."""

from docspider.navigation.generator import Generator


class VitePressNavigation(Generator):
    name = "vitepress"
    signature = r"\bVitePress\b"
    marker = "div#VPContent"
    content = ("div.VPHome", "main div.vp-doc", "div.VPPage")
    sidebar = "nav#VPSidebarNav"
    navbar = "nav.VPNavBarMenu"
    assets = "/assets/"
