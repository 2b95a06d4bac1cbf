import pytest
from converted import URL, cells, convert, fences, markdown, rendered

from docspider.convert import convert_html, parse_html

CODE = "if ready:\n    go()\n\nstop()\n"
LINES = CODE.splitlines()


def each_line(template):
    return "".join(template.format(line=line, number=number) for number, line in enumerate(LINES, 1))


@pytest.mark.parametrize(
    "html",
    [
        f'<pre class="language-py">{each_line("<div>{line}</div>")}</pre>',
        '<pre><code class="lang-py">' + each_line("<div>{line}</div>\n") + "</code></pre>",
        f'<pre class="language-py"><code>{each_line("<span class=token-line>{line}<br></span>")}</code></pre>',
        f'<pre class="language-py"><code>{each_line("<div class=token-line>{line}<br></div>")}</code></pre>',
        f'<pre data-lang="py">{each_line("<span class=line>{line}</span>")}</pre>',
        '<div class="language-py"><button>Copy</button><span class="lang">py</span><pre><code>'
        + each_line("<span class=line>{line}</span>\n")
        + '</code></pre><div class="line-numbers-wrapper">1<br>2</div></div>',
        '<pre data-language="py"><code>'
        + each_line('<div class="ec-line"><div class="gutter">{number}</div><div class="code">{line}\n</div></div>')
        + "</code></pre>",
        '<div class="highlight-py"><div class="highlight"><pre>'
        + each_line('<span class="linenos">{number}</span>{line}\n')
        + "</pre></div></div>",
        '<div class="language-py"><table class="highlighttable"><tr><td class="linenos"><pre>1\n2</pre></td>'
        f'<td class="code"><div><pre>{CODE}</pre></div></td></tr></table></div>',
        f'<pre class="brush: py">\n{CODE.replace(" ", "&nbsp;").replace(chr(10), "<br>")}<button>Copy</button></pre>',
        f'<pre><pre class="playground"><code class="language-py">{CODE}</code></pre></pre>',
    ],
)
def test_code_keeps_lines_indentation_and_language(html):
    assert markdown(html) == f"```py\n{CODE}```"


def test_a_listing_without_pre_is_code():
    lines = each_line('<div class="line"><span class="lineno"> {number}</span>{line} </div>\n')
    [(_, code)] = fences(f'<div class="fragment">{lines}<div class="ttc">tooltip</div></div>')
    assert [line.rstrip() for line in code.splitlines()] == LINES


def test_links_and_emphasis_in_code_stay_text():
    html = '<pre><a href="x">open</a>(<em>*args</em>)</pre><p><code>a`b</code> <code>x</code><code>||y</code></p>'
    assert markdown(html) == "```\nopen(*args)\n```\n\n`` a`b `` `x||y`"


LINUX, WINDOWS = "<pre>./run.sh</pre>", "<pre>run.bat</pre>"


@pytest.mark.parametrize(
    "html",
    [
        '<ul role="tablist"><li role="tab">Linux</li><li role="tab">Windows</li></ul>'
        f'<div><div role="tabpanel">{LINUX}</div><div role="tabpanel" hidden>{WINDOWS}</div></div>',
        '<div><div role="tablist"><button>Linux</button><button>Windows</button></div></div>'
        f'<section role="tabpanel">{LINUX}</section><section role="tabpanel" hidden>{WINDOWS}</section>',
        '<input><input><div class="tabbed-labels"><label>Linux</label><label>Windows</label></div>'
        f'<div><div class="tabbed-block">{LINUX}</div><div class="tabbed-block">{WINDOWS}</div></div>',
        '<div class="tabs"><input><label>Linux</label><input><label>Windows</label></div>'
        f'<div class="blocks"><div>{LINUX}</div><div>{WINDOWS}</div></div>',
        '<div class="ulist tablist"><ul><li class="tab"><p>Linux</p></li><li class="tab"><p>Windows</p></li></ul></div>'
        f'<div class="tabpanel">{LINUX}</div><div class="tabpanel is-hidden">{WINDOWS}</div>',
        '<div class="tabs"><button>Linux</button><button>Windows</button>'
        "<pre>./run.sh</pre><pre hidden>run.bat</pre></div>",
        f'<input><label class="sd-tab-label">Linux</label><div>{LINUX}</div>'
        f'<input><label class="sd-tab-label">Windows</label><div style="display:none">{WINDOWS}</div>',
        f"<details><summary>Linux</summary>{LINUX}</details><details><summary>Windows</summary>{WINDOWS}</details>",
    ],
)
def test_each_panel_stands_under_its_label(html):
    assert markdown(html) == "**Linux**\n\n```\n./run.sh\n```\n\n**Windows**\n\n```\nrun.bat\n```"


