"""The lines above any tool's answer that say when it comes from another version than the one that was wanted."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from docspider import versions
from docspider.errors import DocspiderError
from docspider.knowledge import Knowledge
from docspider.knowledge.sources import Choice
from docspider.store.rows import VersionRow
from mcp_frontend import quoting, wording

_ROOM = 1200  # characters
_PLAIN_VERSION = re.compile(r"[\d.,x*<>=!^~ -]+")


def may_need_notes(knowledge: Knowledge, arguments: Mapping[str, Any]) -> bool:
    """Whether the call, a pin or a project asks for any version."""
    asks = arguments.get("version") or "old" in arguments or "@" in arguments.get("source", "")
    return bool(asks or knowledge.catalog.project or knowledge.catalog.has_pins)


def with_notes(knowledge: Knowledge, arguments: Mapping[str, Any], answer: str) -> str:
    """Add the notes about the sources that an answer cites, or if it cites none, about those that the call named."""
    lines: dict[str, None] = {}
    with contextlib.suppress(DocspiderError):  # the answer has already said what is wrong
        lines = dict.fromkeys(_notes(knowledge, arguments, answer))
    shown = wording.lines_that_fit(lines, _ROOM)
    rest = ["`docspider versions --project DIR` lists the other such notes."] if len(shown) < len(lines) else []
    return "\n".join([*shown, *rest, answer])


def _notes(knowledge: Knowledge, arguments: Mapping[str, Any], answer: str) -> Iterator[str]:
    catalog, rows = knowledge.catalog, knowledge.index.versions()
    source, version = arguments.get("source", ""), arguments.get("version", "")
    if "old" in arguments:
        for request in (arguments["old"], arguments["new"]):
            yield from filter(None, map(_stand_in, catalog.choices(rows, source, request)))
        return
    cited = _cited(catalog.visible(rows), answer)
    for name in catalog.split(rows, source) or list(dict.fromkeys(row.source for row in cited)) or [""]:
        for choice in catalog.choices(rows, name, version):
            if choice.fit.row in cited or not cited:
                yield from filter(None, [_stand_in(choice)])
            elif any(row.source == choice.fit.row.source for row in cited):
                yield from _other_than_chosen(choice)
    # An unread file matters only where there was a version to choose.
    others = [row for row in rows if row not in cited and any(row.source == each.source for each in cited)]
    if catalog.project and not version and (others or not cited):
        for file, reason in catalog.project.dependencies().unread.items():
            name = quoting.quoted_inline(wording.short(file, 120))
            yield f"The project's file {name} cannot be read, so its versions may be missed: {reason}."


def _cited(rows: Sequence[VersionRow], answer: str) -> list[VersionRow]:
    """The versions that the answer names as `wording.provenance` does, outside the text that it quotes."""
    labels = ((row, re.escape(f"{row.source} {wording.version_name(row.name)}")) for row in rows)
    own_words = re.sub(f"<{quoting.TAG}>.*?</{quoting.TAG}>", "", answer, flags=re.DOTALL)
    return [row for row, label in labels if re.search(rf"(?<![\w.-]){label}(?![.-]?\w)", own_words)]


def _other_than_chosen(choice: Choice) -> Iterator[str]:
    """An address names a page of one version, whichever version the project or a pin has chosen."""
    if choice.dependency or choice.is_pinned:
        row, chooser = choice.fit.row, "project" if choice.dependency else "server"
        version = wording.version_name(row.name)
        yield f'This page is of another version. The {chooser} uses {row.source} {version}: add version="{version}".'


def _stand_in(choice: Choice) -> str:
    fit = choice.fit
    if not fit.request:
        return ""
    request, version = wording.short(fit.request), wording.version_name(fit.row.name)
    if choice.dependency:
        request = request if _PLAIN_VERSION.fullmatch(request) else quoting.quoted_inline(request)
        request = f"the project's version {request}"
    if fit.risk:
        return versions.stand_in_note(fit.row.source, request, version, fit.risk)
    return f"The {fit.row.source} {version} docs cover {request}."
