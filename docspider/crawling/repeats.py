"""Finds the stored pages that add nothing: a whole manual on one page, a twin of every page, a PDF of the pages."""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import combinations

from docspider import urls
from docspider.crawling.frontier import Tier
from docspider.crawling.walk import Walk
from docspider.navigation.scope import DOCUMENT, MENU_FRAME, REPEAT
from docspider.store.rows import PageRow

LEAST_SHARE = 0.05  # of all the text; a large site seldom has such a page, and then nothing is read
FEWEST_PARTS = 3
MOSTLY = 0.7
TWIN_SHARE = 0.25  # of all pages
MOST_NAMESAKES = 8
BANNER = 200  # bytes of Markdown; a frame with less, that nothing links to, is decoration
PHRASE = 4  # words
REPEATED = 0.95  # of a document's prose; its cover and its legal notes are its own

_LINK_TARGET = re.compile(r"\]\([^)\s]*\)")
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_CODE = re.compile(r"(?<!`)(`+)([^`]+)\1")
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d_]+")


def drop_repeats(walk: Walk) -> None:
    """Mark what only the whole site shows to be junk, so that it is removed. The start page stays."""
    writer = walk.fetcher.run.writer
    entries = {key: it for key, it in walk.frontier.entries.items() if it.visit and it.visit.outcome == "page"}
    pages = [page for page in writer.pages(walk.update.version.id) if page.key in entries]
    in_menus = {key for key, entry in entries.items() if entry.tier == Tier.MENU}
    start = walk.frontier.entries[urls.page_key(walk.facts.start)]
    first_menu = walk.menu(start.visit.menu) if start.visit and start.visit.menu else []
    chosen = {start.key, *(urls.page_key(entry.url) for entry in first_menu)}

    def side_menus_of(page: PageRow) -> set[str]:
        visit = entries[page.key].visit
        listed = walk.menu(visit.menu) if visit and visit.menu else []
        return {urls.page_key(entry.url) for entry in listed if entry.url and entry.region == "sidebar"}

    documents = {page for page in pages if (visit := entries[page.key].visit) and visit.detail == DOCUMENT}
    html = [page for page in pages if page not in documents]
    printed = find_printed(
        {page: writer.markdown(page.id) for page in documents}, (writer.markdown(it.id) for it in html)
    )
    copies = find_twins(html, lambda page: writer.markdown(page.id), chosen, side_menus_of)
    originals = [page for page in html if page not in copies]
    copies |= find_compilations(originals, lambda page: writer.markdown(page.id), in_menus)
    visits = (entry.visit for entry in walk.frontier.entries.values() if entry.visit)
    framed = {url for it in visits if it.outcome == "hub" and not it.detail for url in it.unpack_links()[0]}
    for page in pages:
        entry = entries[page.key]
        if page.via != "crawl" or page.url == walk.facts.start or not entry.visit:
            continue
        if page in printed:
            entry.visit = dataclasses.replace(entry.visit, outcome="hub", detail=REPEAT)
        elif page in copies:
            entry.visit = dataclasses.replace(entry.visit, outcome="duplicate", detail=copies[page].url)
        elif page.url in framed and page.size < BANNER and page.key not in in_menus and not entry.inbound:
            entry.visit = dataclasses.replace(entry.visit, outcome="hub", detail=MENU_FRAME)


def find_printed(documents: dict[PageRow, str], pages: Iterable[str]) -> set[PageRow]:
    """The PDFs and Word files whose paragraphs nearly all stand in the Markdown of the `pages`.

    Print words its cross-references and breaks its lines otherwise, so half of a paragraph's phrases are enough.
    """
    lines = {page: [it for it in map(_phrases, text.splitlines()) if len(it) > 4] for page, text in documents.items()}
    unseen = {phrase for own in lines.values() for line in own for phrase in line}
    for markdown in pages if unseen else ():
        unseen.difference_update(_phrases(_LINK_TARGET.sub("", markdown)))
    new = {page: [line for line in own if 2 * len(unseen & line) > len(line)] for page, own in lines.items()}
    return {page for page, own in lines.items() if sum(map(len, new[page])) < (1 - REPEATED) * sum(map(len, own))}


def _phrases(text: str) -> set[int]:
    words = _WORD.findall(text.lower())
    return set(map(hash, zip(*(words[start:] for start in range(PHRASE)), strict=False)))


