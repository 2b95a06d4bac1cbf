"""Section vectors, keyed by content."""

from typing import TYPE_CHECKING

from docspider.store.connection import Connection

if TYPE_CHECKING:
    from sqlite_utils import Database


def create(db: "Database") -> None:
    pass


def collect_garbage(connection: Connection) -> None:
    """Drop the vectors that no section needs any more."""
