import json
import textwrap

import pytest
from click.testing import CliRunner
from stored import store

from docspider import Knowledge
from docspider.cli import cli
from docspider.config import load_config
from docspider.store.writer import Writer

ROTATE = "Rotate the signing keys every month, and keep the old key until all of its tokens have expired."
POOLS = "A pool lends connections to workers and takes them back when each request has been answered."
ENTRY = "# API\n\nCalls.\n\n## `pool.close({})`\n\nCloses the pool.{}\n"


def compared(old, new, **options):
    """Each side is one page's Markdown, or several pages' by path."""
    for version, pages in (("1.0", old), ("2.0", new)):
        pages = pages if isinstance(pages, dict) else {"guide": pages}
        store({f"https://docs.example/{version}/{path}": text for path, text in pages.items()}, version=version)
    return Knowledge().compare("demo", "1.0", "2.0", **options)


def summary(found):
    return [(change.change, change.headings[-1]) for change in found.changes]


def test_sections_are_added_removed_and_modified_with_links_and_a_diff():
    found = compared(
        f"# Guide\n\n## Keys\n\n{ROTATE}\n\nThe limit is 1.0 MB.\n\n## Fax\n\nSend a fax.\n",
        f"# Guide\n\n## Keys\n\n{ROTATE}\n\nThe limit is 2.0 MB.\n\n## Pools\n\n{POOLS}\n",
    )
    assert [(change.change, change.url) for change in found.changes] == [
        ("removed", "https://docs.example/1.0/guide#fax"),
        ("modified", "https://docs.example/2.0/guide#keys"),
        ("added", "https://docs.example/2.0/guide#pools"),
    ]
    assert found.modified[0].diff == "- The limit is 1.0 MB.\n+ The limit is 2.0 MB."
    assert (found.breaking, found.evidence) == (True, found.removed)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param({"a/keys": f"# Keys\n\n{ROTATE}"}, {"b/signing": f"# Keys\n\n{ROTATE}"}, id="moved page"),
        pytest.param(
            {"a": f"# A\n\n## Keys\n\n{ROTATE}\n\n## Pools\n\n{POOLS}"},
            {"a": f"# A\n\n## Pools\n\n{POOLS}", "b": f"# B\n\n## Keys\n\n{ROTATE}"},
            id="moved section",
        ),
        pytest.param(
            {"ch1": f"# 1. Keys\n\n{ROTATE}", "ch2": f"# 2. Pools\n\n{POOLS}"},
            {"ch1": f"# 1. Pools\n\n{POOLS}", "ch2": f"# 2. Keys\n\n{ROTATE}"},
            id="chapters trade addresses",
        ),
        pytest.param(
            "# Chapter 3. Keys\n\n## 3.1. Rotate\n\nSee Section 3.9 and Table 3.2.\n\n## 3.2 Revoke\n\nNow.",
            "# Chapter 4. Keys\n\n## 4.1. Rotate\n\nSee Section 4.10 and Table 4.2.\n\n## 4.2 Revoke\n\nNow.",
            id="renumbered",
        ),
        pytest.param("# G\n\nSee [Section 2.0.4](a).", "# G\n\nSee [Section 3.0.4](a).", id="a number like a version"),
        pytest.param(
            "# G\n\nLast updated 2024-01-05 10:11:12 +0100, on March 3, 2024. © 2024 Acme",
            "# G\n\nLast updated 2025-06-18 09:00:00 +0200, on 14 June 2025. © 2020-2025 Acme",
            id="dates",
        ),
        pytest.param(
            "# Acme 1.0\n\nRead [the 1.0 guide](/1.0/a) or https://a.example/v1.0.3/b\n\n```\nget https://a.example/1.0/x\n```",
            "# Acme 2.0\n\nRead [the 2.0 guide](/2.0/a) or https://a.example/v2.0.1/b\n\n```\nget https://a.example/2.0/x\n```",
            id="versions in links",
        ),
        pytest.param(
            "# G\n\nIt's\nso.\n\n```javascript\nf()\n```", "# G\n\nIt’s so.\n\n```js\nf()\n```", id="typesetting"
        ),
        *(
            pytest.param(
                "# a.json\n\nA.\n\n## `b()`\n\nB.", f"# a.json{stamp}\n\nA.\n\n## `b()`{stamp}\n\nB.", id=stamp
            )
            for stamp in (" @2.0.7", " (v2)", " [2.0]", " v2.0", " 1.4+", " (since 1.4)", " Added in v1.4.0")
        ),
        pytest.param("# Acme\n\nText.", "# Acme - version 2.0\n\nText.", id="a title gains its version"),
        pytest.param(
            {"keys": f"# Keys\n\n## Rotate\n\n{ROTATE}", "all": f"# All\n\n## Rotate\n\n{ROTATE}"},
            {"keys": f"# Keys\n\n## Rotate\n\n{ROTATE}"},
            id="a copy goes",
        ),
    ],
)
def test_what_says_the_same_is_no_change(old, new):
    assert compared(old, new).changes == ()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            ENTRY.format("wait", ""),
            ENTRY.format("timeout", ""),
            "signature changed: `pool.close(wait)` → `pool.close(timeout)`",
        ),
        (ENTRY.format("a, " * 90 + "wait", ""), ENTRY.format("a, " * 90 + "timeout", ""), "a, timeout)"),
        (ENTRY.format("", ""), ENTRY.format("", " Deprecated since 2.0."), "deprecated: Deprecated since 2.0."),
        (ENTRY.format("", ""), ENTRY.format("", "").replace("close", "drain"), "API entry removed"),
        (
            "# C\n\n## Synopsis\n\n```\nCOPY a\n```",
            "# C\n\n## Synopsis\n\n```\nCOPY a TO b\n```",
            "`COPY a` → `COPY a TO b`",
        ),
        ("# G\n\nText.", "# G\n\nText.\n\n## News\n\nThe fax gateway is deprecated.", "The fax gateway is deprecated."),
    ],
)
def test_breaking_changes_come_with_their_evidence(old, new, reason):
    [change] = compared(old, new).evidence
    assert reason in change.breaking


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ENTRY.format("", " Deprecated."), ENTRY.format("", " It waits. Deprecated.")),
        (ENTRY.format("", ""), ENTRY.format("", " It is no longer deprecated.")),
        (f"# G\n\n## `keys rotate`\n\n{ROTATE}", f"# G\n\n## Rotating the `keys`\n\n{ROTATE}"),
        *(
            (ENTRY.format("", f"\n\n{old}"), ENTRY.format("", f"\n\n{new}"))
            for old, new in [
                ('Default: "web". It is slow.', "Default: `web`. It is fast."),
                ("It defaults to 30, which is short.", "The default is `30`."),
                ("The default is to wait for all workers.", "The default is to wait until all workers end."),
                ("Default: `1` - How long it waits.", "Default: `1` - The time that it waits."),
                ("Call it.", "Call it.\n\n```\nskip('deprecated')\n```"),
                ("- `a` (default: 1)", "- `b` (default: 2)"),
                ("Default: 1", "Default: 2\n\nDefault: 1"),
                ("It is on by default.", "It is enabled by default."),
            ]
        ),
        (f"# G\n\n## Keys\n\n{ROTATE}", f"# G\n\n## Key rotation\n\n{ROTATE} Really."),
        (f"# G\n\n## Keys\n\n{ROTATE}\n\n## More\n\n{POOLS}", f"# G\n\n## Keys\n\n{ROTATE}\n\n{POOLS}"),
        ({"a": f"# A\n\n## Keys\n\n{ROTATE}"}, {"b": f"# B\n\n## Signing\n\n{ROTATE.replace('month', 'week')}"}),
    ],
)
def test_reworded_renamed_and_merged_sections_are_modified_and_break_nothing(old, new):
    found = compared(old, new)
    assert ([change.change for change in found.changes], found.breaking) == (["modified"], False)


