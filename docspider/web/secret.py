"""The token that guards the HTTP server. Importing this loads no server."""

import os

from docspider import urls
from docspider.errors import ConfigError

TOKEN_VARIABLE = "DOCSPIDER_MCP_TOKEN"


def take_token(host: str | None) -> str:
    """Take the token out of the environment, which child processes inherit. Any host but loopback needs one."""
    token = os.environ.pop(TOKEN_VARIABLE, "").strip()
    if host is not None and not token and not urls.is_loopback(host):
        raise ConfigError(f"Other machines could reach --host {host!r}. Set {TOKEN_VARIABLE} to a long random secret.")
    return token
