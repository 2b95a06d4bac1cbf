"""A page made ready for storing. Making one is the costly part of a write, and needs no database."""

from dataclasses import dataclass

from docspider.records import Document, Fetched
from docspider.store import bodies, fulltext


@dataclass(frozen=True, slots=True)
class Content:
    title: str
    body: bytes  # compressed
    markdown: bytes  # compressed against the text of its sections, which leaves a quarter
    body_hash: str
    content_hash: str
    text_hash: str
    size: int
    sections: fulltext.Prepared

    @classmethod
    def of(cls, fetched: Fetched, document: Document) -> "Content":
        body, markdown = bodies.serialise(fetched), document.markdown.encode(errors="replace")
        texts = ("\n".join((*section.headings, section.text, "")) for section in document.sections)
        sections = fulltext.prepare(document)
        return cls(
            title=document.title,
            body=bodies.compress(body),
            markdown=bodies.compress(markdown, like=fulltext.prepared_text(sections)),
            body_hash=bodies.sha256(body),
            content_hash=bodies.sha256(markdown),
            text_hash=bodies.sha256(*(text.encode(errors="replace") for text in texts)),
            size=len(markdown),
            sections=sections,
        )
