"""A real HTTP server on loopback whose pages a test sets and whose requests it can read."""

import contextlib
import hashlib
import mimetypes
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    content_type: str = ""  # default: by the path's suffix, else HTML
    headers: dict = field(default_factory=dict)
    delay: float = 0
    etag: bool = True


@dataclass
class Seen:
    path: str
    headers: Message
    time: float
    status: int = 0
    body: bytes = b""


def redirect(location, status=301):
    return Reply(status=status, headers={"Location": location})


def page(title, body="", menu=()):
    """A page in a plain, unknown theme. `menu` lists hrefs."""
    items = "".join(f'<li><a href="{href}">{Path(href).stem.title() or "Home"}</a></li>' for href in menu)
    sidebar = f'<nav class="sidebar"><ul>{items}</ul></nav>' if items else ""
    body = body or f"<p>All about {title.lower()}, in a few plain words.</p>"
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title></head>'
        f'<body>{sidebar}<main><h1 id="top">{title}</h1>{body}</main></body></html>'
    )


class Site:
    """`site[path]` is a text, bytes, a Reply, or a function from the request (Seen) to one of those."""

    def __init__(self):
        self.routes = {}
        self.fallback = Reply("Not found", status=404)
        self.requests = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def __setitem__(self, path, reply):
        self.routes[path] = reply

    def __delitem__(self, path):
        del self.routes[path]

    def url(self, path="/"):
        return self.origin + path

    def serve_folder(self, folder, at="/"):
        for file in Path(folder).rglob("*"):
            if file.is_file():
                path = at + file.relative_to(folder).as_posix()
                self[path] = file.read_bytes()
                if file.name == "index.html":
                    self[path.removesuffix("index.html")] = file.read_bytes()

    def take_paths(self):
        """The paths requested since the last call."""
        seen, self.requests = self.requests, []
        return [request.path for request in seen]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients that hang up are part of several tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        seen = Seen(self.path, self.headers, time.monotonic())
        seen.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        site.requests.append(seen)
        path = self.path.partition("?")[0]
        reply = site.routes.get(self.path, site.routes.get(path, site.fallback))
        reply = reply(seen) if callable(reply) else reply
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Type": reply.content_type or mimetypes.guess_type(path)[0] or "text/html"}
        seen.status = reply.status
        if reply.status == 200 and reply.etag:
            headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
            if self.headers.get("If-None-Match") == headers["ETag"]:
                seen.status, body = 304, b""
        time.sleep(reply.delay)
        self.send_response(seen.status)
        for name, value in (headers | {"Content-Length": len(body)} | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
