"""A page is judged by what it holds, whatever it is called."""

from string import ascii_uppercase

import pytest

from docspider.config.model import Source
from docspider.navigation import Profile, Scope, read
from docspider.records import Fetched

ROOT = "https://kettle.test/manual/"
SOURCE = Source(name="kettle", url=ROOT)
PROFILE = Profile(scope=Scope((ROOT,), start=ROOT))
SENTENCE = "Water boils sooner on a mountain than at the sea, so tea is weaker up there. "
PROSE = f"<p>{SENTENCE * 15}</p>"
SCRIPT = '<script src="app.js"></script>'
LETTERS = ascii_uppercase[:12]
NUMBERED = "<pre>" + "".join(f'<span id="line-{n}">boil({n})</span>\n' for n in range(1, 20)) + "</pre>"


def reading_of(body, path="x.html", *, title="Kettle", head="", profile=PROFILE):
    html = f"<html><head><title>{title}</title>{head}</head><body>{body}</body></html>"
    return read(Fetched(ROOT + path, html.encode()), profile, SOURCE)


def each(template):
    return "".join(template.format(letter) for letter in LETTERS)


@pytest.mark.parametrize(
    ("reason", "body", "path"),
    [
        ("source listing", f"<h1>kettle</h1>{NUMBERED}", "x.html"),
        ("source listing", "<h1>Source: lid.js</h1><pre>boil()\npour()</pre>", "source/lid.js.html"),
        ("generated index", "<h1>Words</h1>" + each('<h2>{0}</h2><p><a href="p.html#{0}">{0}word</a></p>'), "x.html"),
        ("generated index", "<h1>Index</h1><ul>" + each('<li>{0}word <a href="p.html#{0}">Lids</a></li>'), "x.html"),
        ("generated index", '<h1>All members of Lid</h1><ul><li><a href="lid.html#shut">shut</a>()</ul>', "x.html"),
        ("search page", f'<h1>Your search found <b class="results"></b></h1>{SCRIPT}', "Search.htm"),
        ("search page", f'<h1>Search</h1><form><input name="q"></form><p>Type a word.</p>{SCRIPT}', "find.html"),
        ("menu frame", "<h1>Kettle</h1>" + each('<p><a href="{0}.html" target="main">Part {0}</a></p>'), "x.html"),
        ("menu frame", '<base target="_parent"><h1>Classes</h1>' + each('<p><a href="{0}">Class{0}</a></p>'), "x.html"),
        ("menu frame", f'<nav>{each("<a href={0}>{0}x</a>")}</nav><h1>Kettle</h1><iframe src="a"></iframe>', "x.html"),
        ("search page", '<p>Enter a word.</p><script src="site_search.js"></script>', "ftsearch.htm"),
        ("generated index", "<h3>Index</h3>" + each('{0}word <a href="p.html#{0}">1.2</a><br>' * 3), "x.html"),
        (
            "generated index",
            f'<h1>Index of values</h1><dl><dt><a href="p.html#a">a</a><dd>{SENTENCE * 4}</dl>',
            "x.html",
        ),
        ("tag page", "<h1>Categories</h1><ul></ul>", "categories/"),
        ("embedded player", '<video src="a.mp4"></video><p>Your browser cannot play this.</p>', "x.html"),
        ("tag page", f'<h1>Lids</h1><h2><a href="../../a.html">Hinges</a></h2><p>{SENTENCE}</p>', "tags/lids/"),
    ],
)
def test_junk_is_not_stored_unless_it_is_asked_for_by_name(reason, body, path):
    reading = reading_of(body, path)
    assert (reading.reason, reading.document) == (reason, None)
    assert reading_of(body, path, profile=Profile()).document


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (f"<h1>Boiling</h1>{PROSE}{NUMBERED}", "x.html"),
        (f"<h1>Boiling</h1>{NUMBERED}", "examples/boil.html"),
        ("<h1>Changes</h1><pre>1.0 The lid closes.</pre>", "x.html"),
        ("<h1>Glossary</h1>" + each(f'<h2>{{0}}</h2><p><a href="p.html#{{0}}">{{0}}word</a> {SENTENCE}</p>'), "x.html"),
        ("<h1>Commands</h1><ul>" + each('<li><a href="{0}.html">{0}boil</a> heats the water</li>'), "x.html"),
        ("<h1>Commands</h1><ul>" + each('<li><a href="all.html#{0}">{0}boil</a></li>' * 4), "x.html"),
        (each('<p><a href="https://files.test/{0}">Form {0}</a></p>'), "x.html"),
        ("<pre>NAME smtp-source, a test client</pre>", "smtp-source.1.html"),
        (f"<h1>Search</h1>{PROSE}{SCRIPT}", "x.html"),
        ('<h1>Descaling</h1><video src="a.mp4"></video>', "x.html"),
        (f'<h1>The if tag</h1><p>{SENTENCE * 2} See <a href="else.html">else</a>.</p>', "tags/if.html"),
    ],
)
def test_a_page_that_resembles_junk_is_stored(body, path):
    assert reading_of(body, path).kind == "page"


def test_a_front_page_of_links_alone_is_a_page():
    body = each('<p><a href="{0}.html">Part {0}</a></p>')
    assert [reading_of(body, path).kind for path in ("parts/index.html", "left.html")] == ["page", "hub"]


def test_an_index_still_leads_to_its_pages():
    reading = reading_of("<h1>Index</h1>" + each('<h2>{0}</h2><p><a href="{0}.html">{0}word</a></p>'))
    assert (reading.kind, len(reading.links), reading.menu.entries) == ("hub", 12, ())


