"""The HTTP server, with the rules for Host, Origin and the token that hold for MCP and the web page alike."""

import hmac
import socket
from collections.abc import Sequence

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from docspider import urls
from docspider.errors import DocspiderError


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Open the port. Returns its socket and its address, without a final slash."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise DocspiderError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Change --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener, f"http://{_bracketed(host)}:{listener.getsockname()[1]}"


def run(app: ASGIApp, listener: socket.socket) -> None:
    import uvicorn

    config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=2)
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


def has_token(request: Request, token: str) -> bool:
    """Whether a request's Authorization header holds the token. Without a token, every request passes."""
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    is_right = hmac.compare_digest(given.strip().encode("latin-1"), token.encode())
    return not token or (scheme.lower() == "bearer" and is_right)


def behind_token(app: ASGIApp, token: str) -> ASGIApp:
    refusal = PlainTextResponse("Send the header Authorization: Bearer TOKEN.", 401, {"WWW-Authenticate": "Bearer"})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = scope["type"] == "http" and not has_token(Request(scope), token)
        await (refusal if is_refused else app)(scope, receive, send)

    return guarded


def front(allowed: TransportSecuritySettings, main: ASGIApp, *, page: ASGIApp | None = None) -> ASGIApp:
    """Check Host and Origin, answer /health, and pass the rest to `main`. With `page`, `main` gets only /mcp."""
    checker = TransportSecurityMiddleware(allowed)
    unknown_host = PlainTextResponse(
        "Invalid Host header. To accept this name, start the server with --allow-host.", 421
    )

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        app = main
        if scope["type"] == "http":
            if refusal := await checker.validate_request(Request(scope)):
                app = unknown_host if refusal.status_code == unknown_host.status_code else refusal
            elif scope["path"] == "/health":
                app = JSONResponse({"status": "ok"})
            elif page and scope["path"].rstrip("/") != "/mcp":
                app = page
        await app(scope, receive, send)

    return route


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
