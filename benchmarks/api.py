"""Time the Python API and the MCP server.

    python benchmarks/api.py [--home FOLDER --questions FILE] [--runs N]

Reads and fetches use a site of its own on loopback. The server is timed on FOLDER, a data folder that has been
crawled, with the questions in FILE: a JSON object with a "query" on each line.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from docspider import Knowledge

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from loopback import Site, page

SERVER = [sys.executable, "-m", "mcp_frontend"]
EMPTY_SERVER = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"]
CLIENTS = 8


def p95(seconds: Sequence[float]) -> float:
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def timed(work: Callable[..., object], arguments: Iterable[object]) -> list[float]:
    seconds = []
    for argument in arguments:
        began = time.perf_counter()
        work(argument)
        seconds.append(time.perf_counter() - began)
    return seconds


def reads(runs: int) -> None:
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

        for work, seconds in (
            ("a fresh fetch", timed(knowledge.get, new(runs))),
            ("a batch of five", timed(knowledge.get_many, [new(5) for _ in range(runs)])),
            ("ten fetches at once", timed(at_once, [new(10) for _ in range(runs)])),
        ):
            print(f"{work}: p95 {p95(seconds):.2f} s")
        knowledge.clear()
        for work in ("a 40 kB page from SQLite", "the same from memory"):
            print(f"{work}: p95 {1000 * p95(timed(knowledge.get, urls[:100])):.2f} ms")


class Session:
    """Bare JSON-RPC, so that the time is the server's and not a client library's."""

    def __init__(self, command: list[str]) -> None:
        self.began = time.perf_counter()
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.sent = 0
        self.send("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "b", "version": "1"})
        self.receive()
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=self.process.stdin, flush=True)

    def send(self, method: str, **params: object) -> None:
        self.sent += 1
        request = {"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def receive(self) -> None:
        if (result := json.loads(self.process.stdout.readline())["result"]).get("isError"):
            raise SystemExit(result["content"][0]["text"])

    def ask(self, queries: Sequence[str], at_once: int = 1) -> None:
        for number, query in enumerate(queries, 1):
            self.send("tools/call", name="query_knowledge", arguments={"query": query})
            if number >= at_once:
                self.receive()
        for _ in range(min(at_once - 1, len(queries))):
            self.receive()

    def spent(self) -> tuple[float, float]:
        """Elapsed and CPU seconds since its start."""
        return time.perf_counter() - self.began, sum(psutil.Process(self.process.pid).cpu_times()[:2])


def serving(queries: list[str], runs: int) -> None:
    def start(command: list[str], first: list[str]) -> tuple[float, float]:
        session = Session(command)
        session.ask(first)
        spent = session.spent()
        session.process.communicate()
        return spent

    pairs = [(*start(SERVER, queries[:1]), *start(EMPTY_SERVER, [])) for _ in range(runs)]
    elapsed, cpu, empty_elapsed, empty_cpu = map(statistics.median, zip(*pairs, strict=True))
    print(f"start to first answer: {elapsed:.2f} s, {elapsed / empty_elapsed:.2f} × an empty server's start")
    print(f"the same in CPU time: {cpu:.2f} s, {cpu / empty_cpu:.2f} ×")

    for at_once in (1, CLIENTS):  # each in a new process, where no query is cached
        session = Session(SERVER)
        session.ask(queries[:1])
        before = session.spent()
        if at_once == 1:
            print(f"one query at a time: p95 {1000 * p95(timed(session.ask, [[query] for query in queries])):.1f} ms")
        else:
            session.ask(queries, at_once)
        elapsed, cpu = (after - earlier for after, earlier in zip(session.spent(), before, strict=True))
        memory = psutil.Process(session.process.pid).memory_info().rss / 1e6
        rate, cost = len(queries) / elapsed, 1000 * cpu / len(queries)
        print(f"{at_once} at once: {rate:.0f} queries/s, {cost:.1f} CPU ms each, {memory:.0f} MB")
        session.process.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--questions", type=Path, default=Path(__file__).with_name("questions.jsonl"))
    parser.add_argument("--runs", type=int, default=10, help="of each fetch and each start; at least 2")
    options = parser.parse_args()
    reads(options.runs)
    if options.home:
        os.environ["DOCSPIDER_HOME"] = str(options.home.resolve())
        lines = options.questions.read_text("utf-8").splitlines()
        serving([json.loads(line)["query"] for line in lines], options.runs)


if __name__ == "__main__":
    main()
