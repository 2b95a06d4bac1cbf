"""The parts of an address that say nothing about which page it is: secrets, session ids and build stamps."""

import html
import re
from urllib.parse import urlsplit

from docspider import urls

# A value that a machine made up, as opposed to one that may choose a page, as in ?key=getting-started-with-v2.
_RANDOM = r"([\da-f-]{16,}|eyJ.+|(?=.{16})(\D*\d+(?!\d)){3}.*)"
_SECRET = re.compile(
    r"([\w-]+(token|bypass)|[\w-]*(secret|(api|access|auth)[-_]?key(id)?|passw(or)?d|pwd)|x-(amz|goog)-[\w-]+"
    r"|key-pair-id|jwt)=.*|(token|auth|sig|signature)=[a-z\d]{16,}"
    rf"|(token|key|auth|code|ticket|sig|signature|policy)={_RANDOM}",
    re.IGNORECASE,
)
_TYPED_SECRET = re.compile(r"(token|auth|sig|signature)=.*", re.IGNORECASE)  # in an address that a user gave
_SESSION = re.compile(
    r"(j?sess(ion)?[-_]?id|phpsessid|asp(\.net_)?sessionid\w*|cfid|oscsid|zenid)=.*"
    rf"|(sid|session)=(?=.*\d)(?=.*[a-z])\w{{8,}}|(sid|session|s)={_RANDOM}",
    re.IGNORECASE,
)
# A time or a hash, as opposed to the version in ?v=2.1 or ?v=20240101.
_STAMP = re.compile(
    r"(_|_dc|_g[al]|cb|cachebust(er)?|nocache|dpl|build[-_]?id)=.*|build=[\da-f]{4,}"
    r"|(v|ver|t|ts|timestamp|hash|rev|rnd)=(\d{10,}|(?=.*\d)(?=.*[a-f])[\da-f]{7,})",
    re.IGNORECASE,
)
_PATH_SESSION = re.compile(r";(j?sessionid|sid)=[\w.!-]*|/\((?:[A-Z]\([\w-]{20,}\))+\)(?=/)", re.IGNORECASE)

_QUERY = re.compile(rb"""\?[\w.-]+=(?:&#\w+;|[^\s"'<>#)])*""")
_PATH_PARAMETER = re.compile(rb""";(?i:j?sessionid|sid)=(?:&#\w+;|[^\s"'<>#)])*""")
_HTML_LINK = re.compile(rb"""<(\w+)[^<>]*\s(?:href|src|action)=["']?([^\s"'<>]*)""", re.IGNORECASE)
_MARKDOWN_LINK = re.compile(rb"\]\((<?)([^\s()]*)")


def stable(url: str, *, stamps: bool = True, typed: bool = False) -> str:
    """The address without its secrets, session ids and, unless `stamps` is false, build stamps."""
    address, mark, fragment = url.partition("#")
    path, _, query = address.partition("?")
    pairs = query.split("&")
    patterns = (_SECRET, _SESSION, *[_STAMP] * stamps, *[_TYPED_SECRET] * typed)
    kept = [pair for pair in pairs if not any(pattern.fullmatch(pair) for pattern in patterns)]
    rest = address[len(path) :] if kept == pairs else "?" * bool(kept) + "&".join(kept)
    return _PATH_SESSION.sub("", path) + rest + mark + fragment


def secrets_in(url: str) -> str:
    """The parameters of a user's address that let a visitor in, as a query."""
    pairs = url.partition("#")[0].partition("?")[2].split("&")
    return "&".join(pair for pair in pairs if any(it.fullmatch(pair) for it in (_SECRET, _TYPED_SECRET, _SESSION)))


def with_stable_links(body: bytes, url: str, secret_query: str = "", written: dict[str, str] | None = None) -> bytes:
    """An HTML or Markdown page whose links are `stable`, and that nowhere repeats a value of `secret_query`.

    The text around the links stays as it is, also where it shows such an address as an example. `written` gets each
    changed address as the page had it, by its stable form, since the site may need to be asked in that way.
    """
    is_html = body.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<"

    def mend(found: re.Match[bytes]) -> bytes:
        opening = body.rfind(b"<" if is_html else b"](", max(0, found.start() - 2000), found.start())
        link = (
            (_HTML_LINK if is_html else _MARKDOWN_LINK).fullmatch(body, opening, found.start())
            if opening >= 0
            else None
        )
        if not link:
            return found[0]
        head, tail = link[2].decode("latin-1"), re.sub(r"&(amp|#38|#x26);", "&", found[0].decode("latin-1"))
        is_own = "//" not in head or urls.same_host(urls.resolve(url, head) or "", url)
        is_page = not is_html or link[1].lower() == b"a"
        if not (is_own or is_page) or (wanted := stable(tail, stamps=is_own and is_page)) == tail:
            return found[0]
        if not head + wanted:  # the link was only a query
            wanted = "./" + urlsplit(url).path.rpartition("/")[2]
        if written is not None and is_own and (before := urls.resolve(url, head + tail)):
            written[stable(before)] = before
        return (html.escape(wanted, quote=False) if is_html else wanted).encode("latin-1")

    if any(name in body for name in (b"onid=", b"ONID=", b";sid=")):  # far quicker than trying each semicolon
        body = _PATH_PARAMETER.sub(mend, body)
    body = _QUERY.sub(mend, body)
    for pair in filter(None, secret_query.split("&")):
        if len(value := pair.partition("=")[2].encode()) >= 6:  # a shorter one could be any word
            body = body.replace(value, b"REDACTED")
    return body
