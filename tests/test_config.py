import dataclasses
import re
from pathlib import Path

import pytest
from commands import ROOT, ask, write_seeds

from docspider.config import Settings, Source, load_config, values
from docspider.config.tables import SETTING_KEYS, SOURCE_KEYS, source_from_json, source_to_json
from docspider.errors import ConfigError

SOURCE = '[[source]]\nname = "a"\nurl = "https://docs.example/"\n'


def load():
    return load_config(trust_cwd=True)


def test_init_writes_the_shipped_sources_and_never_overwrites(home):
    assert "Wrote" in ask("init")
    sources = load_config().sources
    assert [(source.title, source.version) for source in sources] == [
        ("TVC Classic", "2025.4.0"),
        ("TVC Helium", "2025.4.0"),
        ("TIF Classic", "2025.4.0"),
        ("TIF Cloud", "Current"),
    ]
    assert {(source.requests_per_minute, source.max_pages) for source in sources} == {(100, 20000)}
    (home / "seeds.toml").write_text("# mine")
    assert ask("init", "--json")["created"] is False
    assert (home / "seeds.toml").read_text() == "# mine"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    Path("seeds.toml").write_text(SOURCE + 'title = "Café – Größe"\nttl = "6h"\n', encoding, newline=newline)
    assert load().sources == (Source(name="a", url="https://docs.example/", title="Café – Größe", ttl=6 * 3600),)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SOURCE + "max_page = 5", "unknown key 'max_page'. Did you mean 'max_pages'?"),
        (SOURCE + 'max_pages = "5"', "max_pages = '5' is wrong: expected a whole number"),
        (SOURCE + "max_pages = true", "expected a whole number"),
        (SOURCE + "delay = -1", "delay = -1 is wrong"),
        (SOURCE + "delay = inf", "delay = inf is wrong"),
        (SOURCE + 'ttl = "soon"', 'such as "30m"'),
        (SOURCE + "version = 1.10", "expected text in quotes"),
        (SOURCE + 'navigation = "sidebr"', "Did you mean 'sidebar'?"),
        (SOURCE + 'selectors = { contnt = "main" }', "Did you mean 'content'?"),
        (SOURCE + 'docs_dir = "x"', "It belongs in [settings]."),
        (SOURCE + SOURCE, "stands twice"),
        (SOURCE.replace("https://", ""), "such as https://docs.example/"),
        (SOURCE.replace("https://", "ftp://"), "starts with https://"),
        (SOURCE.replace("example", "example:port"), "host name or port"),
        (SOURCE.replace('"a"', '"../a"'), 'such as "a"'),
        (SOURCE.replace("[[source]]", "[source]"), "two brackets"),
        (SOURCE.replace("source", "sources"), "Did you mean 'source'?"),
        ('[[source]]\nname = "a"', "'url' is missing"),
        ('[defaults]\ncookies_env = "A"', "It belongs in [[source]]."),
        ("defaults = 3", "expected a table"),
        ('[settings]\ndocs_dir = "C:\\Users\\me"', "'single quotes'"),
        ('[settings]\ndocs_dir = "C:\\temp\\new"', "'single quotes'"),
    ],
)
def test_a_mistake_exits_2_with_the_file_the_key_and_a_suggestion(text, said):
    write_seeds(text)
    message = ask("crawl", code=2)
    assert str(Path("seeds.toml").absolute()) in message
    assert said in message


@pytest.mark.parametrize(
    "text",
    [
        SOURCE.replace("https://", "https://me:hunter-2@"),
        SOURCE + 'headers_env = { Authorization = "Bearer hunter-2" }',
    ],
)
def test_a_secret_in_the_wrong_place_is_refused_and_not_repeated(text):
    write_seeds(text)
    assert "hunter" not in ask("crawl", code=2)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("CRAWL_MAX_PAGES", "many"),
        ("NAVIGATION_MODE", "top"),
        ("RECRAWL_INTERVAL", "0"),
        ("SEED_URLS", "x"),
        ("DOCSPIDER_SEEDS", "no.toml"),
    ],
)
def test_a_wrong_variable_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    assert variable in ask("crawl", code=2)


def test_seed_urls_take_the_place_of_the_files_sources(monkeypatch):
    write_seeds("[defaults]\nmax_depth = 2\n" + SOURCE)
    monkeypatch.setenv(
        "SEED_URLS", "TIF Classic=https://a.example/x?y=1, https://b.example/?v=2\r\nc=https://c.example"
    )
    assert [(s.name, s.title, s.url, s.max_depth) for s in load().sources] == [
        ("tif-classic", "TIF Classic", "https://a.example/x?y=1", 2),
        ("", "", "https://b.example/?v=2", 2),
        ("c", "c", "https://c.example/", 2),
    ]


def test_only_typed_commands_trust_the_current_folder():
    write_seeds(SOURCE)
    assert load().sources
    assert not load_config().sources


@pytest.mark.parametrize(
    ("given", "seconds"), [(0.2, 0.2), (90, 90), ("200ms", 0.2), ("1.5h", 5400), ("7 days", 604800), ("30 Min", 1800)]
)
def test_durations(given, seconds):
    assert values.duration(given) == pytest.approx(seconds)


def test_a_source_survives_the_database():
    write_seeds(
        SOURCE + 'versions = ["1", "2"]\nselectors = { menu = "nav" }\nttl_patterns = { "*a" = "1h" }\nexclude = "x"'
    )
    [source] = load().sources
    assert source_from_json(source_to_json(source)) == source


def test_every_key_is_a_field_and_is_documented():
    assert set(SOURCE_KEYS) - {"ref"} == {field.name for field in dataclasses.fields(Source)} - {
        "pack",
        "pack_validators",
        "kind",
        "root",
        "stated",
        "secret_query",
        "session",
    }
    assert set(SETTING_KEYS) == {field.name for field in dataclasses.fields(Settings)} - {"home"}
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/configuration.md").read_text("utf-8")))
    assert {*SOURCE_KEYS, *SETTING_KEYS} <= documented


def test_wrong_arguments_exit_2_with_the_next_step():
    assert "docspider init" in ask("crawl", code=2)
    assert "https://" in ask("crawl", "docs.example", code=2)
    assert "such as https://docs.example/a" in ask("crawl", "docs.example/a", code=2)
    assert "such as https://docs.example/a" in ask("fetch", "git+https://docs.example/a", code=2)
    assert "--delay" in ask("crawl", "https://docs.example/", "--delay", "fast", code=2)
    assert "exactly one" in ask("crawl", "https://a.example/", "https://b.example/", "--name", "x", code=2)
    assert "--version goes with" in ask("crawl", "--version", "2", code=2)
    assert "in quotes" in ask("load-dir", "a.md", "b.md", code=2)
    assert "Did you mean 'search'" in ask("serch", code=2)


def test_an_unreadable_file_is_a_configuration_error(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCSPIDER_SEEDS", str(tmp_path))
    with pytest.raises(ConfigError, match="Cannot read"):
        load()
