from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starting import read_start

from docspider import urls
from docspider.config.model import Selectors, Source
from docspider.navigation import Page, Profile, learn, menus, profile_site, read
from docspider.records import Fetched

ROOT = "https://kettle.test/manual/"
SOURCE = Source(name="kettle", url=ROOT)
MENU = '<nav><ul><li><a href="setup">Setup</a></li><li><a href="faq">FAQ</a></li></ul></nav>'
SCRIPT = '<script src="app.js"></script>'
PROSE = "<p>" + "Water boils sooner on a mountain than at the sea. " * 25 + "</p>"
LOGIN = '<form><label>Name <input name="user"></label><input type="password"><button>Go</button></form>'


def page(body, path="", *, title="Kettle", head=""):
    return Fetched(ROOT + path, f"<html><head><title>{title}</title>{head}</head><body>{body}</body></html>".encode())


def as_start(fetched, **options):
    source = replace(SOURCE, **options)
    return read_start(fetched, source)[1]


def short(found):
    return [url.removeprefix(ROOT) for url in found]


def listed(reading):
    return short(entry.url for entry in reading.menu.entries if entry.url)


KINDS = [
    ("login", page(f"<h1>Welcome back</h1>{LOGIN}")),
    ("login", page(f"{MENU}<main><h1>Sign in</h1>{LOGIN}</main>")),
    ("login", page('<form><input type="email"><button>Next</button></form>', title="Sign in to your account")),
    ("page", page(f"<header>{LOGIN}</header>{MENU}<main><h1>Setup</h1><p>Plug it in.</p></main>")),
    ("page", page(f"{MENU}<main><h1>Password field</h1>{LOGIN}<pre>&lt;input type=password&gt;</pre></main>")),
    ("page", page(f"{MENU}<main><h1>Log in</h1><p>Use your staff password.</p></main>", title="Log in")),
    ("blocked", page(f"<h1>Confirm you are a person</h1><script>{'var a = 1;' * 5000}</script>")),
    ("blocked", page(f"<noscript>Enable it</noscript>{SCRIPT}", title="Just a moment...")),
    ("page", page(f"<h1>Bot checks</h1><p>They say: Confirm you are a person.</p>{PROSE}{SCRIPT}")),
    ("page", page(f"{MENU}<main><h1>Bot checks</h1><p>They say: Confirm you are a person.</p></main>{SCRIPT}")),
    ("missing", page(f"{MENU}<main><h1>Page not found</h1><p>Try the menu.</p></main>", "gone")),
    ("missing", page("<p>Sorry.</p>", "gone", title="404: This page could not be found")),
    ("page", page(f"{MENU}<main><h1>404 Not Found</h1><p>No such kettle.</p></main>", "errors/404")),
    ("page", page("<h1>Kettle not found errors</h1><p>Look on the shelf.</p>")),
    ("needs_browser", page(f'<div id="root"></div>{SCRIPT}')),
    ("needs_browser", page(f"{MENU}<main>Loading…</main>{SCRIPT}")),
    ("needs_browser", page(f'<h1>Kettle</h1><div id="app"></div><noscript>Enable JavaScript</noscript>{SCRIPT}')),
    ("needs_browser", page(f'<div class="sidebar"><ul id="tree"></ul></div><h1>Kettle</h1>{PROSE}{SCRIPT}')),
    ("needs_browser", page(f'<h1>Kettle</h1>{PROSE}<script src="js/site-menu.js"></script>')),
    ("needs_browser", page(f'<nav><a href="#/setup">Setup</a><a href="#/faq">FAQ</a></nav><h1>K</h1>{PROSE}{SCRIPT}')),
    ("needs_browser", page(f"<h1>Kettle</h1>{PROSE}{SCRIPT}", "#/setup")),
    ("page", page(f"<h1>Setup</h1><p>Plug it in.</p>{SCRIPT}")),
    ("page", page(f'<div id="toc"></div><div class="menu-toggle"></div><h1>Kettle</h1>{PROSE}{SCRIPT}')),
    ("page", page(f'<div class="sidebar"></div><h1>Kettle</h1>{PROSE}')),
    ("page", page(f'<h1>Moving</h1>{PROSE}<script>location.href = "other"</script>')),
    ("page", page("<h1>Status</h1><p>Hot.</p>", head='<meta http-equiv="refresh" content="30">')),
    ("page", page("<h1>Status</h1><p>Hot.</p>", head='<meta http-equiv="refresh" content="1800; url=logout">')),
    ("page", page('<h1>Setup</h1><p>Plug it in.</p><script>if (isOld) location.href = "sorry"</script>')),
    ("page", page(f"<h1>Loading water</h1><p>Hold the kettle under the tap until it is full.</p>{SCRIPT}")),
    ("page", page(f"<h1>Templates</h1><p>Write <code>{{{{ litres }}}}</code>.</p>{SCRIPT}")),
    ("hub", page('<a href="setup">Setup</a><br><a href="faq">FAQ</a>', "menu.html")),
    ("hub", page(f'{MENU}<iframe src="body.html"></iframe>')),
    ("page", page('<h1>Appendix</h1><noscript><iframe src="toc.html"></iframe></noscript>')),
    ("page", page(f'<h1>Kettle</h1>{PROSE}<script src="sidebar.js"></script>', head='<link rel="next" href="two">')),
    ("skipped", page("")),
]


