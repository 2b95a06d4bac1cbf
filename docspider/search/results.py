"""What a search returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Mode = Literal["hybrid", "keyword", "semantic"]


@dataclass(frozen=True, slots=True)
class Hit:
    """One section that a search found, with its excerpt."""

    url: str  # the page's address with the section's anchor
    source: str
    version: str
    title: str
    headings: tuple[str, ...]
    text: str  # the parts of the section that fit the query, without link markup
    score: float  # comparable within one search only
    rank: int  # from 1
    similarity: float | None  # the cosine of the query's and the section's vectors; None without them
    fetched_at: float
    stale: bool
    truncated: bool  # the section has more than `text`
    explanation: Mapping[str, float]  # the parts whose sum is the score
    deprecation: str = ""  # the notice that the section, or its class or page, is deprecated; `text` shows it too


@dataclass(frozen=True, slots=True)
class Results:
    """The hits of a search, with its warnings and spelling corrections."""

    hits: tuple[Hit, ...] = ()
    mode: Mode = "keyword"  # what actually ran
    unknown_words: tuple[str, ...] = ()  # words of the query that the searched versions never use
    corrections: Mapping[str, str] = field(default_factory=dict)  # a misspelt word → what was searched for
    notes: tuple[str, ...] = ()
    suggestions: tuple[str, ...] = ()  # the docs' own terms near the query, if the hits are weak
    displaced: str = ""  # the address of the query's own best hit, if other wordings left no place for it
