"""A page's own Markdown to a document."""

from docspider.convert.dom import parse_html
from docspider.convert.html import convert_html
from docspider.records import Document


def convert_markdown(
    text: str, *, url: str, base_url: str = "", title: str = "", section_words: int = 800, like: Document | None = None
) -> Document:
    from markdown_it import MarkdownIt

    root = parse_html(MarkdownIt().enable("table").render(text).encode())
    return convert_html([root.body], url=url, base_url=base_url, title=title, section_words=section_words)
