"""The web page as an application: its routes, its headers, and the form that takes the token."""

import hmac
import time
from collections.abc import Callable
from importlib import resources
from urllib.parse import parse_qs

import jinja2
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from docspider import terminal
from docspider.errors import ConfigError, DocspiderError, NoIndexError, NotStoredError, UnknownSourceError
from docspider.knowledge import Knowledge
from docspider.web import diffs, links, markdown
from docspider.web.server import has_token
from docspider.web.views import AgentAnswer, Parameters, Values, Views

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
_FILES = {"style.css": "text/css", "icon.svg": "image/svg+xml"}
_COOKIE = "docspider"
_LONGEST_FORM = 20_000  # bytes


class WebPage(Starlette):
    """The read-only web page on one `Knowledge`."""

    def __init__(self, knowledge: Knowledge, agent_answer: AgentAnswer, token: str = "") -> None:
        self._token = token
        # The cookie holds this in place of the token, so that it opens the page and never MCP.
        self._pass = hmac.new(token.encode(), b"web page", "sha256").hexdigest()
        self._templates = _templates()
        views = Views(knowledge, agent_answer)
        named = views.coverage, views.contents, views.read, views.search, views.changes, views.crawl, views.compare
        routes = [
            self._route("/", views.sources),
            *(self._route(f"/{view.__name__}", view) for view in named),
            *(Route(f"/{name}", _file) for name in _FILES),
            Route("/token", self._take_token, methods=["POST"]),
        ]
        super().__init__(routes=routes, exception_handlers={404: self._no_such_view})

    def _route(self, path: str, view: Callable[[Parameters], Values]) -> Route:
        def respond(request: Request) -> Response:
            cookie = request.cookies.get(_COOKIE, "").encode()
            if not (has_token(request, self._token) or hmac.compare_digest(cookie, self._pass.encode())):
                return self._show(request, "token", 401, back=links.view(path, **request.query_params))
            try:
                return self._show(request, view.__name__, 200, **view(request.query_params))
            except (NoIndexError, NotStoredError, UnknownSourceError) as error:
                return self._show(request, "error", 404, message=str(error))
            except DocspiderError as error:
                return self._show(request, "error", 400 if isinstance(error, ConfigError) else 500, message=str(error))

        return Route(path, respond)

    async def _take_token(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LONGEST_FORM:
                return self._show(request, "token", 413, back="/", wrong=True)
        form = {name: values[0] for name, values in parse_qs(body.decode(errors="replace")).items()}
        back = form.get("back", "")
        if back.partition("?")[0] not in (route.path for route in self.routes if isinstance(route, Route)):
            back = "/"
        if not hmac.compare_digest(form.get("token", "").strip().encode(), self._token.encode()):
            return self._show(request, "token", 401, back=back, wrong=True)
        response = RedirectResponse(back, 303, _HEADERS)
        is_secure = request.headers.get("origin", "").startswith("https:")  # behind a TLS proxy
        response.set_cookie(_COOKIE, self._pass, httponly=True, samesite="lax", secure=is_secure)
        return response

    def _no_such_view(self, request: Request, _: Exception) -> Response:
        return self._show(request, "error", 404, message="There is no view at this address.")

    def _show(self, request: Request, name: str, status: int, /, **values: object) -> Response:
        template = self._templates.get_template(f"{name}.html")
        html = template.render(values, name=name, path=request.url.path, given=dict(request.query_params))
        return HTMLResponse(html, status, _HEADERS | ({"WWW-Authenticate": "Bearer"} if status == 401 else {}))


async def _file(request: Request) -> Response:
    name = request.url.path[1:]
    return Response(resources.files(__package__).joinpath("static", name).read_bytes(), 200, _HEADERS, _FILES[name])


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("docspider.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {"view": links.view, "reading": links.reading}
    templates.filters |= {
        "outside": links.outside,
        "marked": markdown.marked,
        "excerpt": markdown.excerpt_html,
        "side_by_side": diffs.of_diff,
        "counted": terminal.count,
        "size": terminal.byte_size,
        "iso": terminal.iso_time,
        "number": "{:,}".format,
        "how_far": lambda progress: terminal.how_far(**progress),
        "ago": lambda moment: f"{terminal.span(time.time() - moment)} ago",
    }
    return templates
