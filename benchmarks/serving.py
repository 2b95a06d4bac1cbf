"""Embedding, start-up, queries and size, on an index of four manuals."""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from api import p95, timed
from harness import BIN, HERE, MANUALS, MB, crawl_command, environment, manual, measure, median, nginx, show

from docspider.config import Settings
from docspider.store.reader import Index

MODEL = Settings.embeddings
SERVER = [BIN / "docspider-mcp"]
EMPTY_SERVER = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"]
AT_ONCE = 8
CLIENTS = 4
QUERIES = [json.loads(line)["query"] for line in (HERE / "questions.jsonl").read_text("utf-8").splitlines()]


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

    def ask(self, queries: Sequence[str], at_once: int = 1, **arguments: str) -> None:
        for number, query in enumerate(queries, 1):
            self.send("tools/call", name="query_knowledge", arguments={"query": query, **arguments})
            if number >= at_once:
                self.receive()
        for _ in range(min(at_once - 1, len(queries))):
            self.receive()

    def p95_ms(self, **arguments: str) -> float:
        """Of queries that it has not seen, after one that loads the index."""
        self.ask(["warm up"], **arguments)
        return 1000 * p95(timed(lambda query: self.ask([query], **arguments), QUERIES))

    def memory(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / MB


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


def run(runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        _build(home)
        _starts(home, 2 * runs + 1)
        with connected(home) as client:
            show("hybrid query over MCP, all sources: p95", client.p95_ms(), "ms", 30)
        with connected(home) as client:
            client.ask(["warm up"])
            [seconds] = timed(lambda queries: client.ask(queries, AT_ONCE), [QUERIES])
            show(f"one server, {AT_ONCE} queries at once", len(QUERIES) / seconds, "/s", 100, at_least=True)
            show("server memory", client.memory(), "MB", 250)
        with contextlib.ExitStack() as stack, ThreadPoolExecutor(CLIENTS) as pool:
            clients = [stack.enter_context(connected(home)) for _ in range(CLIENTS)]
            list(pool.map(lambda client: client.ask(["warm up"]), clients))
            [seconds] = timed(lambda queries: list(pool.map(lambda client: client.ask(queries), clients)), [QUERIES])
            rate = CLIENTS * len(QUERIES) / seconds
            show(f"{CLIENTS} clients, each with its own server", rate, "/s", 100, at_least=True)


def _build(home: Path) -> None:
    env = {"DOCSPIDER_HOME": home, "DOCSPIDER_EMBEDDINGS": MODEL}
    for name in MANUALS:
        with nginx((start := manual(name)).parent) as server:
            measure(crawl_command(f"{server.origin}/{start.name}", name), DOCSPIDER_HOME=home)
    ours = measure([BIN / "docspider", "crawl"], **env)  # nothing is due, so this only embeds
    plain = measure([sys.executable, HERE / "peers/plain_embedding.py"], **env)
    with contextlib.closing(Index(home / "index.db")) as index, index.snapshot() as snapshot:
        pages = [page for version in snapshot.versions() for page in snapshot.pages(version.id)]
        html = sum(len(snapshot.fetched(page).body) for page in pages) / MB
        sections = sum(len(snapshot.sections(page.id)) for page in pages)
    detail = f"{ours.cpu:.0f} / {plain.cpu:.0f} s for {sections:,} sections; {ours.memory:.0f} MB"
    show("embedding: CPU / each section alone at 128 tokens", ours.cpu / plain.cpu, "×", 0.67, detail)
    size = sum(path.stat().st_size for path in home.glob("index.db*")) / MB
    show("database / raw HTML", size / html, "×", 1, f"{size:.0f} / {html:.0f} MB")


def _starts(home: Path, runs: int) -> None:
    def until_answer(command: Sequence[object], queries: Sequence[str]) -> float:
        began = time.perf_counter()
        with connected(home, command) as client:
            client.ask(queries)
            return time.perf_counter() - began

    pairs = [(until_answer(SERVER, QUERIES[:1]), until_answer(EMPTY_SERVER, [])) for _ in range(runs)]
    first, empty = map(statistics.median, zip(*pairs, strict=True))
    show("MCP start to first answer / an empty server's start", first / empty, "×", 1.5, f"{first:.2f} / {empty:.2f} s")
    for arguments, target in ((["--help"], 0.2), (["search", "--mode", "keyword", "create an index"], 0.4)):
        cost = median([measure([BIN / "docspider", *arguments], DOCSPIDER_HOME=home) for _ in range(runs)])
        show(f"docspider {' '.join(arguments[:3])} / the same", cost.wall / empty, "×", target, f"{cost.wall:.3f} s")
