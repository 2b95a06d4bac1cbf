"""Characters that a reader cannot see, but that would split a word for grep and for the index."""

import re

# Soft hyphens, zero-width spaces, word joiners and marks of direction.
_ALWAYS = "\u00ad\u034f\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
# Joiners shape the letters of Persian and Indian scripts and join emoji, so they go only after Latin and Cyrillic.
_INVISIBLE = re.compile(f"[{_ALWAYS}]|(?<![^\0-\u052f])[\u200c\u200d]+")
_SUSPECT = re.compile(f"[{_ALWAYS}\u200c\u200d]")


def has_invisible(text: str) -> bool:
    return not text.isascii() and _SUSPECT.search(text) is not None


def visible(text: str) -> str:
    return _INVISIBLE.sub("", text) if has_invisible(text) else text
