import base64
import dataclasses
import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from commands import ask, crawl, found, let_hours_pass, run, write_seeds
from inprocess import Store
from loopback import Reply, redirect
from repositories import Repository

from docspider import Knowledge
from docspider.config import places
from docspider.sources.git.kind import releases
from docspider.sources.git.links import template_for

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

FILES = {
    "README.md": "# Lamp\n\nSee [fuel](docs/fuel).\n",
    "docs/fuel.md": "# Fuel\n\nOlive oil.\n",
    "lamp.c": "int x;",
}
LOGIN = "Basic " + base64.b64encode(b"me:hushmark").decode()


@pytest.fixture
def lamp():
    return Repository("lamp", FILES)


def test_a_crawl_fetches_one_commit_and_later_only_a_new_one(lamp, site, home):
    store = Store(home, lamp.serve(site), kind="git")
    assert store.crawl().added == 2
    assert b"deepen 1" in site.requests[-1].body
    assert site.url("/acme/lamp/blob/main/docs/fuel.md)") in store.pages()["/acme/lamp/blob/main/README.md"]
    site.requests.clear()
    assert store.crawl().unchanged == 2
    assert not any(b"want" in seen.body for seen in site.requests)

    lamp.git("mv", "docs/fuel.md", "docs/oil.md")
    lamp.commit({})
    report = store.crawl()
    assert (report.added, report.removed, report.unchanged) == (1, 1, 1)


def test_no_accident_loses_a_page(site, home):
    lamp = Repository("lamp", {f"docs/{number}.md": f"# Part {number}\n\nWords.\n" for number in range(12)})
    lamp.git("branch", "next")
    store = Store(home, lamp.serve(site) + "@next", kind="git")
    store.crawl()
    lamp.git("branch", "-m", "next", "nexus")
    assert "no branch or tag 'next'" in store.crawl().error
    store.source = store.source.with_keys(ref="main")
    assert store.crawl().ok  # every address is new, yet no page is lost
    lamp.git("rm", "-r", "docs")
    lamp.commit({})
    assert "--allow-removals" in store.crawl().error
    for reply in (Reply(status=503), Reply("<html>Welcome</html>"), redirect("/login")):
        site.fallback = reply
        assert "were kept" in store.crawl().error
    assert len(store.pages()) == 12


def test_credentials_come_from_the_source_or_from_git_and_stay_on_their_origin(
    lamp, site, other_site, home, monkeypatch
):
    Path("gitconfig").write_text("")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("gitconfig").absolute()))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    store = Store(home, lamp.serve(site, LOGIN), kind="git")
    assert "basic_auth_env" in store.crawl().error
    Path("gitconfig").write_text('[credential]\nhelper = "!echo username=me; echo password=hushmark; :"\n')
    assert store.crawl().ok

    store.source = dataclasses.replace(store.source, basic_auth_env="PAIR")
    monkeypatch.setenv("PAIR", "me:wrong")
    assert "refused PAIR" in store.crawl().error
    monkeypatch.setenv("PAIR", "me:hushmark")
    assert store.crawl().ok
    lamp.serve(other_site)
    site.fallback = lambda seen: redirect(other_site.url(seen.path))
    assert store.crawl(force=True).ok
    assert not any(seen.headers["Authorization"] for seen in other_site.requests)
    assert b"hushmark" not in store.everything()


def test_the_address_guard_and_the_proxy_hold(lamp, site, other_site, home, monkeypatch):
    store = Store(home, lamp.serve(site), kind="git", proxy=other_site.origin)
    assert "404" in store.crawl().error
    assert other_site.take_paths()[0].startswith(site.origin)
    monkeypatch.setenv("DOCSPIDER_PUBLIC_ONLY", "")
    assert "private address" in store.crawl().error
    assert not site.requests + other_site.requests


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for ssh is a shell command")
def test_ssh_runs_the_users_command_and_a_path_stays_a_path(home, monkeypatch):
    lamp = Repository("it's $(touch made)", FILES)
    monkeypatch.setenv("GIT_SSH_COMMAND", "sh -c " + shlex.quote('for last; do :; done; exec sh -c "$last"') + " ssh")
    store = Store(home, lamp.folder.as_uri().replace("file://", "git+ssh://git@127.0.0.1:22"), kind="git")
    assert store.crawl().added == 2
    assert not Path("made").exists()
    store.source = dataclasses.replace(store.source, url=store.source.url + "-gone")
    assert "does not appear to be a git repository" in store.crawl().error


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege on Windows")
def test_a_page_follows_its_included_files_but_no_link_out_of_the_repository(home, tmp_path):
    def description(text):
        return json.dumps({"get": {"summary": text, "responses": {}}})

    (tmp_path / "outside.json").write_text(description("outsidemark"))
    paths = {f"/{name}": {"$ref": f"{name}.json"} for name in ("in", "out")}
    api = json.dumps({"openapi": "3.0.3", "info": {"title": "Lamps"}, "paths": paths})
    lamp = Repository("lamp", {"docs/openapi.json": api, "src/in.json": description("firstmark")})
    Path("lamp/docs/in.json").symlink_to("../src/in.json")
    Path("lamp/docs/out.json").symlink_to(tmp_path / "outside.json")
    Path("lamp/docs/out.md").symlink_to(tmp_path / "outside.json")
    lamp.commit({})
    store = Store(home, f"git+{lamp.folder.as_uri()}", kind="git")
    store.crawl()
    lamp.commit({"src/in.json": description("secondmark")})
    assert store.crawl().changed == 1
    assert b"secondmark" in store.everything()
    assert b"outsidemark" not in store.everything()


