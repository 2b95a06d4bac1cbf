"""The requests of a due refresh, with a sitemap whose dates are true and with one whose dates lie."""

import contextlib
import random
import sqlite3
import tempfile
from pathlib import Path

from harness import Server, crawl_command, measure, nginx, report_of, show

PAGES, CHAPTERS, CHANGED = 1000, 20, 10
DAY = 86400


def run() -> None:
    with tempfile.TemporaryDirectory() as scratch, nginx(Path(scratch)) as server:
        manual, rng = _Manual(Path(scratch), server), random.Random(0)
        manual.crawl()

        manual.edit(rng.sample(range(PAGES), CHANGED), announce=True)
        requests, changed = manual.crawl_a_day_later()
        detail = f"{requests} requests of any kind for {PAGES:,} pages; {changed} of {CHANGED} changes found"
        show("due refresh, true sitemap: requests / pages", 100 * requests / PAGES, "%", 17, detail)
        if changed != CHANGED:
            raise SystemExit("The refresh missed a change that the sitemap announced.")

        manual.edit(rng.sample(range(PAGES), CHANGED), announce=False)
        days: list[tuple[int, int]] = []
        while sum(changed for _, changed in days) < CHANGED and len(days) < 8:
            days.append(manual.crawl_a_day_later())
        detail = f"{', '.join(str(requests) for requests, _ in days)} requests"
        show("lying sitemap: daily crawls until all changes are found", len(days), "", 7, detail)


class _Manual:
    """Generated pages under chapters, with a sitemap, and the data folder that they are crawled into."""

    def __init__(self, scratch: Path, server: Server) -> None:
        self._server, self._folder, self._home = server, scratch / "docs", scratch / "home"
        self._edits, self._years = [0] * PAGES, [2000] * PAGES
        self._folder.mkdir()
        for number in range(PAGES):
            self._write_page(number)
        self._write_sitemap()

    def edit(self, numbers: list[int], *, announce: bool) -> None:
        for number in numbers:
            self._edits[number] += 1
            self._years[number] += announce
            self._write_page(number)
        self._write_sitemap()

    def crawl(self) -> tuple[int, int]:
        """The requests that the server saw, and the pages that changed."""
        report = report_of(measure(crawl_command(self._url(0), "manual"), DOCSPIDER_HOME=self._home))
        if report["pages"] != PAGES:
            raise SystemExit(f"The crawl holds {report['pages']} pages, not {PAGES}.")
        return len(self._server.take_requests()), report["changed"]

    def crawl_a_day_later(self) -> tuple[int, int]:
        """The day passes by putting the stored times back."""
        earlier = f"json_set(profile, '$.surveyed_at', json_extract(profile, '$.surveyed_at') - {DAY})"
        with contextlib.closing(sqlite3.connect(self._home / "index.db")) as connection:
            connection.executescript(
                f"""UPDATE pages SET fetched_at = fetched_at - {DAY};
                    UPDATE visits SET visited_at = visited_at - {DAY};
                    UPDATE versions SET profile = {earlier};"""
            )
        return self.crawl()

    def _url(self, number: int) -> str:
        return f"{self._server.origin}/docs/topic{number}.html"

    def _write_page(self, number: int) -> None:
        rng = random.Random(number)
        words = " ".join("".join(rng.choices("aeioubdklmnprst", k=6)) for _ in range(400))
        listed = sorted({*range(CHAPTERS), *range(number % CHAPTERS, PAGES, CHAPTERS)})
        menu = "".join(f'<li><a href="topic{other}.html">Topic {other}</a></li>' for other in listed)
        (self._folder / f"topic{number}.html").write_text(
            f'<!doctype html><html><head><title>Topic {number}</title></head><body><nav class="sidebar"><ul>{menu}</ul>'
            f"</nav><main><h1>Topic {number}</h1><p>{words}{' Edited.' * self._edits[number]}</p></main></body></html>",
            "utf-8",
        )

    def _write_sitemap(self) -> None:
        entries = (
            f"<url><loc>{self._url(number)}</loc><lastmod>{year}-05-01</lastmod></url>"
            for number, year in enumerate(self._years)
        )
        (self._folder / "sitemap.xml").write_text(f"<urlset>{''.join(entries)}</urlset>", "utf-8")
