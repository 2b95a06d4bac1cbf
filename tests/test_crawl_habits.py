"""What real servers do that must cost no page."""

import itertools
import json
import os
import re
import subprocess
import sys

import pytest
from commands import SCRIPTS, ask, manual, run, write_seeds
from hypothesis import given
from hypothesis import strategies as st
from inprocess import Store
from loopback import Reply, page, redirect
from network_driver import get, source

from docspider import volatile
from docspider.config.model import Selectors
from docspider.crawling.downloads import leads_to_login
from docspider.middlewares.client import Download, secured
from docspider.navigation import read_listing

PAGES = [f"/manual/p{number}.html" for number in range(6)]
DENIED = Reply("<Error><Code>AccessDenied</Code></Error>", 403, "application/xml")


@pytest.fixture
def store(site, home):
    """Six pages and a start page, crawled once."""
    crawled = Store(home, manual(site, 6))
    assert crawled.crawl().added == 7
    return crawled


def serve(site, paths, reply):
    for number, path in enumerate(paths):
        site[path] = reply(number, path)


NOTICES = {
    "request number": lambda n, path: page(
        "Hinweis", f"<p>Ihre Sitzung ist abgelaufen. Vorgang {n * 7919}.</p>", PAGES
    ),
    "random letters": lambda n, path: page("Avis", f"<p>Accès refusé, code {'qwertzuiop'[n:][:4]}.</p>"),
    "its own address": lambda n, path: page("Aviso", f"<p>La página {path} no está disponible ahora.</p>", PAGES),
    "no spaces": lambda n, path: page("お知らせ", f"<p>ただいま作業中です。番号{n}をお伝えください。</p>"),
    "a token of letters": lambda n, path: page("Abgelaufen", f"<p>Anfrage {'qwertzuiopasdf'[n:][:8]}</p>"),
    "each page's title": lambda n, path: page(f"Topic {n + 1}", "<p>Subscribe to read this article.</p>", PAGES),
}


@pytest.mark.parametrize("notice", NOTICES.values(), ids=NOTICES)
def test_pages_that_collapse_to_nearly_one_text_are_held_back_until_that_is_confirmed(site, store, notice):
    before = store.pages()
    site["/manual/"] = site.routes["/manual/"].replace("</main>", '<a href="new.html">New</a></main>')
    serve(site, [*PAGES[:4], "/manual/new.html"], notice)

    report = store.crawl()

    assert (report.ok, report.kept, len(report.failed)) == (False, 4, 5)
    assert store.pages().items() - before.items() == {("/manual/", store.pages()["/manual/"])}
    assert store.crawl(allow_removals=True).ok


REWRITES = {
    "new texts": lambda n, path: page(
        f"New {n}", f"<p>{' '.join(os.urandom(20).hex(' ').translate(LETTERS).split())}</p>", PAGES
    ),
    "short texts from one template": lambda n, path: page(
        f"Topic {n + 1}", f"<p>Set the option in the file, then restart it to use new{n}x as before.</p>", PAGES
    ),
    "one sentence more on each": lambda n, path: page(
        f"Topic {n + 1}", f"<p>This page explains the word{n + 1}x feature. It is new.</p>", PAGES
    ),
}
LETTERS = str.maketrans("0123456789", "ghijklmnop")


@pytest.mark.parametrize("rewrite", REWRITES.values(), ids=REWRITES)
def test_a_real_rewrite_of_every_page_is_taken(site, store, rewrite):
    serve(site, PAGES, rewrite)
    report = store.crawl()
    assert (report.ok, report.changed) == (True, 6)


def test_a_long_notice_is_held_back_too(site, store):
    serve(site, PAGES, lambda n, _: page("Hinweis", f"<p>{'Es tut uns leid, bitte warten. ' * 200} Vorgang {n}.</p>"))
    assert store.crawl().kept == 6


def test_a_notice_that_quotes_each_title_and_keeps_a_footer_is_held_back(site, home):
    footer, start = "<p>Was this page of any help to you? Tell us what you think.</p>", manual(site, 6)
    serve(
        site,
        PAGES,
        lambda n, _: page(f"Part {n}", f"<p>{' '.join(f'w{n}{a}' for a in 'ghijklmnopqrstuvwxyz')}</p>{footer}"),
    )
    (store := Store(home, start, selectors=Selectors(content="main"))).crawl()
    serve(site, PAGES, lambda n, _: page(f"Part {n}", f"<p>Anmelden für Part {n}.</p>{footer}"))
    assert store.crawl().kept == 6


