import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from stored import store

from docspider import Knowledge, versions
from docspider.cli import cli
from docspider.errors import ConfigError, DocspiderError, NoIndexError, UnknownSourceError

NAMES = ["1.9", "1.10", "1.10.3", "2.0", "2.1.0-rc.1", "2025.3.0", "2025.4.0", "next"]


def stock(*names, source="demo", **options):
    for name in names:
        page = {f"https://{source}.example/{name}/keys": f"# Keys\n\nRotate keys in {name}."}
        store(page, source=source, version=name, **options)


@pytest.mark.parametrize(
    "oldest_first",
    [
        "1.2 1.9 1.10 v2 10.0",
        "2024.12.1 2025.3.0 2025.3.1 2025.10.0",
        "2024-11-05 2025-03-26 2025-06-18",
        "1.x 2.x Current stable",
        "3.0.dev1 3.0a1 3.0-beta.2 3.0-beta.10 3.0rc1 next 2.9 3.0",
        "draft 2025-06-18",
        "2023x 2024x 2024x-FD01 2024x-FD02",
        "legacy main 0.1",
    ],
)
def test_the_greatest_name_is_the_newest_release(oldest_first):
    names = oldest_first.split()
    assert versions.newest_first(sorted(names)) == names[::-1]


@pytest.mark.parametrize(
    ("wanted", "picked"),
    [
        (1, "2025.4.0"),
        (3, "2025.4.0 2025.3.0 2.0"),
        (("1.x",), "1.10.3 1.10 1.9"),
        (("1.10",), "1.10"),
        (("1.1",), ""),
        (("2025.*", "NEXT"), "2025.4.0 2025.3.0 next"),
        (("2025.4", "v1.9"), "2025.4.0 1.9"),
        ((">=1.10, <2",), "1.10.3 1.10"),
        (("<=1.10",), "1.10.3 1.10 1.9"),
        (("^1.10",), "1.10.3 1.10"),
        (("~1.9",), "1.9"),
        (("~=1.10.1",), "1.10.3"),
        (("latest",), "2025.4.0"),
        ((">=1 nonsense",), ""),
    ],
)
def test_counts_names_and_ranges_pick_versions(wanted, picked):
    assert versions.pick(NAMES, wanted) == picked.split()


@given(st.lists(st.text("0123456789.-_xvrc²٣ ", max_size=12)), st.text("0123456789.-x*<>=^~, ", max_size=10))
def test_any_names_have_one_order_and_any_request_picks_among_them(names, request):
    keys = [versions.sort_key(name) for name in versions.newest_first(names)]
    assert keys == sorted(map(versions.sort_key, reversed(names)), reverse=True)
    assert set(versions.pick(names, (request,))) <= set(names)


def test_a_query_uses_one_version_of_each_source():
    stock("1.9", "1.10", "next")
    stock("5", "6", source="other", default_version="5", title="The Other Manual")
    knowledge = Knowledge()

    def found(**options):
        return sorted((hit.source, hit.version) for hit in knowledge.search("rotate", **options))

    assert found() == [("demo", "1.10"), ("other", "5")]
    assert found(version="1.x") == found(source="DEMO") == [("demo", "1.10")]
    assert found(source="the other manual", version="latest") == found(source="other@6") == [("other", "6")]


def test_an_empty_version_or_loose_pages_do_not_displace_the_manual():
    stock("1.0")
    store({}, version="2.0")
    stock("latest", kind="pages")
    assert [row.name for row in Knowledge().resolve("demo")] == ["1.0"]


def test_pins_hide_other_sources_and_set_the_version():
    stock("1.9", "1.10")
    stock("5", source="other")
    knowledge = Knowledge(sources=["Demo@1.9", "later"])
    assert [(hit.source, hit.version) for hit in knowledge.search("rotate")] == [("demo", "1.9")]
    assert knowledge.search("rotate", version="1.10")[0].version == "1.10"
    with pytest.raises(UnknownSourceError, match=r"Indexed sources: demo\."):
        knowledge.search("rotate", source="other")
    with pytest.raises(UnknownSourceError, match="Did you mean 'demo'"):
        Knowledge(sources=["dmeo"]).search("rotate")


@pytest.mark.parametrize("chosen", ["removed", "secre", "removed@2"])
def test_no_error_names_a_hidden_source(chosen):
    stock("5", source="secret")
    knowledge = Knowledge(sources=[chosen], offline=True)
    for call in (knowledge.search, knowledge.read, knowledge.names, knowledge.contents, knowledge.versions):
        with pytest.raises(DocspiderError) as raised:
            call("rotate")
        assert "secret" not in str(raised.value)


def test_wrong_names_get_advice():
    with pytest.raises(NoIndexError, match="docspider crawl"):
        Knowledge().search("keys")
    stock("1.9", source="tif-cloud")
    stock("1.9", source="tif-classic")
    with pytest.raises(UnknownSourceError, match="Did you mean 'tif-classic' or 'tif-cloud'"):
        Knowledge().search("keys", source="tif")
    with pytest.raises(UnknownSourceError, match=r"fits '3\.x': tif-cloud has 1\.9"):
        Knowledge().search("keys", source="TIF Cloud", version="3.x")


@pytest.mark.parametrize(
    ("stored", "installed", "version", "note"),
    [
        ("2025.3.0 2025.4.0", "2025.4", "2025.4.0", ""),
        ("3.11 3.12", "3.12.4", "3.12", ""),
        ("2.x 3.x", "v2.7.1", "2.x", ""),
        ("2025.2.0 2025.3.0 2025.4.0", "2025.3.1", "2025.3.0", "older"),
        ("2025.2.0 2025.3.2 2025.3.5", "2025.3.1", "2025.3.2", "newer"),
        ("1.9 2.3", "2.0", "2.3", "newer"),
        ("1.0 3.0", "2.0", "1.0", "older"),
        ("2.0 3.0", "1.0", "2.0", "newer"),
        ("1.0 Current", "2.0", "Current", "do not say"),
    ],
)
def test_the_recommended_docs_say_when_they_do_not_fit(stored, installed, version, note):
    stock(*stored.split())
    fit = Knowledge().recommend_version("demo", installed)
    assert (fit.version, fit.exact, bool(fit.note)) == (version, not note, bool(note))
    assert note in fit.note


def test_the_command_lists_and_recommends():
    stock("1.9", "1.10")
    listed = json.loads(CliRunner().invoke(cli, ["versions", "demo", "--json"]).stdout)
    assert [(row["version"], row["default"], row["pages"]) for row in listed] == [("1.10", True, 1), ("1.9", False, 1)]
    fit = CliRunner().invoke(cli, ["versions", "demo", "--for", "1.11"])
    assert (fit.stdout, "older" in fit.stderr) == ("1.10\n", True)
    assert CliRunner().invoke(cli, ["versions", "nope"]).exit_code == 2
    with pytest.raises(ConfigError, match="not a version number"):
        Knowledge().recommend_version("demo", "banana")
