"""What a pack's frames hold, and what each must satisfy to be read.

A Header comes first. Each Version is followed by its Visits, Pages and Vectors. End comes last. All are JSON,
and each Page is followed by a frame with its body, as `store.bodies` serialises it.
"""

import json
import time
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, TypeAdapter

from docspider import urls
from docspider.config import values
from docspider.config.model import DAY
from docspider.crawling.survey import Survey
from docspider.records import MenuEntry, Section
from docspider.store.rows import Via
from docspider.store.visits import Outcome

_DEEPEST_MENU = 1000


def _address(url: str) -> str:
    if not (url.isprintable() and " " not in url and (urlsplit(url).scheme == "file" or urls.resolve("", url))):
        raise ValueError("expected an HTTP or file address")
    return url


def _past(moment: float) -> float:
    if not 0 <= moment < time.time() + DAY:
        raise ValueError("the time is in the future; check both machines' clocks")
    return moment


def _menu(entries: list[MenuEntry]) -> list[MenuEntry]:
    for entry in entries:
        if not 0 <= entry.level <= _DEEPEST_MENU:
            raise ValueError("a menu is nested too deeply")
        if entry.url:
            _address(entry.url)
    return entries


Address = Annotated[str, AfterValidator(_address)]
Timestamp = Annotated[float, AfterValidator(_past)]
Entries = Annotated[list[MenuEntry], AfterValidator(_menu)]
HeaderValue = Annotated[str, Field(pattern=r"^[ -~]*$")]  # it is sent as a header


@dataclass(frozen=True, kw_only=True)
class ManifestEntry:
    """What the reader needs of a manifest's entry."""

    id: str
    sha256: str
    chunks: int


@dataclass(frozen=True, kw_only=True)
class HeaderRecord:
    record: Literal["header"] = "header"
    source: Annotated[str, AfterValidator(values.name)]
    title: str
    created_at: Timestamp
    manifest: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class VersionRecord:
    record: Literal["version"] = "version"
    name: Annotated[str, AfterValidator(values.text), Field(min_length=1)]
    kind: Literal["site", "sitemap", "pages"]
    url: Address
    keys: dict[str, Any]  # see sources.py
    survey: Survey
    toc: Entries
    incomplete: str
    started_at: Timestamp
    crawled_at: Timestamp

    def __post_init__(self) -> None:
        if self.kind != "pages" and urlsplit(self.url).scheme == "file":
            raise ValueError("a site cannot start at a local file")
        for address in (self.survey.start, self.survey.base, *self.survey.profile.scope.prefixes):
            urlsplit(address)  # which raises ValueError for a malformed host


@dataclass(frozen=True, kw_only=True)
class VisitRecord:
    url: Address
    outcome: Outcome
    detail: str
    visited_at: Timestamp
    menu: str
    links: tuple[list[str], list[str]] | None


@dataclass(frozen=True, kw_only=True)
class VisitsRecord:
    record: Literal["visits"] = "visits"
    visits: list[VisitRecord]
    menus: dict[str, Entries]  # those that these visits are the first to show


@dataclass(frozen=True, kw_only=True)
class PageRecord:
    record: Literal["page"] = "page"
    url: Address
    title: str
    via: Via
    etag: HeaderValue
    last_modified: HeaderValue
    fetched_at: Timestamp
    changed_at: Timestamp
    inbound: Annotated[int, Field(ge=0, lt=1 << 32)]
    markdown: str
    sections: tuple[Section, ...]

    def __post_init__(self) -> None:
        if not all(0 <= section.start <= section.end <= len(self.markdown) for section in self.sections):
            raise ValueError("a section lies outside its page")


@dataclass(frozen=True, kw_only=True)
class VectorsRecord:
    record: Literal["vectors"] = "vectors"
    model: Annotated[str, AfterValidator(values.text)]
    dimension: Annotated[int, Field(gt=0, le=1 << 16)]
    count: int  # the next frame has so many content keys, each followed by its vector


@dataclass(frozen=True, kw_only=True)
class EndRecord:
    record: Literal["end"] = "end"


Record = HeaderRecord | VersionRecord | VisitsRecord | PageRecord | VectorsRecord | EndRecord
_RECORDS: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="record")])
MANIFEST_ENTRIES = TypeAdapter(list[ManifestEntry])


def encode(record: Record) -> bytes:
    def plain(value: Any) -> dict[str, Any]:
        return {name: getattr(value, name) for name in value.__dataclass_fields__}

    return json.dumps(record, default=plain, ensure_ascii=False).encode(errors="replace")


def decode(frame: bytes) -> Record:
    """Raises pydantic's ValidationError."""
    return _RECORDS.validate_json(frame)
