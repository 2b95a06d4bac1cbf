"""The first pass over AsciiDoc, which resolves conditionals and includes."""

import operator
import posixpath
import re
import textwrap
from collections.abc import Iterator

from docspider.convert.text import clean_lines
from docspider.readers.asciidoc.antora import Component
from docspider.readers.asciidoc.attributes import ENTRY, Attributes, attribute_list
from docspider.readers.file import File, numbered_lines

_DIRECTIVE = re.compile(r"(\\?)(ifdef|ifndef|ifeval|endif|include)::(|[^\s\[][^\[]*)\[(.*)\]")
_VERBATIM = re.compile(r"-{4,}|\.{4,}|\+{4,}|/{4,}|```")
_TAG = re.compile(r"\b(tag|end)::(\S+?)\[\](?!\S)")
_COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<=": operator.le, ">=": operator.ge, "<": operator.lt}
_COMPARISONS[">"] = operator.gt


class Preprocessor:
    """Gives the lines of a document with its includes in place, and without those that a condition leaves out."""

    def __init__(self, file: File, component: Component) -> None:
        self._file, self._component = file, component
        self._attributes = Attributes(component.attributes)
        self._conditions: list[bool] = []
        self._verbatim = ""  # the line that will close the open listing or comment

    def lines(self) -> list[str]:
        return list(self._expand(clean_lines(self._file.text).split("\n"), (self._file.place,)))

    def _expand(self, lines: list[str], within: tuple[str, ...]) -> Iterator[str]:
        remaining = map(str.rstrip, lines)
        for line in remaining:
            directive = None if self._verbatim.startswith("/") else _DIRECTIVE.fullmatch(line)
            if directive and not directive[1]:
                yield from self._obey(directive[2], directive[3], directive[4], within)
                continue
            if not all(self._conditions):
                continue
            if self._verbatim:
                self._verbatim = "" if line == self._verbatim else self._verbatim
            elif _VERBATIM.fullmatch(line) or line.startswith("```"):
                self._verbatim = "```" if line[0] == "`" else line
            elif ENTRY.fullmatch(line):
                while line.endswith(" \\"):
                    line = (line[:-1] + next(remaining, "").lstrip()).rstrip()
                if entry := ENTRY.fullmatch(line):
                    self._attributes.enter(entry)
            yield line[1:] if directive else line

    def _obey(self, name: str, target: str, text: str, within: tuple[str, ...]) -> Iterator[str]:
        if name == "endif":
            del self._conditions[-1:]
        elif name == "ifeval":
            self._conditions.append(_evaluate(self._attributes.expand(text)))
        elif name != "include":
            known = [it in self._attributes for it in re.split("[,+]", target.lower())]
            holds = (all(known) if "+" in target else any(known)) == (name == "ifdef")
            if not text:
                self._conditions.append(holds)
            elif holds:
                yield from self._expand([text], within)
        elif all(self._conditions):
            expand = self._attributes.expand
            yield from self._include(expand(target), attribute_list(expand(text)), within)

    def _include(self, target: str, options: dict[str, str], within: tuple[str, ...]) -> Iterator[str]:
        if target.startswith("{docdir}/"):
            place = self._file.locate(target.removeprefix("{docdir}/"))
        else:
            place = self._component.locate(target, within[-1])
        text = self._file.included(place, within)
        if text is None:
            if "optional" not in options.get("opts", ""):
                yield from ("", self._file.gap(target), "")
            return
        lines = text.removesuffix("\n").split("\n")
        if "lines" in options:
            lines = numbered_lines(lines, options["lines"].replace("..-1", "..").replace("..", "-"))
        elif tags := options.get("tags") or options.get("tag"):
            lines = list(_tagged(lines, re.split("[;,]", tags)))
        if "indent" in options:
            lines = textwrap.dedent("\n".join(lines)).split("\n")
        if posixpath.splitext(place)[1] not in (".adoc", ".asciidoc", ".asc", ".ad", ".txt"):
            yield from map(str.rstrip, lines)
            return
        if offset := options.get("leveloffset"):
            before = self._attributes.number("leveloffset")
            lines = [f":leveloffset: {offset}", "", *lines, "", ":leveloffset!:", f":leveloffset: {before}"]
        yield from self._expand(lines, (*within, place))


def _tagged(lines: list[str], tags: list[str]) -> Iterator[str]:
    """The lines in the tagged regions. `!name` leaves one out, `*` stands for any region and `**` for all lines."""
    wanted = {tag.strip().lstrip("!"): not tag.strip().startswith("!") for tag in tags}
    regions = [("", wanted.get("**", "*" not in wanted and not any(wanted.values())))]
    for line in lines:
        if not (mark := _TAG.search(line)):
            if regions[-1][1]:
                yield line
        elif mark[1] == "end":
            regions = [region for region in regions if region[0] != mark[2]]
        else:
            is_shut_out = len(regions) > 1 and not regions[-1][1]
            regions.append((mark[2], wanted.get(mark[2], not is_shut_out and wanted.get("*", regions[-1][1]))))


def _evaluate(expression: str) -> bool:
    if not (sign := re.search("|".join(_COMPARISONS), expression)):
        return False
    sides = (expression[: sign.start()], expression[sign.end() :])
    left, right = (re.sub(r"\{[\w-]+\}", "", side).strip().strip("\"'") for side in sides)
    try:
        return bool(_COMPARISONS[sign[0]](float(left), float(right)))
    except ValueError:
        return bool(_COMPARISONS[sign[0]](left, right))