@pytest.mark.parametrize(("kind", "fetched"), KINDS)
def test_a_response_is_judged_by_what_it_shows(kind, fetched):
    reading = as_start(fetched)
    assert reading.kind == kind
    assert kind == "needs_browser" or (reading.document is not None) == (kind == "page")


@pytest.mark.parametrize("fetched", [fetched for kind, fetched in KINDS if kind in ("login", "blocked", "missing")])
def test_a_trusted_page_is_kept_whatever_it_looks_like(fetched):
    fetched = replace(fetched, body=fetched.body.replace(b"<body>", b"<body><p>Why?</p>"), trusted=True)
    assert read(fetched, Profile(), SOURCE).document.markdown.strip()


@pytest.mark.parametrize("fetched", [fetched for kind, fetched in KINDS if kind == "needs_browser"])
def test_no_browser_is_asked_for_twice_or_against_the_users_wish(fetched):
    assert as_start(replace(fetched, rendered=True)).kind != "needs_browser"
    assert as_start(fetched, render="never").kind != "needs_browser"


def test_a_page_whose_menu_needs_a_browser_is_usable_without_one():
    fetched = page(f'<nav id="tree"></nav><h1>Kettle</h1>{PROSE}{SCRIPT}')
    assert "mountain" in as_start(fetched).document.markdown
    assert read(fetched, Profile(), SOURCE).kind == "page"  # fetched alone, it needs no menu


@pytest.mark.parametrize(
    "fetched",
    [
        page("Moved.", head='<meta http-equiv="Refresh" content="0; URL=\'new/\'">'),
        page('<script>window.location.replace("new/" + location.hash)</script>'),
        page('<script>location = "new/"</script><a href="new/">Go on</a>'),
    ],
)
def test_a_stub_is_a_redirect(fetched):
    reading = read(fetched, Profile(), SOURCE)
    assert (reading.kind, reading.redirect) == ("redirect", ROOT + "new/")


def test_each_guides_first_page_is_rendered_for_its_menu_only_if_the_start_page_was():
    start = page(f"{MENU}<h1>Kettle</h1>")
    guide, chapter = (page(f"<nav></nav><h1>Care</h1>{PROSE}{SCRIPT}", f"care/{name}.html") for name in ("index", "a"))
    static, scripted = profile_site(start, SOURCE), profile_site(replace(start, rendered=True), SOURCE)
    kinds = [read(guide, static, SOURCE).kind, read(guide, scripted, SOURCE).kind, read(chapter, scripted, SOURCE).kind]
    assert kinds == ["page", "needs_browser", "page"]


def test_a_menu_in_the_header_that_holds_the_title_is_the_navbar():
    reading = as_start(page(f"<header><h1>Kettle</h1>{MENU}</header>{PROSE}"))
    assert [entry.region for entry in reading.menu.entries] == ["navbar", "navbar"]


@pytest.mark.parametrize(
    ("banner", "title", "level", "headings"),
    [
        ("Kettle Help", "Descaling", "h1", ["Descaling"]),
        ("Kettle Help", "Descaling", "h2", ["Descaling"]),
        ("Kettle Help", "Descaling | Acme", "h2", ["Descaling"]),
        ("Kettle Care", "Manual: kettle care", "h2", ["Kettle Care", "Descaling"]),
    ],
)
def test_a_banner_above_the_article_stays_only_if_it_names_the_page(banner, title, level, headings):
    body = f"<header><h1>{banner}</h1></header>{MENU}<div><article><{level}>Descaling</{level}>{PROSE}</article></div>"
    lines = as_start(page(body, title=title)).document.markdown.splitlines()
    assert [line.lstrip("# ") for line in lines if line.startswith("#")] == headings


