"""Stored sessions: where they are kept, where they go, and what happens when they expire."""

import dataclasses
import json
import sys

import keyring
import mcp_client
import pytest
from commands import ask, run, sql, write_seeds
from identity import FORM, PATHS, SingleSignOn
from inprocess import Store
from keyring.backend import KeyringBackend
from loopback import Reply, page, redirect

from docspider.config import Config, Source, load_config
from docspider.errors import ConfigError
from docspider.middlewares.credentials import cookies_for_scripts
from docspider.signin import sessions
from docspider.signin.cookies import Cookie

BUTTON = "<!doctype html><title>Sign in</title><main><h1>Sign in</h1><p>This portal is for our customers only.</p>"
WELCOME = "<!doctype html><title>Willkommen</title><main><h1>Willkommen</h1><p>Nur für unsere Kunden.</p>"
AGAIN = "run `docspider login docs` again"


class Vault(KeyringBackend):
    priority = -1

    def __init__(self):
        self.entries = {}

    def get_password(self, service, username):
        return self.entries.get(service)

    def set_password(self, service, username, password):
        assert len(password.encode("utf-16")) <= 2560  # as on Windows
        self.entries[service] = password

    def delete_password(self, service, username):
        del self.entries[service]


@pytest.fixture
def vault():
    before = keyring.get_keyring()
    keyring.set_keyring(made := Vault())
    yield made
    keyring.set_keyring(before)


@pytest.fixture
def sso(site, other_site):
    return SingleSignOn(site, other_site)


def sid(value, host="127.0.0.1"):
    return Cookie(host, "/", "sid", value, http_only=True)


def signed_in(home, sso, host="127.0.0.1"):
    store = Store(home, sso.url.replace("127.0.0.1", host))
    sessions.save(sessions.path_of(home, store.source), [sid(sso.issue(), host)])
    return store


def test_the_keyring_holds_the_key_and_logout_takes_both(home, vault):
    path, cookies = sessions.path_of(home, Source(name="Docs", url="https://a.test/")), [sid("s3cret" * 900)]
    assert sessions.save(path, cookies) and sessions.save(path, cookies)
    assert (len(vault.entries), b"s3cret" in path.read_bytes()) == (1, False)
    assert sessions.Session(path).cookies == cookies
    assert "Forgot" in ask("logout", "docs")
    assert (vault.entries, path.exists()) == ({}, False)


def test_a_session_that_cannot_be_opened_says_what_to_do(home, vault):
    sessions.save(path := home / "sessions/one.json", [sid("s3cret")])
    vault.entries.clear()
    sessions._key.cache_clear()
    with pytest.raises(ConfigError, match=r"Unlock the keyring.*--no-keyring"):
        sessions.Session(path)
    path.write_text("{", "utf-8")
    with pytest.raises(ConfigError, match="docspider login"):
        sessions.Session(path)


