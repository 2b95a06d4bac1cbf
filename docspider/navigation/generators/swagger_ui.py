"""Swagger UI. The page is a shell around OpenAPI descriptions, which are read in its place."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from docspider import convert
from docspider.errors import ConversionError, LimitError
from docspider.navigation.generator import Generator
from docspider.navigation.page import Page
from docspider.records import Document

_ADDRESS = re.compile(r"""\burl["']?\s*[:=]\s*["'`]([^"'`\s]+)["'`]""")
_CONFIGURATION = re.compile(r"""\bconfigUrl["']?\s*:\s*["']([^"'\s]+)""")
_INLINE = re.compile(r"""\b(?:spec|swaggerDoc)["']?\s*[:=]\s*(?=\{)""")
_INITIALIZER = "script[src*='swagger-initializer'], script[src*='swagger-ui-init'], script[src='index.js']"
_MOST_DESCRIPTIONS = 20


class SwaggerUINavigation(Generator):
    """Reads the OpenAPI descriptions that a Swagger UI would show."""

    name = "swagger-ui"
    marker = "body > div#swagger-ui"
    has_menus = False

    def root(self, page: Page) -> str:
        return page.url.partition("#")[0].partition("?")[0]

    def document(self, page: Page, section_words: int) -> Document | None:
        documents = []
        for body in filter(None, _descriptions(page)):
            try:
                documents.append(convert.convert_openapi(body, url=page.url, section_words=section_words))
            except LimitError:
                raise
            except ConversionError:
                continue  # with no document, a browser is asked to show the page
        return reduce(_joined, documents) if documents else None


def _descriptions(page: Page) -> list[bytes]:
    scripts = page.resolve_all(script.get("src", "") for script in page.select(_INITIALIZER))
    code = page.script + b"\n".join(page.attachments(*scripts)).decode(errors="replace")
    if inline := _INLINE.search(code):
        with suppress(ValueError, RecursionError):
            return [code[inline.end() : json.JSONDecoder().raw_decode(code, inline.end())[1]].encode()]
    if configurations := page.resolve_all(_CONFIGURATION.findall(code)):
        code = b"\n".join(page.attachments(*configurations)).decode(errors="replace").replace("\\/", "/")
    return page.attachments(*page.resolve_all(_ADDRESS.findall(code))[:_MOST_DESCRIPTIONS])


def _joined(first: Document, second: Document) -> Document:
    """The page opens on its first description, so no anchor leads into a later one."""
    shift = len(first.markdown) + 1
    later = (replace(part, anchor="", start=part.start + shift, end=part.end + shift) for part in second.sections)
    return Document(first.title, f"{first.markdown}\n{second.markdown}", (*first.sections, *later))
