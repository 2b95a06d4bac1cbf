"""The link graph: what each address answered, and where it led.

A crawl walks this graph and asks the site only about what is due or unknown. That one mechanism makes a refresh cheap
and lets a killed crawl continue.
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from docspider.records import GENERATED_INDEX, MenuEntry, Statement
from docspider.store import bodies
from docspider.store.connection import Connection
from docspider.store.rows import PageRow

Outcome = Literal[
    "page",
    "hub",  # has links, but nothing to store
    "duplicate",  # of the page in `detail`
    "redirect",  # to `detail`
    "dead",  # 404 or 410
    "missing",  # a 200 that means "not found"
    "skipped",
    "listing",  # a sitemap, llms.txt or index
    "refused",  # this and the next are never stored, so that each crawl tries again
    "failed",
]


@dataclass(frozen=True, slots=True)
class Visit:
    """What one address answered, with the links and the menu found there."""

    url: str
    outcome: Outcome
    detail: str = ""
    visited_at: float = 0.0
    menu: str = ""  # a digest
    links: bytes = b""  # see pack_links
    temporary: bool = False  # of a redirect; not stored

    def unpack_links(self) -> tuple[list[str], list[str]]:
        """The two lists of links: those that do not count towards `max_depth`, and those that do.

        For a sitemap or llms.txt, they are the further listings and the pages.
        """
        first, second, *_ = bodies.unpack_json(self.links) if self.links else ([], [])
        return first, second

    def unpack_names(self) -> list[Statement]:
        """The names that an inventory, a search index or an index page states."""
        parts = bodies.unpack_json(self.links) if self.links else []
        return list(map(tuple, parts[2])) if len(parts) > 2 else []


def pack_links(sequence: Collection[str], links: Collection[str], names: Collection[Statement] = ()) -> bytes:
    return bodies.pack_json([sequence, links, names] if names else [sequence, links])


def pack_menu(entries: Collection[MenuEntry]) -> bytes:
    return bodies.pack_json([(entry.url, entry.title, entry.level, entry.region) for entry in entries])


def unpack_menu(packed: bytes) -> list[MenuEntry]:
    return [MenuEntry(*entry) for entry in bodies.unpack_json(packed)] if packed else []


def load(connection: Connection, version_id: int, outcome: Outcome | None = None) -> dict[str, Visit]:
    rows = connection.execute(
        """SELECT url, outcome, detail, visited_at, menu, links FROM visits
           WHERE version_id = ? AND outcome = coalesce(?, outcome)""",
        (version_id, outcome),
    )
    return {row[0]: Visit(*row) for row in rows}


def asked_at(connection: Connection, page: PageRow) -> float:
    """When the site itself last answered for a page. A sitemap's confirmation moves only `fetched_at`."""
    query = "SELECT visited_at FROM visits WHERE version_id = ? AND url = ?"
    visit = connection.execute(query, (page.version_id, page.url)).fetchone()
    return min(page.fetched_at, float(visit[0])) if visit else page.fetched_at


def links_with_detail(connection: Connection, version_id: int, detail: str) -> list[bytes]:
    query = "SELECT links FROM visits WHERE detail = ? AND version_id = ?"
    return [bytes(links) for (links,) in connection.execute(query, (detail, version_id))]


def menu(connection: Connection, version_id: int, digest: str) -> bytes:
    row = connection.execute(
        "SELECT entries FROM menus WHERE version_id = ? AND digest = ?", (version_id, digest)
    ).fetchone()
    return bytes(row[0]) if row else b""


def put(connection: Connection, version_id: int, visit: Visit, packed_menu: bytes = b"") -> None:
    if (is_index := visit.detail == GENERATED_INDEX) or visit.outcome == "listing":
        _touch_if_names_change(connection, version_id, [visit.url], visit.links if is_index else b"")
    row = version_id, visit.url, visit.outcome, visit.detail, visit.visited_at, visit.menu, visit.links
    connection.execute("REPLACE INTO visits VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    if packed_menu:
        connection.execute("INSERT OR IGNORE INTO menus VALUES (?, ?, ?)", (version_id, visit.menu, packed_menu))


def forget(connection: Connection, version_id: int, addresses: Collection[str]) -> None:
    """Drop those visits, and the menus that no visit shows."""
    _touch_if_names_change(connection, version_id, addresses, b"")
    connection.executemany(
        "DELETE FROM visits WHERE version_id = ? AND url = ?", ((version_id, url) for url in addresses)
    )
    connection.execute(
        "DELETE FROM menus WHERE version_id = ?1 AND digest NOT IN (SELECT menu FROM visits WHERE version_id = ?1)",
        (version_id,),
    )


def _touch_if_names_change(connection: Connection, version_id: int, addresses: Iterable[str], links: bytes) -> None:
    """A site's index of names can change while no page does, and readers cache by the version's revision."""
    connection.executemany(
        """UPDATE versions SET revision = max(revision + 1, ?1) WHERE id = ?2
           AND ?3 != coalesce((SELECT links FROM visits WHERE version_id = ?2 AND url = ?4 AND detail = ?5), x'')""",
        ((time.time_ns(), version_id, links, url, GENERATED_INDEX) for url in addresses),
    )
