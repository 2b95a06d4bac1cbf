"""What somebody who knows Scrapy expects of the project."""

import base64
import json
import re
from pathlib import Path

import pytest
from commands import ROOT, ask, crawl, found, manual, run, start, stored, write_seeds
from loopback import Reply, page, redirect
from network_driver import drive, outcome, scrapy_settings, source
from scrapy import FormRequest, Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse

from docspider.config import load_config
from docspider.middlewares.guard import GuardMiddleware
from docspider.middlewares.policy import SOURCE, with_standard_settings

COMPONENTS = """
import asyncio, json, pathlib, scrapy
from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem, IgnoreRequest

class Middleware:
    def process_request(self, request):
        if request.url.endswith("p0.html"):
            raise IgnoreRequest

    def process_response(self, request, response):
        return response.replace(body=response.text.replace("word2x", "rewritten")) if "p1" in request.url else response

class Before:
    def process_item(self, item):
        fields = ItemAdapter(item).asdict()
        if "word3x" in fields["markdown"]:
            raise DropItem("confidential")
        if "word4x" in fields["markdown"]:
            return fields | {"title": "Changed", "markdown": fields["markdown"].replace("word4x", "redacted")}
        return fields | {"url": fields["url"].replace("p4", "elsewhere")}

class Slow:
    async def process_item(self, item):
        await asyncio.sleep(0.05 * int(ItemAdapter(item)["title"][-1]))
        return item

class Broken:
    def process_item(self, item):
        raise KeyError("mistake")

class Stats:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.stats = crawler.stats
        crawler.signals.connect(self.closed, scrapy.signals.spider_closed)
        return self

    def closed(self):
        pathlib.Path("stats.json").write_text(json.dumps(self.stats.get_stats(), default=str))
"""


@pytest.fixture
def settings(monkeypatch):
    """Writes the user's settings module."""
    Path("mine.py").write_text(COMPONENTS)
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "my_settings")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))

    def write(*lines):
        Path("my_settings.py").write_text("\n".join(["from docspider.settings import *", *lines]))

    write()
    return write


def scrapy(*arguments, **options):
    return run(*arguments, program="scrapy", **options)


def test_a_users_components_and_settings_hold_under_docspider_crawl(site, settings):
    settings(
        "USER_AGENT, JOBDIR, STATS_DUMP = 'mine/1', 'job', True",
        "DOWNLOADER_MIDDLEWARES = {'mine.Middleware': 500}",
        "ITEM_PIPELINES = {'mine.Before': 1}",
        "EXTENSIONS |= {'mine.Stats': 0}",
        "FEEDS = {'pages.jsonl': {'format': 'jsonl'}}",
    )
    done = run("crawl", manual(site, 5), "--delay", "0")

    assert "JOBDIR has no effect" in done.stderr
    assert "1 ignored by a middleware" in done.stdout and "2 dropped by a pipeline" in done.stdout
    assert "a pipeline has changed" in done.stderr
    assert "downloader/request_count" in done.stderr
    assert {seen.headers["User-Agent"] for seen in site.requests} == {"mine/1"}
    rows = [json.loads(line) for line in Path("pages.jsonl").read_text().splitlines()]
    assert {(row["url"], row["title"]) for row in rows} == {
        (row["url"], row["title"]) for row in ask("pages", "--json")
    }
    assert rows[0]["markdown"] == stored()[rows[0]["url"]]
    assert all(list(row) == ["url", "title", "markdown", "source", "version"] for row in rows)
    stats = json.loads(Path("stats.json").read_text())
    assert (stats["item_scraped_count"], stats["downloader/response_count"]) == (3, len(site.requests))
    ask("reindex")
    assert [bool(found(word)) for word in ("rewritten", "redacted", "word3x", "word4x")] == [True, True, False, False]


def test_closespider_ends_a_crawl_whose_items_are_in_a_pipeline_and_the_next_continues(site, settings):
    write_seeds(f'[[source]]\nname = "a"\nurl = "{manual(site, 40)}"\ndelay = 0.02\n')
    settings("ITEM_PIPELINES |= {'mine.Slow': 300}")
    out = scrapy("crawl", "docs", "-s", "CLOSESPIDER_ITEMCOUNT=2", "-s", "DOWNLOAD_DELAY=500").stdout
    assert "INCOMPLETE: CLOSESPIDER_ITEMCOUNT" in out
    assert 2 <= (before := len(stored())) < 41
    assert f"({before} added)" in out
    assert crawl()["added"] == 41 - before


def test_a_pipeline_that_fails_fails_the_crawl(site, settings):
    settings("ITEM_PIPELINES |= {'mine.Broken': 1}")
    with start("crawl", manual(site, 1), "--delay", "0") as process:
        out, _ = process.communicate(timeout=60)
    assert (process.returncode, b"An item pipeline failed: KeyError" in out) == (1, True)


def test_shell_and_fetch_follow_redirects_and_give_typed_responses(site, settings):
    site["/old"], site["/new"] = redirect("/new"), page("Heron")
    assert "Heron" in scrapy("shell", site.url("/old"), "-c", "response.css('h1::text').get()").stdout
    assert "Heron</h1>" in scrapy("fetch", site.url("/old")).stdout