def test_a_banner_goes_if_the_only_heading_of_the_article_holds_the_title():
    body = f"<header><h1>Kettle Help</h1></header>{MENU}<article><h2>The Boil command</h2>{PROSE}</article>"
    assert "Kettle Help" not in as_start(page(body, title="Boil")).document.markdown


@pytest.mark.parametrize(
    ("heading", "title"),
    [
        ("Descaling", "Kettle"),  # as on every page of the site
        ("Descaling", ""),
        ("3.1 Descaling", "Descaling - Kettle"),
        ("Descaling your kettle", "Descaling | Kettle"),
        ("What’s new", "What's new"),
    ],
)
@pytest.mark.parametrize("between", ["", "</article><article>"])
def test_a_header_keeps_the_title_and_lead_of_the_page_when_the_title_element_differs(heading, title, between):
    sections = f"<h2>Steps</h2>{PROSE}{between}<h2>Rinse the kettle</h2>{PROSE}"
    body = f"<header><h1>{heading}</h1><p>Do it monthly.</p></header>{MENU}<article>{sections}</article>"
    document = as_start(page(body, title=title)).document
    assert document.title == heading
    assert "Do it monthly." in document.markdown


def test_sections_after_the_article_and_tab_labels_stay():
    tabs = '<div class="nav" role="navigation"><div role="tablist"><button role="tab">Linux</button></div></div>'
    tabs += '<div class="tab-content"><div role="tabpanel">Run it.</div></div>'
    body = f"<main><article><h1>Kettle</h1>{PROSE}{tabs}</article><div><h2>Limits</h2><p>Two litres.</p></div></main>"
    markdown = as_start(page(body)).document.markdown
    assert "Linux" in markdown
    assert "Two litres." in markdown


def test_a_frameset_leads_to_its_frames_and_is_not_kept():
    fetched = Fetched(ROOT, b'<html><frameset><frame src="menu.html"><frame src="body.html"></frameset></html>')
    reading = as_start(fetched)
    assert (reading.kind, short(reading.sequence), reading.document) == ("hub", ["menu.html", "body.html"], None)


def test_links_are_spelt_as_linked_and_anchors_are_no_pages():
    hrefs = ["../b/", "../b/#options", "#options", "#/definitions/size", "", "mailto:a@b.test", "http://[", "?topic=2"]
    links = "".join(f'<a href="{href}">link</a> ' for href in hrefs)
    assert short(as_start(page(f"<h1>A</h1>{PROSE}<p>{links}</p>", "a/")).links) == ["b/", "a/?topic=2"]


def test_links_follow_the_base_element():
    reading = as_start(page(f'{MENU}<h1>A</h1><p>See <a href="cups">cups</a>.</p>', "a/b/", head='<base href="../">'))
    assert (listed(reading), short(reading.links)) == (["a/setup", "a/faq"], ["a/cups"])


def test_a_rendered_shell_lists_its_routes():
    fetched = page('<nav><a href="#/setup">Setup</a><a href="#/faq?id=top">FAQ</a></nav><h1>Home</h1><p>Hello.</p>')
    reading = as_start(replace(fetched, rendered=True))
    assert (listed(reading), reading.shell) == (["#/setup", "#/faq"], True)


@pytest.mark.parametrize(
    "step",
    [
        '<a rel="next" href="two">Cups</a>',
        '<a href="two">Next »</a>',
        '<div class="pager"><a href="two">Cups</a></div>',
    ],
)
def test_the_next_page_spends_no_depth(step):
    reading = as_start(page(f'<h1>One</h1>{PROSE}<p><a href="js">Next.js</a> <a href="more">Next steps</a></p>{step}'))
    assert (short(reading.sequence), short(reading.links)) == (["two"], ["js", "more"])


BOTH = page(
    '<header><ul><li>Care<ul class="dropdown" hidden><li><a href="descaling">Descaling</a></li></ul></li></ul></header>'
    f'{MENU}<main><h1>Kettle</h1><p>See <a href="cups">cups</a>.</p></main>',
    head='<link rel="next" href="two">',
)


