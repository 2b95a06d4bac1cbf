"""Converting the stored bodies again, without the network."""

import asyncio
import contextlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from docspider import navigation
from docspider.crawling.analysis import Analysis
from docspider.crawling.start_page import SiteFacts
from docspider.crawling.worker_client import Worker
from docspider.errors import ConversionError, NotStoredError, StoreError
from docspider.navigation import template
from docspider.records import Fetched
from docspider.store import files, fulltext, locks, vectors
from docspider.store.content import Content
from docspider.store.rows import PageRow, VersionRow
from docspider.store.writer import Writer

BATCH = 50

Analyse = Callable[[Fetched, bytes], Analysis]


@dataclass
class Rebuilt:
    """The counts and failures of a reindex."""

    pages: int = 0
    changed: int = 0  # pages whose Markdown changed
    failed: dict[str, str] = field(default_factory=dict)  # address, file or busy source → cause


def reindex(writer: Writer, versions: Sequence[VersionRow], on_progress: Callable[[str, int, int], None]) -> Rebuilt:
    """Convert every stored page again. Pages stay searchable meanwhile, and one that fails keeps its old text."""
    rebuilt = Rebuilt()
    with writer.transaction():
        # first, because deleting from a corrupt full-text index would damage it further
        fulltext.rebuild(writer.connection)
    with _in_the_worker(writer.settings.section_words) as analyse:
        for version in versions:
            try:
                with locks.crawling(writer.settings, version.source):
                    _convert_version(writer, analyse, version, rebuilt, on_progress)
            except locks.BusyError:
                rebuilt.failed[version.source] = "skipped, since another process is crawling it. Try again later."
    with writer.transaction():
        vectors.collect_garbage(writer.connection)
    rebuilt.failed |= files.write_pending(writer)
    return rebuilt


@contextlib.contextmanager
def _in_the_worker(section_words: int) -> Iterator[Analyse]:
    """As in a crawl, a page that hangs or crashes its reader costs only that page."""
    with asyncio.Runner() as runner, contextlib.closing(Worker()) as worker:
        yield lambda fetched, site: runner.run(
            worker.call("analyse", fetched, site, section_words=section_words, offline=True)
        )


def _convert_version(
    writer: Writer,
    analyse: Analyse,
    version: VersionRow,
    rebuilt: Rebuilt,
    on_progress: Callable[[str, int, int], None],
) -> None:
    """Convert every page, learn the site's template from all of them, and convert again those that it touches."""

    def convert(pages: list[PageRow], profile: navigation.Profile) -> set[int]:
        done, site = set(), pickle.dumps((profile, version.config))
        for start in range(0, len(pages), BATCH):
            done |= _convert_batch(writer, analyse, site, pages[start : start + BATCH], rebuilt)
            on_progress(f"{version.source} {version.name}", min(start + BATCH, len(pages)), len(pages))
        return done

    facts, before = SiteFacts.from_json(writer.profile(version.id)), writer.pages(version.id)
    done = convert(before, facts.profile)
    traits = writer.traits(version.id)
    if (rules := template.learn(traits.values())) != facts.profile.template:
        facts = replace(facts, profile=replace(facts.profile, template=rules))
        with writer.transaction():
            writer.set_profile(version.id, facts.to_json())
        touched = {page_id for page_id in done if template.is_outdated(traits.get(page_id, b""), rules)}
        convert([page for page in writer.pages(version.id) if page.id in touched], facts.profile)
    hashes = {page.id: page.content_hash for page in writer.pages(version.id)}
    rebuilt.pages += len(done)
    rebuilt.changed += sum(hashes.get(page.id) != page.content_hash for page in before if page.id in done)
    with writer.transaction():
        fulltext.tidy(writer.connection)


def _convert_batch(writer: Writer, analyse: Analyse, site: bytes, pages: list[PageRow], rebuilt: Rebuilt) -> set[int]:
    """Returns the ids of the pages that were converted."""
    done = set()
    contents: dict[PageRow, Content | None] = {}
    for page in pages:
        try:
            analysis = analyse(writer.fetched(page), site)
            if analysis.content is None:
                raise ConversionError(analysis.reading.reason or "it has no content")
            contents[page] = analysis.content
        except ConversionError as error:
            rebuilt.failed[page.url] = str(error)
        except (NotStoredError, StoreError):
            rebuilt.failed[page.url] = "its stored body is damaged; the next crawl downloads it again"
            contents[page] = None
    with writer.transaction():
        for page, content in contents.items():
            if writer.page(page.id) != page:  # a fetch has stored a newer one meanwhile
                continue
            if content is None:
                writer.force_download(page)
                continue
            writer.reconvert_page(page, content)
            done.add(page.id)
    return done
