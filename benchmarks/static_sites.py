"""Static sites that look as if they needed a browser, beside an ordinary site with the same text."""

import html
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import lxml.html
from harness import crawl_command, manual, measure, median, nginx, report_of, show

PAGES = 200
CHAPTER = 20  # pages in one branch of the menu
RAN = "/scripts-ran"  # every page's script asks for this, so the server's log counts the pages that a browser opened

Topics = list[tuple[str, str]]  # title and HTML


def _topics() -> Topics:
    """An even sample of the PostgreSQL manual's pages, without their links."""
    files = sorted(manual("postgres").parent.glob("*.html"))
    topics = []
    for file in files:
        for section in lxml.html.parse(file).xpath("/html/body/div[@class='sect1' or @class='refentry']"):
            for link in section.iter("a"):
                link.attrib.pop("href", None)
            title = section.getroottree().findtext(".//title")
            topics.append((title, lxml.html.tostring(section, encoding="unicode")))
    return topics[:: len(topics) // PAGES][:PAGES]


def _write_pages(folder: Path, topics: Topics, menu: Callable[[int], str], extra: str = "") -> None:
    for number, (title, text) in enumerate(topics):
        head = f"<!doctype html><meta charset=utf-8><title>{html.escape(title)}</title>"
        page = f"{head}<nav>{menu(number)}</nav><main>{text}{extra}</main><script>fetch('{RAN}')</script>"
        (folder / f"p{number}.html").write_text(page, "utf-8")


def _menu(topics: Topics, number: int, toggle: str = "") -> str:
    """The first page of each chapter, and all of the open one."""
    listed = (n for n in range(len(topics)) if n % CHAPTER == 0 or n // CHAPTER == number // CHAPTER)
    return f"<ul>{''.join(f'<li><a href=p{n}.html>{html.escape(topics[n][0])}</a>{toggle}' for n in listed)}</ul>"


def _ordinary(folder: Path, topics: Topics) -> None:
    _write_pages(folder, topics, lambda number: _menu(topics, number))


def _script_held(folder: Path, topics: Topics) -> None:
    entries = [{"title": title, "url": f"p{number}.html"} for number, (title, _) in enumerate(topics)]
    tree = [entries[n] | {"children": entries[n + 1 : n + CHAPTER]} for n in range(0, len(entries), CHAPTER)]
    (folder / "toc.js").write_text(f"var contents = {json.dumps(tree)};", "utf-8")
    _write_pages(folder, topics, lambda _: "<div id=toc></div><script src=toc.js></script>")


def _odd_anchors(folder: Path, topics: Topics) -> None:
    """Buttons and anchors that begin with `#/`, as the routes of a single-page application do."""
    anchors = "".join(f'<p id="/note/{n}"><a href="#/note/{n}">Note {n}</a></p>' for n in range(3))
    _write_pages(folder, topics, lambda number: _menu(topics, number, '<a href="#/">+</a>'), anchors)


def run(runs: int) -> None:
    topics = _topics()
    forms = {"ordinary": _ordinary, "script-held contents": _script_held, "odd anchors": _odd_anchors}
    costs, rendered = {name: [] for name in forms}, dict.fromkeys(forms, 0)
    with tempfile.TemporaryDirectory() as scratch:
        for name, write in forms.items():
            Path(scratch, name, "docs").mkdir(parents=True)
            write(Path(scratch, name, "docs"), topics)
        for name in [*forms] * runs:
            with nginx(Path(scratch, name)) as server, tempfile.TemporaryDirectory() as home:
                cost = measure(crawl_command(f"{server.origin}/docs/p0.html", "site"), DOCSPIDER_HOME=home)
                rendered[name] += sum(path == RAN for _, path in server.take_requests())
            if report_of(cost)["pages"] != PAGES:
                raise SystemExit(f"{name}: expected {PAGES} pages, got {cost.output}")
            costs[name].append(cost)
    ordinary = median(costs.pop("ordinary")).cpu
    for name, measured in costs.items():
        cpu = median(measured).cpu
        show(f"{name}: CPU / an ordinary site's", cpu / ordinary, "×", 2, f"{cpu:.1f} / {ordinary:.1f} s")
        show(f"{name}: pages opened in a browser", rendered[name], "", 0)