@pytest.mark.parametrize(
    ("mode", "entries", "others"),
    [
        ("auto", ["setup", "faq", "descaling"], ["two", "cups"]),
        ("sidebar", ["setup", "faq"], []),
        ("navbar", ["descaling"], []),
    ],
)
def test_a_mode_keeps_to_its_menus(mode, entries, others):
    reading = as_start(BOTH, navigation=mode)
    assert (listed(reading), short(reading.sequence + reading.links)) == (entries, others)
    assert bool(profile_site(BOTH, replace(SOURCE, navigation=mode)).sitemaps) == (mode == "auto")


@pytest.mark.parametrize("mode", ["sidebar", "navbar"])
def test_a_mode_without_its_menu_follows_links_and_says_so(mode):
    fetched = page('<h1>Kettle</h1><p>See <a href="cups">cups</a>.</p>')
    [warning] = profile_site(fetched, replace(SOURCE, navigation=mode)).warnings
    assert f"no {mode} menu" in warning
    assert short(as_start(fetched, navigation=mode).links) == ["cups"]


def test_the_sources_selectors_replace_what_is_detected():
    fetched = page(
        f'{MENU}<p id="m"><a href="cups">Cups</a></p><main>Advert</main><div id="c">Real <b>new!</b> text</div>'
    )
    reading = as_start(fetched, selectors=Selectors(content="#c", menu="#m", remove="b"))
    assert listed(reading) == ["cups"]
    assert reading.document.markdown.strip().endswith("Real text")
    [warning] = profile_site(fetched, replace(SOURCE, selectors=Selectors(content="#typo"))).warnings
    assert "'#typo' matches nothing" in warning


@pytest.mark.parametrize("wrapper", ["<main>{}</main>", '<div class="has-sidebar">{}</div>', "{}"])
@pytest.mark.parametrize(
    "block",
    [
        '<section id="navigation"><h2>Navigation</h2><p><a href="a">Precious</a></p></section>',
        '<div class="section" id="footer"><h2>The footer</h2><p>Precious</p></div>',
        '<aside class="note"><p>Precious advice, with <a href="a">a link</a>, that runs on for a while.</p></aside>',
        '<div class="sidebar"><p>Precious</p></div>',
        '<div class="card"><div class="card-header"><a href="a">Precious</a></div></div>',
        '<div class="card"><div class="card-footer">Precious</div></div>',
        '<div class="search"><pre>Precious</pre></div>',
        '<ul><li><a href="a">Precious</a></li><li><a href="b">Second</a></li></ul>',
        "<p>Generated by the kettle, steam is Precious.</p><p>More follows.</p>",
        "<p>Copyright 2025 is the Precious line that a licence needs.</p><p>More follows.</p>",
    ],
)
def test_content_that_only_looks_like_furniture_stays(wrapper, block):
    markdown = as_start(page(MENU + wrapper.format(f"<h1>Kettle</h1>{PROSE}{block}"))).document.markdown
    assert "Precious" in markdown
    assert "FAQ" not in markdown


def test_furniture_without_names_is_learnt_from_what_repeats():
    def themed(name, text="Rinse it well."):
        middle = f"<h1>{name}</h1><h2>Synopsis</h2><p>{text}</p><p>All about {name} and how {name} are kept.</p>"
        return page(f"<div><b>Shed Works</b> since 1901</div><div>{middle}<p>Ring us on weekdays.</p></div>", name)

    samples = [themed(name) for name in ("cups", "lids", "pots", "jugs")]
    profile = profile_site(samples[0], SOURCE)
    assert profile.wants_samples
    profile = Profile.from_json(learn(profile, samples, SOURCE).to_json())
    markdown = read(themed("mugs"), profile, SOURCE).document.markdown
    assert markdown.split("\n\n")[:3] == ["# mugs", "## Synopsis", "Rinse it well."]
    assert "Ring us" not in markdown


def test_an_index_that_repeats_its_chapters_teaches_no_furniture():
    chapters = {name: f"<div><p>How {name} are washed.</p></div>" for name in ("cups", "lids", "pots")}
    samples = [page("".join(chapters.values())), *(page(text, name) for name, text in chapters.items())]
    profile = learn(profile_site(samples[0], SOURCE), [*samples, samples[0], samples[0]], SOURCE)
    assert read(samples[0], profile, SOURCE, offline=True).document.markdown.count("are washed") == 3


