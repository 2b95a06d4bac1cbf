"""`cookies_file` and `token_command`, for machines without a screen."""

import json
import sys
from pathlib import Path

import pytest
from commands import ask, sql, write_seeds
from identity import PATHS, SingleSignOn
from inprocess import Store
from loopback import Reply

from docspider.config import Source, load_config
from docspider.config.tables import source_from_json
from docspider.errors import ConfigError
from docspider.handlers.chromium import find_browser
from docspider.knowledge.subprocesses import CommandRunner
from docspider.middlewares.credentials import command_for
from docspider.signin import cookies, sessions, tokens

LINE = "#HttpOnly_.a.test\tTRUE\t/\tTRUE\t0\tsid\ts3cret=="
# Each run prints the next token. Its file is relative, so it shows where the command runs.
COUNTING = (sys.executable, "-Sc", "f = open('runs', 'ab'); f.write(b'.'); print(f'tok{f.tell()}' + 'en')")
TABLE = '[[source]]\nname = "docs"\nurl = "https://a.test/1/"\ntoken_command = ["vault", "read"]\n'


def read(raw):
    Path("cookies.txt").write_bytes(raw if isinstance(raw, bytes) else raw.encode())
    return cookies.read_file("cookies.txt", "https://docs.a.test/")


@pytest.mark.parametrize(
    "raw",
    [
        f"# Netscape HTTP Cookie File\n\n{LINE}\n",
        f"{LINE}\r\n".encode("utf-16"),
        f"{LINE}\r".encode("utf-8-sig"),
        LINE.replace("\t", "    "),
        LINE.replace("\t0\t", "\t\t").replace("TRUE", "true"),
        LINE.replace(".a.test", "A.test:8443"),
        f"b.test\tFALSE\t/\tFALSE\t0\tother\tx\nb.test\tbroken\nx.a.test\tFALSE\t/\tFALSE\t0\tother\tx\n{LINE}",
    ],
)
def test_a_cookies_file_is_read_as_tools_and_editors_write_it(raw):
    assert read(raw) == [cookies.Cookie(".a.test", "/", "sid", "s3cret==", secure=True, http_only=True)]


@pytest.mark.parametrize(
    ("raw", "said"),
    [
        ('[{"domain": "docs.a.test", "value": "s3cret"}]', "line 1 .* Netscape"),
        (f"{LINE}\n.a.test\tsid\ts3cret", "line 2"),
        (LINE.replace("sid", "sid\0"), "line 1"),
        (f"#{LINE}", "no cookie for"),
        ("sid=s3cret", "no cookie for https://docs.a.test"),
        (LINE.replace(".a.test", ".ocs.a.test"), "no cookie for"),
    ],
)
def test_a_wrong_cookies_file_is_named_but_not_quoted(raw, said):
    with pytest.raises(ConfigError, match=said) as caught:
        read(raw)
    assert "s3cret" not in str(caught.value)


def test_a_cookies_file_opens_a_site_until_it_expires(home, site, other_site):
    sso = SingleSignOn(site, other_site)
    lines = [f"/\tFALSE\t0\tsid\t{sso.issue()}", "/\tFALSE\t1\told\tx", "/shop\tFALSE\t0\tcart\tx"]
    Path("cookies.txt").write_text("".join(f"127.0.0.1\tFALSE\t{line}\n" for line in lines), "utf-8")
    store = Store(home, sso.url, cookies_file="cookies.txt")
    assert store.crawl().pages == len(PATHS)
    assert {seen.headers["Cookie"] for seen in site.requests} == {"sid=s3cret0"}
    sso.valid.clear()
    assert "export its cookies_file again" in store.crawl().error
    assert b"s3cret" not in store.everything()


def behind_tokens(site, other_site, accepts):
    sso = SingleSignOn(site, other_site)
    site.fallback = lambda seen: (
        sso.pages.get(seen.path, Reply(status=404))
        if accepts(seen.headers["Authorization"], seen.path)
        else Reply(status=401)
    )
    return sso.url


def test_the_command_runs_again_once_when_its_token_expires(home, site, other_site):
    start = behind_tokens(site, other_site, lambda sent, path: sent == "Bearer tok2en" or path not in PATHS[1:])
    store = Store(home, start, token_command=COUNTING)
    report = store.crawl()
    assert (report.ok, report.pages, (home / "runs").read_bytes()) == (True, len(PATHS), b"..")
    assert b"tok2en" not in store.everything() and b"f.tell" not in store.everything()


