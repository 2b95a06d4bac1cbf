import json

import pytest
import yaml
from converted import URL, read_tree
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


def with_parameter(schema):
    return read(f"openapi: 3.0.0\npaths: {{/a: {{get: {{parameters: [{{name: n, schema: {schema}}}]}}}}}}").markdown


@pytest.mark.parametrize("value", ["12:30:00", "1_000", "007", "0b11", "1e3", "1.50", "off", "y", "=", "2024-01-02"])
def test_a_value_is_shown_as_it_was_written(value):
    assert f"default `{value}`" in with_parameter(f"{{default: {value} }}")


@pytest.mark.parametrize(
    ("schema", "rules"),
    [
        ("{minimum: 0, exclusiveMinimum: true, maximum: 9}", "(exclusiveMinimum `0`; maximum `9`)"),
        ("{maximum: 9, exclusiveMaximum: false}", "(maximum `9`)"),
        ("{exclusiveMaximum: 0, multipleOf: 2}", "(exclusiveMaximum `0`; multipleOf `2`)"),
    ],
)
def test_exclusive_bounds_are_kept(schema, rules):
    assert rules in with_parameter(schema)


def test_references_lead_through_lists_and_into_a_schema():
    text = """
    openapi: 3.0.0
    paths:
      /a: {get: {parameters: [{name: dusk, schema: {type: object, properties: {hour: {type: integer, maximum: 23},
           next: {$ref: "#/paths/~1a/get/parameters/0/schema"}}}}]}}
      /b: {get: {parameters: [{$ref: "#/paths/~1a/get/parameters/0"}, {$ref: "#/paths/~1a/get/parameters/7"}]}}
      /c: {get: {parameters: [{name: at, schema: {$ref: "#/paths/~1a/get/parameters/0/schema/properties/hour"}}]}}
    """
    markdown = read(text).markdown
    assert markdown.count("| `dusk` |") == 2 and "| `at` |  | `integer` | (maximum `23`) |" in markdown
    assert markdown.endswith("within the source:** `#/paths/~1a/get/parameters/7`\n")


SPLIT = {
    "api/root.yaml": """
        openapi: 3.1.0
        info: {title: Lamps, description: {$ref: about.md}}
        paths: {/lamps: {$ref: paths/lamps.yaml}, /keys: {$ref: ../../keys.yaml}}
        components: {schemas: {Lamp: {$ref: models/lamp.yaml}}}""",
    "api/about.md": "Lamps burn oil.",
    "api/paths/lamps.yaml": "get: {responses: {200: {content: {a/b: {schema: {$ref: ../models/lamp.yaml}}}}}}",
    "api/models/lamp.yaml": "properties: {wick: {$ref: 'parts.yaml#/Wick'}, twin: {$ref: lamp.yaml}}",
    "api/models/parts.yaml": "Wick: {properties: {yarn: {$ref: '#/Yarn'}}}\nYarn: {type: string, enum: [flax]}",
    "../keys.yaml": "get: {summary: secret}",
}


def test_references_lead_into_the_other_files_of_the_source():
    document = read_tree(SPLIT)
    entries = [it.headings[-1] for it in document.sections if it.kind == "entry"]
    assert entries == ["GET /lamps", "Lamp", "Wick", "Yarn"]
    wanted = ("Lamps burn oil.", "`Lamp` as `a/b`", "| `twin` | `Lamp` |", "`flax`", "source:** `../../keys.yaml`")
    assert [it for it in wanted if it not in document.markdown] == [] and "secret" not in document.markdown
