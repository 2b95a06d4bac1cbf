import gzip
from collections import Counter

import pytest
from commands import ask, crawl, found, manual, run, stored, write_seeds
from loopback import Reply, page, redirect

from docspider.handlers.chromium import find_browser

needs_browser = pytest.mark.skipif(not find_browser(), reason="needs Chromium, Chrome or Edge")


def sitemap(*addresses):
    entries = "".join(f"<url><loc>{address}</loc></url>" for address in addresses)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def test_a_seed_that_redirects_deeper_keeps_the_scope_of_its_menu_and_skips_other_editions(site):
    menu = ["/manual/start/hello", "/manual/setup", "/manual/faq"]
    others = ["/manual/pt/", "/manual/v1/", "/manual/next/", "/blog/post"]
    for path in menu + others:
        site[path] = page(path, f"<p>On {path}: {' '.join(f'<a href={other}>more</a>' for other in others)}</p>", menu)
    site["/manual/"] = redirect("/manual/start/hello")

    report = crawl(site.url("/manual/"))

    assert report["scope"] == [site.url("/manual/")]
    assert set(stored(site)) == set(menu)
    counts = {reason: skipped["count"] for reason, skipped in report["skipped"].items()}
    assert counts == {"other language": 1, "other version": 2, "outside the scope": 1}
    assert set(site.take_paths()).isdisjoint(others)


def test_addresses_are_requested_as_linked_and_a_dead_spelling_hides_no_page(site):
    hrefs = ("a/", "c.md", "c.html", "d/", "d/index.html", "e.html", "e/", "f", "old")
    site["/m/"] = page("Home", "<p>" + " ".join(f'<a href="{href}">{href}</a>' for href in hrefs) + "</p>")
    site["/m/a/"] = page("A", '<p>On to <a href="../b/">b</a>.</p>')
    for path in ("/m/b/", "/m/c.html", "/m/d/index.html", "/m/e.html", "/m/e/", "/m/f.html"):
        site[path] = page(f"Page at {path}")
    site["/m/f"], site["/m/old"] = redirect("/m/f.html"), redirect("/m/a/")

    report = crawl(site.url("/m/"))

    assert set(stored(site)) == {
        "/m/",
        "/m/a/",
        "/m/b/",
        "/m/c.html",
        "/m/d/index.html",
        "/m/e.html",
        "/m/e/",
        "/m/f.html",
    }
    assert not report["dead"]
    assert max(Counter(site.take_paths()).values()) == 1
    assert "On to" in ask("read", site.url("/m/old"))


def test_query_mazes_are_capped_and_real_variants_kept(site):
    site["/q/"] = page(
        "Home", '<p><a href="list?sort=a">l</a> <a href="view?topic=1">1</a> <a href="view?topic=2">2</a></p>'
    )
    site["/q/list"] = lambda seen: page("List", f'<p>{seen.path} <a href="{seen.path}&sort=a">sort</a></p>')
    site["/q/view"] = lambda seen: page(f"Topic {seen.path[-1]}")

    report = crawl(site.url("/q/"))

    assert set(stored(site)) == {"/q/", "/q/list?sort=a", "/q/view?topic=1", "/q/view?topic=2"}
    assert "query variants" in report["limits"][0]


def test_redirect_loops_and_endless_chains_end(site):
    start = manual(site, 60)
    site["/manual/p0.html"], site["/manual/p1.html"] = redirect("p1.html"), redirect("p0.html")
    site["/manual/p2.html"] = redirect("x")
    site.fallback = lambda seen: redirect(seen.path + "x") if seen.path.endswith("x") else Reply(status=404)

    report = crawl(start)

    assert report["pages"] == 58
    assert len(site.take_paths()) < 90
    assert {row["reason"] for row in report["failed"]} == {"it redirects in a loop"}
    assert len(report["failed"]) >= 2


