import json

import pytest
from click.testing import CliRunner
from searching import put

from docspider.cli import cli

PAGES = {"build": "# Building\n\n## Flags\n\nPass `--no-cache` or `--limit` to start afresh."}


def run(*arguments):
    return CliRunner().invoke(cli, ["search", *arguments])


def test_json_has_the_hits_and_explains_on_request():
    put(PAGES)
    [hit] = json.loads(run("start", "afresh", "--json").stdout)["results"]
    assert hit["url"] == "https://docs.example/build#flags"
    assert (hit["source"], hit["version"], hit["headings"], hit["rank"]) == ("demo", "latest", ["Building", "Flags"], 1)
    assert "explanation" not in hit
    assert "words" in json.loads(run("afresh", "--json", "--explain").stdout)["results"][0]["explanation"]


@pytest.mark.parametrize("arguments", [["--no-cache"], ["pass", "--no-cache"], ["--", "--limit"], ["-x", "afresh"]])
def test_a_flag_can_be_searched_for(arguments):
    put(PAGES)
    assert "1. Building > Flags  (demo latest)\n   https://docs.example/build#flags" in run(*arguments).stdout


def test_remarks_go_to_stderr():
    put(PAGES)
    result = run("kubernetes")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "never use: kubernetes" in result.stderr
    assert "No results" in result.stderr


def test_for_searches_the_version_that_fits():
    for version in ("1.0", "2.0"):
        put(PAGES, version=version)
    result = run("afresh", "--source", "demo", "--for", "1.4", "--explain")
    assert "(demo 1.0)" in result.stdout
    assert "score " in result.stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["--sorce", "demo"], "--source?"), (["--for", "1"], "needs --source"), (["--source", "dmeo"], "demo")],
)
def test_a_mistake_is_named(arguments, advice):
    put(PAGES)
    result = run("afresh", *arguments)
    assert result.exit_code == 2
    assert advice in result.stderr
