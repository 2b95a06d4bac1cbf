"""The text of lines: broken words made whole, code marked, and code's own spacing rebuilt."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from docspider.convert.pdf.model import Line, Word
from docspider.convert.syntax import code_span, escape

WIDEST_INDENT = 120  # characters

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+)-$")
_WRAP = re.compile(r" ?(←[-↩]|↩|⏎)\n *|\n *(˓→|↪|,→)")  # print marks where it broke a long line of code
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3000-\u9fff\uff00-\uffef]")  # scripts that put no space between words


class Joiner:
    """Joins lines. The document's own spelling shows which hyphens at their ends belong to the words."""

    def __init__(self, lines: Iterable[Line]) -> None:
        texts = [line.text.lower() for line in lines]
        self._known: Counter[str] = Counter()
        for word, count in Counter(_WORD.findall("\n".join(texts))).items():
            parts = word.split("-")
            self._known.update(dict.fromkeys([*parts, *map("-".join, pairwise(parts))], count))
        breaks = [halves for one, other in pairwise(texts) if (halves := _halves(one, other))]
        self._known.subtract(half for halves in breaks for half in halves)
        whole = sum(self._known[head + tail] > 0 for head, tail in breaks)
        self._hyphenates = whole > sum(self._known[f"{head}-{tail}"] > 0 for head, tail in breaks)

    def markdown(self, lines: Sequence[Line], *, skip: int = 0) -> str:
        """The lines as one line of Markdown, without their first `skip` words."""
        parts: list[tuple[bool, str]] = []  # whether it is code, and its text after any space
        before: Word | None = None
        for line in lines:
            for place, word in enumerate(line.words[skip:]):
                space = " " if before and word.spaced else ""
                if before and not place:
                    space = self._seam(before, word, parts)
                elif place == 1 and before and before.y < word.y - 0.2 * word.size:  # after a footnote's number
                    space = " "
                is_raised = place and not space and word.size < 0.9 * line.size and word.y < line.y - 0.2 * line.size
                mark = "^" if is_raised and word.text[0].isalnum() and before and before.y > word.y else ""
                parts.append((word.font.mono, space + mark + word.text))
                before = word
            skip = 0
        runs = ((is_code, "".join(text for _, text in run)) for is_code, run in groupby(parts, lambda part: part[0]))
        return "".join(
            " " * (text[0] == " ") + code_span(text.strip()) if code else escape(text) for code, text in runs
        )

    def _seam(self, before: Word, word: Word, parts: list[tuple[bool, str]]) -> str:
        """What stands between two lines. A hyphen that only broke a word is taken from `parts`."""
        if halves := _halves(before.text, word.text):
            if not (before.font.mono and not self._known["".join(halves).lower()]) and self._is_one_word(*halves):
                parts[-1] = parts[-1][0], parts[-1][1][:-1]
            return ""
        is_address = before.text.endswith(("/", "_")) and len(before.text) > 1 and before.font is word.font
        is_compound = before.text.endswith("-") and before.text[-2:-1].isalnum()
        return "" if is_address or is_compound or _UNSPACED.match(before.text[-1]) else " "

    def _is_one_word(self, head: str, tail: str) -> bool:
        whole, hyphenated = (self._known[f"{head}{hyphen}{tail}".lower()] for hyphen in ("", "-"))
        if whole > 0 or hyphenated > 0:
            return whole >= hyphenated
        if head.isupper() != tail.isupper() or tail.istitle():
            return False
        known = [half for half in (head, tail) if self._known[half.lower()] > 0]
        return sum(len(half) > 3 for half in known) < 2 if self._hyphenates else not known


def _halves(line: str, following: str) -> tuple[str, str] | None:
    if line.endswith("-") and (head := _BROKEN.search(line[-40:])) and (tail := _WORD.match(following)):
        return head[1], tail[0].partition("-")[0]
    return None


def code_of(lines: Sequence[Line]) -> str:
    """Lines of code, with the spaces and blank lines that their places show."""
    words = [word for line in lines for word in line.words if word.font.mono]
    width = max(statistics.median((word.right - word.left) / len(word.text) for word in words), 1)
    margin = min(line.indent for line in lines)
    steps = [below.y - line.y for line, below in pairwise(lines) if below.y > line.y and below.page == line.page]
    step, written = min([*steps, 1.5 * lines[0].size]), []
    for above, line in zip([None, *lines], lines, strict=False):
        if above and above.page == line.page and line.y - above.y > 1.6 * step:
            written.append("")
        text, end = "", line.column[0] + margin
        for word in line.words:
            spaces = min(round((word.left - end) / width), WIDEST_INDENT)
            text += " " * max(spaces, bool(text) and word.spaced and word.left - end > 0.3 * width) + word.text
            end = word.right
        written.append(text)
    return _WRAP.sub("", "\n".join(written))
