"""The scope that a start page implies: the tree that its menus span, in its version and language."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce

from docspider import urls
from docspider.navigation import addresses
from docspider.navigation.addresses import Folders
from docspider.navigation.anatomy import Anatomy
from docspider.navigation.contents import build_folder
from docspider.navigation.page import Page, hrefs_in
from docspider.navigation.scope import Scope, edition, is_document
from docspider.records import MenuEntry

_TWO_MEANINGS = frozenset({"next", "it", "id", "cs", "pl", "hr", "no", "ca", "ar", "vi", "el", "search"})
_SWITCH = re.compile(r"\W*(next|search( page)?|\w\w|italiano|polski|norsk|.*(version|release|\d).*)\W*", re.IGNORECASE)


def infer_prefixes(anatomy: Anatomy) -> tuple[str, ...]:
    """The folders of the doc set, the main one first."""
    page = anatomy.page
    root = anatomy.generator.root(page)
    if root and not root.endswith("/"):
        return (root,)
    side = _own(page, [entry.url for part in anatomy.sidebars for entry in part])
    top = _own(page, [entry.url for part in anatomy.navbars for entry in part])
    steps = _own(page, [*anatomy.steps, *anatomy.frames])
    links = _own(page, page.resolve_all(hrefs_in(page.body)))
    here = _folders_of_start(page.url, [*side, *top, *links])
    if root and addresses.host(root) == addresses.host(page.url) and _within(here, addresses.folders(root)):
        span = _edition_below(addresses.folders(root), here, side)
        others = [] if anatomy.contents.entries else _shown_with(span, _same_edition(here, side))
        return tuple(addresses.folder_url(page.url, path) for path in (span, *others))

    side, top, steps, links = (_same_edition(here, found) for found in (side, top, steps, links))
    primary = side if len(side) > 1 else [*side, *steps, *top]
    ceiling, is_whole = _ceiling(here, side if len(side) > 1 else [], links)
    if is_whole:
        span = ceiling
    elif primary:
        built = build_folder(page)
        evidence = [url for url in (*side, *steps) if not _is_way_out(url, here, built)]
        evidence += [url for url in top if _is_sibling(url, here, built, alone=len(side) < 2)]
        span = reduce(addresses.shared, (path for url in evidence if _within(path := _path(url), ceiling)), here)
    else:
        span = max(_majority(here, [url for url in links if not _is_way_out(url, here, None)]), ceiling, key=len)
    if not primary and span == here != ceiling and _is_loose_part(page.url, here, links):
        span = here[:-1]
    if anatomy.contents.front_page and _within(front := addresses.folders(anatomy.contents.front_page), ceiling):
        span = addresses.shared(span, front)
    seed = addresses.folders(anatomy.source.url.rstrip("/") + "/")
    if _within(span, seed) and _within(seed, ceiling) and seed != here:  # the seed redirected to a page deep inside
        span = seed
    annexes = [] if any(map(addresses.version_in, span)) else _annexes(span, side)
    return tuple(addresses.folder_url(page.url, path) for path in (span, *annexes))


def kept_names(anatomy: Anatomy, prefixes: Sequence[str]) -> tuple[str, ...]:
    """Names such as `v1`, `it` or `search` that the start page shows to be parts of the doc set."""
    page = anatomy.page
    entries = [entry for part in anatomy.sidebars for entry in part if entry.url]
    listed = Counter(name for entry in entries for name in _top_names(entry.url, prefixes))
    kept = {name for name, count in listed.items() if count > 1 and edition(name)}
    kept |= {name for entry in entries for name in _top_names(entry.url, prefixes) if _is_topic(name, entry)}
    kept |= {name for name in _top_names(page.url, prefixes) if edition(name)}
    # Filed under a heading of a menu, "Search" is a chapter. A site's search form stands at the top.
    filed = (entry for part in (*anatomy.sidebars, *anatomy.navbars) for entry in part if entry.level and entry.url)
    kept |= {"search"} & {name for entry in filed for name in _top_names(entry.url, prefixes)[:1]}
    # A landing page that only offers editions stands for the usual one.
    scope = Scope(tuple(prefixes), start=page.url, kept=tuple(kept))
    links = _own(page, page.resolve_all(hrefs_in(page.body)))
    if all(map(scope.rejects, links)):
        offered = [name for url in links for name in _top_names(url, prefixes) if edition(name)]
        kept |= {max(offered, key=_preference)} if offered else set()
    return tuple(sorted(kept))


def _preference(name: str) -> tuple[bool, bool, list[int]]:
    usual = name.lower() in ("stable", "current") or name.lower().startswith("en")
    return usual, name == "latest", [int(number) for number in re.findall(r"\d{1,9}", name)]


def _top_names(url: str, prefixes: Sequence[str]) -> list[str]:
    place = addresses.flat(url)
    below = next((place[len(known) :] for known in map(addresses.flat, prefixes) if place.startswith(known)), "")
    top, *rest = below.split("/")[:3]
    return [top, *rest] if rest else [top.removesuffix(".html")]


def _is_topic(name: str, entry: MenuEntry) -> bool:
    return name in _TWO_MEANINGS and not _SWITCH.fullmatch(entry.title)


def _own(page: Page, found: Sequence[str]) -> list[str]:
    """The other pages of this site."""
    site, key = Scope((addresses.folder_url(page.url, ()),)), urls.page_key(page.url)
    pages = (url for url in dict.fromkeys(found) if url and not is_document(url))
    return [url for url in pages if not site.rejects(url) and urls.page_key(url) != key]


def _path(url: str) -> Folders:
    """An address as a folder, since `/docs` may well be the first page of `/docs/`."""
    name = url.partition("#")[0].partition("?")[0].rpartition("/")[2]
    is_file = not name or ("." in name and not addresses.version_in(name))
    return addresses.folders(url) + (() if is_file else (name,))


def _within(path: Folders, folder: Folders) -> bool:
    return path[: len(folder)] == folder


def _folders_of_start(url: str, links: list[str]) -> Folders:
    path = _path(url)
    return path if any(_within(addresses.folders(link), path) for link in links) else addresses.folders(url)


def _same_edition(here: Folders, found: list[str]) -> list[str]:
    scope = Scope((addresses.folder_url(found[0], here),)) if found else Scope()
    return [
        url for url in found if scope.rejects(url) not in ("other version", "other language") or _is_part(here, url)
    ]


def _is_part(here: Folders, url: str) -> bool:
    """Whether a folder that differs from the start page's may be a sibling all the same, like `main` and `dev`."""
    depth = len(addresses.shared(here, _path(url)))
    return not any(
        edition(name) or addresses.version_in(name) for name in (here[depth], *_path(url)[depth : depth + 1])
    )