def test_the_manuals_spider_feeds_a_source_and_no_crawl_removes_its_pages(site, settings):
    crawl(manual(site), "--name", "team-wiki")
    site["/all-pages"] = '<a class="page" href="/manual/rota">Rota</a> <a class="next" href="/more">Next</a>'
    site["/more"] = '<a class="page" href="/empty">Empty</a> <a class="page" href="/manual/keys">Keys</a>'
    for path, text in {
        "/manual/rota": "The walrus is on call.",
        "/manual/keys": "Ask the heron.",
        "/empty": "",
    }.items():
        site[path] = f'<html><h1>{text and path[8:]}</h1><p>Chrome</p><div id="article"><p>{text}</p></div></html>'
    [spider] = re.findall(r"```python\n(# wiki.py.*?)```", (ROOT / "docs/scrapy.md").read_text("utf-8"), re.DOTALL)
    Path("wiki.py").write_text(spider.replace("https://wiki.example.com", site.origin))
    settings("SPIDER_MODULES += ['wiki']", "DOWNLOAD_DELAY = 0")

    done = scrapy("crawl", "wiki")

    assert "(2 added)" in done.stdout and "/empty cannot be stored" in done.stderr
    assert stored(site)["/manual/rota"] == "# rota\n\nThe walrus is on call.\n"
    site["/manual/rota"] = Reply(status=404)
    assert crawl("--force", "--allow-removals")["pages"] == 6
    assert found("walrus") == [site.url("/manual/rota")]

    site["/faults"] = '<h1>Not found</h1><div id="article"><p>The otter has moved the file.</p></div>'
    scrapy("parse", site.url("/faults"), "--spider", "wiki", "-c", "parse_page", "--pipelines")
    assert found("otter") == [site.url("/faults")]


def test_standard_settings_hold_only_for_keys_that_a_source_does_not_state():
    write_seeds('[defaults]\nretries = 3\n[[source]]\nname = "a"\nurl = "https://a.example/"\ndelay = 0.2\n')
    standard = scrapy_settings(RETRY_TIMES="9", DOWNLOAD_DELAY="9", DOWNLOAD_TIMEOUT="9")
    result = with_standard_settings(load_config(trust_cwd=True).sources[0], standard)
    assert (result.retries, result.delay, result.timeout) == (3, 0.2, 9)


def test_an_error_in_a_middleware_costs_only_its_request(site, caplog):
    def fail(request):
        raise ConnectionError

    async def job(client):
        client.crawler.engine.downloader.middleware.methods["process_request"].append(fail)
        return await outcome(client.get(site.url(), source(site.url(), obey_robots=False)))

    assert "middleware failed (ConnectionError)" in str(drive(job))
    assert "Traceback" in caplog.text


def download(request, **options):
    async def job(client):
        return await client.crawler.engine.download_async(request)

    return drive(job, **options)


def test_a_request_without_a_source_can_post_a_form(site):
    site["/form"] = lambda seen: page(seen.body.decode())
    response = download(FormRequest(site.url("/form"), formdata={"q": "heron"}))
    assert isinstance(response, HtmlResponse)
    assert response.css("h1::text").get() == "q=heron"


def test_the_proxy_in_a_requests_meta_carries_it_and_its_robots_txt(site):
    site.fallback = "Through the proxy"
    manual = source("http://docs.test/", allow_http=True)
    assert download(Request(manual.url, meta={"proxy": site.origin, SOURCE: manual})).text == "Through the proxy"
    assert site.take_paths() == ["http://docs.test/robots.txt", "http://docs.test/"]


def test_scrapys_redirects_carry_no_secret_to_another_origin(site, other_site, monkeypatch):
    monkeypatch.setenv("KEY", "hush")
    site["/"], other_site["/"] = redirect(other_site.url()), "There"
    download(Request(site.url(), meta={SOURCE: source(site.url(), headers_env={"X-Key": "KEY"})}))
    assert [{seen.headers["X-Key"] for seen in it.requests} for it in (site, other_site)] == [{"hush"}, {None}]


def test_a_proxys_login_in_a_header_goes_to_the_proxy_alone(site, other_site):
    other_site.fallback = "Through the proxy"
    login = {"Proxy-Authorization": "Basic " + base64.b64encode(b"me:p@ss").decode()}
    download(Request(site.url(), headers=login))
    download(Request(site.url(), headers=login, meta={"proxy": other_site.origin}))
    assert {seen.headers["Proxy-Authorization"] for seen in site.requests} == {None}
    assert other_site.requests[-1].headers["Proxy-Authorization"] == login["Proxy-Authorization"]


def test_no_secret_stays_on_a_request_for_the_http_cache_to_write(site, monkeypatch):
    monkeypatch.setenv("KEY", "hush")
    meta = {SOURCE: source(site.url("/?access_token=hush-hush"), headers_env={"X-Key": "KEY"})}
    sent = download(Request(site.url(), meta=meta)).request
    assert (site.requests[-1].path, site.requests[-1].headers["X-Key"]) == ("/?access_token=hush-hush", "hush")
    assert "hush" not in f"{sent.url}{sent.headers}"


def test_another_spiders_link_from_a_public_site_reaches_no_private_address(site):
    async def job(client):
        guard = client.crawler.get_downloader_middleware(GuardMiddleware)
        for start_url in ("http://127.0.0.2/", "https://docs.test/"):
            await guard.process_request(Request(start_url))  # the guard alone, so nothing is sent
        await client.crawler.engine.download_async(Request(site.url(), meta={"depth": 1}))

    with pytest.raises(IgnoreRequest, match="private address"):
        drive(job, names={"docs.test": ["93.184.216.34"]})
    assert not site.requests
