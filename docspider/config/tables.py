"""The keys of each table of `seeds.toml`, and a source's form in the database."""

import dataclasses
import json
import re
from collections.abc import Mapping
from typing import Any

from docspider.config import places, values
from docspider.config.model import TREE_KINDS, Selectors, Source
from docspider.errors import ConfigError, did_you_mean

DEFAULT_KEYS: dict[str, values.Validator] = {
    "navigation": values.one_of("auto", "sidebar", "navbar"),
    "generator": values.text,
    "selectors": values.selectors,
    "include": values.texts,
    "exclude": values.texts,
    "max_depth": values.whole(0),
    "max_pages": values.whole(1),
    "render": values.one_of("auto", "always", "never"),
    "markdown": values.flag,
    "ttl": values.duration,
    "fetched_ttl": values.duration,
    "ttl_patterns": values.table_of(values.duration, '{ "*/changelog*" = "6h" }'),
    "trust_sitemap": values.flag,
    "retention": values.duration,
    "versions": values.versions,
    "max_versions": values.whole(0),
    "delay": values.duration,
    "requests_per_minute": values.whole(0),
    "timeout": values.positive_duration,
    "retries": values.whole(0),
    "user_agent": values.text,
    "obey_robots": values.flag,
    "allow_http": values.flag,
    "http2": values.flag,
    "ca_file": values.text,
    "proxy": values.optional(values.url),
}
# Credentials are not allowed in [defaults], where they would be sent to every site that is crawled later.
SOURCE_KEYS = DEFAULT_KEYS | {
    "name": values.name,
    "url": values.page_url,
    "title": values.text,
    "version": values.text,
    "default_version": values.text,
    "package": values.texts,
    "scope": values.texts,
    "ref": places.ref,
    "link": values.optional(places.link),
    "changes": values.optional(lambda value: values.url(value, ("https", "http", "wss", "ws"))),
    "headers_env": values.table_of(values.variable, '{ "X-Api-Key" = "DOCS_TOKEN" }'),
    "cookies_env": values.variable,
    "basic_auth_env": values.variable,
    "cookies_file": values.text,
    "token_command": values.command,
}
# A database may be another's backup, so these are neither written to one nor taken from one.
_NEVER_STORED = ("secret_query", "token_command", "session")
SETTING_KEYS: dict[str, values.Validator] = {
    "docs_dir": values.text,
    "recrawl_interval": values.positive_duration,
    "browser": values.text,
    "browser_memory": values.size,
    "max_page_size": values.size,
    "section_words": values.whole(50),
    "embeddings": values.text,
    "embeddings_url": values.optional(values.url),
    "embeddings_key_env": values.variable,
    "cache_pages": values.whole(0),
    "cache_sections": values.whole(0),
    "cache_queries": values.whole(0),
    "cache_ttl": values.positive_duration,
    "otlp_endpoint": values.optional(values.url),
}
PIN_KEYS: dict[str, values.Validator] = dict.fromkeys(("section", "source", "version", "snapshot"), values.text) | {
    "contains": lambda value: values.text(" ".join(value.split()) if isinstance(value, str) else value)
}
_TABLES = {"[defaults]": DEFAULT_KEYS, "[[source]]": SOURCE_KEYS, "[settings]": SETTING_KEYS}


def checked(table: object, keys: Mapping[str, values.Validator], where: str, *required: str) -> dict[str, Any]:
    """A table's values, converted. Raises ConfigError, which starts with `where`, at the first wrong one."""
    if not isinstance(table, dict):
        raise ConfigError(f"{where}: expected a table of keys and values.")
    result = {}
    for key, value in table.items():
        if key not in keys:
            raise ConfigError(f"{where}: unknown key {key!r}.{_advice(key, keys)}")
        result[key] = checked_value(value, keys[key], f"{where}: {key}", secret=key.endswith(("_env", "_command")))
    for key in required:
        if key not in result:
            raise ConfigError(f'{where}: {key!r} is missing. Add a line {key} = "…".')
    return result


def checked_value(value: object, check: values.Validator, where: str, *, secret: bool = False) -> Any:
    try:
        return check(value)
    except ValueError as error:
        shown = "" if secret or re.search(r":.*@", str(value)) else f" = {value!r}"
        raise ConfigError(f"{where}{shown} is wrong: {error}{'' if str(error).endswith('?') else '.'}") from None


def check_fit(keys: Mapping[str, Any], kind: str, where: str) -> None:
    """Raise ConfigError for a key that this kind of source has no use for."""
    if keys.get("ref") and kind != "git":
        raise ConfigError(f"{where}: ref is for a repository, whose address starts with git+https://.")
    if keys.get("link") and kind not in TREE_KINDS:
        raise ConfigError(f"{where}: link is for a repository, a folder or a zip file.")
    if "{ref}" in keys.get("link", "") and kind != "git":
        raise ConfigError(f"{where}: only a repository's link can hold {{ref}}.")


def _advice(key: str, keys: Mapping[str, values.Validator]) -> str:
    if home := next((title for title, known in _TABLES.items() if key in known), None):
        return f" It belongs in {home}."
    return did_you_mean(key, keys) or f" The keys are {', '.join(sorted(keys))}."


def source_to_json(source: Source) -> str:
    fields = {key: value for key, value in dataclasses.asdict(source).items() if key not in _NEVER_STORED}
    return json.dumps(fields, ensure_ascii=False)


def source_from_json(stored: str) -> Source:
    fields: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in json.loads(stored).items()
        if key in Source.__dataclass_fields__ and key not in _NEVER_STORED
    }
    if re.fullmatch(r"docspider/[\d.]+", fields.get("user_agent", "")):  # the default of the release that stored it
        del fields["user_agent"]
    fields["selectors"] = Selectors(**fields.get("selectors", {}))
    return Source(**fields)
