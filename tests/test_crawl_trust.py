"""When a sitemap's dates confirm pages without a request, and when they lose that trust."""

import asyncio
import dataclasses
import functools
import gzip
import time
from datetime import datetime

import inprocess
import mcp_client
import pytest
from commands import ask, let_hours_pass, sql
from inprocess import Store
from loopback import Reply, page, redirect

from docspider import Knowledge
from docspider.config.model import DAY
from docspider.crawling import trust, update
from docspider.crawling.listings import Listings
from docspider.crawling.report import Report, summary
from docspider.crawling.trust import DatedPage
from docspider.navigation.listings import end_of_lastmod, read_listing
from docspider.sources.walked import FIRST_PAGES
from docspider.store import locks
from docspider.store.visits import Visit
from docspider.store.writer import Writer
from docspider.terminal import how_far

NOW, OLD = 10**9, 10**8
LASTMODS = {
    "2024-05-01T10:20:30Z": "2024-05-01T10:20:31Z",
    " 2024-05-01t12:20:30+02:00\n": "2024-05-01T10:20:31Z",
    "2024-05-01T10:20:30.5+0000": "2024-05-01T10:20:31.5Z",
    "2024-05-01T10:20Z": "2024-05-01T10:21:00Z",
    "2024-05-01 10:20:30": "2024-05-01T22:20:31Z",
    "2024-05-01": "2024-05-02T12:00:00Z",
    "2024-05-01T00:00:00.000Z": "2024-05-02T12:00:00Z",
} | dict.fromkeys(("", "soon", "2024", "2024-05", "2024-13-01", "0001-01-01T00:00:00Z", "1970-01-01", "9999-12-31"))


@pytest.mark.parametrize(("lastmod", "end"), LASTMODS.items())
def test_a_date_is_the_latest_moment_that_it_can_mean(lastmod, end):
    assert end_of_lastmod(lastmod) == (end and datetime.fromisoformat(end).timestamp())


def test_only_pages_have_dates_and_the_latest_counts():
    entries = [
        ("url", "a", "2024-05-03"),
        ("url", "a", "2024-05-01"),
        ("url", "b", "?"),
        ("sitemap", "c", "2024-05-01"),
    ]
    xml = "".join(f"<{tag}><loc>/{loc}</loc><lastmod>{date}</lastmod></{tag}>" for tag, loc, date in entries)
    listing = read_listing(gzip.compress(f'<urlset xmlns="urn:any">{xml}</urlset>'.encode()), "https://x.test/s.gz")
    assert listing.dates == {"https://x.test/a": end_of_lastmod("2024-05-03")}


def dated(asked=1.0, confirmed=None, recorded=OLD, listed=OLD, key="page"):
    return DatedPage(key, DAY, NOW - asked * DAY, NOW - (confirmed or asked) * DAY, recorded, listed)


TURNS = {
    "not due": (dated(0.5), None),
    "not due, although its date moved": (dated(0.5, listed=OLD + 1), None),
    "unmoved": (dated(), "confirm"),
    "moved": (dated(listed=OLD + 1), "ask"),
    "moved backwards": (dated(listed=OLD - 1), "ask"),
    "left the sitemap, or that failed": (dated(listed=None), "ask"),
    "fetched on the day of its date": (dated(recorded=NOW - DAY / 2, listed=NOW - DAY / 2), "ask"),
    "dated in the future": (dated(recorded=NOW + DAY, listed=NOW + DAY), "ask"),
    "asked in the future": (dated(-3), "ask"),
    "in its sixth round": (dated(6.1, 1), "confirm"),
    "in its seventh": (dated(6.9, 1), "ask"),
    "after a long pause": (dated(20), "ask"),
    "lately confirmed": (dated(3, 0.5), "leave"),
    "lately confirmed, and the sitemap was not read": (dated(3, 0.5, listed=None), "leave"),
    "lately confirmed, but moved since": (dated(3, 0.5, listed=OLD + 1), "ask"),
}


