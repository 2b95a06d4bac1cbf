"""What the converting process says about a download."""

from dataclasses import dataclass

from docspider.navigation import Reading
from docspider.store.content import Content


@dataclass(frozen=True, slots=True)
class Analysis:
    """A reading, with its bulky parts taken out and packed as they will be stored."""

    reading: Reading
    content: Content | None
    links: bytes
    menu: bytes  # empty if the same menu was sent before
