"""Running text to Markdown: links, emphasis, quotations and line breaks. The only module that uses html2text.

html2text is fed events from the tree that is already parsed, one paragraph at a time.
"""

from typing import NamedTuple

from html2text import HTML2Text


class Tag(NamedTuple):
    """The start or end of a link, an emphasis or a line break within a paragraph."""

    name: str
    opens: bool
    href: str | None = None


EMPHASES = ("em", "strong", "del")

Run = list[str | Tag]  # strings are escaped text or finished Markdown, such as a code span


class Prose:
    """Writes paragraphs as Markdown with html2text."""

    def __init__(self) -> None:
        self._writer = writer = HTML2Text(bodywidth=0)
        writer.emphasis_mark = "*"  # an underscore does not work inside a word
        writer.include_sup_sub = True
        writer.use_automatic_links = False
        writer.open_quote, writer.close_quote = "“", "”"

    def write(self, run: Run) -> str:
        """One paragraph, with a newline for each line break."""
        writer = self._writer
        writer.start = True
        text: list[str] = []
        for piece in _without_false_emphasis(run):
            if isinstance(piece, str):
                text.append(piece)
                continue
            if text:
                self._text(text)
            # Knowing nothing of its neighbours, html2text does not pad emphasis with spaces that the page lacks.
            writer.preceding_data = ""
            writer.handle_tag(piece.name, {"href": piece.href}, piece.opens)
            writer.stressed = False
        self._text(text)
        lines = (" ".join(line.split()) for line in writer.finish().split("\n"))
        return "\n".join(filter(None, lines))

    def _text(self, pieces: list[str]) -> None:
        text = "".join(pieces).replace("\n", " ")
        if self._writer.maybe_automatic_link is None:
            self._writer.o(text)  # without its slow pass over white space, which `write` collapses anyway
        else:  # it has yet to write a link's opening bracket
            self._writer.handle_data(text, entity_char=True)  # the flag stops it from escaping again
        pieces.clear()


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
