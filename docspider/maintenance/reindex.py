"""Converting the stored bodies again, without the network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from docspider import navigation
from docspider.crawling.start_page import SiteFacts
from docspider.errors import ConversionError, NotStoredError, StoreError
from docspider.store import files, fulltext, locks, vectors
from docspider.store.content import Content
from docspider.store.rows import PageRow, VersionRow
from docspider.store.writer import Writer

BATCH = 50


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
    for version in versions:
        try:
            with locks.crawling(writer.settings, version.source):
                profile = SiteFacts.from_json(writer.profile(version.id)).profile
                pages = writer.pages(version.id)
                for start in range(0, len(pages), BATCH):
                    _convert_batch(writer, version, profile, pages[start : start + BATCH], rebuilt)
                    on_progress(f"{version.source} {version.name}", min(start + BATCH, len(pages)), len(pages))
                with writer.transaction():
                    fulltext.tidy(writer.connection)
        except locks.BusyError:
            rebuilt.failed[version.source] = "skipped, since another process is crawling it. Try again later."
    with writer.transaction():
        vectors.collect_garbage(writer.connection)
    rebuilt.failed |= files.write_pending(writer)
    return rebuilt


def _convert_batch(
    writer: Writer, version: VersionRow, profile: navigation.Profile, pages: list[PageRow], rebuilt: Rebuilt
) -> None:
    contents: dict[PageRow, Content | None] = {}
    for page in pages:
        try:
            fetched = writer.fetched(page)
            reading = navigation.read(
                fetched, profile, version.config, section_words=writer.settings.section_words, offline=True
            )
            if reading.document is None:
                raise ConversionError(reading.reason or "it has no content")
            contents[page] = Content.of(fetched, reading.document)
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
            rebuilt.pages += 1
            rebuilt.changed += content.content_hash != page.content_hash
