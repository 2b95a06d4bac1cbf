import json

import pytest
import yaml
from converted import URL
from hypothesis import given
from hypothesis import strategies as st

from docspider.convert import convert_openapi
from docspider.errors import ConversionError

API = """
openapi: 3.1.0
info: {title: Library, version: "1.10", description: "Lends [books](books.html).\\n\\n# Limits\\n\\nTen each."}
paths:
  /books/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      tags: [Rare books]
      operationId: getBook
      summary: Finds a book.
      responses:
        200: {description: Found, content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}}
    delete: {deprecated: true}
components:
  parameters:
    Id: {name: id, in: path, required: true, description: "Shelf | row", schema: {type: integer, minimum: 1}}
  schemas:
    Book:
      required: [state]
      properties:
        state: {type: string, enum: [lent, lost]}
        sequels: {type: array, items: {$ref: "#/components/schemas/Book"}}
        author: {properties: {name: {type: string}}}
"""


def read(text):
    return convert_openapi(text.encode(), url=URL)


def test_each_operation_and_schema_is_a_section():
    document = read(API)
    entries = [it for it in document.sections if it.kind == "entry"]
    assert [(it.anchor, it.headings, it.symbols) for it in entries] == [
        ("operations-Rare_books-getBook", ("Library", "Rare books", "GET /books/{id}"), ("getBook", "/books/{id}")),
        ("operations-default-delete_books__id_", ("Library", "default", "DELETE /books/{id}"), ("/books/{id}",)),
        ("model-Book", ("Library", "Schemas", "Book"), ("Book",)),
    ]
    assert "| `id` | path | `integer` | Shelf \\| row (required; minimum `1`) |" in entries[0].text
    assert "**Response 200:** Found\n\n`Book` as `application/json`" in entries[0].text
    assert all(it in entries[2].text for it in ("one of `lent`, `lost`", "`array of Book`", "`author.name`"))
    assert "Lends [books](https://docs.example/manual/books.html).\n\n**Limits**" in document.markdown


def test_json_reads_as_yaml_does():
    assert read(json.dumps(yaml.safe_load(API))) == read(API)


def test_version_2_and_values_that_yaml_would_change():
    text = """
    swagger: 2.0
    info: {version: 1.10}
    paths: {/a: {post: {parameters: [{name: on, in: query, type: string, enum: [no, 2024-13-45]}]}}}
    definitions: {Shelf: {type: object, example: {width: 1.5}}}
    """
    markdown = read(text).markdown
    assert all(
        it in markdown for it in ("`1.10`", "| `on` | query", "`no`, `2024-13-45`", "### Shelf", '"width": 1.5\n')
    )


def test_cycles_end():
    text = """
    openapi: 3.0.0
    paths: {/a: {get: {parameters: [{$ref: "#/loop"}], summary: Works}}}
    loop: {$ref: "#/loop"}
    definitions: {Node: &node {properties: {next: *node}}}
    """
    assert all(it in read(text).markdown for it in ("Works", "`next`"))


def test_aliases_that_multiply_are_refused():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    with pytest.raises(ConversionError, match="expand"):
        read(f"openapi: 3.0.0\na0: &a0 [word]\n{levels}")


def test_merges_that_multiply_are_read():
    levels = "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(12))
    assert read(f"openapi: 3.0.0\na0: &a0 {{title: Merged}}\n{levels}info: *a12").title == "Merged"


@pytest.mark.parametrize(
    "text",
    ["", "<html></html>", '{"a": 1}', "a: [", "openapi: !!python/name:os.getcwd", "[" * 50_000, "a: " + "[" * 50_000],
    ids=lambda text: text[:12],
)
def test_other_documents_are_refused(text):
    with pytest.raises(ConversionError, match="OpenAPI"):
        read(text)


KEYS = ["tags", "parameters", "responses", "content", "schema", "properties", "items", "allOf", "$ref", "examples"]
values = st.recursive(
    st.sampled_from([None, True, 1, "", "a\0\ud800", "#/paths"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=12,
)


@given(values)
def test_any_shape_is_read(value):
    api = {"openapi": "3", "info": value, "tags": value, "paths": {"/a": {"get": value}}, "definitions": {"A": value}}
    markdown = read(json.dumps(api)).markdown
    assert b"### GET /a" in markdown.encode()
    assert "\0" not in markdown
