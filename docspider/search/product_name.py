"""The product's own name in a query, as in "rotate keys in Acme".

It says where to look, not what for: left in, it pulls the introduction above the answer.
"""

import re
from collections.abc import Sequence

from docspider.search.query import STOP_WORDS
from docspider.store import tokens
from docspider.store.rows import VersionRow

_GENERIC = STOP_WORDS | {"api", "docs", "documentation", "guide", "home", "manual", "overview", "reference", "user"}


def split_product(text: str, versions: Sequence[VersionRow]) -> tuple[str, set[int]]:
    """The query without the name, if it has only one and something besides; and the versions that are named."""
    found = {version.id: match for version in versions if (match := _mention(version, text))}
    if len({version.source for version in versions}) > 1:  # "retry failed requests" need not be about Requests
        found = {id_: m for id_, m in found.items() if m.start() == 0 or m["lead"] or not m[0].islower()}
    spans = {match.span() for match in found.values()}
    if len(spans) == 1 and '"' not in text:
        [(start, end)] = spans
        rest = f"{text[:start].rstrip()}{text[end:]}".lstrip(" ,:")
        if not _GENERIC.issuperset(tokens.words(rest.lower())):
            return rest, set(found)
    return text, set(found)


def _mention(version: VersionRow, text: str) -> re.Match[str] | None:
    """Of the source's name, or of its title up to the version or a word such as "documentation"."""
    title = re.split(r" v?\d| [-–—|·] |: ", version.title.lower())[0]
    names = [[word for word in tokens.words(name) if word not in _GENERIC] for name in (version.source.lower(), title)]
    names = sorted((name for name in names if name and name[0] in text.lower()), key=len, reverse=True)
    if not names:
        return None
    either = "|".join("[- ._]?".join(name) for name in names)
    return re.search(rf"(?i)(?<!\S)(?P<lead>(?:in|with|using) )?(?:{either})(?:'s)?(?=[?,.:]?(?: |$))", text)
