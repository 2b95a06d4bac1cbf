"""AsciiDoc, reStructuredText, notebooks and MDX, as their sites would show them."""

import base64
import contextlib
import json
import random

import pytest
from converted import read_tree
from hypothesis import given
from hypothesis import strategies as st

from docspider.errors import ConversionError, LimitError

BLOB = base64.b64encode(random.Random(1).randbytes(3000)).decode()
CODE = "import os\n# tag::lamp[]\nclass Lamp:\n    def light(self):\n        return 1\n# end::lamp[]\nrest = 2\n"


def markdown(name, text, **others):
    return read_tree({name: text, "lamp.py": CODE, **others}).markdown.strip()


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("= Lamp\nAda Lee\n:fuel: oil\n\nBurns *{fuel}* in `a_b_c`.", "# Lamp\n\nBurns **oil** in `a_b_c`."),
        ("`+{fuel} *x*+` and \\*y* and a<b", "`{fuel} *x*` and \\*y\\* and a\\<b"),
        (":a:\nifdef::a,b[]\nyes\nendif::[]\nifndef::a[no]\nifeval::[2 > 10]\nno\nendif::[]", "yes"),
        ("// no\n////\nno\n////\nyes", "yes"),
        ("TIP: Trim it.", "> **Tip**\n>\n> Trim it."),
        ("[WARNING]\n====\nHot.\n====", "> **Warning**\n>\n> Hot."),
        (".Run\n[source,sh]\n----\n= a *b* <1>\n----\n<1> Go", "**Run**\n\n```sh\n= a *b* (1)\n```\n\n1. Go"),
        (". One\n** Inner\n. Two\n+\n----\nx\n----", "1. One\n   - Inner\n2. Two\n\n   ```\n   x\n   ```"),
        ("|===\n|A |B\n\n|1\n|a\\|b\n|===", "| A | B |\n| --- | --- |\n| 1 | a\\|b |"),
        (',===\nA,B\n\n1,"x, y"\n,===', "| 1 | x, y |"),
        ("See <<w>>.\n\n[[w]]\n== The wick", "See [The wick](file:///source/a.adoc#w)."),
        ("https://kettle.test/a_b_[The site^].", "[The site](https://kettle.test/a_b_)."),
        ("----\ninclude::lamp.py[tag=lamp]\n----", "```\nclass Lamp:\n    def light(self):\n        return 1\n```"),
        ("----\ninclude::lamp.py[lines=1;7..-1]\n----", "```\nimport os\nrest = 2\n```"),
        ("----\ninclude::lamp.py[tags=**;!lamp]\n----", "```\nimport os\nrest = 2\n```"),
        ("= A\n\ninclude::part[]\n\ninclude::../key[]", "(Not included: ../key is empty or not in the source.)"),
    ],
    ids=lambda text: text[:14],
)
def test_asciidoc(source, wanted):
    text = markdown("a.adoc", source, **{"../key": "hidden"})
    assert wanted in text and "no" not in text.split() and "hidden" not in text


