"""An OpenAPI description to a document."""

from docspider.convert.decoding import decode
from docspider.convert.text import convert_text
from docspider.records import Document


def convert_openapi(body: bytes, *, url: str, section_words: int = 800) -> Document:
    return convert_text(decode(body), url=url, section_words=section_words)
