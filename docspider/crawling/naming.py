"""What an address says about the name and the version of its source."""

import hashlib
import itertools
import re
from urllib.parse import unquote, urlsplit

from docspider import globs, urls
from docspider.config import Source
from docspider.store.rows import VersionRow

_PLAIN_FOLDERS = frozenset({"app", "docs", "doc", "documentation", "html", "en", "latest", "current", "stable", "main"})


def version_beside(row: VersionRow, url: str) -> str:
    """The number that an address has where a version's own has its name, if they agree up to there."""
    host, slash, path = urls.page_key(row.config.url).partition("/")
    before, name, _ = path.partition(f"{row.name}/")
    found = re.match(re.escape(host + slash + before) + r"(v?\d[\w.-]*)/", urls.page_key(url)) if name else None
    return found[1] if found and row.config.kind == "site" and found[1] != row.name else ""


def only_difference(known: str, url: str) -> str:
    """The folder of `url`, if two addresses differ in just one and it is a dotted number in both."""
    pairs = itertools.zip_longest(urls.page_key(known).split("/"), urls.page_key(url).split("/"), fillvalue="")
    differing = [pair for pair in pairs if pair[0] != pair[1]]
    numbered = len(differing) == 1 and all(re.fullmatch(r"v?\d+(\.\d+)+", name) for name in differing[0])
    return differing[0][1] if numbered and urls.same_host(known, url) else ""


def candidates(source: Source) -> list[str]:
    """From the shortest to one that is sure to be free."""
    if source.kind == "files":
        *above, first = [urls.slug(part) for part in globs.fixed_part(source.url).parts]
        first, words = first or "files", [word for word in reversed(above) if word]
    else:
        first = urls.site_name(source.url)
        folders = unquote(urlsplit(source.url).path).split("/")[:-1]
        words = [urls.slug(re.sub(r"[-_]?v?\d+(\.\d+)+", "", folder)) for folder in folders]
        words = [word for word in words if word and word not in _PLAIN_FOLDERS] or [source.kind]
    longer = ["-".join([first, *words[:length]])[:60] for length in range(min(len(words), 3) + 1)]
    return [*longer, f"{first[:50]}-{hashlib.sha256(source.url.encode()).hexdigest()[:6]}"]
