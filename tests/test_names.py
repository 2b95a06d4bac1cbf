import asyncio
import json
import re
import time

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from loopback import page as html_page
from mcp_client import answer, ask, connected
from stored import store

from docspider import Knowledge, NotStoredError
from docspider.cli import cli
from docspider.config import load_config
from docspider.convert import convert_html, parse_html
from docspider.errors import ConfigError
from docspider.names.headings import subject
from docspider.names.spelling import steps
from docspider.records import Fetched, MenuEntry
from docspider.store.content import Content
from docspider.store.writer import Writer

SITE = "https://docs.example/api/"


def member(name, parameters, text):
    return f'<h3 id="{name}({parameters})">{name}</h3><pre>public void {name}({parameters})</pre><p>{text}</p>'


PAGES = {
    "org/acme/Lamp.html": (
        "Class Lamp",
        f"<p>Gives light.</p><h2>Constructor Details</h2>{member('Lamp', '', 'Makes one.')}<h2>Method Details</h2>"
        + member("dim", "", "Dims a little.")
        + member("dim", "int", "Dims by steps.")
        + member("builder", "", "Starts building."),
    ),
    "org/acme/Lamp.Builder.html": (
        "Class Lamp.Builder",
        f"<p>Builds lamps.</p><h2>Method Details</h2>{member('dim', '', 'Builds it dimmed.')}",
    ),
    "mod_wick.html": (
        "Server Module mod_wick",
        '<p>Wicks.</p><h2 id="wicklength">WickLength Directive</h2><p>Sets the length.</p>'
        '<h2 id="trim">Trim Directive</h2><p>Cuts it.</p>',
    ),
    "oil.html": (
        "Module oil",
        '<p>Fuel.</p><h2>Values</h2><p><a name="pour"></a><b>pour (can)</b></p><p>Pours it.</p>'
        '<p><a name="drain"></a><b>drain (can)</b></p><p>Drains it.</p>'
        "<table><tr><th>Name<th>Use<tr><td>OIL_THIN<td>Runny.<tr><td>OIL_THICK<td>Slow.</table>"
        '<pre>int oil_level(const Can *can);</pre><h3><a href="fill.html">oil_fill</a></h3><p>In short.</p>'
        '<dl><dt><a href="fill.html#last"><code>oil_close()</code></a><dd>See there.</dl>'
        '<h3 id="flow">flow :number</h3><p>The rate.</p><h3 id="heat">Staticheat</h3><p>The warmth.</p>'
        '<h3>Leaks</h3><p><a name="index-NO_005fDRIP"></a>Stops drops.</p>'
        '<p>Then call <a href="fill.html#last">oil_seal</a>.</p>',
    ),
    "fill.html": ("Filling", '<p>Fills it fully.</p><h2 id="last">At the end</h2><p>Seals it.</p>'),
    "org/acme/summary.html": ("Package org.acme", "<ul><li><code>Lamp</code>: in brief.</ul>"),
    "org/acme/Torch.html": ("Class Torch", '<p>Portable.</p><h3 id="org.acme.Lamp">See org.acme.Lamp</h3><p>All.</p>'),
    "guide.html": ("Guide", f"<h2>WickLength</h2><p>{'Choose WickLength well. Lamp dim. ' * 20}</p>"),
    "release-notes.html": ("Release notes", f"<h2><code>Lamp.dim()</code></h2><p>{'Lamp.dim is faster. ' * 20}</p>"),
}


def store_html(pages):
    row = store({})
    with Writer(load_config().settings) as writer, writer.transaction():
        for path, (title, body) in pages.items():
            html, url = html_page(title, body), SITE + path
            document = convert_html([parse_html(html.encode()).find("body")], url=url)
            content = Content.of(Fetched(url, html.encode()), document)
            writer.put_page(row, url, content, fetched_at=time.time(), ttl=600)
    return row


@pytest.fixture
def knowledge():
    store_html(PAGES)
    with Knowledge(offline=True) as opened:
        yield opened


