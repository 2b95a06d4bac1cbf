"""Swagger UI and Redoc. The page is a shell around an OpenAPI description, which is read in its place."""

import re

from docspider import convert
from docspider.errors import ConversionError
from docspider.navigation.generator import Generator
from docspider.navigation.page import Page
from docspider.records import Document

_ADDRESS = re.compile(r"""(?:\burl["']?\s*[:=]|Redoc\.init\()\s*["'`]([^"'`\s]+)["'`]""")
_CONFIGURATION = re.compile(r"""\bconfigUrl["']?\s*:\s*["']([^"'\s]+)""")
_INITIALIZER = "script[src*='swagger-initializer'], script[src*='swagger-ui-init'], script[src='index.js']"
_MOST_DESCRIPTIONS = 20


class SwaggerUINavigation(Generator):
    name = "swagger-ui"
    marker = "body > div#swagger-ui, body > redoc[spec-url]"
    has_menus = False

    def root(self, page: Page) -> str:
        return page.url.partition("#")[0].partition("?")[0]

    def document(self, page: Page, section_words: int) -> Document | None:
        for body in page.attachments(*self._descriptions(page)):
            try:
                return convert.convert_openapi(body, url=page.url, section_words=section_words)
            except ConversionError:
                continue  # a browser may yet show it
        return None

    def _descriptions(self, page: Page) -> list[str]:
        scripts = page.resolve_all(script.get("src", "") for script in page.select(_INITIALIZER))
        code = page.script + b"\n".join(page.attachments(*scripts)).decode(errors="replace")
        if configurations := page.resolve_all(_CONFIGURATION.findall(code)):
            code = b"\n".join(page.attachments(*configurations)).decode(errors="replace")
        named = [element.get("spec-url", "") for element in page.select("redoc[spec-url]")]
        return page.resolve_all([*named, *_ADDRESS.findall(code)])[:_MOST_DESCRIPTIONS]
