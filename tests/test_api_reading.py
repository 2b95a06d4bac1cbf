import asyncio
import contextlib
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner
from converted import convert
from hypothesis import given
from hypothesis import strategies as st
from loopback import page as html_page
from stored import store

import docspider
from docspider import DocspiderError, FetchError, Knowledge, NotStoredError
from docspider.cli import cli
from docspider.config import load_config
from docspider.errors import ConfigError
from docspider.markup import without_links
from docspider.records import Fetched
from docspider.store.content import Content
from docspider.store.writer import Writer

KEYS, POOL = "https://docs.example/keys.html", "https://docs.example/pool.html"
PAGES = {
    KEYS: "# Keys\n\nλ → ✓\n\n## 2.1. Rotate keys\n\nMonthly.\n\n### Examples\n\nOne.\n\n## Revoke keys\n\nAt once.\n",
    POOL: "# Pools\n\nShared.\n\n## `pool.close(wait=True)`\n\nEnds it.\n\n## Examples\n\nTwo.\n",
}


@pytest.fixture
def knowledge():
    store(PAGES)
    with Knowledge(offline=True) as opened:
        yield opened


def test_an_anchor_gives_its_section_with_its_subsections(knowledge):
    section = knowledge.get(knowledge.search("rotate monthly")[0].url)
    assert section.text == "## 2.1. Rotate keys\n\nMonthly.\n\n### Examples\n\nOne."
    assert (section.headings, section.origin, section.fresh) == (("Keys", "2.1. Rotate keys"), "cache", True)


@pytest.mark.parametrize("url", [KEYS, "http://www.docs.example/keys", "docs.example/keys.html", f" {KEYS}\n", "keys"])
def test_a_page_is_found_however_it_is_spelt(knowledge, url):
    page = knowledge.get(url)
    assert (page.text, page.url, page.headings) == (PAGES[KEYS], KEYS, ())


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("ROTATE KEYS", "One."),
        ("2.1. Rotate keys", "One."),
        ("pool.close", "Ends it."),
        ("close()", "Ends it."),
        ("Pools > Examples", "Two."),
        ("Keys > Rotate keys > Examples", "One."),
        (f"{KEYS}#Revoke Keys", "At once."),
    ],
)
def test_a_section_is_found_by_name(knowledge, name, end):
    assert knowledge.get(name).text.endswith(end)


@pytest.mark.parametrize(
    ("target", "advice"),
    [
        ("Examples", r"(?s)2 sections are named.*keys.html#examples.*pool.html#examples"),
        ("Walrus", "No page or section is named"),
        (f"{KEYS}#revoke-kyes", "Did you mean #revoke-keys"),
        ("https://docs.example/nope", "is not stored"),
    ],
)
def test_what_is_missing_or_ambiguous_gets_advice(knowledge, target, advice):
    with pytest.raises(NotStoredError, match=advice):
        knowledge.get(target)


@given(st.sampled_from(["", "https://", "http://[", f"{KEYS}#", "Keys > "]), st.text(st.characters(), max_size=30))
def test_any_target_gives_a_page_or_an_explained_error(knowledge, start, rest):
    with contextlib.suppress(NotStoredError, ConfigError):
        assert knowledge.get(start + rest).source == "demo"


