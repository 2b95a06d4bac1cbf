"""Checks and conversions of single values. Each raises ValueError with what was expected."""

import math
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from docspider import urls
from docspider.config.model import DAY, HOUR, MB, Selectors
from docspider.errors import did_you_mean

Validator = Callable[[Any], Any]

_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": HOUR, "d": DAY, "w": 7 * DAY}
_UNIT_WORDS = {"sec": "s", "second": "s", "min": "m", "minute": "m", "hr": "h", "hour": "h", "day": "d", "week": "w"}


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f'expected text in quotes, such as "{value}"')
    if re.search(r"[\x00-\x1f\x7f]", value.strip()):
        raise ValueError("it holds a control character; write Windows paths in 'single quotes'")
    return value.strip()


def texts(value: object) -> tuple[str, ...]:
    items = tuple(text(item) for item in (value if isinstance(value, list | tuple) else [value]))
    if not all(items):
        raise ValueError("an entry is empty")
    return items


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false, without quotes")
    return value


def whole(least: int) -> Validator:
    def check(value: object) -> int:
        if isinstance(value, bool) or not isinstance(value, int) or value < least:
            raise ValueError(f"expected a whole number of at least {least}, without quotes")
        return value

    return check


def one_of(*choices: str) -> Validator:
    def check(value: object) -> str:
        if (choice := str(value).strip().lower()) not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}.{did_you_mean(choice, choices)}")
        return choice

    return check


def duration(value: object) -> float:
    """Seconds, from a number of seconds or from text such as `90s`, `6h` or `7 days`."""
    if found := re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", str(value).strip().lower()):
        unit = _UNIT_WORDS.get(found[2].removesuffix("s"), found[2] or "s")
        if unit in _SECONDS and math.isfinite(seconds := float(found[1]) * _SECONDS[unit]):
            return seconds
    raise ValueError('expected seconds, or a duration such as "30m", "24h" or "7d"')


def positive_duration(value: object) -> float:
    if not (seconds := duration(value)):
        raise ValueError("expected a duration above zero")
    return seconds


def size(value: object) -> int:
    found = re.fullmatch(r"(\d+)\s*([kmg])i?b", str(value).strip().lower())
    if not found or not int(found[1]):
        raise ValueError('expected a size such as "64MB"')
    return int(found[1]) * {"k": 1024, "m": MB, "g": 1024 * MB}[found[2]]


def name(value: object) -> str:
    if not re.fullmatch(r"[^\W_][\w .+-]{0,79}", given := text(value)):
        example = urls.slug(given)[:80] or "my-docs"
        raise ValueError(f'expected up to 80 letters, digits, spaces and . _ + -, such as "{example}"')
    return given


def url(value: object, schemes: tuple[str, ...] = ("https", "http")) -> str:
    given = text(value)
    try:
        parts = urlsplit(given)
    except ValueError:
        raise ValueError("expected an address such as https://example.com/docs/") from None
    if "@" in parts.netloc:
        raise ValueError("an address may not hold credentials; name a variable with basic_auth_env instead")
    if parts.scheme not in schemes:
        rest = re.sub(r"^[\w+]*:?/+", "", given) or "example.com/docs/"
        raise ValueError(f"expected an address that starts with {schemes[0]}://, such as {schemes[0]}://{rest}")
    if not urls.resolve("", "https" + given[len(parts.scheme) :]) or not parts.netloc:
        raise ValueError("its host name or port is not valid")
    return given


def page_url(value: object) -> str:
    """Check a page's address, and normalise it the way links are normalised."""
    return urls.resolve("", url(value)) or ""


def optional(check: Validator) -> Validator:
    return lambda value: "" if value == "" else check(value)


def variable(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII):
        raise ValueError('expected the name of an environment variable, such as "DOCS_TOKEN", not the secret itself')
    return value


def command(value: object) -> tuple[str, ...]:
    if not (
        isinstance(value, list) and value and value[0] and all(isinstance(it, str) and "\0" not in it for it in value)
    ):
        raise ValueError('expected a list of the program and its arguments, such as ["gh", "auth", "token"]')
    return (text(value[0]), *value[1:])


def table_of(check: Validator, example: str) -> Validator:
    def check_table(value: object) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise ValueError(f"expected a table such as {example}")
        return {key: check(item) for key, item in value.items()}

    return check_table


def selectors(value: object) -> Selectors:
    table = table_of(text, '{ content = "main", menu = "nav.toc" }')(value)
    for key in table:
        if key not in Selectors.__dataclass_fields__:
            raise ValueError(
                f"{key!r} is not content, menu or remove.{did_you_mean(key, Selectors.__dataclass_fields__)}"
            )
    return Selectors(**table)


def versions(value: object) -> int | tuple[str, ...]:
    if value == "latest":
        return 1
    if isinstance(value, list | tuple):
        return texts(value)
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise ValueError('expected "latest", a count, or a list such as ["2.0", "1.9"]')
    return value