@pytest.mark.parametrize(("given", "turn"), TURNS.values(), ids=TURNS)
def test_what_a_date_does_for_its_page(given, turn):
    plan = trust.plan([given, dated(99, key="the sample")], NOW)
    assert [name for name in ("ask", "confirm", "leave") if "page" in getattr(plan, name)] == [turn] * bool(turn)


@pytest.mark.parametrize("period", [0.15, 0.81, 1, 1.3, 3])
def test_no_page_passes_for_fresh_seven_ttls_after_it_was_asked_about(period):
    pages, now, most = [dated(0.001, key=str(number)) for number in range(70)], NOW, 0
    for _ in range(100):
        plan = trust.plan(pages, now := now + period * DAY)
        most = max(most, len(plan.ask))
        for number, it in enumerate(pages):
            if it.key in plan.ask:
                pages[number] = dataclasses.replace(it, asked_at=now, confirmed_at=now)
            elif it.key in plan.confirm:
                pages[number] = dataclasses.replace(it, confirmed_at=it.confirmable_at(now))
        assert all(now <= it.confirmed_at + DAY <= it.asked_at + 7 * DAY for it in pages)
    assert most == 10 or period > 1


@pytest.mark.parametrize(
    ("outcome", "differs", "found"),
    [
        *[("page", False, "same"), ("page", True, "changed"), ("duplicate", True, "changed")],
        *[(outcome, False, "vanished") for outcome in ("dead", "missing", "redirect")],
        *[(outcome, True, "") for outcome in ("failed", "refused", "skipped")],
    ],
)
def test_what_an_answer_shows(outcome, differs, found):
    assert trust.finding(Visit("", outcome), differs=differs) == found


@pytest.mark.parametrize(("days", "true_changes", "forgiven"), [(31, 1, True), (29, 9, False), (99, 0, False)])
def test_trust_needs_a_month_without_a_lie_and_a_true_change(days, true_changes, forgiven):
    assert trust.is_forgiven(NOW - days * DAY, NOW, true_changes=true_changes) == forgiven


class Manual:
    """Fourteen pages in a menu and a dated sitemap, crawled once."""

    def __init__(self, site, home, path="/docs/{}.html", start="/docs/", **keys):
        self.site, self.path, self.names = site, path.format, [f"p{number:02}" for number in range(14)]
        self.menu = ["/docs/", *(self.path(name).removesuffix("/") for name in self.names)]
        self.dates = dict.fromkeys(self.names, "2024-05-01")
        site["/docs/"], site["/docs/sitemap.xml"] = page("Home", menu=self.menu), self.sitemap
        for name in self.names:
            self.write(name)
            if path.endswith("/"):
                site[self.path(name)[:-1]] = redirect(self.path(name))
        self.store = Store(home, site.url(start), **keys)
        self.store.crawl()

    def sitemap(self, _):
        entry = "<url><loc>{}</loc><lastmod>{}</lastmod></url>".format
        return f"<urlset>{''.join(entry(self.site.url(self.path(it)), at) for it, at in self.dates.items())}</urlset>"

    def write(self, name, text="first", date=None, menu=()):
        self.site[self.path(name)] = page(name, f"<p>{f'The {text} words on {name}. ' * 130}</p>", [*self.menu, *menu])
        if date:
            self.dates[name] = date

    def crawl(self, days=1, **switches):
        """The names of the pages that were asked about."""
        let_hours_pass(24 * days)
        self.site.take_paths()
        self.report = self.store.crawl(**{"refresh": False} | switches)
        return {name for path in self.site.take_paths() for name in self.names if name in path}

    def status(self):
        [row] = ask("status", "--json")["sources"]
        assert f"{row['sitemap_dates']['state']}; {row['sitemap_dates']['why']}" in ask("status")
        return row["sitemap_dates"]


