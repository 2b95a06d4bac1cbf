"""Reading an OpenAPI description and its schemas, whatever shape they turn out to have."""

import json
import re
from collections.abc import Iterator
from typing import Protocol
from urllib.parse import unquote

from docspider.convert.data import MAX_NESTING, Node, literal, load, mapping, sequence, too_deep, words
from docspider.convert.decoding import decode
from docspider.convert.text import clean_lines
from docspider.errors import ConversionError, LimitError

MAX_EXPANSION = 20  # times the size of the files, once aliases and references are written out
_WHAT = "OpenAPI description"
_SMALL = 1_000_000  # the size that any file may reach
_READING_COST = 0.1  # of a character that a reference leads to; one that is also written costs 1 more
_SCHEMA_COST = 10  # of looking for fields in one schema, which may have none to write
_MAX_SCHEMA_DEPTH = 8
_LIMITS = (
    *("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "minProperties", "maxProperties", "pattern", "default", "const", "example"),
)
_FLAGS = ("uniqueItems", "deprecated", "nullable", "readOnly", "writeOnly")
_NAMED = re.compile(r"(?:/components/schemas|/definitions|/\$defs|/schemas)?/([^/]+)|")  # a whole file is named too

Target = tuple[str, str]  # a file's place, and a JSON pointer into it


class Files(Protocol):
    """The files of a description's source. `readers/file.py` explains the members."""

    place: str

    def locate(self, path: str, beside: str = "") -> str: ...

    def other(self, place: str) -> bytes: ...


class _Reference(str):
    """The value of a `$ref`, which knows the file that it stands in."""

    beside: str


class Description:
    """Raises ConversionError for text that is no OpenAPI description, or that expands past MAX_EXPANSION."""

    def __init__(self, text: str, files: Files | None = None) -> None:
        self.unfollowed: dict[str, None] = {}  # the references that lead nowhere, or out of the source
        self._files, self._place = files, files.place if files else "."
        self._allowance: float = max(_SMALL, MAX_EXPANSION * len(text))
        self._sizes: dict[Target, int] = {}
        self.root = mapping(self._copy(load(text, _WHAT, self.spend), (), self._place))
        version = words(self.root.get("openapi") or self.root.get("swagger"))
        if not version.startswith(("2", "3")):
            raise ConversionError("This is no OpenAPI 2 or 3 description: it has no `openapi` or `swagger` version.")
        self._allowance = max(_SMALL, MAX_EXPANSION * len(text))
        self._trees: dict[str, object] = {self._place: self.root}
        self.components = self.resolve(self.root.get("components"))
        # Each schema that has a section of its own. Those of other files join as `type_of` meets them.
        self.named = list(self.resolve(self.components.get("schemas") or self.root.get("definitions")).items())
        aliases = ((self._target(schema), name) for name, schema in reversed(self.named))
        self._names = {target: name for target, name in aliases if target and target[0] != self._place}

    def spend(self, size: float) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise LimitError(f"aliases or references expand the {_WHAT} more than {MAX_EXPANSION} times; exclude it")

    def _copy(self, value: object, parents: tuple[int, ...], place: str) -> object:
        """A tree with string keys and no cycles."""
        self.spend(len(value) + 1 if isinstance(value, str) else 4)
        if not isinstance(value, dict | list):
            return value if value is None or isinstance(value, int | float) else str(value)
        if id(value) in parents:
            return None
        if len(parents) > MAX_NESTING:
            raise too_deep(_WHAT)
        parents = (*parents, id(value))
        if isinstance(value, list):
            return [self._copy(item, parents, place) for item in value]
        node = {literal(key): self._copy(item, parents, place) for key, item in value.items()}
        if isinstance(written := node.get("$ref"), str):
            node["$ref"] = reference = _Reference(written)
            reference.beside = place
        return node

    def _target(self, value: object) -> Target | None:
        """Where a node refers to, if it is a reference. The place is empty for a file outside the source."""
        if not isinstance(reference := mapping(value).get("$ref"), _Reference):
            return None
        path, _, pointer = reference.partition("#")
        other = self._files.locate(path, reference.beside) if path and self._files else ""
        return other if path else reference.beside, unquote(pointer).rstrip("/")

    def _tree(self, place: str) -> object:
        """The data in a file, or the text of a Markdown file."""
        if place not in self._trees:
            text = clean_lines(decode(self._files.other(place))) if self._files else ""
            self._allowance += MAX_EXPANSION * len(text)
            try:
                tree = (text or None) if place.endswith(".md") else load(text, _WHAT, self.spend)
            except LimitError:
                raise
            except ConversionError:
                tree = None
            self._trees[place] = self._copy(tree, (), place)
        return self._trees[place]

    def follow(self, value: object) -> object:
        """What a reference stands for; any other value as it is. Keys beside the reference win."""
        for _ in range(_MAX_SCHEMA_DEPTH):
            if not (target := self._target(value)):
                break
            node, found = mapping(value), self._tree(target[0])
            for key in target[1].split("/")[1:]:
                if isinstance(found, list):
                    found = found[int(key)] if re.fullmatch(r"[0-9]{1,9}", key) and int(key) < len(found) else None
                else:
                    found = mapping(found).get(key.replace("~1", "/").replace("~0", "~"))
            if found is None or target[1][:1] not in ("", "/"):
                found, self.unfollowed[node["$ref"]] = {}, None
            if target not in self._sizes:
                self._sizes[target] = len(json.dumps(found))
            self.spend(len(mapping(found)) + len(node) + _READING_COST * (len(node["$ref"]) + self._sizes[target]))
            beside = {key: item for key, item in node.items() if key != "$ref"}
            value = found | beside if isinstance(found, dict) else found
        return value

    def resolve(self, value: object) -> Node:
        return mapping(self.follow(value))

    def schema(self, value: object) -> Node:
        """A schema with its reference followed, unless that leads to a schema with a section of its own."""
        return mapping(value) if self._name_of(value) else self.resolve(value)

    def definition(self, name: str, value: object) -> Node:
        """The schema for the section `name`. One that is only another name for a schema stays a reference."""
        return self.resolve(value) if self._name_of(value) == name else self.schema(value)

    def _name_of(self, value: object) -> str:
        if not (target := self._target(value)) or target in self._names:
            return self._names[target] if target else ""
        if not (named := _NAMED.fullmatch(target[1])):
            return ""
        path = mapping(value)["$ref"].partition("#")[0] or target[0]
        name = (named[1] or "").replace("~1", "/") or re.sub(r".*/|\.\w+$", "", path)
        taken = {known for known, _ in self.named}
        if not (target[0] == self._place and name in taken) and self.resolve({"$ref": mapping(value)["$ref"]}):
            name = next(it for n in range(len(taken) + 1) if (it := f"{name}-{n + 1}" if n else name) not in taken)
            self.named.append((name, {"$ref": mapping(value)["$ref"]}))
        self._names[target] = name
        return name

    def fields(
        self, value: object, prefix: str = "", around: tuple[Target | None, ...] = ()
    ) -> Iterator[tuple[str, Node, bool]]:
        """Each property's path, schema and whether it is required. Named schemas have sections of their own."""
        target = self._target(value)
        if len(around) > _MAX_SCHEMA_DEPTH or (target and target in around):
            return
        schema, around = self.schema(value), (*around, target)
        required = set(map(words, sequence(schema.get("required"))))
        self.spend(_SCHEMA_COST)
        for name, field in self.resolve(schema.get("properties")).items():
            yield prefix + name, self.schema(field), name in required
            yield from self.fields(field, f"{prefix}{name}.", around)
        if "items" in schema:
            yield from self.fields(schema["items"], f"{prefix.removesuffix('.')}[].", around)
        for part in (part for key in ("allOf", "oneOf", "anyOf") for part in sequence(schema.get(key))):
            yield from self.fields(part, prefix, around)

    def type_of(self, value: object, depth: int = 0) -> str:
        if depth > _MAX_SCHEMA_DEPTH:
            return ""
        if name := self._name_of(value):
            return name
        schema = self.resolve(value)
        for key, joiner in (("allOf", " & "), ("oneOf", " | "), ("anyOf", " | ")):
            if parts := sequence(schema.get(key)):
                return joiner.join(dict.fromkeys(self.type_of(part, depth + 1) or "object" for part in parts))
        if "items" in schema:
            return f"array of {self.type_of(schema['items'], depth + 1) or 'any'}"
        if (
            values := self.type_of(schema["additionalProperties"], depth + 1)
            if "additionalProperties" in schema
            else ""
        ):
            return f"map of {values}"
        name = " | ".join(map(literal, sequence(schema.get("type")))) or words(schema.get("type"))
        if "format" in schema:
            return f"{name} ({words(schema['format'])})"
        return name or "object" * ("properties" in schema)


def constraints(schema: Node) -> Iterator[tuple[str, list[str]]]:
    """Each rule that a value must keep, with the rule's own values."""
    if choices := sequence(schema.get("enum") or mapping(schema.get("items")).get("enum")):
        yield "one of", [literal(choice) for choice in choices]
    rules = {key: schema[key] for key in _LIMITS if key in schema}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        # Before OpenAPI 3.1, the second key was a flag on the first.
        if isinstance(rules.get(exclusive), bool) and rules.pop(exclusive) and bound in rules:
            rules[exclusive] = rules.pop(bound)
    yield from ((key, [literal(rules[key])]) for key in _LIMITS if key in rules)
    yield from ((key, []) for key in _FLAGS if schema.get(key) is True)