def find_compilations(
    pages: Collection[PageRow], markdown_of: Callable[[PageRow], str], in_menus: Collection[str]
) -> dict[PageRow, PageRow]:
    """Each page that consists of several others, with one of those.

    A guide may well include a few pages, so one whose key is `in_menus`, or that has code of its own, counts only if
    it holds most of the doc set.
    """
    total = sum(page.size for page in pages)
    suspects = [page for page in pages if page.size >= LEAST_SHARE * total]
    if not suspects or len(pages) <= FEWEST_PARTS:
        return {}
    titles = Counter(next(_headings(markdown_of(page)), None) for page in pages)
    suspects = [it for it in suspects if sum(map(titles.__getitem__, set(_headings(markdown_of(it))))) >= FEWEST_PARTS]
    if not suspects:  # a long page that shows no other page's title needs no comparing of lines
        return {}
    texts = {page: _LINK_TARGET.sub("", markdown_of(page)) for page in pages}
    lines = {page: _lines(text) for page, text in texts.items()}
    found: dict[PageRow, PageRow] = {}
    for page in sorted(suspects, key=lambda page: (page.size, page.key)):
        own = lines[page]
        smaller = (other for other in pages if other not in found and len(lines[other]) < MOSTLY * len(own))
        parts = [other for other in smaller if len(lines[other] & own) > MOSTLY * len(lines[other])]
        # A class's page repeats the members that it inherits, but not the headings of its ancestors' pages.
        headings = set(_headings(texts[page]))
        titled = sum(next(_headings(texts[part]), None) in headings for part in parts)
        repeated = own & set().union(*(lines[part] for part in parts))
        if titled < FEWEST_PARTS or len(repeated) < MOSTLY * len(own):
            continue
        own_code = _code(texts[page]).difference(*(_code(texts[other]) for other in pages if other != page))
        if not (page.key in in_menus or own_code) or len(parts) >= MOSTLY * (len(pages) - 1):
            found[page] = min(parts, key=lambda part: part.key)
    return found


def find_twins(
    pages: Collection[PageRow],
    markdown_of: Callable[[PageRow], str],
    chosen: Collection[str],
    menu_of: Callable[[PageRow], Collection[str]] = lambda _: (),
) -> dict[PageRow, PageRow]:
    """Each page that is another's twin, with that page. Of each pair, one whose key is `chosen` stays.

    Twins have one title and nearly the same words, and the same mark tells their addresses apart all over the site.
    Two pages that one side menu lists are no twins.
    """
    by_title: dict[str, list[PageRow]] = defaultdict(list)
    for page in sorted(pages, key=lambda page: len(page.key)):
        by_title[page.title].append(page)
    by_mark: dict[str, list[tuple[PageRow, PageRow]]] = defaultdict(list)
    for namesakes in by_title.values():
        for plain, marked in combinations(namesakes[:MOST_NAMESAKES], 2):
            at = next((n for n, letter in enumerate(plain.key) if letter != marked.key[n]), len(plain.key))
            if marked.key.endswith(plain.key[at:]):
                mark = marked.key[at : at + len(marked.key) - len(plain.key)]
                by_mark["".join(sorted(mark))].append((plain, marked))  # where the mark begins is ambiguous
    found = {}
    for mark, pairs in by_mark.items():
        if len(pairs) < max(FEWEST_PARTS, TWIN_SHARE * len(pages)) or not any(map(str.isalpha, mark)):
            continue
        keeps_marked = sum((marked.key in chosen) - (plain.key in chosen) for plain, marked in pairs) > 0
        for kept, twin in (reversed(pair) for pair in pairs) if keeps_marked else pairs:
            is_repeat = twin.key not in chosen and _adds_nothing(markdown_of(twin), markdown_of(kept))
            if is_repeat and not {kept.key, twin.key}.issubset(menu_of(twin)):
                found[twin] = kept
    return found


def _adds_nothing(twin: str, original: str) -> bool:
    """Whether a text has hardly a word of its own, no code of its own, and no number in place of another."""
    twin, original = _LINK_TARGET.sub("", twin), _LINK_TARGET.sub("", original)
    words = set(_WORD.findall(twin))
    ours, theirs = set(_NUMBER.findall(original)), set(_NUMBER.findall(twin))
    has_same_facts = _code(twin) <= _code(original) and (ours <= theirs or theirs <= ours)
    return has_same_facts and len(words.intersection(_WORD.findall(original))) >= 0.9 * len(words)


def _code(markdown: str) -> set[str]:
    return {" ".join(code.split()) for _, code in _CODE.findall(markdown)}


def _headings(markdown: str) -> Iterator[tuple[str, ...]]:
    return (tuple(_WORD.findall(_LINK_TARGET.sub("", heading[0]))) for heading in _HEADING.finditer(markdown))


def _lines(markdown: str) -> set[int]:
    """The longer lines by their words alone, since a compilation numbers its headings and spells its links anew."""
    lines = (line for line in markdown.splitlines() if len(line) > 40)
    return {hash(tuple(words)) for line in lines if (words := _WORD.findall(line))}
