"""Finds the default values that a section states, and those that differ between two versions of it."""

import collections
import re
from collections.abc import Iterator

from docspider.comparison.diffs import near_difference
from docspider.comparison.parts import Part

_UNIT = r"[kKMGT]i?B|ms|(?:milli)?seconds?|minutes?|hours?|days?"
_LITERAL = rf"""`[^`\n]+`|"[^"\n]*"|'[^'\n]*'|-?\d(?:[\w.]*\w)?(?: (?:{_UNIT}))?"""
_STATEMENT = re.compile(
    # a field, as in "Default: 30", "(default: 30)" or a table's row
    r"(?:^|(?<=[-*_|(\[.,;] )|(?<=[*_|(\[]))default(?: value)?[*_`]*(?: ?[:=]|[*_]* ?\||[*_]*$)[*_:|\s]*"
    r"(?P<field>(?:`[^`\n]*`|\([^()\n]*\)|\[[^\[\]\n]*\]|(?! [-–—] )[^\n|)\].;]|[.;](?=\S))+)"
    # a sentence, as in "It defaults to 30." Longer wordings are left out, since they differ without a change.
    rf"|(?:\bdefaults? to|\bdefault(?: [\w-]+){{0,2}} is(?: now)?|\(default(?: is)?)\s[*_]*"
    rf"(?:(?P<literal>{_LITERAL})|(?P<words>\w[\w-]*(?: [\w-]+)?)[*_]*(?=[.,;)]| \(|$))"
    rf"|(?P<state>\b(?:not )?(?:enabled|disabled|on|off|true|false)|{_LITERAL}) (?:by default|\((?:the )?default\))",
    re.IGNORECASE | re.MULTILINE,
)
# The end of a long line within a paragraph, unless a list item, a row, a fence or another field follows.
_WRAP = re.compile(r"(?<=[^\n]{49}[^\n|]) *\n *(?![-*+] |\d+\. |[|#>\s]|```|[\w *]{1,30}:)(?=.)")
_PARAMETER = re.compile(r"(\w+)(?:: ?[^=,()]+?)? ?= ?([^,()\[\]]+)")
_SAME = {"on": "true", "enabled": "true", "off": "false", "disabled": "false", "notenabled": "false"}
_LONGEST = 100  # characters of a value


def changed_defaults(old: Part, new: Part) -> list[str]:
    """Each changed default, as "`30` → `60`", after the name of its option if the section gives one."""
    before, after = _by_subject(old), _by_subject(new)
    changes = []
    for subject, earlier in before.items():
        later = after.get(subject, [])
        # If a statement came or went, it is not known which of the others belong together.
        if len(earlier) == len(later) and sorted(map(_plain, earlier)) != sorted(map(_plain, later)):
            pairs = [(a, b) for a, b in zip(earlier, later, strict=True) if _plain(a) != _plain(b)]
            changes += [f"{subject} {_shown(a, b)} → {_shown(b, a)}".strip() for a, b in pairs]
    return list(dict.fromkeys(changes))


def _by_subject(part: Part) -> dict[str, list[str]]:
    values = collections.defaultdict(list)
    for subject, value in (*_PARAMETER.findall(part.name if part.section.symbols else ""), *_stated(part)):
        values[subject].append(value)
    return values


def _stated(part: Part) -> Iterator[tuple[str, str]]:
    """Yield what each default is for, which is empty for the section's own subject, and its value."""
    text = part.section.text if part.section.kind == "row" else part.text  # a row needs its table's header
    column, prose = None, []
    lines = _WRAP.sub(" ", text).split("\n")
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
        if not line.lstrip().startswith("|"):
            column = None
        elif re.fullmatch(r"[\s|:-]*--[\s|:-]*", below):
            named = (n for n, cell in enumerate(cells) if n and re.fullmatch(r"(?i)\W*default(?: value)?\W*", cell))
            if column := next(named, None):
                continue
        elif column and column < len(cells):
            yield cells[0].strip("`*"), cells[column]
        prose.append(line)
    for found in _STATEMENT.finditer(text := "\n".join(prose)):
        lead = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        subject = re.match(r"[\s>]*(?:[-*|] )?[*_]*`([^`]+)`|[\s>]*(?:[-*] )?\*\*([^*]+)\*\*|\| ([^|]+) \|", lead)
        yield subject[subject.lastindex or 0] if subject else "", found[found.lastgroup or 0]


def _plain(value: str) -> str:
    """A value without its markup, so that `"web"` and `web` compare equal."""
    value = re.sub(r"[\s`\"'‘’“”*\\]", "", value).rstrip(".,").casefold()
    return _SAME.get(value, value)


def _shown(value: str, other: str) -> str:
    value, other = (text.replace("`", "").strip(" *") for text in (value, other))
    return f"`{near_difference(value, other, _LONGEST)}`" if value else "none"