@pytest.mark.parametrize(
    "form",
    [{}, {"path": "/docs/{}/"}, {"start": "/docs/sitemap.xml", "kind": "sitemap"}],
    ids=["site", "slash", "list"],
)
def test_a_true_sitemap_leaves_a_seventh_and_what_it_announces(site, home, form):
    manual = Manual(site, home, **form)
    first = manual.crawl()
    assert (len(first), manual.report.confirmed, manual.report.ok) == (2, 12, True)
    assert "12 " in summary([manual.report]) and "confirmed by the sitemap" in summary([manual.report])
    assert not manual.crawl(0.1) and not manual.report.confirmed
    manual.write(edited := min(first), "second", "2024-04-01")
    second = manual.crawl()
    assert (len(second), second & first, manual.report.changed) == (3, {edited}, 1)
    assert manual.status()["state"] == "trusted"
    assert len(manual.crawl(0, refresh=True)) == 14


@pytest.mark.parametrize("what", ["changed", "vanished"])
def test_one_lie_makes_the_same_crawl_and_later_ones_ask_about_all(site, home, what):
    manual = Manual(site, home)
    asked = manual.crawl()
    for name in set(manual.names) - asked:
        manual.write(name, "second")
        if what == "vanished":
            del site[manual.path(name)]
    assert len(manual.crawl()) == 14 and manual.report.changed + len(manual.report.dead) == 12
    assert f"{what} although its date" in manual.report.warnings[0] and not manual.report.confirmed
    assert manual.status()["state"] == "distrusted"
    assert len(manual.crawl()) == 14


@pytest.mark.parametrize("is_down", [False, True], ids=["new sitemap", "no sitemap for a while"])
def test_an_update_of_the_site_during_a_crawl_is_no_lie(site, home, is_down):
    manual = Manual(site, home)

    def just_before_an_update(_):
        site["/docs/sitemap.xml"], before = Reply(status=503) if is_down else manual.sitemap, manual.sitemap(None)
        for name in manual.names:
            manual.write(name, "second", "2024-06-01")
        return before

    site["/docs/sitemap.xml"] = just_before_an_update
    assert len(manual.crawl()) == manual.report.changed == 14
    site["/docs/sitemap.xml"] = manual.sitemap
    manual.crawl()
    assert not manual.report.warnings and manual.status()["state"] == "trusted"


def test_a_lie_that_a_second_reading_could_not_prove_is_judged_by_the_next_crawl(site, home):
    manual = Manual(site, home)
    answers = iter([manual.sitemap(None), Reply(status=503), manual.sitemap(None)])
    site["/docs/sitemap.xml"] = lambda _: next(answers)
    manual.write("p03", "second")
    manual.crawl(refresh=True)
    assert len(manual.crawl()) == 14 and manual.status()["state"] == "distrusted"


def test_a_temporary_redirect_is_no_lie_but_has_every_page_asked_about(site, home):
    manual = Manual(site, home)
    site.routes |= dict.fromkeys(map(manual.path, set(manual.names) - manual.crawl()), redirect("/docs/", 302))
    assert len(manual.crawl()) == 14 and manual.report.kept == 12
    assert manual.status()["state"] == "trusted"


class Signing:
    def process_item(self, item):
        item.markdown += "\n\nSigned by a pipeline.\n"
        return item


def test_a_pipelines_edit_is_no_lie(site, home, monkeypatch):
    pipelines = inprocess.scrapy_settings().getdict("ITEM_PIPELINES") | {Signing: 1}
    monkeypatch.setattr(
        inprocess, "scrapy_settings", functools.partial(inprocess.scrapy_settings, ITEM_PIPELINES=pipelines)
    )
    manual = Manual(site, home)
    assert "Signed by" in manual.store.pages()["/docs/p00.html"]
    site.routes |= {path: Reply(site.routes[path], etag=False) for path in map(manual.path, manual.names)}
    manual.crawl()
    assert not manual.report.warnings and manual.status()["state"] == "trusted"


def test_what_a_fetch_reads_differently_under_new_rules_is_no_lie(site, home):
    manual = Manual(site, home)
    manual.write("p03", "newly read")
    sql("UPDATE versions SET profile = json_set(profile, '$.converted_with', 'an older release')")
    manual.store.crawl(pages=(site.url(manual.path("p03")),))
    manual.crawl()
    assert manual.status()["state"] == "trusted"


