"""The `docspider-mcp` command."""

import functools
import gc
import io
import logging
import os
import signal
import sys
from pathlib import Path
from typing import IO

import click

from docspider import cores, logs, parent
from docspider._version import __version__
from docspider.errors import DocspiderError
from docspider.web.secret import TOKEN_VARIABLE, take_token

_OBJECTS_PER_COLLECTION = 10_000  # a search makes thousands and frees them itself; Python's default is 700
_NEEDS = {
    "allow_private": "allow_fetch",
    "load_root": "allow_fetch",
    "web": "http",
    "host": "http",
    "port": "http",
    "allow_host": "http",
}


@click.command(params=[logs.option()], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="docspider-mcp")
@click.option("--source", multiple=True, metavar="NAME[@VERSION]", help="Offer only this source. Repeatable.")
@click.option(
    "--project",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Answer from the versions that this folder's lock and build files name.",
)
@click.option("--tools", multiple=True, metavar="NAMES", help="Offer only these tools, separated by commas.")
@click.option("--allow-fetch", is_flag=True, help="Let agents add pages: fetch_url, fetch_sitemap and load_dir.")
@click.option("--allow-private", multiple=True, metavar="HOST[:PORT]", help="A private host that agents may fetch.")
@click.option(
    "--load-root",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder that load_dir may read.",
)
@click.option(
    "--processes",
    type=click.IntRange(1, 64),
    default=lambda: min(cores.usable(), 2),
    help="The most processes that search under steady load.  [default: 2, or 1 on one core]",
)
@click.option("--http", is_flag=True, help="Serve streamable HTTP at /mcp, in place of stdio.")
@click.option("--web", is_flag=True, help="Also serve the web page, on the same port.")
@click.option("--host", default="127.0.0.1", show_default=True, help=f"Any but loopback needs {TOKEN_VARIABLE}.")
@click.option("--port", type=click.IntRange(0, 65535), default=8377, show_default=True, help="0 takes a free one.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="A further name by which clients reach the server.")
def serve(
    *,
    source: tuple[str, ...],
    project: Path | None,
    tools: tuple[str, ...],
    allow_fetch: bool,
    allow_private: tuple[str, ...],
    load_root: Path | None,
    processes: int,
    http: bool,
    web: bool,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
) -> None:
    """Answer coding agents from the docspider index, over MCP."""
    _refuse_options_without_effect(click.get_current_context())
    token = take_token(host if http else None)
    protocol_out = None if http else _claim_stdout()

    gc.disable()  # importing makes many objects and no garbage
    from docspider import telemetry
    from docspider.config import switched_on
    from docspider.knowledge import Knowledge
    from mcp_frontend.background import BackgroundTasks
    from mcp_frontend.tools import offered

    chosen = offered(",".join(tools).replace(",", " ").split(), allow_fetch=allow_fetch)
    knowledge = Knowledge(
        offline=not allow_fetch,
        sources=source,
        private_hosts=allow_private,
        project=project,
        closest=True,
        processes=processes,
    )
    telemetry.start(knowledge.settings, own_process=True)
    background = BackgroundTasks(knowledge)

    def leave(number: int, _: object) -> None:
        background.stop_subprocesses()
        telemetry.stop()
        os._exit(128 + number)  # the thread that reads stdin cannot be interrupted

    signal.signal(signal.SIGINT, leave)
    signal.signal(signal.SIGTERM, leave)
    background.start(scheduled=switched_on("INIT_ON_START"))  # first, so that the model loads while the SDK does
    try:
        _build_models_on_use()
        from mcp_frontend import transports
        from mcp_frontend.server import DocsServer

        server = DocsServer(knowledge, chosen, background, load_root=load_root)
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        gc.enable()
        if protocol_out:
            transports.serve_stdio(server, protocol_out)
        else:
            from docspider.web.app import WebPage
            from mcp_frontend.preview import agent_answer

            page = WebPage(knowledge, functools.partial(agent_answer, knowledge), token) if web else None
            transports.serve_http(server, host, port, token=token, names=allow_host, streams=allow_fetch, page=page)
    finally:
        telemetry.stop()
        background.stop()


def _refuse_options_without_effect(context: click.Context) -> None:
    for option, needed in _NEEDS.items():
        if (
            context.get_parameter_source(option) is click.core.ParameterSource.COMMANDLINE
            and not context.params[needed]
        ):
            context.fail(f"--{option} needs --{needed}.".replace("_", "-"))


def _build_models_on_use() -> None:
    """The SDK defines hundreds of pydantic models. Building them is half of its import, and a session uses few."""
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True


def _claim_stdout() -> IO[str]:
    protocol_out = os.fdopen(parent.claim_stdout(), "w", buffering=1, encoding="utf-8", errors="replace", newline="\n")
    sys.stdout = sys.stderr
    return protocol_out


def main() -> None:
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="replace")
    handler = logging.StreamHandler()
    handler.setFormatter(logs.TextFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("mcp_frontend").setLevel(logging.INFO)
    try:
        serve(prog_name="docspider-mcp")
    except DocspiderError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_code)