def test_releases_ttl_undo_packs_and_fetching_through_the_commands(lamp, site, monkeypatch, tmp_path):
    for tag in ("v1.0", "v1.1", "v2.0-rc1"):
        lamp.commit(
            {"docs/fuel.md": f"# Fuel\n\nOlive oil in {tag}.\n", f"docs/{tag}.md": f"# News of {tag}\n\nSome.\n"}
        )
        lamp.git("tag", "-am", tag, tag)
    write_seeds(f'[[source]]\nname = "lamp"\nurl = "{lamp.serve(site)}"\nref = "main"\nversions = 2\n')
    run("crawl")
    assert {row["version"] for row in ask("status", "--check", "--json")["sources"]} == {"latest", "1.1", "1.0"}
    site.requests.clear()
    assert run("crawl").stdout.count("cached") == 3
    [cited] = found("olive")
    assert "only a crawl" in run("fetch", cited, "--force", code=1).stderr
    with Knowledge() as knowledge:
        assert "docspider crawl" in knowledge.get(cited, max_staleness=0).error
    assert not site.requests

    let_hours_pass(25)
    assert run("crawl").stdout.count("unchanged") == 3
    assert not any(row["stale_pages"] for row in ask("status", "--json")["sources"])

    ask("export", "lamp", "-o", "old.pack")
    lamp.git("rm", "docs/fuel.md")
    lamp.commit({})
    run("crawl", "--refresh")
    ask("export", "lamp", "-o", "new.pack")
    assert not found("olive")
    ask("undo", "lamp")
    assert found("olive") == [cited]

    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "theirs"))
    Path("seeds.toml").unlink(missing_ok=True)
    site.requests.clear()
    ask("import", "old.pack")
    crawl("lamp@latest", "--refresh")
    assert found("olive") == [cited]
    assert not site.requests
    ask("import", "new.pack")
    assert not found("olive")


@pytest.mark.parametrize(
    ("repository", "template"),
    [
        ("https://github.com/a/b.git", "https://github.com/a/b/blob/{ref}/{path}"),
        ("ssh://git@gitlab.example:2222/a/g/b.git", "https://gitlab.example/a/g/b/-/blob/{ref}/{path}"),
        ("ssh://git@bitbucket.org/a/b.git", "https://bitbucket.org/a/b/src/{ref}/{path}"),
        ("https://code.example/scm/ab/b.git", "https://code.example/projects/AB/repos/b/browse/{path}?at={ref}"),
        ("ssh://git@ssh.dev.azure.com/v3/o/p/b", "https://dev.azure.com/o/p/_git/b?path=/{path}&version=GB{ref}"),
    ],
)
def test_each_host_has_its_form_of_address(repository, template):
    assert template_for(repository) == template


def test_releases_are_the_projects_own_numbered_tags():
    tags = ["v1.2.0", "release-1.3", "lamp-2_0", "cli@9.0.0", "nightly", "v3", "build-77"]
    assert releases(tags, "lamp") == {"1.2.0": "v1.2.0", "1.3": "release-1.3", "2.0": "lamp-2_0", "3": "v3"}
    assert set(releases(["1.0", "parent-1.1", "parent-1.2", "plugin-7.0"], "lamp")) == {"1.0", "1.1", "1.2"}
    assert releases(["cli@9.0.0"], "lamp") == {"9.0.0": "cli@9.0.0"}


@pytest.mark.parametrize(
    "address",
    [
        "git+ssh://-oProxyCommand=x/a",
        "git+ssh://git@host.example/-x",
        "git+ssh://me:hush@host.example/a",
        "git+https://hush@host.example/a",
        "git+https://host.example/a?token=hush",
        "git+https://host.example/a@--upload-pack=x",
        "git+ext::sh -c x",
        "git@host.example:a/b.git",
    ],
)
def test_an_address_can_hold_no_option_command_or_secret(address):
    with pytest.raises(ValueError) as refusal:
        places.place(Path.cwd())(address)
    assert "hush" not in str(refusal.value)
