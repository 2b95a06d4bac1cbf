"""A page's main content to a document."""

from collections.abc import Sequence

from lxml.html import HtmlElement

from docspider import memory
from docspider.convert import blocks, controls, definitions, disguises, pictures, styles, tables
from docspider.convert.layouts import REWRITES
from docspider.convert.outline import Outline
from docspider.convert.roles import role_of
from docspider.convert.walker import Handler, Walker
from docspider.records import Document


def convert_html(
    content: Sequence[HtmlElement],
    *,
    url: str,
    base_url: str = "",
    title: str = "",
    named_by: Sequence[HtmlElement] | None = None,
    section_words: int = 800,
) -> Document:
    """Convert the elements, changing them on the way.

    `named_by` has the heading that names the page, or is empty if none does; without it, the first heading may.
    """
    outline = Outline(section_words, title, settled=named_by is not None)
    walker = Walker(_HANDLERS, outline, base_url or url)
    walker.named_by = named_by or ()
    for element in content:
        styles.apply_rules(element)
        pictures.unmask(element)
        disguises.unmask(element)
        walker.visit(element)
        walker.flush()
    if outline.size > memory.HUGE:  # the tree makes room for the whole text
        for element in content:
            element.clear(keep_tail=True)
        memory.give_back()
    return outline.document()


def _rewritten(walker: Walker, element: HtmlElement) -> None:
    REWRITES[role_of(element)](element)
    walker.visit(element)


_HANDLERS: dict[str, Handler] = {
    "block": blocks.block,
    "heading": blocks.heading,
    "label": blocks.label,
    "listing": blocks.listing,
    "list": blocks.item_list,
    "quote": blocks.quote,
    "definitions": definitions.definitions,
    "table": tables.table,
    "emphasis": Walker.emphasis,
    "code": blocks.code,
    "math": Walker.math,
    "link": Walker.link,
    "image": Walker.image,
    "line_break": Walker.line_break,
    "button": controls.button,
    "input": controls.box,
    "spaced": Walker.spaced,
    "mark": Walker.mark,
    "synopsis": blocks.synopsis,
    **dict.fromkeys(REWRITES, _rewritten),
}
