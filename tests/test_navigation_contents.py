"""A start page without a side menu leads to the site's contents, in whatever form the site keeps them."""

import json
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starting import read_start

from docspider.config.model import Source
from docspider.navigation import datafiles, literals, read, read_listing
from docspider.records import Fetched

ROOT = "https://kettle.test/help/"
START = ROOT + "use/boil.html"
TREE = "Use -> use/index.html\n  Boil -> use/boil.html\n  Pour -> use/pour.html\nCare -> care/index.html\n"
LIST = (
    '<ul><li><a href="use/index.html">Use</a><ul><li><a href="use/boil.html">Boil</a></li>'
    '<li><a href="use/pour.html">Pour</a></li></ul></li><li><a href="care/index.html">Care</a></li></ul>'
)
NESTED = [
    {
        "title": "Use",
        "url": "use/index.html",
        "children": [{"title": "Boil", "url": "use/boil.html"}, {"title": "Pour", "url": "use/pour.html#top"}],
    },
    {"title": "Care", "url": "care/index.html"},
]
FLAT = [("1", "#", "Use", "use/index"), ("4", "#", "Care", "care/index"), ("2", "1", "Boil", "use/boil")]
FLAT += [("3", "1", "Pour", "use/pour")]
XML = (
    '<toc><book name="Use" url="use/index.html"><item name="Boil" url="use/boil.html"/>'
    '<item name="Pour" url="use/pour.html"/></book><item name="Care" url="care/index.html"/></toc>'
)
FORMS = {
    "json": json.dumps(NESTED),
    "script": "/* it's data */ var tree = " + json.dumps(NESTED).replace('"title"', "title").replace('"', "'"),
    "json in a string": f"load({json.dumps(json.dumps(NESTED))})",
    "arrays": "t = [['Use', 'use/index.html', [['Boil', 'use/boil.html'], ['Pour', 'use/pour.html']]], "
    "['Care', 'care/index.html']]",
    "parents": json.dumps(
        [{"id": id_, "parent": up, "text": text, "a_attr": {"href": f"{href}.html"}} for id_, up, text, href in FLAT]
    ),
    "from the root": json.dumps(NESTED).replace('"url": "', '"url": "/'),
    "from the file": json.dumps(NESTED).replace('"url": "', '"url": "../'),
    "xml": XML,
    "xml in a string": f"buffer = {json.dumps(XML)}",
    "written markup": f"document.write('{LIST[:43]}'); document.write('{LIST[43:]}');",
}


def start(head="", files=None, *, body="", url=START, asked=None):
    html = f"<html><head><title>Boil</title>{head}</head><body>{body}<h1>Boil</h1><p>Fill it first.</p></body></html>"
    files = {ROOT + name: text for name, text in (files or {}).items()}
    return read_start(Fetched(url, html.encode()), Source(name="kettle", url=url), files, asked)


def outline(reading):
    entries = reading.menu.entries
    return "".join(f"{'  ' * entry.level}{entry.title} -> {entry.url.removeprefix(ROOT)}\n" for entry in entries)


@pytest.mark.parametrize("form", FORMS)
def test_a_data_file_gives_the_scope_the_tree_and_the_titles(form):
    profile, reading = start('<script src="../js/stuff.js"></script>', {"js/stuff.js": FORMS[form]})
    assert (profile.scope.prefixes, outline(reading)) == ((ROOT,), TREE)
    assert (reading.kind, reading.shell) == ("page", True)  # so that a refresh reads the file again


@pytest.mark.parametrize(
    ("head", "files"),
    [
        ('<meta name="menu" content="../toc.html">', {"toc.html": LIST}),
        ('<script>tree.load("../_toc.json")</script>', {"_toc.json": FORMS["json"]}),
        ('<script src="../js/app.js"></script>', {"js/app.js": "get(root + 'toc.xml')", "toc.xml": XML}),
        ("", {"index.html": '<frameset><frame src="left.html"></frameset>', "left.html": LIST}),
        ("", {"index.html": '<script src="tree.js"></script>', "tree.js": FORMS["script"]}),
    ],
)
def test_the_contents_are_found_through_the_files_that_name_them(head, files):
    profile, reading = start(head, files)
    assert (profile.scope.prefixes, outline(reading)) == ((ROOT,), TREE)


def test_branches_in_further_files_take_their_places_and_a_loop_ends():
    files = {
        "toc.xml": '<toc><book name="Use" url="use/index.html" src="a.xml"/>'
        '<i name="Care" url="care/index.html"/></toc>',
        "a.xml": '<toc><i name="Boil" url="use/boil.html" src="toc.xml"/><i name="Pour" url="use/pour.html"/></toc>',
    }
    assert outline(start('<meta name="menu" content="../toc.xml">', files)[1]) == TREE


def test_the_pages_own_entry_shows_how_addresses_are_abbreviated():
    data = json.dumps([{"id": name, "title": name.title(), "parts": [{"id": "x"}]} for name in ("boil", "pour", "dry")])
    reading = start('<script src="sidebar.js"></script>', {"use/sidebar.js": data})[1]
    assert outline(reading) == "Boil -> use/boil.html\nPour -> use/pour.html\nDry -> use/dry.html\n"


