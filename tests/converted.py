"""Converting a snippet, and reading the result as a GitHub-flavoured Markdown renderer does."""

import lxml.html
from markdown_it import MarkdownIt

from docspider.convert import convert_html, parse_html

URL = "https://docs.example/manual/page.html"
RENDERER = MarkdownIt().enable(["table", "strikethrough"])


def convert(html, **options):
    return convert_html([parse_html(html.encode()).find("body")], url=URL, **options)


def markdown(html):
    return convert(html).markdown.rstrip("\n")


def rendered(html):
    return lxml.html.fragment_fromstring(RENDERER.render(markdown(html)), create_parent="div")


def fences(html):
    return [(token.info, token.content) for token in RENDERER.parse(markdown(html)) if token.type == "fence"]


def cells(html):
    return [[" ".join(cell.itertext()).split() for cell in row] for row in rendered(html).iter("tr")]
