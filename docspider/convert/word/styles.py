"""What a Word file's named styles mean. Mammoth reports only their names."""

from dataclasses import dataclass, replace

from lxml import etree

DEEPEST = 20  # styles that are based on each other

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


@dataclass(frozen=True)
class Style:
    """How a style sets its text, with what it inherits."""

    level: int = 0  # in the outline, from 1
    font: str = ""
    size: float = 0.0  # points
    bold: bool = False


def read_styles(xml: bytes) -> dict[str | None, Style]:
    """The styles by id. That of None is for a paragraph that names no style."""
    root = etree.fromstring(xml or b"<styles/>", etree.XMLParser(resolve_entities=False))
    elements = {element.get(f"{_W}styleId"): element for element in root.iterfind(f"{_W}style")}

    def resolved(element: etree._Element | None, depth: int = 0) -> Style:
        if element is None or depth > DEEPEST:
            return Style()
        base = _value(element, "basedOn")
        style = resolved(elements.get(base) if base else None, depth + 1)
        if (level := _value(element, "outlineLvl")).isdecimal():
            style = replace(style, level=(int(level) + 1) % 10)  # 9 stands for body text
        if (size := _value(element, "sz")).isdecimal():
            style = replace(style, size=int(size) / 2)
        if element.find(f".//{_W}b") is not None:
            style = replace(style, bold=_value(element, "b") not in ("0", "false"))
        return replace(style, font=_value(element, "rFonts", "ascii") or style.font)

    usual = root.find(f"{_W}style[@{_W}type='paragraph'][@{_W}default]")
    size = resolved(usual).size or resolved(root.find(f"{_W}docDefaults")).size or 10
    return {name: resolved(element) for name, element in elements.items()} | {None: Style(size=size)}


def _value(element: etree._Element, tag: str, attribute: str = "val") -> str:
    found = element.find(f".//{_W}{tag}")
    return "" if found is None else found.get(_W + attribute, "")