@pytest.mark.parametrize("options", [{"max_staleness": -1}, {"max_staleness": "1h"}, {"priority": "high"}])
def test_wrong_options_are_named(knowledge, options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        knowledge.get(KEYS, **options)


def test_a_name_means_its_entry_or_page_before_a_heading_that_mentions_it():
    entry = '<dt id="{0}" class="sig sig-object py"><code>{0}()</code></dt><dd>{1}</dd>'
    html = html_page(
        "pools — Lending connections to many workers",
        f"<dl class='py'>{entry.format('db.Pool.close', '<p>Ends it.</p>')}</dl>"
        f"<dl class='py'>{entry.format('db.drain', '')}</dl><p>Empties it.</p>",
    )
    row = store({KEYS: "# News\n\nText.\n\n## pools\n\nFaster.\n\n## `Pool.close()` is slow\n\nSorry."})
    fetched = Fetched(POOL, html.encode())
    with Writer(load_config().settings) as writer, writer.transaction():
        writer.put_page(row, POOL, Content.of(fetched, convert(html)), fetched_at=time.time(), ttl=60)
    knowledge = Knowledge(offline=True)
    assert knowledge.get("pools").url == POOL
    assert knowledge.get("Pool.close").text.endswith("Ends it.")
    assert knowledge.get("db.drain").text.endswith("Empties it.")


def test_an_address_of_one_version_reads_its_page_in_another():
    store({"https://docs.example/1.0/keys": "# Keys\n\nOld.", "https://docs.example/1.0/x": "# X\n\nx"}, version="1.0")
    store({"https://docs.example/2.0/keys": "# Key care\n\nNew."}, version="2.0")
    knowledge = Knowledge(offline=True)
    assert knowledge.get("https://docs.example/1.0/keys").version == "1.0"
    assert "New." in knowledge.get("https://docs.example/1.0/keys", version="2.x").text
    with pytest.raises(NotStoredError, match=r"2\.0 has no such page"):
        knowledge.get("https://docs.example/1.0/x", version="2.0")


def test_offline_nothing_is_requested_and_old_copies_are_marked(site):
    store({site.url("/keys"): "# Keys\n\nMonthly."}, age=2 * 86400)
    with Knowledge(offline=True) as knowledge:
        page = knowledge.get(site.url("/keys"))
        assert (page.fresh, page.stale, page.origin, round(page.age / 86400)) == (False, True, "cache", 2)
        assert knowledge.get(site.url("/keys"), max_staleness=3 * 86400).fresh
        assert knowledge.prefetch([site.url("/keys")]).result() == {site.url("/keys"): "Fetching is off."}
        with pytest.raises(FetchError, match="2 days old"):
            knowledge.get(site.url("/keys"), fallback_to_cache=False)
        with pytest.raises(FetchError, match="offline"):
            knowledge.refresh()
    assert site.requests == []


def test_an_old_version_is_never_overwritten_from_an_address_that_has_moved_on(site):
    url = site.url("/stable/keys")
    store({url: "# Keys\n\nOld."}, version="1.0", age=10**6)
    store({url: "# Keys\n\nNew."}, version="2.0")
    with Knowledge() as knowledge:
        assert knowledge.get(url).version == "2.0"
        assert "no longer serves version 1.0" in knowledge.get(url, version="1.0").error
    assert site.requests == []


def test_a_recrawl_invalidates_only_the_page_that_changed(knowledge):
    knowledge.get_many([KEYS, POOL, "Revoke keys"])
    store(PAGES | {KEYS: "# Keys\n\n## Revoke keys\n\nHeron.\n"})
    assert "Heron" in knowledge.get("Revoke keys").text
    assert knowledge.get(POOL).fresh
    assert knowledge.status().caches["parsed_pages"].misses == 3


def test_status_counts_pages_and_the_last_thousand_reads(knowledge):
    store({"https://old.example/": "# Old\n\nText."}, source="old", age=3 * 86400)
    assert knowledge.status().hit_rate is None
    for url in ["https://old.example/"] * 300 + [KEYS] * 900:
        knowledge.get(url)
    status = knowledge.status()
    assert (status.entries, status.stale_pages, round(status.mean_age / 86400)) == (3, 1, 1)
    assert (status.reads, status.hit_rate, status.repeat_hit_rate) == (1000, 0.9, 1.0)
    knowledge.clear()
    status = knowledge.status()
    assert (status.entries, status.reads, status.caches["parsed_pages"].size) == (3, 0, 0)


def test_threads_and_coroutines_share_one_object(knowledge):
    with ThreadPoolExecutor(8) as pool:
        texts = set(pool.map(lambda _: knowledge.get(knowledge.search("revoke")[0].url).text, range(64)))

    async def together():
        return await asyncio.gather(knowledge.aget("Revoke keys"), knowledge.asearch("revoke", limit=1))

    page, [hit] = asyncio.run(together())
    assert (texts, hit.url) == ({page.text}, page.url)


def test_the_current_folders_configuration_is_never_read():
    Path("seeds.toml").write_text("not TOML", encoding="utf-8")
    assert Knowledge().status().entries == 0


def test_links_go_and_code_that_looks_like_one_stays():
    code = "`a[0](b)`\n\n- ```c\n  f[1](x)\n  ```\n\n\\[no](link) "
    assert without_links(f"[`x[0]`](https://a.example/b) {code}[see](https://a.example/(c))") == f"`x[0]` {code}see"


def test_the_command_reads_a_section(knowledge):
    assert CliRunner().invoke(cli, ["read", f"{KEYS}#revoke-keys"]).stdout == "## Revoke keys\n\nAt once.\n"
    assert json.loads(CliRunner().invoke(cli, ["read", "Keys", "--json"]).stdout)["text"] == PAGES[KEYS]
    assert CliRunner().invoke(cli, ["read", "https://docs.example/nope"]).exit_code == 1
    assert CliRunner().invoke(cli, ["read", KEYS, "--max-staleness", "soon"]).exit_code == 2


def test_the_package_loads_its_names_on_demand():
    script = "import sys, docspider; print([name for name in sys.modules if name.startswith('docspider.')])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
    assert all(getattr(docspider, name).__name__ == name for name in docspider.__all__)
    assert issubclass(FetchError, DocspiderError)
