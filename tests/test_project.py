"""Rules that hold for the project as a whole."""

import ast
import functools
import graphlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import ROOT, ask
from stored import store

from docspider.cli.commands import COMMANDS

CRAWLING = {"spiders", "pipelines", "middlewares", "handlers", "commands", "crawling", "sources"}
FRONTS = {"cli", "mcp_frontend"}
MAY_NOT_IMPORT = {
    "store": CRAWLING
    | FRONTS
    | {"knowledge", "search", "embeddings", "navigation", "convert", "scrapy", "click", "mcp"},
    "search": CRAWLING | FRONTS | {"knowledge", "navigation", "convert"},
    "knowledge": CRAWLING | FRONTS,
    "convert": CRAWLING | FRONTS | {"navigation", "store", "scrapy"},
    "navigation": CRAWLING | FRONTS | {"store", "scrapy"},
    **{package: FRONTS | {"knowledge", "search"} for package in CRAWLING},
}
DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def imports(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name.removeprefix("docspider.").partition(".")[0] for name in names)


@pytest.mark.parametrize("package", sorted(MAY_NOT_IMPORT))
def test_imports_point_one_way(package):
    files = list((ROOT / "docspider" / package).rglob("*.py"))
    assert files
    assert not {(file.name, name) for file in files for name in imports(file) if name in MAY_NOT_IMPORT[package]}


@functools.cache
def modules():
    files = [file for package in ("docspider", "mcp_frontend") for file in (ROOT / package).rglob("*.py")]
    names = (".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for file in files)
    return {name: ast.parse(file.read_text("utf-8")) for name, file in zip(names, files, strict=True)}


@pytest.mark.parametrize("depth", [2, 9], ids=["packages", "modules"])
def test_imports_form_no_circle(depth):
    trees, graph = modules(), {}
    for name, tree in trees.items():
        named = [
            f"{it.module}.{alias.name}" for it in ast.walk(tree) if isinstance(it, ast.ImportFrom) for alias in it.names
        ]
        used = {it if it in trees else it.rpartition(".")[0] for it in named} & trees.keys()
        own, *others = (".".join(it.split(".")[:depth]) for it in (name, *used))
        graph.setdefault(own, set()).update(set(others) - {own})
    graphlib.TopologicalSorter(graph).prepare()  # raises CycleError, which names the circle
    assert len(graph) > 20


def test_no_private_name_of_another_object_is_used_on_the_crawl_side():
    private = set()
    for name, tree in modules().items():
        for node in ast.walk(tree) if name.split(".")[1:2] in [[it] for it in (*CRAWLING, "extensions")] else ():
            if isinstance(node, ast.Attribute) and re.match("_[^_]", node.attr):
                private |= {ast.unparse(node)} - {f"self.{node.attr}", "os._exit"}
            elif isinstance(node, ast.Attribute) and node.attr in ("scraper", "downloader"):
                private.add(ast.unparse(node))  # the engine's inner parts belong in scrapy_internals.py
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("scrapy"):
                private |= {it for alias in node.names if "._" in (it := f"{node.module}.{alias.name}")}
    assert not private


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`((?:\w+/)+\w+\.py)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert len(named) > 30
    assert [it for it in named if not (ROOT / it).exists() and not (ROOT / "docspider" / it).exists()] == []


def test_html2text_stays_behind_one_module():
    assert [file.name for file in (ROOT / "docspider").rglob("*.py") if "html2text" in imports(file)] == ["prose.py"]


def test_a_query_loads_no_crawler_and_no_parser():
    store({"https://x.example/": "# Heron\n\nIt wades.\n"})
    script = """if True:
        import sys, mcp_frontend.main, mcp_frontend.server
        from docspider.cli import cli
        for command in (["search", "heron"], ["read", "https://x.example/"], ["pages"], ["status"]):
            cli(command, standalone_mode=False)
        print(*{name.partition(".")[0] for name in sys.modules})"""
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "It wades" in shown
    assert not {"scrapy", "twisted", "playwright", "lxml", "html2text", "numpy"} & set(shown.splitlines()[-1].split())


def command_reference():
    parts = ["# Commands\n\nLook up a command and its flags here, or with `--help`. `make docs` writes this page.\n\n"]
    parts += ["```text\n", ask("--help"), "```\n"]
    for name in COMMANDS:
        parts += [f"\n## {name}\n\n```text\n", ask(name, "--help"), "```\n"]
    return "".join(parts).replace("Usage: cli", "Usage: docspider")


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == command_reference(), "Run: make docs"


@pytest.mark.parametrize("doc", DOCS, ids=lambda doc: doc.name)
def test_links_between_the_docs_work(doc):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", doc.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        file = doc.parent / target if target else doc
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_doc():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [doc.name for doc in DOCS[1:] if f"(docs/{doc.name})" not in readme and doc.name != "index.md"] == []


def test_mcp_config_gives_each_client_absolute_paths(home):
    snippets = ask("mcp-config", "--source", "demo@2", "--json")
    assert list(snippets) == ["claude-code", "claude-desktop", "cursor", "vscode", "codex"]
    for snippet in snippets.values():
        [server] = [servers["docspider"] for servers in snippet.values()]
        assert Path(server["command"]).is_absolute()
        assert Path(server["command"]).exists()
        assert (server["args"], server["env"]["DOCSPIDER_HOME"]) == (["--source", "demo@2"], str(home))
    assert "claude mcp add docspider" in ask("mcp-config", "claude-code")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_systemd_units_verify():
    units = [*ROOT.glob("cron/*.service"), *ROOT.glob("cron/*.timer")]
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (len(units), done.returncode) == (2, 0)
    assert "docspider" not in done.stdout + done.stderr


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(command_reference(), "utf-8", newline="\n")
