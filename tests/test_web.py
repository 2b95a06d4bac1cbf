"""The web page: its views in process, and the two commands that serve it."""

import contextlib
import functools
import html
import re

import httpx2
import lxml.html
import pytest
from commands import ask, manual, start
from hypothesis import given, settings
from hypothesis import strategies as st
from inprocess import Store
from loopback import Reply, page
from playwright.sync_api import sync_playwright
from starlette.testclient import TestClient
from stored import store

from docspider.handlers.chromium import find_browser
from docspider.knowledge import Knowledge
from docspider.web import links, markdown
from docspider.web.app import WebPage
from mcp_frontend.preview import agent_answer

KEYS, SETUP = "https://docs.example/keys", "https://docs.example/setup"
HOSTILE = "<img src=x onerror=alert(1)> [run](javascript:alert(1)) ![logo](https://other.example/a.png)"
PAGES = {
    KEYS: f"# Keys\n\nSee [ports]({SETUP}#ports).\n\n## Rotation\n\nRotate keys monthly. `{HOSTILE}` {HOSTILE}\n",
    SETUP: "# Setup\n\n```python\nimport os\n```\n\n## Ports\n\n| A | B |\n|--:|---|\n| 1 | " + "wide" * 40 + " |\n",
}


@contextlib.contextmanager
def visitor(**options):
    with Knowledge(offline=True, **options) as knowledge:
        yield TestClient(WebPage(knowledge, functools.partial(agent_answer, knowledge)))


def shown(client, address, status=200):
    response = client.get(address)
    assert response.status_code == status, response.text
    return lxml.html.fromstring(response.text).find(".//main")


def words(element):
    return " ".join(element.text_content().split())


def follow(client, main, label):
    return shown(client, main.xpath(".//a[contains(., $label)]/@href", label=label)[0])


@contextlib.contextmanager
def served(*arguments, stream="stdout", **options):
    with start(*arguments, "--port", "0", DOCSPIDER_MCP_TOKEN="s3cret", **options) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", getattr(server, stream).readline().decode())[0]
        finally:
            server.terminate()


def test_an_empty_index_says_what_to_run():
    with visitor() as client:
        for address, status in (("/", 200), ("/search?q=a", 200), ("/changes", 200), ("/coverage?source=a", 404)):
            assert "docspider crawl" in words(shown(client, address, status))


def test_coverage_names_all_that_is_missing_and_why(site, home):
    beyond = "".join(f'<a href="/api/{number}.html">Call {number}</a> ' for number in range(230))
    start_page = manual(site)
    site["/manual/p1.html"] = page("Calls", f'<p>The calls of the product. {beyond} <a href="gone.html">Old</a></p>')
    site["/manual/p2.html"] = Reply(status=500)
    Store(home, start_page, scope=("/manual/",)).crawl()
    with visitor() as client:
        sources = shown(client, "/")
        assert "needs attention" in words(sources)
        assert "docspider crawl docs" in words(sources)
        missing = follow(client, sources, "230 out of scope")  # a crawl's report lists only 200
        assert "outside the scope The source has scope = /manual/" in words(missing)
        assert "230 found" in words(missing)
        assert "99.html" in words(follow(client, missing, "Next"))
        failed = [words(row) for row in follow(client, missing, "2 failed").xpath("ul[last()]/li")]
        assert re.search(r"gone.html dead link.*p2.html .*500", " ".join(failed))
        assert "5 found" in words(follow(client, follow(client, missing, "Show all"), "manual/"))
        assert "1 found" in words(shown(client, "/coverage?source=docs&filter=CALLS"))


def test_a_narrow_scope_shows_on_a_machine_that_follows_the_pack(site, home, tmp_path):
    Store(home, manual(site), exclude=("*/p1.html",)).crawl()
    ask("export", "docs", "-o", pack := tmp_path / "docs.pack")
    Store(home, str(pack), name="followed", kind="pack").crawl()
    with visitor(sources=["followed"]) as client:
        sources = shown(client, "/")
        assert "narrowed" in words(sources)
        assert f"from the pack {pack}" in words(sources)
        assert "p1.html excluded" in words(follow(client, sources, "1 out of scope"))


def test_sources_counts_the_pages_of_a_running_crawl_and_reloads_until_it_ends(site, home):
    crawled, seen = Store(home, manual(site)), []
    crawled.crawl()
    with visitor() as client:

        def look(_):
            seen.extend(client.get(address).text for address in ("/", "/?still=1"))
            return page("Topic 3", "<p>This page explains the heron feature.</p>")

        site["/manual/p2.html"] = look
        crawled.crawl()
        live, still = seen[-2:]
        assert re.search(r'http-equiv="refresh".*>crawling<.*The crawl began', live, re.DOTALL)
        assert ">crawling<" in still and "http-equiv" not in still
        assert not re.search("http-equiv|crawling", client.get("/").text)


