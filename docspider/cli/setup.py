"""`init` and `mcp-config`."""

import functools
import json
import sys
import sysconfig
from pathlib import Path
from typing import Any

import click

from docspider.cli.output import current_config, json_option, say, say_json
from docspider.config.load import FOUND, SEEDS, data_folder
from docspider.config.variables import plain_variables, secret_variables
from docspider.errors import StoreError
from docspider.shells import command_line

_FILES = {
    "claude-code": "Claude Code: run the command, or put the JSON in the project's .mcp.json",
    "claude-desktop": "Claude Desktop: claude_desktop_config.json (Settings, Developer, Edit Config)",
    "cursor": "Cursor: .cursor/mcp.json in the project or in your home folder",
    "vscode": "VS Code: .vscode/mcp.json",
    "codex": "Codex: .codex/config.toml in your home folder or in a trusted project",
}
_SECRETS = {
    "claude-code": "Claude Code passes on the variables of the terminal that starts it.",
    "claude-desktop": 'Claude Desktop passes on few variables: add each with its value under "env".',
    "cursor": 'In Cursor, add each under "env" as "NAME": "${env:NAME}".',
    "vscode": 'In VS Code, add each under "env" as "NAME": "${env:NAME}".',
    "codex": "Codex passes on those that env_vars lists, from the terminal that starts it.",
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
    """Print the MCP settings for Claude Code, Claude Desktop, Codex, Cursor and VS Code, with absolute paths."""
    config = current_config()
    script = Path(sysconfig.get_path("scripts"), "docspider-mcp.exe" if sys.platform == "win32" else "docspider-mcp")
    command, *arguments = [str(script)] if script.exists() else [sys.executable, "-P", "-m", "mcp_frontend"]
    arguments += [word for source in sources for word in ("--source", source)]
    arguments += ["--project", project] if project else []
    env = plain_variables(config) | ({"DOCSPIDER_SEEDS": str(config.path)} if config.path else {})
    env |= {FOUND: "true"} if config.is_found else {}
    secrets = secret_variables(config)
    server = {"command": command, "args": arguments, "env": env}
    snippets: dict[str, Any] = dict.fromkeys(_FILES, {"mcpServers": {"docspider": server}})  # noqa: RUF024
    snippets["vscode"] = {"servers": {"docspider": {"type": "stdio", **server}}}
    snippets["codex"] = {"mcp_servers": {"docspider": server | {"env_vars": list(secrets)}}}
    clients = [client] if client else list(_FILES)
    if as_json:
        say_json(snippets[client] if client else snippets)
    else:
        for name in clients:
            say(f"# {_FILES[name]}")
            if name == "claude-code":
                options = [word for pair in env.items() for word in ("-e", "=".join(pair))]
                say(command_line(["claude", "mcp", "add", "docspider", *options, "--", command, *arguments]))
            if name == "codex":
                say(_codex_table(snippets[name]["mcp_servers"]["docspider"]))
            else:
                say(json.dumps(snippets[name], indent=2, ensure_ascii=False) + "\n")
        if not project:
            say("For answers from the versions in a project's lock files, add --project DIR to this command.", err=True)
    if secrets:
        say("The server also needs these variables. Their values may be secret, so they are not printed:", err=True)
        for line in [*(f"  {name}, {why}" for name, why in secrets.items()), *(_SECRETS[name] for name in clients)]:
            say(line, err=True)


def _codex_table(server: dict[str, Any]) -> str:
    """TOML writes strings and lists of them as JSON does."""
    write = functools.partial(json.dumps, ensure_ascii=False)
    keys = [f"{key} = {write(value)}" for key, value in server.items() if key != "env"]
    variables = [f"{name} = {write(value)}" for name, value in server["env"].items()]
    return "\n".join(["[mcp_servers.docspider]", *keys, "", "[mcp_servers.docspider.env]", *variables, ""])
