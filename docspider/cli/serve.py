"""`serve`."""

import contextlib
import functools

import click

from docspider.cli.output import current_config, say
from docspider.knowledge import Knowledge
from docspider.web.secret import TOKEN_VARIABLE, take_token


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=8378, show_default=True, help="0 takes a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help=f"Any but loopback needs {TOKEN_VARIABLE}.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="A further name by which browsers reach the server.")
def serve_command(port: int, host: str, allow_host: tuple[str, ...]) -> None:
    """Show the index as a read-only web page, until stopped."""
    token = take_token(host)

    from docspider.web import server
    from docspider.web.app import WebPage
    from mcp_frontend.preview import agent_answer

    with Knowledge(config=current_config(), offline=True) as knowledge, contextlib.suppress(KeyboardInterrupt):
        page = WebPage(knowledge, functools.partial(agent_answer, knowledge), token)
        listener, address = server.listen(host, port)
        say(f"The index is at {address}/ until you press Ctrl-C.")
        server.run(server.front(server.security(host, allow_host), page), listener)
