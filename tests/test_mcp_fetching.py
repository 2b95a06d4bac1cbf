import asyncio
import sys
import threading

import psutil
import pytest
from loopback import page
from mcp_client import answer, ask, connected
from stored import store

from docspider import Knowledge
from docspider.crawling.report import Report
from mcp_frontend.fetching import FetchTools


def allowing(site, **options):
    return {"allow_fetch": True, "private_hosts": [site.origin.removeprefix("http://")], **options}


def sitemap(site, *paths):
    site["/sitemap.txt"] = "\n".join(map(site.url, paths))
    return site.url("/sitemap.txt")


def test_a_fetched_page_is_confirmed_then_searchable_even_on_a_pinned_server(site):
    store({"https://docs.example/": "# Pinned\n\nText."})
    site["/keys.html"] = page("Keys", "<p>Rotate the walrus.</p>")

    async def session():
        async with connected(**allowing(site, sources=["demo"])) as client:
            confirmation = await answer(client, "fetch_url", url=site.url("/keys.html"), name="notes")
            found = await answer(client, "query_knowledge", query="walrus")
            site["/keys.html"] = page("Keys", "<p>Rotate the heron.</p>")
            return confirmation, found, await answer(client, "read_page", url=site.url("/keys.html"), max_staleness=0)

    confirmation, found, reread = asyncio.run(session())
    assert confirmation.startswith("Stored") and "in notes" in confirmation and "walrus" not in confirmation
    assert "Rotate the walrus." in found
    assert "Rotate the heron." in reread


def test_a_loopback_site_that_the_operator_did_not_list_is_not_contacted(site, other_site):
    other_site["/keys.html"] = page("Keys")
    assert ask("fetch_url", allowing(site), url=other_site.url("/keys.html")).startswith("ERROR")
    assert other_site.requests == []


def test_a_sitemap_reports_progress_and_stops_when_cancelled(site):
    release = threading.Event()
    site["/a.html"], site["/slow.html"] = page("A"), lambda _: release.wait(60) and page("Slow")

    async def session():
        async with connected(**allowing(site)) as client:
            progressed = asyncio.Event()

            async def note(done, total, message):
                if done:
                    progressed.set()

            arguments = {"url": sitemap(site, "/a.html", "/slow.html")}
            call = asyncio.create_task(client.call_tool("fetch_sitemap", arguments, progress_callback=note))
            await asyncio.wait_for(progressed.wait(), 60)
            [child] = [process for process in psutil.Process().children() if "fetch-sitemap" in process.cmdline()]
            call.cancel()
            await asyncio.wait([call])
            while child.is_running():
                await asyncio.sleep(0.02)

    try:
        asyncio.run(asyncio.wait_for(session(), 90))
    finally:
        release.set()
    assert [hit.title for hit in Knowledge().search("plain words")] == ["A"]


def test_other_patterns_add_to_a_sitemaps_pages_and_take_none_away(site):
    site["/a.html"], site["/b.html"], site["/c.html"] = page("A"), page("B"), page("C")
    url = sitemap(site, "/a.html", "/b.html", "/c.html")

    ask("fetch_sitemap", allowing(site), url=url, include="a.html")
    ask("fetch_sitemap", allowing(site), url=url, include="b.html", exclude="a.html")

    assert sorted(hit.title for hit in Knowledge().search("plain words")) == ["A", "B"]


def test_load_dir_stays_within_its_root(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (root / "inside.md").write_text("# Inside\n\nWalrus.", encoding="utf-8")
    (tmp_path / "outside.md").write_text("# Outside\n\nWalrus.", encoding="utf-8")
    if sys.platform != "win32":  # making links needs a privilege there
        (root / "link.md").symlink_to(tmp_path / "outside.md")
    server = {"allow_fetch": True, "load_root": root}
    assert "notes has 1 page: 1 added" in ask("load_dir", server, glob="*.md", name="notes")
    assert ask("load_dir", server, glob="../*.md").startswith("ERROR: The pattern leads outside")
    assert [hit.title for hit in Knowledge().search("walrus")] == ["Inside"]


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("load_dir", {"glob": "*.md"}, "--load-root"),
        ("fetch_url", {"url": "file:///notes.md"}, "starts with https://"),
        ("fetch_url", {"url": "--help"}, "starts with https://"),
        ("fetch_url", {"name": "--force"}, "name = '--force' is wrong"),
        ("fetch_url", {"name": "DEMO"}, "belongs to another source"),
        ("fetch_sitemap", {"name": "demo"}, "belongs to another source"),
    ],
)
def test_a_call_that_could_do_harm_is_refused_at_once(site, tool, arguments, advice):
    store({"https://docs.example/": "# Manual\n\nText."})
    address = {} if tool == "load_dir" else {"url": site.url()}
    text = ask(tool, allowing(site), **address | arguments)
    assert text.startswith("ERROR") and advice in text
    assert site.requests == []


def test_a_summary_counts_dead_pages_and_names_a_limit():
    report = Report("demo", "", "sitemap", pages=1, dead={"https://x.example/a": "HTTP 404"}, limits=["max_pages = 1"])
    with Knowledge() as knowledge:
        said = FetchTools(knowledge, None)._summary({"sources": [report.as_json()]})
    assert all(part in said for part in ("1 failed", "https://x.example/a: HTTP 404", "max_pages = 1"))
