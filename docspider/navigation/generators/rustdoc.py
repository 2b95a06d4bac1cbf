"""rustdoc. A doc set is one crate; its dependencies are often built into the folders beside it."""

from docspider.navigation.generator import Generator
from docspider.navigation.page import Element, Page
from docspider.navigation.scope import INDEX


class RustdocNavigation(Generator):
    """Reads one crate's reference by its tables of items."""

    name = "rustdoc"
    signature = r"^rustdoc$"
    content = ("section#main-content, section#main",)
    furniture = ".out-of-band, .sub-heading, a.srclink, a.src, summary.hideme, .rustdoc-breadcrumbs, .notable-traits"
    contents = ".item-table .item-left, .item-table .item-name, .item-table dt"
    has_menus = False
    skips = ((r"^all\.html$", INDEX),)

    def find_content(self, page: Page) -> list[Element]:
        for signature in page.select("section > .code-header"):  # the release that added an item comes before it
            next(signature.iterancestors()).insert(0, signature)
        return super().find_content(page)

    def root(self, page: Page) -> str:
        stated = page.first("[data-root-path][data-current-crate]")
        if stated is None:
            return ""
        return page.resolve(f"{stated.get('data-root-path')}{stated.get('data-current-crate')}/")
