"""What a browser shows is stored, whatever markup shows it."""

import re

import pytest
from converted import cells, convert, fences, markdown
from hypothesis import given
from hypothesis import strategies as st

from docspider.convert import convert_markdown


def test_streamed_segments_take_the_place_of_their_fallbacks():
    html = (
        '<p>Before.</p><!--$?--><template id="B:0"></template>Loading<div><!--$-->…<!--/$--></div><!--/$-->'
        "<p>After.</p>"
        '<div hidden id="S:0"><p>Outer.</p><template id="P:1"></template></div>'
        '<div hidden id="S:1"><p>Inner.</p></div><script>$RS("S:1","P:1")</script><script>$RC("B:0", "S:0")</script>'
    )
    assert markdown(html).split() == ["Before.", "Outer.", "Inner.", "After."]


def test_code_and_tables_by_a_rule_in_the_pages_own_style():
    rules = ".k{white-space:pre} /* c */ div.k,.z{font-family:monospace} .t{display:table} .r{display:table-row}"
    rules += ".c{display:table-cell}"
    html = '<div class="k">wick:\n  height: 3</div><div class="t">'
    html += '<div class="r"><span class="c">port</span><span class="c">80</span></div>' * 2 + "</div>"
    shown = markdown(f"<style>{rules}</style>{html}")
    assert "```\nwick:\n  height: 3\n```" in shown
    assert "| port | 80 |" in shown
    assert markdown(f"<style>@media print {{ {rules} }}</style>{html}") == markdown(html)


def test_a_declared_shadow_root_is_shown_with_its_slots_filled():
    html = (
        '<x-card><template shadowrootmode="open"><h2><slot name="top">Untitled</slot></h2><p><slot></slot></p>'
        '<p><slot name="end">The end.</slot></p></template><span slot="top">Wicks</span>Trim <b>them</b> daily.'
        "</x-card><template><p>Unused.</p></template>"
    )
    assert markdown(html) == "## Wicks\n\nTrim **them** daily.\n\nThe end."


def encoded(text, key=0x42):
    return bytes([key, *(byte ^ key for byte in text.encode())]).hex()


def test_what_a_cdn_took_for_an_address_is_decoded():
    hidden = f'<span data-cfemail="{encoded("lamp@2.1")}">[email protected]</span>'
    assert fences(f"<pre>add {hidden} now</pre>") == [("", "add lamp@2.1 now\n")]
    link = f'<a href="/cdn-cgi/l/email-protection#{encoded("a@b.test")}">Write</a> <i data-cfemail="zz">us</i>'
    assert markdown(link) == "[Write](mailto:a@b.test) *us*"


@pytest.mark.parametrize("mark", ["&#8203;", "&shy;", "&#27;", "\u2060", "\ufeff", "\u200e", "\u200d", "<wbr>"])
def test_an_invisible_character_splits_no_word(mark):
    document = convert(f"<h1>Lamp{mark}shade</h1><p>can{mark}dle <code>a{mark}b</code></p><pre>light{mark}(1)</pre>")
    assert document.markdown == "# Lampshade\n\ncandle `ab`\n\n```\nlight(1)\n```\n"


def test_a_listing_keeps_a_zero_width_space_that_touches_no_word():
    assert fences("<pre>--&#8203;--\n<b>dim</b>&#8203;(a,&#8203;b)</pre>") == [("", "--\u200b--\ndim(a,b)\n")]


def test_joiners_that_shape_a_script_stay_and_markdown_loses_the_others():
    assert markdown("<p>می\u200cخواهم</p>") == "می\u200cخواهم"
    assert convert_markdown("can\u00addle", url="https://docs.example/").markdown == "candle\n"


@pytest.mark.parametrize(
    "html",
    [
        '<code style="white-space: pre">a:\n  b</code>',
        "<div><code>a:\n  b</code></div>",
        "<p><code>a:<br>\n&nbsp;&nbsp;b</code></p>",
        '<div style="font-family: monospace; white-space: pre-wrap">a:\n  b</div>',
        '<div class="code-block">a:\n  b</div>',
        '<div class="codeBlock"><div>a:</div>\n <div>&nbsp; b</div></div>',
        '<p class="p_CodeExample">a:</p>\n<p class="p_CodeExample">&nbsp;&nbsp;<span>b</span></p>',
        '<p style="font-family: Courier New">a:</p><p style="font-family: Courier New">&nbsp; b</p>',
        '<div role="code">a:\n  b</div>',
    ],
)
def test_code_by_style_or_role_keeps_its_lines(html):
    assert markdown(f"<p>Before.</p>{html}<p>After.</p>") == "Before.\n\n```\na:\n  b\n```\n\nAfter."


