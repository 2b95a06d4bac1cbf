"""The pages that a data file lists, each with its title and its nesting, whatever program wrote the file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from docspider import urls
from docspider.navigation import addresses
from docspider.navigation.literals import Node, plain, unescape

_PAGE = re.compile(r"[^<>\"{}|*\n]{0,300}[^\s/<>\"{}|*.]\.(?:html?|xhtml|php|aspx)(?:[#?][^\s<>\"]*)?", re.IGNORECASE)
_PATH = re.compile(r"[^\s<>\"{}|*:]{0,400}/[^\s<>\"{}|*:./#]*(?:#\S{0,400})?|https?://\S+")
_DATA_FILE = re.compile(r"[\w./-]+\.(?:js|json|xml)")
_ADDRESS_NAMES = ("url", "href", "link", "uri", "location", "permalink", "relpermalink", "route", "path")
_NAMED_ADDRESS = re.compile(rf"""({"|".join(_ADDRESS_NAMES)}|Url)["']?\s*[:=]\s*["']([^"\n]{{1,400}}?)["'][\s,}}/>]""")
_QUOTED_PAGE = re.compile(r"""["']([^"'<>{}|*@\n]{1,300}\.(?:html?|xhtml|php|aspx))(?=["'#@|])""")
_TITLE_NAMES = ("title", "name", "text", "label", "caption", "content", "t", "n")
_PARENT_NAMES = ("parent", "parentid", "pid", "parent_id")
_LONGEST_TITLE = 200


@dataclass(frozen=True)
class Record:
    """A page, a group of pages, or a further file whose records belong at this place."""

    href: str
    title: str
    depth: int  # only its order counts
    branch: str = ""


def records_in(tree: Node, *, file_name: str = "", own_page: str = "") -> list[Record]:
    """`own_page` is the name of a page that the file may list. Its entry shows how a file abbreviates addresses."""
    stem, dot, suffix = own_page.rpartition(".")
    nodes = list(tree.walk())
    short_forms = {(depth, key) for depth, _, node in nodes for key, value in node.texts() if stem and value == stem}
    if any(href_of(name, node) for _, name, node in nodes):
        short_forms = set()
    found: list[tuple[Record, Node]] = []
    absorbed: set[Node] = set()
    for depth, name, node in nodes:
        if node in absorbed:
            continue
        href, title = href_of(name, node), title_of(node)
        if short := [value for key, value in node.texts() if (depth, key) in short_forms and key in ("id", "slug")]:
            href = short[0] + dot + suffix
        holder = next((child for key, child in node.items if key and isinstance(child, Node)), None)
        if title and not href and holder and not title_of(holder) and (href := href_of("", holder)):
            absorbed.add(holder)  # as in {"text": …, "a_attr": {"href": …}}
        listed = [value for key, value in node.texts() if not key and _PAGE.fullmatch(value)]
        if len(listed) > 2:
            found += [(Record(value, "", depth), node) for value in listed]
        elif (branch := _branch(node, file_name)) or href or title:
            found.append((Record(href, title, depth, branch), node))
    return _nested(found)


def addresses_in(text: str) -> list[str]:
    """The pages that a file names, without titles. This is much quicker than parsing, and search indexes are large."""
    text = text.replace("\\/", "/").replace('\\"', '"')
    named: dict[str, list[str]] = defaultdict(list)
    for name, href in _NAMED_ADDRESS.findall(text):
        if is_page(href.partition("#")[0]) or _PATH.fullmatch(href):
            named[name].append(href)
    # The pages' own text is there too, and may show addresses. Those of the entries all have one name.
    found = max(named.values(), key=len, default=[]) or _QUOTED_PAGE.findall(text)
    return list(dict.fromkeys(unescape(href).partition("#")[0] for href in found))


def is_page(href: str) -> bool:
    """Whether a string ends as a page's address does."""
    return _PAGE.fullmatch(href) is not None


def href_of(name: str, node: Node) -> str:
    stated = node.text(*_ADDRESS_NAMES)
    if is_page(stated) or _PATH.fullmatch(stated):
        return stated
    return next((value for value in (name, *(value for _, value in node.texts())) if is_page(value)), "")


def title_of(node: Node) -> str:
    unnamed = (value for key, value in node.texts() if not key and not value.lstrip("-").isdigit())
    words = (value for value in unnamed if len(value) > 1 and not is_page(value) and not _DATA_FILE.fullmatch(value))
    title = node.text(*_TITLE_NAMES) or next(words, "")
    return plain(title) if len(title) <= _LONGEST_TITLE else ""


def _branch(node: Node, file_name: str) -> str:
    """The file that holds a node's children: one that it names, or `toc7` for `toc7.js` in `toc.js`."""
    stem, dot, suffix = file_name.partition(".")
    series = stem.rstrip("0123456789")
    for _, value in node.texts() if file_name else ():
        if _DATA_FILE.fullmatch(value) and value != file_name:
            return value
        if series and value.startswith(series) and value[len(series) :].isdigit():
            return value + dot + suffix
    return ""


def _nested(found: list[tuple[Record, Node]]) -> list[Record]:
    """A flat list states its nesting by each record's parent or level."""
    if len({record.depth for record, _ in found if record.href}) > 1:
        return [record for record, _ in found]
    ids = {node.text("id") for _, node in found} - {""}
    children: dict[str, list[tuple[Record, Node]]] = defaultdict(list)
    for record, node in found:
        parent = node.text(*_PARENT_NAMES)
        children[parent if parent in ids else ""].append((record, node))
    ordered: list[Record] = []
    pending = [(pair, 0) for pair in reversed(children.pop("", []))]
    while pending:
        (record, node), below = pending.pop()
        level = node.text("level", "depth")
        ordered.append(replace(record, depth=record.depth + (int(level[:3]) if level.isdecimal() else below)))
        if own := node.text("id"):
            pending += [(pair, below + 1) for pair in reversed(children.pop(own, []))]
    return ordered + [record for in_a_loop in children.values() for record, _ in in_a_loop]


def find_base(hrefs: Iterable[str], file_url: str, known: Collection[str]) -> tuple[str, bool]:
    """The folder that a file's addresses start from, and whether they then name one of the `known` pages.

    A script resolves them against whichever folder it likes, so each folder above the file and those pages is tried.
    """
    keys = set(map(urls.page_key, known))
    names = set(map(_last_name, keys))
    hrefs = list(dict.fromkeys(href.partition("#")[0] for href in hrefs))
    likely = [href for href in hrefs if _last_name(urls.page_key(f"http://a/{href}")) in names][:200]
    page = next(iter(known), file_url)
    common = addresses.folder_url(page, addresses.shared(addresses.folders(file_url), addresses.folders(page)))
    if 2 * sum(href.startswith("../") for href in hrefs) > len(hrefs):
        common = addresses.folder_url(file_url, addresses.folders(file_url))
    elif hrefs and all(href.startswith(("/", "http")) for href in hrefs):
        common = addresses.folder_url(page, ())
    bases = dict.fromkeys([common, *_folders_above(file_url), *_folders_above(page)])
    matches = {base: sum(urls.page_key(resolve(base, href)) in keys for href in likely) for base in bases}
    best = max(matches, key=matches.__getitem__)
    return best, matches[best] > 0


def resolve(base: str, href: str) -> str:
    """A listed page's address. In a data file, a leading slash stands for the base."""
    relative = href if href.startswith("//") else href.lstrip("/") or "./"
    return (urls.resolve(base, relative) or "") if href else ""


def _last_name(key: str) -> str:
    return key.rstrip("/").rpartition("/")[2]


def _folders_above(url: str) -> Iterator[str]:
    path = addresses.folders(url)
    return (addresses.folder_url(url, path[:end]) for end in range(len(path), -1, -1))
