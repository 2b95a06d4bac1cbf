"""A hit does not mislead: it has a body, its deprecation and its table's header, and is no mere list of links."""

import pytest
from mcp_client import ask
from searching import found, put, search

FILLER = "\n\n".join(f"Paragraph {n} goes on at some length about nothing in particular." for n in range(30))


def otter(page, **options):
    put({"page": page})
    return search("otter", **options).hits[0]


@pytest.mark.parametrize(
    "notice",
    [
        "> **Warning**\n>\n> This module is deprecated since 2.4. Use `sea` instead.",
        "Deprecated since version 2.4: Use `sea` instead.",
        "**Deprecated:**\n\nUse `sea` instead.",
        "The entire `river` package has been deprecated. Use `sea` instead.",
        "**Note: This API is now obsolete.** Use `sea` instead.",
        "## Description\n\nThis command is deprecated. Use `sea` instead.",
    ],
)
def test_a_pages_deprecation_travels_with_its_excerpts(notice):
    hit = otter(f"# river\n\n{notice}\n\n## Use\n\n{FILLER}\n\n## Example\n\nFeed an otter.")
    assert "Use `sea` instead." in hit.deprecation
    assert hit.text == f"> **river:** {hit.deprecation}\n\nFeed an otter."


@pytest.mark.parametrize(
    "remark",
    [
        "The `depth` parameter is deprecated.",
        "Deprecated since version 2.4: The *depth* argument has no effect.",
        "This module is not deprecated.",
        "Deprecated since version 2.4: A negative *depth*.",
        "`river.open()` has been deprecated.",
        "The old river representation is deprecated.",
        "## Deprecated\n\n- `pond`\n- `pool`",
        "It replaces `pond`, which is deprecated.",
        "`pond` is deprecated.",
        "```\n# This module is deprecated.\n```",
        "| Name | State |\n|---|---|\n| pond | This class is deprecated. |",
        "## Pond\n\nThis class is deprecated.",
    ],
)
def test_the_deprecation_of_something_else_does_not_travel(remark):
    hit = otter(f"# river\n\n{remark}\n\n## Example\n\nFeed an otter.")
    assert (hit.deprecation, hit.text) == ("", "Feed an otter.")


def test_a_class_passes_its_deprecation_to_its_members_and_to_a_hit_of_one_line():
    put(
        {
            "old": "# API\n\n## Pond\n\nDeprecated. Use Lake.\n\n### feed\n\nFeeds a beast.",
            "new": "# Feeding an otter\n\nFeed an otter fish. An otter likes to feed on fish.",
        }
    )
    assert search("beast").hits[0].text == "> **Pond:** Deprecated. Use Lake.\n\nFeeds a beast."
    assert "old#feed (demo latest, has a deprecation notice) <" in ask("query_knowledge", query="feed an otter fish")


@pytest.mark.parametrize("max_tokens", [60, 250])
def test_an_excerpt_keeps_its_own_sections_notice_once_and_within_the_budget(max_tokens):
    page = f"# Page\n\nAn otter.\n\n{FILLER[:1100]}\n\nThis page is deprecated.\n\n{FILLER}"
    text = otter(page, max_tokens=max_tokens).text
    assert ("An otter." in text, text.count("is deprecated"), len(text) <= 4 * max_tokens) == (True, 1, True)


@pytest.mark.parametrize("line", ["- [{0}]({1})", "[{0}]({1})\n", "1. [{0}]({1}): all about {0}"])
def test_a_list_of_links_ranks_below_the_text_that_it_points_to(line):
    links = [line.format(f"Grooming otters, part {n}", f"part{n}") for n in range(4)]
    pages = {f"part{n}": f"# Part {n}\n\n{FILLER[:600]} Brush the otter." for n in range(4)}
    put({"contents": "# Grooming otters\n\nIn this chapter:\n\n" + "\n".join(links), **pages})
    urls = found("grooming otters")
    assert urls[0].startswith("part") and "contents#grooming-otters" in urls


@pytest.mark.parametrize("line", ["1. Groom the otter as in [this part](part)\n", "- [A comb](part) grooms an otter\n"])
def test_prose_with_links_is_no_list(line):
    steps = line * 4
    put({"steps": f"# Grooming otters\n\n{steps}", "part": "# Part\n\nBrush the otter."})
    assert found("grooming otters")[0].startswith("steps")


def test_no_hit_has_an_empty_body():
    stack = "".join(f"## Otter {name}\n\n" for name in "abcdefg")
    put({"bare": "# Page\n\nText.\n\n## Otters", "stack": f"# Stack\n\n{stack}They all float."})
    hits = search("otter").hits
    assert hits and all("They all float." in hit.text for hit in hits)


def test_a_row_too_long_to_fit_is_shown_with_its_name_and_its_column():
    cell = FILLER.replace("\n\n", " ")
    rows = "".join(f"| beast{n} | {cell} | {'The otter floats.' if n == 1 else 'None.'} |\n" for n in range(3))
    text = otter(f"# Page\n\n| Who | Story | Habit |\n|---|---|---|\n{rows}").text
    assert "- **Who:** beast1" in text and "**Habit:** The otter floats." in text


def test_a_row_far_down_gets_the_labels_that_the_site_put_in_the_first_row():
    rows = "".join(f"| animal {n} | goes about on land |\n" for n in range(200))
    text = otter(f"# Page\n\n| | |\n|---|---|\n| **Who** | **Habit** |\n{rows}| otter | floats |\n{rows}").text
    assert next(part for part in text.split("\n\n") if "| otter |" in part).startswith("| **Who** | **Habit** |\n|")


@pytest.mark.parametrize(
    ("field", "travels"),
    [
        ("|  |  |\n|---|---|\n| Status: | Deprecated |\n| Since: | 2.3 |", True),
        ("Stability: 0 - Deprecated. Use `sea`.", True),
        ("- **Status:** obsolete", True),
        ("Status: not deprecated", False),
        ("| Name | Status |\n|---|---|\n| pond | Deprecated |", False),
        ("| Field | State | Since |\n|---|---|---|\n| status | Deprecated | 2.3 |", False),
    ],
)
def test_a_status_field_can_state_the_deprecation(field, travels):
    assert bool(otter(f"# river\n\n{field}\n\n## Example\n\n{FILLER} Feed an otter.").deprecation) == travels


def test_a_section_that_is_read_alone_has_the_notice_of_its_class_once():
    put({"api": "# API\n\n## Pond\n\nDeprecated. Use Lake.\n\n### feed\n\nFeeds a beast.\n\n## Lake\n\nDeep."})
    assert [ask("read_page", url=name).count("Use Lake") for name in ("feed", "Pond", "Lake", "API")] == [1, 1, 0, 1]
