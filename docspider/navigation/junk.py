"""Pages that answer as any other, but that no reader would call documentation. They are judged by what they hold."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import cast

from lxml import etree

from docspider import urls
from docspider.navigation.datafiles import is_page
from docspider.navigation.page import Element, Page, has, hrefs_in, is_longer, outermost, select, size_of, text_of
from docspider.navigation.scope import INDEX, LISTING, MENU_FRAME, PLAYER, PRINT, SEARCH, TAGS

_LETTERS = etree.XPath("descendant::text()[string-length(normalize-space()) = 1]", smart_strings=False)
_LINKS = etree.XPath("descendant::a[@href]")
_LINE_NAMES = etree.XPath("descendant::a/@name | descendant::*[self::a or self::span or self::li or self::tr]/@id")
_PROSE = etree.XPath("descendant::text()[string-length() > 60][not(ancestor::a or parent::script or parent::style)]")
_LINE_NAME = re.compile(r"(?:l|line|ln|lc|n|src)?[-_.]?0*(\d{1,6})", re.IGNORECASE)
_SOURCE_FILE = re.compile(
    r"[\w-]\.(?:[cm]?jsx?|tsx?|py|rb|lua|php|java|kt|scala|go|rs|[ch](?:pp|xx)?|cc|hh|cs|hs|ml|erl|exs?|swift|pl|pm)\b"
)
_SOURCE_TITLE = re.compile(r"\bsource(?::| code| for| of| listing)", re.IGNORECASE)
_SENTENCE = re.compile(r"\w \S*\w[.:!]$|。$")
_INDEX_WORD = r"\b(?:index|indices|indexes|índice|a ?[-–] ?z)\b|stichwort\w*|索引"
_INDEX_TITLE = re.compile(_INDEX_WORD, re.IGNORECASE)
_ONLY_INDEX = re.compile(rf"(?:\w+ )?(?:{_INDEX_WORD})(?:\W+\w)?\W*", re.IGNORECASE)
_MEMBERS_TITLE = re.compile(
    r"(?:^|[|:—–-] |list of )all (?:\w+ )?(?:members|symbols)\b|\bmember (?:list|index)\b"
    r"|^index of (?:value|type|exception|extension|module|class|method|function|symbol)",
    re.IGNORECASE,
)
_SEARCH_TITLE = re.compile(
    r"(?:^|[|—–:-] )(?:search|suche|recherche|buscar|搜索|検索)(?: results?| page)?(?:$| [|—–:-])", re.I
)
_RESULTS = "[id*=esult], [class*=esult]"
_FIELDS = "input[type=search], input[type=text], input:not([type])"
_SEARCH_PARTS = f"{_RESULTS}, {_FIELDS}, [id*=earch]"
_TAG_TITLE = re.compile(r"^(?:tag|category|label) ?::? \S|^(?:\w+ ){1,2}tagged\b", re.IGNORECASE)
_PRINT_TITLE = re.compile(r"\bprint(?:able|er[- ]friendly)?[- ](?:version|view)\b", re.IGNORECASE)
_TAG_FOLDER = re.compile(r"/(?:tags?|categories|category)(?:/(?:[^/]+/?)?|\.html)(?:index\.html)?$")
_SHORT = 200  # characters


def why_junk(page: Page, content: list[Element], *, in_menu: bool) -> str:
    """What kind of junk a page is; empty for a real page. `in_menu` says that its own side menu lists it."""
    heading = next((text_of(found) for block in content for found in block.iter("h1", "h2", "h3")), "")
    if _is_source_listing(page, content, heading, in_menu=in_menu):
        return LISTING
    if any(has(block, "pre") for block in content):
        return ""
    if _is_search_page(page, content, heading, in_menu=in_menu):
        return SEARCH
    links = [link for block in content for link in cast("list[Element]", _LINKS(block))]
    if _is_index(page, content, links, heading) and not (in_menu and _explains_its_links(content, heading)):
        return INDEX
    if not (in_menu and heading) and _is_menu_frame(page, content, links):
        return MENU_FRAME
    if in_menu:
        return ""
    if _PRINT_TITLE.search(page.title) and not _PRINT_TITLE.search(heading):  # the heading is the printed page's
        return PRINT
    if (_TAG_FOLDER.search(page.url) or _TAG_TITLE.search(heading)) and _is_teaser_list(content, links):
        return TAGS
    is_bare = not heading and not is_longer(content, _SHORT)
    return PLAYER if is_bare and has(page.body, "video", "audio", "object", "embed", "canvas", "applet") else ""


def only_shows_topics(page: Page, content: list[Element], frames: Sequence[str]) -> bool:
    """Whether a page has no more than labels beside its menu, whose entries open in a frame."""
    has_frame = _default_target(page)[0] != "_" or any(urls.same_host(url, page.url) for url in frames)
    return has_frame and not _says_more(page, content, _SHORT)


def _says_more(page: Page, content: list[Element], size: int) -> bool:
    """Whether there are more than `size` characters, besides the plea to switch scripts on."""
    return is_longer(content, size + sum(len(text_of(plea)) for plea in page.body.iter("noscript")))


def _default_target(page: Page) -> str:
    """The frame that links open in. It begins with an underscore unless it is another than the page's own."""
    target = next((base.get("target", "") for base in page.root.iter("base")), "")
    return target.replace("_parent", "parent") or "_self"


