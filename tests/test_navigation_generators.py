"""Each page in fixtures/navigation is read as a start page and compared with the TOML file beside it."""

import pickle
import re
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path
from urllib.parse import urljoin

import pytest

from docspider.config.model import Selectors, Source
from docspider.errors import ConfigError
from docspider.navigation import Profile, profile_site, read, registry
from docspider.records import Fetched

FIXTURES = Path(__file__).parent / "fixtures" / "navigation"
GUIDE = Path(__file__).parent.parent / "docs" / "generators.md"
NAMES = sorted(path.stem for path in FIXTURES.glob("*.toml"))


def load(name, **options):
    """The fixture's expectations, then the page with the attachments that it asks for, and its source."""
    expected = tomllib.loads((FIXTURES / f"{name}.toml").read_text("utf-8"))
    fetched = Fetched(expected["url"], (FIXTURES / f"{name}.html").read_bytes())
    source = Source(name="kettle", url=fetched.url, **options)
    for _ in range(8):
        wanted = read(fetched, Profile(), source, convert=False).wanted
        found = {url: expected.get("attachments", {}).get(url, "").encode() for url in wanted}
        fetched = replace(fetched, attachments={**fetched.attachments, **found})
    return expected, fetched, source


def outline(menu, scope):
    lines = []
    for entry in menu.entries:
        if not entry.url or not scope.rejects(entry.url):
            target = entry.url.removeprefix(scope.prefixes[0]).removeprefix("https://kettle.test") or "."
            lines.append("  " * entry.level + entry.title + (f" -> {target}" if entry.url else "") + "\n")
    return "".join(lines)


@pytest.mark.parametrize("name", NAMES)
def test_a_start_page_gives_its_doc_set_menu_and_content(name):
    expected, fetched, source = load(name)
    profile = profile_site(fetched, source)
    reading = read(fetched, profile, source)

    found = {
        "generator": profile.generator,
        "scope": list(profile.scope.prefixes),
        "version": profile.version,
        "site_title": profile.title,
        "other_versions": profile.other_versions,
        "version_lists": list(profile.version_lists),
        "sitemaps": list(profile.sitemaps),
        "menu": outline(reading.menu, profile.scope),
        "rejects": {
            href: profile.scope.rejects(urljoin(profile.scope.prefixes[0], href))
            for href in expected.get("rejects", ())
        },
    }
    assert {key: found[key] for key in found if key in expected} == {k: expected[k] for k in found if k in expected}
    assert (reading.kind, profile.warnings) == ("page", ())
    assert [text for text in expected["keeps"] if text not in reading.document.markdown] == []
    assert [text for text in expected["drops"] if text in reading.document.markdown] == []
    assert Profile.from_json(profile.to_json()) == profile
    assert pickle.loads(pickle.dumps((profile, reading))) == (profile, reading)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("api-viewer", "docsify", "swagger-ui")])
def test_content_is_found_without_the_generator_modules(name):
    expected, fetched, source = load(name, generator="generic", render="never")
    profile = profile_site(fetched, source)
    markdown = read(fetched, profile, source).document.markdown
    assert profile.generator == "generic"
    assert [text for text in expected["keeps"] if text not in markdown] == []


@pytest.mark.parametrize("name", NAMES)
def test_a_single_page_needs_no_survey(name):
    expected, fetched, source = load(name)
    markdown = read(fetched, Profile(), source).document.markdown
    assert all(text in markdown for text in expected["keeps"])
    assert not any(text in markdown for text in expected["drops"])


@pytest.mark.parametrize("name", ["mdbook", "doxygen"])
def test_only_the_start_page_asks_for_the_menus_files(name):
    _, fetched, source = load(name)
    other = Fetched(fetched.url.replace("boiling", "steam"), fetched.body)
    assert read(other, profile_site(fetched, source), source).kind == "page"


def test_doxygen_lists_lead_on_but_are_not_kept():
    _, fetched, source = load("doxygen")
    listing = Fetched(urljoin(fetched.url, "annotated.html"), fetched.body.replace(b"#details", b"classCup.html"))
    reading = read(listing, profile_site(fetched, source), source)
    assert (reading.kind, reading.links) == ("hub", ("https://kettle.test/html/classCup.html",))


def test_an_api_reference_inside_a_manual_is_read_by_its_own_generator():
    _, start, source = load("asciidoctor")
    profile = profile_site(start, source)
    body, folder = (FIXTURES / "javadoc.html").read_bytes(), profile.scope.prefixes[0] + "api/test/kettle/"
    assert read(Fetched(folder + "package-summary.html", body), profile, source).menu.entries[1].title == "Kettle"
    assert read(Fetched(folder + "package-tree.html", body), profile, source).kind == "hub"


@pytest.mark.parametrize("answer", [b"", b"<!DOCTYPE html><html><body>the shell again</body></html>"])
def test_a_docsify_route_without_a_file_is_missing(answer):
    _, fetched, source = load("docsify")
    attachments = {**fetched.attachments, "https://kettle.test/manual/use/boiling.md": answer}
    assert read(replace(fetched, attachments=attachments), Profile(), source).kind == "missing"


def test_docsify_sections_have_the_ids_that_docsify_gives():
    _, fetched, source = load("docsify")
    attachments = {**fetched.attachments, "https://kettle.test/manual/use/boiling.md": b"# A & B\nx\n## 2 cups\ny"}
    document = read(replace(fetched, attachments=attachments), Profile(), source).document
    assert [section.anchor for section in document.sections] == ["a-b", "_2-cups"]


