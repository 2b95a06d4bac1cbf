"""Ten times the size, one huge page, and a huge menu, on sites that are generated from real sentences."""

import functools
import html
import random
import re
import tempfile
from pathlib import Path

import lxml.html
import numpy as np
from harness import MB, Cost, crawl_command, manual, measure, median, nginx, report_of, show
from serving import Client, on_new_servers

from docspider.config import Settings
from docspider.embeddings import files, models
from docspider.embeddings.base import quantise
from docspider.store import vectors
from docspider.store.writer import Writer

SECTIONS_PER_PAGE = 16
SOURCES = 10
PAGES = 25_000


class Author:
    """Sentences are drawn from the PostgreSQL and Python manuals, so that words are as common as in real text."""

    def __init__(self) -> None:
        self._random = random.Random(1)
        files = sorted(file for name in ("postgres", "python") for file in manual(name).parent.rglob("*.html"))
        paragraphs = (paragraph.text_content() for file in files for paragraph in lxml.html.parse(file).iter("p"))
        sentences = (sentence for text in paragraphs for sentence in re.split(r"(?<=\.) ", " ".join(text.split())))
        self._sentences = [html.escape(sentence) for sentence in sentences if 40 < len(sentence) < 300]

    def heading(self) -> str:
        return " ".join(self._random.choice(self._sentences).split()[1:5])

    def page(self, menu: str, sections: int = SECTIONS_PER_PAGE) -> str:
        def text() -> str:
            return " ".join(self._random.choices(self._sentences, k=4))

        body = "".join(f'<h2 id="s{number}">{self.heading()}</h2><p>{text()}</p>' for number in range(sections - 1))
        main = f"<main><h1>{self.heading()}</h1><p>{text()}</p>{body}</main>"
        return f"<!doctype html><meta charset=utf-8><nav><ul>{menu}</ul></nav>{main}"

    def book(self, folder: Path, pages: int, chapter: int = 50, sections: int = SECTIONS_PER_PAGE) -> None:
        """Each page's menu lists the pages of its chapter, and the first of the next."""
        folder.mkdir(parents=True)
        for first in range(0, pages, chapter):
            listed = range(first, min(first + chapter + 1, pages))
            for number in listed[:chapter]:
                items = (f'<li{" class=active" * (n == number)}><a href="p{n}.html">Page {n}</a></li>' for n in listed)
                (folder / f"p{number}.html").write_text(self.page("".join(items), sections), "utf-8")


def _invent_vectors(home: Path) -> None:
    """Random ones, because embedding this much takes half an hour, and scanning costs the same for any values."""
    settings = Settings(home=home, docs_dir=home / "docs")
    files.install(settings, lambda *_: None, download=True)
    model, chance = models.load(settings), np.random.default_rng(1)
    dimension = len(model.query("size"))
    with Writer(settings) as writer, writer.transaction():
        while sections := vectors.unembedded(writer.connection, 10_000):
            made = quantise(chance.standard_normal((len(sections), dimension), dtype=np.float32))
            vectors.adopt(writer.connection, model.name, dimension, zip([s.key for s in sections], made, strict=True))


def run(runs: int) -> None:
    author = Author()
    with tempfile.TemporaryDirectory() as name, nginx(Path(name)) as server:
        scratch = Path(name)

        def crawl(book: str, home: str, pages: int) -> Cost:
            cost = measure(crawl_command(f"{server.origin}/{book}/p0.html", book), DOCSPIDER_HOME=scratch / home)
            if report_of(cost)["pages"] != pages:
                raise SystemExit(f"{book}: expected {pages} pages, got {cost.output}")
            return cost

        author.book(scratch / "whole", PAGES)
        for number in range(SOURCES):
            author.book(scratch / f"part{number}", PAGES // SOURCES)
        tenth, *_ = (crawl(f"part{number}", "parts-home", PAGES // SOURCES) for number in range(SOURCES))
        whole = crawl("whole", "whole-home", PAGES)
        detail = f"{whole.cpu:.0f} / {tenth.cpu:.1f} s; wall {whole.wall:.0f} / {tenth.wall:.1f} s"
        show("25,000 pages: CPU / that of 2,500", whole.cpu / tenth.cpu, "×", 11, detail)
        show("25,000 pages: memory", whole.memory, "MB", 500)

        author.book(scratch / "huge", 1, sections=40_000)
        cost = median([crawl("huge", f"huge-home{number}", 1) for number in range(runs)])
        size = (scratch / "huge/p0.html").stat().st_size / MB
        show(f"one page of {size:.0f} MB: memory", cost.memory, "MB", 350, f"{cost.cpu:.1f} CPU s")
        author.book(scratch / "menu", 5000, chapter=5000, sections=2)
        cost = crawl("menu", "menu-home", 5000)
        print(f"5,000 pages that each show all 5,000: {cost.cpu:.0f} CPU s, {cost.wall:.0f} s, {cost.memory:.0f} MB")

        home = scratch / "parts-home"
        _invent_vectors(home)
        others = [author.heading() for _ in range(400)]
        for where, arguments, target in (("all sources", {}, 100), ("one of ten", {"source": "part3"}, 30)):
            for state, earlier in (("new", []), ("warm", others)):
                ms, memory = on_new_servers(
                    runs, home, functools.partial(Client.p95_ms, **arguments), earlier, **arguments
                )
                show(f"400,000 sections, {where}, {state} server: p95", ms, "ms", target, f"{memory:.0f} MB")
