import pytest
from converted import URL, convert, fences, markdown

from docspider.convert import convert_markdown

FOLDER = URL.rpartition("/")[0]
SVG = '<svg width="600"><style>.a{fill:red}</style><text>Broker <tspan>port</tspan></text><text>61616</text></svg>'


def from_markdown(text):
    return convert_markdown(text, url=URL).markdown.strip()


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ('<img src="a.png">', "Picture"),
        ('<img src="a.png" alt="a.png" title="The dialog">', "Picture: The dialog"),
        ('<img src="a.png" alt="The queue" width="100%">', "Picture: The queue"),
        ('<img src="data:image/gif;base64,AAAA" data-src="a.png">', "Picture"),
    ],
)
def test_a_screenshot_leaves_a_link_with_its_caption(image, label):
    assert markdown(f"<p>{image}</p>") == from_markdown(image) == f"[{label}]({FOLDER}/a.png)"


@pytest.mark.parametrize(
    "image",
    [
        '<img src="a.png" width="16" height="16">',
        '<img src="a.png" style="height: 1.2em">',
        '<img src="img/acme-logo.svg" alt="Acme" width="400">',
        '<img src="icons/gear.png">',
        '<img src="note.gif">',
        '<img src="https://img.shields.io/x/y" alt="Build status">',
        '<img src="data:image/png;base64,AAAA">',
        '<img src="javascript:alert(1)">',
        '<svg width="24" height="24"><text>Go</text></svg>',
        '<svg><path d="M0 0"/></svg>',
    ],
)
def test_icons_and_logos_leave_nothing(image):
    assert markdown(f"<p>{image}</p>") == from_markdown(image) == ""


def test_an_image_within_a_line_is_a_word_unless_it_is_large():
    assert markdown('<p>Click <img src="a.png" alt="Save"> now.</p>') == "Click Save now."
    assert from_markdown("Click ![Save](a.png) now.") == "Click Save now."
    assert markdown('<p>As here: <img src="a.png" width="640"></p>') == f"As here: [Picture]({FOLDER}/a.png)"
    assert from_markdown("1. Open it:\n   ![The form](a.png)").endswith(f"[Picture: The form]({FOLDER}/a.png)")


def test_a_figure_lends_its_caption_and_a_link_its_larger_copy():
    figure = '<figure><a href="big.png"><img src="a.png"></a><figcaption>The pump</figcaption></figure>'
    assert markdown(figure).startswith(f"[Picture: The pump]({FOLDER}/big.png)")
    assert from_markdown("[![The pump](a.png)](big.png)") == f"[Picture: The pump]({FOLDER}/big.png)"
    assert markdown('<a href="next.html"><img src="a.png" alt="Setup"></a>') == f"[Setup]({FOLDER}/next.html)"


def test_a_picture_for_two_themes_is_linked_once():
    assert markdown('<img src="a.png#only-light"><img src="b.png#only-dark">').count("Picture") == 1


def test_the_words_of_a_drawing_are_text():
    assert markdown(SVG) == from_markdown(SVG) == "Diagram: Broker port; 61616"
    drawn = '<pre class="mermaid"><svg><g><foreignObject><div><p>Queue</p></div></foreignObject></g></svg></pre>'
    assert convert(drawn).sections[0].text == "Diagram: Queue"
    assert fences('<div class="mermaid">graph TD\n  Pump --&gt; Tank</div>')[0][1] == "graph TD\n  Pump --> Tank\n"
    assert SVG in from_markdown(f"```html\n{SVG}\n```")
