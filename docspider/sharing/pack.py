"""Reads and verifies a pack, which is untrusted input."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Self

from pydantic import ValidationError

from docspider.config import Settings
from docspider.errors import ConfigError, DocspiderError
from docspider.records import Fetched
from docspider.sharing import records, sources
from docspider.sharing.container import DAMAGED, Container, PackError
from docspider.sharing.manifest import page_id
from docspider.store import bodies

KEY_BYTES = 8
_PARTS_PER_PAGE = 4  # a frame may be this many times max_page_size, as it holds a page's text more than once


@dataclass(frozen=True)
class PackedPage:
    """A page from a pack, with its downloaded body."""

    page: records.PageRecord
    fetched: Fetched


@dataclass(frozen=True)
class PackedVectors:
    """A batch of vectors from a pack, each with its section's content key."""

    model: str
    dimension: int
    rows: list[tuple[bytes, bytes]]


PackPart = records.VersionRecord | records.VisitsRecord | PackedPage | PackedVectors


@contextlib.contextmanager
def explain_refusal(place: str) -> Iterator[None]:
    """Turn any failure to read a pack into an error that names the pack's file or address."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        why = f"it is not valid ({'.'.join(map(str, first['loc']))[:100] or 'a record'}: {first['msg'][:200]})"
    except (PackError, ConfigError) as error:
        why = str(error).removesuffix(".")
    except OSError as error:
        why = f"it cannot be read ({error.strerror or error})"
    else:
        return
    raise DocspiderError(f"{place} was refused, and nothing was changed: {why}.")


class Pack:
    """An open pack, which is read one part at a time to save memory.

    Use it within `explain_refusal`.
    """

    def __init__(self, file: BinaryIO, settings: Settings) -> None:
        self._container = Container(file, _PARTS_PER_PAGE * settings.max_page_size)
        header = records.decode(_next_frame(self._container.frames()))
        if not isinstance(header, records.HeaderRecord):
            raise PackError(DAMAGED)
        self.header = header

    @classmethod
    def verified(cls, file: BinaryIO, settings: Settings) -> Self:
        """Open a pack and read it to its end, which finds any fault in it."""
        pack = cls(file, settings)
        for _ in pack.parts():
            pass
        return pack

    def parts(self) -> Iterator[PackPart]:
        """Yield each version, then its visits, pages and vectors. The pack is verified only when the end is reached."""
        listed = {
            entry.id: entry for entry in records.MANIFEST_ENTRIES.validate_python(self.header.manifest.get("sources"))
        }
        frames, versions = self._container.frames(), list[str]()
        _next_frame(frames)
        while not isinstance(record := records.decode(_next_frame(frames)), records.EndRecord):
            match record:
                case records.VersionRecord() if record.name.lower() not in versions:
                    versions.append(record.name.lower())
                    sources.accepted_keys(record)
                    yield record
                case records.VisitsRecord() if versions:
                    yield record
                case records.PageRecord() if versions:
                    entry = listed.pop(page_id(self.header.source, versions[-1], record.url), None)
                    found = bodies.sha256(record.markdown.encode()), len(record.sections)
                    if not entry or found != (f"sha256:{entry.sha256}", entry.chunks):
                        raise PackError(f"{record.url} does not match its manifest. Export the pack again")
                    yield PackedPage(record, _fetched(record.url, _next_frame(frames)))
                case records.VectorsRecord() if versions:
                    yield _vectors(record, _next_frame(frames))
                case _:
                    raise PackError(DAMAGED)
        if listed or not versions or next(frames, None) is not None:
            raise PackError(DAMAGED)


def _next_frame(frames: Iterator[bytes]) -> bytes:
    if (frame := next(frames, None)) is None:
        raise PackError(DAMAGED)
    return frame


def _fetched(url: str, frame: bytes) -> Fetched:
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        fetched = bodies.deserialise(url, frame)
        if (type(fetched.content_type), type(fetched.rendered)) == (str, bool) and bodies.serialise(fetched) == frame:
            return fetched
    raise PackError(DAMAGED)


def _vectors(record: records.VectorsRecord, frame: bytes) -> PackedVectors:
    size = KEY_BYTES + record.dimension
    if not frame or len(frame) != record.count * size:
        raise PackError(DAMAGED)
    rows = (frame[start : start + size] for start in range(0, len(frame), size))
    return PackedVectors(record.model, record.dimension, [(row[:KEY_BYTES], row[KEY_BYTES:]) for row in rows])