def test_an_antora_page_takes_its_attributes_partials_examples_and_titles():
    files = {
        "modules/ROOT/pages/a.adoc": "= {product}\n\ninclude::ops:partial$p.adoc[leveloffset=+1]\n\n== Last one",
        "antora.yml": "name: lamp\nasciidoc: {attributes: {product: Lamp@}}",
        "modules/ops/partials/p.adoc": "= Part\n\nxref:ops:b.adoc[]\n\n----\ninclude::example$x.sh[]\n----",
        "modules/ops/examples/x.sh": "lamp on",
        "modules/ops/pages/b.adoc": "= Running",
    }
    document = read_tree(files)
    assert [(it.anchor, it.headings) for it in document.sections][1:] == [
        ("_part", ("Lamp", "Part")),
        ("_last_one", ("Lamp", "Last one")),
    ]
    assert "[Running](file:///source/modules/ops/pages/b.adoc)\n\n```\nlamp on\n```" in document.markdown
    assert read_tree({"modules/ops/partials/p.adoc": ""} | files) is None


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("Lamp\n====\n\nWick\n----\n\nUse :func:`~a.trim`, :ref:`this <x>`.", "## Wick\n\nUse `trim()`, this."),
        (".. code-block:: sh\n   :linenos:\n\n   lamp on", "```sh\nlamp on\n```"),
        (".. highlight:: c\n\nSo::\n\n   f();", "So:\n\n```c\nf();\n```"),
        (".. versionadded:: 2.1\n   Wicks.", "> **Added in version 2.1**\n>\n> Wicks."),
        (".. warning:: Hot.", "> **Warning**\n>\n> Hot."),
        (".. card:: Oil\n   :odd: 1\n\n   Kept *whole*.", "**Oil**\n\nKept *whole*."),
        ("= =\nA B\n= =\n1 2\n= =".replace("=", "==").replace("A", "A ").replace("1", "1 "), "| 1 | 2 |"),
        (".. literalinclude:: lamp.py\n   :pyobject: Lamp.light", "```\ndef light(self):\n    return 1\n```"),
        (".. literalinclude:: /lamp.py\n   :start-after: end::", "```\nrest = 2\n```"),
        ("Top\n===\n\n.. include:: b.rst\n\nAfter |release|.", "# Burning\n\nSlowly.\n\nAfter 1.4."),
        ("See :doc:`b`.", "See [Burning](file:///source/b.rst)."),
        (".. csv-table::\n   :file: t.csv\n   :header-rows: 1", "| A | B |\n| --- | --- |\n| 1 | 2 |"),
        (".. list-table::\n\n   not a list", "not a list"),
    ],
    ids=lambda text: text[:18],
)
def test_rst(source, wanted):
    others = {"b.rst": "Burning\n=======\n\nSlowly.\n", "conf.py": "release = '1.4'", "t.csv": "A,B\n1,2"}
    assert wanted in markdown("a.rst", source, **others)


def test_a_sphinx_object_is_an_entry_with_its_full_name():
    source = ".. module:: lamp\n\n.. class:: Wick(size)\n\n   Burns.\n\n   .. method:: trim(by=1)\n\n      Cuts."
    entries = [it for it in read_tree({"a.txt": source}).sections if it.kind == "entry"]
    assert [(it.anchor, it.symbols[0]) for it in entries] == [("lamp.Wick",) * 2, ("lamp.Wick.trim",) * 2]


def test_autodoc_takes_the_docstrings_of_the_source_without_running_it():
    code = """
    raise SystemExit
    class Part:
        def trim(self, by: int) -> None:
            "Cuts it."
    class Wick(Part):
        "Burns oil."
        def __init__(self, size=2): ...
        def trim(self, by: int) -> None: ...
        def _hidden(self):
            "Private."
    """
    page = ".. currentmodule:: lamp\n\n.. autoclass:: Wick\n   :members:\n\n.. autofunction:: other.light"
    document = read_tree(
        {"docs/a.rst": page, "src/lamp/__init__.py": "from .parts import Wick", "src/lamp/parts.py": code}
    )
    assert [(it.headings[-1], it.text) for it in document.sections][:2] == [
        ("class lamp.Wick(size=2)", "Burns oil."),
        ("trim(by: int) -> None", "Cuts it."),
    ]
    assert "other.light" in document.markdown and "Private" not in document.markdown


@pytest.mark.parametrize(
    "source",
    [".. include:: {}", ".. literalinclude:: {}", ".. raw:: html\n   :file: {}", ".. csv-table::\n   :file: {}"],
)
def test_rst_opens_no_file_itself(source, tmp_path, monkeypatch):
    (tmp_path / "key").write_text("hidden")
    (tmp_path / "docutils.conf").write_text("[general]\nfile_insertion_enabled: yes\nraw_enabled: yes\n")
    monkeypatch.chdir(tmp_path)
    for path in ("key", tmp_path / "key"):
        assert "hidden" not in markdown("a.rst", "Text.\n\n" + source.format(path))


def test_includes_and_attributes_that_multiply_end():
    assert markdown("a.adoc", "x\n\ninclude::a.adoc[]\ninclude::a.adoc[]").count("x") < 10
    assert markdown("a.rst", ".. include:: b.rst", **{"b.rst": "x\n\n.. include:: b.rst\n"}).count("x") < 100
    with pytest.raises(LimitError, match="expand"):
        markdown("a.adoc", ":a: word\n" + ":a: {a}{a}{a}{a}\n" * 20)


PIECES = ["\n", "\n\n", " ", "   ", "a", "== ", "----", "|===", "|", "2+|", "* ", "+", "::", "[", "]", "`", "*", "<<"]
PIECES += [">>", ":a:", "{a}", "\x01", ".. ", "include::", "class::", "toctree::", ":doc:`", "pass:", "xref:", "="]


