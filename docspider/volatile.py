"""The parts of an address that say nothing about which page it is: secrets, session ids and build stamps."""

import html
import re
from urllib.parse import urlsplit

from docspider import urls

_SECRET = re.compile(
    r"((access|auth|api|id|private|bearer|session|sso)[-_]?token|api[-_]?key|(client[-_]?)?secret|passw(or)?d"
    r"|x-(amz|goog)-\w+(-\w+)*|key-pair-id)=.*"
    # These names may also choose a page, as in ?token=comma, so only a long value with a digit counts.
    r"|(token|key|auth|code|ticket|jwt|sig|signature|policy)=(?=.*\d)[\w.~%+/=-]{20,}",
    re.IGNORECASE,
)
_SESSION = re.compile(
    r"(jsessionid|phpsessid|asp(\.net_)?sessionid\w*|cfid|cftoken|oscsid|zenid)=.*"
    r"|(sid|session|sess(ion)?[-_]?id)=(?=.*\d)[\w.!-]{16,}",
    re.IGNORECASE,
)
# A time or a hash, as opposed to the version in ?v=2.1.
_STAMP = re.compile(
    r"(_|_dc|cb|cachebust(er)?|nocache|dpl)=.*|(v|ver|t|ts|timestamp|build|rev|rnd)=(?=.*\d)[\da-f]{8,}", re.IGNORECASE
)
_PATH_SESSION = re.compile(r";jsessionid=[\w.!-]*|/\((?:[A-Z]\([\w-]{20,}\))+\)(?=/)", re.IGNORECASE)
_SUSPECT = re.compile(rb"""\?[\w.-]+=[^\s"'<>#]*""")
_SUSPECT_PATH = re.compile(rb""";(?:jsessionid|JSESSIONID)=[^\s"'<>#]*""")
_LINK_SO_FAR = re.compile(rb"""<(\w+)[^<>]*\s(?:href|src|action)=["']?([^\s"'<>]*)""", re.IGNORECASE)


def stable(url: str, *, stamps: bool = True) -> str:
    """The address without its secrets, session ids and, unless `stamps` is false, build stamps."""
    address, mark, fragment = url.partition("#")
    path, _, query = address.partition("?")
    pairs = query.split("&")
    patterns = (_SECRET, _SESSION, _STAMP) if stamps else (_SECRET, _SESSION)
    kept = [pair for pair in pairs if not any(pattern.fullmatch(pair) for pattern in patterns)]
    rest = address[len(path) :] if kept == pairs else "?" * bool(kept) + "&".join(kept)
    return _PATH_SESSION.sub("", path) + rest + mark + fragment


def secrets_in(url: str) -> str:
    """The parameters of an address that let a visitor in, as a query."""
    return "&".join(filter(_SECRET.fullmatch, url.partition("#")[0].partition("?")[2].split("&")))


def with_stable_links(body: bytes, url: str, secret_query: str = "") -> bytes:
    """A page whose links to its own site are `stable`, and that nowhere repeats a value of `secret_query`.

    The text around the links stays as it is, also where it shows such an address as an example.
    """

    def mend(found: re.Match[bytes]) -> bytes:
        opening = body.rfind(b"<", max(0, found.start() - 2000), found.start())
        link = _LINK_SO_FAR.fullmatch(body, opening, found.start()) if opening >= 0 else None
        if not link or (
            b"//" in link[2] and not urls.same_host(urls.resolve(url, link[2].decode("latin-1")) or "", url)
        ):
            return found[0]
        written = found[0].decode("latin-1").replace("&amp;", "&")
        if (wanted := stable(written, stamps=link[1].lower() == b"a")) == written:
            return found[0]
        return (html.escape(wanted, quote=False) or ("" if link[2] else _own_name(url))).encode("latin-1")

    if body.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<":
        body = _SUSPECT.sub(mend, body)
        body = _SUSPECT_PATH.sub(mend, body) if b"sessionid=" in body or b"SESSIONID=" in body else body
    for pair in filter(None, secret_query.split("&")):
        if len(value := pair.partition("=")[2].encode()) >= 6:  # a shorter one could be any word
            body = body.replace(value, b"REDACTED")
    return body


def _own_name(url: str) -> str:
    """What a link that was only a query leads to without it."""
    return "./" + urlsplit(url).path.rpartition("/")[2]
