"""Evidence that a change may break what was written against the old version."""

import re

from docspider.comparison.defaults import changed_defaults
from docspider.comparison.diffs import near_difference
from docspider.comparison.guides import is_history
from docspider.comparison.parts import Part
from docspider.markup import fences

SIGNATURE, DEFAULT, DEPRECATED = "signature changed", "default changed", "deprecated"  # how the reasons begin

_DEPRECATED = re.compile(r"(?<!not )(?<!no longer )(?<!never )(?<![\w'\"-])deprecated\b", re.IGNORECASE)
_DECLARED = re.compile(
    r"\b(?:is|are|been|now|was|were) deprecated\b|\bdeprecated(?: since| in favou?r| as of|\W*$|[*_]*[:.])|@deprecated",
    re.IGNORECASE,
)
_SYNOPSIS = re.compile(r"synopsis|signatures?|syntax|declaration|prototype", re.IGNORECASE)
_LONGEST = 160  # characters of a quotation


def of_removal(old: Part) -> str:
    if is_history(old):
        return ""
    entry = old.section.symbols and (old.section.kind != "text" or "(" in old.name)
    return "API entry removed" if entry else "section removed"


def of_addition(new: Part) -> str:
    """A new section may announce that something else is deprecated."""
    line = next((line for line in _statements(new) if _DECLARED.search(line) and _DEPRECATED.search(line)), None)
    return _deprecation(line) if line else ""


def of_modification(old: Part, new: Part) -> str:
    reasons = []
    before, after = _signature(old), _signature(new)
    if before and after and "".join(before.split()) != "".join(after.split()) and not _only_gains_forms(before, after):
        before, after = " ".join(before.split()), " ".join(after.split())
        shown = near_difference(before, after, _LONGEST), near_difference(after, before, _LONGEST)
        reasons.append("{}: `{}` → `{}`".format(SIGNATURE, *shown))
    if defaults := changed_defaults(old, new):
        reasons.append(f"{DEFAULT}: {', '.join(defaults)}")
    earlier, later = ([line for line in _statements(part) if _DEPRECATED.search(line)] for part in (old, new))
    if len(later) > len(earlier):
        reasons.append(_deprecation(next((line for line in later if line not in earlier), later[0])))
    return "; ".join(reasons)


def _statements(part: Part) -> list[str]:
    """Its heading and lines, with each sentence on one line where the source wrapped it."""
    return [part.name, *re.sub(r"(?<=[^\n.:])\n[ >]*(?=[a-z]|`[^`])", " ", part.text).split("\n")]


def _signature(part: Part) -> str:
    """A section's signature: its API entry, or opening code that declares its name, as in Javadoc and man pages."""
    symbols, text = part.section.symbols, part.text.lstrip()
    opening, end = next(fences(text), (None, 0))
    if opening and not opening.start():
        code = text[opening.end() : end].rpartition("\n")[0]
    else:
        code = line.strip("`") if re.fullmatch("`.*`", line := text.partition("\n")[0].lstrip("# ")) else ""
    declares = symbols and re.split(r"\.|::", symbols[0])[-1] in code and ")" not in part.name
    if code and (declares or _SYNOPSIS.fullmatch(part.name)):
        return code.strip()
    return part.name if symbols and not part.has_prose_heading else ""


def _only_gains_forms(before: str, after: str) -> bool:
    """Whether a synopsis keeps all its lines, and each new one is a further way to call the same command."""
    old, new = ({" ".join(line.split()) for line in text.split("\n")} - {""} for text in (before, after))
    is_wrapped = any(line.count("(") != line.count(")") or line.endswith(("\\", ",")) for line in new)
    return old < new and not is_wrapped and {line.split()[0] for line in new - old} == {before.split()[0]}


def _deprecation(line: str) -> str:
    found = _DEPRECATED.search(line)
    start = line.rfind(". ", 0, found.start()) + 1 if found else 0
    if found and found.start() - start > _LONGEST // 2:
        start = line.find(" ", found.start() - _LONGEST // 2, found.start()) + 1 or found.start()
    return f"{DEPRECATED}: {line[start : start + _LONGEST].strip(' >|-')}"
