"""The contents of a site whose start page shows no side menu.

Such a site keeps its menu somewhere else: in a data file that a script loads, in a frame, or on a front page above the
start page. The search follows the files that these name, and stops at the first table of contents.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from docspider import convert, urls
from docspider.navigation import addresses, datafiles, literals, menus, verdicts
from docspider.navigation.datafiles import Record
from docspider.navigation.menus import Entries
from docspider.navigation.page import Page, hrefs_in, size_of, words_in
from docspider.records import Fetched, MenuEntry

FEWEST_ENTRIES = 3
_MOST_FILES = 8  # that one page or file may lead to
_MOST_BRANCHES = 500
_MOST_STEPS = 3  # from a front page to its frame, to the frame's script, to the script's data
_DEEPEST_BRANCH = 10
_LARGEST_FILE = 4_000_000
_LEVELS = 1000  # leaves room for the depths within one file

_CONTENTS_NAME = re.compile(
    r"(?<![a-z])(?:wh|web|hm|help)?(?:toc|contents?|nav|menu|tree|sidebar)|navigation|tableofcontents", re.IGNORECASE
)
_CONTENTS_PAGE = re.compile(r"^[\w./-]*\b(?:toc|nav|menu)\.html?$")
_SEARCH_NAME = re.compile(r"search|lunr|fuse|fuzzy|pageinfo|fileinfo", re.IGNORECASE)
_DATA_NAME = re.compile(r"data|index|db|list|content|documents|store|pageinfo|^search\.json", re.IGNORECASE)
_LIBRARY = re.compile(
    r"jquery|bootstrap|highlight|prettify|prism|mathjax|katex|mermaid|modernizr|require|polyfill|vendor", re.IGNORECASE
)
_NAMED_FILE = re.compile(r"""["'`]([\w./-]{1,200}\.(?:js|json|xml|html?))(?:\?[^"'`\s]*)?["'`]""")
_NAMES_PAGES = re.compile(r"""\.(?:html?|xhtml|php|aspx)\b|(?:url|href|link|path|route|id)\\?["']?\s*[:=]""", re.I)
_ATTRIBUTES = "descendant::*/@*[contains(., '.js') or contains(., '.xml') or contains(., '.htm')][name() != 'href']"


@dataclass(frozen=True)
class Contents:
    """What the search found."""

    entries: Entries = ()
    front_page: str = ""  # a page above the start page that leads to it


def is_side_menu(page: Page, parts: Iterable[Entries], fewest: int = 2) -> bool:
    """Whether menus list several other pages of the site, which an "on this page" list does not."""
    others = set()
    for url in (entry.url.partition("#/")[0] for part in parts for entry in part):
        if url not in ("", page.url) and urls.same_host(url, page.url):
            others.add(url)
        if len(others) >= fewest:
            return True
    return False


def find_contents(page: Page, *, guesses: bool) -> Contents:
    """Look at the files that the page names. With `guesses`, also at its other scripts and the front pages above it."""
    known = [page.url, *(url for url in page.resolve_all(hrefs_in(page.body)) if urls.same_host(url, page.url))]
    if entries := _search(page, page, known, guesses=guesses):
        return Contents(entries)
    for front in _front_pages(page) if guesses else ():
        if entries := _search(page, front, known, guesses=True):
            return Contents(entries, front.url)
        if _leads_to(front, page):
            return Contents(front_page=front.url)
    return Contents()


def scripts_name_pages(page: Page) -> bool:
    """Whether the scripts that were searched name pages in a way that only running them would make clear."""
    files = (body for url, body in page.fetched.attachments.items() if not _is_html(url))
    code = (page.script, *(body.decode(errors="replace") for body in files))
    names = (name for text in code if not text.lstrip().startswith("<") for name in _NAMED_FILE.findall(text))
    return any(name.endswith((".html", ".json")) for name in names)


def read_contents(page: Page, url: str, base: str) -> list[MenuEntry]:
    """The entries of a contents file whose place a generator states."""
    return _entries(_with_branches(page, url, _records(url, page.attachments(url)[0], "")), base)


def menu_pages(page: Page) -> list[str]:
    """The pages that a page's <meta> elements name as its menus. Each part of a site may have its own."""
    values = (meta.get("content", "") for meta in page.root.iter("meta"))
    return page.resolve_all(value for value in values if _CONTENTS_PAGE.search(value))


def search_indexes(page: Page) -> list[str]:
    """The files that a page names for its search box, which list every page of the site."""
    names = ((url, _name(url)) for url in _named_files(page))
    found = [url for url, name in names if _SEARCH_NAME.search(name) and _DATA_NAME.search(name) and not _is_html(url)]
    return found[:2]


def build_folder(page: Page) -> addresses.Folders | None:
    """The folder that relative style sheets reach up to. Whatever lies in it was built together with the page."""
    hrefs = [link.get("href", "") for link in page.related("stylesheet")]
    sheets = page.resolve_all(href for href in hrefs if not re.match(r"/|\w+:", href))
    here = addresses.folders(page.url)
    return functools.reduce(addresses.shared, map(addresses.folders, sheets), here) if sheets else None


def _search(start: Page, page: Page, known: Sequence[str], *, guesses: bool) -> Entries:
    """The tables of contents among the nearest files that a page leads to, the largest first."""
    found = [_as_contents(start, page.url, page.script.encode(), known)]
    waiting, seen = _candidates(page, guesses=guesses), {start.url, page.url}
    for _ in range(_MOST_STEPS):
        files = [url for url in dict.fromkeys(waiting) if url not in seen][:_MOST_FILES]
        seen.update(files)
        waiting = []
        for url, body in zip(files, start.attachments(*files, optional=True), strict=True):
            if not body or len(body) > _LARGEST_FILE:
                continue
            if _is_html(url):
                frame = Page(Fetched(url, body))
                found += [_menu_of(frame), _as_contents(start, url, frame.script.encode(), known)]
                waiting += _candidates(frame, guesses=guesses)
            else:
                found.append(_as_contents(start, url, body, known))
                named = _NAMED_FILE.findall(body.decode(errors="replace"))
                names = [*filter(_is_contents, named), *filter(_is_data, named if guesses else ())]
                waiting += [place for name in names for place in _places(page, url, name)]
        if page is not start:
            found = [entries for entries in found if _lists(entries, known)]
        if any(found):
            return menus.join(sorted(found, key=len, reverse=True)).entries
    return ()


def _candidates(page: Page, *, guesses: bool) -> list[str]:
    """The files that may hold a page's menu, likeliest first."""
    frames = page.resolve_all(frame.get("src") or "#" for frame in page.root.iter("frame", "iframe"))
    named = [url for url in (*_named_files(page), *frames) if urls.same_host(url, page.url)]
    scripts = page.resolve_all(script.get("src") or "#" for script in page.root.iter("script"))
    own = [url for url in scripts if url in named and not _SEARCH_NAME.search(_name(url))]
    onward = [url for url in (*frames, verdicts.find_redirect(page)) if url and urls.same_host(url, page.url)]
    others = [*onward, *own[-3:], *filter(_is_data, named)] if guesses else []
    return [*filter(_is_contents, named), *others]


def _named_files(page: Page) -> list[str]:
    values = [*map(str, page.root.xpath(_ATTRIBUTES)), *(link.get("href", "") for link in page.root.iter("link"))]
    names = _NAMED_FILE.findall(" ".join(f'"{value}"' for value in values) + page.script)
    found = page.resolve_all(names)
    return [url for url in found if urls.same_host(url, page.url) and not _LIBRARY.search(_name(url))]


def _places(page: Page, script: str, name: str) -> list[str]:
    """Where a file may be that a script names: in the folder that holds both it and the page, or beside it."""
    common = addresses.shared(addresses.folders(script), addresses.folders(page.url))
    places = (urls.resolve(base, name) for base in (addresses.folder_url(script, common), script))
    return [url for url in places if url and urls.same_host(url, script)]


def _name(url: str) -> str:
    return url.partition("#")[0].partition("?")[0].rpartition("/")[2]


def _is_contents(url: str) -> bool:
    return bool(_CONTENTS_NAME.search(_name(url))) or "toc" in words_in(_name(url))


def _is_data(url: str) -> bool:
    """Whether a file may hold the contents under any name. Search indexes, sitemaps and feeds have no tree."""
    is_flat = _SEARCH_NAME.search(url.rpartition("/")[2]) or re.match(r"sitemap|feed|rss|atom|index\.", _name(url))
    return _name(url).endswith((".json", ".xml")) and not is_flat


def _is_html(url: str) -> bool:
    return not _name(url).endswith((".js", ".json", ".xml"))


def _menu_of(frame: Page) -> Entries:
    """The entries of a page that is nothing but a menu."""
    if size_of(frame.body, linked=True) < 0.7 * size_of(frame.body):
        return ()
    entries = menus.read_entries(frame, frame.body, "sidebar")
    return entries if sum(bool(entry.url) for entry in entries) > 1 else ()


def _as_contents(start: Page, url: str, body: bytes, known: Sequence[str]) -> Entries:
    """A file's entries, if it lists a page that is known or its name says what it is."""
    found = _records(url, body, _name(start.url))
    if _is_contents(url) and not _is_html(url):
        found = _with_branches(start, url, found)
    hrefs = [record.href for record in found if record.href]
    base, confirmed = datafiles.find_base(hrefs, url, known)
    entries = menus.tidy(_entries(found, base))
    pages = [entry for entry in entries if entry.url and urls.same_host(entry.url, url)]
    titled = sum(bool(entry.title) for entry in pages)
    return entries if len(pages) >= FEWEST_ENTRIES and (confirmed or titled >= FEWEST_ENTRIES) else ()


@functools.lru_cache(maxsize=_MOST_BRANCHES)  # a page is read again each time that further files arrive
def _records(url: str, body: bytes, own_page: str) -> tuple[Record, ...]:
    text = convert.decode(body)
    is_program = text.count("function") + text.count("=>") > 20 + len(text) / 2000
    if not _is_contents(url) and (is_program or len(_NAMES_PAGES.findall(text)) < FEWEST_ENTRIES):
        return ()
    if re.match(r"\s*<(!doctype html|html)", text, re.IGNORECASE):
        return ()  # the site's answer to any unknown address
    return tuple(datafiles.records_in(literals.parse(text), file_name=_name(url), own_page=own_page))


def _with_branches(page: Page, url: str, top: tuple[Record, ...]) -> tuple[Record, ...]:
    """A file's records, with those of its further files in their places."""
    placed, seen = [(url, record) for record in top], {url}
    for _ in range(_DEEPEST_BRANCH):
        wanted: dict[int, str] = {}
        for at, (file, record) in enumerate(placed):
            branch = record.branch and urls.resolve(file, record.branch)
            if branch and branch not in seen and len(seen) < _MOST_BRANCHES and urls.same_host(branch, url):
                seen.add(wanted.setdefault(at, branch))
        bodies = page.attachments(*wanted.values())
        for (at, branch), body in reversed(list(zip(wanted.items(), bodies, strict=True))):
            below = placed[at][1].depth + _LEVELS
            children = (replace(child, depth=child.depth + below) for child in _records(branch, body, ""))
            placed[at + 1 : at + 1] = [(branch, child) for child in children]
    return tuple(record for _, record in placed)


def _entries(found: Sequence[Record], base: str) -> list[MenuEntry]:
    named = (record for record in found if record.href or record.title)
    return [MenuEntry(datafiles.resolve(base, record.href), record.title, record.depth) for record in named]


def _front_pages(page: Page) -> Iterator[Page]:
    """The front pages of the page's own folder and of those above it, as far up as the site's build reaches."""
    here, built = addresses.folders(page.url), build_folder(page)
    lowest = len(built) if built is not None and built != here else max(len(here) - 2, 0)
    is_htm = _name(page.url).endswith(".htm")
    names = ["index.htm", "index.html", "Default.htm"] if is_htm else ["index.html"] if "." in _name(page.url) else [""]
    for end in sorted(range(lowest, len(here) + 1), key=lambda end: (built != here[:end], -end))[:3]:
        folder = addresses.folder_url(page.url, here[:end])
        fronts = [folder + name for name in names if urls.page_key(folder) not in urls.near_keys(page.url)]
        found = zip(fronts, page.attachments(*fronts, optional=True), strict=True)
        yield from [Page(Fetched(url, body)) for url, body in found if body][:1]


def _lists(entries: Entries, known: Sequence[str]) -> bool:
    return not set(map(urls.page_key, known)).isdisjoint(urls.page_key(entry.url) for entry in entries)


def _leads_to(front: Page, page: Page) -> bool:
    """Whether a front page lists the page, or several of its neighbours. One link to its folder is not enough."""
    folder = addresses.folder_url(page.url, addresses.folders(page.url))
    linked = {urls.page_key(url) for url in front.resolve_all(hrefs_in(front.body)) if url.startswith(folder)}
    linked.discard(urls.page_key(folder))
    is_near = len(addresses.folders(page.url)) - len(addresses.folders(front.url)) < 2 or build_folder(page) is not None
    lists_page = is_near and urls.page_key(page.url) in linked  # a company's home page may link to one topic
    return not front.title.startswith("Index of /") and (lists_page or len(linked) > 2)