@pytest.mark.parametrize(
    ("statement", "subject"),
    [
        ("- Default: {}\n- Type: Number", ""),
        ("**Default value:** `{}`", ""),
        ("**Default**\n\n{}", ""),
        ("It waits. Defaults to {}, which suits most.", ""),
        ("The default timeout is `{}` seconds.", ""),
        ("It waits {} by default.", ""),
        ("It waits (default is {}).", ""),
        ("- `size` (default: 1)\n- `wait` in seconds [default: {}]", "wait "),
        ("| Name | Default | Meaning |\n|---|---|---|\n| `size` | 1 | Items |\n| `wait` | {} | Seconds |", "wait "),
        ("| Type | Number |\n|---|---|\n| Default: | `{}` |", ""),
    ],
)
def test_a_changed_default_is_marked(statement, subject):
    [change] = compared(*(ENTRY.format("", "\n\n" + statement.format(value)) for value in (30, 60))).evidence
    assert change.breaking == f"default changed: {subject}`30` → `60`"


@pytest.mark.parametrize("width", [55, 60, 70, 200])
def test_a_default_is_read_past_the_end_of_a_wrapped_line(width):
    def entry(editor, width):
        field = f"- Default: The EDITOR or VISUAL environment variables, or {editor} on Windows, or else vi"
        return ENTRY.format("", f"\n\n{textwrap.fill(field, width, subsequent_indent='  ')}\n- Type: String")

    assert not compared(entry("edit", 64), entry("edit", width)).breaking
    [change] = compared(entry("edit", 64), entry("notepad", width)).evidence
    assert change.breaking.endswith("or notepad on Windows, or else vi`")


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("acme get\n\nalias: a", "acme get\nacme fix\n\nalias: a", False),
        ("acme get\nacme fix", "acme get", True),
        ("acme get\n  --key KEY", "acme get\n  --key KEY\n  --name NAME", True),
        ("int get(\nint a,\nint c)", "int get(\nint a,\nint b,\nint c)", True),
    ],
)
def test_a_synopsis_that_only_gains_a_form_breaks_nothing(old, new, breaks):
    found = compared(*(f"# acme\n\n## Synopsis\n\n```\n{code}\n```" for code in (old, new)))
    assert ([change.change for change in found.changes], found.breaking) == (["modified"], breaks)


