"""Keeps a public site from steering requests into the private network."""

import asyncio
import concurrent.futures
import ipaddress
import os
import socket
import threading
from collections.abc import Awaitable, Callable
from typing import Literal
from urllib.parse import urlsplit

from docspider.errors import FetchError

Reach = Literal["public", "private", "link-local"]
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_LOOKUP_BESIDE_PROXY = 1.5  # seconds; networks that require a proxy often leave outside names unanswered


async def system_lookup(host: str) -> list[str]:
    """The host's addresses. Looked up in a daemon thread, so that a silent name server cannot delay the exit."""
    found: concurrent.futures.Future[list[str]] = concurrent.futures.Future()
    found.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            found.set_result(list(dict.fromkeys(str(record[4][0]) for record in records)))
        except (OSError, UnicodeError):
            found.set_result([])

    threading.Thread(target=look_up, daemon=True).start()
    return await asyncio.wrap_future(found)


def reach(address: str) -> Reach:
    """Where an IP address leads, also when it is an IPv4 address wrapped in an IPv6 one."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:
            return "private"
        wrapped = ip in _NAT64 or 1 < int(ip) < 1 << 32
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if wrapped else ip)
    if ip.is_link_local:
        return "link-local"
    return "public" if ip.is_global and not ip.is_multicast else "private"


class Guard:
    """Resolves each host once per crawl. Connections use those same addresses, so a later answer changes nothing."""

    def __init__(self, lookup: Callable[[str], Awaitable[list[str]]] = system_lookup) -> None:
        self._lookup = lookup
        self._addresses: dict[str, list[str]] = {}
        listed = os.environ.get("DOCSPIDER_PUBLIC_ONLY")
        self._listed = None if listed is None else {entry.strip().lower() for entry in listed.split(",")}

    async def addresses(self, host: str) -> list[str]:
        """The addresses to connect to; empty for an unknown name."""
        if host not in self._addresses and (found := await self._lookup(host)):
            self._addresses.setdefault(host, found)
        return self._addresses.get(host, [])

    async def check(self, url: str, source_url: str, *, proxied: bool = False) -> None:
        """Raise FetchError unless a source at `source_url` may request `url`."""
        parts = urlsplit(url)
        host, own = parts.hostname or "", urlsplit(source_url).hostname or ""
        reaches = await self._reaches(host, proxied)
        if not reaches and not proxied:
            raise FetchError(f"the name {host} was not found; check the address and the network")
        if reaches <= {"public"}:
            return
        if self._listed is not None:
            name, port = f"[{host}]" if ":" in host else host, parts.port or (443 if parts.scheme == "https" else 80)
            if self._listed & {host, name, f"{name}:{port}"}:
                return
            raise FetchError(f"{host} is a private address that the operator has not allowed", "forbidden_address")
        own_reaches = await self._reaches(own, proxied)
        if own_reaches and "public" not in own_reaches and (host == own or "link-local" not in reaches):
            return
        raise FetchError(f"{host} has a private address, where links from {own} may not lead", "forbidden_address")

    async def _reaches(self, host: str, proxied: bool) -> set[Reach]:
        try:
            async with asyncio.timeout(_LOOKUP_BESIDE_PROXY if proxied else None):
                return {reach(address) for address in await self.addresses(host)}
        except TimeoutError:
            return set()
