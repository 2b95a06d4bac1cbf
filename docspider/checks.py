"""Checks against the documentation: a program's own, and the pins of the configuration."""

import difflib
import re
import runpy
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from docspider.config import Pin
from docspider.errors import ConfigError, DocspiderError
from docspider.knowledge import Knowledge, Page
from docspider.markup import without_links
from docspider.terminal import span


@dataclass(frozen=True)
class Finding:
    """Something that a check found. Only an error fails `docspider check`."""

    message: str
    severity: Literal["error", "warning"] = "error"
    diff: str = ""
    check: str = ""  # filled in by `run_checks`, like `url`
    url: str = ""


Findings = Iterable[Finding | str] | Finding | None


@dataclass(frozen=True)
class Check:
    """A function that `run_checks` calls, with the section that it reads."""

    name: str
    function: Callable[..., Findings]
    section: str = ""  # empty for a baseline check
    source: str | None = None
    version: str | None = None


def baseline_check(function: Callable[[], Findings]) -> Check:
    """Declare a check that needs no documentation. It returns or yields its findings, or their messages."""
    return Check(function.__name__, function)


def doc_check(
    section: str, *, source: str | None = None, version: str | None = None
) -> Callable[[Callable[[str], Findings]], Check]:
    """Declare a check that is handed a section's current Markdown. `section` is an address or a name."""
    if not isinstance(section, str) or not section.strip():
        raise ConfigError('Name the section that the check reads, as in @doc_check("Rotate keys").')
    return lambda function: Check(function.__name__, function, section, source, version)


def run_checks(checks: Sequence[Check], knowledge: Knowledge, *, max_staleness: float | None = 0) -> list[Finding]:
    """The findings of all checks. One that raises, or whose section is gone, is a finding and stops no other."""

    def get(check: Check) -> Page:
        return knowledge.get(check.section, source=check.source, version=check.version, max_staleness=max_staleness)

    findings = []
    with ThreadPoolExecutor(64) as pool:  # requests that arrive together share one crawl
        for check, download in [(check, pool.submit(get, check) if check.section else None) for check in checks]:
            try:
                page = download.result() if download else None
            except DocspiderError as error:
                findings.append(Finding(str(error), check=check.name))
            else:
                findings += [replace(one, check=check.name, url=page.url if page else "") for one in _run(check, page)]
    return findings


def _run(check: Check, page: Page | None) -> Iterator[Finding]:
    if page and page.stale:
        yield Finding(f"Checked against a copy that is {span(page.age)} old. {page.error}", "warning")
    try:
        found = (check.function(page.text) if page else check.function()) or ()
        for finding in [found] if isinstance(found, str | Finding) else found:
            yield finding if isinstance(finding, Finding) else Finding(str(finding))
    except Exception as error:  # noqa: BLE001 (the user's code)
        yield Finding(f"The check raised {type(error).__name__}: {error}")


def load_checks(path: Path) -> list[Check]:
    """Run a Python file, and collect the checks that it declares or imports."""
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise ConfigError(f"Cannot load {path}: {type(error).__name__}: {error}") from error
    if not (checks := [value for value in names.values() if isinstance(value, Check)]):
        raise ConfigError(f"{path} declares no checks. Mark functions with @baseline_check or @doc_check(section).")
    return checks


def pin_check(pin: Pin, *, accept: bool = False) -> Check:
    """A pin as a check. With `accept`, the current text becomes its snapshot."""

    def check(markdown: str) -> Iterator[Finding]:
        text = without_links(markdown).strip()  # addresses change with every version
        if pin.contains and _words(pin.contains) not in _words(text):
            nearest = difflib.get_close_matches(pin.contains, re.split(r"\n+|(?<=[.!?]) ", text), n=1, cutoff=0.3)
            yield Finding(
                f"It no longer says {pin.contains!r}.", diff=f"- {pin.contains}\n+ {(nearest or [text])[0][:500]}"
            )
        if pin.snapshot:
            yield from _against_snapshot(text, Path(pin.snapshot), accept=accept)

    return Check(pin.section, check, pin.section, pin.source or None, pin.version or None)


def _against_snapshot(text: str, path: Path, *, accept: bool) -> Iterator[Finding]:
    if accept:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n", encoding="utf-8", newline="\n")
    elif not path.exists():
        yield Finding(f"There is no snapshot at {path}. Run `docspider check --accept` and commit the file.")
    elif (accepted := path.read_text(encoding="utf-8-sig").strip().splitlines()) != text.splitlines():
        diff = difflib.unified_diff(accepted, text.splitlines(), path.name, "now", n=1, lineterm="")
        yield Finding("It has changed. If that is fine, run `docspider check --accept`.", diff="\n".join(diff))


def _words(text: str) -> str:
    """Strip Markdown marks and curly quotes, so that a phrase copied from the rendered page matches."""
    return " ".join(re.sub(r"[`*\\]", "", text).translate(str.maketrans("‘’“”", "''\"\"")).split())
