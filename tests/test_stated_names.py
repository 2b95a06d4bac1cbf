"""The names that a site's own indexes state: reading them, ranking them and keeping them."""

import json
import zlib

import pytest
from commands import ask, run
from hypothesis import given, settings
from hypothesis import strategies as st
from inprocess import Store
from loopback import Reply, page

from docspider import Knowledge, NotStoredError
from docspider.errors import ConversionError
from docspider.navigation import read_listing, read_name_index
from docspider.records import Fetched

SITE = "https://docs.example/api/"
LINK = '<a href="lamp.html#x1">{}</a>'


def inventory(*lines):
    return b"# Sphinx inventory version 2\n#\n#\n#\n" + zlib.compress("\n".join(lines).encode())


@pytest.mark.parametrize(
    "line",
    [
        f"<dl><dt>{LINK.format('dim_all(int)')} - Method in <a href='other.html'>Lamp</a></dt></dl>",
        f"<ul><li>{LINK.format('dim_all() (in module lamp)')}</li></ul>",
        f"<dl><dt>dim_all configuration parameter, {LINK.format('Dimming')}</dt></dl>",
        f"<dl><dt>dim_all</dt><dd><p>{LINK.format('Dimming')}</p></dd></dl>",
        f"<dl><dt><a name='d' href='#d'>dim_all</a></dt><dd><ul><li>{LINK.format('Lamp: dim_all')}</ul></dd></dl>",
        f"<table><tr><td>dim_all</td><td>{LINK.format('Lamp')}</td></tr></table>",
        f"<div>A<br><code>dim_all</code> {LINK.format('3.2')}<br></div>",
    ],
)
def test_a_line_of_an_index_page_states_its_name(line):
    around = (
        '<p>Next: <a rel="next" href="b.html#b">B</a><p><a href="#A">A</a><p><a href="https://else.example/">Us</a>'
    )
    fetched = Fetched(f"{SITE}genindex.html", f"<html><body>{around}{line}</body></html>".encode())
    assert read_name_index(fetched).names == (("dim_all", f"{SITE}lamp.html", "x1"),)


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "dim()", "parent": "Lamp", "url": "lamp.html#x1"},
        {"title": "dim", "id": "Lamp.dim()", "url": "/lamp.html#x1"},
        {"lamp.html#x1": {"name": "Lamp.dim"}},
    ],
)
def test_a_search_index_states_the_entries_that_are_named_like_code(entry):
    text = "var data = " + json.dumps([entry, {"title": "Getting started", "url": "start.html"}])
    listing = read_listing(text.encode(), f"{SITE}search-data.js", start=f"{SITE}start.html")
    assert listing.names == (("Lamp.dim", f"{SITE}lamp.html", "x1"),)


def test_a_numbered_script_states_names_and_leads_to_the_next():
    script = b"var searchData=[['dim_0',['dim',['../lamp.html#x1',1,'Lamp::dim()'],['../oil.html#x2',1,'Oil::dim()']]]]"
    index = read_name_index(Fetched(f"{SITE}search/all_9.js", script))
    assert index.names == (("Lamp::dim", f"{SITE}lamp.html", "x1"), ("Oil::dim", f"{SITE}oil.html", "x2"))
    assert index.sitemaps == (f"{SITE}search/all_a.js",)
    assert not read_name_index(Fetched(f"{SITE}search/all_a.js", page("Not found", "a.html").encode())).sitemaps


def test_an_inventory_states_its_objects_but_not_its_labels():
    body = inventory("lamp.dim py:function 1 lamp.html#$ -", "intro std:label -1 a.html#$ A", "a std:doc -1 a.html A")
    listing = read_listing(body, f"{SITE}objects.inv")
    assert (listing.names, listing.pages) == ((("lamp.dim", f"{SITE}lamp.html", "lamp.dim"),), (f"{SITE}a.html",))


def test_an_inventory_that_is_cut_short_or_too_large_is_an_error_and_not_a_shorter_list():
    body = inventory(*(f"lamp{n} py:function 1 lamp.html#$ -" for n in range(500)))
    with pytest.raises(ConversionError, match="cut short"):
        read_listing(body[:-100], f"{SITE}objects.inv")
    with pytest.raises(ConversionError, match="larger than 5,000 bytes"):
        read_listing(body, f"{SITE}objects.inv", max_size=5000)