def test_a_real_page_about_trouble_is_taken(site, store):
    text = "".join(
        f"<p>Step {word} keeps the {word} table small.</p>"
        for word in ["one", "two", "six", "ten", "red", "old", "new"]
    )
    site[PAGES[0]] = site.routes[PAGES[0]].replace("Topic 1", "Topic 1 maintenance")
    site[PAGES[1]] = site.routes[PAGES[1]].replace("</main>", '<p>See <a href="db.html">more</a>.</p></main>')
    site["/manual/db.html"] = page("Database maintenance", text + text.replace("table", "index"))
    report = store.crawl()
    assert (report.ok, report.added, report.changed) == (True, 1, 2)


HUB_FAULTS = [
    Reply(status=403, headers={"Cf-Mitigated": "challenge"}),
    Reply(status=401),
    "",
    page("Un instant", "<p>Nous revenons.</p>"),
    page("Page not found"),
    redirect("/manual/", 302),
    redirect("/manual/p1.html", 302),
    page("Un instant", "<p>Nous revenons.</p>", ["./", "p1.html"]),
    page("", " ", ["./", "p1.html"]),
]


def test_no_fault_of_a_hub_removes_the_pages_behind_it_but_its_deletion_does(site, home):
    start = manual(site)
    site["/manual/p0.html"] = page("Parent", '<p>See <a href="hub.html">the list</a>.</p>')
    site["/manual/hub.html"] = '<html><ul><li><a href="a.html">A</a><li><a href="b.html">B</a></ul></html>'
    site["/manual/a.html"], site["/manual/b.html"] = page("Walrus"), page("Heron")
    (store := Store(home, start)).crawl()
    before = store.pages()
    for site["/manual/hub.html"] in HUB_FAULTS:
        assert list(store.crawl().failed) == [f"{start}hub.html"]
        assert store.pages() == before
    site["/manual/hub.html"] = Reply(status=410)
    assert store.crawl().removed == 2


@pytest.mark.parametrize(
    "reply",
    [
        *(Reply(status=status) for status in (204, 401, 403, 404, 406, 500, 503)),
        *(
            Reply("# Other\n\n<div>Words.\n", content_type=kind)
            for kind in ("text/plain", "text/html", "text/markdown")
        ),
        redirect("/raw/page.md", 302),
        redirect("/llm/page", 301),
        Reply(""),
        Reply("{}", content_type="application/json"),
    ],
)
def test_asking_for_markdown_costs_no_page_and_no_menu(site, home, reply):
    start = manual(site)
    site["/manual/p0.html"] = page("Parent", '<p>See <a href="child.html">more</a>.</p>')
    site["/manual/child.html"] = page("Child")
    for path, body in site.routes.items():
        site.routes[path] = lambda seen, body=body: reply if "markdown" in seen.headers["Accept"] else body
    store = Store(home, start)
    assert [(report.ok, report.pages) for report in (store.crawl(), store.crawl(force=True))] == [(True, 5)] * 2


def test_a_cookie_that_is_set_on_a_detour_is_kept_and_may_renew_a_given_one(site, home, monkeypatch):
    monkeypatch.setenv("JAR", "id=old; theme=dark")
    start, body = manual(site), site.routes["/manual/p1.html"]
    site["/manual/p1.html"] = lambda seen: body if "id=new" in seen.headers["Cookie"] else redirect("/renew", 302)
    site["/renew"] = Reply(status=302, headers={"Location": "/manual/p1.html", "Set-Cookie": "id=new; Path=/"})
    assert Store(home, start, cookies_env="JAR").crawl().pages == 4
    assert "id=new; theme=dark" in {seen.headers["Cookie"] for seen in site.requests}


def test_a_start_page_may_get_its_cookie_from_another_address(site, home):
    start, body = manual(site), site.routes["/manual/"]
    site["/manual/"] = lambda seen: body if seen.headers["Cookie"] else redirect("/set", 302)
    site["/set"] = Reply(status=302, headers={"Location": "/manual/", "Set-Cookie": "id=1; Path=/"})
    assert Store(home, start).crawl().pages == 4


