"""The MCP server: tool definitions and the wording of answers."""
