"""A site that moves, also while its new addresses are faulty."""

import pytest
from commands import ask, manual
from inprocess import Store
from loopback import Reply, page, redirect

from docspider.crawling.start_page import SiteFacts
from docspider.navigation import Profile, Scope

HUB = '<html><ul><li><a href="a.html">A</a><li><a href="p1.html">B</a></ul></html>'


def move_to(site, folder, pages=3):
    """Only the first start page redirects."""
    site.routes = {"/manual/": redirect(folder)}
    return manual(site, pages, folder)


@pytest.mark.parametrize(
    ("former", "base", "url", "expected"),
    [
        (["a.example/docs/"], "a.example/guide/", "a.example/docs/x/y.html?z", "a.example/guide/x/y.html?z"),
        (["a.example/docs/"], "a.example/guide/", "a.example/blog/x", "a.example/blog/x"),
        (["a.example/docs/"], "a.example/guide/", "b.example/docs/x", "b.example/docs/x"),
        (["a.example/docs/"], "b.example/guide/", "a.example/sitemap.xml", "b.example/sitemap.xml"),
        (["a.example/"], "a.example/guide/", "a.example/x", "a.example/guide/x"),
        (["a.example/"], "a.example/guide/", "a.example/guide/x.png", "a.example/guide/x.png"),
        (["a.example/docs/old/"], "a.example/docs/", "a.example/docs/old/x", "a.example/docs/old/x"),
        (["a.example/one/", "a.example/one/two/"], "a.example/six/", "a.example/one/two/x", "a.example/six/x"),
        (["a.example/one/", "a.example/two/"], "a.example/one/", "a.example/two/x", "a.example/one/x"),
    ],
)
def test_an_address_that_the_site_has_left_maps_to_the_same_place_at_its_new_one(former, base, url, expected):
    profile = Profile(scope=Scope((f"https://{base}",), start=f"https://{base}"))
    facts = SiteFacts(profile=profile, former_bases=tuple(f"https://{it}" for it in former))
    assert SiteFacts.from_json(facts.to_json()).address_now(f"https://{url}") == f"https://{expected}"


def test_a_site_that_moves_at_its_page_limit_is_followed_whole_and_keeps_its_file_names(site, home):
    store = Store(home, manual(site, 14), max_pages=15)
    store.crawl()
    files = sorted(home.rglob("*.md"))
    move_to(site, "/guide/", 14)

    report = store.crawl()

    assert (report.ok, report.added, report.removed) == (True, 15, 15)
    assert "has moved to" in report.warnings[0]
    assert sorted(home.rglob("*.md")) == files
    ask("undo", "docs")
    assert (next(iter(store.pages())), sorted(home.rglob("*.md"))) == ("/manual/", files)


def test_a_site_that_also_renames_every_page_is_no_accident(site, home):
    (store := Store(home, manual(site, 14))).crawl()
    move_to(site, "/guide/", 14)
    site.routes = {
        path.replace("/p", "/q"): body.replace('"p', '"q').replace("/guide/p", "/guide/q") if "guide" in path else body
        for path, body in site.routes.items()
    }
    report = store.crawl()
    assert (report.ok, report.added, report.removed, report.dead) == (True, 15, 15, {})


def test_a_move_to_a_parked_page_loses_nothing(site, home):
    (store := Store(home, manual(site, 6))).crawl()
    before = store.pages()
    site.routes = {"/manual/": redirect("/sale/"), "/sale/": page("For sale", menu=["a", "b"]), "/sale/a": page("Buy")}
    assert "None of the stored pages was reached" in store.crawl().warnings[-1]
    assert store.pages().items() >= before.items()


@pytest.mark.parametrize("target", ["notice.html", "new{}.html"])
def test_a_notice_behind_permanent_redirects_replaces_no_page(site, home, target):
    (store := Store(home, manual(site, 4))).crawl()
    before = store.pages()
    for number in range(3):
        site[f"/manual/p{number}.html"] = redirect(path := f"/manual/{target.format(number)}")
        site[path] = page("Hinweis", f"<p>Wir sind bald wieder da. Vorgang 100{number}.</p>")
    assert store.crawl().kept == 3 and store.pages() == before
    assert store.crawl(allow_removals=True).removed == 3


def test_the_pages_behind_a_hub_that_fails_at_its_new_address_move_too(site, home):
    def serve(folder, hub):
        move_to(site, folder)
        site[f"{folder}p0.html"] = page("Parent", '<p>See <a href="hub.html">the list</a>.</p>')
        site[f"{folder}hub.html"], site[f"{folder}a.html"] = hub, page("Walrus")

    serve("/manual/", HUB)
    (store := Store(home, site.url("/manual/"))).crawl()
    faults = Reply(status=401), "", page("Un instant", "<p>Nous revenons.</p>"), redirect("./", 302)
    for folder, fault in zip(("/red/", "/green/", "/blue/", "/grey/"), faults, strict=True):
        serve(folder, fault)
        assert list(store.crawl().failed) == [site.url(f"{folder}hub.html")]
        assert set(store.pages()) == {folder + name for name in ("", "p0.html", "p1.html", "p2.html", "a.html")}


def test_a_page_keeps_its_old_copy_while_its_new_address_fails_and_the_others_move(site, home):
    (store := Store(home, manual(site))).crawl()
    move_to(site, "/guide/")
    site["/guide/p1.html"] = ""
    for _ in range(2):
        assert list(store.crawl().failed) == [site.url("/guide/p1.html")]
        assert set(store.pages()) == {"/guide/", "/guide/p0.html", "/manual/p1.html", "/guide/p2.html"}


@pytest.mark.parametrize("sitemap", ["/sitemap.xml", "{folder}sitemap.xml"])
def test_the_pages_of_a_sitemap_that_fails_after_a_move_are_sought_at_their_new_addresses(site, home, sitemap):
    def serve(folder, listing):
        move_to(site, folder)
        site[sitemap.format(folder=folder)], site[f"{folder}a.html"] = listing, page("Walrus")

    serve("/manual/", f"<urlset><url><loc>{site.url('/manual/a.html')}</loc></url></urlset>")
    (store := Store(home, site.url("/manual/"))).crawl()
    serve("/guide/", Reply(status=403))
    report = store.crawl()
    assert (report.added, report.removed, report.scope, report.skipped) == (5, 5, (site.url("/guide/"),), {})


def test_a_page_that_may_have_been_put_behind_a_silent_address_stays_while_that_is_silent(site, home):
    start = manual(site)
    site["/manual/"] = page("Home", menu=["./", "p0.html", "hub.html", "a.html"])
    site["/manual/hub.html"], site["/manual/a.html"] = HUB.replace("a.html", "p2.html"), page("Walrus")
    (store := Store(home, start)).crawl()
    site["/manual/"], site["/manual/hub.html"] = page("Home", menu=["./", "p0.html", "hub.html"]), ""
    for _ in range(2):
        assert "hub.html may link there" in store.crawl().warnings[0]
    site["/manual/hub.html"] = HUB.replace("a.html", "p2.html")
    assert store.crawl().removed == 1