@pytest.mark.parametrize(("date", "state"), [(None, "distrusted"), ("2024-06-01", "trusted")])
def test_a_change_that_a_single_fetch_found_is_judged_by_the_next_sitemap(site, home, date, state):
    manual = Manual(site, home)
    manual.write("p03", "second", date)
    assert manual.store.crawl(pages=(site.url(manual.path("p03")),)).changed == 1
    assert len(manual.crawl()) == (3 if date else 14) and manual.status()["state"] == state


def test_trust_comes_back_with_time_and_a_true_change_or_by_force(site, home):
    manual = Manual(site, home)
    for days, switches in ((31, {}), (0, {"force": True})):
        manual.write("p03", f"hidden {days}")
        manual.crawl(refresh=True)
        assert manual.status()["state"] == "distrusted"
        manual.write("p04", f"announced {days}", f"2024-06-{days % 9 + 1:02}")
        manual.crawl(days, **switches)
        assert len(manual.crawl()) == 2


def test_failures_and_new_bytes_are_no_lies_and_a_failed_page_keeps_its_old_date(site, home):
    manual = Manual(site, home)
    pages = {path: site.routes[path] for path in map(manual.path, manual.names)}
    manual.dates["p05"] = "2024-06-01"
    site.routes |= dict.fromkeys(pages, Reply(status=503))
    manual.crawl()
    assert (manual.report.kept, manual.report.confirmed) == (14, 0)
    site.routes |= {path: f"{html}<!-- request 2 -->" for path, html in pages.items()}
    assert "p05" in (asked := manual.crawl()) and len(asked) == 3
    assert manual.report.ok and manual.status()["state"] == "trusted"


def test_a_sitemap_that_cannot_be_read_confirms_nothing(site, home):
    manual = Manual(site, home)
    site["/docs/sitemap.xml"] = manual.sitemap(None)[:-30]
    assert len(manual.crawl()) == 14
    site["/docs/sitemap.xml"] = manual.sitemap
    assert len(manual.crawl()) == 2


def test_pages_that_fall_due_before_the_sitemap_have_it_read_again(site, home):
    manual = Manual(site, home, ttl_patterns={"*/p*": DAY / 4})
    manual.write("p05", "second", "2024-06-01")
    assert len(manual.crawl(0.25)) == 3 and manual.report.changed == 1


def test_a_page_that_only_a_confirmed_pages_new_menu_links_to_is_not_lost(site, home):
    manual = Manual(site, home)
    for name in ("moved", "dropped"):
        manual.write(name)
    manual.write("p00", date="2024-06-01", menu=["moved.html", "dropped.html"])
    asked = manual.crawl()
    manual.write("p00", date="2024-06-02")
    manual.write(max(asked), menu=["moved.html"])
    manual.crawl()
    assert manual.report.pages == 17 and "2 pages that no link led to stayed" in manual.report.notes[0]
    assert len(manual.crawl()) == 14
    assert {"/docs/moved.html", "/docs/dropped.html"} & manual.store.pages().keys() == {"/docs/moved.html"}


def test_a_confirmation_keeps_a_page_fresh_but_is_no_answer_from_the_site(site, home):
    manual = Manual(site, home)
    name = min(set(manual.names) - manual.crawl())
    with Knowledge(home=home, offline=True) as knowledge:
        url = site.url(manual.path(name))
        assert [knowledge.get(url, max_staleness=limit).fresh for limit in (None, 3600, 2 * DAY)] == [True, False, True]
        assert knowledge.get(url).age < 3600 < knowledge.get(url, max_staleness=3600).age
    manual.store.source = dataclasses.replace(manual.store.source, trust_sitemap=False)
    assert len(manual.crawl(0)) == 12 and len(manual.crawl()) == 14
    assert manual.status()["state"] == "off"


