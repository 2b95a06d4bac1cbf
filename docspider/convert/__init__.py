"""Bytes to Markdown and sections. Pure functions: no network, no database."""

from importlib import import_module
from typing import TYPE_CHECKING

from docspider.convert.decoding import decode, is_binary
from docspider.convert.dom import parse_html
from docspider.convert.html import convert_html
from docspider.convert.outline import names_page
from docspider.convert.roles import shown_text
from docspider.convert.text import convert_text
from docspider.convert.variants import covers, looks_like_markdown

if TYPE_CHECKING:
    from docspider.convert.markdown import convert_markdown
    from docspider.convert.openapi import convert_openapi

__all__ = [
    "convert_html",
    "convert_markdown",
    "convert_openapi",
    "convert_text",
    "covers",
    "decode",
    "is_binary",
    "looks_like_markdown",
    "names_page",
    "parse_html",
    "shown_text",
]


def __getattr__(name: str) -> object:
    """Two converters need the Markdown parser, which is slow to import and of no use to most sites."""
    if name not in ("convert_markdown", "convert_openapi"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.removeprefix('convert_')}"), name)
