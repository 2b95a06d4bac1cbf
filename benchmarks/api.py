"""Reads and fetches through the Python API, from a site of its own on loopback."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from harness import HERE, show

from docspider import Knowledge

sys.path.insert(0, str(HERE.parent / "tests"))
from loopback import Site, page


def p95(seconds: Sequence[float]) -> float:
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def timed(work: Callable[..., object], arguments: Iterable[object]) -> list[float]:
    seconds = []
    for argument in arguments:
        began = time.perf_counter()
        work(argument)
        seconds.append(time.perf_counter() - began)
    return seconds


def run(runs: int) -> None:
    body = "".join(f'<h2 id="s{n}">Part {n}</h2><p>{"Some words of a manual. " * 40}</p>' for n in range(40))
    with Site() as site, tempfile.TemporaryDirectory() as home, Knowledge(home) as knowledge:
        urls: list[str] = []

        def new(number: int) -> list[str]:
            for _ in range(number):
                site[path := f"/{len(urls)}.html"] = page(f"Page {len(urls)}", body)
                urls.append(site.url(path))
            return urls[-number:]

        def at_once(batch: list[str]) -> None:
            with ThreadPoolExecutor(len(batch)) as pool:
                list(pool.map(knowledge.get, batch))

        show("get: a fresh fetch, p95", p95(timed(knowledge.get, new(runs))), "s", 5)
        show("get_many: a batch of five, p95", p95(timed(knowledge.get_many, [new(5) for _ in range(runs)])), "s", 10)
        print(f"ten threads that each fetch a page: p95 {p95(timed(at_once, [new(10) for _ in range(runs)])):.1f} s")
        knowledge.clear()
        show("get: a 40 kB page from SQLite, p95", 1000 * p95(timed(knowledge.get, urls[:100])), "ms", 100)
        show("get: the same from memory, p95", 1000 * p95(timed(knowledge.get, urls[:100])), "ms", 10)
