"""A table of contents for a tree of files: its menus, or else its folders in the order of its own lists of pages."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import unquote

from docspider import urls
from docspider.crawling import toc
from docspider.navigation.mount import Mount, is_front_page
from docspider.records import MenuEntry
from docspider.store.visits import Visit, unpack_menu

_LIST_FILE = re.compile(
    r"mkdocs\.ya?ml|summary\.md|(.*[-_])?nav\.adoc|_?sidebars?\.\w+|_?toc\.ya?ml|(docs|mint)\.json|_(quarto|bookdown)\.yml",
    re.IGNORECASE,
)
_NAME = re.compile(r"[\w%./-]+")
_IN_FRONT_PAGE = re.compile(
    r"\]\(([^)\s#]+)|^[ \t]+(?:[^<\n]*<)?([\w./-]+)>?\s*$|(?:xref|link):([\w./-]+)", re.MULTILINE
)
_POSITION = re.compile(rb"\A---\r?\n(?:.*\n){0,30}?(?:sidebar_position|nav_order|weight|order): *(\d{1,9})")


def by_menus(
    start: str, pages: Iterable[MenuEntry], visited: Iterable[Visit], packed_menu: Callable[[str], bytes]
) -> list[MenuEntry]:
    """The contents of a built HTML manual. `packed_menu` gives a menu by its digest."""
    digests, merged = {urls.page_key(visit.url): visit.menu for visit in visited}, {""}

    def menu_of(key: str) -> list[MenuEntry]:
        if (digest := digests.get(key, "")) in merged:
            return []
        merged.add(digest)
        return unpack_menu(packed_menu(digest))

    by_key = {urls.page_key(page.url): page for page in pages}
    return toc.merge(urls.page_key(start), menu_of, by_key, lambda key: key, digests.keys() - by_key.keys())


def by_folders(
    mount: Mount, pages: Mapping[str, MenuEntry], paths: Iterable[str], read: Callable[[str], bytes]
) -> list[MenuEntry]:
    """`pages` are by path, and `paths` are all of the tree's files."""
    lists = [path for path in paths if _LIST_FILE.fullmatch(posixpath.basename(path))]
    fronts = sorted(filter(is_front_page, pages), key=lambda path: ("readme" in path.lower(), path.count("/")))
    ranks: dict[str, int] = {}  # a folder has the rank of its first page
    for owner in (*lists, *fronts):
        for place in _pages_named(mount, owner, read(owner).decode(errors="replace")):
            while place:
                ranks.setdefault(place, len(ranks))
                place = posixpath.dirname(place)

    def order(place: str) -> tuple[object, ...]:
        position = _POSITION.match(read(place)) if place in pages and place not in ranks else None
        natural = re.sub(r"\d+", lambda number: number[0].zfill(12), place.lower())
        is_front = place in pages and is_front_page(place)
        return not is_front, ranks.get(place, len(ranks)), int(position[1]) if position else 10**9, natural

    children: dict[str, set[str]] = {}
    for place in pages:
        while place:
            children.setdefault(folder := posixpath.dirname(place), set()).add(place)
            place = folder

    def entries(places: list[str], level: int) -> Iterator[MenuEntry]:
        for place in places:
            if page := pages.get(place):
                yield MenuEntry(page.url, page.title, level)
                continue
            while len(children[place]) == 1 and (only := min(children[place])) not in pages:
                place = only
            inner = sorted(children[place], key=order)
            if inner[0] in pages and (is_front_page(inner[0]) or len(inner) == 1):
                yield from entries([inner.pop(0)], level)
            else:
                yield MenuEntry("", re.sub(r"^.*modules/|/pages$", "", place).rpartition("/")[2], level)
            yield from entries(inner, level + 1)

    top = posixpath.commonpath([posixpath.dirname(path) for path in pages] or [""])
    return list(entries(sorted(children.get(top, ()), key=order), 0))


def _pages_named(mount: Mount, owner: str, text: str) -> Iterator[str]:
    """A list's paths may start at its own folder, or at the one beside it that holds the pages."""
    folder = posixpath.dirname(owner)
    if is_front_page(owner):
        names, starts = ["".join(it) for it in _IN_FRONT_PAGE.findall(text)], [""]
    else:
        names = _NAME.findall(text)
        starts = [*re.findall(r"""(?m)^docs_dir:\s*["']?([\w./-]+)""", text), "docs", "pages", "../docs", ""]
    for name in names:
        places = (posixpath.normpath(posixpath.join(folder, start, unquote(name).lstrip("/"))) for start in starts)
        if page := next(filter(None, map(mount.page_meant, places)), ""):
            yield page
