"""An OpenAPI description to a document, with a section per operation and schema.

Anchors are the ids that Swagger UI gives its elements.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from docspider.convert.data import Node, mapping, sequence, words
from docspider.convert.decoding import decode
from docspider.convert.markdown import write_markdown
from docspider.convert.markdown_links import Links
from docspider.convert.outline import Heading, Outline
from docspider.convert.schemas import Description, Files, constraints
from docspider.convert.syntax import code_span, escape, fence, table_head, table_row
from docspider.convert.text import clean_lines
from docspider.records import Document

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")


def convert_openapi(body: bytes, *, url: str, section_words: int = 800, files: Files | None = None) -> Document:
    """Takes OpenAPI 2 or 3 in JSON or YAML; raises ConversionError for anything else."""
    writer = _Writer(Description(clean_lines(decode(body)), files), Outline(section_words), url)
    writer.introduction()
    writer.operations()
    writer.schemas()
    writer.gaps()
    return writer.outline.document()


class _Writer:
    """Writes the parts of an API description into an outline."""

    def __init__(self, api: Description, outline: Outline, url: str) -> None:
        self.api, self.outline, self.url = api, outline, url
        self.links = Links(url, url, {}, {})

    def introduction(self) -> None:
        root = self.api.root
        info = self.api.resolve(root.get("info"))
        self._begin(Heading(words(info.get("title")) or "API", 1))
        self._facts("Version", [words(info.get("version"))])
        self._prose(info)
        servers = [words(server.get("url")) for server in self._each(root.get("servers"))]
        self._facts("Servers", servers or [words(root.get("host")) + words(root.get("basePath"))])
        schemes = self.api.resolve(self.api.components.get("securitySchemes") or root.get("securityDefinitions"))
        if schemes:
            self._begin(Heading("Authentication", 2))
        for name, value in schemes.items():
            scheme = self.api.resolve(value)
            self._facts(name, [words(scheme.get(key)) for key in ("type", "scheme", "in", "name", "openIdConnectUrl")])
            self._prose(scheme)
            for flow in (scheme, *map(mapping, mapping(scheme.get("flows")).values())):
                for key in ("authorizationUrl", "tokenUrl"):
                    self._facts(key, [words(flow.get(key))])
                scopes = mapping(flow.get("scopes")).items()
                self._table(("Scope", "Description"), ((_code(scope), self._cell(text)) for scope, text in scopes))

    def operations(self) -> None:
        described = {words(tag.get("name")): tag for tag in self._each(self.api.root.get("tags"))}
        by_tag: dict[str, list[tuple[str, str, Node, Node]]] = {name: [] for name in described}
        paths, webhooks = (self.api.resolve(self.api.root.get(key)) for key in ("paths", "webhooks"))
        for path, value in (paths | webhooks).items():
            item = self.api.resolve(value)
            for method in (key for key in item if key in _METHODS):
                operation = self.api.resolve(item[method])
                tag = next(map(words, sequence(operation.get("tags"))), "") or "default"
                by_tag.setdefault(tag, []).append((method, path, item, operation))
        for tag, operations in by_tag.items():
            if tag and (operations or described[tag].get("description")):
                self._begin(Heading(tag, 2, _element_id(f"operations-tag-{tag}")))
                self._prose(described.get(tag, {}))
                for entry in operations:
                    self._operation(tag, *entry)

    def _operation(self, tag: str, method: str, path: str, item: Node, operation: Node) -> None:
        name = words(operation.get("operationId"))
        key = name or method + re.sub(r"[^A-Za-z0-9]", "_", path)
        title = f"{method.upper()} {path}"
        symbols = tuple(filter(None, (_line(name), _line(path))))
        self._begin(Heading(title, 3, _element_id(f"operations-{tag}-{key}"), "entry", symbols))
        if operation.get("deprecated"):
            self.outline.add("**Deprecated.**")
        self._prose(operation)
        self._facts("Operation", [name])
        security = sequence(operation.get("security", self.api.root.get("security")))
        schemes = [scheme for choice in security for scheme in mapping(choice)]
        self.api.spend(len(security) + len(schemes))  # the description's own list is read again for each operation
        self._facts("Authentication", schemes)
        listed = self._each(item.get("parameters")) + self._each(operation.get("parameters"))
        parameters = {(words(it.get("name")), words(it.get("in"))): it for it in listed}
        self._table(("Parameter", "In", "Type", "Description"), map(self._parameter, parameters.values()))
        for parameter in parameters.values():
            self._fields(parameter.get("schema"))
        if request := self.api.resolve(operation.get("requestBody")):
            self._payload("Request body" + " (required)" * bool(request.get("required")), request)
        for status, response in self.api.resolve(operation.get("responses")).items():
            self._payload(f"Response {status}", self.api.resolve(response))

    def _parameter(self, parameter: Node) -> tuple[str, ...]:
        media = next(map(mapping, mapping(parameter.get("content")).values()), parameter)
        schema = self.api.schema(media.get("schema")) or parameter
        notes = self._notes(schema | parameter, required=parameter.get("required") is True)
        return (
            _code(words(parameter.get("name"))),
            self._cell(parameter.get("in")),
            _code(self.api.type_of(schema)),
            notes,
        )

    def _payload(self, label: str, payload: Node) -> None:
        self._add(f"**{escape(_line(label))}:** {self._cell(payload.get('description'))}".rstrip())
        content = {kind: mapping(media) for kind, media in mapping(payload.get("content")).items()} or {"": payload}
        alike: dict[str, list[str]] = {}
        for kind, media in content.items():
            alike.setdefault(json.dumps(media), []).append(kind)
        for kinds in alike.values():
            media = content[kinds[0]]
            if line := " as ".join(
                filter(None, (_code(self.api.type_of(media.get("schema"))), ", ".join(map(_code, kinds))))
            ):
                self._add(line)
            self._fields(media.get("schema"))
            self._examples(media)
        headers = ((name, self.api.resolve(value)) for name, value in mapping(payload.get("headers")).items())
        self._table(
            ("Header", "Description"),
            ((_code(name), self._notes(self.api.schema(it.get("schema")) | it)) for name, it in headers),
        )

    def schemas(self) -> None:
        if self.api.named:
            self._begin(Heading("Schemas", 2))
        for name, value in self.api.named:  # it grows as these refer to further ones
            schema = self.api.definition(name, value)
            self._begin(Heading(name, 3, f"model-{_line(name)}", "entry", (_line(name),)))
            self._prose(schema)
            self._facts("Type", [self.api.type_of(schema)])
            for rule, values in constraints(schema):
                self._facts(rule, (values or ["true"]) if rule != "example" else [])
            self._fields(schema)
            self._examples(schema)

    def gaps(self) -> None:
        if self.api.unfollowed:
            self._begin(Heading("Missing parts", 2))
            self._facts("These references lead to nothing within the source", self.api.unfollowed)

    def _each(self, listed: object) -> list[Node]:
        return [self.api.resolve(item) for item in sequence(self.api.follow(listed))]

    def _fields(self, schema: object) -> None:
        rows = (
            (_code(name), _code(self.api.type_of(field)), self._notes(field, required=required))
            for name, field, required in self.api.fields(schema)
        )
        self._table(("Field", "Type", "Description"), rows)

    def _examples(self, holder: Node) -> None:
        for value in _example_values(self.api, holder):
            if isinstance(value, str):
                self._add(fence(clean_lines(value)))
            else:
                self._add(fence(clean_lines(json.dumps(value, indent=2, ensure_ascii=False)), "json"))

    def _notes(self, schema: Node, *, required: bool = False) -> str:
        rules = [f"{rule} {', '.join(map(_code, values))}".rstrip() for rule, values in constraints(schema)]
        rules = ["required"] * required + rules
        return " ".join(filter(None, (self._cell(schema.get("description")), f"({'; '.join(rules)})" if rules else "")))

    def _cell(self, text: object) -> str:
        return self.links.rewrite(_line(words(self.api.follow(text))))

    def _begin(self, heading: Heading) -> None:
        heading.title = _line(heading.title)
        self.outline.begin(heading, f"{'#' * heading.level} {escape(heading.title)}")

    def _add(self, block: str) -> None:
        self.api.spend(len(block))
        self.outline.add(block)

    def _prose(self, node: Node) -> None:
        more = words(mapping(node.get("externalDocs")).get("url"))
        own = (words(self.api.follow(node.get(key))) for key in ("summary", "description"))
        for text in filter(None, dict.fromkeys((*own, more))):
            self.api.spend(len(text))
            write_markdown(self.outline, clean_lines(text), url=self.url, base=self.url)

    def _facts(self, label: str, values: Iterable[str]) -> None:
        if listed := ", ".join(filter(None, map(_code, values))):
            self._add(f"**{escape(_line(label))}:** {listed}")

    def _table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        for number, row in enumerate(map(table_row, rows)):
            self.api.spend(len(row))
            self.outline.add_row(row, table_head(header), opens=not number)


def _example_values(api: Description, holder: Node) -> Iterator[object]:
    if "example" in holder:
        yield holder["example"]
    yield from sequence(holder.get("examples"))
    for example in mapping(holder.get("examples")).values():
        resolved = api.resolve(example)
        yield resolved.get("value", example)


def _line(text: str) -> str:
    return " ".join(clean_lines(text).split())


def _code(text: str) -> str:
    return code_span(line) if (line := _line(text)) else ""


def _element_id(text: str) -> str:
    return _line(text).replace(" ", "_")
