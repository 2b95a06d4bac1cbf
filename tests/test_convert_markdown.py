import pytest
from converted import URL, convert

from docspider.convert import convert_markdown, convert_text, covers, looks_like_markdown

HERE = "https://docs.example/manual"


def read(text, **options):
    return convert_markdown(text, url=URL, **options)


@pytest.mark.parametrize("matter", ['---\r\ntitle: "Set up"\r\ntags: [a]\r\n---', "\ufeff+++\ntitle = 'Set up'\n+++"])
def test_front_matter_gives_the_title_and_goes(matter):
    document = read(f"{matter}\r\n\r\nText\r\n", title="Other")
    assert (document.title, document.markdown) == ("Set up", "# Set up\n\nText\n")


def test_text_between_two_rules_is_no_front_matter():
    assert "Keep this" in read("---\n\nKeep this\n\n---\n").markdown


def test_build_instructions_go_but_not_from_code():
    code = "```js\nimport a from 'a'\n# no heading\n<!-- kept -->\n```"
    text = f"import {{\n A,\n}} from '@x/a';\n\n<!-- b -->\n\n<script>\na\n\n</script>\n\nimport duties\n\n{code}"
    assert read(text).markdown == f"import duties\n\n{code}\n"


def test_code_inside_components_stays_whole():
    document = read('<Tabs>\n<Tab label="a">\n```sh\none\n\n# two\n```\n</Tab>\n</Tabs>')
    assert "```sh\none\n\n# two\n```" in document.sections[0].text


NOTE = "> **Hot**\n>\n> Wait.\n>\n> ```sh\n> cool\n>   :::\n> ```"
TABS = "**Linux**\n\n```sh\nmake\n```\n\n**Windows**\n\nUse nmake."


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ('!!! warning "Hot"\n    Wait.\n\n    ```sh\n    cool\n      :::\n    ```', NOTE),
        ('???+ tip inline "Hot"\n\n\tWait.\n\n\t```sh\n\tcool\n\t  :::\n\t```', NOTE),
        ("::: warning Hot\nWait.\n\n```sh\ncool\n  :::\n```\n:::", NOTE),
        (":::tip[Hot]\n\nWait.\n\n```sh\ncool\n  :::\n```\n\n:::", NOTE),
        ('<Aside title="Hot">\n  Wait.\n\n  ```sh\n  cool\n    :::\n  ```\n</Aside>', NOTE),
        ("::::note\n:::tip\nWait.\n:::\n::::", "> **Note**\n>\n> > **Tip**\n> >\n> > Wait."),
        ("- Boil.\n\n  :::tip\n  Wait.\n  :::", "- Boil.\n\n  > **Tip**\n  >\n  > Wait."),
        ('=== "Linux"\n\n    ```sh\n    make\n    ```\n\n=== "Windows"\n    Use nmake.', TABS),
        ("::: code-group\n```sh{1} [Linux]\nmake\n```\n:::\n::: details Windows\nUse nmake.\n:::", TABS),
        (
            '<Tabs>\n  <TabItem value="l" label="Linux">\n    ```sh\n    make\n    ```\n  </TabItem>\n'
            '  <TabItem value="windows">\n    Use nmake.\n  </TabItem>\n</Tabs>',
            TABS,
        ),
        ('```js title="a.js"\ngo()\n```', "**a.js**\n\n```js\ngo()\n```"),
        ("::: kettle", ""),
        ('<Field name="size">\nIn litres.\n</Field>', ""),
        ("````md\n```\n:::tip\n\n\nWait.\n:::\n````", ""),
        ("Write:\n\n    !!! note\n        Wait.", ""),
    ],
)
def test_generators_containers_become_plain_markdown(source, written):
    assert read(f"Before.\n\n{source}\n\nAfter.").markdown == f"Before.\n\n{written or source}\n\nAfter.\n"


def test_links_to_source_files_lead_to_the_built_pages():
    built = convert('<a href="../lids/#fit">the <code>lid</code></a> <a href="/a/">here</a> <a href="/b/">here</a>')
    markdown = convert_markdown("[the `lid`](lids.md#fit) [here](b.md) [here](/a)", url=URL, like=built).markdown
    assert markdown.replace("https://docs.example", "") == "[the `lid`](/lids/#fit) [here](/b/) [here](/a/)\n"


def test_an_unclosed_fence_is_closed():
    assert read("```\ngo").markdown == "```\ngo\n```\n"


def test_headings_get_declared_ids_or_githubs():
    document = read("Guide\n=====\n\n## Set up {#start}\n\n## What's `new`?\n\nUse\n---\n\n## Use\n\n## _Max_ max_size")
    assert [it.anchor for it in document.sections] == ["guide", "start", "whats-new", "use", "use-1", "max-max_size"]
    assert document.markdown.startswith("# Guide\n\n## Set up\n\n")


