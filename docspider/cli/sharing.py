"""`manifest`, `export` and `import`."""

import contextlib
import dataclasses
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from docspider import embeddings, urls, versions
from docspider.cli import options
from docspider.cli.output import current_config, json_option, say, say_json, say_table
from docspider.config import Config
from docspider.crawling import progress
from docspider.errors import ConfigError, NoIndexError, UnknownSourceError
from docspider.sharing.manifest import json_ld, manifest
from docspider.store import files, names
from docspider.store.connection import encrypted
from docspider.store.reader import Index, Queries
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
@click.argument("target", metavar="[SOURCE[@VERSION]]", required=False)
@click.option("--all", "everything", is_flag=True, help="Write every source, each to NAME.pack.")
@click.option(
    "--output", "-o", required=True, type=click.Path(path_type=Path), help="The pack's file; with --all, a folder."
)
@json_option
def export_command(target: str | None, everything: bool, output: Path, as_json: bool) -> None:
    """Write a source, or one of its versions, to one self-contained pack. With DOCSPIDER_KEY set, it is encrypted."""
    database = current_config().settings.database
    if bool(target) == everything:
        raise ConfigError("Name one source, or give --all.")
    if everything and (str(output) == "-" or output.suffix == ".pack" or (output.exists() and not output.is_dir())):
        raise ConfigError("With --all, --output must name a folder, since each source gets a pack of its own.")
    if target and (str(output) == "-" or (output.exists() and not output.is_file())):
        raise ConfigError("--output must name a file, such as docs.pack.")
    if str(output.resolve()).startswith(str(database.resolve())):
        raise ConfigError(f"--output {output} would overwrite the index. Name another file.")
    with Index(database).snapshot() as snapshot:
        rows = snapshot.versions()
        if target:
            written = _export(snapshot, _chosen(rows, target), output, quietly=as_json)
        elif rows:
            paths = {row.source: output / f"{names.safe_name(row.source)}.pack" for row in rows}
            packs = [_export(snapshot, _chosen(rows, name), path, quietly=as_json) for name, path in paths.items()]
            written = {"packs": packs}
        else:
            raise NoIndexError.in_folder(database.parent)
    if as_json:
        say_json(written)


def _export(snapshot: Queries, rows: Sequence[VersionRow], path: Path, *, quietly: bool) -> dict[str, Any]:
    from docspider.sharing.exporting import export
    from docspider.sources import in_pack

    export(snapshot, rows, path, in_pack)
    taken, pages, size = [row.name for row in rows], sum(row.pages for row in rows), path.stat().st_size
    if not quietly:
        about_file = f"{count(pages, 'page')}, {byte_size(size)}{', encrypted' if encrypted() else ''}"
        say(f"Wrote {rows[0].source} {', '.join(taken)} to {path} ({about_file}).")
    about = {"source": rows[0].source, "versions": taken, "pages": pages, "encrypted": encrypted()}
    return {"path": str(path.absolute()), "size_bytes": size, **about}


@click.command("import")
@click.argument("given", nargs=-1, required=True, metavar="FILE|URL...")
@click.option("--force", is_flag=True, help="Replace a version even if it is newer here, or from another site.")
@options.flags("allow_http")
@json_option
def import_command(given: tuple[str, ...], force: bool, allow_http: bool | None, as_json: bool) -> None:
    """Verify packs, then merge each into the index, whole or not at all. It also gets the embedding model."""
    from docspider.sharing.merging import Terms, merge
    from docspider.sharing.pack import Pack, explain_refusal
    from docspider.sources import in_pack

    config, packs = current_config(), {}
    paths = [Path(place) for place in dict.fromkeys(given) if not urls.is_web(place)]
    if missing := next((path for path in paths if not os.path.exists(path)), None):  # noqa: PTH110 (never raises)
        raise ConfigError(f"{missing} does not exist. Give a pack's file, or its address with https://.")
    with contextlib.ExitStack() as stack:
        downloaded = _download(config, [place for place in given if urls.is_web(place)], allow_http=bool(allow_http))
        for place in [*map(str, paths), *downloaded]:
            with explain_refusal(place):
                file = downloaded.get(place) or stack.enter_context(Path(place).open("rb"))
                packs[place] = Pack.verified(file, config.settings)
        writer = stack.enter_context(Writer(config.settings))
        merged = merge(packs, writer, Terms(config, in_pack, force=force))
        stuck = files.write_pending(writer)
        for version in merged:
            _tell(version, as_json=as_json)
        with progress.display() as display:
            problem = embeddings.Backfill(config.settings, on_progress=display.step).finish()
        semantic, state = embeddings.describe(writer, config.settings)
    if as_json:
        say_json({"sources": [dataclasses.asdict(version) for version in merged]})
    if problem or not semantic:
        say(f"Semantic search: {(problem or state).replace('next crawl', 'next import')}", err=True)
    for name, cause in stuck.items():
        say(f"{name} could not be written: {cause}. The page is searchable; the next import tries again.", err=True)
    click.get_current_context().exit(bool(stuck))


def _download(config: Config, addresses: Sequence[str], *, allow_http: bool) -> dict[str, BinaryIO]:
    """The packs by their addresses, without any secret in those. A `[[source]]` lends its own address its settings."""
    if not addresses:
        return {}
    from docspider.commands.crawl import download_packs
    from docspider.sources.plan import Planner

    with contextlib.closing(Planner(config)) as planner:
        flags = {"allow_http": True} if allow_http else {}
        sources = [planner.new(address, "pack", flags).source for address in dict.fromkeys(addresses)]
    return {source.url: io.BytesIO(body) for source, body in zip(sources, download_packs(config, sources), strict=True)}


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
        say(f"{label}: {merged.vectors_warning()}", err=True)
