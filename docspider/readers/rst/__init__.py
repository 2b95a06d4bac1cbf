"""The reader of reStructuredText. docutils parses it, with its own access to files and configuration switched off."""

import io

from docutils.core import publish_doctree

from docspider.convert.text import clean_lines
from docspider.readers.file import File
from docspider.readers.rst import directives
from docspider.readers.rst.html import to_html
from docspider.readers.rst.project import Project
from docspider.records import Document

_SETTINGS = {
    "_disable_config": True,  # a docutils.conf in the current folder could switch the next two on again
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "syntax_highlight": "none",
    "report_level": 5,
    "halt_level": 5,
    "traceback": True,
    "line_length_limit": 10_000_000,
}


def read(file: File) -> Document:
    project = Project(file)
    text = project.with_shared_text(clean_lines(file.text))
    directives.register(text)
    settings = _SETTINGS | {"project": project, "warning_stream": io.StringIO()}
    tree = publish_doctree(text, source_path=file.place, settings_overrides=settings)
    file.stop_if_incomplete()
    return file.from_html(to_html(tree, project))
