"""Erases the pages that an earlier run should not have stored, leaving no copy of them anywhere."""

from pathlib import PurePosixPath

from docspider.crawling.report import Report
from docspider.crawling.run import Run
from docspider.errors import StoreError
from docspider.navigation.mount import Mount
from docspider.sources.safety import Safety, is_secret
from docspider.store import retention
from docspider.store.rows import VersionRow
from docspider.terminal import count


def erase_unsafe(run: Run, report: Report, version: VersionRow, mount: Mount, old_mount: Mount, safety: Safety) -> int:
    """Returns how many pages were erased. Call it before the crawl opens its undo point, which would keep them."""

    def is_unsafe(url: str) -> bool:
        """This tree's rules say nothing about a page that came from another folder, so only its name counts."""
        if path := mount.path_of(url):
            return safety.withholds(path)
        return is_secret(PurePosixPath(old_mount.path_of(url)))

    writer = run.writer
    unsafe = [page for page in writer.pages(version.id) if is_unsafe(page.url)]
    if not unsafe:
        return 0
    with writer.transaction():
        retention.expire(writer, version.id, unsafe)
    run.write_files()
    report.notes.append(f"Erased for good: {count(len(unsafe), 'secret, ignored or installed file')}.")
    try:
        is_purged = retention.purge_deleted_text(writer)
    except StoreError:
        is_purged = False
    if not is_purged:
        report.warn("Erased text may stay in the database's file until `docspider prune` has run.")
    return len(unsafe)
