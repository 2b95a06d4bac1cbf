"""Code and tables that are such by a rule in the page's own <style>. The rule becomes the element's inline style."""

import functools
import re
from collections.abc import Iterator

from lxml.html import HtmlElement

from docspider.convert.disguises import BLOCKS, DISPLAY, FIXED_WIDTH, KEEPS_SPACE
from docspider.convert.dom import first

_SELECTOR = re.compile(r"(div|p|span|code)?\.([\w-]+)")
_COMMENT = re.compile(r"/\*.*?(\*/|\Z)", re.DOTALL)


def apply_rules(content: HtmlElement) -> None:
    sheets = content.getroottree().getroot().iter("style")
    rules = _rules("".join(it.text or "" for it in sheets if it.get("media", "all") in ("all", "screen")))
    if not rules:
        return
    displays: dict[HtmlElement, str] = {}
    for element in content.iterdescendants("div", "p", "span", "code"):
        names = element.get("class", "").split()
        style = "".join(rules.get((tag, name), "") for name in names for tag in ("", str(element.tag)))
        if KEEPS_SPACE.search(style) and FIXED_WIDTH.search(style):
            element.set("style", "white-space:pre;font-family:monospace")
        elif shown := DISPLAY.findall(style):
            displays[element] = shown[-1]
    for table in (element for element, display in displays.items() if display == "table"):
        parts = [it for it in table.iter() if displays.get(it, "").startswith("table")]
        has_cells = {"table-row", "table-cell"} <= {displays[it] for it in parts}
        if has_cells and first(table, *(tag for tag in BLOCKS if tag != "p")) is None:  # else it lays out the page
            for part in parts:
                part.set("style", f"display:{displays[part]}")


@functools.lru_cache(maxsize=4)
def _rules(sheet: str) -> dict[tuple[str, str], str]:
    """The declarations that matter here, by tag and class. Only selectors of one class are read."""
    rules: dict[tuple[str, str], list[str]] = {}
    for selectors, style in _top_level(_COMMENT.sub("", sheet)):
        if "table" in style or KEEPS_SPACE.search(style) or FIXED_WIDTH.search(style):
            for found in filter(None, (_SELECTOR.fullmatch(it.strip()) for it in selectors.split(","))):
                rules.setdefault((found[1] or "", found[2]), []).append(f"{style};")
    return {key: "".join(styles[-8:]) for key, styles in rules.items()}


def _top_level(sheet: str) -> Iterator[tuple[str, str]]:
    """Each rule's selectors and declarations. Rules under a condition such as `@media` are left out."""
    depth = 0
    for piece in sheet.split("}"):
        opened = piece.count("{")
        if (depth, opened) == (0, 1):
            selectors, _, style = piece.partition("{")
            yield selectors.rpartition(";")[2], style[:2000]
        depth = max(0, depth + opened - 1)
