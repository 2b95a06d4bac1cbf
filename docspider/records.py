"""What passes between downloading, conversion and storage. Importing this loads no parser and no crawler."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

SectionKind = Literal["text", "entry", "row"]
MenuRegion = Literal["sidebar", "navbar"]
Statement = tuple[str, str, str]  # a name in a site's own index, with the page and the anchor that it gives
GENERATED_INDEX = "generated index"  # what the link graph calls a file that may hold statements


@dataclass(frozen=True)  # without slots, which are slow to pickle
class Fetched:
    """Everything that was downloaded for one page. Converting it again needs no network."""

    url: str
    body: bytes
    content_type: str = "text/html"  # the whole header, with its charset
    rendered: bool = False  # the body is a browser's DOM, in UTF-8
    # Other documents that the page asked for, such as its OpenAPI description, by address or by `path`.
    # Empty if not to be had.
    attachments: Mapping[str, bytes] = field(default_factory=dict)
    variant: bytes = b""  # what the site offers as this page's own Markdown
    path: str = ""  # where a file lies within its folder, archive or repository, with `/` between the parts
    trusted: bool = False  # a user's spider has chosen it as a page, so it is never taken for an error or a stub


@dataclass(frozen=True, slots=True)
class Section:
    """The unit that is indexed and cited."""

    anchor: str  # an id on the page itself, not percent-encoded; empty for the top of the page
    headings: tuple[str, ...]  # plain text, outermost first, ending with the section's own heading
    text: str  # the Markdown under the heading, without link markup; a table row comes with its header
    start: int  # Document.markdown[start:end] is the section as written, with its heading and links
    end: int
    kind: SectionKind = "text"  # under a heading, an API entry or definition, or a row of a reference table
    symbols: tuple[str, ...] = ()  # the names that it defines, such as `os.makedirs` or `--force`
    other_anchors: tuple[str, ...] = ()  # further ids that lie within it


@dataclass(frozen=True, slots=True)
class Document:
    """A converted page."""

    title: str
    markdown: str
    sections: tuple[Section, ...]
    traits: bytes = b""  # what the page shows of its site's template; see navigation/template.py


@dataclass(frozen=True, slots=True)
class MenuEntry:
    """One link or group label in a site's menu."""

    url: str  # absolute, without an anchor; empty for a group's label
    title: str
    level: int  # 0 is outermost
    region: MenuRegion = "sidebar"


@dataclass(frozen=True)
class Menu:
    """A page's menus, in order. Pages that show the same entries have the same digest."""

    digest: str = ""
    entries: tuple[MenuEntry, ...] = ()
