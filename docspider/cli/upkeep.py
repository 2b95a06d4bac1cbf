"""`reindex` and `doctor`."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from docspider import embeddings, versions
from docspider.cli.output import current_config, json_option, say, say_json
from docspider.config import Settings
from docspider.crawling import progress
from docspider.errors import NoIndexError, StoreError
from docspider.store.rows import VersionRow
from docspider.store.writer import Writer
from docspider.terminal import count

if TYPE_CHECKING:
    from docspider.maintenance.reindex import Rebuilt


@click.command("reindex")
@click.option("--source", help="Only this source.")
@click.option("--vectors", is_flag=True, help="Also embed unchanged sections again, in every source.")
@json_option
def reindex_command(source: str | None, vectors: bool, as_json: bool) -> None:
    """Rebuild Markdown, sections, the index, vectors and files from the stored pages, without crawling."""
    with _existing(current_config().settings) as writer:
        rows = versions.of_source(writer.versions(), source) if source else writer.versions()
        rebuilt = _rebuild(writer, rows, all_vectors=vectors)
    if as_json:
        say_json(dataclasses.asdict(rebuilt))
    else:
        say(f"Rebuilt {count(rebuilt.pages, 'page')}; the Markdown of {rebuilt.changed:,} changed.")
    click.get_current_context().exit(bool(rebuilt.failed))


@click.command("doctor")
@click.option("--repair", is_flag=True, help="Rebuild what derives from the stored pages, and replace a damaged model.")
@json_option
def doctor_command(repair: bool, as_json: bool) -> None:
    """Check the database, the index, the files, the browser and the model. Exits 1 if there is a problem."""
    from docspider.maintenance import doctor

    settings = current_config().settings
    try:
        with _existing(settings) as writer:
            if repair:
                _rebuild(writer, writer.versions(), repair=True)
                doctor.remove_orphan_files(writer)
            diagnoses = doctor.examine(writer)
    except (NoIndexError, StoreError) as error:
        state = "warning" if isinstance(error, NoIndexError) else "problem"
        detail = str(error).replace("Run `docspider doctor`.", doctor.RESTORE)
        diagnoses = [doctor.Diagnosis("database", state, detail), doctor.browser(settings)]
    diagnoses += doctor.folder(settings) + doctor.network()
    if as_json:
        say_json([dataclasses.asdict(diagnosis) for diagnosis in diagnoses])
    else:
        for diagnosis in diagnoses:
            say(f"{diagnosis.check:9}{diagnosis.state:9}{diagnosis.detail}")
    click.get_current_context().exit(any(diagnosis.state == "problem" for diagnosis in diagnoses))


def _existing(settings: Settings) -> Writer:
    if not settings.database.exists():
        raise NoIndexError.in_folder(settings.home)
    return Writer(settings)


def _rebuild(
    writer: Writer, rows: Sequence[VersionRow], *, repair: bool = False, all_vectors: bool = False
) -> "Rebuilt":
    from docspider.maintenance.reindex import reindex

    with progress.display() as display:
        # Vectors are never made anew with a model that is known to be damaged.
        if unmended := embeddings.mend(writer, display.step) if repair else "":
            say(unmended, err=True)
        else:
            embeddings.reset_if_model_changed(writer, always=all_vectors)
        rebuilt = reindex(writer, rows, display.step)
        note = embeddings.Backfill(writer.settings, on_progress=display.step).finish()
    for line in [*(f"{place}: {cause}" for place, cause in rebuilt.failed.items()), *filter(None, [note])]:
        say(line, err=True)
    return rebuilt
