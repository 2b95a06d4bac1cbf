"""Checks of everything that docspider relies on."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from docspider import embeddings, proxies
from docspider.config import Settings
from docspider.errors import NotStoredError, StoreError
from docspider.handlers import chromium
from docspider.maintenance import shares
from docspider.store import bodies, files, fulltext, integrity, names, redirection
from docspider.store.connection import encrypted
from docspider.store.rows import PageRow, VersionRow
from docspider.store.writer import Writer
from docspider.terminal import count

REPAIR = "Run `docspider doctor --repair`."
RESTORE = "Run `docspider restore` on a backup, or move index.db away and crawl again; the .md files are unaffected."


@dataclass(frozen=True)
class Diagnosis:
    """The result of one of the doctor's checks."""

    check: str
    state: str  # ok, warning or problem
    detail: str


def examine(writer: Writer) -> list[Diagnosis]:
    if damage := integrity.file_problems(writer.connection):
        return [Diagnosis("database", "problem", f"{damage[0]}. {RESTORE}"), browser(writer.settings)]
    pages = [(version, page) for version in writer.versions() for page in writer.pages(version.id)]
    damaged = [page.url for _, page in pages if not _body_is_intact(writer, page)]
    with writer.transaction():
        index = [*fulltext.problems(writer.connection), *integrity.section_problems(writer.connection)]
    return [
        _diagnosis("database", _examples(damaged, "damaged page"), f"{count(len(pages), 'page')}, all whole"),
        _diagnosis("index", " ".join(index), "in step with the pages"),
        _files(writer, pages),
        browser(writer.settings),
        _model(writer),
    ]


def browser(settings: Settings) -> Diagnosis:
    if found := chromium.find_browser(settings.browser):
        return Diagnosis("browser", "ok", str(found))
    if settings.browser:
        return Diagnosis("browser", "problem", f"{settings.browser} is not a program. {chromium.ADVICE}")
    return Diagnosis("browser", "warning", f"None found; only sites built by script need one. {chromium.ADVICE}")


def folder(settings: Settings) -> list[Diagnosis]:
    warnings = [
        f"A packaged app uses an index of its own in {hidden}. Close the app, and move that folder away or into "
        f"the place of {settings.home}."
        for hidden in redirection.hidden_indexes(settings)
    ]
    if kind := shares.share_type(settings.home):
        risk = "where SQLite's write-ahead log can corrupt the index. Set DOCSPIDER_HOME to a local disk"
        warnings.append(f"{settings.home} is on a network share ({kind}), {risk}.")
    return [Diagnosis("folder", "warning", warning) for warning in warnings]


def network() -> list[Diagnosis]:
    advice = proxies.pac_advice("https://docs.example/")
    return [Diagnosis("proxy", "warning", f"If public sites cannot be reached: {advice}.")] if advice else []


def remove_orphan_files(writer: Writer) -> None:
    with writer.transaction():
        for path in _orphan_files(writer):
            writer.note_file(path)
    files.write_pending(writer)


def _model(writer: Writer) -> Diagnosis:
    if damage := embeddings.damage(writer, writer.settings):
        return Diagnosis("model", "problem", damage)
    healthy, state = embeddings.describe(writer, writer.settings)
    return Diagnosis("model", "ok" if healthy else "warning", state)


def _body_is_intact(writer: Writer, page: PageRow) -> bool:
    with contextlib.suppress(NotStoredError, StoreError):
        body, markdown = bodies.serialise(writer.fetched(page)), writer.markdown(page.id).encode()
        return (bodies.sha256(body), bodies.sha256(markdown)) == (page.body_hash, page.content_hash)
    return False


def _files(writer: Writer, pages: list[tuple[VersionRow, PageRow]]) -> Diagnosis:
    if encrypted():
        return Diagnosis("files", "ok", "none are written, because the index is encrypted")
    root = writer.settings.docs_dir
    wrong = [
        page.path
        for version, page in pages
        if bodies.sha256(_read(root / page.path)) != page.content_hash
        or _read(root / names.sidecar_of(page.path)) != files.sidecar(page, version)
    ]
    problems = _examples(wrong, "missing or altered file") + _examples(list(_orphan_files(writer)), "file of no page")
    return _diagnosis("files", problems, f"in step with the pages, in {root}")


def _orphan_files(writer: Writer) -> Iterator[str]:
    """Yield page files that belong to no stored page. Only the folders of stored versions are searched."""
    root = writer.settings.docs_dir
    for version in writer.versions():
        for sidecar in (root / names.version_folder(version.source, version.name)).rglob(f"*{names.SIDECAR}"):
            path = sidecar.relative_to(root).as_posix().removesuffix(names.SIDECAR) + ".md"
            if writer.page_by_path(path) is None:
                yield path


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _examples(items: list[str], noun: str) -> str:
    return f"{noun.capitalize()}: {items[0]}{f' and {len(items) - 1:,} more' * (len(items) > 1)}. " if items else ""


def _diagnosis(check: str, problems: str, otherwise: str) -> Diagnosis:
    return (
        Diagnosis(check, "problem", f"{problems.strip()} {REPAIR}") if problems else Diagnosis(check, "ok", otherwise)
    )
