"""The data in a script, a JSON file or an XML file, as one kind of tree. Nothing is executed."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

_DEEPEST = 100
_STRING = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'[^'\\\n]*(?:\\.[^'\\\n]*)*'?"""  # if unclosed, it ends with its line
_TOKEN = re.compile(
    rf"(?P<value>{_STRING}|`[^`]*`|[\w$.-]+)(?P<colon>\s*:)?|(?P<open>[\[{{(])|(?P<close>[\]}})])"
    r"|//[^\n]*|/\*.*?(?:\*/|\Z)",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_NUMBER = re.compile(r"-?\d+")
_EMBEDDED_JSON = re.compile(r'\s*[\[{]\s*[\[{"]')
_TAG = re.compile(r"<[a-zA-Z?/]")


@dataclass(eq=False)
class Node:
    """An object, an array, a call's arguments or an XML element. Values without a name have the empty one."""

    items: list[tuple[str, "str | Node"]] = field(default_factory=list)

    def text(self, *names: str) -> str:
        """The first string or whole number with one of these names, in any letter case."""
        values = self.texts()
        return next((value for name in names for key, value in values if value and key.lower() == name), "")

    def texts(self) -> list[tuple[str, str]]:
        return [(key, value) for key, value in self.items if isinstance(value, str)]

    def child(self, name: str) -> "Node":
        return next((value for key, value in self.items if key == name and isinstance(value, Node)), Node())

    def children(self) -> list["Node"]:
        return [value for _, value in self.items if isinstance(value, Node)]

    def walk(self, depth: int = 0, name: str = "") -> Iterator[tuple[int, str, "Node"]]:
        """This node and all below it, in order, each with its depth and its name."""
        pending = [(depth, name, self)]
        while pending:
            depth, _, node = current = pending.pop()
            yield current
            pending += [(depth + 1, key, value) for key, value in reversed(node.items) if isinstance(value, Node)]


def parse(text: str, *, unwraps: int = 2) -> Node:
    """Whatever literals a text holds. Strings that hold JSON or markup are read too, `unwraps` levels deep."""
    text = text.lstrip("\ufeff \t\r\n")
    if text.startswith("<"):
        return _parse_markup(text)
    stack, name = [Node()], ""
    markup: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["open"] and len(stack) < _DEEPEST:
            stack[-1].items.append((name, node := Node()))
            stack.append(node)
        elif token["close"] and len(stack) > 1:
            stack.pop()
        elif value := token["value"]:
            is_string = value[0] in "\"'`"
            value = unescape(value[1:-1]) if is_string else value
            if token["colon"]:
                name = value
                continue
            if is_string and unwraps and _EMBEDDED_JSON.match(value):
                stack[-1].items.append((name, parse(value, unwraps=unwraps - 1)))
            elif is_string and not name and (markup or value.lstrip().startswith("<")) and _TAG.search(value):
                markup.append(value)  # scripts write a document piece by piece
            elif is_string or _NUMBER.fullmatch(value):
                stack[-1].items.append((name, value))
        name = ""
    if markup:
        stack[0].items.append(("", _parse_markup("".join(markup))))
    return stack[0]


def plain(title: str) -> str:
    """A title without the tags and character references that data files keep for the browser."""
    return " ".join(html.unescape(re.sub(r"</?(?:b|i|em|strong|span|code|wbr|su[bp])\b[^<>]*>", "", title)).split())


def unescape(text: str) -> str:
    """A script's string without its backslash escapes."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else " " if escape[3] in "nrt" else escape[3]

    if "\\" not in text:
        return text
    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _parse_markup(text: str) -> Node:
    text = re.sub(r"<[?!](?:xml|doctype)[^>]*>", "", text, flags=re.IGNORECASE)
    is_html = re.search(r"<(?:li|div|html)[\s>]", text, re.IGNORECASE)
    parser = (
        etree.HTMLParser(encoding="utf-8")
        if is_html
        else etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
    )
    root = etree.fromstring(f"<div>{text}</div>".encode(errors="replace"), parser)
    return Node() if root is None else _from_element(root, 0)


def _from_element(element: etree._Element, depth: int) -> Node:
    node = Node([(str(name).rpartition("}")[2], str(value)) for name, value in element.items()])
    if element.tag == "a":
        node.items.insert(0, ("title", "".join(map(str, element.itertext()))))
        return node
    for child in element.iterchildren("*") if depth < _DEEPEST else ():
        name = str(child.tag).rpartition("}")[2]
        is_value = not len(child) and not child.attrib
        node.items.append((name, (child.text or "").strip() if is_value else _from_element(child, depth + 1)))
    return node