def test_every_languages_spelling_has_the_same_steps():
    spellings = r"Map.put Map::put Map#put Map->put Map:put Map/put Map\put Map$put Map.put/2 Map.prototype.put"
    for name in (*spellings.split(), "Map<K, V>.put(K, V)", "(*Map).put", "-[Map put:forKey:]", "Map::<T>::put"):
        assert steps(name) == ("Map", "put"), name


@pytest.mark.parametrize(
    ("heading", "anchor", "name"),
    [
        ("Class Option", "Option", "Option"),
        ("acme::Lamp Class Reference", "", "acme::Lamp"),
        ("The “max-size” property", "", "max-size"),
        ("(static) open(path) → {File}", "", "open"),
        ("[signal] void Lamp::lit(bool on)", "", "Lamp::lit"),
        ("QDebug operator<<(QDebug out)", "", "operator<<"),
        ("decode :: Text -> Maybe a", "", "decode"),
        ("3.2-1 sort(list)", "", "sort"),
        ("Static method: Lamp.from(oil)", "", "Lamp.from"),
        ("Lamp.from(), Lamp.of(), and Lamp.at()", "", None),
        ("Exception Handling", "exception-handling", None),
        ("Calling close() twice", "", None),
        ("open() versus close()", "", None),
        ("Re-ordering of arguments to close()", "", None),
        ("close() is rather slow", "", None),
    ],
)
def test_a_heading_declares_a_name_and_a_sentence_does_not(heading, anchor, name):
    found = subject(heading, anchor)
    assert (found.name if found and found.declared else None) == name


def test_reading_and_searching_both_lead_to_the_definition(knowledge):
    for name, text in {
        "Lamp": "Gives light.",
        "org.acme.Lamp": "Gives light.",
        "Lamp.Lamp": "Makes one.",
        "Lamp.dim": "Dims a little.",
        "org.acme.Lamp#dim(int)": "Dims by steps.",
        "Lamp.builder": "Starts building.",
        "Lamp.Builder": "Builds lamps.",
        "Lamp$Builder::dim": "Builds it dimmed.",
        "WickLength": "Sets the length.",
        "Trim": "Cuts it.",
        "<Trim>": "Cuts it.",
        "oil.drain": "Drains it.",
        "OIL_THICK": "Slow.",
        "oil_level": "const Can",
        "oil_fill": "Fills it fully.",
        "oil_close": "Seals it.",
        "oil#flow": "The rate.",
        "oil.heat": "The warmth.",
        "NO_DRIP": "Stops drops.",
        "oil_seal": "Seals it.",
    }.items():
        page, results = knowledge.read(name), knowledge.query(name)
        assert text in page.text and text in results.hits[0].text, name
        assert (results.hits[0].url, results.unknown_words) == (page.url, ()), name


def test_a_name_without_a_heading_is_cut_out_of_its_section(knowledge):
    page = knowledge.read("oil.pour")
    assert (page.text, page.url) == ("**pour (can)**\n\nPours it.", f"{SITE}oil.html#pour")
    assert knowledge.read("OIL_THICK").text.split("\n")[::2] == ["| Name | Use |", "| OIL_THICK | Slow. |"]


def test_a_block_or_a_one_row_table_that_serves_as_a_heading_is_cut_out_with_its_text():
    names = ("wick_cut", "wick_wet", "wick_dry")
    blocks = "".join(f"<pre>val {name} : wick -> unit</pre><p>Does {name[5:]}.</p>" for name in names)
    rows = "".join(f"<table><tr><td>{name}_time<td>Type: number</table><p>Limits {name[5:]}.</p>" for name in names)
    store_html({"Wick.html": ("Module Wick", blocks), "options.html": ("Options", rows)})
    with Knowledge(offline=True) as knowledge:
        for name, text in (("Wick.wick_wet", "Does wet."), ("wick_wet_time", "Limits wet.")):
            for shown in (knowledge.read(name).text, knowledge.search(name)[0].text):
                assert text in shown and "cut" not in shown and "dry" not in shown