@pytest.mark.parametrize("prefix", ["/manual/", "../"])
def test_a_menu_that_pages_share_is_walked_once(monkeypatch, prefix):
    def showing(own):
        hrefs = ["./" if n == own and prefix == "../" else f"{prefix}{n}/" for n in range(300)]
        items = [f'<li><a href="{href}">Topic {n} {prefix}</a></li>' for n, href in enumerate(hrefs)]
        items.insert(own, f'<li><a href="#part">Part of {own}</a></li>')
        return page(f"<nav><ul>{''.join(items)}</ul></nav><main><h1>{own}</h1></main>", f"{own}/")

    walks = []
    monkeypatch.setattr(menus, "_walk", lambda *arguments, walk=menus._walk: walks.append(1) or walk(*arguments))
    readings = [read(showing(n), Profile(), SOURCE) for n in range(3)]
    assert len({reading.menu.digest for reading in readings}) == len(walks) == 1
    assert (len(readings[2].menu.entries), readings[2].links) == (300, ())


def test_a_menus_digest_depends_on_where_its_links_lead():
    def digest(path, menu=MENU):
        return read(page(f"{menu}<h1>Page</h1>", path), Profile(), SOURCE).menu.digest

    assert digest("a") == digest("b") == digest("c/d", MENU.replace('href="', 'href="../')) != digest("c/d")


@pytest.mark.parametrize(
    ("path", "candidates"),
    [
        ("setup", ["setup.md", "setup/index.md"]),
        ("setup/", ["setup/index.md", "setup.md"]),
        ("setup.html", ["setup.md", "setup.html.md"]),
        ("setup.md", []),
        ("view?topic=1", []),
    ],
)
def test_markdown_is_looked_for_beside_the_page(path, candidates):
    reading = read(page("<h1>Setup</h1>", path), Profile(), SOURCE)
    assert (short(reading.markdown_urls), reading.markdown_declared) == (candidates, False)


def test_declared_markdown_comes_first():
    head = '<link rel="alternate" type="text/markdown" href="raw/setup">'
    reading = read(page("<h1>Setup</h1>", "setup", head=head), Profile(), SOURCE)
    assert short(reading.markdown_urls[:1]) == ["raw/setup"]
    assert reading.markdown_declared


@pytest.mark.parametrize(
    ("variant", "used"),
    [
        (b"# Setup\n\n## Power\n\nPlug the *kettle* into the wall.", True),
        (b"<!doctype html><html><body>Setup Power Plug the kettle into the wall.</body></html>", False),
        (b"# Setup\n\n<Snippet file='power.mdx' />", False),
    ],
)
def test_a_variant_is_used_only_if_it_is_the_whole_page(variant, used):
    fetched = page('<h1>Setup</h1><h2 id="mains">Power</h2><p>Plug the kettle into the wall.</p>', "setup")
    reading = read(replace(fetched, variant=variant), Profile(), SOURCE)
    assert reading.from_markdown == used
    assert reading.document.sections[-1].anchor == "mains"


@pytest.mark.parametrize(
    ("url", "content_type", "body", "wanted"),
    [
        (ROOT + "a.md", "application/octet-stream", b"# Cups\n\nText.", "# Cups"),
        (ROOT + "a", "text/plain", b"# Cups\n\nText.", "# Cups"),
        (ROOT + "a.md", "text/markdown", b"<!DOCTYPE html><html><h1>Cups</h1></html>", "# Cups"),
        (ROOT + "a", "text/plain", b"Cups\n====\n\nText.", "# Cups"),
        (
            ROOT + "a.json",
            "application/json",
            b'{"openapi": "3.0.0", "info": {"title": "Cups"}, "paths": {}}',
            "# Cups",
        ),
        ("file:///notes/a.md", "text/html", "# Cups é".encode("utf-16"), "# Cups é"),
        ("file:///notes/a.txt", "", b"Cups \xe9", "Cups é"),
        ("file:///notes/a.html", "", b"<h1>Cups</h1><script></script>", "# Cups"),
    ],
)
def test_other_formats_are_known_by_type_name_and_body(url, content_type, body, wanted):
    assert wanted in read(Fetched(url, body, content_type), Profile(), SOURCE).document.markdown


@pytest.mark.parametrize(
    ("content_type", "body", "reason"),
    [
        ("text/html", b"%PDF-1.7 ...", "PDF that is damaged or cut short; get or export it again"),
        ("text/html", b"\x89PNG\r\n\x1a\n\0\0\0", "not a page"),
        ("application/json", b'{"error": 1}', "not a page"),
        ("text/css", b"p { color: red }", "not a page"),
    ],
)
def test_what_is_no_page_is_skipped_with_a_reason(content_type, body, reason):
    reading = read(Fetched(ROOT + "a", body, content_type), Profile(), SOURCE)
    assert (reading.kind, reading.reason) == ("skipped", reason)