def test_headings_at_a_hash_route_get_docsifys_ids():
    document = convert_markdown("# 1. Read & write\n\n[Up](#top)", url="https://docs.example/#/io")
    assert document.sections[0].anchor == "_1-read-write"
    assert "[Up](https://docs.example/#/io?id=top)" in document.markdown


def test_anchors_come_from_the_real_page():
    page = convert('<h1>Guide</h1><h2 id="_a">1. Use it</h2>a<h2 id="_b">Use it</h2>b')
    document = read("# Guide\n\n## Use *it*\n\n## Use it\n\n### Only here", like=page)
    assert [it.anchor for it in document.sections] == ["", "_a", "_b", "_b"]


@pytest.mark.parametrize(
    ("source", "written", "text"),
    [
        ('[a](b.md#c "Title")', f"[a]({HERE}/b.md#c)", "a"),
        ("[`a[0]`](<b c>)", f"[`a[0]`]({HERE}/b%20c)", "`a[0]`"),
        ("[a][Ref] [ref] [none]\n\n[ref]: b(1)", f"[a]({HERE}/b%281%29) [ref]({HERE}/b%281%29) [none]", "a ref [none]"),
        ("[![Build status](s.svg)](ci) ![logo](l.png)", f"[Build status]({HERE}/ci)", "Build status"),
        ("`[a](b)` \\[a](b)", None, None),
        ("- item\n\n  ```\n  [a](b)\n  ```", None, None),
        ("Text[^1]\n\n[^1]: Note.", None, None),
        ("<Card>\n\n    [a](#b)", f"<Card>\n\n    [a]({URL}#b)", "<Card>\n\n    a"),
    ],
)
def test_links_are_absolute_outside_code(source, written, text):
    document = read(source)
    assert document.markdown.strip() == (written or source)
    assert document.sections[0].text.strip() == (text or source)


def test_long_lists_and_tables_are_cut_between_items_and_rows():
    items, rows = "- one two three\n" * 30, "| one | two |\n" * 30
    source = f"{items}\n| A | B |\n|---|---|\n{rows}"
    document = read(source, section_words=30)
    assert document.markdown == source
    assert document.sections[-1].text.startswith("| A | B |\n|---|---|\n| one")
    assert max(len(it.text.split()) for it in document.sections) <= 30


def test_rows_of_a_reference_table_define_names():
    row = "| `{}` | Seconds to wait before the request is given up |\n"
    document = read("| Key | Use |\n|-|-|\n" + row.format("timeout") + row.format("--wait"))
    assert [it.symbols for it in document.sections] == [("timeout",), ("--wait",)]


def test_plain_text_is_not_read_as_markdown():
    document = convert_text("Notes\r\n=====\r\nUse <T> *now*\r\n# 1\r\n\r\n    go()\r\n", url="file:///notes.txt")
    assert document.markdown == "# Notes\n\nUse \\<T> \\*now\\*\n\\# 1\n\n```\n    go()\n```\n"
    assert convert_text("\x1b[1;32mPassed\x1b[0m", url="file:///log.txt").sections[0].text == "Passed"
    assert convert_text("Text", url="file:///my%20notes.txt").title == "my notes.txt"


@pytest.mark.parametrize(
    "text",
    [
        "# Setup",
        "Just a sentence.",
        "[Home](/) and more",
        "<!-- a -->\n# A",
        '<p align="center">a</p>\n\n## B',
        "# 404 pages",
    ],
)
def test_markdown_is_recognised(text):
    assert looks_like_markdown(text)


@pytest.mark.parametrize(
    "text",
    [
        " ",
        "\ufeff<!-- a -->\n<!DOCTYPE html><pre>\n# a",
        '<div id="app"></div><script src="a.js"></script>',
        '{"error": "gone"}',
        '[{"a": 1}]',
        "404: Not Found",
        "# Page not found\n\nTry the search.",
        "Cannot GET /setup.md",
    ],
)
def test_shells_json_and_errors_are_not_markdown(text):
    assert not looks_like_markdown(text)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# Setup\n\n> Install the **client** first.\n>\n> ~~~sh\n> get  client\n> run\n> ~~~", True),
        ("# Setup\n\nInstall the client first.\n\n<<< @/snippets/get-client-run.sh", False),
        ("# Setup\n\n<Intro />\n\n```\nget client\nrun\n```", False),
    ],
)
def test_markdown_covers_a_page_only_with_its_words_and_code(source, expected):
    page = convert('<h1>Setup</h1><p>Install the <a href="elsewhere">client</a> first.</p><pre>get client\nrun</pre>')
    assert covers(read(source), page) is expected