@pytest.mark.parametrize(
    "html",
    [
        '<div class="admonition warning"><p class="admonition-title">Warning</p><p>Hot.</p></div>',
        '<div class="warning"><h3 class="title">Warning</h3><p>Hot.</p></div>',
        '<div class="admonitionblock warning"><table><tr><td class="icon"><i class="fa" title="Warning"></i></td>'
        '<td class="content">Hot.</td></tr></table></div>',
        '<div class="theme-admonition"><div class="admonitionHeading_x1"><svg></svg>Warning</div><div>Hot.</div></div>',
        '<div class="warning custom-block"><p class="custom-block-title">Warning</p><p>Hot.</p></div>',
        '<aside class="starlight-aside"><p class="starlight-aside__title">Warning</p><div>Hot.</div></aside>',
        '<div class="warning">Hot.</div>',
    ],
)
def test_an_admonition_is_a_titled_quotation(html):
    assert markdown(html) == "> **Warning**\n>\n> Hot."
    assert len(convert(html).sections) == 1


def test_callouts_keep_their_numbers():
    mark = '<i class="conum" data-value="1"></i>'
    html = f'<pre>go() {mark}<b>(1)</b></pre><div class="colist"><table><tr><td>{mark}<b>1</b><td>Starts.</table></div>'
    assert markdown(html) == "```\ngo() (1)\n```\n\n1. Starts."


@pytest.mark.parametrize(
    "cell",
    [
        "<p>Seconds.</p><p>Optional.<br>Default 9.</p>",
        "<div>Seconds.</div>Optional.<blockquote>Default\n9.</blockquote>",
        "<dl><dt>Seconds.</dt><dd>Optional.</dd></dl>Default 9.",
    ],
)
def test_a_cell_stays_on_its_row(cell):
    html = f"<table><tr><th>Key<th>Use<tr><td><code>a|b</code><td>{cell}</table>"
    assert cells(html) == [[["Key"], ["Use"]], [["a|b"], ["Seconds.", "Optional.", "Default", "9."]]]


def test_spans_keep_cells_under_their_headers():
    html = """<table><thead><tr><th rowspan=2>Os<th colspan=2>Size<tr><th>Min<th>Max</thead>
        <tr><td rowspan=2>Linux<td>1<td>2<tr><td>3<td>4<tr><td colspan=2>Other<td>5</table>"""
    assert markdown(html).splitlines() == [
        "| Os | Size / Min | Size / Max |",
        "| --- | --- | --- |",
        "| Linux | 1 | 2 |",
        "| Linux | 3 | 4 |",
        "| Other |  | 5 |",
    ]


def test_a_table_without_a_header_keeps_its_first_row_as_data():
    assert cells("<table><tr><td>a<td>b</table>") == [[[], []], [["a"], ["b"]]]


def test_rows_that_hold_code_blocks_become_labelled_items():
    html = "<table><tr><th>Task<th>Command<tr><td>Build<td><pre>make\n  all</pre></table>"
    assert markdown(html) == "- **Task:** Build\n\n  **Command:**\n\n  ```\n  make\n    all\n  ```"


def test_rows_with_code_blocks_stay_together_without_a_header():
    page = rendered("<table><tr><td>Build<td><pre>make</pre><tr><td>Run<td><pre>go</pre></table>")
    assert [item.text_content().split() for item in page.iter("li")] == [["Build", "make"], ["Run", "go"]]


def test_a_layout_table_is_unwrapped():
    assert (
        markdown("<table><tr><td><h1>Guide</h1><p>Text</p></td><td>More</td></tr></table>") == "# Guide\n\nText\n\nMore"
    )


MATHML = "<msubsup><mi>r</mi><mi>k</mi><mn>2</mn></msubsup>"
DRAWN = "".join(f'<g data-mml-node="mi"><path data-c="{code}"></path></g>' for code in ("1D45F", "1D458", "32"))


@pytest.mark.parametrize(
    "formula",
    [
        f'<span class="katex"><span class="katex-mathml"><math><semantics>{MATHML}<annotation '
        'encoding="application/x-tex">r_k^2</annotation></semantics></math></span><span>rk2</span></span>',
        f"<mjx-container><mjx-math>rk2</mjx-math><span><math>{MATHML}</math></span></mjx-container>",
        f'<mjx-container><svg><g data-mml-node="math"><g data-mml-node="msubsup">{DRAWN}</g></g></svg></mjx-container>',
        '<span class="MathJax_Preview">rk2</span><script type="math/tex">r_k^2</script>',
        r'<span class="math notranslate">\(r_k^2\)</span>',
        '<img class="formulaInl" alt="$r_k^2$" src="f.png">',
    ],
)
def test_a_formula_is_written_once_as_tex(formula):
    assert markdown(f"<p>So {formula} grows.</p>") == "So $r_k^2$ grows."


def test_a_displayed_formula_stands_alone():
    assert markdown(r'<div class="arithmatex">\[a_1 * b_2\]</div>') == "$$\na_1 * b_2\n$$"