def test_swagger_ui_reads_a_description_that_stands_in_its_script():
    spec = '{"openapi": "3.0.0", "servers": [{"url": "/v1"}], "paths": {"/cups": {"get": {"summary": "Counts."}}}}'
    body = f'<div id="swagger-ui"></div><script>let options = {{"swaggerDoc": {spec}, "more": {{}}}};</script>'
    fetched = Fetched("https://kettle.test/docs", body.encode())
    reading = read(fetched, Profile(), Source(name="kettle", url=fetched.url))
    assert "Counts." in reading.document.markdown
    assert reading.shell


def test_a_rustdoc_member_is_cited_by_its_own_anchor():
    _, fetched, source = load("rustdoc")
    member = read(fetched, profile_site(fetched, source), source).document.sections[-1]
    assert (member.anchor, member.text[:5]) == ("method.boil", "1.2.0")


def test_swagger_ui_without_a_description_is_left_to_the_browser():
    _, fetched, source = load("swagger-ui")
    emptied = {url: body if url.endswith(".js") else b"" for url, body in fetched.attachments.items()}
    assert read(replace(fetched, attachments=emptied), Profile(), source).kind == "needs_browser"


def test_an_unknown_generator_is_refused_with_a_suggestion():
    _, fetched, source = load("sphinx")
    with pytest.raises(ConfigError, match="Did you mean 'sphinx'"):
        profile_site(fetched, replace(source, generator="sphynx"))


@pytest.mark.parametrize("key", ["content", "menu", "remove"])
@pytest.mark.parametrize("css", ["div[", "p::before", "a:sideways", "svg|a"])
def test_a_bad_selector_is_refused(key, css):
    _, fetched, source = load("sphinx")
    with pytest.raises(ConfigError, match="CSS selector"):
        profile_site(fetched, replace(source, selectors=Selectors(**{key: css})))


def test_every_generator_has_a_fixture_and_a_row_in_the_manual():
    names = {generator.name for generator in registry.BUILT_IN}
    assert names <= set(NAMES)
    assert names <= set(re.findall(r"^\| `([\w-]+)` \|", GUIDE.read_text("utf-8"), re.MULTILINE))


def test_the_manuals_example_adds_a_generator_by_entry_point(tmp_path, monkeypatch, request, caplog):
    guide = GUIDE.read_text("utf-8").partition("## Adding a generator")[2]
    blocks = dict(reversed(re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL)))
    [(group, points)] = tomllib.loads(blocks["toml"])["project"]["entry-points"].items()
    points |= {"absent": "no_such_module:Navigation", "wrong": "json:loads"}
    (tmp_path / "docspider_lantern.py").write_text(blocks["python"], "utf-8")
    (package := tmp_path / "docspider_lantern-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: docspider-lantern\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in points.items()))
    monkeypatch.syspath_prepend(tmp_path)
    registry.generators.cache_clear()
    request.addfinalizer(registry.generators.cache_clear)

    fetched = Fetched("https://example.com/lamp/care/wicks.html", blocks["html"].encode())
    source = Source(name="lamp", url=fetched.url)
    profile = profile_site(fetched, source)
    reading = read(fetched, profile, source)

    assert (profile.generator, profile.version) == ("lantern", "4.2")
    assert profile.scope.prefixes == ("https://example.com/lamp/",)
    assert profile.scope.rejects("https://example.com/lamp/a-z.html") == "generated index"
    assert [entry.title for entry in reading.menu.entries] == ["Lighting", "Wicks"]
    assert reading.document.markdown.strip() == "# Wicks\n\nTrim the wick before each use."
    assert "'absent'" in caplog.text
    assert "'wrong'" in caplog.text


def test_handling_results_imports_no_parser():
    code = "import sys; from docspider.navigation import Profile, Reading, Scope; sys.exit('lxml' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(("folder", "version"), [("kettle/kettle/2.0/", "2.0"), ("kettle/kettle/", "main")])
def test_an_antora_site_may_be_named_after_its_component(folder, version):
    sheet = "../" * (folder.count("/") - 1) + "_/css/site.css"
    html = f'<link rel="stylesheet" href="{sheet}"><div class="nav-container" data-component="kettle" '
    start = Fetched(f"https://kettle.test/{folder}a.html", f'{html} data-version="{version}"></div>'.encode())
    assert profile_site(start, Source(name="k", url=start.url)).scope.prefixes == (f"https://kettle.test/{folder}",)


def test_one_menu_over_several_antora_components_makes_one_doc_set():
    hrefs = [*(f"{name}.html" for name in "abcd"), *(f"../lids/{name}.html" for name in "abcd"), "../cups/a.html"]
    menu = "".join(f'<li><a href="{href}">{href}</a></li>' for href in hrefs)
    html = (
        f'<div class="nav-container" data-component="kettle" data-version=""><nav class="nav-menu">{menu}</nav></div>'
    )
    start = Fetched("https://kettle.test/kettle/a.html", html.encode())
    prefixes = profile_site(start, Source(name="k", url=start.url)).scope.prefixes
    assert prefixes == ("https://kettle.test/kettle/", "https://kettle.test/lids/")
