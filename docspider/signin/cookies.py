"""A source's cookies, from a browser or from a `cookies.txt`, in the form that Python's cookie jars take."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from docspider import urls
from docspider.config.load import decoded
from docspider.errors import ConfigError

if TYPE_CHECKING:
    import http.cookiejar

_HTTP_ONLY = "#HttpOnly_"
_LINE = re.compile(
    r"(?P<domain>\S+)\s+(?P<subdomains>TRUE|FALSE)\s+(?P<path>/[^\t]*?)\s+(?P<secure>TRUE|FALSE)"
    r"(?:\s+(?P<expires>-?\d+)(?:\.\d*)?|\t)\s+(?P<name>[^\x00-\x20\x7f=;]+)(?:\s+(?P<value>[^\x00-\x1f\x7f]*))?",
    re.IGNORECASE,
)
_EXPORT = "Export the site's cookies in the Netscape cookies.txt format."


@dataclass(frozen=True)
class Cookie:
    """One cookie. Two are equal only if all their parts are."""

    domain: str  # with a leading dot if it also holds for subdomains
    path: str
    name: str
    value: str = field(repr=False)
    expires: int = 0  # 0: when the browser closes
    secure: bool = False
    http_only: bool = False

    @property
    def place(self) -> tuple[str, str, str]:
        """A new cookie replaces the one in its place."""
        return self.domain, self.path, self.name

    def for_jar(self) -> "http.cookiejar.Cookie":
        import http.cookiejar

        is_wide = self.domain.startswith(".")
        return http.cookiejar.Cookie(
            version=0,
            name=self.name,
            value=self.value,
            port=None,
            port_specified=False,
            domain=self.domain if "." in self.domain[1:] else f"{self.domain}.local",  # as a jar spells `localhost`
            domain_specified=is_wide,
            domain_initial_dot=is_wide,
            path=self.path,
            path_specified=True,
            secure=self.secure,
            expires=self.expires or None,
            discard=not self.expires,
            comment=None,
            comment_url=None,
            rest={"HttpOnly": ""} if self.http_only else {},
        )

    @classmethod
    def from_jar(cls, kept: "http.cookiejar.Cookie", host: str) -> Self:
        domain = kept.domain if "." in host else kept.domain.removesuffix(".local")
        http_only = any(map(kept.has_nonstandard_attr, ("HttpOnly", "httponly", "HTTPOnly", "Httponly")))
        return cls(domain, kept.path, kept.name, kept.value or "", kept.expires or 0, kept.secure, http_only)


def of_site(cookies: Iterable[Cookie], url: str) -> list[Cookie]:
    """The cookies that a browser may send to an address's host, with or without `www`."""
    return [cookie for cookie in cookies if _reaches(cookie.domain, url)]


def _reaches(domain: str, url: str) -> bool:
    host = (urlsplit(url).hostname or "").removeprefix("www.")
    return domain in (host, f"www.{host}") or (domain.startswith(".") and f".www.{host}".endswith(domain))


def policy(url: str) -> "http.cookiejar.CookiePolicy":
    """A browser's rules: a host's own cookie is not for its subdomains, and loopback counts as secure."""
    from http.cookiejar import DefaultCookiePolicy

    secure = ("https", "http") if urls.is_loopback(urlsplit(url).hostname or "") else ("https",)
    return DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain, secure_protocols=secure)


def read_file(path: str, url: str) -> list[Cookie]:
    """The cookies in a Netscape file that belong to an address's site. No error repeats a line, since it is secret."""
    try:
        lines = [line.strip() for line in decoded(Path(path).read_bytes()).split("\n")]
    except OSError as error:
        raise ConfigError(f"cookies_file {path} cannot be read: {error.strerror}. {_EXPORT}") from None
    cookies = []
    for number, line in enumerate(lines, 1):
        fields = line.removeprefix(_HTTP_ONLY)
        if not fields.startswith("#") and (found := _LINE.fullmatch(fields)):
            cookies.append(_from_line(found, http_only=fields != line))
        elif not fields.startswith("#") and any(_reaches(word, url) for word in re.findall(r"[\w.-]+", fields)[:2]):
            # An odd cookie of another site, in a whole browser's export, does no harm and is passed over.
            raise ConfigError(f"line {number} of cookies_file {path} is not a cookie's seven fields. {_EXPORT}")
    if not (own := of_site(cookies, url)):
        raise ConfigError(f"cookies_file {path} has no cookie for {urls.origin(url)}. {_EXPORT}")
    return own


def _from_line(found: re.Match[str], *, http_only: bool) -> Cookie:
    domain = re.sub(r":\d+$", "", found["domain"].lower())  # wget adds the port
    if found["subdomains"].upper() == "TRUE":
        domain = "." + domain.removeprefix(".")
    expires, secure = max(int(found["expires"] or 0), 0), found["secure"].upper() == "TRUE"
    return Cookie(domain, found["path"], found["name"], found["value"] or "", expires, secure, http_only)
