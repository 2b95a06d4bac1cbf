"""Reading an OpenAPI description and its schemas, whatever shape they turn out to have."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from docspider.errors import ConversionError, LimitError

Node = dict[str, Any]

MAX_NESTING = 200
MAX_EXPANSION = 20  # times the size of the file, once aliases and references are written out
_SMALL = 1_000_000  # the size that any file may reach
_READING_COST = 0.1  # of a character that a reference leads to; one that is also written costs 1 more
_SCHEMA_COST = 10  # of looking for fields in one schema, which may have none to write
_MAX_SCHEMA_DEPTH = 8
_LIMITS = (
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "pattern",
    "default",
    "const",
    "example",
)
_FLAGS = ("deprecated", "nullable", "readOnly", "writeOnly")


def mapping(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def words(value: object) -> str:
    return "" if value is None or isinstance(value, dict | list) else str(value).strip()


def literal(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Description:
    """Raises ConversionError for text that is no OpenAPI description, or that expands past MAX_EXPANSION."""

    def __init__(self, text: str) -> None:
        self._allowance: float = max(_SMALL, MAX_EXPANSION * len(text))
        self._sizes: dict[str, int] = {}  # by reference
        self.root = mapping(self._copy(_load(text, self.spend), ()))
        version = words(self.root.get("openapi") or self.root.get("swagger"))
        if not version.startswith(("2", "3")):
            raise ConversionError("This is no OpenAPI 2 or 3 description: it has no `openapi` or `swagger` version.")
        self._allowance = max(_SMALL, MAX_EXPANSION * len(text))

    def spend(self, size: float) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise LimitError(
                f"aliases or references expand the OpenAPI description more than {MAX_EXPANSION} times; exclude it"
            )

    def _copy(self, value: object, parents: tuple[int, ...]) -> object:
        """A tree with string keys and no cycles."""
        self.spend(len(value) + 1 if isinstance(value, str) else 4)
        if not isinstance(value, dict | list):
            return value if value is None or isinstance(value, int | float) else str(value)
        if id(value) in parents:
            return None
        if len(parents) > MAX_NESTING:
            raise _too_deep()
        parents = (*parents, id(value))
        if isinstance(value, list):
            return [self._copy(item, parents) for item in value]
        return {str(key): self._copy(item, parents) for key, item in value.items()}

    def resolve(self, value: object) -> Node:
        """What a reference within the file stands for. Keys beside the reference win."""
        node = mapping(value)
        for _ in range(_MAX_SCHEMA_DEPTH):
            if not (pointer := words(node.get("$ref"))).startswith("#/"):
                break
            target = self.root
            for key in unquote(pointer[2:]).split("/"):
                target = mapping(target.get(key.replace("~1", "/").replace("~0", "~")))
            if pointer not in self._sizes:
                self._sizes[pointer] = len(json.dumps(target))
            self.spend(len(target) + len(node) + _READING_COST * (len(pointer) + self._sizes[pointer]))
            node = target | {key: item for key, item in node.items() if key != "$ref"}
        return node

    def fields(self, value: object, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Node, bool]]:
        """Each property's path, schema and whether it is required. Named schemas have sections of their own."""
        schema = mapping(value)
        if depth > _MAX_SCHEMA_DEPTH:
            return
        required = set(map(words, sequence(schema.get("required"))))
        self.spend(_SCHEMA_COST)
        for name, field in mapping(schema.get("properties")).items():
            yield prefix + name, mapping(field), name in required
            yield from self.fields(field, f"{prefix}{name}.", depth + 1)
        if "items" in schema:
            yield from self.fields(schema["items"], f"{prefix.removesuffix('.')}[].", depth + 1)
        for part in (part for key in ("allOf", "oneOf", "anyOf") for part in sequence(schema.get(key))):
            yield from self.fields(part, prefix, depth + 1)


def type_of(value: object, depth: int = 0) -> str:
    schema = mapping(value)
    if depth > _MAX_SCHEMA_DEPTH:
        return ""
    if pointer := words(schema.get("$ref")):
        return unquote(pointer.rpartition("/")[2])
    for key, joiner in (("allOf", " & "), ("oneOf", " | "), ("anyOf", " | ")):
        if parts := sequence(schema.get(key)):
            return joiner.join(dict.fromkeys(type_of(part, depth + 1) or "object" for part in parts))
    if "items" in schema:
        return f"array of {type_of(schema['items'], depth + 1) or 'any'}"
    if values := type_of(schema.get("additionalProperties"), depth + 1) if "additionalProperties" in schema else "":
        return f"map of {values}"
    name = " | ".join(map(words, sequence(schema.get("type")))) or words(schema.get("type"))
    return f"{name} ({words(schema['format'])})" if "format" in schema else name or "object" * ("properties" in schema)


def constraints(schema: Node) -> Iterator[tuple[str, list[str]]]:
    """Each rule that a value must keep, with the rule's own values."""
    if choices := sequence(schema.get("enum") or mapping(schema.get("items")).get("enum")):
        yield "one of", [literal(choice) for choice in choices]
    yield from ((key, [literal(schema[key])]) for key in _LIMITS if key in schema)
    yield from ((key, []) for key in _FLAGS if schema.get(key) is True)


def _too_deep() -> LimitError:
    return LimitError(f"the OpenAPI description nests more than {MAX_NESTING} levels deep; exclude it")


def _load(text: str, spend: Callable[[int], None]) -> object:
    try:
        return json.loads(text)
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        return _load_yaml(text, spend)


def _number(text: str) -> float | str:
    return float(text) if re.fullmatch(r"-?\d+\.\d+", text) and str(float(text)) == text else text


def _load_yaml(text: str, spend: Callable[[int], None]) -> object:
    import yaml

    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        def flatten_mapping(self, node: yaml.MappingNode) -> None:
            super().flatten_mapping(node)
            spend(len(node.value))
            # Merging one mapping twice at each of several levels would otherwise double its keys each time.
            node.value = list({id(key): (key, value) for key, value in node.value}.values())

    # `on`, `no`, `1.10` and `2024-13-01` are words in an API, not what YAML 1.1 takes them for.
    for kind in ("timestamp", "value"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda _, node: node.value)
    Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: _number(node.value))
    Loader.add_constructor(
        "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value)
    )
    try:
        depth = 0
        for event in yaml.parse(text, Loader):  # the C loader recurses without a limit of its own
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise _too_deep()
        return yaml.load(text, Loader)
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError) as error:
        raise ConversionError(f"This is no OpenAPI description: it is neither JSON nor YAML ({error}).") from error
