"""One search, from start to end."""

import time
from collections.abc import Sequence

from docspider import urls
from docspider.config.model import Settings
from docspider.search.cache import CacheStats
from docspider.search.results import Hit, Mode, Results
from docspider.store import fulltext, ids, tokens
from docspider.store.reader import Snapshot
from docspider.store.rows import VersionRow


class Searcher:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def search(
        self,
        snapshot: Snapshot,
        versions: Sequence[VersionRow],
        query: str,
        *,
        limit: int = 10,
        mode: Mode = "hybrid",
        min_similarity: float | None = None,
        rerank: bool = True,
        url_prefix: str = "",
        heading: str = "",
        max_tokens: int | None = None,
    ) -> Results:
        match = " OR ".join(f'"{word}"' for word in tokens.words(query[:1000])) or '""'
        found = []
        for version in versions:
            rows = snapshot.connection.execute(
                """SELECT -bm25(sections_fts, 5, 2, 5), s.id, anchor, s.parents, s.heading, s.text
                   FROM sections_fts JOIN sections s ON s.id = sections_fts.rowid
                   WHERE sections_fts MATCH ? AND sections_fts.rowid BETWEEN ? AND ? ORDER BY 1 DESC LIMIT ?""",
                (match, *ids.section_range(*ids.page_range(version.id)), limit),
            )
            found += [(*row, version) for row in rows]
        found.sort(key=lambda row: -row[0])
        room = min(1000, (max_tokens or 10**6) * 4 // max(1, min(limit, len(found))))
        hits = []
        for rank, (score, id_, anchor, parents, own, text, version) in enumerate(found[:limit], 1):
            if page := snapshot.page(ids.page_of(id_)):
                where = urls.cite(page.url, anchor), version.source, version.name, page.title
                state = page.fetched_at, page.stale(time.time()), len(text) > room
                hits.append(Hit(*where, fulltext.headings(parents, own), text[:room], score, rank, None, *state, {}))
        return Results(tuple(hits))

    def warm(self, snapshot: Snapshot, versions: Sequence[VersionRow]) -> None:
        """Load what a first search would have to wait for."""

    def cache_stats(self) -> dict[str, CacheStats]:
        return {}
