"""The read-only web page, and the HTTP server that it shares with MCP."""
