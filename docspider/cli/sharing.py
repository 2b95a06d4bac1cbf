"""`manifest`, `export` and `import`."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from docspider import embeddings, versions
from docspider.cli.output import current_config, json_option, say, say_json, say_table
from docspider.embeddings import files as model_files
from docspider.embeddings.base import EmbeddingError
from docspider.errors import ConfigError, UnknownSourceError
from docspider.sharing.manifest import json_ld, manifest
from docspider.store import files, vectors
from docspider.store.connection import encrypted
from docspider.store.reader import Index
from docspider.store.rows import VersionRow
from docspider.store.writer import Writer
from docspider.terminal import byte_size, count

if TYPE_CHECKING:
    from docspider.sharing.merging import Merged


@click.command("manifest")
@click.option("--source", metavar="NAME[@VERSION]", help="Only this source.")
@json_option
@click.option("--json-ld", "as_json_ld", is_flag=True, help="Print JSON-LD in schema.org's terms.")
def manifest_command(source: str | None, as_json: bool, as_json_ld: bool) -> None:
    """List every page with the SHA-256 of its Markdown and its number of sections."""
    with Index(current_config().settings.database).snapshot() as snapshot:
        listing = manifest(snapshot, _chosen(snapshot.versions(), source) if source else snapshot.versions())
    if as_json or as_json_ld:
        say_json(json_ld(listing) if as_json_ld else listing)
        return
    rows = (
        (page["metadata"]["source"], page["metadata"]["version"], page["sha256"][:12], page["chunks"], page["url"])
        for page in listing["sources"]
    )
    say_table(("Source", "Version", "SHA-256", "Sections", "Page"), rows)
    pages, sections, size = listing["stats"].values()
    say(f"\n{count(pages, 'page')}, {count(sections, 'section')}, {byte_size(size)}")


@click.command("export")
@click.argument("target", metavar="SOURCE[@VERSION]")
@click.option("--output", "-o", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The pack's file.")
@json_option
def export_command(target: str, output: Path, as_json: bool) -> None:
    """Write a source, or one of its versions, to one self-contained pack. With DOCSPIDER_KEY set, it is encrypted."""
    from docspider.sharing.exporting import export

    database = current_config().settings.database
    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise ConfigError("--output must name a file, such as docs.pack.")
    if str(output.resolve()).startswith(str(database.resolve())):
        raise ConfigError(f"--output {output} would overwrite the index. Name another file.")
    with Index(database).snapshot() as snapshot:
        rows = _chosen(snapshot.versions(), target)
        export(snapshot, rows, output)
    names, pages, size = [row.name for row in rows], sum(row.pages for row in rows), output.stat().st_size
    if as_json:
        about = {"source": rows[0].source, "versions": names, "pages": pages, "encrypted": encrypted()}
        say_json({"path": str(output.absolute()), "size_bytes": size, **about})
    else:
        about_file = f"{count(pages, 'page')}, {byte_size(size)}{', encrypted' if encrypted() else ''}"
        say(f"Wrote {rows[0].source} {', '.join(names)} to {output} ({about_file}).")


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="FILE...", type=click.Path(exists=True, path_type=Path))
@click.option("--force", is_flag=True, help="Replace a version even if it is newer here, or from another site.")
@json_option
def import_command(paths: tuple[Path, ...], force: bool, as_json: bool) -> None:
    """Verify packs, then merge each into the index, whole or not at all. It needs no network."""
    from docspider.sharing.merging import merge
    from docspider.sharing.pack import Pack, explain_refusal

    config, packs = current_config(), {}
    with contextlib.ExitStack() as stack:
        for path in dict.fromkeys(paths):
            with explain_refusal(path):
                packs[path] = Pack(stack.enter_context(path.open("rb")), config.settings)
                packs[path].verify()
        writer = stack.enter_context(Writer(config.settings))
        merged = merge(packs, writer, config, force=force)
        stuck = files.write_pending(writer)
        _take_cached_model(writer)
        semantic, state = embeddings.describe(writer, config.settings)
    for version in merged:
        _tell(version, as_json=as_json)
    if as_json:
        say_json({"sources": [dataclasses.asdict(version) for version in merged]})
    if not semantic:
        say(f"Semantic search: {state.replace('`docspider crawl`', '`docspider reindex`')}", err=True)
    for name, cause in stuck.items():
        say(f"{name} could not be written: {cause}. The page is searchable; the next import tries again.", err=True)
    click.get_current_context().exit(bool(stuck))


def _take_cached_model(writer: Writer) -> None:
    """Install the model if this machine has it cached, since imported vectors are useless without it."""
    if vectors.model(writer.connection) and not writer.settings.embeddings_url:
        with contextlib.suppress(EmbeddingError):  # `describe` says that it is missing
            model_files.install(writer.settings, lambda *_: None, download=False)


def _chosen(rows: Sequence[VersionRow], target: str) -> list[VersionRow]:
    name, at, version = target.partition("@")
    own = versions.of_source(rows, name)
    wanted = versions.matching([row.name for row in own], version) if at else [row.name for row in own]
    if not wanted:
        known = ", ".join(row.name for row in own)
        raise UnknownSourceError(f"{own[0].source} has no version {version!r}. It has {known}.")
    return [row for row in own if row.name in wanted]


def _tell(merged: "Merged", *, as_json: bool) -> None:
    label = f"{merged.source} {merged.version}"
    changes = ((getattr(merged, what), what) for what in ("added", "changed", "unchanged", "removed"))
    said = f"skipped: {merged.skipped}" if merged.skipped else ", ".join(f"{n:,} {what}" for n, what in changes if n)
    if not as_json:
        say(f"{label}: {count(merged.pages, 'page')} ({said or 'nothing to do'})")
    if merged.vectors_left:
        say(f"{label}: the pack's vectors were left out, as they are from {merged.vectors_left}.", err=True)
