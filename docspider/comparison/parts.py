"""Normalises sections for comparison, masking what differs between any two builds: dates, numbering, versions."""

import functools
import re
from dataclasses import dataclass

from docspider import urls
from docspider.markup import FENCE, INDENT, rewrite_links, rewrite_prose, unnumbered
from docspider.records import Section
from docspider.store.reader import Queries
from docspider.store.rows import PageRow, VersionRow

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_TIME = r"(?:[T ,]+(?:at )?\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|CES?T|[+-]\d\d:?\d\d))?)?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:\d{{4}}[-/]\d\d[-/]\d\d|\d\d?/\d\d?/\d{{4}}|{_MONTH} (?:{_DAY},? )?\d{{4}}|{_DAY} {_MONTH},? \d{{4}})"
    rf"{_TIME}"
    r"|(?:©|Copyright(?: ©| \([cC]\))?) ?\d{4}(?: ?[-–] ?\d{4})?"
)
_REFERENCE = re.compile(r"\b(Chapter|Appendix|Part|Section|Table|Figure|Example)\s(?:[A-Z]+|\d+)(?:[.-]\d+)*\b")
_ITEM_NUMBER = re.compile(rf"^({INDENT}(?:[-*] )?)(?:[A-Z]|\d+)(?:\.\d+)*\\?\.(?=\s)", re.MULTILINE)
_ADDRESS = re.compile(r"https?://[^\s)>\]]+")
_VERSION = re.compile(r"v?\d+(?:\.(?:\d+|x))+|\d{4}-\d\d-\d\d|(?<=/)(?:v?\d{1,2}|latest|stable|[cC]urrent)(?=/|$)")
# Marks such as "@2.0.1", "(v2)", "2.1+" or "New in 2.1" at the end of a heading
_SINCE = r"(?:since|(?:added|new|available) (?:in|since)):? (?:version )?"
_STAMP = re.compile(
    rf"(?<=\S)(?: ?@v?\d+(?:\.\d+)+(?:-[\w.]+)?| [(\[](?:(?:{_SINCE}v?|v|version )\d[\w.-]*|\d+(?:\.\d+)+)\+?[)\]]"
    rf"| v?\d+(?:\.\d+)+\+|(?<!'s)(?<! is)(?: [-–—])? {_SINCE}v?\d+(?:\.\d+)*)$",
    re.IGNORECASE,
)
_EMPTY = re.compile(rf"[\s>]*(?:{FENCE}[\w+#.-]*)?")
_TYPOGRAPHY = str.maketrans("‘’“”\xa0", "''\"\" ", "\u200b")


@dataclass(eq=False)
class Part:
    """One section as it is compared, with the pieces joined that the index stores separately."""

    page: PageRow
    section: Section  # its first piece
    text: str
    path: tuple[str, ...]  # its headings without numbers and version names
    version_links: dict[str, str]  # each link label that names a version → the label with that masked

    @property
    def name(self) -> str:
        return self.path[-1] if self.path else ""

    @property
    def has_prose_heading(self) -> bool:
        """Whether its heading is a phrase, as "Checking the registry" is, and so no signature."""
        return self.section.kind == "text" and bool(re.fullmatch(r"[A-Z][a-z]+(?: \w+)+", self.name))

    @property
    def url(self) -> str:
        return urls.cite(self.page.url, self.section.anchor)

    @functools.cached_property
    def lines(self) -> list[tuple[str, str]]:
        """The lines, without blank ones and code fences, each as a pair of normalised and original text."""
        text = self.text
        for label, masked in self.version_links.items():
            text = text.replace(label, masked)
        text = rewrite_prose(_ADDRESS.sub(lambda address: _VERSION.sub("*", address[0]), text), _normalised)
        pairs = zip(text.split("\n"), self.text.split("\n"), strict=True)
        return [(plain.rstrip(), written) for plain, written in pairs if not _EMPTY.fullmatch(written)]

    @functools.cached_property
    def content(self) -> str:
        return " ".join(plain for plain, _ in self.lines)

    @functools.cached_property
    def phrases(self) -> frozenset[int]:
        """The hashes of its sequences of three words."""
        words = re.findall(r"\w+", self.content.casefold())
        return frozenset(map(hash, zip(words, words[1:], words[2:], strict=False) if len(words) > 2 else words))


def parts_of(queries: Queries, version: VersionRow, names: tuple[str, str]) -> dict[PageRow, list[Part]]:
    """Each page's parts, in the menu's order. `names` are those of the two versions."""
    order = {urls.page_key(entry.url): place for place, entry in reversed([*enumerate(queries.toc(version.id))])}
    pages = sorted(queries.pages(version.id), key=lambda page: order.get(page.key, float("inf")))
    named = re.compile(rf"(?<![\w.])v?(?:{'|'.join(map(re.escape, names))})(?:\.\d+)*(?!\.?\w)")
    return {page: _page_parts(queries, page, named) for page in pages}


def _page_parts(queries: Queries, page: PageRow, named: re.Pattern[str]) -> list[Part]:
    parts: dict[object, Part] = {}
    markdown = functools.cache(lambda: queries.markdown(page.id))
    for number, section in enumerate(queries.sections(page.id)):
        # Pieces of a split section have no symbols and are joined. Overloads and table rows stay separate.
        key = section.headings, section.anchor
        if key in parts and not section.symbols and section.kind != "row":
            part = parts[key]
            part.text += f"\n\n{section.text}"
        else:
            path = tuple(_plain_heading(each, named, is_title=not n) for n, each in enumerate(section.headings))
            text = section.text.split("\n", 2)[-1] if section.kind == "row" else section.text  # without the header
            part = parts[number if key in parts else key] = Part(page, section, text, path, {})
        if named.search(section.text):
            part.version_links |= _version_links(markdown()[section.start : section.end], named)
    return list(parts.values())


def _plain_heading(heading: str, named: re.Pattern[str], *, is_title: bool) -> str:
    """A heading without its number and version stamp. A page's title also loses any name of the two versions."""
    heading = _STAMP.sub("", unnumbered(heading.translate(_TYPOGRAPHY)))
    if is_title or re.search(r" v\d[\d.]*$", heading):
        return re.sub(r"(?:[ @:,|–—-]|\b[vV]ersion )*[(\[]?\0[)\]]?", "", named.sub("\0", heading)).strip() or "*"
    return heading


def _version_links(markdown: str, named: re.Pattern[str]) -> dict[str, str]:
    labels = {}

    def note(label: str, _: str) -> str:
        if named.search(_REFERENCE.sub("", label)):  # "Section 15.4" does not name version 15
            labels[label] = named.sub("*", label)
        return label

    rewrite_links(markdown, note)
    return labels


def _normalised(prose: str) -> str:
    """Mask dates and numbering in prose, and simplify its typography. The number of lines stays the same."""
    prose = _DATE.sub("*", re.sub(r"[ \t]+", " ", prose.translate(_TYPOGRAPHY)))
    return _ITEM_NUMBER.sub(r"\1*", _REFERENCE.sub(lambda found: found[1] + "\n" * found[0].count("\n"), prose))