def _holds_most(folder: Folders, found: Sequence[str]) -> bool:
    return 2 * sum(_within(_path(url), folder) for url in found) >= len(found)


def _majority(here: Folders, found: Sequence[str]) -> Folders:
    return next(here[:end] for end in range(len(here), -1, -1) if _holds_most(here[:end], found))


def _ceiling(here: Folders, side: Sequence[str], links: Sequence[str]) -> tuple[Folders, bool]:
    """The deepest folder that names a version, a language or a manual, and whether all of it is the doc set."""
    # Links home say nothing, and neither do links to other products' doc sets, which have versions of their own.
    side = [
        url
        for url in side
        if not (_within(here, _path(url)) or _is_neighbour(here, url) or _is_way_out(url, here, None))
    ]

    def bounds(folder: Folders) -> bool:
        if side:
            return _holds_most(folder, side)
        return folder != here or not links or any(_within(_path(url), folder) for url in links)

    for end in range(len(here), 0, -1):
        is_version = bool(addresses.version_of(here[:end]))
        if (is_version or addresses.is_language(here[end - 1])) and bounds(here[:end]):
            inner = next((n for n in range(len(here), end, -1) if here[n - 1] in ("doc", "docs")), 0)
            return (here[:inner], False) if inner else (here[:end], is_version)
    manuals = (here[:end] for end, name in enumerate(here, 1) if addresses.is_manual(name))
    return next(filter(bounds, manuals), ()), False


def _is_neighbour(here: Folders, url: str) -> bool:
    depth = len(addresses.shared(here, _path(url)))
    return all(any(map(addresses.version_in, path[depth:])) for path in (here, addresses.folders(url)))


def _edition_below(root: Folders, here: Folders, side: Sequence[str]) -> Folders:
    """A generator's root, or the folder in it that holds the start page's language and version."""
    while len(here) > len(root) and edition(here[len(root)]):
        deeper = here[: len(root) + 1]
        if not _holds_most(deeper, _same_edition(here, list(side))):
            break
        root = deeper
    return root


def _is_loose_part(url: str, here: Folders, links: Sequence[str]) -> bool:
    """Whether a page's folder is named like a part of a manual, and shows no front page of its own."""
    front = urls.page_key(addresses.folder_url(url, here))
    return len(here) > 1 and addresses.is_chapter(here[-1]) and front not in map(urls.page_key, (url, *links))


def _is_way_out(url: str, here: Folders, built: Folders | None) -> bool:
    """Whether a link leads to the site's home page, its blog or the like."""
    path = _path(url)
    common = addresses.shared(here, path)
    if common == path and urls.page_key(addresses.folder_url(url, path)) in urls.near_keys(url):
        return len(path) < (max(1, len(here) - 1) if built is None else len(built))
    names = addresses.flat(url).split("/")[len(common) + 1 : len(common) + 2]
    return common != here and any(map(addresses.is_elsewhere, names))


def _is_sibling(url: str, here: Folders, built: Folders | None, *, alone: bool) -> bool:
    """Whether a link in the site's header leads to another part of the doc set, not to a neighbour of it."""
    if _is_way_out(url, here, built):
        return False
    path = _path(url)
    common = addresses.shared(here, path)
    if built is not None:
        return _within(path, built)
    if common and alone:
        return True
    ours, theirs = here[len(common) : len(common) + 1], path[len(common) : len(common) + 1]
    return bool(ours and theirs) and addresses.is_chapter(ours[0]) and (alone or addresses.is_chapter(theirs[0]))


def _shown_with(root: Folders, side: Sequence[str]) -> list[Folders]:
    """The folders beyond a generator's root, if the side menu presents them and the root as one manual."""
    paths = [path for url in side if not _within(path := addresses.folders(url), root)]
    if len(paths) < max(4, 0.25 * len(side)):
        return []
    beside = Counter(path[: len(addresses.shared(root, path)) + 1] for path in paths)
    return [path for path, count in beside.items() if count > 2 and not any(map(addresses.is_elsewhere, path[-1:]))]


def _annexes(span: Folders, side: Sequence[str]) -> list[Folders]:
    """Folders beside the main one in which the side menu lists several pages."""
    paths = [path for url in side if not _within(path := addresses.folders(url), span) and not _within(span, path)]
    beside = Counter(path[: len(addresses.shared(span, path)) + 1] for path in paths)
    return [
        path
        for path, count in beside.items()
        if count > 1 and not addresses.is_elsewhere(path[-1]) and not addresses.version_in(path[-1])
    ]
