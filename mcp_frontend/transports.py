"""Serving on stdio and over HTTP."""

import logging
from collections.abc import Sequence
from typing import IO, Any

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server
from starlette.types import ASGIApp

from docspider.web.server import behind_token, front, listen, run, security

logger = logging.getLogger(__name__)


class _LineBuffered(anyio.AsyncFile[str]):
    async def flush(self) -> None:
        """Writing a line has flushed it, so a message need not go to a thread and back a second time."""


def serve_stdio(server: Server[Any], protocol_out: IO[str]) -> None:
    """`protocol_out` must be line-buffered."""

    async def serve() -> None:
        async with stdio_server(stdout=_LineBuffered(protocol_out)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def serve_http(
    server: Server[Any], host: str, port: int, *, token: str, names: Sequence[str], streams: bool, page: ASGIApp | None
) -> None:
    """Serve MCP over HTTP, and `page` beside it.

    `streams` turns on sessions and event streams, which progress and cancellation need.
    """
    listener, address = listen(host, port)
    allowed = security(host, names)
    app = server.streamable_http_app(json_response=not streams, stateless_http=not streams, transport_security=allowed)
    logger.info("Serving MCP at %s/mcp%s", address, f" and the web page at {address}/" if page else "")
    run(front(allowed, behind_token(app, token), page=page), listener)
