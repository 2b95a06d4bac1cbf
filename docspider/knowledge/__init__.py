"""The Python API, which the commands and the MCP server both call."""

from docspider.knowledge.api import Knowledge
from docspider.knowledge.page import Name, Page

__all__ = ["Knowledge", "Name", "Page"]
