"""The list of every page with its hash."""

import hashlib
import time
from collections.abc import Sequence
from typing import Any

from docspider import urls
from docspider.store import counts
from docspider.store.reader import Queries
from docspider.store.rows import PageRow, VersionRow
from docspider.terminal import iso_time

VERSION = "1.0"


def manifest(queries: Queries, versions: Sequence[VersionRow]) -> dict[str, Any]:
    entries = []
    for version in versions:
        sections = counts.section_counts(queries.connection, version.id)
        entries += [_entry(version, page, sections.get(page.id, 0)) for page in queries.pages(version.id)]
    return {
        "version": VERSION,
        "createdAt": iso_time(time.time()),
        "sources": entries,
        "stats": {
            "totalSources": len(entries),
            "totalChunks": sum(entry["chunks"] for entry in entries),
            "totalSize": sum(entry["metadata"]["size"] for entry in entries),
        },
    }


def page_id(source: str, version: str, url: str) -> str:
    """A page's id in manifests. It depends only on source, version and address, so it is the same on every machine."""
    return hashlib.sha256(f"{source.lower()}\n{version.lower()}\n{urls.page_key(url)}".encode()).hexdigest()[:20]


def _entry(version: VersionRow, page: PageRow, sections: int) -> dict[str, Any]:
    return {
        "id": page_id(version.source, version.name, page.url),
        "type": "file" if page.url.startswith("file:") else "text" if page.via == "text" else "url",
        "url": page.url,
        "sha256": page.content_hash.removeprefix("sha256:"),
        "chunks": sections,
        "metadata": {
            "title": page.title,
            "lastModified": page.last_modified or None,
            "etag": page.etag or None,
            "source": version.source,
            "version": version.name,
            "changedAt": iso_time(page.changed_at),
            "size": page.size,
        },
    }


def json_ld(listing: dict[str, Any]) -> dict[str, Any]:
    """A manifest in schema.org's terms: a catalog, with a data set for each version of a source."""
    articles: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for entry in listing["sources"]:
        about = entry["metadata"]
        markdown = {"encodingFormat": "text/markdown", "sha256": entry["sha256"], "contentSize": f"{about['size']} B"}
        articles.setdefault((about["source"], about["version"]), []).append(
            {
                "@type": "TechArticle",
                "identifier": entry["id"],
                "url": entry["url"],
                "name": about["title"],
                "dateModified": about["changedAt"],
                "encoding": {"@type": "MediaObject", **markdown},
            }
        )
    return {
        "@context": "https://schema.org",
        "@type": "DataCatalog",
        "version": listing["version"],
        "dateCreated": listing["createdAt"],
        "dataset": [
            {"@type": "Dataset", "name": source, "version": version, "hasPart": pages}
            for (source, version), pages in articles.items()
        ],
    }