def test_a_feed_gets_the_token_and_the_cookies_on_its_sources_origin_only(home, site, other_site):
    home.mkdir()
    (home / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\ts3cret", "utf-8")
    site["/feed"] = lambda seen: Reply(status=200 if seen.headers["Authorization"] == "Bearer tok2en" else 401)
    for server in (site, other_site):
        keys = f"changes='{server.url('/feed')}'\ncookies_file='cookies.txt'\ntoken_command={json.dumps(COUNTING)}"
        (home / "seeds.toml").write_text(f"[[source]]\nname='a'\nurl='{site.url()}'\n{keys}", "utf-8")
        ask("probe", server.url("/feed"), "--timeout", 60)
    assert {(seen.headers["Cookie"], seen.status == 401) for seen in site.requests} == {
        ("sid=s3cret", True),
        ("sid=s3cret", False),
    }
    assert {(seen.headers["Cookie"], seen.headers["Authorization"]) for seen in other_site.requests} == {(None, None)}


def test_a_token_that_never_works_is_given_up(home, site, other_site):
    report = Store(home, behind_tokens(site, other_site, lambda *_: False), token_command=COUNTING).crawl()
    assert ("refused the token of its token_command" in report.error, (home / "runs").read_bytes()) == (True, b"..")


def test_a_failing_command_fails_the_crawl_without_a_request(home, site):
    command = (sys.executable, "-Sc", "print('s3cret'); raise SystemExit('s3cret')")
    report = Store(home, site.url(), token_command=command).crawl()
    assert ("ended with exit code 1" in report.error, "s3cret" in report.error, site.requests) == (True, False, [])


@pytest.mark.parametrize(
    ("code", "said"),
    [("pass", "nothing else"), ("print('Note\\nsecret')", "nothing else"), ("while 1: 0", "did not end")],
)
def test_a_command_must_print_one_token_in_time(tmp_path, monkeypatch, code, said):
    monkeypatch.setattr(tokens, "TIMEOUT", 0.1 if "end" in said else 60)
    with pytest.raises(ConfigError, match=said):
        tokens.run((sys.executable, "-Sc", code), tmp_path)


def test_a_program_is_never_taken_from_the_current_folder(tmp_path, monkeypatch):
    Path("vault.exe").touch(0o700)
    monkeypatch.setenv("PATH", ".")
    for name in ("vault.exe", "./vault.exe"):
        with pytest.raises(ConfigError, match="not found"):
            tokens.find_program(name, tmp_path)
    assert tokens.find_program("./vault.exe", Path.cwd()) == Path.cwd() / "vault.exe"


def test_a_path_in_an_unknown_users_home_is_only_a_missing_file(tmp_path):
    write_seeds('[[source]]\nname = "docs"\nurl = "https://a.test/"\ncookies_file = "~nobody-here/cookies.txt"')
    [source] = load_config(trust_cwd=True).sources
    with pytest.raises(ConfigError, match="cannot be read"):
        cookies.read_file(source.cookies_file, source.url)
    with pytest.raises(ConfigError, match="not found"):
        tokens.find_program("~nobody-here/vault", tmp_path)
    assert find_browser("~nobody-here/chromium") is None


def test_a_file_that_was_merely_found_may_name_no_command(monkeypatch):
    write_seeds("")
    environment = CommandRunner(load_config(trust_cwd=True))._environment()
    write_seeds(TABLE)
    assert "DOCSPIDER_SEEDS" in ask("crawl", code=2)
    monkeypatch.setenv("DOCSPIDER_SEEDS", "seeds.toml")
    assert load_config().sources[0].token_command == ("vault", "read")
    monkeypatch.setattr("os.environ", environment)  # of a child process, which is told the file's path
    with pytest.raises(ConfigError, match="current folder"):
        load_config()


@pytest.mark.skipif(sys.platform == "win32", reason="an ordinary user there may make no link")
@pytest.mark.parametrize(
    ("browser", "is_kept"),
    [
        ("chromium", True),
        ("{outside}/Google Chrome", True),
        ("{outside}/sh", False),
        ("./chromium", False),
        ("../outside/chromium", False),
        ("{found}/chromium", False),
        ("{found}/../outside/chromium", False),
        ("{found}/out/chromium", False),
        ("{outside}/in/chromium", False),
        ("/{outside}/chromium", False),
        ("~nobody-here/chromium", False),
    ],
)
def test_a_file_that_was_merely_found_may_name_only_an_installed_browser(monkeypatch, caplog, browser, is_kept):
    found, outside = Path("found").absolute(), Path("outside").absolute()
    for folder in (found, outside):
        folder.mkdir()
        for name in ("chromium", "Google Chrome", "sh"):
            (folder / name).touch(0o700)
    (found / "out").symlink_to(outside)
    (outside / "in").symlink_to(found)
    monkeypatch.chdir(found)
    monkeypatch.setenv("PATH", str(outside))
    browser = browser.format(found=found, outside=outside)
    Path("seeds.toml").write_text(f"[settings]\nbrowser = '{browser}'", "utf-8")
    assert load_config(trust_cwd=True).settings.browser == (browser if is_kept else "")
    assert ("DOCSPIDER_SEEDS" in caplog.text) != is_kept
    monkeypatch.setenv("DOCSPIDER_SEEDS", "seeds.toml")
    assert load_config().settings.browser == browser


def test_a_printed_command_is_quoted_for_the_systems_shell(monkeypatch):
    source = Source(name="docs", url="https://a.test/?a=1&b=2")
    for platform, quote in (("linux", "'"), ("win32", '"')):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            line = command_for("crawl", source, by_address=True)
        assert line == f"docspider crawl {quote}{source.url}{quote} --name docs"


def test_a_command_comes_from_the_configuration_and_never_from_the_index(home, site, other_site):
    Store(home, behind_tokens(site, other_site, lambda *_: True)).crawl()
    sql("UPDATE versions SET config = json_set(config, '$.token_command', json(?))", json.dumps(COUNTING))
    assert source_from_json(sql("SELECT config FROM versions")[0][0]).token_command == ()
    (home / "seeds.toml").write_text(TABLE, "utf-8")
    commands = [
        sessions.signed_in(Source(name=name, url=url), load_config()).token_command
        for name, url in [("docs", "https://a.test/2/"), ("docs", "https://b.test/"), ("other", "https://a.test/1/")]
    ]
    assert commands == [("vault", "read"), (), ()]