def test_folders_and_file_names_qualify_a_name_but_a_settings_file_does_not():
    usage = '<h2>METHODS</h2><h3 id="{0}">Load ID</h3><p>Loads a {0}.</p>'
    store_html(
        {
            "org.acme/-oil-can/fill.html": ("fill", "<p>Fills the can.</p>"),
            "org.acme/fill.html": ("fill", "<p>Fills anything.</p>"),
            "org.acme/-oil-can/index.html": ("OilCan", "<p>Holds oil.</p>"),
            "org.acme/-oil-can/-oil-can.html": ("OilCan", "<p>Makes a can.</p>"),
            "conf.html": ("lamp.conf", '<dl><dt id="OPT_MaxHeat">MaxHeat<dd>Caps the heat.</dl>'),
            "guide.html": ("A guide", '<h2 id="use">Safe use</h2><dl><dt><code>MaxHeat</code><dd>Keep it low.</dl>'),
            "Acme/User.html": ("NAME", usage.format("user")),
            "Acme/Group.html": ("NAME", usage.format("group")),
        }
    )
    with Knowledge(offline=True) as knowledge:
        for name, text in {
            "org.acme.fill": "Fills anything.",
            "OilCan.fill": "Fills the can.",
            "org.acme.OilCan": "Holds oil.",
            "OilCan": "Holds oil.",
            "OilCan.OilCan": "Makes a can.",
            "MaxHeat": "Caps the heat.",
            "Acme::Group::Load": "Loads a group.",
        }.items():
            assert text in knowledge.read(name).text, name


def test_a_name_is_found_whatever_signs_keywords_or_numbers_stand_around_it():
    ruby = '<div id="method-i-{}"><div class="method-heading">{}</div><div><p>{}</p></div></div>'
    generic = (
        "<li><pre>proc {0}[T](wick: T)</pre><p>Does {0}.</p><pre>let lit = wick_cut(one)\nvoid wick_use(int)</pre>"
    )
    store_html(
        {
            "Shelf.html": (
                "Class Shelf",
                ruby.format("empty-3F", "empty?()", "Has no lamp.") + ruby.format("5B-5D", "[](place)", "Picks one."),
            ),
            "oil.html": (
                "Fuel",
                '<dl><dt id="oil.Can"><code>class Can (size)</code><dd>Holds oil.'
                '<dt id="oil.warm"><code>async def warm(can)</code><dd>Warms oil.</dl>'
                '<p><a id="spill,Can,int"></a><b>spill</b></p><p>Wastes oil.</p>',
            ),
            "wick.html": ("Wicks", f"<ul>{''.join(map(generic.format, ('wick_cut', 'wick_wet', 'wick_dry')))}</ul>"),
            "script.html": (
                "Scripts",
                "<h2>5.1 !light</h2><p>Lights at build time.</p><h2>5.2 LightAll</h2><p>Can light, light, light.</p>",
            ),
            "conf.html": (
                "LampD",
                f"<h2>Contents</h2><p>{'See strict-limits. ' * 9}</p><h2>Keywords</h2><p>Each has a default.</p>"
                '<p><a id="strict-limits"></a><b>strict-limits</b></p><p>Refuses more.</p>',
            ),
            "func.pour.html": (
                "Oil.pour_out",
                "<h2>Declaration</h2><pre>char*\noil_pour_out (\n  Can* can\n)</pre><h2>Description</h2><p>Empties it.",
            ),
        }
    )
    with Knowledge(offline=True) as knowledge:
        for name, text in {
            "Shelf#empty?": "Has no lamp.",
            "Shelf#[]": "Picks one.",
            "oil.Can": "Holds oil.",
            "oil.warm": "Warms oil.",
            "spill": "Wastes oil.",
            "wick_wet": "Does wick_wet.",
            "!light": "Lights at build time.",
            "oil_pour_out": "Empties it.",
            "strict-limits": "Refuses more.",
        }.items():
            page = knowledge.read(name)
            assert text in page.text.replace("\\_", "_") and knowledge.search(name)[0].url == page.url, name
        assert "wick_dry" not in knowledge.read("wick_wet").text


