"""Addresses: resolving links, comparing pages, citing anchors and naming sources."""

import functools
import ipaddress
import re
from urllib.parse import quote, unquote, urljoin, urlsplit, urlunsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}
_INDEX_FILE = re.compile(r"(^|/)index\.(?:html?|xhtml|php|md|html\.md)$")
_PAGE_SUFFIX = re.compile(r"\.(?:html?|xhtml|md|html\.md)$")
_TRACKING = re.compile(r"(?:utm_\w+|gclid|fbclid|highlight)(?:=|$)")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
# Of such a link only the folder needs resolving, and many links share it.
PLAIN_PATH = re.compile(r"(?P<folder>(?:[\w.-]+/)*+)(?P<name>\w[\w.-]*)", re.ASCII)
_URL_SAFE = "%/:=&?~#+!$,;'@()*[]|"
_HOST_NOISE = frozenset({"www", "docs", "doc", "documentation", "developer", "developers", "dev", "help", "manual"})
_SHARED_HOSTS = ("github.io", "gitlab.io", "readthedocs.io", "netlify.app", "vercel.app", "pages.dev", "gitbook.io")
_SECOND_LEVELS = frozenset({"co", "com", "org", "net", "ac", "gov", "edu"})


def is_web(url: str) -> bool:
    return url.startswith(("https://", "http://"))


def is_route(fragment: str) -> bool:
    """Whether a fragment selects a page of a single-page site (`#/setup`), as opposed to a place on a page."""
    return fragment.startswith(("/", "!/"))


def split_anchor(url: str) -> tuple[str, str]:
    """The page's address and the decoded anchor. A hash route belongs to the address, its `?id=` to the anchor."""
    address, _, fragment = url.partition("#")
    if not is_route(fragment):
        return address, unquote(fragment)
    route, _, query = fragment.partition("#")[0].partition("?")
    anchor = next((pair[3:] for pair in query.split("&") if pair.startswith("id=")), "")
    return f"{address}#{route}", unquote(anchor)


def cite(url: str, anchor: str) -> str:
    """The address of a place on a page; the inverse of `split_anchor`."""
    if not anchor:
        return url
    if is_route(url.partition("#")[2]):
        return f"{url}?id={quote(anchor, safe='')}"
    return f"{url}#{quote(anchor, safe=':@!$&*+,;=')}"


def resolve(base: str, href: str) -> str | None:
    """The HTTP(S) page that a link leads to, spelt as linked but without its anchor; None for any other link."""
    href = _CONTROLS.sub("", href.strip())
    path, mark, fragment = href.partition("#")
    address = _resolve(base.partition("#")[0], path)
    if address and mark and is_route(fragment):
        return split_anchor(f"{address}#{quote(fragment, safe=_URL_SAFE, errors='replace')}")[0]
    if address and not path and "#" in base:
        return split_anchor(base)[0]
    return address


def _resolve(base: str, href: str) -> str | None:
    # Most links are relative to the folder, so pages in one folder share cache entries.
    if href and href[0] not in "?;" and "?" not in base and base.count("/") > 2:
        base = base[: base.rindex("/") + 1]
        if plain := PLAIN_PATH.fullmatch(href):
            return (folder := _join(base, plain["folder"] or ".")) and folder + plain["name"]
    return _join(base, href)


@functools.lru_cache(maxsize=1 << 15)
def _join(base: str, href: str) -> str | None:
    path, mark, query = href.partition("?")
    try:
        parts = urlsplit(urljoin(base, path.replace("\\", "/") + mark + query))
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
            return None
        host = parts.hostname.encode("idna").decode()
        port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    except ValueError:
        return None
    if re.search(r"[^\w.:-]", host):
        return None
    netloc = (f"[{host}]" if ":" in host else host) + port  # credentials in a link are dropped
    path, query = (quote(part, safe=_URL_SAFE, errors="replace") for part in (parts.path, parts.query))
    return urlunsplit((parts.scheme, netloc, _without_dot_segments(path) or "/", query, ""))