def _is_source_listing(page: Page, content: list[Element], heading: str, *, in_menu: bool) -> bool:
    """One file's code and next to nothing else, with numbered lines or under the file's name."""
    blocks = [pre for block in content for pre in block.iter("pre")]
    if len(blocks) > 2 or any(has(block, "h3", "dl") for block in content):
        return False
    names = f"{page.title} {page.url.rpartition('/')[2]}"
    is_named = bool(_SOURCE_FILE.search(names))
    called_source = bool(re.search(r"(?<![a-z])source(?![a-z])|/src/", f"{page.title} {page.url}", re.IGNORECASE))
    if not blocks:  # each line is a block or a table row of its own
        return is_named and called_source and _has_numbered_lines(content)
    if (in_menu and not called_source) or sum(map(size_of, content)) - sum(map(size_of, blocks)) > _SHORT:
        return False
    if _is_introduced(content) and (in_menu or not _has_numbered_lines(content)):
        return False
    if in_menu and not (_SOURCE_FILE.search(heading) or _has_numbered_lines(content)):
        return False  # the title may end in a product's name, such as Lamp.js
    if re.search(r"example|sample|demo|tutorial", f"{page.title} {page.url.partition('://')[2]}", re.IGNORECASE):
        return is_named and called_source  # an example is documentation
    is_untitled = not page.title or bool(_SOURCE_TITLE.search(page.title))
    is_numbered = _has_numbered_lines(content) or (is_named and _prints_line_numbers(blocks[-1]))
    return is_numbered or (called_source and (is_named or is_untitled))


def _is_introduced(content: list[Element]) -> bool:
    """Whether an author's sentence stands before the code."""
    before = takewhile(lambda it: it.tag != "pre", (it for block in content for it in block.iter("p", "pre")))
    return any(_SENTENCE.search(text_of(it)) and 2 * size_of(it, linked=True) < size_of(it) for it in before)


def _prints_line_numbers(code: Element) -> bool:
    numbers = re.findall(r"(?m)^[ \t]*(\d{1,6})\b", "".join(map(str, code.itertext())))
    return len(numbers) >= 20 and all(int(number) == line for line, number in enumerate(numbers, 1))


def _has_numbered_lines(content: list[Element]) -> bool:
    """Whether most lines can be linked to by their number."""
    names = (_LINE_NAME.fullmatch(name) for block in content for name in cast("list[str]", _LINE_NAMES(block)))
    numbers = {int(name[1]) for name in names if name}
    return sum(number + 1 in numbers for number in numbers) >= 8


def _is_search_page(page: Page, content: list[Element], heading: str, *, in_menu: bool) -> bool:
    """A form or a place for results, on a short page that is called "Search" or the like."""
    if not has(page.root, "script", "form"):
        return False
    is_titled = _SEARCH_TITLE.search(heading or page.title)
    if not is_titled and "search" not in f"{heading} {page.url.rpartition('/')[2]}".lower():
        return False
    has_field = any(select(block, _FIELDS) for block in content)
    awaits_results = any(not text_of(box) for block in content for box in select(block, _RESULTS))
    if in_menu and (_has_prose(content) or (_is_introduced(content) and not (has_field or awaits_results))):
        return False  # a topic about searching
    if not is_titled:
        if _says_more(page, content, _SHORT):
            return False
        is_bare_form = not hrefs_in(page.body) and bool(select(page.body, "input, script[src*=search]"))
        return is_bare_form or any(select(block, _RESULTS) for block in content)
    if has_field:
        return not is_longer(content, 5 * _SHORT)
    return not is_longer(content, _SHORT) and bool(select(page.body, _SEARCH_PARTS))


