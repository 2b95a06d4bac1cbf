"""`compare_versions` puts what matters first, and has a cursor for all that it cuts."""

import re

from click.testing import CliRunner
from mcp_client import ask
from stored import store

from docspider import Knowledge
from docspider.cli import cli
from mcp_frontend.changes import compare_versions


def stock(old, new):
    for version, pages in (("1.0", old), ("2.0", new)):
        store({f"https://d.example/{version}/{path}": text for path, text in pages.items()}, version=version)


def compare(**arguments):
    return ask("compare_versions", source="demo", old="1", new="2", **arguments)


def test_the_guide_leads_and_a_repeated_change_stands_once():
    page = "# Command{0}\n\nRuns {0}.\n\n## `legacy`\n\nNests them.{1}"
    notice = " This option is deprecated in\nfavour of `nested`."
    guide = "# Migrating to 2.0\n\nRead on.\n\n## Fax\n\nFax is deprecated.\n\n## Mail\n\nSend mail."
    stock({n: page.format(n, "") for n in range(14)}, {n: page.format(n, notice) for n in range(14)} | {"m": guide})
    text = compare()
    assert text.index("Migrating to 2.0 https://d.example/2.0/m") < text.index("- modified")
    assert text.count("- modified") == text.count("- added: page") == 1
    assert "deprecated in favour of `nested`.)" in text and "also in 13 other sections" in text
    whole = compare(cursor=re.search(r'cursor="(whole[^"]+)"', text)[1])
    assert all(f"/2.0/{n}#legacy" in whole for n in range(14))
    printed = CliRunner().invoke(cli, ["diff", "demo", "1", "2"]).stdout
    assert printed.startswith("read first: Migrating to 2.0") and printed.count("modified:") == 1


def test_a_flood_of_one_kind_leaves_room_for_the_others():
    def pages(parameter, default, own):
        calls = {f"f{n}": f"# F{n}\n\nCalls.\n\n## `f{n}({parameter})`\n\nDoes it." for n in range(150)}
        return calls | {"z": f"# Z\n\n## wait\n\nDefault: {default}", own: f"# {own}\n\nAll about {own}."}

    stock(pages("a", 30, "Fax"), pages("b", 60, "Mail"))
    text = compare()
    wanted = "removed (breaking): page Fax", "default changed: `30` → `60`", "signature changed", "added: page Mail"
    assert sorted(wanted, key=text.index) == list(wanted)
    rest = compare(cursor=re.search(r'Cut: .*?cursor="(list[^"]+)"', text)[1])
    assert sorted(map(int, re.findall(r"changed: `f(\d+)", text + rest))) == list(range(150))


def test_the_cursors_lead_to_every_changed_line_and_no_answer_is_long():
    def pages(word):
        lines = "\n\n".join(f"{word}{n}x is a line of a long section." for n in range(600))
        sections = "".join(f"\n\n## Part {n}\n\n{'Filler words. ' * 30}{word}{n}x" for n in range(600, 700))
        return {"long": f"# Long\n\n{lines} {'y' * 60_000}", "many": f"# Many{sections}"}

    stock(pages("walrus"), pages("heron"))
    knowledge, cursors, answers = Knowledge(), [""], []
    for cursor in cursors:
        answers.append(compare_versions(knowledge, source="demo", old="1", new="2", query="", cursor=cursor))
        cursors += [found for found in re.findall(r'cursor="([^"]+)"', answers[-1]) if found not in cursors]
    assert max(map(len, answers)) < 12_000
    assert {int(number) for number in re.findall(r"heron(\d+)x", "".join(answers))} == set(range(700))
    store({"https://d.example/2.0/long": "# Long\n\nShort now."}, version="2.0")
    assert "without a cursor" in compare(cursor=cursors[1])


def test_edited_pages_that_are_named_after_the_versions_keep_their_partners():
    old = {f"level-{number}": f"# Level {number}\n\nIt has {number} rooms." for number in ("1.0", "2.0")}
    stock(old, {path: f"{text} And a door." for path, text in old.items()})
    assert "0 added, 0 removed, 2 modified" in compare()
