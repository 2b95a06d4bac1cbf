"""The visible browser in which a user signs in."""

import contextlib
import os
import re
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Browser, BrowserContext, Page, Playwright, Request, Response, sync_playwright
from playwright.sync_api import Error as PlaywrightError

from docspider import urls
from docspider.config.model import Settings, Source
from docspider.errors import FetchError
from docspider.handlers.chromium import ADVICE, find_browser
from docspider.middlewares.proxy_and_tls import proxy_for
from docspider.signin import cookies
from docspider.signin.cookies import Cookie

POLL = 0.25  # seconds
STEADY = 4  # polls for which the manual must stay, since a script may yet send the user on to sign in
_SHORT = 1000  # characters; a page with more text is no step of a sign-in, unless it asks for a password
_SIGN_IN = re.compile(r"\b(log ?[io]n|sign(ing)?[ -]?[io]n|sso|authenticat\w+|anmeld\w+|redirecting)\b", re.IGNORECASE)
_NO_SCREEN = "On a machine without a screen, give the source cookies_file or token_command."
_LOOK = """() => {
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
  const searches = (it) => /search|filter|query|"q"/i.test(it.outerHTML + (it.form?.cloneNode().outerHTML ?? ""));
  const fields = shown("input:is([type=text], [type=email], [type=tel], [type=number], :not([type]))");
  const labels = shown("h1, h2, button, input[type=submit], a:not(li a, nav a)").map((it) => it.innerText || it.value);
  return {
    text: document.readyState === "loading" ? 0 : document.body.innerText.trim().length,
    framed: shown("frame, iframe").length > 0,
    secret: shown("input[type=password], input[autocomplete=one-time-code]").length > 0,
    field: fields.some((it) => !searches(it)),
    labels: [document.title, ...labels].join(" | "),
  };
}"""


class Window:
    """Watches the tabs of a browser until the user has signed in to a source."""

    def __init__(self, context: BrowserContext, source: Source, say: Callable[[str], None]) -> None:
        self._context, self._source, self._say = context, source, say
        self._statuses: dict[str, int] = {}  # of the documents, by address
        self._met_sign_in = False
        self._last_seen = source.url
        self._is_inside = False  # when last seen, a tab showed a page of the site that is no step of a sign-in
        context.on("request", self._note_request)
        context.on("response", self._note_response)

    def wait(self, *, until_closed: bool = False) -> list[Cookie]:
        """The site's cookies, once the manual shows after a sign-in or the window is closed. Raises FetchError."""
        steady, found = 0, []
        while self._context.pages and (steady < STEADY or until_closed or not self._met_sign_in):
            with contextlib.suppress(PlaywrightError):  # a tab has closed, or is between two pages
                inside = [page.url for page in self._context.pages if self._is_past_sign_in(page)]
                found, self._is_inside = self._cookies(), bool(inside)
                steady = steady + 1 if any(map(self._is_in_manual, inside)) else 0
                if steady == STEADY and not self._met_sign_in:
                    self._say(
                        "The manual shows without a sign-in. Sign in if it has private pages, then close the window."
                    )
            with contextlib.suppress(PlaywrightError, IndexError):
                self._context.pages[0].wait_for_timeout(POLL * 1000)
        site = urls.origin(self._source.url)
        if not (self._is_inside or until_closed):
            advice = "If it did show, use --until-closed."
            if not urls.same_host(site, self._last_seen):
                advice = f"If it is on {urls.origin(self._last_seen)}, give the source that address."
            raise FetchError(f"The window was closed before the manual showed, so nothing was kept. {advice}", "login")
        if not found:
            raise FetchError(f"{site} set no cookie, so there is no session. If it takes a token, set token_command.")
        return found

    def _note_request(self, request: Request) -> None:
        """A sign-in that needs no typing shows only as a detour through another site."""
        if request.is_navigation_request() and request.redirected_from:
            self._met_sign_in |= not urls.same_host(request.url, self._source.url)

    def _note_response(self, response: Response) -> None:
        if response.request.is_navigation_request():
            self._statuses[response.url.partition("#")[0]] = response.status

    def _is_past_sign_in(self, page: Page) -> bool:
        if not urls.is_web(page.url):
            return False
        self._last_seen, look = page.url, page.evaluate(_LOOK)
        is_step = look["secret"] or (look["text"] < _SHORT and (look["field"] or _SIGN_IN.search(look["labels"])))
        status = self._statuses.get(page.url.partition("#")[0], 200)
        if is_step or status >= 400 or not urls.same_host(page.url, self._source.url):
            self._met_sign_in = True
            return False
        return bool(look["text"] > len("Please wait...") or look["framed"])

    def _is_in_manual(self, url: str) -> bool:
        return urlsplit(url).path.startswith(urlsplit(self._source.url).path.rpartition("/")[0])

    def _cookies(self) -> list[Cookie]:
        """Only the site's own. Those of the identity provider would open all else that the user may see."""
        kept = [
            Cookie(
                it["domain"],
                it["path"],
                it["name"],
                it["value"],
                max(int(it["expires"]), 0),
                it["secure"],
                it["httpOnly"],
            )
            for it in self._context.cookies()
        ]
        return cookies.of_site(kept, self._source.url)


def sign_in(source: Source, settings: Settings, say: Callable[[str], None], *, until_closed: bool) -> list[Cookie]:
    """Open the source in a browser with an empty profile, and return the site's cookies. Raises FetchError."""
    if not (program := find_browser(settings.browser)):
        missing = f"{settings.browser} is not a program" if settings.browser else "none was found"
        raise FetchError(f"Signing in needs a browser, and {missing}. {ADVICE}", "browser")
    options: dict[str, Any] = {"executable_path": program, "headless": False}
    if source.proxy:  # otherwise the browser follows the system's settings by itself
        options["proxy"] = {"server": proxy_for(source.url, source)}
    try:
        with sync_playwright() as playwright, _launch(playwright, options) as browser:
            context = browser.new_context(no_viewport=True, accept_downloads=False)
            window = Window(context, source, say)
            say(f"Sign in to {source.url} in the browser's window.")
            _open(context.new_page(), source)
            return window.wait(until_closed=until_closed)
    except Exception as error:
        if not isinstance(error, PlaywrightError | OSError) and type(error) is not Exception:  # as a lost driver raises
            raise
        has_screen = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        advice = ADVICE if has_screen else _NO_SCREEN
        raise FetchError(f"The browser {program} could not show a window. {advice}", "browser") from None


def _launch(playwright: Playwright, options: dict[str, Any]) -> Browser:
    """In its sandbox, unless the system has none to offer."""
    with contextlib.suppress(PlaywrightError):
        return playwright.chromium.launch(**options, chromium_sandbox=True)
    return playwright.chromium.launch(**options)


def _open(page: Page, source: Source) -> None:
    """If the address fails, the browser says why, and the user can try again there."""
    with contextlib.suppress(PlaywrightError):
        page.goto(source.url, wait_until="commit", timeout=0)
