"""The environment variables that docspider needs when another program starts it: an MCP client or a timer."""

import os
from pathlib import Path

from docspider.config.load import DEFAULT_VARIABLES, SETTING_VARIABLES
from docspider.config.model import Config

_BUS = "DBUS_SESSION_BUS_ADDRESS"
_NETWORK = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")


def plain_variables(config: Config) -> dict[str, str]:
    """The data folder and the settings that this environment gives, with absolute paths. None of them is a secret."""
    settings, model = config.settings, Path(config.settings.embeddings)
    given = {name: value for name in (*SETTING_VARIABLES, *DEFAULT_VARIABLES) if (value := os.environ.get(name))}
    paths = {"DOCSPIDER_DOCS_DIR": settings.docs_dir} | ({"DOCSPIDER_EMBEDDINGS": model} if model.is_dir() else {})
    absolute = {name: str(path.absolute()) for name, path in paths.items() if name in given}
    # Linux's keyring holds the keys of the sessions. Only this form of its address outlasts a restart.
    if (bus := os.environ.get(_BUS, "")).startswith("unix:path=/run/user/"):
        given[_BUS] = bus.partition(",")[0]
    return {"DOCSPIDER_HOME": str(settings.home)} | given | absolute


def secret_variables(config: Config) -> dict[str, str]:
    """Each variable that docspider needs and that may hold a secret, with what it is for. Values are never copied."""
    needed = {"DOCSPIDER_KEY": "to open the encrypted index"} if os.environ.get("DOCSPIDER_KEY") else {}
    if config.settings.embeddings_url and os.environ.get(config.settings.embeddings_key_env):
        needed[config.settings.embeddings_key_env] = "for the embeddings endpoint"
    for source in config.sources:
        for name in filter(None, (*source.headers_env.values(), source.cookies_env, source.basic_auth_env)):
            needed.setdefault(name, f"to fetch from {source.name or 'the sources'}")
    if os.environ.get("SEED_URLS"):
        needed["SEED_URLS"] = "to know the sources"
    return needed | {name: "to reach the network" for name in os.environ if name.upper() in _NETWORK}