def test_a_terse_definition_leads_however_many_sections_of_its_page_mention_it():
    mentions = "".join(f"<h2>Use {n}</h2><p>{f'Call net:close/1 after step {n}. ' * 9}</p>" for n in range(30))
    overloads = '<h3 id="close-2">close(Socket, Why)</h3><p>Says why.</p><h3 id="close-1">close(Socket)</h3><p>Ends.'
    store_html({"net.html": ("net", mentions + overloads)})
    with Knowledge(offline=True) as knowledge:
        assert knowledge.search("net:close/1")[0].url == f"{SITE}net.html#close-1"


def test_an_anchor_within_code_is_kept():
    rows = "".join(f'<tr><td><code><a id="{it}">this.{it}</a></code><td>The {it}.' for it in ("Size", "Age"))
    store_html({"lamp.html": ("Lamp Type", f"<table><tr><th>Member<th>Use{rows}</table>")})
    assert Knowledge(offline=True).read("Lamp.Age").url == f"{SITE}lamp.html#Age"


def test_an_anchor_that_opens_a_listing_is_kept():
    blocks = "".join(f'<pre><span id="VAL{it}"><b>val</b> {it}</span> : unit</pre>' for it in ("cut", "wet", "dry"))
    store_html({"Wick.html": ("Module Wick", blocks)})
    assert Knowledge(offline=True).read("Wick.wet").url == f"{SITE}Wick.html#VALwet"


def test_only_an_undefined_name_among_other_words_is_warned_of(knowledge):
    assert knowledge.query("oil.drain can").unknown_words == ()
    assert knowledge.query("oil.dim can").unknown_words == ("oil.dim",)


def test_a_name_of_several_classes_or_the_wrong_one_lists_the_candidates(knowledge):
    for name in ("dim", "Candle.dim"):
        with pytest.raises(NotStoredError, match=r"(?s)Lamp\.Builder\.html#dim.*Lamp\.html#dim"):
            knowledge.read(name)


def test_of_two_definitions_the_one_that_links_lead_to_answers():
    entry = '<dl><dt id="size"><code>pool_size</code></dt><dd>{}</dd></dl>'
    link = '<p>Raise <a href="b.html#size">pool_size</a>.</p>'
    pages = {"a.html": entry.format("For a table."), "b.html": entry.format("For all."), "c.html": link}
    store_html({path: ("Some settings", body) for path, body in pages.items()})
    text = ask("read_page", url="pool_size")
    assert "For all." in text and text.endswith(f"Also defined at {SITE}a.html#size")


def test_pages_that_only_have_a_names_words_do_not_hide_the_links_to_it():
    pages = {f"a{n}.html": (f"Advice {n}", f"<p>Pool sizes vary by {n}.</p>") for n in range(30)}
    pages["b.html"] = "Limits", "<h2 id='s2'>Connections</h2><p>How many stay open.</p>"
    pages["c.html"] = "Members", "<p>Raise <a href='b.html#s2'>pool_size</a> first.</p>"
    store_html(pages)
    assert Knowledge(offline=True).read("pool_size").text.endswith("How many stay open.")


def test_a_member_that_two_classes_share_word_for_word_is_not_ambiguous():
    store_html({f"{name}.html": (f"Class {name}", member("dim", "", "Inherited.")) for name in ("Lamp", "Torch")})
    assert Knowledge(offline=True).read("dim").text.endswith("Inherited.")


def test_a_link_to_a_type_with_the_members_name_is_not_followed():
    variant = '<h2>Variants</h2><h3><code>Wick(<a href="Wick.html">Wick</a>)</code></h3><p>A variant.</p>'
    store_html({"Part.html": ("Enum Part", variant), "Wick.html": ("Struct Wick", "<p>A struct.</p>")})
    assert Knowledge(offline=True).read("Part::Wick").text.endswith("A variant.")


def test_names_follow_the_removal_of_their_page(knowledge):
    assert knowledge.read("Trim") and knowledge.names("Trim*")
    with Writer(load_config().settings) as writer, writer.transaction():
        writer.remove_page(writer.find_pages(f"{SITE}mod_wick.html")[0])
    assert knowledge.names("Trim*") == []
    with pytest.raises(NotStoredError):
        knowledge.read("Trim")


