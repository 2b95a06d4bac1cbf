"""JSON and YAML 1.2, read within limits and without changing a value."""

import json
import re
from collections.abc import Callable
from typing import Any

from docspider.errors import ConversionError, LimitError

Node = dict[str, Any]

MAX_NESTING = 200
# What YAML 1.2 takes for something other than a string. PyYAML follows 1.1, where `no` is false and `1:30` is 90.
_CORE_SCHEMA = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(?:0|[1-9][0-9]{0,99})|0x[0-9a-fA-F]{1,99}|0o[0-7]{1,99}",  # `007` stays as written
    "float": r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]{1,2})",
    "merge": r"<<",
}


class Decimal(float):
    """A number that prints as it was written, so that version `1.10` does not become `1.1`."""

    def __init__(self, written: str) -> None:
        self._written = written

    def __str__(self) -> str:
        return self._written


def mapping(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def words(value: object) -> str:
    return "" if value is None or isinstance(value, dict | list) else literal(value).strip()


def literal(value: object) -> str:
    return str(value) if isinstance(value, str | Decimal) else json.dumps(value, ensure_ascii=False, default=str)


def too_deep(what: str) -> LimitError:
    return LimitError(f"the {what} nests more than {MAX_NESTING} levels deep; exclude it")


def load(text: str, what: str, spend: Callable[[int], None] = lambda _: None) -> object:
    """Raises ConversionError, which calls the text `what`. `spend` is told the size of each mapping."""
    try:
        return json.loads(text, parse_float=Decimal)
    except RecursionError:
        raise too_deep(what) from None
    except ValueError:
        return _load_yaml(text, what, spend)


def settings_in(text: str) -> Node:
    """The keys of a configuration file or a front matter; none if it cannot be read."""
    try:
        return mapping(load(text, "configuration"))
    except ConversionError:
        return {}


def _load_yaml(text: str, what: str, spend: Callable[[int], None]) -> object:
    import yaml

    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        def flatten_mapping(self, node: yaml.MappingNode) -> None:
            super().flatten_mapping(node)
            spend(len(node.value))
            # Merging one mapping twice at each of several levels would otherwise double its keys each time.
            node.value = list({id(key): (key, value) for key, value in node.value}.values())

    Loader.yaml_implicit_resolvers = {}
    for kind, pattern in _CORE_SCHEMA.items():
        Loader.add_implicit_resolver(f"tag:yaml.org,2002:{kind}", re.compile(f"(?:{pattern})$"), None)
    Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value, 0))
    Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: Decimal(node.value))
    for kind in ("timestamp", "merge"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda _, node: node.value)
    try:
        depth = 0
        for event in yaml.parse(text, Loader):  # the C loader recurses without a limit of its own
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise too_deep(what)
        return yaml.load(text, Loader)
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ConversionError(f"This is no {what}: it is neither JSON nor YAML ({error}).") from error