def test_a_first_crawl_takes_the_top_of_the_menu_first(site, tmp_path):
    tops = [f"t{number}" for number in range(10)]
    items = "".join(
        f'<li><a href="{top}.html">{top}</a><ul><li><a href="{top}a.html">{top}a</a></li></ul></li>' for top in tops
    )
    for name in ("index", *tops, *(f"{top}a" for top in tops)):
        site[f"/docs/{name}.html"] = page(name).replace("<main>", f'<nav class="sidebar"><ul>{items}</ul></nav><main>')
    store = Store(tmp_path, site.url("/docs/index.html"), max_pages=11)
    store.crawl()
    assert store.pages().keys() == {f"/docs/{name}.html" for name in ("index", *tops)}


def test_the_first_pages_are_searchable_before_the_sitemaps_and_an_interruption_there_loses_none(
    site, home, monkeypatch
):
    menu = ["/docs/", *(f"/docs/p{number}.html" for number in range(FIRST_PAGES + 3))]
    for path in (*menu, "/docs/unlinked.html"):
        site[path] = page(f"Walrus {path}", menu=menu)
    site["/docs/sitemap.xml"] = f"<urlset><url><loc>{site.url('/docs/unlinked.html')}</loc></url></urlset>"

    async def interrupted(listings, *_, **__):
        await asyncio.sleep(0.05)
        await listings._run.wait_for_pipelines()
        listings._run.stop("interrupted")
        await asyncio.sleep(9)

    store = Store(home, site.url("/docs/"))
    with monkeypatch.context() as patches:
        patches.setattr(Listings, "pages", interrupted)
        store.crawl()
    assert store.pages().keys() == set(menu[:FIRST_PAGES]) and "/docs/sitemap.xml" not in site.take_paths()
    assert "its first crawl has not finished" in ask("search", "walrus")
    store.crawl(refresh=False)
    assert store.pages().keys() == {*menu, "/docs/unlinked.html"}


def sitemap_index(site, sizes):
    """Serve dated sitemaps with so many pages each. Returns the index's address and the pages' paths."""
    parts = {f"/map{at}.xml": [f"/docs/p{at}-{number}.html" for number in range(size)] for at, size in enumerate(sizes)}
    for part, paths in parts.items():
        site.routes |= {path: page(f"Walrus {path}") for path in paths}
        entries = "".join(f"<url><loc>{site.url(path)}</loc><lastmod>2024-05-01</lastmod></url>" for path in paths)
        site[part] = f"<urlset>{entries}</urlset>"
    entries = "".join(f"<sitemap><loc>{site.url(part)}</loc></sitemap>" for part in parts)
    site["/index.xml"] = f"<sitemapindex>{entries}</sitemapindex>"
    return site.url("/index.xml"), [path for paths in parts.values() for path in paths]