def test_a_pattern_lists_each_name_once(knowledge):
    def names(pattern):
        return [name.name for name in knowledge.names(pattern)]

    assert names("Wick*") == names("wick*") == ["WickLength"]
    assert names("*dim") == names("*::dim") == ["Lamp.Builder.dim", "Lamp.dim"]
    assert names("Lamp#*") == ["Lamp.Builder", "Lamp.Builder.dim", "Lamp.dim", "Lamp.builder"]
    assert names("org.acme.T*") == ["Torch"]
    assert names("Lamp*") == ["Lamp"]
    assert ask("read_page", url="mod_wick*").startswith("1 name in demo latest")
    assert "No name fits" in ask("read_page", url="Walrus*")
    assert "WickLength" in ask("read_page", {"allow_fetch": True}, url="Wick*", max_staleness=0)


@given(st.lists(st.sampled_from([*"*.:#/\\$()<>[]%_\"'` -λ\n", "Lamp", "dim", "oil", "::", " > ", "html"]), max_size=9))
def test_any_name_gives_an_answer_or_an_explained_error(knowledge, parts):
    name = "".join(parts)
    assert all(hit.source == "demo" for hit in knowledge.search(name))
    try:
        assert all(found.url.startswith(SITE) for found in (*knowledge.names(name), knowledge.read(name)))
    except (NotStoredError, ConfigError) as error:
        assert str(error)


def follow(tool, **arguments):
    """Every part of an answer, by its cursors."""

    async def read():
        async with connected() as client:
            texts = [await answer(client, tool, **arguments)]
            while found := re.search(r'cursor="(.+)"', texts[-1]):
                texts.append(await answer(client, tool, **arguments, cursor=found[1]))
            return texts

    return asyncio.run(read())


@pytest.mark.parametrize("arguments", [{"url": "wick_*"}, {"url": f"{SITE}a", "outline": "true"}])
def test_cursors_lead_through_all_names_and_a_whole_outline(arguments):
    store({f"{SITE}a": "# Options\n\n" + "".join(f"## `wick_{n}x`\n\nSecret.\n\n" for n in range(300))})
    texts = follow("read_page", max_tokens=300, **arguments)
    assert re.findall(r"wick_(\d+)x", "".join(texts)) == [str(n) for n in range(300)]
    assert max(map(len, texts)) <= 1200 and "Secret" not in "".join(texts)


def test_cursors_lead_through_a_long_list_of_namesakes():
    store_html({f"K{n}.html": (f"Class Kind{n}", member("close", "", f"Shuts {n}.")) for n in range(30)})
    for name in ("close", "Other.close"):
        assert len(set(re.findall(r"K\d+\.html", "".join(follow("read_page", url=name))))) == 30
    assert len(re.findall(r"K\d+\.html", CliRunner().invoke(cli, ["read", "close"]).output)) == 30
    with Knowledge(offline=True) as knowledge, pytest.raises(NotStoredError, match="and 18 more"):
        knowledge.read("close")


def test_text_that_grows_when_it_is_quoted_stays_under_50_000_characters():
    store({f"{SITE}a": "# Tags\n\n```\n" + "<quoteddocs\n" * 9000 + "```"})
    assert max(map(len, follow("read_page", url=f"{SITE}a", max_tokens=10**6))) < 50_000


@pytest.mark.parametrize("nested", [False, True])
def test_cursors_lead_through_long_contents_and_each_path_can_be_read(nested):
    paths = [f"part{n % 3}/{'long-' * 20}{n}.html" for n in range(150)]
    row = store({SITE + path: f"# Page\n\nMark{n}x." for n, path in enumerate(paths)})
    with Writer(load_config().settings) as writer, writer.transaction():
        writer.set_toc(row.id, [MenuEntry(SITE + path, "Page", nested * (n % 2)) for n, path in enumerate(paths)])
    texts = follow("list_sources", source="demo")
    assert re.findall(r"Page: (\S+)", "".join(texts[nested:])) == paths
    assert "Mark7x" in ask("read_page", url=paths[7], source="demo")


