"""Responses that are not HTML: Markdown, plain text and OpenAPI descriptions."""

import re
from typing import Literal

from docspider import convert, markup, urls
from docspider.navigation.model import Reading
from docspider.navigation.scope import NOT_A_PAGE
from docspider.records import Fetched

Format = Literal["html", "markdown", "text", "openapi", "pdf", "other"]

_HTML = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype html|html|head|body)\b", re.IGNORECASE | re.DOTALL
)
_OPENAPI = re.compile(r"""(^|[{,]\s*)["']?(openapi|swagger)["']?\s*:\s*["']?\d""", re.MULTILINE)
_MARKDOWN = re.compile(rf"^({markup.HEADING_MARKER}\S|```)", re.MULTILINE)


def format_of(fetched: Fetched) -> Format:
    """Servers and file names often misstate a format, so the body has the first word."""
    media = fetched.content_type.partition(";")[0].strip().lower()
    name = fetched.url.partition("#")[0].partition("?")[0].lower()
    if fetched.rendered:
        return "html"
    if fetched.body.startswith(b"%PDF-"):
        return "pdf"
    if convert.is_binary(fetched.body):
        return "other"
    start = convert.decode(fetched.body[:2048], fetched.content_type).lstrip("\ufeff")
    if _HTML.match(start):
        return "html"
    if "markdown" in media or name.endswith((".md", ".mdx", ".markdown")):
        return "markdown"
    if "json" in media or "yaml" in media or name.endswith((".json", ".yaml", ".yml")):
        if _OPENAPI.search(convert.decode(fetched.body, fetched.content_type)):
            return "openapi"
        if "html" not in media:
            return "text" if name.startswith("file:") else "other"
    if "html" in media or name.endswith((".html", ".htm")):
        return "html"
    if media in ("", "text/plain", "application/octet-stream") or name.startswith("file:"):
        return "markdown" if _MARKDOWN.search(start) and not name.endswith((".rst", ".adoc")) else "text"
    return "other"


def read_file(fetched: Fetched, kind: Format, section_words: int) -> Reading:
    url = fetched.url
    if kind in ("pdf", "other"):
        return Reading(kind="skipped", reason="PDF" if kind == "pdf" else NOT_A_PAGE)
    if kind == "openapi":
        return Reading(
            kind="page", document=convert.convert_openapi(fetched.body, url=url, section_words=section_words)
        )
    text = convert.decode(fetched.body, fetched.content_type)
    if not text.strip():
        return Reading(kind="skipped", reason="no content")
    if kind == "text":
        return Reading(kind="page", document=convert.convert_text(text, url=url, section_words=section_words))
    document = convert.convert_markdown(text, url=url, base_url=url, section_words=section_words)
    return Reading(kind="page", document=document, links=links_in(document.markdown, url), from_markdown=True)


def links_in(markdown: str, url: str) -> tuple[str, ...]:
    """The other pages that Markdown links to, in order. Examples in code are no links."""
    targets = (urls.resolve(url, target) for target in markup.link_targets(markdown))
    return tuple(dict.fromkeys(target for target in targets if target and target != url))
