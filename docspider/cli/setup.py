"""`init` and `mcp-config`."""

import json
import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

import click

from docspider.cli.output import current_config, json_option, say, say_json
from docspider.config.load import SEEDS, data_folder
from docspider.errors import StoreError

_FILES = {
    "claude-code": "Claude Code: run the command, or put the JSON in the project's .mcp.json",
    "claude-desktop": "Claude Desktop: claude_desktop_config.json (Settings, Developer, Edit Config)",
    "cursor": "Cursor: .cursor/mcp.json in the project or in your home folder",
    "vscode": "VS Code: .vscode/mcp.json",
}


@click.command("init")
@json_option
def init_command(as_json: bool) -> None:
    """Write a commented seeds.toml into the data folder. One that is already there stays as it is."""
    package = Path(__file__).parent.parent
    shipped = next(path for path in (package / SEEDS, package.parent / SEEDS) if path.exists())  # wheel, checkout
    target = data_folder() / SEEDS
    if created := not target.exists():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(shipped.read_bytes())
        except OSError as error:
            raise StoreError(
                f"Cannot write {target}: {error.strerror}. Set DOCSPIDER_HOME to another folder."
            ) from None
    if as_json:
        say_json({"path": str(target), "created": created})
    else:
        said = f"Wrote {target}." if created else f"{target} exists already, and was left as it is."
        say(f"{said} Edit its sources, then run `docspider crawl`.")


@click.command("mcp-config")
@click.argument("client", required=False, type=click.Choice(list(_FILES), case_sensitive=False))
@click.option("--source", "sources", multiple=True, metavar="NAME[@VERSION]", help="Pin the agent to this. Repeatable.")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    metavar="DIR",
    help="Let this folder's lock and build files choose the versions.",
)
@json_option
def mcp_config_command(client: str | None, sources: tuple[str, ...], project: str | None, as_json: bool) -> None:
    """Print the MCP settings for Claude Code, Claude Desktop, Cursor and VS Code, with absolute paths."""
    config = current_config()
    script = Path(sysconfig.get_path("scripts"), "docspider-mcp.exe" if sys.platform == "win32" else "docspider-mcp")
    command, *arguments = [str(script)] if script.exists() else [sys.executable, "-P", "-m", "mcp_frontend"]
    arguments += [word for source in sources for word in ("--source", source)]
    arguments += ["--project", project] if project else []
    env = {"DOCSPIDER_HOME": str(config.settings.home)}
    env |= {"DOCSPIDER_SEEDS": str(config.path)} if config.path else {}
    env |= {
        name: os.environ[name] for name in ("DOCSPIDER_EMBEDDINGS", "DOCSPIDER_EMBEDDINGS_URL") if name in os.environ
    }
    server = {"command": command, "args": arguments, "env": env}
    snippets: dict[str, Any] = dict.fromkeys(_FILES, {"mcpServers": {"docspider": server}})  # noqa: RUF024
    snippets["vscode"] = {"servers": {"docspider": {"type": "stdio", **server}}}
    if as_json:
        say_json(snippets[client] if client else snippets)
        return
    for name in [client] if client else _FILES:
        say(f"# {_FILES[name]}")
        if name == "claude-code":
            words = ["claude", "mcp", "add", "docspider", *(w for pair in env.items() for w in ("-e", "=".join(pair)))]
            join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
            say(join([*words, "--", command, *arguments]))
        say(json.dumps(snippets[name], indent=2, ensure_ascii=False) + "\n")
    if not project:
        say("For answers from the versions in a project's lock files, add --project DIR to this command.", err=True)
    if os.environ.get("DOCSPIDER_KEY"):
        say(
            "The index is encrypted: give the server DOCSPIDER_KEY too, by your client's way of passing secrets.",
            err=True,
        )