def test_a_path_may_have_an_anchor_and_needs_a_source_only_if_several_have_it():
    for source in ("one", "two"):
        pages = {"": "# Home\n\nStart.", f"{source}.html": "# Own\n\n## Deep\n\nBelow."}
        store({f"https://{source}.example/docs/{path}": text for path, text in pages.items()}, source=source)
    knowledge = Knowledge(offline=True)
    for path in ("two.html#deep", "/docs/two.html#deep", "two#deep"):
        assert knowledge.read(path).url == "https://two.example/docs/two.html#deep"
    assert knowledge.read("./", source="one").url == "https://one.example/docs/"
    with pytest.raises(NotStoredError, match="one, two"):
        knowledge.read("./")


def test_the_command_lists_names_and_outlines(knowledge):
    def read(*arguments):
        return CliRunner().invoke(cli, ["read", *arguments])

    assert read("Wick*").stdout == f"WickLength  {SITE}mod_wick.html#wicklength\n"
    assert json.loads(read("Wick*", "--json").stdout)[0]["source"] == "demo"
    assert read("mod_wick.html", "--outline").stdout.endswith(f"Trim Directive  {SITE}mod_wick.html#trim\n")
    assert read("Walrus*").exit_code == 1


GUESSED = "No definition was found"
FILLER = "<p>These words are about something else, and go on for some time.</p>" * 12
MENTION = "<h2 id='tips'>Tips</h2><p>Nobody who has a wick needs to set wick_size twice, as wick_size stays.</p>"


@pytest.mark.parametrize(
    "body",
    [
        "<h2 id='x'>How to tune wick_size for a long night</h2><p>Sets the length.</p>",
        f"<h2 id='x'>Settings</h2>{FILLER}<p>7. <b>wick_size</b> Sets the length.</p>",
        f"<h2 id='x'>Settings</h2>{FILLER}<pre>oil = 1\nwick_size = 2 ; Sets the length.</pre>",
        f"<h2 id='x'>Settings</h2>{FILLER}<p>Setting wick_size [mm] Sets the length.</p>",
    ],
)
def test_a_name_without_a_definition_leads_to_its_likeliest_place_and_says_so(body):
    store_html({"a.html": ("Some advice", MENTION), "b.html": ("Some settings", body)})
    read, found = ask("read_page", url="wick_size"), ask("query_knowledge", query="wick_size")
    assert read.startswith(f"{SITE}b.html#x") and GUESSED in read
    assert "Sets the length" in read and "something else" not in read and read.count("```") % 2 == 0
    assert re.search(r"https://\S+", found)[0] == f"{SITE}b.html#x"


@pytest.mark.parametrize("name", ["wick_size", "wick", "Nobody", "Lamp.oil_level", "size"])
def test_words_and_mentions_are_not_guessed_to_be_definitions(name):
    other = "<p>Then look at wick_size again.</p><p>oil_level = 3</p>"
    store_html({"a.html": ("Some advice", MENTION), "b.html": ("More advice", other)})
    with pytest.raises(NotStoredError, match="No page or section is named"):
        Knowledge(offline=True).read(name)


def test_links_tell_the_reference_from_an_overview_that_repeats_it():
    overview = "<h2 id='tour'>Tour</h2><dl><dt><code>trim_wick(length)</code></dt><dd>In short.</dd></dl>"
    reference = "<h2 id='s7'>trim_wick</h2><p>In full.</p>"
    link = "<p>Then call <a href='b.html#s7'>trim_wick</a>.</p>"
    store_html({"a.html": ("A tour", overview), "b.html": ("The reference", reference), "c.html": ("Advice", link)})
    text = ask("read_page", url="trim_wick")
    assert "In full." in text and GUESSED not in text


def test_a_search_for_a_hyphenated_name_leads_to_the_heading_that_is_just_that():
    about = "<h2>Wick trim directives</h2>" + "<p>A wick trim needs wick-trim, the wick trim action.</p>" * 3
    store_html({"a.html": ("Wick trim", about), "b.html": ("Actions", "<h2 id='s1'>wick-trim</h2><p>Cuts it.</p>")})
    assert Knowledge(offline=True).search("wick-trim")[0].url == f"{SITE}b.html#s1"