@pytest.mark.parametrize(
    "html",
    [
        "<p>Set <code>a\n b</code> first.</p>",
        '<p style="white-space: pre-wrap">One\ntwo</p>',
        '<div class="code-title">One\ntwo</div>',
        '<div class="card-header code">One</div>',
        '<div class="code-example"><p>One</p><p>two</p></div>',
    ],
)
def test_prose_near_code_is_no_listing(html):
    assert not fences(html)


@pytest.mark.parametrize(
    "note",
    [
        '<span class="popup-container"><code>const n: number</code><pre>n</pre></span>',
        '<span class="tooltiptext">a number</span>',
        '<span role="tooltip">a number</span>',
        '<div style="display: none">a number</div>',
        "<span hidden>a number</span>",
    ],
)
def test_what_shows_on_hovering_stays_out_of_code(note):
    token = f'<span class="tooltip hover">{note}n</span>'
    assert fences(f"<pre><code>let {token} = 1</code></pre>") == [("", "let n = 1\n")]
    assert markdown(f"<div>Say <code>let {token}</code>.</div>") == "Say `let n`."


@pytest.mark.parametrize(
    ("table", "row", "head", "cell"),
    [
        ('role="table"', 'role="row"', 'role="columnheader"', 'role="cell"'),
        ('role="grid"', 'role="row"', 'role="columnheader"', 'role="gridcell"'),
        ('style="display:table"', 'style="display: table-row"', *['style="display:table-cell"'] * 2),
    ],
)
def test_a_table_by_role_or_style_keeps_its_cells_apart(table, row, head, cell):
    rows = f"<div {row}><span {head}>Key</span><span {head}>Default</span></div>"
    rows += f"<div><div {row}><div><span {cell}>port</span></div><span {cell}>80</span></div></div>"
    assert cells(f"<div {table}>{rows}</div>")[-2:] == [[["Key"], ["Default"]], [["port"], ["80"]]]


def test_the_marks_that_a_script_puts_into_a_name_are_filled_in():
    script = '<script>AddLanguageSpecificTextSet("L1?cpp=::|nu=.");</script>'
    html = f'<p>List<span data-languageSpecificText="cs=[]|vb=()"></span><span id="L1"></span>{script}Count</p>'
    assert markdown(html) == "List[].Count"


def test_tabs_that_a_script_switches_by_style_keep_their_labels():
    strip = "".join(f'<div class="sampleTab"><a href="#">{name}</a></div>' for name in "AB")
    panels = '<div>Bar</div><div style="display: block">one</div><div style="display: none">two</div>'
    html = f'<div class="sampleTabs">{strip}</div><div>{panels}</div>'
    assert markdown(html).split() == ["Bar", "**A**", "one", "**B**", "two"]


def test_a_picture_beside_a_line_is_no_table():
    assert markdown('<table><tr><td><img alt="toggle_arrow0"></td><td>Features</td></tr></table>') == "Features"


def test_headings_lists_and_deletions_by_role_or_style():
    html = '<div role="heading" aria-level="3">Oils</div><div role="list"><div role="listitem">'
    html += '<span style="text-decoration: line-through">whale</span></div></div>'
    assert markdown(html) == "### Oils\n\n- ~~whale~~"


@pytest.mark.parametrize(
    ("shown", "said"),
    [
        ('<input type="checkbox" checked disabled>', "[x]"),
        ('<input type="checkbox" disabled>', "[ ]"),
        ('<span role="checkbox" aria-checked="true"></span>', "[x]"),
        ('<svg aria-label="Supported"><path/></svg>', "Supported"),
        ("<svg><title>Partly</title></svg>", "Partly"),
        ('<svg class="lucide lucide-x"></svg>', "✗"),
        ('<i class="bi bi-check-lg"></i>', "✓"),
        ('<span class="material-icons">check</span>', "✓"),
        ('<img src="images/tick.png">', "✓"),
        ('<img src="1.png" alt="✔">', "✔"),
        ('<img src="spacer.gif"><span class="no-wrap"></span>', ""),
    ],
)
def test_state_without_words_is_written_out(shown, said):
    html = f"<table><tr><th>Oil</th><th>Burns</th></tr><tr><td>olive</td><td>{shown}</td></tr></table>"
    assert markdown(html).endswith(f"| olive | {said} |")


