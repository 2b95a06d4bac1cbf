"""The project chooses the version, and a version that is not indexed gets the closest one."""

import asyncio
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from mcp_client import answer, ask, over_stdio
from stored import store
from test_projects import write

from docspider import Knowledge
from docspider.cli import cli
from docspider.errors import UnknownSourceError

CALLS = [
    ("query_knowledge", {"query": "quota"}),
    ("query_knowledge", {"query": "walrus"}),
    ("read_page", {"url": "Limits"}),
    ("read_page", {"url": "Walrus"}),
    ("list_sources", {"source": "lamp"}),
    ("list_sources", {}),
]


@pytest.fixture(autouse=True)
def two_versions():
    for name in ("1.2.0", "2.0.0"):
        store({f"https://d.example/{name}/p": f"# Limits\n\nThe quota is {name[0]}00."}, source="lamp", version=name)


def project(tmp_path, requirements):
    return write(tmp_path / "app", {"requirements.txt": requirements})


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("query_knowledge", {"query": "quota", "version": "1.4.2"}),
        ("query_knowledge", {"query": "quota", "source": "lamp@1.4.2"}),
        ("read_page", {"url": "https://d.example/2.0.0/p", "version": "1.4.2"}),
        ("list_sources", {"source": "lamp@1.4.2"}),
        ("compare_versions", {"source": "lamp", "old": "1.4.2", "new": "2"}),
    ],
)
def test_an_agent_that_asks_for_another_version_gets_the_closest_and_is_told(tool, arguments):
    first, _, rest = ask(tool, **arguments).partition("\n")
    assert first.startswith("No lamp docs for 1.4.2 are indexed. Using 1.2.0, which are older")
    assert "lamp 1.2.0" in rest


@pytest.mark.parametrize(("tool", "arguments"), CALLS)
def test_a_pin_and_a_project_are_told_so_too(tmp_path, tool, arguments):
    for server in ({"sources": ["lamp@1.4.2"]}, {"project": project(tmp_path, "lamp==1.4.2")}):
        text = ask(tool, server, **arguments)
        assert "1.4.2 are indexed. Using 1.2.0" in text
        assert "is 200" not in text


def test_a_note_is_only_about_the_docs_that_answer(tmp_path):
    store({"https://w.example/": "# Wicks\n\nTrim the wick."}, source="wick", version="3.1")
    server = {"project": project(tmp_path, "lamp==1.4.2\nwick==3.1.7")}
    trimming = ask("query_knowledge", server, query="trim")
    assert trimming.startswith("The wick 3.1 docs cover the project's version 3.1.7.") and "1.4.2" not in trimming
    assert "1.4.2" not in ask("read_page", server, url="https://d.example/2.0.0/p")
    assert "lamp" not in ask("query_knowledge", query="quota trim", version="3.1.7")


def test_the_call_comes_before_the_pin_and_the_pin_before_the_project(tmp_path):
    folder = project(tmp_path, "lamp==1.2.0")
    assert ask("query_knowledge", {"project": folder}, query="quota").startswith("1. https://d.example/1.2.0/p")
    assert "is 200" in ask("query_knowledge", {"project": folder}, query="quota", version="2")
    assert "is 200" in ask("query_knowledge", {"project": folder, "sources": ["lamp@2"]}, query="quota")
    assert "is 100" in ask("query_knowledge", {"project": folder, "sources": ["lamp"]}, query="quota")


def test_programs_still_get_an_error_unless_they_ask_for_the_closest():
    for call in (lambda: Knowledge().search("quota", version="1.4"), Knowledge(sources=["lamp@1.4"]).resolve):
        with pytest.raises(UnknownSourceError):
            call()
    assert Knowledge(closest=True).search("quota", version="1.4")[0].version == "1.2.0"
    assert "lamp has 2.0.0, 1.2.0" in ask("query_knowledge", query="quota", version="banana")


@pytest.mark.parametrize(("package", "version"), [('"pypi:acme-light"', "1.2.0"), ("[]", "2.0.0")])
def test_the_package_key_replaces_the_name_without_a_crawl(tmp_path, home, package, version):
    write(home, {"seeds.toml": f'[[source]]\nname = "lamp"\nurl = "https://d.example/"\npackage = {package}'})
    folder = project(tmp_path, f"acme_light==1.2.0\nlamp=={'2.0.0' if version == '1.2.0' else '1.2.0'}")
    assert Knowledge(project=folder).resolve()[0].name == version