def _is_index(page: Page, content: list[Element], links: Sequence[Element], heading: str) -> bool:
    """Links without sentences, under a run of letters or under a title that calls them an index."""
    if page.title.startswith("Index of /"):  # a server's list of files
        return True
    title = " | ".join(
        filter(None, [heading, *(text_of(h1) for block in content for h1 in block.iter("h1")), page.title])
    )
    of_members = bool(_MEMBERS_TITLE.search(title))
    is_titled = of_members or bool(_INDEX_TITLE.search(title))
    to_places = {link for link in links if "#" in link.get("href", "")[1:]}
    may_describe = is_titled and len(to_places) > max(
        0 if of_members else 30, 0.4 * len(links)
    )  # each entry may come with its summary
    if len(links) < (1 if is_titled else 10) or ((has_prose := _has_prose(content)) and not may_describe):
        return False
    marks = (mark.strip() for block in content for mark in cast("list[str]", _LETTERS(block)))
    letters = [mark.upper() for mark in marks if mark.isalpha()]
    ascents = sum(a < b for a, b in pairwise(letters))
    if ascents >= max(2 if is_titled and not has_prose else 6, 0.7 * len(letters)):
        return is_titled or _linked_share(content) > 0.4
    if has_prose and not of_members:
        return False
    # A table of contents may be called "Index" too, but it leads to whole pages, and is the front page.
    if heading.lower() == "index" and may_describe and not urls.page_key(page.url).endswith("/"):
        return True
    if not is_titled:
        return False
    rows = outermost(row for block in content for row in block.iter("li", "dt", "tr") if has(row, "a"))
    rows = rows or [row for block in content for row in block.iter("dd") if has(row, "a")]
    if not rows or sum(not to_places.isdisjoint(row.iter("a")) for row in rows) < 0.6 * len(rows):
        return False
    terms = (next(row.itersiblings("dt", preceding=True), row) if row.tag == "dd" else row for row in rows)
    return of_members or _is_alphabetical([text_of(term).lstrip("$@%-\\").upper() for term in terms])


def _is_alphabetical(terms: Sequence[str]) -> bool:
    """By their initials, or by their whole text if they have a few prefixes, as a C library's functions do."""
    if len({term[:1] for term in terms}) > 3:
        return sum(a[:1] <= b[:1] for a, b in pairwise(terms)) >= 0.95 * (len(terms) - 1)
    names = [term.partition(" ")[0] for term in terms]
    return len(names) > 30 and sum(a < b for a, b in pairwise(names)) >= 0.85 * (len(names) - 1)


def _explains_its_links(content: list[Element], heading: str) -> bool:
    """Whether a list has words of its own, as a glossary or a table of settings has, and is not just called "Index"."""
    is_topic = bool(heading) and not (_ONLY_INDEX.fullmatch(heading) or _MEMBERS_TITLE.search(heading))
    return is_topic and _linked_share(content) < 0.7


def _is_menu_frame(page: Page, content: list[Element], links: Sequence[Element]) -> bool:
    """A list of links that open in another frame."""
    default = _default_target(page)
    hrefs = (link.get("href", "") for link in links if (link.get("target") or default)[0] != "_")
    framed = sum(":" not in href and (is_page(href) or "." not in href.rpartition("/")[2]) for href in hrefs)
    if framed < max(2, 0.6 * len(links)):
        return False
    return _linked_share(content) > (0.6 if len(links) < 20 or _has_prose(content) else 0.2)


def _has_prose(content: list[Element]) -> bool:
    prose = sum(len(text) for block in content for text in cast("list[str]", _PROSE(block)))
    return prose > _SHORT and not is_longer(content, 5 * prose)


def _linked_share(content: list[Element]) -> float:
    return sum(size_of(block, linked=True) for block in content) / max(sum(map(size_of, content)), 1)


def _is_teaser_list(content: list[Element], links: Sequence[Element]) -> bool:
    """Whether a page has no heading of its own below its title, and no more than a summary for each link."""
    if not is_longer(content, _SHORT // 2):
        return True  # an empty list
    headings = [heading for block in content for heading in block.iter("h2", "h3")]
    leading = sum(any(":" in (href := a.get("href", "")) or href[:1] != "#" for a in h.iter("a")) for h in headings)
    has_tables = any(has(block, "table", "dl") for block in content)
    items = sum(size_of(link) > 0.5 * size_of(next(link.iterancestors())) for link in links)  # not within a sentence
    if not items or 2 * items < len(links) or has_tables:
        return False
    return len(headings) - leading <= 1 and not is_longer(content, 2 * _SHORT * items)
