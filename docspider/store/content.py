"""Prepares a page for storing. This is the costly part of a write, and it needs no database."""

from dataclasses import dataclass

from docspider.memory import HUGE
from docspider.records import Document, Fetched
from docspider.store import bodies, fulltext


@dataclass(frozen=True)
class Content:
    """A page's body, Markdown and sections, compressed and hashed as the database stores them."""

    title: str
    body: bytes  # compressed
    markdown: bytes  # compressed with the sections' text as dictionary, which shrinks it to a quarter
    body_hash: str
    content_hash: str
    text_hash: str
    size: int
    sections: fulltext.Prepared
    traits: bytes | None = None  # None for a page that was stored in format 1

    @classmethod
    def of(cls, fetched: Fetched, document: Document, markdown: bytes = b"") -> "Content":
        """`markdown` takes the place of the document's, if the caller has encoded that already."""
        body = bodies.serialise(fetched)
        body, body_hash = bodies.compress(body), bodies.sha256(body)
        texts = ("\n".join((*section.headings, section.text, "")) for section in document.sections)
        text_hash = bodies.sha256_of_parts(text.encode(errors="replace") for text in texts)
        markdown, sections = markdown or document.markdown.encode(errors="replace"), fulltext.prepare(document)
        # zstd looks back only 2 MB, so a huge dictionary would cost memory and save nothing.
        like = fulltext.prepared_text(sections) if len(markdown) <= HUGE else b""
        return cls(
            title=document.title,
            body=body,
            markdown=bodies.compress(markdown, like=like),
            body_hash=body_hash,
            content_hash=bodies.sha256(markdown),
            text_hash=text_hash,
            size=len(markdown),
            sections=sections,
            traits=document.traits,
        )
