"""The last resort for a name that nothing marks as defined: which of the sections that have it is likeliest to.

The signs are those that hold on any site, and they add up. None of them rests on a generator's habits.
"""

import math
from collections import Counter
from collections.abc import Sequence

from docspider import urls
from docspider.changelogs import is_changelog
from docspider.names import lines, spelling
from docspider.store.naming import NamedSection

Places = Counter[tuple[str, str]]  # how many links lead to each page key and anchor

_LINKED_SECTION = 5.0  # if all the links that are labelled with the name lead there
_LINKED_PAGE = 2.5
_IN_HEADING = 3.0
_IN_ANCHOR = 2.0
_ONLY_PLACE = 1.5
_REPEATED = 0.3  # for each doubling of the name's uses
_ENOUGH = 1.5
_ENOUGH_FOR_WORD = 4.0  # a plain word opens many a line, so it needs two signs


def likeliest(name: str, sections: Sequence[NamedSection], links: Places, *, is_code: bool) -> NamedSection | None:
    """The section with the most signs of defining a name, and the first of equals. None if the signs are too weak.

    For a name written as code, being the only section that has it is enough, so the result may be a mere mention.
    """
    spelt, total = lines.whole(name), links.total() or 1
    having = [
        it
        for it in sections
        if spelt.search(f"{it.heading}\n{it.text}".replace("\\_", "_")) and not is_changelog(f"{it.url} {it.title}")
    ]

    def score(section: NamedSection) -> float:
        page, anchors = urls.page_key(section.url), (section.anchor, *section.other_anchors)
        to_page = {anchor: count / total for (key, anchor), count in links.items() if key == page}
        signs = sum(share * (_LINKED_SECTION if it in anchors else _LINKED_PAGE) for it, share in to_page.items())
        signs += lines.most_prominent(section.text, name).prominence
        if not is_code:
            return signs
        heading = section.heading or section.title
        if spelt.search(heading):
            signs += _IN_HEADING - min(0.1 * heading.count(" "), 1)
        elif any(spelling.letters(spelling.decoded(it)).endswith(spelling.letters(name)) for it in anchors):
            signs += _IN_ANCHOR
        uses = len(spelt.findall(section.text.replace("\\_", "_")))
        return signs + _ONLY_PLACE * (len(having) == 1) + min(_REPEATED * math.log2(uses or 1), 1)

    scores = {it: score(it) for it in sorted(having, key=lambda it: it.id)}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= (_ENOUGH if is_code else _ENOUGH_FOR_WORD) else None
