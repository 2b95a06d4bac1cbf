"""Kill, starve and lock out crawls of the PostgreSQL manual, and exit 1 if anything is lost."""

import asyncio
import contextlib
import json
import os
import random
import resource
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import BIN, Server, crawl_command, environment, free_port, manual, measure, nginx, report_of
from mcp import Client, StdioServerParameters

from docspider import Knowledge

KILLS = 50
CLIENTS = 4
START = manual("postgres")
PORT = free_port()
URL = f"http://127.0.0.1:{PORT}/{START.name}"
LOGIN = """return 200 '<title>Sign in</title><form><input name=user><input type=password></form>';"""
# All of the database but times, history and row ids.
CONTENT = (
    """SELECT url, title, path, via, etag, last_modified, body_hash, content_hash, size, ttl, inbound, markdown, body
       FROM pages JOIN bodies ON page_id = id ORDER BY url""",
    """SELECT url, s.key, kind, start, end, anchor, symbols, parents, heading, text
       FROM sections s JOIN pages p ON p.id = s.id >> 20 ORDER BY url, s.id""",
    "SELECT url, outcome, detail, menu, links FROM visits ORDER BY url",
    "SELECT digest, entries FROM menus ORDER BY digest",
    "SELECT name, config, toc, incomplete FROM versions",
    "SELECT * FROM pending_files",
)


def require(holds: object, claim: str) -> None:
    print("ok    " if holds else "FAILED", claim, flush=True)
    if not holds:
        raise SystemExit(1)


def rows(home: Path, query: str) -> list[tuple]:
    with contextlib.closing(sqlite3.connect(f"{(home / 'index.db').as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(query).fetchall()


def stored(home: Path) -> set[str]:
    with contextlib.suppress(sqlite3.OperationalError):  # killed before there was a table
        return {url.partition(str(PORT))[2] for (url,) in rows(home, "SELECT url FROM pages")}
    return set()


def content(home: Path) -> tuple[list, dict]:
    files = {path.relative_to(home): path.read_bytes() for path in (home / "docs").rglob("*") if path.is_file()}
    timeless = {path: json.loads(data) | {"fetched_at": ""} for path, data in files.items() if path.suffix == ".json"}
    return [rows(home, query) for query in CONTENT], files | timeless


def start(home: Path, *more: str, before: Callable[[], None] | None = None) -> subprocess.Popen[bytes]:
    command, env = list(map(str, crawl_command(URL, "postgres", *more))), environment(DOCSPIDER_HOME=home)
    return subprocess.Popen(
        command, env=env, cwd=home.parent, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=before
    )


def kills(scratch: Path, server: Server, undisturbed: Path, seconds: float) -> None:
    """Each crawl is killed at a random time until one ends; then the next data folder begins."""
    chance, wanted, killed, finished, lost, repeated = random.Random(1), content(undisturbed), 0, 0, 0, 0
    while killed < KILLS:
        home, ended = scratch / f"killed-{finished}", False
        while not ended:
            before = stored(home)
            server.take_requests()
            with start(home) as process:
                try:
                    ended = process.wait(chance.uniform(0.2, 0.5 * seconds) if killed < KILLS else None) == 0
                except subprocess.TimeoutExpired:
                    process.kill()
                    killed += 1
            lost += len(before - stored(home))
            repeated += sum(status == 200 and path in before for status, path in server.take_requests())
        finished += 1
        measure([BIN / "docspider", "doctor"], DOCSPIDER_HOME=home)
        if (got := content(home)) != wanted:
            rows_apart = [set(ours) ^ set(theirs) for ours, theirs in zip(got[0], wanted[0], strict=True)]
            files_apart = [path for path in got[1].keys() | wanted[1].keys() if got[1].get(path) != wanted[1].get(path)]
            require(False, f"an interrupted crawl ends as an undisturbed one: {str((files_apart, rows_apart))[:2000]}")
    require(not lost, f"{killed} kills lost {lost} stored pages")
    require(not repeated, f"{repeated} stored pages were downloaded again")
    require(finished, f"all {finished} interrupted crawls ended with the database and files of an undisturbed one")


@contextlib.contextmanager
def silence() -> Iterator[None]:
    with socket.create_server(("127.0.0.1", PORT), backlog=1000):
        yield


def outages(home: Path) -> None:
    def inner(rule: str) -> contextlib.AbstractContextManager[object]:
        return nginx(START.parent, port=PORT, rules=f"location ~ ^/[a-hj-qs-z].*html$ {{ {rule} }}")

    wanted = content(home)[0][:2]
    (home / "seeds.toml").write_text(f'[[source]]\nname = "postgres"\nurl = "{URL}"\ntimeout = 1\n')
    for fault, server, cause in (
        ("a server that is down", contextlib.nullcontext, "refused"),
        ("a server that never answers", silence, "within 1 s"),
        ("503 on most pages", lambda: inner("return 503;"), "503"),
        ("timeouts on most pages", lambda: inner("limit_rate 1;"), "within 1 s"),
        ("404 on most pages", lambda: inner("return 404;"), "seem to be gone"),
        ("a login form on most pages", lambda: inner(LOGIN), "login required"),
        ("a login wall", lambda: nginx(START.parent, port=PORT, rules=f"default_type text/html; {LOGIN}"), "login"),
    ):
        with server():
            command = crawl_command(URL, "postgres", "--refresh")
            said = [measure(command, code=1, DOCSPIDER_HOME=home, DOCSPIDER_BACKOFF=0.1).output for _ in range(2)]
        kept = content(home)[0][:2] == wanted and searchable(home)
        require(kept and all(cause in text for text in said), f"{fault}, twice: exit 1, the cause, every page kept")
    (home / "seeds.toml").unlink()


def searchable(home: Path) -> bool:
    measure([BIN / "docspider", "doctor"], DOCSPIDER_HOME=home)
    return "sql-createindex" in measure([BIN / "docspider", "search", "CREATE INDEX"], DOCSPIDER_HOME=home).output


def full_disk(scratch: Path, undisturbed: Path) -> None:
    """A small file system where one can be mounted, else a limit on the size of files."""
    disk = scratch / "disk"
    disk.mkdir()
    mounted = not subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", disk], capture_output=True
    ).returncode
    try:
        home = Path(shutil.copytree(undisturbed, disk / "home"))
        if mounted:
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 1_000_000))
        limit = None if mounted else lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
        for _ in range(2):
            with start(home, "--force", before=limit) as process:
                said = process.communicate()[0].decode()
            whole = stored(home) == stored(undisturbed) and Knowledge(home, offline=True).search("create index")
            how = "a full tmpfs" if mounted else "a file size limit"
            require(process.returncode == 1 and "space" in said and whole, f"{how}: exit 1, the cause, every page kept")
        (disk / "filler").unlink(missing_ok=True)
        measure(crawl_command(URL, "postgres", "--refresh"), DOCSPIDER_HOME=home)
        require(content(home) == content(undisturbed), "with space again, the next crawl leaves all as it should be")
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", disk], check=True)