def test_a_frameset_is_followed_and_not_stored(site):
    site["/f/"] = '<html><frameset cols="20%,*"><frame src="menu.html"><frame src="body.html"></frameset></html>'
    site["/f/menu.html"] = '<ul><li><a href="body.html">Body</a><li><a href="more.html">More</a></ul>'
    site["/f/body.html"], site["/f/more.html"] = page("Body"), page("More")

    crawl(site.url("/f/"))

    assert {"/f/body.html", "/f/more.html"} <= set(stored(site))
    assert "/f/" not in stored(site)


def test_the_page_for_unknown_paths_is_neither_stored_nor_expanded_but_stays_as_the_home_page(site):
    site.fallback = page("Welcome", '<p>Welcome to the manual. <a href="more/">More</a> <a href="/real">Real</a></p>')
    site["/real"] = page("Real", '<p>This exists, and <a href="/typo">this</a> does not.</p>')

    report = crawl(site.url())

    assert set(stored(site)) == {"/", "/real"}
    assert {row["url"] for row in report["dead"]} == {site.url("/more/"), site.url("/typo")}
    assert "/more/more/" not in site.take_paths()


def test_copies_of_a_page_are_stored_once_under_the_plainest_address(site):
    start = manual(site)
    site["/manual/p0.html"] = Reply(page("Twin", "<p>The very same words.</p>"), delay=0.2)
    site["/manual/p1.html"] = page("Links", '<p>A <a href="copy/of/it.html">copy</a>.</p>')
    site["/manual/copy/of/it.html"] = page("Twin", "<p>The very same words.</p>")

    report = crawl(start)

    assert found("very same words") == [f"{start}p0.html"]
    assert (report["added"], report["removed"], report["skipped"]["duplicate"]["count"]) == (4, 0, 1)
    site.take_paths()
    assert crawl()["pages"] == 4
    assert not site.take_paths()


def test_menus_sitemaps_and_llms_txt_are_united(site, other_site):
    start = manual(site, 39)
    site["/robots.txt"] = f"Sitemap: {site.url('/maps/a.xml.gz')}\nSitemap: {site.url('/maps/b.xml')}\n"
    site["/maps/a.xml.gz"] = gzip.compress(sitemap(f"{start}unlinked.html", site.url("/blog/post")).encode())
    site["/maps/b.xml"] = sitemap(other_site.url("/manual/p1.html"))
    site["/llms.txt"] = site["/manual/llms.txt"] = "# Docs\n" + "".join(
        f"- [{name}]({start}{name}.md)\n" for name in ("p1", "listed", "dead")
    )
    site["/manual/unlinked.html"], site["/manual/listed"] = page("Unlinked"), page("Listed")

    report = crawl(start)

    assert report["pages"] == 42
    assert {"/manual/unlinked.html", "/manual/listed", "/manual/p1.html"} <= set(stored(site))
    assert [row["url"] for row in report["dead"]] == [f"{start}dead.md"]
    assert "lists only another host" in report["warnings"][0]
    assert not other_site.take_paths()
    assert not [path for path in site.take_paths() if path.endswith(".md.md") or "blog" in path]


def test_sidebar_mode_takes_only_what_the_menu_lists(site):
    start = manual(site)
    site["/manual/p0.html"] = site.routes["/manual/p0.html"].replace("</main>", '<a href="aside.html">x</a></main>')
    site["/manual/aside.html"] = page("Aside")
    site["/sitemap.xml"] = site["/manual/sitemap.xml"] = sitemap(f"{start}aside.html")

    assert crawl(start, "--navigation", "sidebar")["pages"] == 4
    assert crawl(start, "--navigation", "auto")["pages"] == 5
    assert crawl(start, "--exclude", "aside")["removed"] == 1