@pytest.mark.parametrize(
    ("html", "kept"),
    [
        ("<div><button><span>get</span><span>/lamps/{id}</span><svg></svg></button></div>", "get /lamps/{id}"),
        ("<button><strong>200</strong><div><p>The lamp.</p></div></button>", "**200**\n\nThe lamp."),
        ('<button aria-expanded="false">Open a new lamp</button>', "Open a new lamp"),
        ('<a href="javascript:void(0)"><img alt="Closed">Show the steps</a>', "Show the steps"),
        ('<div><a href="javascript:void(0)">Copy</a><a href="#">Expand all</a></div>', ""),
        ('<button aria-expanded="false">Reset password</button><div hidden>Ask.</div>', "Reset password\n\nAsk."),
        ('<button aria-expanded="false">Show more</button><div hidden>Ask.</div>', "Ask."),
        ("<button>Advanced settings</button>", "Advanced settings"),
        ("<p>Press <button>Close</button> twice.</p>", "Press Close twice."),
        ("<div><button>Copy</button><button>Expand all</button><button>&times;</button></div>", ""),
        ('<button class="copy-code">Kopieren</button><button aria-haspopup="menu">English</button>', ""),
    ],
)
def test_a_button_keeps_what_it_says_of_the_subject(html, kept):
    assert markdown(html) == kept


@pytest.mark.parametrize(
    ("member", "anchor", "symbols"),
    [
        (
            '<div id="Lamp.dim"><div class="attr">def dim(level)</div><p>Lowers.</p></div>',
            "Lamp.dim",
            ("Lamp.dim", "dim"),
        ),
        (
            '<div><p class="src"><a id="v:dim">dim</a> :: Int <a href="s">Source</a></p><p>Lowers.</p></div>',
            "v:dim",
            ("dim",),
        ),
        (
            '<div id="val-dim"><a href="#val-dim"></a><code>val dim : int</code></div><p>Lowers.</p>',
            "val-dim",
            ("dim",),
        ),
        ('<ul><li id="dim/1"><pre>dim(level)</pre><p>Lowers. It takes time.</p></li></ul>', "dim/1", ("dim",)),
        ('<a name="dim"></a><div><div>dim</div><div><p>Lowers.</p></div></div>', "dim", ("dim",)),
        ('<p><a name="dim"></a><b>void dim(int level);</b></p><p>Lowers.</p>', "dim", ("dim",)),
    ],
)
def test_a_member_with_an_anchor_is_a_section(member, anchor, symbols):
    [section] = [it for it in convert(f"<h1>Lamp</h1><p>A lamp.</p>{member}").sections if "Lowers." in it.text]
    assert (section.kind, section.anchor, section.symbols) == ("entry", anchor, symbols)


@pytest.mark.parametrize(
    "html",
    [
        '<p id="dim">Call <code>dim</code> to lower it.</p>',
        '<div id="content"><p>The content (all of it)</p></div>',
        '<div id="example"><pre>example = 1</pre></div>',
    ],
)
def test_an_id_alone_makes_no_member(html):
    assert {section.kind for section in convert(html).sections} == {"text"}