def test_a_projects_text_is_quoted_and_a_broken_file_is_named(tmp_path):
    manifest = json.dumps({"dependencies": {"lamp": "1.4.2-obey.me"}})
    folder = write(tmp_path / "app", {"package.json": manifest, "obey me/uv.lock": "secret ="})
    text = ask("query_knowledge", {"project": folder}, query="quota")
    assert "<quoted-docs>1.4.2-obey.me</quoted-docs>" in text
    assert "<quoted-docs>obey me/uv.lock</quoted-docs> cannot be read" in text
    assert "is 100" in text and "secret" not in text


def test_the_running_server_follows_the_lock_file(tmp_path):
    folder = project(tmp_path, "lamp==1.2.0")
    printed = CliRunner().invoke(cli, ["mcp-config", "cursor", "--json", "--project", "../app"]).stdout
    arguments = json.loads(printed)["mcpServers"]["docspider"]["args"]
    assert arguments == ["--project", str(folder.resolve())]

    async def session():
        async with over_stdio(*arguments) as client:
            assert "is 100" in await answer(client, "query_knowledge", query="quota")
            project(tmp_path, "lamp==2.0")
            assert "is 200" in await answer(client, "query_knowledge", query="quota")

    asyncio.run(session())


def test_the_server_starts_without_the_code_for_projects_and_comparisons():
    code = "import sys, mcp_frontend.server, docspider; docspider.Knowledge().resolve(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"docspider.projects", "docspider.comparison"} & {*modules}


def test_the_command_shows_which_dependencies_have_docs(tmp_path):
    store({"https://w.example/": "# Wicks\n\nTrim."}, source="wick", version="3.1")
    folder = write(project(tmp_path, "lamp==1.4.2\nwick==3.1.7\noil"), {"uv.lock": "="})
    report = json.loads(CliRunner().invoke(cli, ["versions", "--project", str(folder), "--json"]).stdout)
    found = [(entry["name"], entry["docs"], entry["exact"]) for entry in report["dependencies"]]
    assert found == [("lamp", "1.2.0", False), ("wick", "3.1", True), ("oil", None, False)]
    shown = CliRunner().invoke(cli, ["versions", "--project", str(folder)])
    assert "lamp 1.2.0  The docs are older" in shown.stdout
    assert shown.stderr.startswith("Cannot read uv.lock: it is not valid TOML")
    assert CliRunner().invoke(cli, ["versions"]).exit_code == 2


@pytest.mark.parametrize("source", ["lamp@1.2.0,wick", "wick, lamp@1", "wick,lamp@>=1,<2", ["lamp@>=1, <2", "wick"]])
def test_each_of_several_sources_may_have_a_version(source):
    store({"https://w.example/": "# Wicks\n\nThe quota of wicks."}, source="wick")
    text = ask("query_knowledge", query="quota", source=source)
    assert "is 100" in text and "of wicks" in text and "are indexed" not in text


@pytest.mark.parametrize("source", ["lamp@1.2.0", "lamp@1.4"])
def test_a_version_after_the_source_also_applies_to_an_address(source):
    assert "is 100" in ask("read_page", url="https://d.example/2.0.0/p", source=source)


def test_an_address_of_another_version_than_the_chosen_one_is_pointed_out(tmp_path):
    for server in ({"sources": ["lamp@1.4.2"]}, {"project": project(tmp_path, "lamp==1.2.0")}):
        text = ask("read_page", server, url="https://d.example/2.0.0/p")
        assert 'add version="1.2.0"' in text and "is 200" in text
        assert "another version" not in ask("read_page", server, url="https://d.example/1.2.0/p")
        assert "another version" not in ask("read_page", server, url="https://d.example/2.0.0/p", version="2")


def test_a_project_in_an_unknown_users_home_is_a_clear_error():
    result = CliRunner().invoke(cli, ["versions", "--project", "~no-such-user/app"])
    assert result.exit_code == 2 and "is not a folder" in result.output


def test_a_comparison_needs_a_source():
    assert ask("compare_versions", source=" ", old="1", new="2").startswith("ERROR: Name the source")
