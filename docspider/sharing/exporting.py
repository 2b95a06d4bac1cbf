"""Writing a source to a pack."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from docspider.crawling.start_page import SiteFacts
from docspider.errors import StoreError
from docspider.sharing import container, records, sources
from docspider.sharing.manifest import manifest
from docspider.store import bodies, vectors, visits
from docspider.store.reader import Queries
from docspider.store.rows import VersionRow

T = TypeVar("T")

VISITS_PER_FRAME = 50
VECTORS_PER_FRAME = 5000


def export(snapshot: Queries, versions: Sequence[VersionRow], path: Path, in_pack: sources.InPack) -> None:
    """Write versions of one source to a pack. The file appears whole or not at all."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            container.write(file, _frames(snapshot, versions, in_pack))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}. Check the folder and its free space.") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _frames(snapshot: Queries, versions: Sequence[VersionRow], in_pack: sources.InPack) -> Iterator[bytes]:
    source, title = versions[0].source, versions[0].title
    yield records.encode(
        records.HeaderRecord(source=source, title=title, created_at=time.time(), manifest=manifest(snapshot, versions))
    )
    for version in versions:
        yield records.encode(_version(snapshot, version, in_pack))
        yield from map(records.encode, _visits(snapshot, version))
        yield from _pages(snapshot, version)
        yield from _vectors(snapshot, version)
    yield records.encode(records.EndRecord())


def _version(snapshot: Queries, version: VersionRow, in_pack: sources.InPack) -> records.VersionRecord:
    return records.VersionRecord(
        name=version.name,
        **in_pack(version.config),
        keys=sources.shared_keys(version.config),
        survey=SiteFacts.from_json(snapshot.profile(version.id)),
        toc=snapshot.toc(version.id),
        incomplete=version.incomplete,
        started_at=version.started_at,
        crawled_at=version.crawled_at,
    )


def _visits(snapshot: Queries, version: VersionRow) -> Iterator[records.VisitsRecord]:
    sent = {""}
    for batch in _batches(visits.load(snapshot.connection, version.id).values(), VISITS_PER_FRAME):
        new = sorted({visit.menu for visit in batch} - sent)
        sent.update(new)
        yield records.VisitsRecord(
            visits=[
                records.VisitRecord(
                    url=visit.url,
                    outcome=visit.outcome,
                    detail=visit.detail,
                    visited_at=visit.visited_at,
                    menu=visit.menu,
                    links=visit.unpack_links() if visit.links else None,
                    names=tuple(visit.unpack_names()),
                )
                for visit in batch
            ],
            menus={digest: visits.unpack_menu(visits.menu(snapshot.connection, version.id, digest)) for digest in new},
        )


def _pages(snapshot: Queries, version: VersionRow) -> Iterator[bytes]:
    """Yield pages in the order of storing, so that colliding file names are resolved the same way on import."""
    for page in sorted(snapshot.pages(version.id), key=lambda page: page.id):
        yield records.encode(
            records.PageRecord(
                url=page.url,
                title=page.title,
                via=page.via,
                etag=page.etag,
                last_modified=page.last_modified,
                fetched_at=page.fetched_at,
                changed_at=page.changed_at,
                inbound=page.inbound,
                markdown=snapshot.markdown(page.id),
                sections=tuple(snapshot.sections(page.id)),
            )
        )
        yield bodies.serialise(snapshot.fetched(page))


def _vectors(snapshot: Queries, version: VersionRow) -> Iterator[bytes]:
    if model := vectors.model(snapshot.connection):
        for batch in _batches(vectors.of_version(snapshot.connection, version.id), VECTORS_PER_FRAME):
            yield records.encode(records.VectorsRecord(model=model[0], dimension=model[1], count=len(batch)))
            yield b"".join(key + vector for key, vector in batch)


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(itertools.islice(rest, size)):
        yield batch
