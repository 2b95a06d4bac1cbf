"""The kinds of source. To add one, name it in `config.model.KindName`, subclass `SourceKind` and list it here.

A pack can hold only the kinds that `sharing/records.py` names; `SourceKind.in_pack` maps a new one to those.
"""

from typing import Any

from docspider.config.model import KindName, Source
from docspider.sources.base import SourceKind
from docspider.sources.files import FilesKind
from docspider.sources.git.kind import GitKind
from docspider.sources.manuals import FolderKind, ZipKind
from docspider.sources.packs import PackKind
from docspider.sources.pages import PagesKind
from docspider.sources.site import SiteKind
from docspider.sources.sitemap import SitemapKind

KINDS: dict[KindName, type[SourceKind]] = {
    "site": SiteKind,
    "sitemap": SitemapKind,
    "pages": PagesKind,
    "files": FilesKind,
    "folder": FolderKind,
    "zip": ZipKind,
    "git": GitKind,
    "pack": PackKind,
}


def in_pack(source: Source) -> dict[str, Any]:
    """The kind and the address that a source of any kind has in a pack."""
    return KINDS[source.kind].in_pack(source)
