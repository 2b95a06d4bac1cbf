"""The shared Markdown patterns agree on what is code, however a block is nested."""

import pytest

from docspider import markup
from docspider.embeddings.passages import passage
from docspider.search.blocks import pieces

NESTINGS = [("", ""), ("> ", "> "), ("- ", "  "), ("1. ", "   "), ("2) ", "   "), ("> - + ", ">     "), ("\t", "\t")]


@pytest.mark.parametrize("fence", ["```", "````", "~~~"])
@pytest.mark.parametrize(("first", "later"), NESTINGS)
def test_every_reader_finds_the_same_code_block(fence, first, later):
    block = f"{first}{fence}py\n{later}[hidden](code.html)\n{later}{fence}"
    text = f"Before.\n\n{block}\n\nAfter [this](prose.html).\n"
    [(opening, end)] = markup.fences(text)
    assert text[opening.start() : end] == markup.CODE_BLOCK.search(text)[0] == block
    assert markup.closing_fence(opening) == later + fence
    assert [text[piece.start : piece.end] for piece in pieces(text, 1000) if piece.is_code] == [block]
    assert markup.link_targets(text) == ["prose.html"]
    assert markup.without_links(text) == f"Before.\n\n{block}\n\nAfter this.\n"
    embedded = passage("Title", (), text)
    assert embedded.index("After") < embedded.index("hidden")


def test_a_code_span_is_neither_a_fence_nor_a_link():
    text = "```[a](a.html)``` and ``[b](b.html) ` ``\n[two\nlines](<c_(1).html>) <https://x.example/d>\n```\n"
    assert markup.link_targets(text) == ["c_(1).html", "https://x.example/d"]


@pytest.mark.parametrize("rule", ["| --- | --- |", "|:--|--:|", "|---|---", "| - | - | "])
def test_a_tables_head_is_its_header_and_rule(rule):
    head = f"| a | b |\n{rule}\n"
    assert markup.TABLE_HEAD.match(f"{head}| 1 | 2 |\n")[0] == head
    assert [piece.before for piece in pieces(f"{head}| 1 | 2 |\n", 1000)] == [head]