@settings(max_examples=40)
@given(st.text(), st.text("ab./:#?[%\\ \n"))
def test_any_entry_is_left_out_or_names_a_place_on_the_site(name, href):
    script = json.dumps([{"name": f"a_{name}", "url": f"{href}.html"}]).encode()
    html = f'<p><a href="{href}">{name}</a>'.encode(errors="replace")
    for url, body in (("all_0.js", script), ("genindex.html", html)):
        for stated, address, anchor in read_name_index(Fetched(SITE + url, body)).names:
            assert address.startswith("https://docs.example/") and (stated + anchor).isprintable()


def publish(site, anchor="x1", word="Softens"):
    """Only the index knows `soften_all`, and where `dim_all` is defined. It misses `dark_all` by a section."""
    menu = ["index.html", "lamp.html", "genindex.html"]
    site["/m/index.html"] = page("Lamps", '<h2 id="dim_all">dim_all</h2><p>In short.</p>', menu)
    text = f'<h2 id="x1">Less light</h2><p>{word} each lamp.</p><h2 id="x2">dark_all</h2><p>Darkens them.</p>'
    text += '<h2 id="x3">Lamp_Kind</h2><pre>enum { LAMP_OIL }</pre><h3 id="oil">LAMP_OIL</h3><p>Burns.</p>'
    site["/m/lamp.html"] = page("Light", text, menu)
    site["/m/genindex.html"] = page("Index", '<p><a href="genindex-S.html">S</a><p><a href="lamp.html#x3">LAMP_OIL</a>')
    names = ("soften_all", "dim_all", "dark_all", "Lamps", "lamp.Shade.tilt")
    site["/m/genindex-S.html"] = page("S", "".join(f'<p><a href="lamp.html#{anchor}">{it}</a></p>' for it in names))


def place(name, home=None):
    with Knowledge(home, offline=True) as knowledge:
        url = knowledge.read(name).url
        assert knowledge.search(name)[0].url.startswith(url)
        return url.rpartition("/")[2]


def test_a_stated_name_is_read_searched_and_listed(site, home):
    publish(site)
    store = Store(home, site.url("/m/index.html"))
    store.crawl()
    assert set(store.pages()) == {"/m/index.html", "/m/lamp.html"}
    for name in ("soften_all", "dim_all", "Shade::tilt"):
        assert place(name) == "lamp.html#x1"
    assert place("dark_all") == "lamp.html#x2"
    assert place("LAMP_OIL") == "lamp.html#x3"
    assert place("Lamps") == "index.html"  # a plain word in an index may be only a mention
    with Knowledge(offline=True) as knowledge:
        assert [it.name for it in knowledge.names("soften*")] == ["soften_all"]
        assert not knowledge.query("soften_all").unknown_words
        with pytest.raises(NotStoredError):
            knowledge.read("Wick.tilt")


def test_stated_names_last_as_long_as_their_pages(site, home, tmp_path):
    publish(site)
    store = Store(home, site.url("/m/index.html"))
    store.crawl()
    store.crawl()
    assert [seen.path for seen in site.requests].count("/m/genindex-S.html") == 1
    publish(site, word="Lowers")
    site["/m/genindex-S.html"] = Reply(status=503)
    assert store.crawl().ok
    assert place("soften_all") == "lamp.html#x1"
    publish(site, "x2")
    store.crawl()
    assert place("soften_all") == "lamp.html#x2"
    ask("undo", "docs", "--json")
    assert place("soften_all") == "lamp.html#x1"
    run("reindex")
    assert place("soften_all") == "lamp.html#x1"
    ask("export", "docs", "--output", pack := str(tmp_path / "docs.pack"), "--json")
    ask("remove", "docs", "--yes", "--json")
    assert b"soften_all" not in store.everything()
    ask("import", pack, "--json")
    assert place("soften_all") == "lamp.html#x1"


def asked_for_indexes(site, store, **switches):
    before = len(site.requests)
    assert store.crawl(**switches).ok
    return [seen.path for seen in site.requests[before:] if "genindex" in seen.path]