def test_signed_links_are_requested_as_written_and_stored_without_their_signature(site, home):
    links = [f"p{n}.html?sig=S3CRETS3CRETS3CRET{n}" for n in range(2)]
    site["/manual/"] = page("Home", "".join(f'<p>Read <a href="{link}">this</a>.</p>' for link in links))
    for n, link in enumerate(links):
        site[f"/manual/{link}"] = page(f"Signed {'ab'[n]}")
    (store := Store(home, site.url("/manual/"))).crawl()
    assert (list(store.pages()), b"S3CRET" in store.everything()) == (["/manual/", *PAGES[:2]], False)


def test_a_token_in_the_address_opens_the_site_and_is_stored_nowhere(site, home):
    sessions, paths = itertools.count(), ["/manual/", *PAGES[:2]]

    def private(seen):
        if "access_token=S3CRET-1" not in seen.path or re.split("[;?]", seen.path)[0] not in paths:
            return Reply(status=401 if "access_token" not in seen.path else 404)
        links = [f"{path};jsessionid=SESS{next(sessions)}?access_token=S3CRET-1&amp;v=1700000000" for path in paths]
        text = "".join(f'<p>It goes <a href="{link}">on</a> there.</p>' for link in links)
        return page(re.split("[;?]", seen.path)[0], f'{text}<script>token = "S3CRET-1"</script>')

    site.fallback = private
    store = Store(home, site.url("/manual/?access_token=S3CRET-1"))
    assert (store.crawl().added, store.crawl().unchanged, list(store.pages())) == (3, 3, paths)
    assert [secret for secret in (b"S3CRET", b"SESS", b"1700000000") if secret in store.everything()] == []


def test_a_remembered_source_that_has_lost_its_token_is_told_where_to_put_it(site, home):
    site.fallback = lambda seen: page("Private") if seen.path.endswith("api_key=S3CRET") else Reply(status=401)
    for query in ("?api_key=S3CRET", ""):
        report = Store(home, site.url(f"/a/{query}")).crawl(remembered=True)
        assert (report.ok, 'in seeds.toml, with name = "docs"' in report.warnings[0]) == (bool(query), True)


def test_the_commands_use_a_token_in_an_address_and_say_that_it_is_not_kept(site):
    site.fallback = lambda seen: page("Private") if seen.path.endswith("api_key=S3CRET") else Reply(status=401)
    assert "Stored" in run("fetch", site.url("/a?api_key=S3CRET")).stdout
    assert "is not stored" in run("crawl", site.url("/b/?api_key=S3CRET"), "--delay", "0").stdout
    assert "S3CRET" not in json.dumps([ask("pages", "--json"), ask("status", "--json")])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("/a;jsessionid=1F2E.node1?x=1#top", "/a?x=1#top"),
        ("/(S(abcdefghij0123456789abcd))/a", "/a"),
        ("/a?PHPSESSID=1&topic=2&_=17", "/a?topic=2"),
        ("/a;sid=x1?share_token=a&buildId=b&v=a1b2c3d&sid=a1b2c3d4", "/a"),
        *(
            (url, url)
            for url in ("/a?key=getting-started-with-v2", "/a?code=ERR_HTTP2_INVALID_STREAM0", "/a?v=20240101")
        ),
        ("/a?v=3f2a9c1e&token=0123456789abcdef0123", "/a"),
        *(
            (url, url)
            for url in ("/a?v=2.1", "/a?token=comma", "/a?sid=12", "/a?", "/a?key=max_connections", "/a#?_=1")
        ),
    ],
)
def test_only_what_does_not_choose_a_page_leaves_its_address(url, expected):
    assert volatile.stable(url) == expected


@given(st.lists(st.sampled_from([*"?&;=#/a1", "jsessionid=", "access_token=", "v=", "12345678"])).map("".join))
def test_a_stable_address_has_no_secret_and_stays_as_it_is(rest):
    stable = volatile.stable(f"https://x.example/{rest}", typed=True)
    assert (volatile.stable(stable), volatile.secrets_in(stable)) == (stable, "")


