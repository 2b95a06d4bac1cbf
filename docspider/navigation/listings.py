"""Files that list addresses: sitemaps, `llms.txt`, search indexes and lists of versions."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from lxml import etree

from docspider import convert, urls
from docspider.config.model import MB
from docspider.errors import ConversionError
from docspider.navigation import datafiles, statements
from docspider.navigation.files import links_in
from docspider.navigation.model import Listing
from docspider.navigation.page import Page, hrefs_in
from docspider.records import Fetched

MAX_ENTRIES = 500_000  # ten times what the sitemap protocol allows in one file

_Entry = tuple[str, bool, str]  # an address, whether it is a further listing, and its `lastmod`
_SITEMAP = re.compile(r"<(?:[\w.-]+:)?(?:urlset|sitemapindex)[\s>/]")
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;)", re.DOTALL)
_LISTING = re.compile(r"/(sitemap[\w-]*\.(xml|txt)(\.gz)?|llms\.txt)$")
_DATA_FILE = re.compile(r"/(?!sitemap)[^/]*\.(js|json|xml)(\?|$)")
_CHUNK = re.compile(r"(.*chunk_?)(\d{1,3})(\.\w+)", re.IGNORECASE)
_NUMBERED_SCRIPT = re.compile(r"(.*_)([\da-f]{1,3})\.js")
_HTML = re.compile(r"<(!doctype html|html)", re.IGNORECASE)
_LAST_TIME_ZONE = timedelta(hours=12)  # behind UTC
_WHOLE_SITE = re.compile(r"/llms-(full|small|ctx[\w-]*)\.txt$")


def read_listing(body: bytes, url: str, *, max_size: int = 64 * MB, start: str = "") -> Listing:
    """The pages and further listings that a file names; none if it is no listing.

    `start` is a page that the file should list, which shows where its relative addresses begin.
    Raises ConversionError if it is cut short, or past `max_size` or MAX_ENTRIES.
    """
    if body.startswith(b"\x1f\x8b"):
        body = _gunzip(body, url, max_size)
    if len(body) > max_size:
        raise ConversionError(f"The sitemap {url} is larger than {max_size:,} bytes. Use its parts one by one.")
    if body.startswith(b"# Sphinx inventory version 2"):
        objects = _inventory(body, url, max_size)
        documents = ((href or "./", False, "") for _, role, href in objects if role == "std:doc")
        return replace(_listing(documents, url), names=statements.in_inventory(objects, url))
    text = convert.decode(body).lstrip("\ufeff \t\r\n")
    if text.startswith("<") and _SITEMAP.search(text, 0, 4096):
        return _listing(_xml_entries(text, url), url)
    if _DATA_FILE.search(url) and not _HTML.match(text):
        return _search_index(text, url, start)
    return Listing() if text.startswith("<") else _listing(_text_entries(text, url), url)


def read_name_index(fetched: Fetched) -> Listing:
    """The names in a generated index. Its `sitemaps` are addresses that may be its further parts."""
    if part := _NUMBERED_SCRIPT.fullmatch(fetched.url):
        names = statements.in_search_index(convert.decode(fetched.body), fetched.url)
        is_script = b".htm" in fetched.body and not fetched.body.lstrip().startswith(b"<")
        return Listing(sitemaps=(f"{part[1]}{int(part[2], 16) + 1:x}.js",) if is_script else (), names=names)
    page = Page(fetched)
    return Listing(sitemaps=tuple(page.resolve_all(hrefs_in(page.body))), names=statements.in_index_page(page))


def read_version_list(body: bytes, url: str) -> dict[str, str]:
    """Each version's name and start address, from mike's `versions.json`, a PyData switcher or the like."""
    try:
        listed = json.loads(convert.decode(body).lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    if isinstance(listed, dict):
        listed = listed.get("versions") or [{"version": name, "url": value} for name, value in listed.items()]
    versions: dict[str, str] = {}
    for entry in listed if isinstance(listed, list) else ():
        fields = entry if isinstance(entry, dict) else {"version": entry}
        name = fields.get("version") or fields.get("name")
        href = fields.get("url") or fields.get("path")
        if isinstance(name, str) and name:
            href = href if isinstance(href, str) and "/" in href else f"./{name}/"
            if start := urls.resolve(url, href):
                versions.setdefault(name, start)
    return versions


def _gunzip(body: bytes, url: str, max_size: int) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
            return file.read(max_size + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ConversionError(f"The sitemap {url} is damaged or cut short ({error}). Try again later.") from None


def end_of_lastmod(text: str) -> float | None:
    """The latest moment that a `lastmod` can mean, in seconds since 1970. None if it names no day.

    A bare day lasts until it has ended in every time zone. So does midnight, which generators write for a bare day.
    """
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        if not (moment.hour or moment.minute or moment.second):
            moment = moment.replace(tzinfo=None) + timedelta(days=1)
        else:
            moment += timedelta(seconds=1 if moment.second else 60)
        end = (moment if moment.tzinfo else moment.replace(tzinfo=UTC) + _LAST_TIME_ZONE).timestamp()
    except (ValueError, OverflowError):
        return None
    return end if moment.year > 1980 else None  # year 1, 1970 and 1980 are what tools write when they know no date


def _xml_entries(text: str, url: str) -> Iterator[_Entry]:
    # Sitemaps made from templates often leave the ampersands in addresses unescaped.
    data = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text).encode(errors="replace")
    events = etree.iterparse(
        io.BytesIO(data), tag=("{*}url", "{*}sitemap"), encoding="utf-8", resolve_entities=False, no_network=True
    )
    try:
        for _, entry in events:
            location = entry.find("{*}loc")  # an image's location lies one level deeper
            if location is not None and not len(location) and (href := (location.text or "").strip()):
                yield href, str(entry.tag).endswith("sitemap"), entry.findtext("{*}lastmod") or ""
            entry.clear()
    except etree.XMLSyntaxError as error:
        raise ConversionError(f"The sitemap {url} is damaged or cut short ({error}). Try again later.") from None


def _text_entries(text: str, url: str) -> Iterator[_Entry]:
    bare = re.findall(r"(?m)^[ \t]*(?:[-*] )?(https?://\S+)[ \t\r]*$", text)
    for href in (*links_in(text, url), *bare):
        if not _WHOLE_SITE.search(href):
            yield href, bool(_LISTING.search(href)), ""


def _inventory(body: bytes, url: str, max_size: int) -> list[tuple[str, str, str]]:
    """Each object's name, role and address. An `objects.inv` is four lines of text, then a compressed line for each."""
    stream = zlib.decompressobj()
    try:
        lines = stream.decompress(body.split(b"\n", 4)[-1], max_size)
    except zlib.error as error:
        raise ConversionError(f"The inventory {url} is damaged ({error}). Try again later.") from None
    if len(lines) == max_size and not stream.eof:
        raise ConversionError(f"The inventory {url} is larger than {max_size:,} bytes. Raise max_page_size.")
    if not stream.eof:
        raise ConversionError(f"The inventory {url} is cut short. Try again later.")
    objects = re.findall(r"(?m)^(.{1,500}?) (\w+:\S+) -?\d+ (\S*) ", lines.decode(errors="replace"))
    return [(name, role, href[:-1] + name if href.endswith("$") else href) for name, role, href in objects]