@given(st.sampled_from(["a.adoc", "a.rst"]), st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_is_read_or_refused_with_a_cause(name, text):
    with contextlib.suppress(ConversionError):
        assert "Opening" in markdown(name, "Opening " * 70 + f"\n\n{text}")


def test_a_notebook_gives_its_cells_and_the_text_of_their_output():
    outputs = [
        {"text": ["1%\r100%\n"]},
        {"data": {"image/png": BLOB, "text/plain": "<Figure size 9x9>"}},
        {"data": {"text/html": "<table><tr><th>A<th>B<tr><td>1<td>2</table>", "text/plain": "A B"}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Burn"]},
        {"cell_type": "code", "source": "f()", "outputs": outputs},
    ]
    text = markdown("a.ipynb", json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}}))
    assert text == "# Burn\n\n```python\nf()\n```\n\n```output\n100%\n```\n\n| A | B |\n| --- | --- |\n| 1 | 2 |"
    with pytest.raises(ConversionError, match="damaged"):
        markdown("a.ipynb", '{"cells": [')


@pytest.mark.parametrize(
    "module",
    [
        "import {\n  A,\n\n  B,\n} from './a';\nimport './a.css'",
        "export const A = () => {\n  const a = '}';\n\n  return <p>It's here</p>;\n};",
        "export default function A() {\nconst a = `\n\n# }`\n\nreturn a\n}",
        "export const A = () => (\n  <p>\n\n    x\n  </p>\n)",
        "export { A as B }",
        "export const A = {\n\nexport const B = 1",
    ],
)
def test_mdx_loses_its_modules_whole(module):
    kept = "# Fuel\n\nimport duties are high.\n\n```js\n\nimport a from 'a';\n```"
    assert markdown("a.mdx", f"{module}\n\n{kept}\n\n{module}") == kept


@pytest.mark.parametrize(
    "source",
    [
        "import Oil from './_oil.md';\n\n<Oil />",
        '--8<-- "docs/_oil.md"',
        '{% include "_oil.md" %}',
        "<!--@include: ./_oil.md-->",
        "{{#include _oil.md:4}}",
    ],
)
def test_markdown_takes_in_its_partials(source):
    others = {"docs/_oil.md": "---\ntitle: Oil\n---\nUse oil.", "mkdocs.yml": "site_name: Lamp"}
    assert markdown("docs/a.md", f"# Fuel\n\n{source}", **others) == "# Fuel\n\nUse oil."
    assert "Use oil." not in markdown("elsewhere/a.md", f"# Fuel\n\n{source}".replace("docs/", "../../docs/"), **others)


def test_a_listing_takes_in_a_region_of_a_file():
    code = "use a;\n// ANCHOR: main\nfn main() {}\n// ANCHOR_END: main\n"
    assert markdown("a.md", "```\n{{#include a.rs:main}}\n```", **{"a.rs": code}) == "```\nfn main() {}\n```"


def test_gitbook_tags_become_notes_and_labels():
    hint = '{% hint style="warning" %}\nHot.\n{% endhint %}'
    tabs = '{% tabs %}\n{% tab title="Linux" %}\nRun it.\n{% endtab %}\n{% endtabs %}'
    assert markdown("a.md", f"{hint}\n\n{tabs}") == "> **Warning**\n>\n> Hot.\n\n**Linux**\n\nRun it."


@pytest.mark.parametrize(
    "matter", ["---\ndescription: >-\n  Swap\n  keys.\n---", '+++\ndescription = "Swap keys."\n+++']
)
def test_the_description_stands_once_under_the_title(matter):
    assert markdown("a.md", f"{matter}\n# Keys\nRun it.") == "# Keys\n\nSwap keys.\n\nRun it."
    assert markdown("a.md", f"{matter}\n# Keys\nSwap keys.").count("Swap") == 1


@pytest.mark.parametrize("name", ["a.md", "a.adoc", "a.rst", "a.txt", "a.html"])
@pytest.mark.parametrize("form", ["See url(data:image/png;base64,{}) here", "See\n\n    key = '{}'\n\nhere"])
def test_base64_is_never_text(name, form):
    text = markdown(name, form.format(BLOB))
    assert BLOB[500:540] not in text and "here" in text
