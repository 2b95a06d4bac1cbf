from urllib.parse import urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starting import read_start

from docspider.config.model import Source
from docspider.navigation import Scope, learn, profile_site
from docspider.records import Fetched

HOST = "https://kettle.test"


def page(path, *, menu=(), navbar=(), links=(), head=""):
    def anchors(hrefs):
        pairs = (href if isinstance(href, tuple) else (href, f"Topic {chr(65 + n)}") for n, href in enumerate(hrefs))
        return "".join(f'<li><a href="{href}">{title}</a></li>' for href, title in pairs)

    body = f"<header><ul>{anchors(navbar)}</ul></header>" * bool(navbar)
    body += f"<nav><ul>{anchors(menu)}</ul></nav>" * bool(menu)
    body += f"<main><h1>Page</h1><p>About {path}.</p><ul>{anchors(links)}</ul></main>"
    return Fetched(HOST + path, f"<html><head>{head}</head><body>{body}</body></html>".encode())


def profile_of(fetched, **options):
    return profile_site(fetched, Source(**{"name": "kettle", "url": fetched.url} | options))


def prefixes(profile):
    return [prefix.removeprefix(HOST) for prefix in profile.scope.prefixes]


SHOP = ["/", "/products/", "/pricing/", "/blog/", "/contact/", "/about/"]
SPANS = {
    "siblings": ("/manual/", page("/manual/welcome", menu=["/manual/setup", "/manual/faq"])),
    "wider than the folder": ("/k/", page("/k/a/b/one.html", menu=["two.html", "three.html", "../../c/four.html"])),
    "a first page without a slash": ("/k/", page("/k", menu=["/k/setup", "/k/faq"])),
    "links home and to the blog": ("/k/", page("/k/a", menu=["/", "/blog/", "/k/b", "/k/c"], navbar=SHOP)),
    "a neighbour in the header": ("/docs/k/", page("/docs/k/a", menu=["b", "c"], navbar=["/docs/k/", "/docs/t/"])),
    "parts in the header": ("/", page("/guide/a", menu=["b", "c"], navbar=["/guide/a", "/reference/cli"])),
    "parts of one build": (
        "/k/",
        page("/k/x/a.html", menu=["b.html", "c.html"], navbar=["../y/"], head='<link rel=stylesheet href="../k.css">'),
    ),
    "only a header": ("/k/", page("/k/x/a", navbar=["/k/x/b", "/k/y/c", "/blog/"])),
    "no menu": ("/k/", page("/k/a.html", links=["b.html", "c/d.html", "/elsewhere/e.html"])),
    "a part with no front page": ("/k/", page("/k/howto/a.html", links=["b.html"])),
    "a guide with a front page": ("/k/guide/", page("/k/guide/a.html", links=["index.html"])),
    "no link": ("/k/", page("/k/a.html")),
    "a menu that offers versions": ("/k/v2/", page("/k/v2/a", menu=["b", "c", "/k/v1/a", "/k/v3/a", "/k/v4/a"])),
    "a menu that offers languages": ("/k/en/", page("/k/en/a", menu=["b", "c", "/k/fr/a", "/k/de/a", "/k/ja/a"])),
    "a page named after a version": ("/k/", page("/k/notes/2.0/", menu=["/k/a/", "/k/b/", "/k/notes/1.0/"])),
    "an API version in a manual": ("/docs/", page("/docs/api/v2/cups", menu=["/docs/a", "/docs/b", "lids"])),
    "a branch as the version": ("/en/main/", page("/en/main/use/a.html", menu=["b.html", "c.html"])),
    "guides beside the start page's": (
        "/app/docs/k-documentation-2025.4.0/",
        page("/app/docs/k-documentation-2025.4.0/k/install/index.html", menu=["a.html", "b.html"], navbar=SHOP),
    ),
    "guides, and a menu of other products": (
        "/app/docs/k-documentation-2025.4.0/",
        page(
            "/app/docs/k-documentation-2025.4.0/k/install/index.html",
            menu=["../core/index.html", *(f"/app/docs/{name}-documentation-2025.4.0/index.html" for name in "xyz")],
        ),
    ),
    "guides, and only a company's header": (
        "/app/docs/k-documentation-2025.4.0/",
        page("/app/docs/k-documentation-2025.4.0/k/install/index.html", navbar=SHOP),
    ),
    "modules beside main": (
        "/app/docs/k-documentation-2025.4.0/k-classic/2025.4.0/",
        page("/app/docs/k-documentation-2025.4.0/k-classic/2025.4.0/main/index.html", menu=["a.html", "b.html"]),
    ),
    "modules of a current version": (
        "/docs/k-cloud/Current/",
        page("/docs/k-cloud/Current/main/index.html", menu=["a.html", "../dev/b.html"], navbar=["/docs/t/1.0/"]),
    ),
}