def test_examples_and_other_sites_links_keep_their_parameters():
    body = b'<html><pre>&lt;a href="x;jsessionid=1?access_token=T"&gt;</pre><a href="https://b.example/?_=1">b</a>'
    assert volatile.with_stable_links(body, "https://a.example/") == body


@pytest.mark.parametrize(
    ("status", "location", "expected"),
    [
        (302, "https://sso.example/start", True),
        (302, "https://a.example/users/sign_in", True),
        (301, "https://a.example/auth/realms/x?redirect_uri=y", True),
        (302, "https://a.example/platform/auth/tokens.html", False),
        (301, "https://a.example/guide/login.html", False),
        (301, "https://auth.example/docs/", False),
    ],
)
def test_a_login_wall_is_told_from_a_page_about_logging_in(status, location, expected):
    assert leads_to_login(Download("", status, location=location)) == expected


def test_403_means_missing_only_where_any_path_gets_it_and_the_site_is_still_open(site, store):
    site[PAGES[0]] = DENIED
    assert store.crawl().kept == 1, "unknown paths get 404"
    site.fallback = DENIED
    assert store.crawl().kept == 1, "they got 404 until now"
    manual(site, 6)
    store.crawl(allow_removals=True)
    site[PAGES[0]], site[PAGES[1]] = DENIED, Reply("<html>Blocked</html>", 403)
    report = store.crawl()
    assert (report.removed, list(report.failed)) == (1, [site.url(PAGES[1])])

    serve(site, PAGES[1:5], lambda *_: DENIED)
    assert "become private" in store.crawl().failed[site.url(PAGES[1])]

    manual(site, 6)
    front = itertools.chain([site.routes["/manual/"]], itertools.repeat(DENIED))
    site["/manual/"], site[PAGES[1]] = lambda _: next(front), DENIED
    assert store.crawl().kept == 1, "the site turned private during the crawl"


@pytest.mark.parametrize("reply", [Reply(status=401), Reply(status=403), redirect("/login?next=1", 302)])
def test_refused_credentials_are_named_by_their_variable(site, home, monkeypatch, reply):
    monkeypatch.setenv("JAR", "id=hush")
    store = Store(home, manual(site), cookies_env="JAR")
    site[PAGES[0]] = reply
    assert "refused JAR (cookies_env)" in store.crawl().failed[site.url(PAGES[0])]
    site["/manual/"], site["/login"] = reply, Reply(status=401)
    assert "refused JAR (cookies_env)" in store.crawl().error


def test_plain_addresses_of_an_https_site_are_tried_over_https():
    assert secured("http://www.a.example/x", "https://a.example/") == "https://www.a.example/x"
    assert secured("http://b.example/x", "https://a.example/") == "http://b.example/x"
    listed = (
        b"<urlset><url><loc>a.example/x</loc></url><url><loc>//a.example/y</loc></url><url><loc>z</loc></url></urlset>"
    )
    assert read_listing(listed, "https://a.example/sitemap.xml").pages == tuple(
        f"https://a.example/{it}" for it in "xyz"
    )


@pytest.mark.parametrize(
    ("agent", "applies"),
    [
        ("DOC", False),
        ("spider", False),
        ("docspider-x", False),
        ("DocSpider", True),
        ("docspider/2.0", True),
        ("*", True),
    ],
)
def test_robots_txt_names_an_agent_by_its_whole_token(site, agent, applies):
    site["/robots.txt"], site["/"] = f"User-agent: other\rUser-Agent: {agent} # us?\rDisallow: /\r", "Home"
    assert (getattr(get(site.url(), source(site.url())), "cause", "") == "robots") == applies


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_more_sources_than_open_files_are_all_crawled(site):
    import resource

    site.fallback = lambda seen: page(seen.path) if seen.path.endswith("/") else Reply(status=404)
    write_seeds("".join(f'[[source]]\nname="s{n}"\nurl="{site.url(f"/s{n}/")}"\ndelay=0\n' for n in range(100)))
    done = subprocess.run(
        [SCRIPTS / "docspider", "crawl"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (96, 96)),
        capture_output=True,
    )
    assert (done.returncode, len(ask("pages", "--json"))) == (0, 100)