def test_markdown_leads_on_by_its_links_but_not_by_its_examples():
    fetched = Fetched(ROOT + "a.md", b"[Cups](cups.md#size) `[x](no.md)`\n\n```\n[y](no.md)\n```", "text/markdown")
    assert short(read(fetched, Profile(), SOURCE).links) == ["cups.md"]


SEGMENTS = st.lists(st.sampled_from(["..", ".", "", "a", "b:c", "?x/y", "#/r", "%2e%2e", " ", "\\"])).map("/".join)


@given(SEGMENTS, SEGMENTS)
def test_shortcuts_in_resolving_change_no_address(path, href):
    base = urls.resolve(ROOT, f"x/y/{path}")
    assert Page(Fetched(base, b"")).resolve(href) == (urls.resolve(base, href) or "")


@given(
    st.lists(SEGMENTS, min_size=2, max_size=2), st.lists(st.sampled_from(["a", "./a", "../a", "../../a", "/a", "?a"]))
)
def test_a_remembered_menu_never_stands_for_one_that_leads_elsewhere(paths, hrefs):
    menu = "<nav>" + "".join(f'<a href="{href}">Topic</a>' for href in hrefs) + "</nav><h1>Page</h1>"
    for base in (urls.resolve(ROOT, f"x/{path}") for path in paths):
        entries = read(Fetched(base, menu.encode(), rendered=True), Profile(), SOURCE).menu.entries
        assert {entry.url for entry in entries} == {urls.resolve(base, href) for href in hrefs}


PIECES = ["<nav>", "</nav>", "<main>", "<ul><li>", '<a href="a">', '<a href="#/b">', "</a>", "<h1>", "</h1>", "text"]
PIECES += ["<!-- c -->", "<frameset>", '<div class="footer">', "</div>", "<table><td>", SCRIPT, '<base href="//[">']
PIECES += ["<x:y>", "<script>$docsify</script>", '<div id="swagger-ui">', "<meta http-equiv=refresh content=';'>"]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), min_size=1, max_size=4))
def test_any_markup_can_be_surveyed_and_read(bodies):
    samples = [Fetched(f"{ROOT}{n}", body.encode()) for n, body in enumerate(bodies)]
    profile = learn(profile_site(samples[0], SOURCE), samples, SOURCE)
    for sample in samples:
        reading = read(sample, profile, SOURCE)
        assert reading.kind != "page" or reading.document is not None


@pytest.mark.parametrize("opening", ["<nav>", "<header></header><nav>", "<site-frame><nav>"])
def test_a_page_may_leave_out_its_head_and_body_tags(opening):
    html = f"<!doctype html><title>Lids</title>{opening}<a href=setup>Setup</a></nav><main><h1>Lids</h1><p>Lift."
    reading = as_start(Fetched(ROOT, html.encode()))
    assert (listed(reading), reading.document.markdown) == (["setup"], "# Lids\n\nLift.\n")


