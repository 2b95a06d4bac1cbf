"""Real MCP clients: of a server in this process, and of the installed command."""

import asyncio
import contextlib
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from docspider import Knowledge
from mcp_frontend.background import BackgroundTasks
from mcp_frontend.server import DocsServer
from mcp_frontend.tools import offered

COMMAND = str(Path(sys.executable).with_name("docspider-mcp"))


@contextlib.asynccontextmanager
async def connected(*, tools=(), allow_fetch=False, load_root=None, private_hosts=(), sources=(), project=None):
    options = {"sources": sources, "private_hosts": private_hosts, "project": project}
    with Knowledge(offline=not allow_fetch, closest=True, **options) as knowledge:
        chosen = offered(list(tools), allow_fetch=allow_fetch)
        async with Client(DocsServer(knowledge, chosen, BackgroundTasks(knowledge), load_root=load_root)) as client:
            yield client


def over_stdio(*arguments, mode="auto", **variables):
    return Client(StdioServerParameters(command=COMMAND, args=list(arguments), env=os.environ | variables), mode=mode)


async def answer(client, tool, **arguments):
    """The answer's text; that of an error starts with "ERROR: "."""
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert result.structured_content is None
    return "ERROR: " * result.is_error + content.text


def ask(tool, server=None, **arguments):
    async def call():
        async with connected(**server or {}) as client:
            return await answer(client, tool, **arguments)

    return asyncio.run(call())
