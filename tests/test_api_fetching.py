import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from loopback import Reply, page, redirect
from stored import store

from docspider import FetchError, Knowledge
from docspider.errors import ConfigError

HOUR = 3600
QUICK = {"delay": 0, "markdown": False}


@pytest.fixture
def knowledge(monkeypatch):
    """It notes each command that it starts."""
    with Knowledge() as opened:
        opened.started, start = [], opened.commands.start
        monkeypatch.setattr(opened.commands, "start", lambda *words: opened.started.append(words) or start(*words))
        yield opened


def pages_requested(site):
    return [path for path in site.take_paths() if path.endswith(".html")]


def test_ten_requests_at_once_download_each_page_once(site, knowledge):
    for name in "abcde":
        site[f"/{name}.html"] = page(name.upper())
    site["/e.html"], site["/moved.html"] = redirect("/moved.html"), page("E")

    async def ten():
        return await asyncio.gather(*(knowledge.aget(site.url(f"/{name}.html#top")) for name in "abcde" * 2))

    pages = asyncio.run(ten())
    assert [(got.title, got.origin, got.fresh) for got in pages] == [(name, "fetch", True) for name in "ABCDE" * 2]
    assert sorted(pages_requested(site)) == [f"/{name}.html" for name in (*"abcde", "moved")]
    assert pages[0].etag
    assert {knowledge.get(site.url(f"/{name}.html")).origin for name in "abcde"} == {"cache"}
    assert site.requests == []


def test_a_batch_is_one_crawl_in_order_of_priority_and_falls_back_page_by_page(site, knowledge):
    low, high, down, young = (site.url(f"/{name}.html") for name in ("low", "high", "down", "young"))
    store(dict.fromkeys((low, high, down), "# Stored\n\nWalrus."), age=2 * HOUR, **QUICK | {"delay": 0.05})
    store({young: "# Young\n\nText."}, **QUICK | {"delay": 0.05})
    site["/low.html"], site["/high.html"], site["/down.html"] = page("Low"), page("High"), Reply(status=503)
    pages = knowledge.get_many({low: 0, down: 1, high: 5, young: 9}, max_staleness=HOUR)
    assert [(got.title, got.origin, got.fresh) for got in pages] == [
        ("Low", "fetch", True),
        ("Stored", "cache", False),
        ("High", "fetch", True),
        ("Young", "cache", True),
    ]
    assert "503" in pages[1].error
    assert (len(knowledge.started), pages_requested(site)) == (1, ["/high.html", "/down.html", "/low.html"])
    assert {got.source for got in pages} == {"demo"}


def test_a_failure_raises_without_a_copy_or_without_fallback(site, knowledge):
    store({site.url("/down.html"): "# Stored\n\nWalrus."}, **QUICK)
    site["/down.html"] = Reply(status=503)
    with ThreadPoolExecutor() as pool:
        strict = pool.submit(knowledge.get, site.url("/down.html"), max_staleness=0, fallback_to_cache=False)
        missing = pool.submit(knowledge.get, site.url("/missing.html"))
    for future, cause in ((strict, "503"), (missing, "404")):
        with pytest.raises(FetchError, match=cause):
            future.result()
    assert "Walrus" in knowledge.get(site.url("/down.html")).text


def test_past_half_its_ttl_a_page_is_served_and_revalidated_behind(site, knowledge):
    url, answered = site.url("/keys.html"), threading.Event()
    store({url: "# Keys\n\nWalrus."}, age=13 * HOUR, **QUICK)
    site["/keys.html"] = lambda _: answered.wait(60) and page("Keys", "<p>Heron.</p>")
    pages = [knowledge.get(url) for _ in range(3)]
    answered.set()
    assert all("Walrus" in got.text and got.fresh for got in pages)
    knowledge.close()
    assert pages_requested(site) == ["/keys.html"]
    assert "Heron" in knowledge.read(url).text


def test_a_page_that_two_sources_hold_is_refreshed_in_the_one_that_was_asked(site, knowledge):
    for source in ("first", "second"):
        store({site.url("/keys.html"): "# Keys\n\nWalrus."}, source=source, **QUICK)
    site["/keys.html"] = page("Keys", "<p>Heron.</p>")
    assert knowledge.refresh("Keys", source="second").changed == 1
    assert [hit.source for hit in knowledge.search("heron")] == ["second"]


def test_refresh_asks_now_and_clear_deletes_only_what_is_named(site, knowledge):
    store({site.url("/keys.html"): "# Keys\n\nWalrus."}, **QUICK)
    store({"https://other.example/": "# Other\n\nText."}, source="other")
    site["/keys.html"] = page("Keys", "<p>Heron.</p>")
    done = knowledge.refresh(source="Demo")
    assert (done.changed, done.failed, "Heron" in knowledge.get("Keys").text) == (1, {}, True)
    knowledge.clear("demo")
    assert [row.source for row in knowledge.versions()] == ["other"]


@pytest.mark.parametrize(
    "url", ["file:///notes.md", "ftp://docs.example/a", "https://user:secret@docs.example/", "http://"]
)
def test_an_address_that_is_no_web_page_starts_no_command(knowledge, url):
    with pytest.raises(ConfigError) as raised:
        knowledge.get(url)
    assert "secret" not in str(raised.value)
    assert knowledge.started == []
