"""One machine crawls, and the others follow its packs."""

import contextlib
import dataclasses
import json
import tomllib
from pathlib import Path

import pytest
from commands import ask, crawl, found, manual, run, sql, stored, write_seeds
from inprocess import Store
from loopback import Reply, redirect
from stored import store

from docspider.config import load_config
from docspider.sources.plan import Planner

SITE = "https://docs.example/"
FIRST = {f"{SITE}walrus": "# Walrus\n\nTusks.", f"{SITE}heron": "# Heron\n\nIt wades."}
SECOND = {f"{SITE}walrus": "# Walrus\n\nWhiskers.", f"{SITE}otter": "# Otter\n\nIt floats."}


@pytest.fixture
def packed(monkeypatch, tmp_path_factory):
    """The bytes of a pack that another machine exports."""

    def pack(pages, *versions):
        with monkeypatch.context() as there:
            there.setenv("DOCSPIDER_HOME", str(folder := tmp_path_factory.mktemp("crawler")))
            for version in versions or ["latest"]:
                store(pages, version=version)
            ask("export", "demo", "-o", folder / "demo.pack")
        return (folder / "demo.pack").read_bytes()

    return pack


def subscribe(home, url, **keys):
    write_seeds(f"[[source]]\nname = 'docs'\nurl = '{url}'\n")
    return Store(home, str(url), kind="pack", **keys)


def alerts():
    return [alert["name"] for alert in ask("status", "--json")["alerts"]]


def test_export_all_writes_a_pack_for_each_source(monkeypatch, tmp_path):
    assert "docspider crawl" in ask("export", "--all", "-o", "packs", code=1)
    store(FIRST, version="1")
    store(FIRST, version="2")
    store(SECOND, source="my docs")
    packs = ask("export", "--all", "-o", "packs", "--json")["packs"]
    assert {pack["source"]: pack["pages"] for pack in packs} == {"demo": 4, "my docs": 2}
    assert "must name a folder" in ask("export", "--all", "-o", "all.pack", code=2)
    for wrong in (["demo", "--all"], []):
        assert "one source, or give --all" in ask("export", *wrong, "-o", "packs", code=2)
    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "laptop"))
    assert len(ask("import", *Path("packs").iterdir(), "--json")["sources"]) == 3
    advice = ask("crawl", code=2)
    assert "docspider import" in advice and "init" not in advice


def test_a_subscription_downloads_a_pack_only_when_it_has_changed(site, home, packed):
    site["/demo.pack"], site["/store/1"] = redirect("/store/1", 302), packed(FIRST)
    laptop = subscribe(home, site.url("/demo.pack"))
    assert laptop.crawl().added == 2
    assert (laptop.crawl().cached, site.requests[-1].status) == (2, 304)
    assert alerts() == []

    site["/store/1"] = packed(SECOND)
    report = laptop.crawl()
    assert (report.source, report.added, report.changed, report.removed) == ("docs", 1, 1, 1)
    assert found("whiskers") and not found("wades")
    assert [file.name for file in (home / "docs").iterdir()] == ["docs"]
    ask("undo", "docs")
    assert found("wades")
    assert laptop.crawl().changed == 1
    assert (laptop.crawl(force=True).unchanged, site.requests[-1].status) == (2, 200)


@pytest.mark.parametrize("fault", ["missing", "cut", "login page", "altered"])
def test_a_failed_or_damaged_download_loses_nothing(fault, site, home, packed):
    site["/demo.pack"] = first = packed(FIRST)
    (laptop := subscribe(home, site.url("/demo.pack"))).crawl()
    before, second = stored(), packed(SECOND)
    site["/demo.pack"] = {
        "missing": Reply(status=404),
        "cut": second[:-40],
        "login page": "<h1>Sign in</h1>",
        "altered": second[:-1] + bytes([second[-1] ^ 1]),
    }[fault]
    for _ in range(2):
        assert "nothing was changed" in laptop.crawl().error
    assert (stored(), alerts()) == (before, ["crawl_failed"])
    site["/demo.pack"] = first
    assert (laptop.crawl().cached, alerts()) == (2, [])


@pytest.mark.parametrize("path", ["/demo.pack", "/manual/"])
def test_an_address_that_was_edited_to_a_failing_one_raises_an_alert(path, site, home, packed):
    site["/demo.pack"] = packed(FIRST)
    manual(site, 1)
    for address, code, expected in ((path, 0, []), (f"/typo{path}", 1, ["crawl_failed"]), (path, 0, [])):
        write_seeds(f"[[source]]\nname = 'docs'\nurl = '{site.url(address)}'\ndelay = 0\n")
        run("crawl", code=code)
        assert alerts() == expected


