"""A document's attributes, and the attribute lists of blocks and macros."""

import re

from docspider.errors import LimitError

ENTRY = re.compile(r":(!?)(\w[\w-]*)(!?):(?:[ \t]+(.*))?")
_REFERENCE = re.compile(r"(\\?)\{(counter2?:)?(\w[\w-]*)(?::\w+)?\}")
_LISTED = re.compile(r"""\s*(?:([\w-]+)\s*=\s*)?(?:"((?:\\.|[^"\\])*+)"\s*|'([^']*)'\s*|([^,]*))(?:,|$)""")
_MOST_TEXT = 20_000_000  # characters that references may add to a document
_SIGNS = {"sp": " ", "nbsp": "\xa0", "deg": "°", "brvbar": "¦", "apos": "'", "quot": '"', "cpp": "C++", "pp": "++"}
_SIGNS |= {"lsquo": "‘", "rsquo": "’", "ldquo": "“", "rdquo": "”", "two-colons": "::", "two-semicolons": ";;"}
_SIGNS |= {"startsb": "[", "endsb": "]", "vbar": "|", "amp": "&", "lt": "<", "gt": ">", "backslash": "\\"}
_SIGNS |= {"plus": "+", "caret": "^", "asterisk": "*", "tilde": "~", "backtick": "`"}
_SIGNS |= dict.fromkeys(("empty", "blank", "zwsp", "wj", "asciidoctor", "backend-html5", "basebackend-html"), "")


class Attributes(dict[str, str]):
    """The attributes that are set at one point of a document."""

    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(_SIGNS | {"backend": "html5", "idprefix": "_", "idseparator": "_"} | given)
        self._allowance = _MOST_TEXT

    def enter(self, entry: re.Match[str]) -> None:
        """Apply a line that matches ENTRY."""
        name, value = entry[2].lower(), self.expand(entry[4] or "")
        if entry[1] or entry[3]:
            self.pop(name, None)
        elif name == "leveloffset" and re.fullmatch(r"[-+]\d\d?", value):
            self[name] = str(self.number(name) + int(value))
        else:
            self[name] = re.sub(r"^pass:[a-z,]*\[(.*)\]$", r"\1", value)

    def number(self, name: str) -> int:
        return int(value) if re.fullmatch(r"-?\d{1,6}", value := self.get(name, "")) else 0

    def expand(self, text: str) -> str:
        """Text with each reference to a known attribute replaced."""
        return _REFERENCE.sub(self._value, text) if "{" in text else text

    def _value(self, reference: re.Match[str]) -> str:
        name = reference[3].lower()
        if reference[1]:
            return reference[0][1:]
        if reference[2]:
            self[name] = str(self.number(name) + 1)
        value = "" if reference[2] == "counter2:" else self.get(name, reference[0])
        self._allowance -= len(value)
        if self._allowance < 0:
            raise LimitError(f"its attributes expand to more than {_MOST_TEXT:,} characters; exclude it")
        return value


def attribute_list(text: str) -> dict[str, str]:
    """The values in `source,java,indent=0` by name. Those without a name are called 1, 2 and so on."""
    values = {}
    for number, found in enumerate(_LISTED.finditer(text), 1):
        value = (found[2] or "").replace('\\"', '"') or found[3] or (found[4] or "").strip()
        if found[1] or value:
            values[found[1] or str(number)] = value
    return values
