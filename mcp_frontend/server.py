"""The MCP server, which passes each tool call to the code that answers it."""

import contextlib
import functools
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from docspider._version import __version__
from docspider.errors import DocspiderError, NoIndexError, UnknownSourceError, while_crawling
from docspider.knowledge import Knowledge
from docspider.knowledge.lookup import PatternError, is_address
from mcp_frontend import excerpts, quoting, sources
from mcp_frontend.background import BackgroundTasks
from mcp_frontend.fetching import FetchTools
from mcp_frontend.pages import PageReader
from mcp_frontend.tools import Tool
from mcp_frontend.version_notes import may_need_notes, with_notes

logger = logging.getLogger(__name__)

_LONGEST_ERROR = 4000


class DocsServer(Server[Any]):
    """The MCP server over one `Knowledge`."""

    def __init__(
        self,
        knowledge: Knowledge,
        tools: Mapping[str, Tool],
        background: BackgroundTasks,
        *,
        load_root: Path | None = None,
    ) -> None:
        self._knowledge = knowledge
        self._tools = tools
        self._background = background
        self._definitions = {name: types.Tool.model_validate(tool.definition()) for name, tool in tools.items()}
        self._pages = PageReader(knowledge)
        self._fetching = FetchTools(knowledge, load_root)
        # One thread searches here, and two keep each extra process busy. More would only contend for the interpreter.
        self._threads = anyio.CapacityLimiter(max(2 * knowledge.processes - 1, 2))
        self._readers: dict[str, Callable[..., str]] = {
            "query_knowledge": functools.partial(excerpts.query_knowledge, knowledge, can_read="read_page" in tools),
            "read_page": self._pages.read_page,
            "list_sources": functools.partial(sources.list_sources, knowledge),
            "compare_versions": self._compare_versions,
        }
        super().__init__(
            "docspider",
            version=__version__,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            get_tool_input_schema=lambda name: self._definitions[name].input_schema if name in tools else None,
        )

    @property
    def instructions(self) -> str | None:
        """The instructions are built for each client, so that they list sources crawled since the server started."""
        project = " Leave version out: the project's lock files choose it." if self._knowledge.catalog.project else ""
        return sources.instructions(self._knowledge) + project

    @instructions.setter
    def instructions(self, _: str | None) -> None:
        """Ignore the default that the base class assigns."""

    def _compare_versions(self, **arguments: str) -> str:
        from mcp_frontend.changes import compare_versions  # few sessions compare, so the start does not wait for it

        return compare_versions(self._knowledge, **arguments)

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(self._definitions.values()))

    async def _call_tool(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if not (tool := self._tools.get(call.name)):
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool {call.name[:100]!r}. Use {', '.join(self._tools)}.")
        arguments = None
        try:
            arguments = tool.checked(call.arguments or {})
            text, failed = await self._answer(context, tool, dict(arguments)), False
        except DocspiderError as error:
            why = str(error)
            if isinstance(error, NoIndexError | UnknownSourceError) and self._background.sees_a_crawl():
                why = while_crawling(error)
            message, _, details = why[:_LONGEST_ERROR].partition("\n")  # further lines hold text from the sites
            text, failed = quoting.harmless(message) + (f"\n{quoting.quoted(details)}" if details else ""), True
        except Exception as error:
            logger.exception("%s failed", tool.name)
            text, failed = f"{tool.name} failed with {type(error).__name__}. The server's log has the details.", True
        if arguments is not None and tool.read_only and may_need_notes(self._knowledge, arguments):
            text = await anyio.to_thread.run_sync(with_notes, self._knowledge, arguments, text, limiter=self._threads)
        self._background.note_answer()
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    async def _answer(self, context: ServerRequestContext[Any], tool: Tool, arguments: dict[str, Any]) -> str:
        if not tool.read_only:
            return str(await getattr(self._fetching, tool.name)(context.session.report_progress, **arguments))
        answer = self._readers[tool.name]
        if (limit := arguments.pop("max_staleness", None)) is not None and not arguments["cursor"]:
            url, version = arguments["url"], arguments["version"]
            # With a source, a new address would be stored in it, and an agent may not add to a crawled source.
            source = None if is_address(url.strip()) else arguments["source"]
            with contextlib.suppress(PatternError):
                page = await self._knowledge.aget(url, source=source, version=version, max_staleness=limit)
                answer = functools.partial(self._pages.answer, page, why_stale=page.error)
                arguments = {name: arguments[name] for name in ("outline", "cursor", "max_tokens")}
        return await anyio.to_thread.run_sync(functools.partial(answer, **arguments), limiter=self._threads)
