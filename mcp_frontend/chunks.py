"""Cuts long Markdown into parts that are each valid on their own."""

import bisect
import re

from docspider.markup import TABLE_HEAD, closing_fence, fences


class Chunker:
    """Cuts one Markdown text into parts of a given size."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._fences = list(fences(text))

    def take(self, start: int, room: int) -> tuple[str, int]:
        """At most `room` characters from `start`, and where the next part starts.

        It ends between blocks where it can. A code block that has to be cut is closed and opened again, and a table's
        header is repeated.
        """
        lead = self._reopening(start)
        lead = lead if len(lead) < room // 2 else ""
        if start + room - len(lead) >= len(self.text):
            return lead + self.text[start:], len(self.text)
        end = self._cut(start, start + max(room - len(lead) - 16, 1))
        opening = self._fence_around(end)
        closing = f"\n{closing_fence(opening)}" if opening else ""
        return lead + self.text[start:end].rstrip("\n") + closing, end

    def _cut(self, start: int, limit: int) -> int:
        earliest = (start + limit) // 2
        if (opening := self._fence_around(limit)) and opening.start() > start + (limit - start) // 4:
            return opening.start()
        if not opening:
            for mark, earliest_here in (("\n\n#", (earliest + limit) // 2), ("\n\n", earliest)):
                found = self.text.rfind(mark, earliest_here, limit)
                if found >= 0 and not self._fence_around(found):
                    return found + 2
        for mark, earliest_here in (("\n", start + 1), (" ", earliest)):
            if (found := self.text.rfind(mark, earliest_here, limit)) >= start + (limit - start) // 8:
                return found + 1
        return limit

    def _fence_around(self, place: int) -> re.Match[str] | None:
        number = bisect.bisect_left(self._fences, place, key=lambda fence: fence[0].start()) - 1
        return self._fences[number][0] if number >= 0 and place < self._fences[number][1] else None

    def _reopening(self, start: int) -> str:
        if opening := self._fence_around(start):
            return f"{closing_fence(opening)}{opening['info']}\n"
        block = self.text.rfind("\n\n", 0, start)
        head = TABLE_HEAD.match(self.text, block + 2 if block >= 0 else 0, start)
        return head[0] if head else ""
