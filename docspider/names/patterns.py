"""Picks the names that fit a pattern such as `SSL*`."""

import re
from collections.abc import Sequence

from docspider.names.definitions import Definition, Evidence
from docspider.names.spelling import steps


def fitting(found: Sequence[Definition], pattern: str) -> list[tuple[str, Definition]]:
    """Each name that fits, once and with its surest definition, in reading order."""
    wanted = steps(pattern)
    expression = _compiled(".".join(wanted))
    found = [it for it in found if not it.in_changelog]
    classes = {it.written[-1] for it in found if it.is_page}
    declared = {it.written[-1] for it in found if it.evidence == Evidence.DECLARED}
    names: dict[object, Definition] = {}
    found = [it for it in found if _fits(it, expression, len(wanted))]
    for it in sorted(found, key=lambda it: (it.evidence, not it.has_own_anchor)):
        is_mention = it.evidence != Evidence.DECLARED and (it.name in declared or it.written[-1] in classes)
        if not (is_mention or (it.is_constructor and it.written[-1] in classes)):
            names.setdefault((it.section.page_id if it.is_member else None, it.identity), it)
    return [(_full_name(it), it) for it in sorted(names.values(), key=lambda it: (it.section.url, it.section.id))]


def _compiled(pattern: str) -> re.Pattern[str]:
    first, *rest = map(re.escape, pattern.split("*"))
    # Atomic groups keep a pattern with many stars from taking exponential time.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(first + middle + (f".*{rest[-1]}" if rest else ""), re.IGNORECASE)


def _fits(definition: Definition, expression: re.Pattern[str], length: int) -> bool:
    """A pattern without a qualifier is for the last step, or else `SSL*` would list all of the module `ssl`."""
    own = definition.written[-1]
    if length == 1:
        return bool(expression.fullmatch(own) or expression.fullmatch(own.lstrip(".#")))
    paths = ([step.lstrip(".#") for step in path] for path in definition.paths)
    return any(expression.fullmatch(".".join(path[start:])) for path in paths for start in range(len(path)))


def _full_name(definition: Definition) -> str:
    """A class's member is written with its class."""
    *owner, own = definition.path
    if definition.is_member and len(definition.written) == 1 and owner and owner[-1][:1].isupper():
        return ".".join(owner) + (own if own[:1] in ".#" else f".{own}")
    return definition.name