def test_a_page_that_went_is_not_taken_for_one_that_came_with_the_same_boilerplate():
    def commands(*names):
        page = "# {0}\n\nRuns {0}.\n\n## Synopsis\n\n```\nacme {0}\n```\n\nThis command knows nothing of workspaces."
        return {name: page.format(name) for name in (*names, *"abcdef")}

    found = compared(commands("bin"), commands("login"))
    assert [(change.change, change.whole_page) for change in found.changes] == [("removed", True)] * 2 + [
        ("added", True)
    ] * 2


@pytest.mark.parametrize(
    ("titles", "guides"),
    [
        (["Changelog", "V1 Migration Guide", "V2 Migration Guide"], ["V2 Migration Guide", "Changelog"]),
        (["Upgrading from 0.9 to 1.0", "Upgrading from 1.x", "Upgrading to 3.0"], ["Upgrading from 1.x"]),
        (["What's new in 1.0", "What’s new in 2.0", "Migrating to 1.5"], ["Migrating to 1.5", "What’s new in 2.0"]),
        (["Migrations", "Migrating from Jest", "Reporting guides", "Why make breaking changes?"], []),
    ],
)
def test_the_vendors_guides_are_those_for_this_step(titles, guides):
    found = compared("# G\n\nText.", {f"p{n}": f"# {title}\n\nStep {n}." for n, title in enumerate(titles)})
    assert [guide.title for guide in found.guides] == guides


def test_old_release_notes_may_go_without_breaking_anything():
    found = compared({"a": "# G\n\nText.", "old": f"# Release notes 0.9\n\n{POOLS}"}, {"a": "# G\n\nText."})
    assert (len(found.removed), found.breaking) == (1, False)


def test_a_diff_is_short_and_shows_where_a_long_line_differs():
    lines = "\n\n".join(f"Step {{0}} number {number}." for number in range(50))
    text = f"# G\n\n{'Some filler. ' * 60}The animal is a {{0}}.\n\n{lines}"
    diff = compared(text.format("walrus"), text.format("heron")).modified[0].diff
    assert len(diff) < 1000
    assert all(part in diff for part in ("is a walrus", "is a heron", "more changed lines"))


def test_a_query_narrows_the_changes_and_the_verdict():
    old = f"# G\n\n## Logging\n\nTo a file.\n\n## Keys\n\n{ROTATE} Call `console.log(a)`.\n\n## Fax\n\nSend `a ?? b`."
    new = f"# G\n\n## Logging\n\nTo a socket.\n\n## Keys\n\n{ROTATE} Call `console.log(b)`."
    found = compared(old, new, query="what changed about logging in 2.0?")
    assert (summary(found), found.breaking) == ([("modified", "Logging")], False)
    assert summary(Knowledge().compare("demo", "1.0", "2.0", query="??")) == [("removed", "Fax")]
    assert Knowledge().compare("demo", "1.0", "2.0", query="walrus").changes == ()


def test_the_command_prints_json_and_doubts_an_incomplete_crawl():
    compared("# G\n\nText.\n\n## Fax\n\nSend one.", "# G\n\nText.")
    with Writer(load_config().settings) as writer, writer.transaction():
        writer.set_incomplete(writer.versions()[1].id, "max_pages was reached")
    assert "may only seem removed" in CliRunner().invoke(cli, ["diff", "demo", "1.0", "latest"]).stderr
    report = json.loads(CliRunner().invoke(cli, ["diff", "demo", "1.x", "2.0", "--json"]).stdout)
    assert (report["added"], report["modified"], report["breaking"]) == ([], [], True)
    assert report["evidence"] == [{"url": report["removed"][0]["url"], "reason": "section removed"}]
    assert CliRunner().invoke(cli, ["diff", "demo", "1.0", "9"]).exit_code == 2


def test_a_kept_comparison_follows_a_recrawl_and_its_notes():
    compared("# G\n\nWalrus.", "# G\n\nWalrus.")
    knowledge = Knowledge()
    assert knowledge.compare("demo", "1.0", "2.0").changes == ()
    row = store({"https://docs.example/2.0/guide": "# G\n\nHeron."}, version="2.0")
    assert summary(knowledge.compare("demo", "1.0", "2.0")) == [("modified", "G")]
    with Writer(load_config().settings) as writer, writer.transaction():
        writer.set_incomplete(row.id, "it was stopped")
    assert knowledge.compare("demo", "1.0", "2.0").notes
