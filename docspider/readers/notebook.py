"""The reader of Jupyter notebooks: Markdown cells as they are, code and the text of its output as listings."""

import json
import re

from docspider import convert
from docspider.convert.data import Node, mapping, sequence, words
from docspider.convert.syntax import fence
from docspider.errors import ConversionError
from docspider.readers.file import File
from docspider.records import Document

MOST_OUTPUT_LINES = 100
_OBJECT = re.compile(r"\[?<[\w.]+[ :>].*")  # what Python prints in place of a figure or a widget
_ATTACHED = re.compile(r"!\[([^\]]*)\]\(attachment:[^)]*\)")


def read(file: File) -> Document:
    try:
        notebook = mapping(json.loads(file.text))
    except ValueError as error:
        raise ConversionError(f"the notebook is damaged ({error}); open and save it in Jupyter") from None
    sheets = sequence(notebook.get("worksheets")) or [notebook]  # format 3 had worksheets
    about = mapping(notebook.get("metadata"))
    language = mapping(about.get("language_info")).get("name") or mapping(about.get("kernelspec")).get("language")
    blocks = []
    for cell in (mapping(cell) for sheet in sheets for cell in sequence(mapping(sheet).get("cells"))):
        source = _text(cell.get("source") or cell.get("input"))
        if cell.get("cell_type") == "code":
            blocks.append(source and fence(source, re.sub(r"[^\w+#]", "", words(language).lower())))
            blocks += (_output(mapping(output), file) for output in sequence(cell.get("outputs")))
        else:
            blocks.append("## " * (cell.get("cell_type") == "heading") + _ATTACHED.sub(r"\1", source))
    return convert.convert_markdown("\n\n".join(filter(None, blocks)), url=file.url, section_words=file.section_words)


def _text(value: object) -> str:
    lines = [value] if isinstance(value, str) else sequence(value)
    return "".join(line for line in lines if isinstance(line, str)).rstrip().lstrip("\n")


def _output(output: Node, file: File) -> str:
    data = mapping(output.get("data"))
    if markdown := _text(data.get("text/markdown") or data.get("text/latex")):
        return markdown
    if "<table" in (html := _text(data.get("text/html"))):
        return file.from_html(html).markdown
    error = ": ".join(filter(None, (words(output.get("ename")), words(output.get("evalue")))))
    text = _text(output.get("text") or data.get("text/plain")) or error
    if not text or _OBJECT.fullmatch(text):
        return ""
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")]  # a progress bar overwrites its line
    if len(lines) > MOST_OUTPUT_LINES:
        lines[MOST_OUTPUT_LINES:] = [f"… and {len(lines) - MOST_OUTPUT_LINES:,} more lines of output"]
    return fence("\n".join(lines), "output")