def test_changes_show_a_crawls_pages_and_two_versions_side_by_side(site, home):
    crawled = Store(home, manual(site))
    crawled.crawl()
    site["/manual/p0.html"] = page("Topic 1", "<p>This page explains the heron feature.</p>")
    crawled.crawl()
    for version, period in (("1.0", "monthly"), ("2.0", "weekly")):
        store({f"https://docs.example/{version}/keys": f"# Keys\n\nRotate the <b>keys {period}.\n"}, version=version)
    with visitor() as client:
        changed = follow(client, follow(client, shown(client, "/changes"), "docs"), "Topic 1")
        assert changed.xpath(".//del/text() | .//ins/text()") == ["word1x", "heron"]
        compared = shown(client, "/compare?source=demo")
        assert compared.xpath(".//del/text() | .//ins/text()") == ["monthly", "weekly"]
        assert "Only one version" in words(shown(client, "/compare?source=docs"))


def test_wrong_addresses_and_hidden_sources_get_a_message():
    store(PAGES)
    store({"https://secret.example/": "# Heron\n\nIt wades.\n"}, source="secret")
    with visitor(sources=["demo"]) as client:
        for address in ("/", "/changes", "/search?q=wades", "/coverage?page=-1&state=x", "/search?q=%00%22&limit=²"):
            assert "secret" not in words(shown(client, address))
        for address in ("/coverage?source=secret", "/read?url=https://secret.example/", "/crawl?id=x", "/nowhere"):
            assert "wades" not in words(shown(client, address, 404))
        assert shown(client, "/search?q=keys&source=demo&version=9").xpath("form and p[@class='notice']")
        assert "Give the address" in words(shown(client, "/read", 400))


PIECES = [*"<>\"'`*|\n[]()!\\& ", "```", "<br>", "<sup>", "</sup>", "<script>", "](javascript:a)", "\n|-:|\n", "word"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, HOSTILE, '![" onload="a](http://a/"b)'])).map("".join))
def test_a_sites_text_stays_text(text):
    for made in (markdown.page_html(text, [], links.outside), markdown.excerpt_html(text, "word script")):
        for element in lxml.html.fromstring(f"<div>{made}</div>").iter():
            assert element.tag not in ("script", "img")
            assert set(element.attrib) <= {"href", "class", "tabindex"}
            assert element.get("href", "http").startswith("http")


def test_mcp_and_the_page_share_a_port_and_its_rules():
    store(PAGES)
    call = {"name": "query_knowledge", "arguments": {"query": "rotate"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    with (
        served("--http", "--web", program="docspider-mcp", stream="stderr") as address,
        httpx2.Client(base_url=address, trust_env=False, timeout=60) as http,
    ):
        assert http.get("/health").json() == {"status": "ok"}
        assert http.get("/").status_code == 401
        assert http.post("/token", data={"token": "s3cret", "back": "//other.example"}).headers["location"] == "/"
        assert "s3cret" not in str(http.cookies)
        assert "default-src 'none'" in http.get("/").raise_for_status().headers["content-security-policy"]
        refused = http.get("/", headers={"Host": "stranger.example"})
        assert (refused.status_code, "--allow-host" in refused.text) == (421, True)
        assert http.get("/", headers={"Origin": "https://stranger.example"}).status_code == 403
        assert http.post("/mcp", json=request).status_code == 401  # the cookie opens only the page
        answer = http.post("/mcp", json=request, headers={"Authorization": "Bearer s3cret"}).json()
        preview = re.search(r'class="answer">(.*)</pre>', http.get("/search?q=rotate&agent=1").text, re.DOTALL)[1]
        assert html.unescape(preview) == answer["result"]["content"][0]["text"]


def test_another_host_than_loopback_needs_the_token():
    assert "DOCSPIDER_MCP_TOKEN" in ask("serve", "--host", "docs.invalid", code=2)


@pytest.mark.skipif(not find_browser(), reason="needs Chromium")
def test_a_visit_by_keyboard_on_a_phone_in_chromium():
    store(PAGES)
    with served("serve") as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser())
        tab, asked, complaints = browser.new_page(viewport={"width": 360, "height": 700}), [], []

        def enter(text, then):
            tab.locator(":focus").wait_for()
            tab.keyboard.type(f"{text}\n")
            tab.locator(then).first.wait_for()

        tab.goto(f"{address}/search")
        enter("wrong", "[role=alert]")
        enter("s3cret", "[name=q]")
        tab.on("request", lambda request: asked.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))  # such as of the content security policy
        enter("rotating", ".hit")
        assert tab.locator(".prose mark").first.inner_text() == "Rotate"
        tab.locator(".hit a").first.press("Enter")
        assert "<img src=x onerror=alert(1)>" in tab.locator("article").inner_text()
        assert tab.locator("article img, article [href^=javascript]").count() == 0
        tab.get_by_role("link", name="ports").press("Enter")
        assert tab.locator("h2:has(:target)", has_text="Ports").inner_text() == "Ports"
        assert tab.locator("pre .kn").inner_text() == "import"
        for view in (tab.url, *(address + path for path in ("/", "/coverage", "/contents", "/changes"))):
            tab.goto(view)
            assert tab.evaluate("document.documentElement.scrollWidth") <= 360, view
        assert tab.evaluate("document.images[0].naturalWidth")
        light = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        tab.emulate_media(color_scheme="dark")
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") != light
        assert (complaints, [url for url in asked if not url.startswith(address)]) == ([], [])
