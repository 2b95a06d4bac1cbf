"""Reads the NAME[@VERSION] argument of `undo` and `remove`."""

from docspider import versions
from docspider.errors import NoIndexError, UnknownSourceError
from docspider.store import history
from docspider.store.reader import Queries


def resolve_target(queries: Queries, target: str) -> tuple[str, list[str]]:
    """The source and the versions that are meant, including those of which only old copies are left."""
    source, at, version = target.partition("@")
    try:
        rows = versions.of_source(queries.versions(), source)
        source, names = rows[0].source, [row.name for row in rows]
    except (UnknownSourceError, NoIndexError):
        if not history.dropped_versions(queries, source):
            raise
        names = []
    names += history.dropped_versions(queries, source)
    if named := [name for name in names if not at or name.lower() == version.lower()]:
        return source, named
    raise UnknownSourceError(f"{source} has no version {version!r}. It has {', '.join(names)}.")
