"""Local files that match a pattern."""

import dataclasses
import math
import os
import time
from collections.abc import Iterator
from email.utils import formatdate
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from docspider import urls
from docspider.config.model import UNVERSIONED, Source
from docspider.crawling import removal
from docspider.crawling.fetch import answer_of
from docspider.crawling.update import Update
from docspider.errors import ConversionError
from docspider.globs import fixed_part, matching_files
from docspider.navigation.scope import NO_CONTENT, NOT_A_PAGE
from docspider.records import Fetched
from docspider.sources.base import SourceKind
from docspider.store import files, names
from docspider.store.rows import PageRow, VersionRow


class FilesKind(SourceKind):
    """Loads the files that are new or changed, and drops the pages of those that are gone."""

    is_remote = False

    @classmethod
    def address(cls, typed: str) -> str:
        return typed

    @classmethod
    def name_parts(cls, source: Source) -> list[str]:
        *above, own = [urls.slug(part) for part in fixed_part(source.url).parts]
        return [own or "files", *filter(None, reversed(above))]

    @classmethod
    def in_pack(cls, source: Source) -> dict[str, Any]:
        """Local files travel as pages that have no place to be read from again."""
        return {"kind": "pages", "url": _folder_address(source)}

    @classmethod
    def confirmed_at(cls, page: PageRow, version: VersionRow) -> float:
        """Loading a folder confirms its unchanged files without storing them again."""
        return max(page.fetched_at, version.crawled_at) if page.url.startswith("file:") else page.fetched_at

    def is_same_doc_set(self, row: VersionRow, start: str) -> bool:
        return True

    async def crawl(self) -> None:
        source, report, writer = self.source, self.report, self.writer
        paths, name, report.noun = list(self._wanted()), source.version or UNVERSIONED, "file"
        self.claim(name)
        earlier = writer.version_named(source.name, name)
        if not paths and not (earlier and earlier.config.url == source.url):
            report.error = f"No file to load matches {source.url}. Check the folder; `**` stands for any subfolders."
            return
        with writer.transaction():
            version = writer.put_version(source, name, remembered=self.job.remembered)
            update = Update(self.fetcher, version, _folder_address(source))
        report.total, stored = len(paths), {page.url: page for page in writer.pages(version.id)}
        emptied = []
        for path in paths:
            page = stored.get(path.as_uri())
            try:
                if not await self._load(path, page, update) and page:
                    emptied.append(page)
            except (OSError, ConversionError) as error:
                report.failed[str(path)] = getattr(error, "strerror", None) or str(error)
                report.kept += page is not None
            report.done += 1
        await update.wait_until_stored()
        gone, folder = emptied + self._gone(stored, paths), fixed_part(source.url)
        with writer.transaction():
            if gone and not self.job.allow_removals:
                missing = f"{folder} is missing, so its pages were kept. Use --allow-removals to drop them."
                report.error = report.error or (
                    removal.why_too_many(len(gone), len(stored)) if folder.is_dir() else missing
                )
            if not report.error:
                for page in gone:
                    writer.remove_page(page, crawl_id=update.crawl_id)
                writer.set_crawled(version.id, time.time())
            files.note_missing(writer, writer.pages(version.id))
            update.end()
        self.run.write_files()

    def _gone(self, stored: dict[str, PageRow], paths: list[Path]) -> list[PageRow]:
        """Deleted, now excluded, or renamed in letter case alone, which Windows and macOS would still find."""
        found = {path.as_uri() for path in paths}
        excluded = (Path(path).as_uri() for path in self.report.skipped.get("excluded", ()))
        replaced = {url.lower() for url in (*found, *excluded)}
        return [page for url, page in stored.items() if url not in found and (url.lower() in replaced or _deleted(url))]

    def _wanted(self) -> Iterator[Path]:
        settings, source, skipped = self.run.settings, self.source, self.report.skipped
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

    async def _load(self, path: Path, page: PageRow | None, update: Update) -> bool:
        """Whether the file holds a page."""
        status, url = path.stat(), path.as_uri()
        if status.st_size > (limit := self.run.settings.max_page_size):
            raise ConversionError(f"it is larger than max_page_size, {limit:,} bytes")
        place = path.relative_to(fixed_part(self.source.url)).as_posix()
        fetched, assembler = Fetched(url, path.read_bytes(), "", path=place), self.fetcher.assembler
        if page and not self.job.force and assembler.is_unchanged(page, fetched, self._needed):
            self.report.unchanged += 1
            return True
        answer = answer_of(await assembler.assemble_file(fetched, self._needed))
        if answer.content is None:
            reason = {NOT_A_PAGE: "binary", NO_CONTENT: "empty", "": "empty"}.get(
                answer.visit.detail, answer.visit.detail
            )
            self.report.skipped[reason].append(str(path))
            return False
        answer = dataclasses.replace(answer, last_modified=formatdate(status.st_mtime, usegmt=True))
        await update.send(answer, at=time.time(), ttl=math.inf)
        return True

    def _needed(self, place: str) -> bytes:
        """A file that a page includes; empty if it is not in the folder, or a link leads out of it."""
        folder = fixed_part(self.source.url).resolve()
        real = (folder / place).resolve()
        if not (real.is_relative_to(folder) and real.is_relative_to(Path(self.source.root or folder).resolve())):
            return b""
        if not os.path.isfile(real):  # noqa: PTH113 (unlike `Path.is_file`, this takes any name)
            return b""
        with real.open("rb") as stream:
            return stream.read(self.run.settings.max_page_size + 1)


def _folder_address(source: Source) -> str:
    return fixed_part(source.url).as_uri().rstrip("/") + "/"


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
