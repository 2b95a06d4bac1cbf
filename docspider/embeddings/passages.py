"""The text that stands for a section when it is embedded."""

from collections.abc import Sequence


def passage(title: str, headings: Sequence[str], text: str) -> str:
    return f"{' > '.join(dict.fromkeys((title, *headings[-2:])))}: {text[:3000]}"