def test_a_menu_may_list_a_page_that_is_named_like_a_file_but_a_file_is_no_page():
    scope = PROFILE.scope
    assert [scope.rejects(ROOT + name, listed=True) for name in ("List.map", "lamp.json")] == ["", ""]
    assert reading_of("<h1>List.map</h1><p>Maps a list.</p>", "List.map").kind == "page"
    assert read(Fetched(ROOT + "setup.py", b"boil()", "text/plain"), PROFILE, SOURCE).kind == "skipped"


def test_an_anchor_that_begins_with_a_slash_is_no_route():
    menu = '<nav><a href="#/">Toggle</a><a href="#/users">Users</a><a href="a.html">A</a></nav>'
    body = f'{menu}<h1>API</h1>{PROSE}<h2 id="/users">Users</h2><a href="#/schemas/User">User</a>{SCRIPT}'
    reading = reading_of(body)
    assert (reading.kind, reading.links) == ("page", ())
    assert [entry.url for entry in reading.menu.entries] == [ROOT + "a.html"]
    assert reading_of(body, "x.html#/users").redirect == ROOT + "x.html"


def test_arrows_are_steps_and_a_page_of_links_gives_the_tree():
    pager = (
        '<div class="header"><a href="a.html">&lt;&lt;</a><a href="top.html">Top</a><a href="b.html">&gt;&gt;</a></div>'
    )
    chapters = each('<li><a href="{0}.html">Part {0}</a><ul><li><a href="{0}1.html">More</a></li></ul></li>')
    reading = reading_of(f"{pager}<h1>Contents</h1><ul>{chapters}</ul>", title="Contents")
    assert [(e.level, e.title) for e in reading.menu.entries[:3]] == [(0, "Contents"), (1, "Part A"), (2, "More")]
    assert {ROOT + "a.html", ROOT + "b.html"} <= set(reading.sequence)
    assert not any(">" in entry.title for entry in reading.menu.entries)


def test_a_link_that_opens_a_page_in_a_frame_leads_to_that_page():
    assert reading_of('<h1>Lids</h1><p>See <a href="index.html?use/a.html">this</a>.</p>').links == (
        ROOT + "use/a.html",
    )


@pytest.mark.parametrize(("canonical", "kind"), [("lids/2.0/a.html", "skipped"), ("lids/1.0/a.html", "page")])
def test_an_older_version_deep_in_the_scope_is_known_by_its_canonical_address(canonical, kind):
    head = f'<link rel="canonical" href="{ROOT}{canonical}">'
    assert reading_of(f"<h1>Lids</h1>{PROSE}", "lids/1.0/a.html", head=head).kind == kind


def listed(title, body):
    entries = each('<li><a href="{0}.html">Part {0}</a></li>') + f'<li><a href="x.html">{title or "Index"}</a></li>'
    body = f'<nav class="sidebar"><ul>{entries}</ul></nav><main><h1>{title}</h1>{body}</main>'
    return reading_of(body, title=f"{title or 'Index'} - Kettle.js", head=SCRIPT)


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Building from source: Linux", "<pre>make install</pre>"),
        ("Data source for Node.js", "<p>Configure it so.</p><pre>new Source()</pre>"),
        ("Remove all team members", f'{PROSE}<ul><li>First <a href="a.html#x">export</a> them.</li></ul>'),
        ("Index settings", "<ul>" + each('<li><a href="a.html#{0}">{0}size</a> is 30 by default</li>') + "</ul>"),
        ("Glossary", each('<h2>{0}</h2><p><a href="a.html#{0}">{0}term of the kettle</a> is a part.</p>')),
        ("Search", '<p>Press F3 to search.</p><div id="search-tips"><p>Stars match anything.</p></div>'),
        ("Admin - Search", f'<p>{SENTENCE * 5}</p><input type="checkbox" disabled> Enable it'),
        ("Downloads", each('<p><a href="{0}.zip" target="blank">Kettle {0}</a></p>')),
        ("Log in", '<p>Enter your password as shown.</p><input type="password">'),
        ("Accounts", '<p>Log in as shown.</p><form><input type="password" disabled></form>'),
        ("File not found", "<p>This error means that the path is wrong.</p>"),
    ],
)
def test_a_topic_that_the_menu_lists_is_stored_whatever_its_title(title, body):
    assert listed(title, body).kind == "page"


@pytest.mark.parametrize(
    ("title", "body", "reason"),
    [
        ("Index", "<ul>" + each('<li>{0}word of some length <a href="p.html#{0}">1</a></li>'), "generated index"),
        ("Functions", each('<h3>{0}</h3><p><a href="p.html#{0}">{0}function</a></p>'), "generated index"),
        ("Search", '<p>Type a word.</p><input name="q"><div id="results"></div>', "search page"),
        ("", "<p>Kettle, the fast boiler</p>" + each('<a href="index-{0}.html">{0}</a> '), "generated index"),
        ("Source of lid.c", NUMBERED, "source listing"),
        ("Log in", '<form><input type="password"></form>', "login required"),
    ],
)
def test_a_menu_does_not_save_true_junk(title, body, reason):
    assert listed(title, body).reason == reason


def test_printed_line_numbers_and_a_tags_title_mark_junk_at_any_address():
    code = "\n".join(f"{n:4} boil();" for n in range(1, 30))
    assert reading_of(f"<h1>lid.c</h1><pre>{code}</pre>", title="lid.c").reason == "source listing"
    assert reading_of('<h1>Tag: lids</h1><ul><li><a href="a.html">Hinges</a></li></ul>').reason == "tag page"