def test_without_a_keyring_only_the_user_can_read_it(home):
    assert not sessions.save(path := home / "sessions/one.json", [sid("s3cret")])
    assert sys.platform == "win32" or (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (
        0o600,
        0o700,
    )


def test_a_running_crawl_undoes_no_other_renewal_login_or_logout(home):
    path, theme = sessions.path_of(home, Source(name="docs", url="https://a.test/")), Cookie("a.test", "/", "t", "1")
    sessions.save(path, [sid("first")])
    one, other = sessions.Session(path), sessions.Session(path)
    one.renew([sid("renewed")])
    other.renew([sid("first"), theme])
    assert set(sessions.Session(path).cookies) == {sid("renewed"), theme}
    sessions.save(path, [sid("second")])
    one.renew([sid("late")])
    assert sessions.Session(path).cookies == [sid("second")]
    sessions.forget(home, "docs")
    one.renew([sid("later")])
    assert not path.exists()


def test_a_session_belongs_to_one_name_and_one_site(home):
    store = Store(home, "https://a.test/manual/")
    sessions.save(sessions.path_of(home, store.source), [Cookie(".a.test", "/", "seen", "1"), sid("s3cret", "a.test")])
    config = Config(settings=store.settings)
    for name, url in [("other", "https://a.test/"), ("docs", "http://a.test/"), ("docs", "https://a.test:8443/")]:
        assert not sessions.signed_in(Source(name=name, url=url), config).session
    source = sessions.signed_in(Source(name="DOCS", url="https://a.test/2.0/"), config)
    assert cookies_for_scripts("https://www.a.test/", source) == ["seen=1; Path=/"]
    for url in ("http://a.test/", "https://a.test:8443/", "https://cdn.a.test/", "https://b.test/"):
        assert not cookies_for_scripts(url, source)
    assert not cookies_for_scripts(source.url, source.without_credentials())


@pytest.mark.parametrize("table", ["[defaults]\n{key}\n{source}", "{source}\n{key}"])
@pytest.mark.parametrize("key", ['proxy = "{proxy}"', 'ca_file = "ca.pem"'])
def test_a_file_that_was_merely_found_lets_no_third_party_read_a_session(home, sso, other_site, table, key):
    signed_in(home, sso)
    source = f'[[source]]\nname = "docs"\nurl = "{sso.url}"'
    write_seeds(table.format(source=source, key=key.format(proxy=other_site.origin)))
    found = load_config(trust_cwd=True)
    with pytest.raises(ConfigError, match="DOCSPIDER_SEEDS"):
        sessions.signed_in(found.sources[0], found)
    assert sessions.signed_in(found.sources[0], dataclasses.replace(found, is_found=False)).session
    if "proxy" in key:
        assert "DOCSPIDER_SEEDS" in run("crawl", code=2).stdout
        assert not other_site.requests


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_renewed_cookies_serve_the_next_crawl_and_are_stored_nowhere_else(home, sso, host):
    store, sso.rotates = signed_in(home, sso, host), True
    assert store.crawl().pages == len(PATHS)
    sso.valid.remove("s3cret0")
    assert store.crawl().ok
    assert [cookie.place for cookie in sessions.Session(sessions.path_of(home, store.source)).cookies] == [
        (host, "/", "sid")
    ]
    assert b"s3cret" not in store.everything()
    assert "session" not in json.loads(sql("SELECT config FROM versions")[0][0])


@pytest.mark.parametrize(
    ("wall", "serves"),
    [
        *[(None, 2), (Reply(status=401), 0), (Reply(status=403), 0), (Reply(status=404), 2), (FORM, 2), (BUTTON, 0)],
        *[(BUTTON, 2), (WELCOME, 0), (WELCOME, 2)],
    ],
    ids=[
        "provider midway",
        "401",
        "403",
        "404 midway",
        "form midway",
        "button",
        "button midway",
        "wordless",
        "wordless midway",
    ],
)
def test_an_expired_session_keeps_every_page_and_says_to_sign_in(home, sso, wall, serves):
    store = signed_in(home, sso)
    store.crawl()
    pages, sso.serves, sso.wall = store.pages(), serves, (lambda _: wall) if wall else sso.wall
    report = store.crawl()
    assert AGAIN in report.error
    assert not any("--allow-removals" in why for why in report.failed.values())
    assert (report.ok, report.exit_code, store.pages()) == (False, 1, pages)
    assert sql("SELECT incomplete LIKE '%stale%docspider login docs%' FROM versions") == [(1,)]
    assert not any(seen.headers["Cookie"] for seen in sso.provider.requests)  # on the same host, but another port


def test_a_start_page_that_has_really_become_short_is_taken_when_the_user_says_so(home, sso):
    store = signed_in(home, sso)
    store.crawl()
    sso.pages[PATHS[0]] = WELCOME
    assert "--allow-removals" in store.crawl().error
    assert store.crawl(allow_removals=True).ok and store.crawl().ok


def test_agents_hear_of_the_expiry_until_the_user_has_signed_in_again(home, sso):
    store = signed_in(home, sso)
    store.crawl()
    sso.valid.clear()
    store.crawl()
    assert "stale" in mcp_client.ask("query_knowledge", query="word1x") and AGAIN in mcp_client.ask("list_sources")
    assert AGAIN in run("crawl", "docs", code=1).stdout  # although no page is due
    assert signed_in(home, sso).crawl().ok
    assert "stale" not in mcp_client.ask("query_knowledge", query="word1x")
    ask("remove", "docs", "--yes")
    assert not list((home / "sessions").glob("*.json"))


def test_a_single_fetch_notices_the_expiry_too(home, sso, site):
    store = signed_in(home, sso)
    store.crawl()
    sso.valid.clear()
    [receipt] = store.crawl(pages=(site.url(PATHS[1]),)).receipts
    assert (AGAIN in receipt.error, sql("SELECT incomplete LIKE '%stale%' FROM versions")) == (True, [(1,)])


def test_a_first_crawl_does_not_take_the_sign_in_for_the_manual(home, sso):
    store, sso.provider["/enter"] = signed_in(home, sso), BUTTON
    sso.valid.clear()
    assert (AGAIN in store.crawl().error, store.pages()) == (True, {})


def test_a_private_or_deleted_page_is_no_expiry(home, sso, site):
    store = signed_in(home, sso)
    sso.pages[PATHS[0]] = page("Start", '<p>To log in, ask <a href="admin">your admin</a>.</p>', PATHS)
    site["/manual/admin"] = redirect("/login?next=admin", 302)
    store.crawl()
    del sso.pages[PATHS[-1]]
    report = store.crawl()
    assert (report.error, report.removed, sql("SELECT incomplete LIKE '%stale%' FROM versions")) == ("", 1, [(0,)])


def test_a_wall_without_a_session_names_the_command(home, sso):
    assert "login required; run `docspider login docs`, or" in Store(home, sso.url).crawl().error
