"""Converting a snippet, and reading the result as a GitHub-flavoured Markdown renderer does."""

import dataclasses
import textwrap

import lxml.html
from markdown_it import MarkdownIt

from docspider.config.model import Source
from docspider.convert import convert_html, parse_html
from docspider.navigation import Profile, read
from docspider.records import Fetched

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


def read_tree(files):
    """The document of the first of some files, which are given by their paths within one source."""
    path, text = next(iter(files.items()))
    fetched = Fetched(f"file:///source/{path}", textwrap.dedent(text).encode(), "", path=path)
    while (reading := read(fetched, Profile(), Source(name="docs", url=URL))).kind == "needs_attachments":
        more = {place: textwrap.dedent(files.get(place, "")).encode() for place in reading.wanted}
        fetched = dataclasses.replace(fetched, attachments={**fetched.attachments, **more})
    return reading.document
