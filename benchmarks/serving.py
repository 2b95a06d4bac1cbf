"""Embedding, start-up, queries and size, on an index of four manuals."""

import contextlib
import functools
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from api import p95, timed
from harness import (
    BIN,
    CACHE,
    HERE,
    MANUALS,
    MB,
    Cost,
    crawl_command,
    environment,
    manual,
    measure,
    median,
    nginx,
    show,
)

from docspider.config import Settings
from docspider.store.reader import Index

HOME = CACHE / "four-manuals"
MODEL = Settings.embeddings
SERVER = [BIN / "docspider-mcp"]
EMPTY_SERVER = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"]
AT_ONCE = 8
CLIENTS = 4


def _questions(file: str) -> list[dict]:
    return [json.loads(line) for line in (HERE / file).read_text("utf-8").splitlines()]


QUERIES = [question["query"] for question in _questions("questions.jsonl")]
CALLS = [{"query": query} for query in QUERIES]
WITH_WORDINGS = [{"query": it["query"], "also": it["also"]} for it in _questions("vendor_questions.jsonl")]


class Client:
    """Bare JSON-RPC over stdio, so that the time is the server's and not a client library's."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process, self._sent = process, 0

    def send(self, method: str, **params: object) -> None:
        self._sent += 1
        number = {} if method.startswith("notifications/") else {"id": self._sent}
        print(
            json.dumps({"jsonrpc": "2.0", **number, "method": method, "params": params}),
            file=self.process.stdin,
            flush=True,
        )

    def receive(self) -> None:
        if (result := json.loads(self.process.stdout.readline())["result"]).get("isError"):
            raise SystemExit(result["content"][0]["text"])

    def ask(self, queries: Sequence[str], at_once: int = 1, **arguments: object) -> None:
        for number, query in enumerate(queries, 1):
            self.send("tools/call", name="query_knowledge", arguments={"query": query, **arguments})
            if number >= at_once:
                self.receive()
        for _ in range(min(at_once - 1, len(queries))):
            self.receive()

    def p95_ms(self, calls: Sequence[dict] = CALLS, **arguments: str) -> float:
        """Of calls that it has not seen, after one that loads the index."""
        self.ask(["warm up"], **arguments)
        return 1000 * p95(timed(lambda call: self.ask([call["query"]], **call, **arguments), calls))

    def per_second(self, queries: Sequence[str], at_once: int) -> float:
        [seconds] = timed(lambda _: self.ask(queries, at_once), [None])
        return len(queries) / seconds

    def memory(self) -> float:
        server = psutil.Process(self.process.pid)
        return sum(process.memory_info().rss for process in (server, *server.children())) / MB


@contextlib.contextmanager
def connected(home: Path, command: Sequence[object] = SERVER) -> Iterator[Client]:
    env = environment(DOCSPIDER_HOME=home, DOCSPIDER_EMBEDDINGS=MODEL)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", env=env) as process:
        client = Client(process)
        client.send(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "b", "version": "1"}
        )
        client.receive()
        client.send("notifications/initialized")
        yield client


def on_new_servers(
    runs: int,
    home: Path,
    work: Callable[[Client], float],
    earlier: Sequence[str] = (),
    at_once: int = 1,
    **arguments: str,
) -> tuple[float, float]:
    """The medians of what `work` measures and of the memory, over servers that have answered only `earlier`."""
    results = []
    for _ in range(runs):
        with connected(home) as client:
            client.ask(earlier, at_once, **arguments)
            results.append((work(client), client.memory()))
    figure, memory = map(statistics.median, zip(*results, strict=True))
    return figure, memory


def run(runs: int) -> None:
    if not (HOME / "built").exists():
        _build()
    _starts(HOME, 2 * runs + 1)
    with contextlib.closing(Index(HOME / "index.db")) as index, index.snapshot() as snapshot:
        titles = [page.title for version in snapshot.versions() for page in snapshot.pages(version.id)[::6]]

    for state, earlier in (("new server", []), (f"after {len(titles)} other queries", titles)):
        for where, arguments in (("all sources", {}), ("one source", {"source": "python"})):
            work = functools.partial(Client.p95_ms, **arguments)
            ms, memory = on_new_servers(runs, HOME, work, earlier, **arguments)
            show(f"hybrid query, {where}, {state}: p95", ms, "ms", 30)
            if earlier and not arguments:
                show("server memory", memory, "MB", 250)
    _other_wordings(runs)
    # Under steady load the earlier queries come at once too, and so the server's extra process is running.
    for load, at_once in (("sudden", 1), ("steady", AT_ONCE)):
        rate, memory = on_new_servers(runs, HOME, lambda client: client.per_second(QUERIES, AT_ONCE), titles, at_once)
        show(f"one server, {AT_ONCE} queries at once, {load} load", rate, "/s", 100, f"{memory:.0f} MB", at_least=True)
    rate = statistics.median(_several_clients(titles) for _ in range(runs))
    show(f"{CLIENTS} clients, each with its own server", rate, "/s", 100, at_least=True)


def _other_wordings(runs: int) -> None:
    def p95_ms(calls: Sequence[dict]) -> float:
        with connected(HOME) as client:
            return client.p95_ms(calls)

    alone = [{"query": call["query"]} for call in WITH_WORDINGS]
    pairs = [(p95_ms(WITH_WORDINGS), p95_ms(alone)) for _ in range(runs)]
    worded, plain = map(statistics.median, zip(*pairs, strict=True))
    show(
        "with other wordings, new server: p95 / that without", worded / plain, "×", 2, f"{worded:.0f} / {plain:.0f} ms"
    )


def _several_clients(earlier: Sequence[str]) -> float:
    """Queries a second, of all the clients together."""
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(CLIENTS) as pool:
        clients = [stack.enter_context(connected(HOME)) for _ in range(CLIENTS)]
        list(pool.map(lambda client: client.ask(earlier), clients))
        [seconds] = timed(lambda queries: list(pool.map(lambda client: client.ask(queries), clients)), [QUERIES])
        return CLIENTS * len(QUERIES) / seconds


def embedding() -> None:
    ours = _build()
    peer = [sys.executable, HERE / "peers/plain_embedding.py"]
    plain = float(measure(peer, DOCSPIDER_HOME=HOME, DOCSPIDER_EMBEDDINGS=MODEL).output)
    with contextlib.closing(Index(HOME / "index.db")) as index, index.snapshot() as snapshot:
        pages = [page for version in snapshot.versions() for page in snapshot.pages(version.id)]
        html = sum(len(snapshot.fetched(page).body) for page in pages) / MB
        sections = sum(len(snapshot.sections(page.id)) for page in pages)
    rate = 1000 * ours.cpu / sections
    show("embedding: CPU for 1,000 sections", rate, "s", 3.5, f"{sections:,} sections; {ours.memory:.0f} MB")
    show("embedding: CPU / each section alone at 128 tokens", rate / plain, "×", 0.67, f"{rate:.1f} / {plain:.1f} s")
    size = sum(path.stat().st_size for path in HOME.glob("index.db*")) / MB
    show("database / raw HTML", size / html, "×", 1, f"{size:.0f} / {html:.0f} MB")


def _build() -> Cost:
    """Index the four manuals anew. Returns the cost of embedding them."""
    shutil.rmtree(HOME, ignore_errors=True)
    for name in MANUALS:
        with nginx((start := manual(name)).parent) as server:
            measure(crawl_command(f"{server.origin}/{start.name}", name), DOCSPIDER_HOME=HOME)
    cost = measure([BIN / "docspider", "crawl"], DOCSPIDER_HOME=HOME, DOCSPIDER_EMBEDDINGS=MODEL)  # nothing is due
    (HOME / "built").touch()
    return cost


def _starts(home: Path, runs: int) -> None:
    def until_answer(command: Sequence[object], queries: Sequence[str]) -> float:
        began = time.perf_counter()
        with connected(home, command) as client:
            client.ask(queries)
            return time.perf_counter() - began

    pairs = [(until_answer(SERVER, QUERIES[:1]), until_answer(EMPTY_SERVER, [])) for _ in range(runs)]
    first, empty = map(statistics.median, zip(*pairs, strict=True))
    show("MCP start to first answer / an empty server's start", first / empty, "×", 1.2, f"{first:.2f} / {empty:.2f} s")
    for arguments, target in ((["--help"], 0.2), (["search", "--mode", "keyword", "create an index"], 0.4)):
        cost = median([measure([BIN / "docspider", *arguments], DOCSPIDER_HOME=home) for _ in range(runs)])
        show(f"docspider {' '.join(arguments[:3])} / the same", cost.wall / empty, "×", target, f"{cost.wall:.3f} s")
