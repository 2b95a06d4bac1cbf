"""`docspider login` in real Chromium. Only its window is hidden."""

import pytest
from commands import ask, crawl, stored
from identity import PATHS, SingleSignOn
from inprocess import Store
from loopback import Reply
from test_network_browser import PROSE, app, needs_browser

from docspider.handlers import window
from docspider.signin import sessions

pytestmark = needs_browser


@pytest.fixture
def sso(site, other_site, monkeypatch):
    launch = window._launch
    monkeypatch.setattr(window, "_launch", lambda playwright, options: launch(playwright, options | {"headless": True}))
    other_site.origin = other_site.origin.replace("127.0.0.1", "localhost")
    return SingleSignOn(site, other_site)


def test_a_sign_in_opens_plain_and_rendered_pages_until_it_expires(sso, site, other_site, home):
    script = """if (document.cookie === "signed_in=yes") fetch("/manual/text.txt").then((answer) => answer.text())
        .then((text) => { document.querySelector("main").textContent = text; })"""
    other_site["/theme.js"] = Reply("", content_type="text/javascript")
    sso.pages[PATHS[1]] = app(script, f'<main></main><script src="{other_site.url("/theme.js")}"></script>')
    sso.pages["/manual/text.txt"] = PROSE

    assert f"docspider crawl {sso.url} --name docs" in ask("login", sso.url, "--name", "docs")
    [path] = (home / "sessions").glob("*.json")
    assert {cookie.name for cookie in sessions.Session(path).cookies} == {"sid", "signed_in"}
    other_site.take_paths()
    assert crawl(sso.url, "--name", "docs")["pages"] == len(PATHS)
    assert PROSE in stored(site)[PATHS[1]]

    sso.valid.clear()
    store = Store(home, sso.url)
    assert "run `docspider login docs` again" in store.crawl().error
    assert len(store.pages()) == len(PATHS) and b"s3cret" not in store.everything()
    assert other_site.requests and not any(seen.headers["Cookie"] for seen in other_site.requests)


def test_closing_the_window_too_early_keeps_nothing(sso, home, monkeypatch):
    def look_and_close(self, page):
        is_past = is_past_sign_in(self, page)
        if page.url.startswith(sso.provider.origin):
            page.close()
        return is_past

    sso.typing, is_past_sign_in = "", window.Window._is_past_sign_in
    monkeypatch.setattr(window.Window, "_is_past_sign_in", look_and_close)
    assert "closed before the manual showed" in ask("login", sso.url, code=1)
    assert not (home / "sessions").exists()