@pytest.mark.parametrize("case", SPANS)
def test_the_scope_is_the_tree_that_the_menus_span(case):
    expected, start = SPANS[case]
    assert prefixes(profile_of(start)) == [expected]


def test_a_folder_that_the_side_menu_lists_is_added_without_the_rest_of_the_site():
    start = page("/docs/a", menu=["/docs/b", "/docs/c", "/docs/d", "/api/cups", "/api/lids", "/blog/x", "/blog/y"])
    assert prefixes(profile_of(start)) == ["/docs/", "/api/"]


@pytest.mark.parametrize(
    ("seed", "start", "expected"),
    [
        (HOST + "/manual/", page("/manual/start/hello", menu=["/manual/setup", "/manual/start/bye"]), "/manual/"),
        ("http://www.kettle.test/manual/", page("/manual/start/hello", menu=["bye", "again"]), "/manual/"),
        (HOST + "/", page("/en/latest/", menu=["a", "b"]), "/en/latest/"),
        (HOST + "/", page("/docs/start/hello", menu=["bye", "/docs/setup"]), "/docs/"),
    ],
)
def test_a_redirected_seed_keeps_its_folder_within_one_edition(seed, start, expected):
    assert prefixes(profile_of(start, url=seed)) == [expected]


@pytest.mark.parametrize(
    ("href", "reason"),
    [
        ("setup", ""),
        ("/manual", ""),
        ("http://www.kettle.test/manual/setup", ""),
        ("https://KETTLE.test:443/manual/caf%C3%A9", ""),
        ("notes/1.2.html", ""),
        ("api/v1/cups", ""),
        ("plugins/search/", ""),
        ("Widget.id.html", ""),
        ("node.js", ""),
        ("setup.md", ""),
        ("view?topic=2", ""),
        ("#/setup", ""),
        ("pt/", "other language"),
        ("zh-Hans/setup", "other language"),
        ("#/pt-br/setup", "other language"),
        ("setup?hl=fr", "other language"),
        ("v1/setup", "other version"),
        ("2.x/", "other version"),
        ("next/setup", "other version"),
        ("/manual-old/setup", "outside the scope"),
        ("https://kettle.test.example/manual/setup", "other site"),
        ("https://kettle.test:8443/manual/setup", "other site"),
        ("https://build.invalid/manual/setup", "other site"),
        ("genindex-A.html", "generated index"),
        ("_sources/setup.rst.txt", "source listing"),
        ("search.html", "search page"),
        ("a/search?q=cups", "search page"),
        ("print.html", "print view"),
        ("setup?print=1", "print view"),
        ("manual.PDF", ""),
        ("_downloads/1f/manual.pdf", ""),
        ("attachments/guide.pdf", ""),
        ("attachments/4033/4283.pdf", "wiki attachment"),
        ("_images/figure.pdf", "not a page"),
        ("kettle.tar.gz", "not a page"),
        ("404.html", "not a page"),
    ],
)
def test_each_address_is_kept_or_rejected_with_a_reason(href, reason):
    start = page("/manual/", menu=["setup", "faq", ("pt/", "Português"), ("v1/", "v1"), ("next/", "Next version")])
    assert profile_of(start).scope.rejects(urljoin(start.url, href)) == reason


