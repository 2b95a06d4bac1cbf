"""`init` and `mcp-config`."""

import functools
import json
import os
import sys
import sysconfig
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from docspider import urls
from docspider.cli.output import current_config, json_option, say, say_json
from docspider.config import values
from docspider.config.load import FOUND, SEEDS, data_folder
from docspider.config.tables import checked_value
from docspider.config.variables import plain_variables, secret_variables
from docspider.errors import ConfigError, StoreError
from docspider.shells import command_line

_TOKEN = "DOCSPIDER_MCP_TOKEN"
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
@click.option("--url", metavar="URL", help="Use the shared server at this address, and start none.")
@json_option
def mcp_config_command(
    client: str | None, sources: tuple[str, ...], project: str | None, url: str | None, as_json: bool
) -> None:
    """Print the MCP settings for Claude Code, Claude Desktop, Codex, Cursor and VS Code, with absolute paths."""
    if url is None:
        _own_server(client, sources, project, as_json=as_json)
    elif sources or project:
        raise ConfigError("--source and --project do not go with --url. Give them to the server's `docspider-mcp`.")
    else:
        _shared_server(client, checked_value(url, values.url, "--url"), as_json=as_json)


def _own_server(client: str | None, sources: tuple[str, ...], project: str | None, *, as_json: bool) -> None:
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
    options = [word for pair in env.items() for word in ("-e", "=".join(pair))]
    _print(snippets, client, ["docspider", *options, "--", command, *arguments], as_json=as_json)
    if not (project or as_json):
        say("For answers from the versions in a project's lock files, add --project DIR to this command.", err=True)
    if secrets:
        say("The server also needs these variables. Their values may be secret, so they are not printed:", err=True)
        clients = [client] if client else list(_FILES)
        for line in [*(f"  {name}, {why}" for name, why in secrets.items()), *(_SECRETS[name] for name in clients)]:
            say(line, err=True)


def _shared_server(client: str | None, url: str, *, as_json: bool) -> None:
    """The settings name the token's variable in each client's own way, and never hold its value."""
    parts = urlsplit(url)
    url = parts._replace(path=parts.path if parts.path.strip("/") else "/mcp", fragment="").geturl()
    is_local = urls.is_loopback(parts.hostname or "")
    is_exposed, has_token = parts.scheme == "http" and not is_local, not is_local or bool(os.environ.get(_TOKEN))

    def server(variable: str) -> dict[str, Any]:
        return {"url": url} | ({"headers": {"Authorization": f"Bearer ${{{variable}}}"}} if has_token else {})

    # Claude Desktop's file can only start a program, so mcp-remote passes its requests on.
    bridge: dict[str, Any] = {"command": "npx", "args": ["-y", "mcp-remote", url, *["--allow-http"] * is_exposed]}
    codex, add = {"url": url}, ["--transport", "http", "--scope", "project", "docspider", url]
    if has_token:
        bridge["args"] += ["--header", "Authorization:${AUTHORIZATION}"]
        bridge["env"] = {"AUTHORIZATION": "Bearer TOKEN"}
        codex["bearer_token_env_var"] = _TOKEN
        add += ["--header", f"Authorization: Bearer ${{{_TOKEN}}}"]
    snippets = {
        "claude-code": {"mcpServers": {"docspider": {"type": "http", **server(_TOKEN)}}},
        "claude-desktop": {"mcpServers": {"docspider": bridge}},
        "cursor": {"mcpServers": {"docspider": server(f"env:{_TOKEN}")}},
        "vscode": {"servers": {"docspider": {"type": "http", **server(f"env:{_TOKEN}")}}},
        "codex": {"mcp_servers": {"docspider": codex}},
    }
    _print(snippets, client, add, as_json=as_json)
    if has_token and client != "claude-desktop":
        say(f"Set {_TOKEN} to the server's token, where the agent is started.", err=True)
    if client in (None, "claude-desktop"):
        token = " Write the server's token in the place of TOKEN." if has_token else ""
        say(f"Claude Desktop needs Node.js, to run the package mcp-remote.{token}", err=True)
    if is_exposed:
        say("This address is plain HTTP, so the token crosses the network unencrypted.", err=True)


def _print(snippets: dict[str, Any], client: str | None, add: list[str], *, as_json: bool) -> None:
    """Print one client's settings, or those of all. `add` holds the arguments of `claude mcp add`."""
    if as_json:
        say_json(snippets[client] if client else snippets)
        return
    for name in [client] if client else _FILES:
        say(f"# {_FILES[name]}")
        if name == "claude-code":
            say(command_line(["claude", "mcp", "add", *add]))
        if name == "codex":
            say(_codex_table(snippets[name]["mcp_servers"]["docspider"]))
        else:
            say(json.dumps(snippets[name], indent=2, ensure_ascii=False) + "\n")


def _codex_table(server: dict[str, Any]) -> str:
    """TOML writes strings and lists of them as JSON does."""
    write = functools.partial(json.dumps, ensure_ascii=False)
    keys = [f"{key} = {write(value)}" for key, value in server.items() if key != "env"]
    variables = [f"{name} = {write(value)}" for name, value in server.get("env", {}).items()]
    env = ["", "[mcp_servers.docspider.env]", *variables] if variables else []
    return "\n".join(["[mcp_servers.docspider]", *keys, *env, ""])