@pytest.mark.parametrize(
    ("front", "scope"),
    [
        ('<p>Learn to <a href="use/boil.html">boil</a>.</p>', ROOT),
        ('<p>One of our manuals is about <a href="use/index.html">use</a>.</p>', ROOT + "use/"),
    ],
)
def test_a_front_page_above_widens_the_scope_only_if_it_lists_the_topic(front, scope):
    profile, reading = start(files={"index.html": front})
    assert profile.scope.prefixes == (scope,)
    assert (ROOT + "index.html" in reading.sequence) == (scope == ROOT)


def test_a_list_of_the_pages_own_sections_is_no_side_menu():
    outline_ = '<nav class="toc"><a href="#a">A</a><a href="boil.html#b">B</a><a href="../">Top</a></nav>'
    reading = start('<script src="../toc.js"></script>', {"toc.js": FORMS["json"]}, body=outline_)[1]
    assert outline(reading).startswith(TREE)


def test_a_few_related_topics_hide_no_contents_file():
    related = '<nav><a href="pour.html">Pour</a><a href="index.html">Use</a></nav>'
    assert outline(start('<script src="../toc.js"></script>', {"toc.js": FORMS["json"]}, body=related)[1]) == TREE


def test_a_page_with_a_side_menu_asks_for_nothing_and_no_page_asks_another_site():
    asked = []
    menu = "".join(f'<li><a href="{name}.html">{name}</a></li>' for name in "abcdefghijk")
    start('<script src="toc.js"></script>', body=f"<nav>{menu}</nav>", asked=asked)
    start('<script src="app.js"></script>', body=f"<nav>{LIST}</nav>", asked=asked)
    assert asked == []
    start('<script src="https://elsewhere.test/toc.js"></script><script src="jquery.js"></script>', asked=asked)
    assert asked == [ROOT + "use/index.html", ROOT + "index.html", "https://kettle.test/index.html"]


def test_a_stored_start_page_is_read_again_without_the_site():
    profile, _ = start()
    stored = Fetched(START, b'<script src="toc.js"></script><h1>Boil</h1><p>Fill it.</p>')
    assert "Fill it." in read(stored, profile, Source(name="kettle", url=START), offline=True).document.markdown


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("data/search.json", b'{"docs": [{"location": "use/boil.html#a"}, {"location": "care/"}]}'),
        ("s/i.json", rb'[{"url": "use/boil.html", "text": "<a href=\"../x.html\">"}, {"url": "care/"}]'),
        ("a/b/index.js", b'var list = ["use/boil.html@@@Boil", "care/index.html@@@Care"]'),
        ("data/topics.js", json.dumps(json.dumps([{"relUrl": "use/boil.html"}, {"relUrl": "care/"}])).encode()),
        ("data/search.xml", b'<urls><url source="../use/boil.html"/><url source="../care/index.html"/></urls>'),
        (
            "objects.inv",
            b"# Sphinx inventory version 2\n#\n#\n#\n"
            + zlib.compress(b"boil std:doc -1 use/boil.html B\nf py:function 1 x.html#$ -\ncare std:doc -1 care/ C\n"),
        ),
    ],
)
def test_a_search_index_of_any_make_lists_its_pages(name, body):
    pages = read_listing(body, ROOT + name, start=START).pages
    assert [url.removesuffix("index.html") for url in pages] == [START, ROOT + "care/"]


def test_a_numbered_part_of_an_index_leads_to_the_next():
    listing = read_listing(b'define({"../use/boil.html": 0})', ROOT + "Data/Url_Chunk0.js", start=START)
    assert (listing.pages, listing.sitemaps) == ((START,), (ROOT + "Data/Url_Chunk1.js",))


PIECES = [
    *"[]{}():,\"'`\\<>",
    "url",
    "id",
    "parent",
    "level",
    '"a.html"',
    '"/"',
    "1",
    "²",
    "\\ud800",
    "<a href='a'>",
    "/*",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_can_be_read_as_data(text):
    for record in datafiles.records_in(literals.parse(text), file_name="toc.js", own_page="a.html"):
        url = datafiles.resolve(ROOT, record.href)
        assert not url or url.startswith("http")
        record.title.encode()


def test_each_part_of_a_site_may_name_a_menu_of_its_own():
    head = '<meta name="parts" content="../toc.html"><meta name="pages" content="toc.html">'
    parts = '<ul><li><a href="use/boil.html">Use</a></li><li><a href="care/index.html">Care</a></li></ul>'
    profile, _ = start(head, {"toc.html": parts, "use/toc.html": LIST.replace("use/", "").replace("care/index", "dry")})
    assert profile.scope.prefixes == (ROOT,)
    care = Fetched(ROOT + "care/index.html", f"{head}<h1>Care</h1><p>Dry it.</p>".encode())
    assert ROOT + "care/toc.html" in read(care, profile, Source(name="kettle", url=START)).sequence


@pytest.mark.parametrize("text", ['[{url:"' + "a/" * 200_000 + '.x"}]', '"' + '\\"' * 200_000], ids=["path", "string"])
def test_an_endless_value_lists_nothing_and_does_not_stall_the_parser(text):
    assert not any(record.href for record in datafiles.records_in(literals.parse(text)))