def test_later_paragraphs_and_code_stay_in_their_list_item():
    page = rendered("<ol start=9><li><p>One</p><p>More</p><ul><li>Inner</li></ul><li><pre>go</pre></ol>")
    assert page.find("ol").get("start") == "9"
    assert [item.text_content().split() for item in page.find("ol")] == [["One", "More", "Inner"], ["go"]]


def test_definitions_stand_under_their_terms_even_without_end_tags():
    assert markdown("<dl><dt>Cache<dt>Store<dd>Keeps pages.<dt>Key<dd>Names one.</dl>") == (
        "- **Cache**  \n  **Store**\n\n  Keeps pages.\n\n- **Key**\n\n  Names one."
    )


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("Use Vec&lt;T&gt;, __init__ and max_size", r"Use Vec\<T>, \_\_init\_\_ and max_size"),
        ("<em>one</em>, <b>two </b>and un<i>do</i>ne", "*one*, **two** and un*do*ne"),
        ("2<sup>31</sup> <q>said</q> <del>old</del>", "2<sup>31</sup> “said” ~~old~~"),
        (
            '<img src="a.png" alt="Requests pass a queue"><img alt="Acme logo"><img alt="a.png">',
            "[Picture: Requests pass a queue](https://docs.example/manual/a.png)",
        ),
        (
            '<script>a()</script><style>p{}</style><span class="sr-only">Skip</span><svg><text>x</text></svg>Text',
            "Text",
        ),
        ('<i class="fa fa-check"></i> <i class="fa fa-book"></i>', "✓"),
        ('<div class="gutter"><p>A column</p></div>', "A column"),
    ],
)
def test_running_text(html, expected):
    assert markdown(html) == expected


@pytest.mark.parametrize(
    "heading",
    [
        'Setup<a class="headerlink" href="#setup">¶</a>',
        '<a href="#setup"><svg></svg></a>Setup',
        'Setup <a href="page.html#setup">#</a>',
        'Setup<a class="hash-link" href="#setup">\u200b</a>',
        '<a class="header-anchor" href="#setup">Setup</a>',
        "<button>Setup</button>",
    ],
)
def test_permalinks_go_and_the_heading_stays(heading):
    assert markdown(f'<h2 id="setup">{heading}</h2>') == "## Setup"


@pytest.mark.parametrize(
    ("href", "address"),
    [
        ("../api/#open", "https://docs.example/api/#open"),
        ("#top", f"{URL}#top"),
        ("?v=2", f"{URL}?v=2"),
        ("//other.example/a b(1)", "https://other.example/a%20b%281%29"),
        ("mailto:team@docs.example", "mailto:team@docs.example"),
        ("javascript:go()", None),
        ("http://[broken", None),
    ],
)
def test_links_are_absolute(href, address):
    document = convert(f'<p>See <a href="{href}">this</a>.</p>')
    assert document.markdown == (f"See [this]({address}).\n" if address else "See this.\n")
    assert document.sections[0].text == "See this."


def test_links_resolve_against_the_base():
    content = [parse_html(b'<a href="b.html"><div>Card</div><p>Text</p></a>').find("body")]
    document = convert_html(content, url=URL, base_url="https://docs.example/v2/")
    assert document.markdown == "[Card](https://docs.example/v2/b.html)\n\nText\n"


def test_a_grid_of_divs_is_a_table():
    head = '<div class="table-header">Method</div><div class="table-header">Use</div>'
    html = f'<div class="summary-table">{head}<div><code>run()</code></div><div><div>Runs.</div></div></div>'
    assert cells(html) == [[["Method"], ["Use"]], [["run()"], ["Runs."]]]


def test_a_table_of_declarations_is_a_list():
    html = """<table class="memberdecls"><tr class="heading"><td colspan="2"><h2>Functions</h2></td></tr>
        <tr><td class="memItemLeft">int&nbsp;</td><td class="memItemRight">size () const</td></tr>
        <tr><td class="mdescLeft">&nbsp;</td><td class="mdescRight">Counts.<br></td></tr></table>"""
    assert markdown(html) == "## Functions\n\n- `int size () const` — Counts."


def test_an_admonition_laid_out_as_a_table_is_a_quotation():
    html = (
        '<div class="tip"><table><tr><td rowspan="2"><img alt="[Tip]" src="tip.png"></td><th>Hot</th></tr>'
        "<tr><td><p>Wait.</p></td></tr></table></div>"
    )
    assert markdown(html) == "> **Hot**\n>\n> Wait."


def test_a_numbered_heading_names_a_page_whose_title_adds_the_manual():
    document = convert("<h4>2.3.1 Lids</h4><p>Lift.</p>", title="Lids (The Kettle Manual)")
    assert [section.headings for section in document.sections] == [("2.3.1 Lids",)]


@pytest.mark.parametrize(("title", "named"), [("Lids", "Lids"), ("Overview | Kettle", "1. Overview")])
def test_a_first_numbered_part_names_the_page_only_if_the_title_agrees(title, named):
    assert convert("<h1>1. Overview</h1><p>Lift.</p>", title=title).title == named
