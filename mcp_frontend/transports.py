"""Serving on stdio and over HTTP."""

import hmac
import logging
import socket
from collections.abc import Sequence
from typing import IO, Any

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from docspider import urls
from docspider.errors import DocspiderError

logger = logging.getLogger(__name__)


def serve_stdio(server: Server[Any], protocol_out: IO[str]) -> None:
    async def serve() -> None:
        async with stdio_server(stdout=anyio.wrap_file(protocol_out)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def serve_http(server: Server[Any], host: str, port: int, *, token: str, names: Sequence[str], streams: bool) -> None:
    """Serve MCP over HTTP. `streams` turns on sessions and event streams, which progress and cancellation need."""
    import uvicorn

    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise DocspiderError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Change --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    app: ASGIApp = server.streamable_http_app(
        json_response=not streams, stateless_http=not streams, transport_security=security(host, names)
    )
    logger.info("Serving MCP at http://%s:%d/mcp", _bracketed(host), listener.getsockname()[1])
    config = uvicorn.Config(
        _behind_token(app, token) if token else app,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])


def security(host: str, names: Sequence[str]) -> TransportSecuritySettings:
    """The Host and Origin headers to accept.

    Checking them stops web pages from reaching the server by DNS rebinding.
    """
    own = ["localhost", "127.0.0.1", "::1", host]
    if not urls.is_loopback(host):
        import psutil

        interfaces = (address for addresses in psutil.net_if_addrs().values() for address in addresses)
        own += [address.address for address in interfaces if address.family in (socket.AF_INET, socket.AF_INET6)]
        own.append(socket.gethostname())
    hosts = [f"{name}{port}" for name in (*map(_bracketed, own), *names) for port in ("", ":*")]
    origins = [f"{scheme}://{name}" for scheme in ("http", "https") for name in hosts]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)


def _behind_token(app: ASGIApp, token: str) -> ASGIApp:
    refusal = PlainTextResponse("Send the header Authorization: Bearer TOKEN.", 401, {"WWW-Authenticate": "Bearer"})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), token.encode()):
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guarded


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