def test_folders_that_only_look_like_editions_are_kept_when_the_menu_lists_them():
    menu = ["v1/cups", "v1/lids", ("next/", "Using Next.js"), ("it/", "For IT staff"), ("search", "Searching text")]
    start = page("/manual/", menu=menu)
    scope = profile_of(start).scope
    assert [href for href in ("v1/pots", "next/", "it/", "search") if scope.rejects(start.url + href)] == []


def test_a_language_in_file_names_is_the_start_pages():
    scope = profile_of(page("/k/index.en.html")).scope
    assert (scope.rejects(HOST + "/k/a.en.html"), scope.rejects(HOST + "/k/a.fr.html")) == ("", "other language")


@pytest.mark.parametrize(("offered", "chosen"), [(["1.9/", "1.10/"], "1.10/"), (["de/", "en/", "fr/"], "en/")])
def test_a_page_that_only_offers_editions_stands_for_the_usual_one(offered, chosen):
    start = page("/manual/", links=offered)
    scope = profile_of(start).scope
    assert [href for href in offered if not scope.rejects(start.url + href)] == [chosen]


@pytest.mark.parametrize(
    ("options", "path", "reason"),
    [
        ({"exclude": ("*/faq",)}, "/manual/faq", "excluded"),
        ({"exclude": ("faq",), "include": ("faq",)}, "/manual/faq", "excluded"),
        ({"include": ("*/pt/*",)}, "/manual/pt/setup", ""),
        ({"include": ("*/pt/*",)}, "/manual/setup", "not included"),
        ({"include": ("*setup*",)}, "/other/setup", "outside the scope"),
        ({"include": ("/api/*",)}, "/api/cups", ""),
        ({"include": ("/api/*",), "scope": ("/manual/",)}, "/api/cups", "outside the scope"),
        ({"scope": ("/manual/", HOST + "/api")}, "/api/cups", ""),
        ({"scope": ("/api",)}, "/apiary/bees", "outside the scope"),
        ({"scope": ("/manual/pt/",)}, "/manual/pt/setup", ""),
    ],
)
def test_the_sources_own_keys_override_what_is_inferred(options, path, reason):
    assert profile_of(page("/manual/", menu=["setup", "faq"]), **options).scope.rejects(HOST + path) == reason


def test_a_scope_that_rejects_nearly_every_link_is_warned_of():
    start = page("/manual/a", menu=[f"/manual/{name}" for name in "bcdefg"])
    assert profile_of(start).warnings == ()
    [warning] = profile_of(start, scope=("/manuel/",)).warnings
    assert "leaves out 6 of the start page's 6 links" in warning


def test_a_sitemaps_scope_has_only_patterns_and_pages():
    scope = Scope.for_source(Source(name="kettle", url=HOST + "/sitemap.xml", kind="sitemap", exclude=("/blog/",)))
    reasons = [scope.rejects(HOST + path) for path in ("/pt/v1/search", "/a.txt", "/blog/a", "/a.png")]
    assert reasons == ["", "", "excluded", "not a page"]


@pytest.mark.parametrize(
    ("start", "expected"),
    [(page("/", links=["/docs/a", "/cups"]), "/docs/"), (page("/docs/k/", links=["a"]), "/docs/")],
)
def test_the_menus_of_samples_correct_a_scope_taken_from_a_landing_page(start, expected):
    source = Source(name="kettle", url=start.url)
    sample = page("/docs/k/a", menu=["/docs/k/a", "/docs/k/b", "/docs/c"])
    profile = learn(profile_site(start, source), [start, sample], source)
    assert prefixes(profile) == [expected]
    assert not profile.scope.rejects(start.url)


