"""Crawls and recrawls, beside crawl4ai and a bare Scrapy spider."""

import json
import sys
import tempfile
from pathlib import Path

from harness import BIN, HERE, Cost, crawl_command, manual, measure, median, nginx, report_of, show

CRAWL4AI = HERE.parent / ".venv-crawl4ai/bin/python"
BARE = [sys.executable, HERE / "peers/bare_spider.py"]


def run(runs: int) -> dict[str, dict[str, Cost]]:
    """Each tool's cost, by manual."""
    return {name: _side_by_side(name, runs) for name in ("postgres", "python")}


def _side_by_side(name: str, runs: int) -> dict[str, Cost]:
    start = manual(name)
    with nginx(start.parent) as server, tempfile.TemporaryDirectory() as scratch:
        url, listing = f"{server.origin}/{start.name}", Path(scratch, "addresses")
        rounds = []
        for number in range(runs):  # in turns, so that a slow spell of the machine falls on all alike
            home = Path(scratch, str(number))
            ours = measure(crawl_command(url, name), DOCSPIDER_HOME=home)
            pages = json.loads(measure([BIN / "docspider", "pages", "--json"], DOCSPIDER_HOME=home).output)
            listing.write_text("\n".join(page["url"] for page in pages), "utf-8")
            peer = [CRAWL4AI, HERE / "peers/crawl4ai_markdown.py", listing]
            theirs = measure(peer, CRAWL4_AI_BASE_DIRECTORY=scratch, LITELLM_LOCAL_MODEL_COST_MAP=True)
            rounds.append((ours, theirs, measure([*BARE, url])))
        ours, theirs, bare = map(median, zip(*rounds, strict=True))
        made = f"{len(pages)} pages; crawl4ai made {theirs.output.splitlines()[-1]}"
        show(
            f"{name}: CPU / crawl4ai's", ours.cpu / theirs.cpu, "×", 0.3, f"{ours.cpu:.1f} / {theirs.cpu:.1f} s; {made}"
        )
        show(f"{name}: memory", ours.memory, "MB", 250, f"crawl4ai {theirs.memory:.0f} MB")
        if name == "postgres":
            detail = f"{ours.wall:.1f} / {bare.wall:.1f} s"
            show(f"{name}: wall time / the bare spider's", ours.wall / bare.wall, "×", 1.75, detail)
            _recrawls(url, home, bare, runs)
    return {"docspider": ours, "crawl4ai": theirs, "bare Scrapy spider": bare}


def _recrawls(url: str, home: Path, bare: Cost, runs: int) -> None:
    def markdown_times() -> list[int]:
        return [path.stat().st_mtime_ns for path in sorted(home.rglob("*.md"))]

    before = markdown_times()
    again = median([measure(crawl_command(url, "postgres", "--refresh"), DOCSPIDER_HOME=home) for _ in range(runs)])
    report = report_of(again)
    rewritten = sum(old != new for old, new in zip(before, markdown_times(), strict=True))
    detail = f"{again.cpu:.1f} / {bare.cpu:.1f} s; {report['bytes']} bytes downloaded, {rewritten} .md rewritten"
    show("all 304: CPU / the bare spider's", again.cpu / bare.cpu, "×", 1.25, detail)

    pairs = [(measure([BIN / "docspider", "crawl", "--json"], DOCSPIDER_HOME=home), measure(BARE)) for _ in range(5)]
    idle, start_up = map(median, zip(*pairs, strict=True))
    detail = f"{idle.cpu:.2f} / {start_up.cpu:.2f} s; {report_of(idle)['requests']} requests"
    show("nothing due: CPU / Scrapy's start-up", idle.cpu / start_up.cpu, "×", 2, detail)
