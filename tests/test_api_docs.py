"""The examples of the manual's pages on the API, run on the small manual that they describe."""

import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from loopback import Reply
from mcp_client import ask
from stored import store

from docspider.cli import cli
from docspider.config import load_config
from mcp_frontend.main import serve
from mcp_frontend.tools import offered

DOCS = Path(__file__).parent.parent / "docs"
KEYS = "# Keys\n\nAll about signing.\n\n## Rotate keys\n\nRotate keys every {} days.\n"
POOLS = "# Pools\n\nThey lend connections.\n\n## `pool.close({})`\n\nCloses the pool.\n"
MANUAL = {
    "1.0": {"keys": KEYS.format(90) + "\n## Send keys by fax\n\nUse the fax gateway.\n", "pools": POOLS.format("")},
    "2.0": {"keys": KEYS.format(30), "pools": POOLS.format("timeout=30")},
}


@pytest.mark.parametrize("name", ["mcp.md", "python.md", "versions.md"])
def test_examples_do_what_they_show(name, site, capsys):
    for version, pages in MANUAL.items():
        served = {f"/{version}/{path}.html": text for path, text in pages.items()}
        site.routes |= {path: Reply(text, content_type="text/markdown") for path, text in served.items()}
        store({site.url(path): text for path, text in served.items()}, source="acme", version=version, age=310, delay=0)
    text = (DOCS / name).read_text(encoding="utf-8").replace("https://docs.example", site.origin)
    examples, names = re.findall(r"(?ms)^```(python|console|toml|mcp)\n(.*?)^```", text), {}
    assert examples
    for language, code in examples:
        first, _, shown = code.partition("\n")
        if language == "python":
            exec(code, names)
            assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^# ?(.*)", code)
        elif language == "console":
            assert CliRunner().invoke(cli, shlex.split(first)[2:]).output == shown
        elif language == "mcp":
            tool, _, arguments = first.partition(" ")
            assert ask(tool, **json.loads(arguments)) == shown.rstrip()
        else:
            Path("seeds.toml").write_text(code, encoding="utf-8")
            assert (config := load_config(trust_cwd=True)).sources or config.pins


def test_every_tool_and_option_of_the_server_is_documented():
    text = (DOCS / "mcp.md").read_text(encoding="utf-8")
    options = [option.opts[0] for option in serve.params if option.name != "version"]
    assert [name for name in (*options, *offered([], allow_fetch=True)) if f"`{name}" not in text] == []
