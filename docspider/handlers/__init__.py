"""How a request reaches its site: over HTTP/1.1, over HTTP/2, or in a browser."""
