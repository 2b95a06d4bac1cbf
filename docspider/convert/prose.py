"""Running text to Markdown: emphasis, quotations and line breaks. The only module that uses html2text.

html2text is fed events from the tree that is already parsed, one paragraph at a time.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple, cast

from html2text import HTML2Text

from docspider.convert.syntax import collapsed


class Tag(NamedTuple):
    """The start or end of an emphasis, a quotation or a line break within a paragraph."""

    name: str
    opens: bool


EMPHASES = ("em", "strong", "del")

Run = list[str | Tag]  # strings are escaped text or finished Markdown, such as a code span or a link


class Prose:
    """Writes paragraphs as Markdown with html2text."""

    def __init__(self) -> None:
        self._writer = writer = HTML2Text(bodywidth=0)
        writer.emphasis_mark = "*"  # an underscore does not work inside a word
        writer.include_sup_sub = True
        writer.open_quote, writer.close_quote = "“", "”"

    def write(self, run: Run) -> str:
        """One paragraph, with a newline for each line break."""
        writer = self._writer
        writer.start = True
        for is_text, pieces in groupby(_without_false_emphasis(run), lambda piece: isinstance(piece, str)):
            if is_text:  # `handle_data` would escape it again
                writer.o("".join(cast("Iterable[str]", pieces)).replace("\n", " "))
                continue
            # Knowing nothing of its neighbours, html2text does not pad emphasis with spaces that the page lacks.
            for name, opens in cast("Iterable[Tag]", pieces):
                writer.handle_tag(name, {}, opens)
        return "\n".join(filter(None, map(collapsed, writer.finish().split("\n"))))


def _without_false_emphasis(run: Run) -> Run:
    """Leave out the marks that a renderer would show as they are, as in `**Note:**text` or `*one**two*`."""
    opened: dict[str, int] = {}
    false: set[int] = set()
    closed = -2
    for end, tag in enumerate(run):
        if isinstance(tag, str) or tag.name not in EMPHASES:
            continue
        if tag.opens:
            opened[tag.name] = end
            continue
        start = opened[tag.name]
        before, first = _neighbour(run, start, -1, past=EMPHASES), _neighbour(run, start, 1)
        last, after = _neighbour(run, end, -1), _neighbour(run, end, 1, past=EMPHASES)
        if (
            closed == start - 1
            or (before.isalnum() and not first.isalnum())
            or (after.isalnum() and not last.isalnum())
        ):
            false |= {start, end}
        else:
            closed = end
    return [piece for at, piece in enumerate(run) if at not in false] if false else run


def _neighbour(run: Run, at: int, step: int, *, past: tuple[str, ...] = ()) -> str:
    """The character beside a mark, looking `past` tags that may be left out. Others are written with punctuation."""
    while 0 <= (at := at + step) < len(run):
        piece = run[at]
        if isinstance(piece, Tag):
            if piece.name not in past:
                return "<"
        elif piece:
            return piece[0 if step > 0 else -1]
    return " "