@pytest.mark.parametrize(("status", "is_asked_again"), [(503, True), (403, False), (404, False)])
def test_an_index_that_failed_is_asked_for_only_along_with_pages(site, home, status, is_asked_again):
    publish(site)
    site["/m/genindex.html"] = Reply(status=status)
    store = Store(home, site.url("/m/index.html"))
    store.crawl()
    assert not asked_for_indexes(site, store, refresh=False)
    assert bool(asked_for_indexes(site, store)) == is_asked_again


@pytest.mark.parametrize("failure", [Reply(status=503), page("Down for maintenance", "<p>Back soon.</p>")])
def test_an_index_that_missed_a_change_keeps_its_names_and_catches_up(site, home, failure):
    publish(site)
    store = Store(home, site.url("/m/index.html"))
    store.crawl()
    publish(site, word="Lowers")
    site["/m/genindex-S.html"] = failure
    store.crawl()
    assert place("soften_all") == "lamp.html#x1"
    publish(site, "x2", word="Lowers")
    assert asked_for_indexes(site, store) == ["/m/genindex-S.html"]
    assert place("soften_all") == "lamp.html#x2"


def test_names_outlast_a_long_pause_between_crawls(site, home):
    publish(site)
    store = Store(home, site.url("/m/index.html"), ttl=1e-6)
    store.crawl()
    assert not asked_for_indexes(site, store)
    assert place("soften_all") == "lamp.html#x1"


def test_names_go_with_the_part_of_the_index_that_stated_them(site, home):
    publish(site)
    store = Store(home, site.url("/m/index.html"))
    store.crawl()
    publish(site, word="Lowers")
    site["/m/genindex.html"] = page("Index", '<p><a href="lamp.html#x3">LAMP_OIL</a>')
    store.crawl()
    with pytest.raises(NotStoredError):
        place("soften_all")


def test_an_open_reader_follows_an_inventory_that_lists_no_page_and_changes_alone(site, home):
    publish(site)
    site["/m/index.html"] = page("Lamps", "<p>Made with mkdocstrings.</p>", ["index.html", "lamp.html"])
    store = Store(home, site.url("/m/index.html"))
    with Knowledge(offline=True) as knowledge:
        for anchor in ("", "x1", "x2", ""):
            listed = inventory(f"lamp.lower py:function 1 lamp.html#{anchor} -")
            site["/m/objects.inv"] = Reply(listed) if anchor else Reply(status=404)
            assert store.crawl().ok
            assert [it.url.partition("#")[2] for it in knowledge.names("lamp.low*")] == [anchor] * bool(anchor)


def test_an_index_of_variables_and_plain_options_leads_to_their_definitions(site, home):
    rows = "".join(
        f"<table><tr><td>{name}<td>Type: number</table><p>Sets the {use}.</p>"
        for name, use in (("max_size", "bulk"), ("glow", "shine"), ("min_size", "floor"))
    )
    menu = ["index.html", "lamp.html", "vars.html"]
    site["/m/index.html"] = page("Lamps", f"<h2>A warm glow</h2><p>{'Lamps glow. ' * 9}</p>", menu)
    site["/m/lamp.html"] = page("Some settings", f'<h2 id="x1">All of them</h2>{rows}', menu)
    entries = (f"<dt>{name}<dd>{LINK.format('Settings')}</dd>" for name in ("$age", "$bulk", "$coil", "$dust", "glow"))
    site["/m/vars.html"] = page("Variable Index", f"<dl>{''.join(entries)}</dl>", menu)
    store = Store(home, site.url("/m/index.html"))
    store.crawl()
    assert "/m/vars.html" not in store.pages()
    assert place("$coil") == place("glow") == "lamp.html#x1"
    text = Knowledge(offline=True).read("glow").text
    assert "shine" in text and "bulk" not in text and "floor" not in text


def test_an_index_whose_names_share_a_prefix_is_no_definition_of_them(site, home):
    publish(site)
    site["/m/index.html"] = page("Lamps", '<p>See <a href="lamp.html">lamps</a> and <a href="routines.html">all</a>.')
    rows = "".join(f"<tr><td>lamp_step{n}<td>{LINK.format(n)}" for n in range(10, 50))
    site["/m/routines.html"] = page("Index of Routines", f"<table>{rows}</table>")
    Store(home, site.url("/m/index.html")).crawl()
    assert place("lamp_step12") == "lamp.html#x1"
