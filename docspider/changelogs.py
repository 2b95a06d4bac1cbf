"""Recognises release notes, which mention every name and define none."""

import functools
import re

_CHANGELOG = re.compile(
    r"release[-_ ]?notes|change[-_ ]?log|what.?s[-_ ]?new|/releases?[/-]|relnotes|/(?:news|changes)\b(?![-_])"
)


@functools.lru_cache(maxsize=4096)
def is_changelog(text: str) -> bool:
    """Whether an address, a title or a query speaks of release notes."""
    return bool(_CHANGELOG.search(text.lower()))  # several times as fast as re.IGNORECASE
