"""Reads a feed's message, which may be plain text, JSON or XML."""

import contextlib
import html
import json
import re

from docspider import urls

MOST_ADDRESSES = 2000  # looking up more would hold up every other feed
_HEARTBEATS = frozenset({"open", "connected", "keepalive", "keep-alive", "heartbeat", "ping", "pong"})
_ADDRESS = re.compile(r"""https?://[^\s"'<>\\]+|(?<![^\s"'>(\[,=])/[^\s"'<>\\]+""", re.IGNORECASE)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


def is_heartbeat(text: str, event: str = "") -> bool:
    """Whether a message only keeps the connection alive."""
    names = [event, text.strip()]
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        fields = json.loads(text)
        names += [str(fields.get("event")), str(fields.get("type"))]
    return any(name.lower() in _HEARTBEATS for name in names)


def addresses(text: str, site: str) -> list[str]:
    """The addresses in a message, with paths resolved against `site`. Empty if there are over MOST_ADDRESSES."""
    if text.lstrip().startswith("<"):
        text = html.unescape(text)
    elif text.lstrip().startswith(("{", "[", '"')):
        with contextlib.suppress(ValueError, RecursionError):
            json.loads(text)
            text = "\n".join(map(json.loads, _JSON_STRING.findall(text)))
    if len(named := dict.fromkeys(_ADDRESS.findall(text))) > MOST_ADDRESSES:
        return []
    found = (urls.resolve(site, _trimmed(address)) for address in named)
    return list(dict.fromkeys(filter(None, found)))


def _trimmed(address: str) -> str:
    """Strip the punctuation of the surrounding sentence from an address."""
    return address.rstrip(".,;:!?]" + ("" if "(" in address else ")"))
