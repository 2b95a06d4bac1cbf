"""The reader of AsciiDoc, in Asciidoctor's dialect. It writes HTML, which the HTML converter turns into Markdown."""

from docspider.readers.asciidoc.antora import Component
from docspider.readers.asciidoc.blocks import Blocks
from docspider.readers.asciidoc.inline import Inline
from docspider.readers.asciidoc.lines import Preprocessor
from docspider.readers.file import File
from docspider.records import Document


def read(file: File) -> Document:
    component = Component(file)
    lines = Preprocessor(file, component).lines()
    file.stop_if_incomplete()
    inline = Inline(file, component)
    blocks = Blocks(inline)
    html = inline.with_titles(blocks.document(lines))
    return file.from_html(html, title=inline.attributes.get("doctitle", ""))
