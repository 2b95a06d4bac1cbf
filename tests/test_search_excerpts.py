import pytest
from hypothesis import given
from hypothesis import strategies as st
from searching import put, search

from docspider.search import Cache
from docspider.search.excerpts import excerpt
from docspider.store.tokens import Stemmer

FILLER = "\n\n".join(f"Paragraph {n} goes on at some length about nothing in particular." for n in range(30))


def text_for(body, query="otter", **options):
    put({"page": f"# Page\n\n{body}"})
    return search(query, **options).hits[0].text


def test_a_short_section_comes_whole_and_without_links():
    put({"page": "# Page\n\nSee the [otter](https://docs.example/otters) guide."})
    [hit] = search("otter").hits
    assert (hit.text, hit.truncated) == ("See the otter guide.", False)


def test_a_long_section_gives_its_opening_and_the_matching_paragraph():
    text = text_for(f"It opens so.\n\n{FILLER}\n\nThe otter floats.\n\n{FILLER}")
    assert text.startswith("It opens so.")
    assert "…\n\n" in text
    assert "The otter floats." in text
    assert len(text) <= 1000


def test_a_table_row_comes_with_the_header():
    rows = "".join(f"| animal {n} | goes about on land |\n" for n in range(60))
    text = text_for(f"{FILLER}\n\n| Who | Habit |\n|---|---|\n{rows}| otter | floats |\n{rows}", max_tokens=70)
    run = next(part for part in text.split("\n\n") if "| otter | floats |" in part)
    assert run.startswith("| Who | Habit |\n|")


def test_a_list_item_comes_alone():
    items = "".join(f"- animal {n} goes about on land\n" for n in range(60))
    assert "- the otter floats" in text_for(f"{items}- the otter floats\n{items}", max_tokens=60).splitlines()


def test_a_code_block_comes_whole_with_the_sentence_that_leads_to_it():
    code = "```python\nriver = River()\n\n# | not a table\nriver.add(animal)\n```"
    assert f"Add an otter like this:\n\n{code}" in text_for(
        f"{FILLER}\n\nAdd an otter like this:\n\n{code}\n\n{FILLER}"
    )


def test_a_code_block_too_long_to_fit_is_cut_by_lines_and_stays_fenced():
    lines = "".join(f"step_{n}()\n" for n in range(300))
    text = text_for(f"````sh\n{lines}feed(otter)\n{lines}````")
    assert "\nfeed(otter)\n" in text
    assert all(part.startswith("````sh\n") and part.endswith("\n````") for part in text.split("\n\n…\n\n"))


def test_one_long_paragraph_gives_the_matching_sentence():
    prose = FILLER.replace("\n\n", " ")
    assert "The otter floats." in text_for(f"{prose} The otter floats. {prose}")
    assert "水獭会游泳。" in text_for("这里没有什么内容。" * 150 + "水獭会游泳。" + "别的。" * 99, "水獭")


def test_a_short_section_is_completed_by_those_under_it():
    put({"page": "# Page\n\n## Otters\n\nTwo kinds.\n\n### Sea\n\nSalty.\n\n### River\n\nFresh.\n\n## Bats\n\nDry."})
    [hit] = search("otters kinds").hits
    assert hit.text == "Two kinds.\n\n#### Sea\n\nSalty.\n\n#### River\n\nFresh."


@pytest.mark.parametrize("max_tokens", [1, 20, 100, 400, 5000])
def test_the_hits_together_stay_within_the_budget(max_tokens):
    put({f"p{n}": f"# Page {n}\n\nOtter {n}.\n\n{FILLER}" for n in range(8)})
    hits = search("otter", max_tokens=max_tokens).hits
    assert hits
    assert all(hit.text for hit in hits)
    assert sum(len(hit.text) for hit in hits) <= 4 * max_tokens
    assert hits[0].truncated == (max_tokens < 5000)


@given(
    st.lists(st.sampled_from(["```", "~~~", "| a |", "|---|", "- ", "> ", "\n", "\n\n", " ", "word. ", "x" * 70])),
    st.integers(1, 150),
)
def test_any_markdown_is_cut_to_fit(pieces, room):
    assert len(excerpt("".join(pieces), room, [], ["word"], "", Stemmer())) <= room


def test_the_cache_drops_the_least_recently_used_and_the_expired():
    now = [0.0]
    cache = Cache(2, 10, clock=lambda: now[0])
    assert [cache.get(key, lambda n=n: n) for n, key in enumerate("abacab")] == [0, 1, 0, 3, 0, 5]
    now[0] = 10
    assert cache.get("a", lambda: "new") == "new"
    stats = cache.stats()
    assert (stats.hits, stats.misses, stats.size, stats.hit_rate) == (2, 5, 2, 2 / 7)


@pytest.mark.parametrize("capacity", [0, 2])
def test_the_cache_answers_a_batch_that_is_larger_than_it(capacity):
    cache = Cache(capacity, 10)
    assert cache.get_many("abcad", lambda keys: map(str.upper, keys)) == list("ABCAD")
    assert cache.stats().size == capacity


def test_a_label_is_not_shown_without_what_it_labels():
    text = text_for(f"The otter floats.\n\n> **Note**\n>\n> ```\n> {'long ' * 197}\n> ```\n\n{FILLER}")
    assert not text.partition("**Note**")[1] or "long" in text
