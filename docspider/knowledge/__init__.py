"""The Python API, which the commands and the MCP server both call."""

from docspider.knowledge.api import Knowledge
from docspider.knowledge.page import Page

__all__ = ["Knowledge", "Page"]
