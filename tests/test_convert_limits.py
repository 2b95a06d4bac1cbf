"""Small inputs that would multiply into much work or much text."""

import json
import sys

import pytest
from commands import run
from converted import URL, markdown
from loopback import Reply

from docspider.convert import convert_openapi
from docspider.errors import LimitError


def head(rows):
    return "<thead>" + "".join(f"<tr><th>left{n}</th><th>right{n}</th></tr>" for n in range(rows)) + "</thead>"


TABLES = {
    "tall head": lambda n: head(n) + "<tr><td>a</td><td>b</td></tr>" * n,
    "tall head over code": lambda n: head(n) + "<tr><td><pre>a</pre></td><td>b</td></tr>" * n,
    "long label over code": lambda n: (
        f"<tr><th>{'label ' * n}</th><th>b</th></tr>" + "<tr><td><pre>a</pre></td><td>b</td></tr>" * n
    ),
    "tall cell of much markup": lambda n: (
        f"<tr><td rowspan={n + 1}>{'<i></i>' * n}x</td><td>a</td></tr>" + "<tr><td>b</td></tr>" * n
    ),
    "tall cell with a long link": lambda n: (
        f"<tr><td rowspan={n + 1}><a href='{'folder/' * n}'>x</a></td><td>a</td></tr>" + "<tr><td>b</td></tr>" * n
    ),
}


def cost(rows):
    """The function calls that converting a table makes, and the length of its Markdown."""
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        text = markdown(f"<table>{rows}</table>")
    finally:
        sys.setprofile(None)
    return len(calls), len(text)


@pytest.mark.parametrize("shape", TABLES)
def test_a_table_of_twice_the_size_costs_twice_as_much(shape):
    small, large = cost(TABLES[shape](200)), cost(TABLES[shape](400))
    assert large[0] < 2.3 * small[0] and large[1] < 2.3 * small[1]


def test_every_row_of_a_tall_head_is_kept_once():
    for shape in ("tall head", "tall head over code"):
        text = markdown(f"<table>{TABLES[shape](100)}</table>")
        assert [text.count(word) for word in ("left0", "left99", "right50")] == [1, 1, 1]


def test_a_long_label_is_not_repeated_in_each_column_that_it_spans():
    text = markdown(f"<table><tr><th colspan=9>{'word ' * 99}</th></tr>{'<tr><td>a</td><td>b</td></tr>' * 2}</table>")
    assert text.count("word") == 99


def api(operation, **more):
    paths = {f"/p{n}": {"get": operation} for n in range(1500)}
    return json.dumps({"openapi": "3.0.0", "paths": paths, **more})


ALIASES = "openapi: 3.0.0\na0: &a0 [word]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
KEYS = ", ".join(f"k{n}: 1" for n in range(1500))
BOMBS = {
    "aliases": ALIASES,
    "merged keys": f"openapi: 3.0.0\na: &a {{{KEYS}}}\nb: {{<<: [{'*a, ' * 1500}]}}",
    "references to long text": api({"requestBody": {"$ref": "#/a"}}, a={"description": "word " * 9000}),
    "references to what writes nothing": api({"requestBody": {"$ref": "#/a"}}, a={"schema": {"allOf": [{}] * 9000}}),
    "inherited security": api({}, security=[{}] * 9000),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_an_api_description_that_multiplies_is_refused(bomb):
    with pytest.raises(LimitError, match="more than 20 times"):
        convert_openapi(BOMBS[bomb].encode(), url=URL)


def test_the_limit_is_named_once_for_a_description_behind_swagger_ui(site):
    site["/api/"] = '<div id="swagger-ui"></div><script>SwaggerUIBundle({url: "api.yaml"})</script>'
    site["/api/api.yaml"] = Reply(ALIASES, content_type="application/yaml")
    done = run("crawl", site.url("/api/"), "--delay", "0", code=1)
    assert (done.stdout + done.stderr).count("more than 20 times") == 1