def test_a_guide_that_links_to_no_other_leads_to_the_front_page():
    for menu, sequence in (
        (["a.html"], (HOST + "/k-1.0/index.html", HOST + "/k-1.0/k/index.html")),
        (["../admin/index.html"], ()),
    ):
        start = page("/k-1.0/k/install/index.html", menu=menu)
        assert read_start(start, Source(name="kettle", url=start.url))[1].sequence == sequence


@pytest.mark.parametrize(("links", "sequence"), [(["b.html"], (HOST + "/k/index.html",)), (["./"], ())])
def test_a_page_without_a_menu_leads_to_the_front_page(links, sequence):
    start = page("/k/a.html", links=links)
    assert read_start(start, Source(name="kettle", url=start.url))[1].sequence == sequence


def test_the_sitemap_of_a_site_of_several_manuals_is_looked_for():
    start = page("/docs/k/2.0/main/a.html", menu=["b.html"], head='<link rel=stylesheet href="../../../_/site.css">')
    assert f"{HOST}/docs/sitemap.xml" in profile_of(start).sitemaps


@pytest.mark.parametrize(
    ("label", "reason"),
    [("View on single page", "print view"), ("Single-page HTML", "print view"), ("Single page apps", ""), ("all", "")],
)
def test_the_whole_manual_on_one_page_is_skipped(label, reason):
    scope = profile_of(page("/k/a.html", menu=["b.html", "c.html", ("all.html", label)])).scope
    assert (scope.rejects(HOST + "/k/all.html"), scope.rejects(HOST + "/k/ball.html")) == (reason, "")


def test_a_logo_is_no_menu():
    assert profile_of(page("/k/a.html", menu=["b.html", "c.html"], navbar=["./"]), navigation="navbar").follows_links


NAMES = st.sampled_from(
    ["docs", "en", "fr", "v1", "2.0", "k-1.0", "main", "a", "blog", "..", "", "a.html", "#/x", "?q"]
)
PATHS = st.lists(NAMES, max_size=5).map("/".join)


@given(PATHS.filter(lambda path: ".." not in path), st.lists(PATHS | PATHS.map("/{}".format) | st.text()), st.text())
def test_any_links_give_a_scope_on_the_start_pages_site(path, hrefs, text):
    start = page(f"/{path}", menu=hrefs[::3], navbar=hrefs[1::3], links=hrefs[2::3])
    scope = profile_of(start).scope
    assert all(prefix.startswith(HOST + "/") for prefix in scope.prefixes)
    assert not scope.rejects(start.url)
    assert scope.rejects(f"https://elsewhere.test/{text}") == "other site"


@pytest.mark.parametrize("holder", ["<header>{}</header>", "<nav>{}</nav>"])
@pytest.mark.parametrize(("filed", "reason"), [(True, ""), (False, "search page")])
def test_a_page_called_search_is_a_chapter_if_a_menu_files_it_under_a_heading(holder, filed, reason):
    search = '<li><a href="search/">Search</a></li>'
    group = f'<li><span>Using it</span><ul><li><a href="cups/">Cups</a></li>{search * filed}</ul></li>'
    menu = holder.format(f'<ul><li><a href="lids/">Lids</a></li>{group}{search * (not filed)}</ul>')
    start = Fetched(f"{HOST}/manual/", f"<body>{menu}<main><h1>Page</h1><p>Some words.</p></main></body>".encode())
    assert profile_of(start).scope.rejects(f"{start.url}search/") == reason


@pytest.mark.parametrize(("label", "reason"), [("develop", "other version"), ("Develop", "")])
def test_a_folder_is_another_version_if_its_link_calls_it_one(label, reason):
    body = f'<h1>Kettle</h1><p>Also in <a href="develop/index.html">{label}</a>.</p>'
    start = Fetched(HOST + "/k/index.html", body.encode())
    assert profile_of(start).scope.rejects(HOST + "/k/develop/a.html") == reason
