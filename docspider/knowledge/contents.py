"""A version's table of contents."""

import itertools
from collections.abc import Iterable, Sequence

from docspider import urls
from docspider.records import MenuEntry
from docspider.store.rows import PageRow


def common_folder(addresses: Iterable[str]) -> str:
    """The folder that holds all the addresses, with its final slash; empty if they are on several hosts."""
    folders = zip(*(address.split("/")[:-1] for address in addresses), strict=False)
    folder = "".join(f"{names[0]}/" for names in itertools.takewhile(lambda names: len(set(names)) == 1, folders))
    return folder if folder.count("/") > 2 else ""


def table_of_contents(menu: Sequence[MenuEntry], pages: Sequence[PageRow]) -> list[MenuEntry]:
    """Build a table of contents: the menu's stored pages with their groups, then the pages that it does not list."""
    unlisted = {page.key: page for page in pages}
    entries = []
    for entry in menu:
        key = next((key for key in urls.near_keys(entry.url) if key in unlisted), None) if entry.url else None
        entries.append(MenuEntry(unlisted.pop(key).url if key else "", entry.title, entry.level))
    kept: list[MenuEntry] = []
    for entry in reversed(entries):
        if entry.url or (kept and kept[-1].level > entry.level):
            kept.append(entry)
    kept.reverse()
    if kept and unlisted:
        kept.append(MenuEntry("", "Other pages", 0))
    level = 1 if kept else 0
    return kept + [MenuEntry(page.url, page.title, level) for page in unlisted.values()]
