"""Antora. A doc set is one version of one component, with all of its modules."""

from docspider.navigation import addresses
from docspider.navigation.generator import Generator
from docspider.navigation.page import Page


class AntoraNavigation(Generator):
    """Reads the component and the version that an Antora page states."""

    name = "antora"
    signature = r"\bAntora\b"
    marker = "div.nav-container[data-component]"
    content = ("article.doc",)
    furniture = "nav.pagination, aside.toc"
    sidebar = "nav.nav-menu"
    versions = "div.page-versions a.version, li.component.is-current li.version a"

    def root(self, page: Page) -> str:
        component, version = self._coordinates(page)
        path = addresses.folders(page.url)
        if component not in path:
            return ""
        end = len(path) - path[::-1].index(component)
        site = addresses.folders(page.above("/_/"))  # the site's folder, or a module, may be named after the component
        if page.above("/_/") and path[: len(site) + 1] == (*site, component):
            end = len(site) + 1
        elif version and path[end - 2 : end] == (component, component) and path[end : end + 1] != (version,):
            end -= 1
        # The folder may be an alias such as `latest`. An unversioned component has none.
        following = path[end] if end < len(path) else ""
        if version and following and (following == version or addresses.is_version(following)):
            end += 1
        elif version and version in path[:end]:
            end = len(path) - path[::-1].index(version)
        return addresses.folder_url(page.url, path[:end])

    def version(self, page: Page) -> str:
        return self._coordinates(page)[1]

    def site_title(self, page: Page) -> str:
        return page.text("nav.nav-menu h3.title")

    def _coordinates(self, page: Page) -> tuple[str, str]:
        menu = page.first("[data-component][data-version]")
        return ("", "") if menu is None else (menu.get("data-component", ""), menu.get("data-version", ""))