async def readers(home: Path) -> None:
    """From the first stored page of a new crawl to its end."""

    async def keep_asking(crawl: subprocess.Popen[bytes]) -> list[bool]:
        errors = []
        async with Client(
            StdioServerParameters(command=str(BIN / "docspider-mcp"), env=environment(DOCSPIDER_HOME=home))
        ) as client:
            while crawl.poll() is None:
                errors.append((await client.call_tool("query_knowledge", {"query": f"index {len(errors)}"})).is_error)
        return errors

    with start(home, "--delay", "0.01") as crawl:
        while not stored(home) and crawl.poll() is None:
            time.sleep(0.05)
        errors = [
            error for some in await asyncio.gather(*(keep_asking(crawl) for _ in range(CLIENTS))) for error in some
        ]
    require(
        errors and not any(errors) and not crawl.returncode,
        f"{CLIENTS} clients, {len(errors):,} queries during a crawl: {sum(errors)} errors",
    )


def stranger(home: Path) -> None:
    """As root, it becomes nobody once its imports are done. Any other user takes away their own write access."""
    script = """import os, docspider, docspider.search.searcher
knowledge = docspider.Knowledge(offline=True)
os.geteuid() or os.setuid(65534)
assert not os.access(os.environ["DOCSPIDER_HOME"], os.W_OK)
print(knowledge.search("create index")[0].url)"""
    home.parent.chmod(0o755)
    for path in (*home.glob("index.db*"), home):
        path.chmod(0o555)
    require(
        URL.rpartition("/")[0] in measure([sys.executable, "-c", script], DOCSPIDER_HOME=home).output,
        "a user without write access can query",
    )


def main() -> None:
    os.environ["DOCSPIDER_EMBEDDINGS"] = "off"
    with tempfile.TemporaryDirectory() as name:
        scratch, undisturbed = Path(name), Path(name, "undisturbed")
        with nginx(START.parent, port=PORT) as server:
            cost = measure(crawl_command(URL, "postgres"), DOCSPIDER_HOME=undisturbed)
            print(f"An undisturbed crawl stores {report_of(cost)['pages']:,} pages in {cost.wall:.1f} s.")
            kills(scratch, server, undisturbed, cost.wall)
            full_disk(scratch, undisturbed)
            asyncio.run(readers(scratch / "read"))
        outages(undisturbed)
        stranger(scratch / "killed-0")


if __name__ == "__main__":
    main()
