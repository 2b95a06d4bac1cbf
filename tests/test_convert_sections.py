import pytest
from converted import convert


def outline(html, **options):
    return [(it.anchor, it.headings, it.text) for it in convert(html, **options).sections]


def test_sections_have_a_path_and_their_place_in_the_markdown():
    html = (
        '<h1 id="g">Guide</h1>Intro<h2 id="a">A</h2><p id="p">See <a href="b">B</a></p><h3>Deep</h3>x<h2 id="c">C</h2>y'
    )
    assert outline(html) == [
        ("g", ("Guide",), "Intro"),
        ("a", ("Guide", "A"), "See B"),
        ("a", ("Guide", "A", "Deep"), "x"),
        ("c", ("Guide", "C"), "y"),
    ]
    document = convert(html)
    section = document.sections[1]
    assert document.markdown[section.start : section.end] == "## A\n\nSee [B](https://docs.example/manual/b)"
    assert section.other_anchors == ("p",)


@pytest.mark.parametrize(
    "html",
    [
        '<section id="here"><span id="label"></span><h2>A</h2></section>',
        '<div class="sect2" id="here"><div><div><h2>A<a id="index-1"></a></h2></div></div></div>',
        '<div id="content"><a name="here"></a><h2>A</h2></div>',
        '<h2><a name="here">A</a></h2>',
        '<h1 id="here">Top</h1><h2 id="/route">A</h2>',
    ],
)
def test_the_anchor_is_the_pages_own(html):
    assert convert(html).sections[-1].anchor == "here"


@pytest.mark.parametrize(
    ("html", "title", "expected", "path"),
    [
        ("<h1>Cache</h1><h2>Size</h2>", "Acme", "Cache", ("Cache", "Size")),
        ("<h2>Cache</h2><h2>Size</h2>", "Cache | Acme", "Cache", ("Cache", "Size")),
        ("<h2>Usage</h2><h2>Size</h2>", "acme-cache(1)", "acme-cache(1)", ("acme-cache(1)", "Size")),
        ("<p>Text</p>", "Cache", "Cache", ("Cache",)),
    ],
)
def test_the_first_heading_is_the_title_if_it_names_the_page(html, title, expected, path):
    document = convert(html, title=title)
    assert (document.title, document.sections[-1].headings) == (expected, path)
    assert document.markdown.lstrip("# ").startswith(expected)


def test_api_entries_nest_and_the_text_after_them_returns_to_the_heading():
    html = (
        '<h1 id="m">Pools</h1><dl class="py class"><dt id="db.Pool"><em>class </em><span class="sig-prename">db.</span>'
        '<span class="sig-name">Pool</span>(<em>*args</em>, <em>size=5</em>)<a class="headerlink" href="#x">¶</a></dt>'
        '<dd>Holds.<dl><dt id="db.Pool.close"><span class="sig-name">close</span>()</dt>'
        "<dd><p>Closes.</p><pre>a\n b</pre></dd></dl></dd></dl><p>After.</p>"
    )
    pool = "class db.Pool(*args, size=5)"
    assert outline(html)[1:] == [
        ("db.Pool", ("Pools", pool), "Holds."),
        ("db.Pool.close", ("Pools", pool, "close()"), "Closes.\n\n```\na\n b\n```"),
        ("m", ("Pools",), "After."),
    ]
    assert [it.symbols for it in convert(html).sections] == [(), ("db.Pool",), ("db.Pool.close", "close"), ()]


@pytest.mark.parametrize(
    ("terms", "symbols"),
    [
        ("<dt>-m &lt;text&gt;</dt><dt>--message=&lt;text&gt;</dt>", ("-m", "--message")),
        ("<dt>--[no-]verify</dt>", ("--verify", "--no-verify")),
        ("<dt>core.editor</dt>", ("core.editor",)),
        ("<dt><code>max_size</code> (<code>integer</code>)</dt>", ("max_size",)),
        ("<dt><code>char *pool_name(pool *p);</code></dt>", ("pool_name",)),
        ("<dt><code>IF NOT EXISTS</code></dt>", ("IF NOT EXISTS",)),
        ("<dt>Returns:</dt>", None),
        ("<dt>Why is it slow?</dt>", None),
    ],
)
def test_a_term_that_defines_a_name_starts_a_section(terms, symbols):
    [section] = convert(f"<dl>{terms}<dd>Text.</dd></dl>").sections
    assert (section.kind, section.symbols) == (("entry", symbols) if symbols else ("text", ()))


