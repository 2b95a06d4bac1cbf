"""The formats that docspider reads, and the choice among them. Importing this loads no parser.

A reader is a function from a `File` to a `Document`. Its module is imported when the first such file turns up.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from docspider import markup
from docspider.errors import ConversionError
from docspider.records import Document, Fetched

if TYPE_CHECKING:
    from docspider.readers.file import File


@dataclass(frozen=True)
class Reader:
    """One format: how to recognise it, and which function reads it."""

    name: str
    function: str  # `module:function`, in this package
    suffixes: tuple[str, ...] = ()
    media: tuple[str, ...] = ()  # parts of a content type
    signature: bytes = b""  # a regular expression for the start of a binary format, which no name or type overrules
    content: str = ""  # a regular expression that a text must hold, where the name and type are not enough
    extra: str = ""  # the extra of docspider that installs its library
    is_download: bool = False  # a crawl takes it even from an address that looks like no page

    def load(self) -> Callable[["File"], Document]:
        """Raises ConversionError, with the command to run, if the reader's extra is not installed."""
        module, _, function = self.function.partition(":")
        try:
            read: Callable[[File], Document] = getattr(import_module(f"{__name__}.{module}"), function)
        except ModuleNotFoundError as error:
            if not self.extra:
                raise
            command = f'pip install "docspider[{self.extra}]"'
            raise ConversionError(f"reading {self.name} needs the package {error.name}; run `{command}`") from None
        return read


HTML = Reader("HTML", "", (".html", ".htm", ".xhtml"), ("html",))  # read with its site's menus instead
MARKDOWN = Reader("Markdown", "plain:markdown", (".md", ".markdown", ".mdx", ".mdc"), ("markdown",))
TEXT = Reader("plain text", "plain:text")
RST = Reader("reStructuredText", "rst:read", (".rst", ".rest", ".rst.txt"), ("x-rst", ".rst"))
OPENAPI = Reader(
    "OpenAPI",
    "plain:openapi",
    (".json", ".yaml", ".yml"),
    ("json", "yaml"),
    content=r"""(?m)(^|[{,]\s*)["']?(openapi|swagger)["']?\s*:\s*["']?\d""",
    is_download=True,
)
READERS = (
    Reader("PDF", "pdf:read", (".pdf",), signature=rb"\s*%PDF-", is_download=True),
    Reader("Word", "word:read", (".docx",), signature=rb"PK\x03\x04.*PK\x01\x02.{42}word/document", is_download=True),
    MARKDOWN,
    Reader("AsciiDoc", "asciidoc:read", (".adoc", ".asciidoc"), ("asciidoc",)),
    RST,
    Reader("Jupyter notebook", "notebook:read", (".ipynb",), ("ipynb",)),
    OPENAPI,
)

_HTML = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype html|html|head|body)\b", re.IGNORECASE | re.DOTALL
)
_RST = re.compile(rb"^\.\. (?:_[\w .-]+:|[\w:-]+::)(?:\s|$)|:(?:ref|doc|class|func|mod):`", re.MULTILINE)
_MARKDOWN = re.compile(rf"^({markup.HEADING_MARKER}\S|```)", re.MULTILINE)


def reader_for(fetched: Fetched) -> Reader | None:
    """Servers and file names often misstate a format, so the body decides first, then the type, then the name."""
    from docspider.convert import decode, is_binary

    body = fetched.body
    if fetched.rendered:
        return HTML
    if signed := next((it for it in READERS if it.signature and re.match(it.signature, body, re.DOTALL)), None):
        return signed
    name = (fetched.path or fetched.url.partition("#")[0].partition("?")[0]).lower()
    if is_binary(body):  # a damaged or encrypted file has lost its signature, and its reader says which
        return next((it for it in READERS if it.signature and name.endswith(it.suffixes)), None)
    start = decode(body[:2048], fetched.content_type).lstrip("\ufeff")
    if _HTML.match(start):
        return HTML
    media = fetched.content_type.partition(";")[0].strip().lower()
    by_type = [it for it in READERS if any(part in media for part in it.media)]
    claimed = [it for it in (*by_type, *(it for it in READERS if name.endswith(it.suffixes))) if not it.signature]
    for reader in claimed:
        if not reader.content or re.search(reader.content, decode(body, fetched.content_type)):
            return reader
    if "html" in media or name.endswith(HTML.suffixes):
        return HTML
    is_local = bool(fetched.path) or name.startswith("file:")
    if claimed:  # JSON or YAML that holds other data
        return TEXT if is_local else None
    if is_local or media in ("", "text/plain", "application/octet-stream"):
        if name.endswith(".txt") and _RST.search(body) and not _MARKDOWN.match(start):
            return RST
        return MARKDOWN if _MARKDOWN.search(start) else TEXT
    return None
