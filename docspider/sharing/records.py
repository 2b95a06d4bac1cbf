"""The records in a pack's frames, and the rules that each must satisfy.

The header comes first and the end record last. Between them, each version is followed by its visits, pages and vectors.
All are JSON, and each page is followed by a frame with its body, as `store.bodies` serialises it.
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
from docspider.crawling.start_page import SiteFacts
from docspider.records import MenuEntry, Section, Statement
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
HeaderValue = Annotated[str, Field(pattern=r"^[ -~]*$")]  # printable ASCII only, since it is sent in a request header


@dataclass(frozen=True, kw_only=True)
class ManifestEntry:
    """The fields of a manifest entry against which a page is verified."""

    id: str
    sha256: str
    chunks: int


@dataclass(frozen=True, kw_only=True)
class HeaderRecord:
    """The first record of a pack, which names the source and holds its manifest."""

    record: Literal["header"] = "header"
    source: Annotated[str, AfterValidator(values.name)]
    title: str
    created_at: Timestamp
    manifest: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class VersionRecord:
    """One version of the source, with its settings and table of contents."""

    record: Literal["version"] = "version"
    name: Annotated[str, AfterValidator(values.text), Field(min_length=1)]
    kind: Literal["site", "sitemap", "pages"]
    url: Address
    keys: dict[str, Any]  # see sources.py
    survey: SiteFacts
    toc: Entries
    incomplete: str
    started_at: Timestamp
    crawled_at: Timestamp

    def __post_init__(self) -> None:
        if self.kind != "pages" and urlsplit(self.url).scheme == "file":
            raise ValueError("a site cannot start at a local file")
        for address in (self.survey.start, self.survey.base, *self.survey.profile.scope.prefixes):
            urlsplit(address)  # raises ValueError for a malformed host


@dataclass(frozen=True, kw_only=True)
class VisitRecord:
    """One address of the link graph, and what it answered."""

    url: Address
    outcome: Outcome
    detail: str
    visited_at: Timestamp
    menu: str
    links: tuple[list[str], list[str]] | None
    names: tuple[Statement, ...] = ()  # the first release wrote none


@dataclass(frozen=True, kw_only=True)
class VisitsRecord:
    """A batch of visits, with their menus."""

    record: Literal["visits"] = "visits"
    visits: list[VisitRecord]
    menus: dict[str, Entries]  # only the menus that no earlier batch has


@dataclass(frozen=True, kw_only=True)
class PageRecord:
    """One page with its Markdown and sections."""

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
    """Announces a frame of vectors."""

    record: Literal["vectors"] = "vectors"
    model: Annotated[str, AfterValidator(values.text)]
    dimension: Annotated[int, Field(gt=0, le=1 << 16)]
    count: int  # how many content keys the next frame holds, each followed by its vector


@dataclass(frozen=True, kw_only=True)
class EndRecord:
    """The last record of a pack."""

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
