"""What an agent would get for a question, for the web page to show."""

from docspider.knowledge import Knowledge
from mcp_frontend.excerpts import query_knowledge
from mcp_frontend.tools import offered
from mcp_frontend.version_notes import may_need_notes, with_notes
from mcp_frontend.wording import CHARACTERS_PER_TOKEN


def agent_answer(knowledge: Knowledge, query: str, source: str, version: str) -> tuple[str, int]:
    """The answer of `query_knowledge` with its defaults, and about how many tokens it has."""
    tool = offered([], allow_fetch=False)["query_knowledge"]
    arguments = tool.checked({"query": query, "source": source, "version": version})
    text = query_knowledge(knowledge, can_read=True, **arguments)
    if may_need_notes(knowledge, arguments):
        text = with_notes(knowledge, arguments, text)
    return text, len(text) // CHARACTERS_PER_TOKEN