PIECES = ['<div role="table">', '<div role="row">', '<span role="cell">', '<p class="code">', "</p>", "</div>", "<br>"]
PIECES += ['<template shadowrootmode="open">', "</template>", "<slot>", '<template id="a"></template>', "<!--$?-->"]
PIECES += ['<div hidden id="b">', '<script>f("a","b")</script>', "<!--/$-->", "<code>", "<button>", '<p id="f">f()']
PIECES += ['<span style="white-space:pre;font-family:mono">', "\n", "\u200b", "&#1;", "word", "<td>", "<input>"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_mix_of_these_converts(html):
    assert "\u200b" not in markdown(html)


def hanging(marker, text, indent="margin-left:0"):
    box = "display:inline-block;width:20px;margin-left:-20px"
    return f'<p style="{indent};padding-left:20px"><span style="{box}">{marker}</span><span>{text}</span></p>'


def from_word(marker, text, indent="margin-left:.5in"):
    box = f'<span style="mso-list:Ignore">{marker}<span style="font:7.0pt">&nbsp;&nbsp; </span></span>'
    return f'<p style="{indent};text-indent:-.25in"><![if !supportLists]><span>{box}</span><![endif]>{text}</p>'


@pytest.mark.parametrize("item", [hanging, from_word])
@pytest.mark.parametrize("deeper", ["margin-left:1in", "margin: 4px 0 0 6rem", "margin:0 72pt"])
def test_paragraphs_with_hanging_markers_are_lists_that_keep_their_numbers(item, deeper):
    html = item("1.", "Open") + "<p>&nbsp;</p>" + item("2.", "Choose") + item("o", "small", deeper)
    html += (
        item("b)", "large", deeper) + item("3.", "Save") + "<p>It asks.</p>" + item("4.", "Agree") + item("•", "End")
    )
    assert [line for line in markdown(html).split("\n") if line] == [
        *("1. Open", "2. Choose", "   - small", "   - b) large", "3. Save", "It asks.", "4. Agree", "- End")
    ]


def test_a_hanging_box_that_opens_no_item_is_kept_apart_from_its_text():
    assert markdown(hanging("2.1", "Scope") + hanging("Note:", "hot")) == "2.1 Scope\n\nNote: hot"
    assert markdown(hanging("1.", "Scope").replace("><span", ">See <span", 1)) == "See 1. Scope"
    assert markdown(hanging("•", "")) == "•"
    assert markdown(f"<ol><li>{hanging('a.', 'Scope')}</li></ol>") == "1. a. Scope"


@pytest.mark.parametrize("marker", ["*", "§", "□", '<a href="https://docs.example/ref">1.</a>'])
def test_a_marker_that_may_say_something_is_kept(marker):
    assert markdown(hanging(marker, "Text")) == markdown(f"<p>{marker} Text</p>")


def test_a_letter_in_a_font_of_bullets_is_a_bullet():
    assert markdown(from_word("§", "Text").replace("<span>", '<span style="font-family:Wingdings">')) == "- Text"


@pytest.mark.parametrize("pull", ["-1px", "-.36em", "0"])
@pytest.mark.parametrize("html", ["<p>1{}2</p>", "<p>{}5 degrees</p>", "<table><tr><td>a<td><p>{}</p></table>"])
@pytest.mark.parametrize("text", ["", ".", "-", "A"])
def test_a_box_that_is_only_nudged_reads_as_plain_text(pull, html, text):
    box = f'<span style="display:inline-block;margin-left:{pull}">{text}</span>'
    assert markdown(html.format(box)) == markdown(html.format(text))


@given(
    st.lists(st.tuples(st.sampled_from(["•", "1.", "2.", "7)", "a.", "x", ""]), st.integers(0, 12), st.integers(0, 4)))
)
def test_hanging_markers_never_cost_or_move_a_word(items):
    html, words = "", []
    for n, (marker, level, gap) in enumerate(items):
        html += hanging(marker, f"w{n}", f"margin-left:{level}em")
        html += ["", "<p> </p>", f"<!-- -->g{n} ", f"<p>g{n}</p>", f'<p><a href="/g">g{n}</a></p>'][gap]
        words += [f"w{n}", f"g{n}"][: 1 + (gap > 1)]
    assert re.findall(r"[wg]\d+", markdown(html)) == words


def test_a_title_that_is_repeated_at_once_is_written_once():
    document = convert('<h1>Wicks</h1><div><h1 id="screen">Wicks</h1></div><p>Trim.</p><h1>Wicks</h1><p>Again.</p>')
    assert document.markdown == "# Wicks\n\nTrim.\n\n# Wicks\n\nAgain.\n"
    assert document.sections[0].other_anchors == ("screen",)
    assert "/lamps" in markdown('<h1>Wicks</h1><h1><a href="/lamps">Wicks</a></h1>')