def test_a_sitemap_sources_first_pages_are_searchable_before_its_last_sitemap_and_dates_confirm_them(site, home):
    url, paths = sitemap_index(site, [3, FIRST_PAGES, 5])
    store, last, early = Store(home, url, kind="sitemap"), site.routes["/map2.xml"], []

    def once_pages_are_stored(_):
        deadline = time.monotonic() + 20
        while len(store.pages()) < FIRST_PAGES and time.monotonic() < deadline:
            time.sleep(0.05)
        early.extend(store.pages())
        return last

    site["/map2.xml"] = once_pages_are_stored
    assert store.crawl().added == len(paths) and set(early) == set(paths[:FIRST_PAGES])
    assert sorted(path for path in site.take_paths() if path in paths) == sorted(paths)

    let_hours_pass(24)
    report = store.crawl(refresh=False)
    assert (report.confirmed, report.removed, report.pages) == (len(paths) * 6 // 7, 0, len(paths))


def test_a_sitemap_source_that_is_interrupted_between_its_sitemaps_loses_no_page(site, home, monkeypatch):
    url, paths = sitemap_index(site, [FIRST_PAGES + 2, 5])
    store, read = Store(home, url, kind="sitemap"), Listings._read

    async def interrupted(listings, address, start, **options):
        if address.endswith("/map1.xml"):
            await listings._run.items.join()
            await listings._run.wait_for_pipelines()
            listings._run.stop("interrupted")
        return await read(listings, address, start, **options)

    with monkeypatch.context() as patches:
        patches.setattr(Listings, "_read", interrupted)
        store.crawl()
    assert store.pages().keys() == set(paths[:FIRST_PAGES])
    first, site["/map0.xml"] = site.routes["/map0.xml"], Reply(status=403)
    assert store.crawl().removed == 0 and store.pages().keys() == set(paths)
    site["/map0.xml"] = first
    assert store.crawl().ok and store.pages().keys() == set(paths)


@pytest.mark.parametrize(("status", "is_reported"), [(500, True), (503, True), (404, False)])
def test_an_outage_of_a_sitemap_that_an_index_names_is_reported_on_the_first_crawl(site, home, status, is_reported):
    url, paths = sitemap_index(site, [3, 4])
    site["/map1.xml"] = Reply(status=status)
    report = (store := Store(home, url, kind="sitemap")).crawl()
    assert store.pages().keys() == set(paths[:3])
    assert any("map1.xml could not be read" in warning for warning in report.warnings) == is_reported


def test_a_sites_later_sitemap_decides_between_a_page_and_its_markdown(site, home):
    site["/docs/"], site["/docs/b.md"] = page("Home"), Reply("# B\n\nSome text.", content_type="text/markdown")
    site["/docs/a.html"], site["/docs/b.html"] = page("A", '<p>Read <a href="b.md">the next page</a>.</p>'), page("B")
    for name in "ab":
        site[f"/docs/{name}.xml"] = f"<urlset><url><loc>{site.url(f'/docs/{name}.html')}</loc></url></urlset>"
    parts = "".join(f"<sitemap><loc>{site.url(f'/docs/{name}.xml')}</loc></sitemap>" for name in "ab")
    site["/docs/sitemap.xml"] = f"<sitemapindex>{parts}</sitemapindex>"
    (store := Store(home, site.url("/docs/"))).crawl()
    assert store.pages().keys() == {"/docs/", "/docs/a.html", "/docs/b.html"}


def test_an_empty_index_says_when_a_crawl_is_under_way(home):
    def answers():
        return [ask("search", "walrus", code=1), ask("status"), mcp_client.ask("query_knowledge", query="walrus")]

    with locks.crawling(Store(home, "http://127.0.0.1/").settings, "docs"):
        assert all("A crawl is under way" in it and "docspider crawl" not in it for it in answers())
    assert all("A crawl is under way" not in it and "docspider crawl" in it for it in answers())


def test_the_time_left_follows_the_recent_pace():
    report = Report("docs", "", "site", done=100, total=700)
    assert report.seconds_left is None
    report.marks.extend([(50, 60), (54, 80), (58, 100)])
    assert report.seconds_left == 120


@pytest.mark.parametrize(("has_sitemap", "roughly"), [(False, "at least"), (True, "about")])
def test_the_time_left_is_a_minimum_while_only_links_tell_of_the_pages(site, home, monkeypatch, has_sitemap, roughly):
    paths = ["/docs/", *(f"/docs/p{number}.html" for number in range(FIRST_PAGES + 6))]
    for number, path in enumerate(paths):
        links = " ".join(f'<a href="{it}">next</a>' for it in paths[number + 1 : number + 3])
        site[path] = page(f"Walrus {number}", f"<p>Some words on the walrus called {number}, and then {links}.</p>")
    if has_sitemap:
        entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in paths)
        site["/docs/sitemap.xml"] = f"<urlset>{entries}</urlset>"
    lines = []
    monkeypatch.setattr(update, "PROGRESS_SECONDS", 0)
    monkeypatch.setattr(Writer, "set_progress", lambda _, __, progress: lines.append(how_far(**progress)))
    store = Store(home, site.url("/docs/"))
    store.crawl()
    assert "of at least" in lines[0] and f"of {roughly} {len(paths)} pages, {roughly} 0 seconds left" in lines[-1]
    lines.clear()
    store.crawl()
    assert lines and all(f"of about {len(paths)} pages" in line for line in lines)
