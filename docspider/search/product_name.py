"""Removes the product's own name from a query, as in "rotate keys in Acme".

The name says which source to search. Left in the query, it would rank the introduction above the answer.
"""

import re
from collections.abc import Sequence

from docspider.search.query import STOP_WORDS
from docspider.store import tokens
from docspider.store.rows import VersionRow

_GENERIC = STOP_WORDS | {"api", "docs", "documentation", "guide", "home", "manual", "overview", "reference", "user"}


def split_product(text: str, versions: Sequence[VersionRow]) -> tuple[str, set[int]]:
    """Return the query without the product's name, and the ids of the versions that it names.

    The name stays if the query has several, has quotes, or would be left with nothing to search for.
    """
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
    """Find the source's name in `text`, or its title without the version and words such as "documentation"."""
    title = re.split(r" v?\d| [-–—|·] |: ", version.title.lower())[0]
    names = [[word for word in tokens.words(name) if word not in _GENERIC] for name in (version.source.lower(), title)]
    names = sorted((name for name in names if name and name[0] in text.lower()), key=len, reverse=True)
    if not names:
        return None
    either = "|".join("[- ._]?".join(name) for name in names)
    return re.search(rf"(?i)(?<!\S)(?P<lead>(?:in|with|using) )?(?:{either})(?:'s)?(?=[?,.:]?(?: |$))", text)