def _search_index(text: str, url: str, start: str) -> Listing:
    """The pages and names in a search index of any make, and the further files that it is split into."""
    hrefs = datafiles.addresses_in(text)
    base, _ = datafiles.find_base(hrefs, url, [start] if start else [])
    entries = [(datafiles.resolve(base, href), False, "") for href in hrefs if href]
    if hrefs and (chunk := _CHUNK.fullmatch(url)):
        entries.append((f"{chunk[1]}{int(chunk[2]) + 1}{chunk[3]}", True, ""))
    return replace(_listing(entries, url), names=statements.in_search_index(text, base) if hrefs else ())


def _listing(entries: Iterable[_Entry], url: str) -> Listing:
    pages: dict[str, None] = {}
    sitemaps: dict[str, None] = {}
    dates: dict[str, float] = {}
    for count, (href, is_listing, lastmod) in enumerate(entries, 1):
        if count > MAX_ENTRIES:
            raise ConversionError(f"The sitemap {url} has more than {MAX_ENTRIES:,} entries. Use its parts one by one.")
        if "://" not in href and urls.same_host(urls.resolve(url, f"//{href}") or "", url) and href[:1] != "/":
            href = f"//{href}"  # it names the host, but no scheme
        if target := urls.resolve(url, href):
            (sitemaps if is_listing else pages)[target] = None
            # An index's date for one of its parts is of no use: it often stays while the part changes.
            if lastmod and not is_listing and (end := end_of_lastmod(lastmod)):
                dates[target] = max(end, dates.get(target, 0))
    return Listing(tuple(pages), tuple(sitemaps), dates=dates)