@pytest.mark.parametrize("own", ['href="{}.html" class="active"', 'href="#" class="current"', 'href=""'])
def test_a_long_menu_is_walked_once_whichever_entry_is_marked(own, monkeypatch):
    def numbered(at):
        links = (own.format(n) if n == at else f'href="{n}.html"' for n in range(150))
        items = "".join(f"<li><a {link}>Part {n}</a></li>" for n, link in enumerate(links))
        return page(f"<nav><ul>{items}</ul></nav><main><h1>Part</h1><a href=more>More</a></main>", f"{at}.html")

    profile = profile_site(numbered(0), SOURCE)
    monkeypatch.delattr(menus, "_walk")
    reading = read(numbered(7), profile, SOURCE)
    assert (listed(reading), short(reading.links)) == ([f"{n}.html" for n in range(150)], ["more"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("css", ["p", ".lid", "b.no, p#top", "p[title='a,b']", "p:not(.no)", r"#\74op", "[title^=a]"])
def test_any_selector_matches_in_any_encoding(css, encoding):
    body = '<p class="lid" id="top" title="a,b">Lift.</p>'.encode(encoding)
    assert Page(Fetched(ROOT, body)).text(css) == "Lift."


LINKS = "".join(f'<li><a href="{name}">Chapter {name}</a></li>' for name in "abcde")
ARROWS = "".join(f'<td>[<a href="{name}">Chapter {name}</a>]</td>' for name in "abc")
LANGUAGES = '<a href="../en/"> en </a> | <a href="../pt-br/">pt-br</a>'


@pytest.mark.parametrize(
    "body",
    [
        f'<table class="header"><tr>{ARROWS}</tr></table><h1>Lids</h1>{PROSE}',
        f"<h1>Lids</h1><table><tr><td><b>Menu</b><ul>{LINKS}</ul></td><td>{PROSE}</td></tr></table>",
        f"<h1>Lids</h1><div><p><span>Available languages:</span> {LANGUAGES}</p></div>{PROSE}",
        f'<h1>Lids</h1><div><a href="#page"><img alt="top" src="up.gif"></a></div>{PROSE}',
        f'<h1>Lids</h1><p><a href="#">↑ Back to top</a></p>{PROSE}',
    ],
)
def test_the_furniture_of_hand_written_manuals_goes(body):
    assert as_start(page(body)).document.markdown == f"# Lids\n\n{PROSE[3:-5]}\n"


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        (f"<table><tr><td><ul>{LINKS}</ul></td><td>Read these first.</td></tr></table>", "[Chapter e]"),
        ('<p>Set <a href="attributes/id/">id</a> and <a href="attributes/name/">name</a>.</p>', "[id]"),
        ('<ul><li><p><a href="#top">top</a></p></li></ul>', "[top]"),
        ('<aside class="footnote"><a href="#mark">1</a><p>Or warm.</p></aside>', "Or warm."),
        ('<aside role="note"><a href="lids">Read about lids</a> first.</aside>', "Read about lids"),
    ],
)
def test_content_that_resembles_it_stays(body, kept):
    assert kept in as_start(page(f"<h1>Lids</h1>{PROSE}{body}{PROSE}")).document.markdown


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ('add("../lids/index.html")', "needs_browser"),
        ("fetch(root + 'contents.json').then(show)", "needs_browser"),
        ('$(".copy").html("https://elsewhere.test/a.html")', "page"),
        ('<!doctype html><a href="a.html">Home</a>', "page"),
    ],
)
def test_a_start_page_that_leads_nowhere_is_judged_by_its_scripts(code, kind):
    start = page(f'<h1>Kettle</h1>{PROSE}<script src="jquery.js"></script>{SCRIPT}')
    assert short(read(start, profile_site(start, SOURCE), SOURCE).wanted) == ["app.js"]
    assert as_start(replace(start, attachments={f"{ROOT}app.js": code.encode()})).kind == kind


@pytest.mark.parametrize("added", [f'<div class="guides"><ul>{LINKS}</ul></div>', f"<nav><ul>{LINKS}</ul></nav>"])
def test_a_publishers_menu_inside_asciidoctors_content_is_a_menu(added):
    own = f'<div class="paragraph">{PROSE}</div><div class="ulist"><ul>{LINKS.replace("Chapter", "See")}</ul></div>'
    head = '<meta name="generator" content="Asciidoctor 2.0">'
    reading = as_start(page(f'<div id="content">{added}{own}</div>', head=head))
    assert listed(reading) == list("abcde")
    assert ("Chapter" in reading.document.markdown, "See e" in reading.document.markdown) == (False, True)


def test_a_drop_down_of_pages_is_followed():
    choices = '<select><option value="lids/index.html">Lids<option value="cups/">Cups<option value="dark">Dark</select>'
    assert short(as_start(page(f"{choices}<h1>Kettle</h1>{PROSE}")).links) == ["lids/index.html", "cups/"]


@pytest.mark.parametrize(
    ("title", "version"), [("Kettle 15.2 Documentation", "15.2"), ("Kettle v2.0", "2.0"), ("Kettle 3 Manual", "")]
)
def test_a_docbook_manual_states_its_version_in_its_title(title, version):
    signature = '<meta name="generator" content="DocBook XSL Stylesheets">'
    home = page('<div class="book"><div class="titlepage">Kettle</div></div>', title=title, head=signature)
    chapter = page(PROSE, "a.html", title="Step 1.2", head=f'{signature}<link rel="home" href="./" title="{title}">')
    assert [profile_site(start, SOURCE).version for start in (home, chapter)] == [version, version]
