"""The choice of a reader, and the other files that it may ask for."""

import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inprocess import Store
from loopback import Reply

from docspider import readers
from docspider.config.model import Source
from docspider.errors import ConversionError
from docspider.navigation import Profile, read
from docspider.readers.file import File
from docspider.records import Fetched

API = {"info": {"title": "Cups"}, "openapi": "3.0.0", "paths": {"/cups": {"get": {"summary": "Counts the cups."}}}}
JSON = json.dumps(API)
YAML = "\n  openapi: 3.0.0\n  paths: {/cups: {get: {summary: Counts the cups.}}}"


def test_a_missing_extra_is_named_with_its_command():
    with pytest.raises(ConversionError, match=r'pip install "docspider\[slides\]"'):
        readers.Reader("Slides", "absent:read", extra="slides").load()


PATHS = st.lists(st.sampled_from(["..", ".", "", "a", "%2e%2e", "\\", "C:", "\0", "http:", "other.test"])).map("/".join)


@given(PATHS)
def test_no_path_leads_out_of_the_source(path):
    place = File(Fetched("file:///docs/a/b.adoc", b"", path="a/b.adoc")).locate(path)
    assert not place or not {"", "..", "C:"} & set(place.split("/"))
    address = File(Fetched("https://kettle.test/docs/b.adoc", b"")).locate(path)
    assert not address or address.startswith("https://kettle.test/docs/")


def test_a_page_follows_the_files_that_it_needs_and_asks_for_none_outside_the_scope(site, tmp_path):
    paths = {"/a": {"$ref": "a.json"}, "/b": {"$ref": "../private/b.json"}}
    site["/docs/api.json"] = Reply(json.dumps(API | {"paths": paths}), content_type="application/json")
    site["/private/b.json"] = Reply('{"get": {"summary": "unseen"}}', content_type="application/json")
    store = Store(tmp_path, site.url("/docs/api.json"))
    for word in ("walrus", "heron"):
        site["/docs/a.json"] = Reply(json.dumps({"get": {"summary": word}}), content_type="application/json")
        store.crawl()
        assert word in store.pages()["/docs/api.json"]
    assert b"unseen" not in store.everything()


@pytest.mark.parametrize(
    "shell",
    [
        '<redoc spec-url="cups.json"></redoc>',
        '<div id="r"></div><script>Redoc.init("cups.json", {}, r)</script>',
        f"<div id=redoc>{'Drawn ahead. ' * 50}</div><script>const __redoc_state = "
        + json.dumps({"menu": {}, "spec": {"data": API}})
        + "</script>",
        '<script id="api-reference" data-url="cups.json"></script>',
        f'<script id="api-reference" type="application/json">{JSON}</script>',
        f'<script id="api-reference" type="application/yaml">{YAML}</script>',
        f'<script id="api-reference" data-configuration="{html.escape(json.dumps({"spec": {"url": "cups.json"}}))}">',
        "<div id=app></div><script>Scalar.createApiReference('#app', {url: '/api/cups.json'})</script>",
        '<rapi-doc spec-url="cups.json"></rapi-doc>',
        '<elements-api apiDescriptionUrl="cups.json" router="hash"></elements-api>',
        f'<elements-api apiDescriptionDocument="{html.escape(JSON)}"></elements-api>',
        '<any-viewer data-openapi-url="cups.json"></any-viewer>',
    ],
    ids=range(12),
)
def test_any_viewer_is_read_from_its_description(shell):
    url = "https://kettle.test/api/"
    fetched = Fetched(url, f"<html>{shell}".encode(), attachments={f"{url}cups.json": JSON.encode()})
    assert "Counts the cups." in read(fetched, Profile(), Source(name="kettle", url=url)).document.markdown


def test_a_page_that_only_speaks_of_a_viewer_keeps_its_text():
    body = f'<h1>Redoc</h1><p>{"Show your API. " * 20}</p><pre>&lt;redoc spec-url="a.json"&gt; __redoc_state</pre>'
    fetched = Fetched("https://kettle.test/a", body.encode())
    assert "Show your API." in read(fetched, Profile(), Source(name="kettle", url=fetched.url)).document.markdown
