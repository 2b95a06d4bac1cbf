from html import escape

from converted import URL, convert, fences, rendered
from hypothesis import given
from hypothesis import strategies as st

from docspider.convert import convert_html, convert_markdown, convert_text, decode, looks_like_markdown, parse_html

PIECES = [*"ab1 *_`~[]()<>&#|\\!-+=:.é", "](", "&amp;", "<b>", "1. ", "```", "---", "__"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
inline = st.recursive(
    texts.map(escape),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map("".join),
        st.tuples(st.sampled_from(["em", "strong", "code", "span", "del", 'a href="x"']), inner).map(
            lambda it: f"<{it[0]}>{it[1]}</{it[0].split()[0]}>"
        ),
    ),
    max_leaves=5,
)
FRAMES = [
    "<p>{}</p>",
    "<h2>{}</h2>",
    "<ul><li>{}</li></ul>",
    "<blockquote>a<br>{}</blockquote>",
    "<dl><dt>{}</dt><dd>b</dd></dl>",
    "<table><tr><th>a</th><th>b</th></tr><tr><td>{}</td><td>c</td></tr></table>",
]
TAGS = ["p", "div", "ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "td", "th", "caption", "pre", "code"]
TAGS += ["h1", "h3", "b", "a", "blockquote", "details", "summary", "br", "sup"]
CLASSES = ["", "note", "tabs", "fragment", "line", "colist", "summary-table", "title", "headerlink", "memproto"]
soup = st.lists(
    st.one_of(
        st.just("{word} "),
        st.sampled_from(TAGS).map("</{}>".format),
        st.builds('<{} class="{}" href="x">'.format, st.sampled_from(TAGS), st.sampled_from(CLASSES)),
    ),
    max_size=30,
)


def squeezed(text):
    return "".join(text.split())


def assert_sections_tile(document):
    position = 0
    for section in document.sections:
        assert not document.markdown[position : section.start].strip("> \n")
        assert position <= section.start < section.end
        position = section.end
    assert not document.markdown[position:].strip()
    assert "\0" not in document.markdown + "".join(it.text + "".join(it.headings) for it in document.sections)


@given(st.sampled_from(FRAMES), inline)
def test_a_renderer_shows_exactly_the_pages_text(frame, content):
    html = frame.format(content)
    assert squeezed(rendered(html).text_content()) == squeezed(parse_html(html.encode()).text_content())


@given(
    st.lists(texts, min_size=1, max_size=4), st.sampled_from(["{}", "<ol><li><blockquote>{}</blockquote></li></ol>"])
)
def test_any_code_survives_its_fence(lines, frame):
    code = "\n".join(["first", *lines, "last"])
    assert fences(frame.format(f"<pre>{escape(code)}</pre>")) == [("", code + "\n")]


@given(soup, st.sampled_from([3, 800]))
def test_no_markup_loses_a_word(parts, section_words):
    html = "".join(part.format(word=f"w{number}w") for number, part in enumerate(parts))
    document = convert(html, section_words=section_words)
    indexed = " ".join(f"{' '.join(it.headings)} {it.text}" for it in document.sections)
    for word in (f"w{number}w" for number, part in enumerate(parts) if "{" in part):
        assert word in document.markdown
        assert word in indexed
    assert_sections_tile(document)
    assert convert(html, section_words=section_words) == document


@given(st.binary(max_size=60))
def test_any_bytes_convert(body):
    assert_sections_tile(convert_html([parse_html(body)], url=URL))
    assert looks_like_markdown(decode(body)) in (True, False)


@given(st.lists(st.sampled_from([*PIECES, "\n", "\n\n", "# ", "    ", "> ", "- ", "\0", "\r", "[a](b)"]), max_size=25))
def test_any_source_is_divided_without_gaps(parts):
    for converter in (convert_markdown, convert_text):
        assert_sections_tile(converter("".join(parts), url=URL, section_words=5))