@pytest.mark.parametrize(
    ("html", "symbols", "code"),
    [
        (
            '<ul><li><section id="here"><h3>close</h3><div class="member-signature"><span>void</span>&nbsp;close(int a)'
            "</div><div>Closes.</div></section></li></ul>",
            ("close",),
            "void close(int a)",
        ),
        (
            '<a name="here"></a><ul><li><h4>close</h4><pre>void close()</pre>Closes.</li></ul>',
            ("close",),
            "void close()",
        ),
        (
            '<a id="here"></a><h2><span class="permalink"><a href="#here">◆ </a></span>close() [1/2]</h2>'
            '<div class="memitem"><div class="memproto"><table><tr><td>void Pool::close</td><td>(</td><td>int</td>'
            "<td>a</td><td>)</td></tr></table></div><div>Closes.</div></div>",
            ("Pool::close", "close"),
            "void Pool::close(int a)",
        ),
    ],
)
def test_a_class_member_is_an_entry(html, symbols, code):
    [section] = convert(html).sections
    assert (section.kind, section.anchor, section.symbols) == ("entry", "here", symbols)
    assert section.text == f"```\n{code}\n```\n\nCloses."


@pytest.mark.parametrize(
    ("heading", "symbols"),
    [
        ("<code>timeout</code>", ("timeout",)),
        ("open(path)", ("open",)),
        ("<code>acme run</code>", ("acme run",)),
        ("2.1. pool_size", ("pool_size",)),
        ("Setup", ()),
    ],
)
def test_a_heading_that_is_a_name_defines_it(heading, symbols):
    assert convert(f"<h2>{heading}</h2>").sections[0].symbols == symbols


def test_an_entry_without_text_takes_what_follows_it():
    html = (
        '<h1>A</h1><dl><dt id="a">one</dt><dd></dd></dl><p>First.</p><dl><dt id="b">two</dt><dd>Second.</dd></dl>End.'
    )
    assert outline(html)[1:] == [("a", ("A", "one"), "First."), ("b", ("A", "two"), "Second."), ("", ("A",), "End.")]


USE = "Returns the text with some of its letters changed."


def test_each_row_of_a_reference_table_is_a_section_with_the_header():
    rows = f'<tr><td><code>lower(text)</code><td>{USE}<tr id="cat"><td><code>text || text</code><td>{USE}'
    document = convert(f'<h1 id="f">Text</h1><table><tr><th>Name<th>Use{rows}</table>')
    assert [(it.kind, it.anchor, it.symbols) for it in document.sections[1:]] == [
        ("row", "f", ("lower",)),
        ("row", "cat", ("||",)),
    ]
    assert document.sections[2].text == f"| Name | Use |\n| --- | --- |\n| `text \\|\\| text` | {USE} |"
    assert document.markdown.count("| Name |") == 1


def test_a_one_column_function_table_has_verbatim_signatures():
    row = f'<tr><td><p class="func_signature"><code>lower</code> ( <code>text</code> )</p><p>{USE}</p>'
    last = convert(f"<table><thead><tr><th>Function</thead>{row * 2}</table>").sections[-1]
    assert (last.kind, last.symbols, last.text) == ("row", ("lower",), f"`lower ( text )`\n\n{USE}")


def test_a_long_table_is_cut_between_rows_and_repeats_its_header():
    rows = "".join(f"<tr><td>row{number}<td>some more words" for number in range(40))
    sections = convert(f"<table><tr><th>A<th>B{rows}</table>", section_words=50).sections
    assert len(sections) > 3
    assert all(it.text.startswith("| A | B |\n| --- | --- |\n| row") and it.text.endswith("words |") for it in sections)
    assert sum(it.text.count("| row") for it in sections) == 40


def test_long_text_is_cut_between_sentences_and_code_is_not_cut():
    sentence = 'Read <a href="x">the whole guide</a> first. '
    code = "one two three\n" * 60
    *prose, listing = convert(f'<h2 id="a">A</h2><p>{sentence * 40}</p><pre>{code}</pre>', section_words=50).sections
    assert all(len(it.text.split()) <= 50 and it.text.endswith("first.") and it.anchor == "a" for it in prose)
    assert sum(it.text.count("Read the whole guide first.") for it in prose) == 40
    assert listing.text == f"```\n{code}```"


def test_text_without_spaces_is_cut_too():
    sections = convert(f"<p>{'请先设置缓存目录。' * 500}</p>", section_words=100).sections
    assert len(sections) > 3
    assert "".join(it.text for it in sections).replace("\n", "") == "请先设置缓存目录。" * 500


def test_text_that_looks_like_a_link_is_not_taken_for_one():
    assert convert("<pre>[a](b) [&#0;c&#0;](d)</pre>").sections[0].text == "```\n[a](b) [\ufffdc\ufffd](d)\n```"


def test_a_term_that_heads_a_long_explanation_is_a_section_and_a_short_one_is_not():
    long = "Some words of an explanation. " * 10
    terms = f"<dt>Undoing a merge</dt><dd>{long}</dd><dt>Small print</dt><dd>Few words.</dd>"
    sections = convert(f'<h1>Guide</h1><h2 id="examples">Examples</h2><dl>{terms}</dl>').sections
    assert [(section.headings[-1], section.anchor) for section in sections if long[:20] in section.text] == [
        ("Undoing a merge", "examples")
    ]
    assert [section.headings[-1] for section in sections if "Few words" in section.text] == ["Examples"]
