"""Says which of a Word file's paragraphs are headings, code and notes, by their styles or else by their type."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mammoth import documents

from docspider.convert.syntax import meaningful_alt
from docspider.convert.typefaces import is_monospaced
from docspider.convert.word.styles import Style

LONGEST_HEADING = 120  # characters
LARGER = 1.1  # times the size of the prose

# Mammoth's rules for the style ids that `Roles` gives out.
STYLE_MAP = "\n".join(
    [
        *(f"p.own-h{level} => h{level}:fresh" for level in range(1, 7)),
        "p.own-code => pre",
        "p.own-note => blockquote > p:fresh",
        "p.own-contents => !",
        "r.own-code => code",
    ]
)

_HEADING = re.compile(r"heading ?(\d)")
_CODE = re.compile(r"\b(code|source|preformatted|verbatim|listing|macro)")
_NOTE = re.compile(r"\b(note|tip|warning|caution|important|hint|callout|quot(e|ations?)|block text)\b")
_CONTENTS = re.compile(r"(toc|contents) (\d|heading)|table of figures")
_NUMBERED = re.compile(r"(\d+(?:\.\d+)*)\.?\s")


class Roles:
    """Rewrites the style ids in Mammoth's tree of one document, and finds its title."""

    def __init__(self, styles: dict[str | None, Style]) -> None:
        self.title = ""
        self._styles = styles
        self._body_size = styles[None].size
        self._has_code = True
        self._is_in_code = False  # so a blank paragraph is a blank line of it

    def assign(self, document: Any) -> Any:
        _describe_pictures(document)
        paragraphs = list(_descendants(document, documents.Paragraph))
        sizes: Counter[float] = Counter()
        fonts: Counter[bool] = Counter()
        for paragraph in paragraphs:
            for run, style in self._runs(paragraph):
                sizes[style.size] += len(_text(run))
                fonts[is_monospaced(style.font)] += len(_text(run))
        self._body_size = max(sizes, key=sizes.__getitem__, default=self._body_size)
        self._has_code = fonts[True] < 0.9 * fonts.total()  # else it is all typed in one such font
        levels = self._levels([it for it in document.children if isinstance(it, documents.Paragraph)])
        cells = (
            cell for row in _descendants(document, documents.TableRow) if row.children[1:] for cell in row.children
        )
        values = {id(cell.children[0]) for cell in cells if len(cell.children) == 1}
        for paragraph in paragraphs:
            self._assign(paragraph, levels.get(id(paragraph), 0), is_value=id(paragraph) in values)
        return document

    def _assign(self, paragraph: Any, level: int, *, is_value: bool) -> None:
        """A paragraph that `is_value` is all of a table's cell, where code stays inline."""
        name, runs = (paragraph.style_name or "").lower(), list(self._runs(paragraph))
        code = [run for run, style in runs if self._has_code and is_monospaced(style.font)]
        is_code = len(code) == len(runs) and not paragraph.numbering and (code or self._is_in_code)
        if level:
            role = f"h{min(level, 6)}"
        elif _CONTENTS.fullmatch(name):
            role = "contents"
        elif not is_value and (is_code or (_CODE.search(name) and "caption" not in name)):
            role, code = "code", []
            paragraph.children = [documents.text(_text(paragraph) + "\n")]
        else:
            role = "note" if _NOTE.search(name) else ""
        paragraph.style_id, paragraph.style_name, self._is_in_code = f"own-{role}", None, role == "code"
        for run, _ in runs:
            run.is_bold &= not level
        for run in code:
            run.style_id = "own-code"

    def _levels(self, paragraphs: list[Any]) -> dict[int, int]:
        """Each heading's level, by the id of its paragraph. The title has level 1, and the others lie below it."""
        paragraphs = [it for it in paragraphs if _text(it).strip()]
        levels = {id(it): level for it in paragraphs if (level := self._stated_level(it))}
        looks = {id(it): look for it in paragraphs if len(levels) < 2 and (look := self._look(it))}
        first = next((it for it in paragraphs[:5] if (it.style_name or "").lower() == "title"), None)
        if not first and paragraphs and (top := looks.get(id(paragraphs[0]))):
            first = paragraphs[0] if sum(look >= top for look in looks.values()) == 1 else None
        if not first and paragraphs and levels.get(id(paragraphs[0])) == 1 and Counter(levels.values())[1] == 1:
            first = paragraphs[0]
            levels = {key: level - 1 for key, level in levels.items()}
        if first:
            self.title = " ".join(_text(first).split())
            looks.pop(id(first), None)
        ranks = sorted(set(looks.values()), reverse=True)
        for paragraph in (it for it in paragraphs if id(it) in looks):
            number = _NUMBERED.match(_text(paragraph))
            depth = number[1].count(".") + 1 if number else 0
            levels.setdefault(id(paragraph), max(ranks.index(looks[id(paragraph)]) + 1, depth))
        return {key: level + 1 for key, level in levels.items()} | ({id(first): 1} if first else {})

    def _stated_level(self, paragraph: Any) -> int:
        name = (paragraph.style_name or paragraph.style_id or "").lower()
        if _CONTENTS.fullmatch(name):
            return 0
        named = _HEADING.fullmatch(name)
        return int(named[1]) if named else self._styles.get(paragraph.style_id, Style()).level

    def _look(self, paragraph: Any) -> tuple[float, bool] | None:
        """The size and boldness of a short paragraph whose type sets it off."""
        text, styles = _text(paragraph).strip(), [style for _, style in self._runs(paragraph)]
        name = (paragraph.style_name or "").lower()
        if not styles or len(text) > LONGEST_HEADING or "\n" in text or text.endswith((".", ",", ";")):
            return None
        if name in ("caption", "subtitle") or _CONTENTS.fullmatch(name) or _NOTE.search(name):
            return None
        size, is_bold = min(style.size for style in styles), all(style.bold for style in styles)
        is_bullet = paragraph.numbering and not paragraph.numbering.is_ordered
        is_plain = is_bullet or size < self._body_size or (self._has_code and is_monospaced(styles[0].font))
        return (size, is_bold) if size >= LARGER * self._body_size or (is_bold and not is_plain) else None

    def _runs(self, paragraph: Any) -> Iterator[tuple[Any, Style]]:
        """The runs that hold text, each with how it is set."""
        outer = self._styles.get(paragraph.style_id, Style())
        for run in _descendants(paragraph, documents.Run):
            if _text(run).strip():
                own = self._styles.get(run.style_id, Style()) if run.style_id else Style()
                size = run.font_size or own.size or outer.size or self._styles[None].size
                yield run, Style(0, run.font or own.font or outer.font, size, run.is_bold or own.bold or outer.bold)


def _descendants(element: Any, kind: type) -> Iterator[Any]:
    for child in getattr(element, "children", ()):
        if isinstance(child, kind):
            yield child
        yield from _descendants(child, kind)


def _text(element: Any) -> str:
    if isinstance(element, documents.Text):
        return str(element.value)
    if isinstance(element, documents.Tab | documents.Break):
        return "\t" if isinstance(element, documents.Tab) else "\n" * (element.break_type == "line")
    return "".join(map(_text, getattr(element, "children", ())))


def _describe_pictures(element: Any) -> None:
    """An embedded picture has no address to link to, so only its description stays."""
    for place, child in enumerate(getattr(element, "children", ())):
        if isinstance(child, documents.Image):
            alt = meaningful_alt(child.alt_text or "")
            element.children[place] = documents.text(alt and f"(Picture: {alt})")
        _describe_pictures(child)