def _without_dot_segments(path: str) -> str:
    """`urljoin` leaves them in absolute links, where `/docs/../private` would pass for a page under `/docs/`."""
    kept: list[str] = []
    segments = path.split("/")[1:]
    for number, segment in enumerate(segments, 1):
        dots = segment.lower().replace("%2e", ".")
        if dots not in (".", ".."):
            kept.append(segment)
            continue
        if dots == ".." and kept:
            kept.pop()
        if number == len(segments):
            kept.append("")
    return "".join(f"/{segment}" for segment in kept)


@functools.lru_cache(maxsize=1 << 15)
def page_key(url: str) -> str:
    """What identifies a page however its address is spelt. For comparison only: never request a key.

    `a`, `a.html` and `a.md` are one page, and so are `a/` and `a/index.html`. A site may have both of those pages.
    """
    address, _, route = split_anchor(url)[0].partition("#")
    try:
        parts = urlsplit(address)
        port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f":{parts.port}"
    except ValueError:
        return url
    if parts.scheme not in _DEFAULT_PORTS:
        return address
    key = (parts.hostname or "").removeprefix("www.") + port + _bare(parts.path or "/")
    if pairs := sorted(pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair)):
        key += "?" + "&".join(pairs)
    if route := _bare(route.removeprefix("!")).removesuffix("/README").rstrip("/"):
        key += "#" + route
    return key


def _bare(path: str) -> str:
    path = re.sub(r"/{2,}", "/", unquote(path))
    return _PAGE_SUFFIX.sub("", _INDEX_FILE.sub(r"\1", path))


def near_keys(url: str) -> tuple[str, str]:
    """An address's key, then the key that it would have with its final slash added or taken away."""
    key = page_key(url)
    path, rest = re.match(r"([^?#]*)(.*)", key, re.DOTALL).groups()  # type: ignore[union-attr]
    return key, (path[:-1] if path.endswith("/") else path + "/") + rest


def markdown_twin(url: str) -> str:
    """Where sites that publish Markdown keep a page's; empty for an address that cannot have one."""
    if "?" in url or "#" in url:
        return ""
    folder, _, name = url.rpartition("/")
    if re.search(r"\.(?:md|markdown|txt|json|ya?ml|xml|pdf)$", name):
        return ""
    return f"{folder}/{_PAGE_SUFFIX.sub('', name) or 'index'}.md"


@functools.lru_cache(maxsize=256)  # each middleware asks again
def origin(url: str) -> str:
    """Scheme, host and port, in one spelling."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def same_host(first: str, second: str) -> bool:
    """Whether two addresses are on one site, with or without HTTPS and `www`."""
    return page_key(first).partition("/")[0] == page_key(second).partition("/")[0]


def is_loopback(host: str) -> bool:
    """Whether a host name or literal address always means this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def matches(url: str, pattern: str) -> bool:
    """Whether a user's pattern fits an address. `*` stands for any run of characters; all else is literal.

    A pattern without `*` fits wherever it occurs. One with `*` must fit the whole address, the whole path, or the
    path from the start of any of its segments.
    """
    url = unquote(url)
    pattern = unquote(pattern)
    if "*" not in pattern:
        return pattern in url
    return _glob(pattern).search(url) is not None


@functools.lru_cache(maxsize=256)
def _glob(pattern: str) -> re.Pattern[str]:
    first, *middle, last = (re.escape(part) for part in re.split(r"\*+", pattern))
    start = "" if pattern.startswith("/") else "(?:^|/)"
    return re.compile(start + first + "".join(f"(?>.*?{part})" for part in middle) + f".*{last}$", re.DOTALL)


def slug(text: str) -> str:
    """Lower-case words joined by hyphens."""
    return "-".join(re.findall(r"[^\W_]+", text.lower()))


def site_name(url: str) -> str:
    """A short name for the owner of an address: `docs.memvid.com` gives `memvid`."""
    host = urlsplit(url).hostname or "local"
    if is_loopback(host):
        return "localhost"
    if re.fullmatch(r"[\d.]+|.*:.*", host):
        return slug(host)
    labels = host.split(".")
    if len(labels) > 2 and host.endswith(_SHARED_HOSTS):
        return slug(labels[-3])
    if len(labels) > 1:
        labels.pop()
    if len(labels) > 1 and labels[-1] in _SECOND_LEVELS:
        labels.pop()
    return slug(next((label for label in reversed(labels) if label not in _HOST_NOISE), labels[-1])) or "site"
