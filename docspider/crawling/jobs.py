"""What a run is asked to do."""

from dataclasses import dataclass

from docspider.config import Source


@dataclass(frozen=True, kw_only=True)
class Job:
    source: Source
    remembered: bool = False  # later runs crawl it although no file lists it
    refresh: bool = False  # ask about pages that are not due
    force: bool = False  # download and convert again what has not changed
    allow_removals: bool = False
    pages: tuple[str, ...] = ()  # take just these addresses, and follow no link
    text: bytes = b""  # the content of the one address in `pages`
    preview: bool = False  # list pages that were not visited in the table of contents too