def test_a_pack_may_be_larger_than_a_page_and_the_refusal_says_what_to_raise(site, home, packed):
    site["/demo.pack"] = pack = packed(FIRST)
    laptop = subscribe(home, site.url("/demo.pack"))
    laptop.settings = dataclasses.replace(laptop.settings, max_page_size=len(pack) // 11)
    assert "10 times max_page_size, which is set under [settings]" in laptop.crawl().error
    laptop.settings = dataclasses.replace(laptop.settings, max_page_size=len(pack) - 1)
    assert laptop.crawl().added == 2


def test_a_pack_on_a_disk_is_followed_in_all_versions_or_in_one(home, packed, tmp_path):
    laptop = subscribe(home, file := tmp_path / "demo.pack", version="2")
    assert "cannot be read" in laptop.crawl().error
    file.write_bytes(packed(FIRST, "1"))
    assert "no version '2', only 1" in laptop.crawl().error
    file.write_bytes(packed(FIRST, "1", "2"))
    assert (laptop.crawl().added, laptop.crawl().cached) == (2, 2)
    assert sql("SELECT name FROM versions") == [("2",)]
    subscribe(home, file).crawl(force=True)
    assert sorted(sql("SELECT name FROM versions")) == [("1",), ("2",)]


def test_one_version_of_a_subscription_is_refreshed_from_the_pack(home, packed, tmp_path):
    (file := tmp_path / "demo.pack").write_bytes(packed(FIRST, "1", "2"))
    subscribe(home, file).crawl()
    with contextlib.closing(Planner(load_config(trust_cwd=True))) as planner:
        [job] = planner.crawl(["docs@2"], {})
    assert (job.source.kind, job.source.url, job.source.version, job.remembered) == ("pack", str(file), "2", False)


def test_a_subscription_signs_in_for_the_pack_alone(site, home, packed):
    pack = packed(FIRST, "1", "2")
    site["/demo.pack"] = lambda seen: pack if seen.headers["X-Key"] == "sesame" else Reply(status=401)
    write_seeds(f"[[source]]\nname = 'docs'\nurl = '{site.url('/demo.pack')}'\nheaders_env = {{ X-Key = 'KEY' }}\n")
    assert "login required" in crawl(code=1, KEY="wrong")["error"]
    reports = json.loads(run("crawl", "--delay", "0", "--json", KEY="sesame").stdout)["sources"]
    assert {it["version"]: it["added"] for it in reports} == {"1": 2, "2": 2}
    assert "X-Key" not in str(sql("SELECT config FROM versions"))
    assert "demo 2: 2 pages" in run("import", site.url("/demo.pack"), KEY="sesame").stdout


def test_a_subscription_without_a_name_keeps_the_one_that_it_got(site, packed):
    site["/birds.pack"] = packed(FIRST)
    reports = [crawl(SEED_URLS=site.url("/birds.pack")) for _ in range(2)]
    assert [(it["source"], it["added"], it["cached"]) for it in reports] == [("birds", 2, 0), ("birds", 0, 2)]


def test_import_takes_addresses_and_merges_all_or_none(site, home, packed):
    site["/latest"] = packed(FIRST)
    assert "HTTP 404" in run("import", site.url("/latest"), site.url("/gone.pack"), code=1).stderr
    assert not (home / "index.db").exists()
    assert "2 added" in run("import", site.url("/latest")).stdout
    assert found("tusks")
    assert "does not exist" in ask("import", "gone.pack", code=2)


def test_a_crawl_of_a_packs_address_says_how_to_take_it(site, home):
    assert "docspider import" in Store(home, site.url("/demo.pack"), kind="pack").crawl(remembered=True).error
    assert not site.requests
    write_seeds("[[source]]\nname = 'docs'\nurl = 'demo.pack'\n")
    assert [(it.kind, it.url) for it in load_config(trust_cwd=True).sources] == [
        ("pack", str(Path.cwd() / "demo.pack"))
    ]


def test_mcp_config_gives_each_client_a_shared_servers_address_and_never_its_token(monkeypatch):
    local = ask("mcp-config", "--url", "http://127.0.0.1:8377", "--json")
    assert local["cursor"] == {"mcpServers": {"docspider": {"url": "http://127.0.0.1:8377/mcp"}}}
    assert "Authorization" not in str(local)
    monkeypatch.setenv("DOCSPIDER_MCP_TOKEN", "sesame")
    url = "https://docs.team.example/agents/mcp"
    for client, snippet in ask("mcp-config", "--url", url, "--json").items():
        assert url in str(snippet) and "TOKEN" in str(snippet), client
    assert "sesame" not in ask("mcp-config", "--url", url)
    table = tomllib.loads(ask("mcp-config", "codex", "--url", url).partition("\n\n")[0])
    assert table == {"mcp_servers": {"docspider": {"url": url, "bearer_token_env_var": "DOCSPIDER_MCP_TOKEN"}}}
    assert "unencrypted" in ask("mcp-config", "--url", "http://docs.team.example:8377")
    assert "do not go with --url" in ask("mcp-config", "--url", url, "--source", "demo", code=2)
    assert "starts with https://" in ask("mcp-config", "--url", "docs.team.example", code=2)
