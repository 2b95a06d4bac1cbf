"""Storing local files."""

import math
import os
import time
from collections.abc import Iterator
from email.utils import formatdate
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from docspider import urls
from docspider.config.model import UNVERSIONED
from docspider.crawling import conclusion, evidence
from docspider.crawling.jobs import Job
from docspider.crawling.ownership import refuse_merger
from docspider.crawling.report import Report
from docspider.crawling.session import Session
from docspider.crawling.visitor import judge
from docspider.errors import ConversionError
from docspider.globs import fixed_part, matching_files
from docspider.items import PageItem
from docspider.records import Fetched
from docspider.spiders.site import visitor_for
from docspider.store import bodies, files, names
from docspider.store.rows import PageRow

_TYPES = dict.fromkeys((".md", ".markdown", ".mdx", ".mdc"), "text/markdown") | dict.fromkeys(
    (".html", ".htm", ".xhtml"), "text/html"
)


class FilesCrawl:
    def __init__(self, session: Session, job: Job, report: Report) -> None:
        self._session, self._job, self._report = session, job, report
        self._assembler = visitor_for(session, job, report).assembler
        self._folder = fixed_part(job.source.url)

    async def run(self) -> None:
        session, source, report = self._session, self._job.source, self._report
        writer = session.writer
        paths = list(self._wanted())
        name = source.version or UNVERSIONED
        refuse_merger(session, self._job, name)
        earlier = writer.version_named(source.name, name)
        if not paths and not (earlier and earlier.config.url == source.url):
            report.error = f"No file to load matches {source.url}. Check the folder; `**` stands for any subfolders."
            return
        with writer.transaction():
            self._version = writer.put_version(source, name, remembered=self._job.remembered)
            self._crawl_id = writer.begin_crawl(self._version.id)
        report.version, report.total = self._version.name, len(paths)
        stored = {page.url: page for page in writer.pages(self._version.id)}
        emptied = []
        for path in paths:
            page = stored.get(path.as_uri())
            try:
                if not await self._load(path, page) and page:
                    emptied.append(page)
            except (OSError, ConversionError) as error:
                report.failed[str(path)] = getattr(error, "strerror", None) or str(error)
                report.kept += page is not None
            report.done += 1
        await session.checkpoint()
        gone = emptied + self._gone(stored, paths)
        with writer.transaction():
            if gone and not self._folder.is_dir() and not self._job.allow_removals:
                report.error = f"{self._folder} is missing, so its pages were kept. Use --allow-removals to drop them."
            elif evidence.too_many(len(gone), len(stored)) and not self._job.allow_removals:
                report.error = evidence.refusal(len(gone), len(stored))
            else:
                for page in gone:
                    writer.remove_page(page, crawl_id=self._crawl_id)
                writer.set_crawled(self._version.id, time.time())
            files.note_missing(writer, writer.pages(self._version.id))
            conclusion.record(session, report, self._version.id, self._crawl_id)
        files.write_pending(writer, session.unwritten)

    def _gone(self, stored: dict[str, PageRow], paths: list[Path]) -> list[PageRow]:
        """Deleted, now excluded, or renamed in letter case alone, which Windows and macOS would still find."""
        found = {path.as_uri() for path in paths}
        excluded = (Path(path).as_uri() for path in self._report.skipped.get("excluded", ()))
        replaced = {url.lower() for url in (*found, *excluded)}
        return [page for url, page in stored.items() if url not in found and (url.lower() in replaced or _deleted(url))]

    def _wanted(self) -> Iterator[Path]:
        settings, source, skipped = self._session.settings, self._job.source, self._report.skipped
        own = [settings.docs_dir.resolve(), settings.home.resolve() / "locks"]
        root = Path(source.root).resolve() if source.root else None
        for path in matching_files(source.url):
            real = path.resolve()
            if root and not real.is_relative_to(root):
                skipped["outside the root"].append(str(path))
            elif any(map(real.is_relative_to, own)) or _is_own_output(real, settings.database):
                skipped["docspider's own output"].append(str(path))
            elif any(urls.matches(path.as_posix(), pattern) for pattern in source.exclude):
                skipped["excluded"].append(str(path))
            else:
                yield path

    async def _load(self, path: Path, page: PageRow | None) -> bool:
        """Whether the file holds a page."""
        status, url = path.stat(), path.as_uri()
        if status.st_size > (limit := self._session.settings.max_page_size):
            raise ConversionError(f"it is larger than max_page_size, {limit:,} bytes")
        fetched = Fetched(url, path.read_bytes(), _TYPES.get(path.suffix.lower(), "text/plain"))
        if page and not self._job.force and page.body_hash == bodies.sha256(bodies.serialise(fetched)):
            self._report.unchanged += 1
            return True
        answer = judge(await self._assembler.analyse(fetched))
        if answer.content is None:
            reason = "binary" if answer.visit.outcome == "skipped" else answer.visit.detail or "empty"
            self._report.skipped[reason].append(str(path))
            return False
        item = PageItem(
            version=self._version,
            visit=answer.visit,
            url=url,
            content=answer.content,
            fetched_at=answer.visit.visited_at,
            ttl=math.inf,
            last_modified=formatdate(status.st_mtime, usegmt=True),
            base=self._folder.as_uri().rstrip("/") + "/",
            crawl_id=self._crawl_id,
        )
        await self._session.items.put(item)
        return True


def _is_own_output(path: Path, database: Path) -> bool:
    """Also that of another data folder, which its sidecar gives away."""
    if path.name.startswith(database.name) and path.parent == database.parent.resolve():
        return True
    if not path.name.endswith((".md", names.SIDECAR)):
        return False
    sidecar = Path(names.sidecar_of(str(path))) if path.suffix == ".md" else path
    return os.path.isfile(sidecar) and b'"content_hash": "sha256:' in sidecar.read_bytes()  # noqa: PTH113


def _deleted(url: str) -> bool:
    parts = urlsplit(url)
    if parts.scheme != "file":
        return False
    try:
        Path(url2pathname(f"//{parts.netloc}{parts.path}" if parts.netloc else parts.path)).stat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:  # such as a folder that cannot be entered just now
        pass
    return False
