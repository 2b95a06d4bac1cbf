"""MadCap Flare. Each topic states the way to the help system's root, where `Data/` holds the contents."""

import re

from docspider import convert
from docspider.navigation import contents, datafiles, literals
from docspider.navigation.generator import Generator
from docspider.navigation.page import Page
from docspider.navigation.scope import NOT_A_PAGE
from docspider.records import MenuEntry

_MOST_CHUNKS = 200


class FlareNavigation(Generator):
    """Reads a Flare help system's root and contents files."""

    name = "flare"
    is_static = True
    skips = ((r"^(MicroContent|Skins?)/", NOT_A_PAGE),)  # micro content is snippets for the search box
    listings = ("Data/SearchUrl_Chunk0.js", "Data/Search.xml")

    def recognises(self, page: Page) -> bool:
        return bool(_stated(page, "runtime-file-type") or _stated(page, "path-to-help-system"))

    def root(self, page: Page) -> str:
        path = _stated(page, "path-to-help-system")
        return page.resolve(path if re.fullmatch(r"[./]+", path) else "./") if self.recognises(page) else ""

    def is_hub(self, page: Page) -> bool:
        kinds = _stated(page, "runtime-file-type").split(";")
        return kinds != [""] and ("Topic" not in kinds or "Search" in kinds)

    def entries(self, page: Page) -> list[MenuEntry]:
        if not (page.leads or self.is_hub(page)) or not (root := self.root(page)):
            return []
        system = _data(page, f"{root}Data/HelpSystem.xml") or _data(page, f"{root}Data/HelpSystem.js")
        stated = [node.text("toc") for _, _, node in system.walk()] if system else []
        url = datafiles.resolve(root, next(filter(None, stated), "Data/Toc.js"))
        if not url.startswith(root):
            return []
        return _script_entries(page, url, root) if url.endswith(".js") else contents.read_contents(page, url, root)


def _script_entries(page: Page, url: str, root: str) -> list[MenuEntry]:
    """One file holds the tree as numbers, and its chunks give each address the numbers and titles of its entries."""
    nodes = [node for _, _, node in (_data(page, url) or literals.Node()).walk()]
    if not (top := next((node for node in nodes if node.text("numchunks").isdecimal()), None)):
        return []
    count = min(int(top.text("numchunks")[:6]), _MOST_CHUNKS)
    chunks = [f"{url.rpartition('/')[0]}/{top.text('prefix')}{number}.js" for number in range(count)]
    named: dict[str, tuple[str, str]] = {}
    for body in page.attachments(*chunks):
        for _, href, node in literals.parse(convert.decode(body)).walk():
            for (_, number), (_, title) in zip(node.child("i").texts(), node.child("t").texts(), strict=False):
                named[number] = "" if href == "___" else datafiles.resolve(root, href), literals.plain(title)
    numbers = ((node.text("i"), depth) for depth, _, node in top.child("tree").walk())
    return [MenuEntry(*named[number], depth) for number, depth in numbers if number in named]


def _data(page: Page, url: str) -> literals.Node | None:
    [body] = page.attachments(url)
    return literals.parse(convert.decode(body)) if body else None


def _stated(page: Page, name: str) -> str:
    """An attribute of <html>, as the HTML5 output or the older WebHelp spells it."""
    return page.root.get(f"data-mc-{name}") or page.root.get(f"madcap:{name.replace('-', '')}") or ""