@pytest.mark.parametrize("offer", ["suffix", "negotiation"])
def test_a_pages_own_markdown_is_preferred_and_cited_at_the_pages_address(site, offer):
    menu = ["/m/", "/m/setup/", "/m/keys/", "/m/faq"]
    for path in menu:
        text = f"Install the agent for {path} before anything else, then restart the service."
        html = page("Guide", f'<h2 id="s-1">First steps</h2><p>{text}</p>', menu)
        markdown = Reply(f"# Guide\n\n## First steps\n\n{text} *Own*.\n", content_type="text/markdown")
        if offer == "suffix":
            site[path], site["/m/index.md" if path == "/m/" else f"{path.rstrip('/')}.md"] = html, markdown
        else:
            site[path] = lambda seen, h=html, m=markdown: m if seen.headers["Accept"].startswith("text/markdown") else h

    crawl(site.url("/m/"))

    assert set(stored(site)) == set(menu)
    assert all("*Own*" in text for text in stored(site).values())
    assert ask("search", "faq agent", "--json")["results"][0]["url"] == site.url("/m/faq#s-1")
    assert crawl("--refresh")["unchanged"] == 4


def test_a_site_without_markdown_costs_at_most_ten_extra_requests_whatever_it_claims(site):
    start = manual(site, 30)
    shell = Reply("<!doctype html><html><body><div id=app></div></body></html>", content_type="text/markdown")
    site.fallback = lambda seen: shell if seen.path.endswith((".md", ".txt")) else Reply(status=404)

    assert crawl(start)["pages"] == 31
    assert len(site.take_paths()) <= 31 + 10
    assert "word3x" in stored(site)["/manual/p2.html"]
    site["/manual/p2.html"] = page("Changed")
    crawl("--refresh")
    assert not [path for path in site.take_paths() if path.endswith(".md")]


def test_odd_names_get_files_of_their_own(site, home):
    names = ["net::Socket", "aux", "notes.", "x" * 300, "Case", "case", "%2e%2e%2f%2e%2e%2fup", "a%5Cb", "%ff%fe"]
    site["/api/"] = page("Home", "<p>" + " ".join(f'<a href="./{name}">link</a>' for name in names) + "</p>")
    for number, name in enumerate(names):
        site[f"/api/{name}"] = page(f"Page {number}")

    crawl(site.url("/api/"))

    assert len(set(stored().values())) == len(names) + 1
    assert len({str(path).lower() for path in (home / "docs").rglob("*.md")}) == len(names) + 1


def test_a_page_past_a_limit_is_refused_and_the_crawl_carries_on(site):
    start = manual(site, 50)
    site["/manual/p0.html"] = page("Large", "<p>words </p>" * 200_000)
    site["/manual/p1.html"] = page("Deep", "<div>" * 100_000 + "words")
    write_seeds('[settings]\nmax_page_size = "1MB"\n')

    report = crawl(start)

    assert report["pages"] == 49
    assert [row["url"] for row in report["failed"]] == [f"{start}p0.html", f"{start}p1.html"]


SHELL = """<!doctype html><title>App</title><div id="app"></div><script>
function show() {
  const name = location.hash.slice(2) || "home";
  app.innerHTML = `<nav><ul><li><a href="#/setup">Setup</a><li><a href="#/faq">FAQ</a></ul></nav>
    <main><h1>${name}</h1><p>All about ${name}, with <a href="#options">options</a>.</p></main>`;
}
addEventListener("hashchange", show); show();
</script>"""


@needs_browser
def test_hash_routes_are_rendered_and_stored_separately(site):
    site["/"] = SHELL

    crawl(site.url())

    pages = stored(site)
    assert set(pages) == {"/", "/#/setup", "/#/faq"}
    assert "All about faq" in pages["/#/faq"]
    assert site.take_paths().count("/") == 1


@needs_browser
def test_a_script_that_moves_on_is_a_redirect(site):
    start = manual(site)
    site["/go/"] = (
        '<div id="app"></div><script>const to = "/man" + "ual/"; setTimeout(() => location.assign(to))</script>'
    )
    assert crawl(site.url("/go/"), "--render", "always")["scope"] == [start]


def test_without_a_browser_a_shell_says_how_to_get_one(site):
    site["/"] = SHELL
    assert "Install Chromium" in run("crawl", site.url(), code=1, DOCSPIDER_BROWSER="/no/such/browser").stdout
