"""Crawl a site into a scratch folder, then ask it a question over MCP, as an agent would.

The site is DEMO_URL, or else docspider's own manual, built by MkDocs and served on loopback.
"""

import asyncio
import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import TextContent

from docspider.terminal import printable, use_utf8

ROOT = Path(__file__).resolve().parent.parent


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def own_manual(folder: Path) -> Iterator[str]:
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder], cwd=ROOT, check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


async def ask(question: str, env: dict[str, str]) -> bool:
    async with Client(StdioServerParameters(command=sys.executable, args=["-m", "mcp_frontend"], env=env)) as client:
        result = await client.call_tool("query_knowledge", {"query": question, "limit": 3})
    print(printable("".join(part.text for part in result.content if isinstance(part, TextContent))))
    return not result.is_error


def main() -> int:
    use_utf8()
    url = os.environ.get("DEMO_URL")
    question = os.environ.get("DEMO_QUESTION") or (
        "How do I get started?" if url else "When does a crawl remove a page?"
    )
    with tempfile.TemporaryDirectory() as scratch:
        env = {name: value for name, value in os.environ.items() if name not in ("DOCSPIDER_SEEDS", "SEED_URLS")}
        env["DOCSPIDER_HOME"] = scratch
        with contextlib.nullcontext(url) if url else own_manual(Path(scratch, "site")) as start:
            print(f"$ docspider crawl {start}", flush=True)
            command = [
                sys.executable,
                "-m",
                "docspider",
                "crawl",
                *([] if url else ["--name", "docspider"]),
                "--",
                start,
            ]
            crawled = subprocess.run(command, env=env, cwd=scratch, check=False)
        if not any(Path(scratch).glob("docs/*")):
            return crawled.returncode or 1
        print(f"\nquery_knowledge({question!r}) over MCP stdio:\n", flush=True)
        return 0 if asyncio.run(ask(question, env)) else 1


if __name__ == "__main__":
    raise SystemExit(main())
