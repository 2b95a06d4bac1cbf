"""What is known about a site before its pages are walked."""

import dataclasses
import hashlib
import itertools
import json
from dataclasses import dataclass
from typing import Self

from docspider import __version__
from docspider.config import Settings, Source
from docspider.navigation import Profile

_READING_KEYS = (
    "navigation",
    "generator",
    "selectors",
    "scope",
    "include",
    "exclude",
    "render",
    "obey_robots",
    "versions",
)


@dataclass(frozen=True, kw_only=True)
class Survey:
    """Kept with the version, so that a crawl whose start page is not due needs no request."""

    profile: Profile = dataclasses.field(default_factory=Profile)
    start: str = ""  # where the source's address leads
    validators: str = ""  # the start page's, as it was surveyed
    leads_on: bool = False  # the start page links to other pages of the doc set
    listings: tuple[str, ...] = ()
    fallback: str = ""  # the text hash of the page that the site shows for any unknown path
    has_markdown: bool | None = None
    surveyed_at: float = 0.0
    surveyed_with: str = ""  # see `recipe`
    converted_with: str = ""  # set when a crawl ends, so that a killed one leaves no page of an older recipe

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"profile": json.loads(self.profile.to_json())})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = {key: value for key, value in json.loads(text or "{}").items() if key in cls.__dataclass_fields__}
        profile = Profile.from_json(json.dumps(stored.pop("profile", {})))
        listings = tuple(stored.pop("listings", ()))
        return cls(**stored, profile=profile, listings=listings)

    @property
    def base(self) -> str:
        """The folder that all of the doc set lies in."""
        prefixes = self.profile.scope.prefixes
        shared = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*prefixes, strict=False))
        return "".join(letters[0] for letters in shared)


def recipe(source: Source, settings: Settings) -> str:
    """Differs when stored bodies would now be read differently."""
    parts = [__version__, settings.section_words, *(getattr(source, key) for key in _READING_KEYS)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
