"""Swagger UI, Redoc and their like. The page is a shell around OpenAPI descriptions, which are read in its place."""

import json
import re
import textwrap
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import islice

from docspider import convert
from docspider.errors import ConversionError, LimitError
from docspider.navigation.generator import Generator
from docspider.navigation.page import AttachmentsNeededError, Page, is_longer
from docspider.readers.file import File
from docspider.records import Document, Fetched

# Viewers take their settings from an element's attributes or from a script, under much the same names.
_OWN_SETTING = r"(?:spec|api-?description|open-?api|swagger)-?(?:url|src|document)"
_CALL = r"Redoc\.init|createApiReference|SwaggerUI\w*|loadSpec"
_VIEWER = re.compile(rf"""{_OWN_SETTING}["']?\s*[:=]|(?:{_CALL})\s*\(|id=["']?api-reference\b""".encode(), re.I)
_PRERENDERED = b"__redoc_state"
_ADDRESS = re.compile(
    rf"""(?:\b(?:url|{_OWN_SETTING})["']?\s*[:=]|(?:Redoc\.init|loadSpec)\s*\()\s*["'`]([^"'`\s]+)["'`]""", re.I
)
_CONFIGURATION = re.compile(r"""\bconfigUrl["']?\s*:\s*["']([^"'\s]+)""")
_OBJECT = re.compile(r"""[:=(]\s*(?=\{\s*")""")
_VERSION = re.compile(r"""\b(?:openapi|swagger)["']?\s*:\s*["']?\d""")
_INITIALIZER = "script[src*='swagger-initializer'], script[src*='swagger-ui-init'], script[src='index.js']"
_MOST_DESCRIPTIONS = 20
_MOST_OBJECTS = 50
_CAPTION = 200  # characters that a shell may show around its viewer


class ApiViewerNavigation(Generator):
    """Reads the OpenAPI descriptions that a viewer would show."""

    name = "api-viewer"
    has_menus = False

    def recognises(self, page: Page) -> bool:
        body = page.fetched.body
        if _PRERENDERED in body:
            return _PRERENDERED.decode() in page.script
        return not is_longer([page.body], _CAPTION) and _VIEWER.search(body) is not None

    def root(self, page: Page) -> str:
        return page.url.partition("#")[0].partition("?")[0]

    def document(self, page: Page, section_words: int) -> Document | None:
        documents, folder = [], page.resolve("./")
        wanted: list[str] = []
        for url, body in _descriptions(page):
            fetched = Fetched(url, body, attachments=page.fetched.attachments)
            file = File(fetched, in_scope=lambda other: other.startswith(folder), offline=page.offline)
            try:
                documents.append(convert.convert_openapi(body, url=page.url, section_words=section_words, files=file))
            except LimitError:
                raise
            except ConversionError:
                continue  # with no document, a browser is asked to show the page
            wanted += file.wanted
        if wanted:
            raise AttachmentsNeededError(*dict.fromkeys(wanted))
        return reduce(_joined, documents) if documents else None


class SwaggerUINavigation(ApiViewerNavigation):
    """Swagger UI, which is known by its own element."""

    name = "swagger-ui"
    marker = "body > div#swagger-ui"

    def recognises(self, page: Page) -> bool:
        return bool(page.select(self.marker))


def _descriptions(page: Page) -> list[tuple[str, bytes]]:
    """The address and body of each description. One that stands in the page has the page's address."""
    scripts = page.resolve_all(script.get("src", "") for script in page.select(_INITIALIZER))
    settings = [item for element in page.root.iter("*") for item in element.items() if _is_setting(item[0])]
    code = page.script + b"\n".join(page.attachments(*scripts)).decode(errors="replace")
    code += "".join(f"\n{name} = {value if value[:1] == '{' else json.dumps(value)}" for name, value in settings)
    blocks = (script.text or "" for script in page.select("script[type*=json], script[type*=yaml]"))
    whole = filter(_VERSION.search, (*blocks, *(value for name, value in settings if name != "data-configuration")))
    if inline := next(whole, "") or _description_in(code):
        return [(page.url, textwrap.dedent(inline).encode(errors="replace"))]
    if configurations := page.resolve_all(_CONFIGURATION.findall(code)):
        code = b"\n".join(page.attachments(*configurations)).decode(errors="replace")
    addresses = page.resolve_all(_ADDRESS.findall(code.replace("\\/", "/")))[:_MOST_DESCRIPTIONS]
    return list(zip(addresses, page.attachments(*addresses), strict=True))


def _is_setting(attribute: str) -> bool:
    return re.fullmatch(rf"(?:data-)?(?:{_OWN_SETTING}|url|spec|configuration)", attribute) is not None


def _description_in(code: str) -> str:
    """The first JSON object in a script that is a description, or that holds one at any depth."""
    end = 0
    for opening in islice(_OBJECT.finditer(code), _MOST_OBJECTS) if _VERSION.search(code) else ():
        if opening.end() >= end:
            with suppress(ValueError, RecursionError):
                found, end = json.JSONDecoder().raw_decode(code, opening.end())
                pending = [found]
                for node in pending:
                    if isinstance(node.get("openapi") or node.get("swagger"), str):
                        return json.dumps(node)
                    pending += (value for value in node.values() if isinstance(value, dict))
    return ""


def _joined(first: Document, second: Document) -> Document:
    """The page opens on its first description, so no anchor leads into a later one."""
    shift = len(first.markdown) + 1
    later = (replace(part, anchor="", start=part.start + shift, end=part.end + shift) for part in second.sections)
    return Document(first.title, f"{first.markdown}\n{second.markdown}", (*first.sections, *later))
