import asyncio
import json
import os
import re
import subprocess
import sys
import threading

import httpx2
import pytest
from click.testing import CliRunner
from loopback import page
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_client import COMMAND, answer, connected, over_stdio
from stored import store

from docspider.config import Source, load_config
from docspider.errors import ConfigError
from docspider.store.writer import Writer
from mcp_frontend.main import serve
from mcp_frontend.tools import offered

KEYS = "https://docs.example/keys.html"

NOISY_SERVER = """
import os
from docspider.knowledge import Knowledge
from mcp_frontend.main import main

def noisy(method):
    return lambda *a, **k: (print("banner"), os.write(1, b"banner"), method(*a, **k))[-1]

Knowledge.warm, Knowledge.query = noisy(Knowledge.warm), noisy(Knowledge.query)
main()
"""


def test_stdout_carries_only_the_protocol_in_utf_8_whatever_is_printed():
    store({KEYS: "# λ → ✓\n\nRotate λ monthly."}, version="1.0", title="The Manual")
    store({KEYS: "# Keys\n\nRotate λ weekly."}, version="2.0")
    store({"https://other.example/": "# Other\n\nRotate λ."}, source="other")
    command = [sys.executable, "-c", NOISY_SERVER, "--source", "demo@1.0", "--tools", "query_knowledge"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="utf-8", **pipes
    ) as server:

        def call(method, **params):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(request, ensure_ascii=False), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        hello = call(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "t", "version": "1"}
        )
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
        tools = call("tools/list")["tools"]
        text = call("tools/call", name="query_knowledge", arguments={"query": "λ"})["content"][0]["text"]
        rest, log = server.communicate()
    assert 'demo "The Manual"' in hello["instructions"] and "other" not in hello["instructions"]
    assert [tool["name"] for tool in tools] == ["query_knowledge"]
    assert "**λ → ✓**\nRotate λ monthly." in text and "2. " not in text
    assert (rest, "banner" in log, server.returncode) == ("", True, 0)


def test_the_server_answers_at_once_then_crawls_again_and_again(site):
    answered = threading.Event()
    site["/"] = lambda _: answered.wait(60) and page("Home", "<p>The walrus is here.</p>")
    seeds = load_config().settings.home / "seeds.toml"
    seeds.parent.mkdir()
    seeds.write_text(f'[[source]]\nname = "demo"\nurl = "{site.url()}"\nttl = 0.1\ndelay = 0\n', encoding="utf-8")

    async def session():
        async with over_stdio(INIT_ON_START="true", RECRAWL_INTERVAL="1s") as client:
            assert "A crawl is under way" in await answer(client, "query_knowledge", query="walrus")
            answered.set()
            for animal in ("walrus", "heron"):
                while f"The {animal} is here" not in await answer(client, "read_page", url=site.url()):
                    await asyncio.sleep(0.1)
                site["/"] = page("Home", "<p>The heron is here.</p>")

    asyncio.run(asyncio.wait_for(session(), 120))


def test_two_clients_search_while_a_crawl_writes_and_then_see_its_pages():
    store({KEYS: "# Keys\n\nRotate monthly."})

    async def session():
        async with connected() as one, connected() as two:
            with Writer(load_config().settings) as writer, writer.transaction():
                writer.put_version(Source(name="later", url="https://later.example/"), "latest")
                during = await asyncio.gather(
                    *(answer(client, "query_knowledge", query="rotate") for client in (one, two))
                )
            store({"https://later.example/": "# Later\n\nHeron."}, source="later")
            return during, await answer(one, "query_knowledge", query="heron", source="later")

    during, after = asyncio.run(session())
    assert all("Rotate monthly." in text for text in during)
    assert "Heron." in after


def test_http_serves_a_hundred_requests_at_once_to_those_with_the_token():
    store({f"https://docs.example/{n}": f"# Page {n}\n\nMarker{n}x stands here." for n in range(100)})
    environment, bearer = os.environ | {"DOCSPIDER_MCP_TOKEN": "s3cret"}, {"Authorization": "Bearer s3cret"}
    command = [COMMAND, "--http", "--port", "0", "--allow-host", "docs.team.example"]

    async def session(url):
        async with httpx2.AsyncClient(headers=bearer, trust_env=False, timeout=60) as http:
            async with Client(streamable_http_client(url, http_client=http)) as client:
                calls = (answer(client, "query_knowledge", query=f"Marker{n}x", limit=1) for n in range(100))
                texts = await asyncio.gather(*calls)
            store({KEYS: "# Keys\n\nText."}, source="later")
            async with Client(streamable_http_client(url, http_client=http), mode="legacy") as client:
                assert "later" in client.instructions
            ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
            for header, value, status in (
                ("Authorization", "", 401),
                ("Authorization", "Bearer s3cre", 401),
                ("Host", "stranger.example", 421),
                ("Origin", "https://stranger.example", 403),
                ("Host", "docs.team.example", 200),
            ):
                assert (await http.post(url, json=ping, headers={header: value})).status_code == status
        return texts

    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            texts = asyncio.run(session(re.search(r"http://127\.0\.0\.1:\d+/mcp", server.stderr.readline())[0]))
        finally:
            server.terminate()
    assert all(f"Marker{n}x stands here." in text for n, text in enumerate(texts))


def test_options_that_are_unsafe_or_idle_are_refused_before_serving():
    assert "DOCSPIDER_MCP_TOKEN" in str(CliRunner().invoke(serve, ["--http", "--host", "docs.invalid"]).exception)
    assert "--load-root needs --allow-fetch" in CliRunner().invoke(serve, ["--load-root", "."]).stderr
    assert "--port needs --http" in CliRunner().invoke(serve, ["--port", "0"]).stderr
    with pytest.raises(ConfigError, match="needs --allow-fetch"):
        offered(["fetch_url"], allow_fetch=False)
