"""Brings a version in step with a tree of files. Folders, zip files and repositories all load this way."""

import dataclasses
import functools
import math
import re
import time
from abc import abstractmethod
from collections import Counter
from pathlib import Path
from typing import Any

from docspider.config import Source, places
from docspider.config.tables import checked_value
from docspider.crawling import relearning, removal
from docspider.crawling.fetch import answer_of
from docspider.crawling.report import Report
from docspider.crawling.run import Job, Run
from docspider.crawling.start_page import SiteFacts, reading_rules
from docspider.crawling.update import DROPPED, VersionUpdate
from docspider.errors import ConversionError
from docspider.navigation import Profile, template
from docspider.navigation.mount import Mount
from docspider.navigation.scope import JUNK, NO_CONTENT, NOT_A_PAGE
from docspider.readers import HTML
from docspider.records import Fetched, MenuEntry
from docspider.sources import contents
from docspider.sources.base import SourceKind
from docspider.sources.erasing import erase_unsafe
from docspider.sources.safety import SECRET, Safety
from docspider.sources.selection import Selection
from docspider.sources.trees import FileTree
from docspider.store import files, visits
from docspider.store.rows import PageRow, VersionRow, due
from docspider.terminal import count

_MOST_LINK_TARGETS = 10_000  # their list goes to the worker with every file
_PROJECT_FILES = ("pyproject.toml", "setup.py", "package.json", "pom.xml", "build.gradle", "go.mod", "Cargo.toml")
_PRINTED = "PDF that is named like a page beside it; `include` takes it"
_REASONS = {NOT_A_PAGE: "binary", NO_CONTENT: "empty", "": "empty"}


class TreeKind(SourceKind):
    """Converts the files that are new or changed, and drops the pages of those that are gone."""

    is_remote = False

    def __init__(self, run: Run, job: Job, report: Report) -> None:
        super().__init__(run, job, report)
        self._rules, report.noun = reading_rules(self.source, run.settings), "file"

    @property
    def has_ttl(self) -> bool:
        """Whether a crawl waits until the files are due. Local ones are looked at every time."""
        return False

    @classmethod
    def address(cls, typed: str) -> str:
        return str(checked_value(typed, places.place(Path.cwd()), "The address"))

    @classmethod
    @abstractmethod
    def link(cls, source: Source) -> str:
        """The address that the source's files are cited by, with `{path}` in it."""

    @classmethod
    def in_pack(cls, source: Source) -> dict[str, Any]:
        """Files travel as pages that have no place to be read from again."""
        return {"kind": "pages", "url": Mount(cls.link(source)).cite("")}

    @classmethod
    def confirmed_at(cls, page: PageRow, version: VersionRow) -> float:
        """Loading a local tree confirms its unchanged files without storing them again."""
        is_local = page.url.startswith("file:") or (page.via == "crawl" and page.ttl == math.inf)
        return max(page.fetched_at, version.crawled_at) if is_local else page.fetched_at

    def choose(self, tree: FileTree, safety: Safety) -> list[str]:
        """The paths of the files to store."""
        paths = sorted(path for path in tree.paths() if not safety.why_not(path))
        selection = Selection(self.source, paths, tree.peek, is_project=self.is_project(tree))
        pages = selection.pages()
        for path in selection.printed:
            self.report.skipped[_PRINTED].append(self.label(path))
        return pages

    def is_project(self, tree: FileTree) -> bool:
        return any(map(tree.has, _PROJECT_FILES))

    def safety(self, tree: FileTree) -> Safety:
        return Safety(tree, (*self.source.include, *self.source.scope))

    def gone(self, unlisted: list[PageRow], mount: Mount) -> list[PageRow]:
        """Of the stored pages that this crawl did not list, those to remove."""
        return [page for page in unlisted if page.via == "crawl" or mount.path_of(page.url)]

    def label(self, path: str) -> str:
        """How the report names a file."""
        return path

    def is_settled(self, version: VersionRow) -> bool:
        """Whether a version's last crawl went well, and was made with the settings of this one."""
        facts = SiteFacts.from_json(self.writer.profile(version.id))
        is_same = version.config == dataclasses.replace(self.source, changes="") and facts.converted_with == self._rules
        last = next(self.writer.crawls(version.id), None)
        went_well = version.crawled_at >= version.started_at and (last is None or bool(last.report.get("ok")))
        return is_same and went_well and not self.job.force

    def is_fresh(self, version: VersionRow | None) -> bool:
        """Whether nothing is due. If so, this completes the report."""
        if version is None or self.job.refresh or not self.is_settled(version):
            return False
        pages = [page for page in self.writer.pages(version.id) if page.via != "fetch" and page.ttl != math.inf]
        if not pages or any(due(page.fetched_at, page.ttl, time.time()) for page in pages):
            return False
        self.report.version, self.report.cached = version.name, version.pages
        self.report.count(self.writer, version.id)
        self.report.limits += filter(None, [version.incomplete])
        return True

    def confirm(self, version: VersionRow) -> None:
        """Record that the whole tree is as it was."""
        writer, mount = self.writer, SiteFacts.from_json(self.writer.profile(version.id)).profile.scope.mount
        with writer.transaction():
            update = VersionUpdate(
                self.fetcher, writer.put_version(self.source, version.name, remembered=self.job.remembered)
            )
            for page in writer.pages(version.id):
                if mount.path_of(page.url):
                    self._confirm(page)
                    self.report.unchanged += 1
            self.report.limits += filter(None, [version.incomplete])
            writer.set_crawled(version.id, time.time())
            files.note_missing(writer, writer.pages(version.id))
            update.end()
        self.run.write_files()

    async def load(self, tree: FileTree, name: str, link: str, *, revision: str = "") -> None:
        """Store a tree as the version `name`. `revision` identifies its content, as a commit's id does."""
        source, report, writer = self.source, self.report, self.writer
        self.claim(name)
        self._tree, self._safety = tree, self.safety(tree)
        paths, earlier = self.choose(tree, self._safety), writer.version_named(source.name, name)
        if not paths and not (earlier and earlier.config.url == source.url):
            report.error = self.why_empty()
            return
        before = SiteFacts.from_json(writer.profile(earlier.id) if earlier else "")
        old_mount = Mount(before.profile.scope.link or link)  # the first release stored no link
        erased = erase_unsafe(self.run, report, earlier, Mount(link), old_mount, self._safety) if earlier else 0
        paths, profile = await self._profile(paths, link, before.profile)
        taken = self.within_limit(paths)
        facts = SiteFacts(profile=profile, converted_with=before.converted_with)
        with writer.transaction():
            version = writer.put_version(source, name, remembered=self.job.remembered, title=profile.title)
            writer.set_profile(version.id, facts.to_json())
            update = VersionUpdate(self.fetcher, version, profile.scope.mount.base)
        report.total, stored = len(taken), {page.url: page for page in writer.pages(version.id)}
        unlisted = dict(stored)
        listed = {path: unlisted.pop(profile.scope.mount.cite(path), None) for path in paths}
        emptied = await self._load_files({path: listed[path] for path in taken}, update, before)
        # A page is stored under its new address before its old one is dropped, and the two may share a key.
        left = [page for page in writer.pages(version.id) if page.url in unlisted]
        gone = self.gone(left, old_mount)
        lost = len(emptied) + sum(old_mount.path_of(page.url) not in listed for page in gone)  # the others have moved
        if lost and not self.job.allow_removals:
            report.error = report.error or self.why_kept(lost, len(stored))
        with writer.transaction():
            for page in () if report.error else emptied + gone:
                writer.remove_page(page, crawl_id=update.crawl_id)
        if erased or writer.count_changes(update.crawl_id) or not update.follows_a_success:
            await self._learn_template(version)
        facts = SiteFacts(profile=self.fetcher.assembler.profile, validators=revision, converted_with=self._rules)
        self._finish(update, facts)
        report.removed += erased  # the history keeps no trace of them

    def why_empty(self) -> str:
        step = "Check scope and include" if self.source.scope or self.source.include else "Name its files with include"
        return f"No documentation was found in {self.source.url}. {step}."

    def why_kept(self, removals: int, stored: int) -> str:
        """Why no page is removed; empty if they may be."""
        return removal.why_too_many(removals, stored)

    def within_limit(self, paths: list[str]) -> list[str]:
        if len(paths) > (most := self.source.max_pages):
            self.report.limits.append(f"max_pages = {most} left out {count(len(paths) - most, 'file')}. Raise it.")
        return sorted(paths, key=lambda path: path.count("/"))[:most] if len(paths) > most else paths

    async def _profile(self, paths: list[str], link: str, before: Profile) -> tuple[list[str], Profile]:
        """A built HTML manual is profiled like a site, which shows its indexes and source listings to be no pages."""
        mount, profile = Mount(link), Profile()
        if start := self.start_page(paths):
            url, root = mount.made_up(start), mount.made_up("")
            source = dataclasses.replace(self.source, url=url, scope=(root,), include=(), exclude=(), render="never")
            profile = await self.run.worker.call("profile_site", Fetched(url, self._tree.peek(start)), source)
            self.report.generator = profile.generator
            for path in () if self.source.include else paths[:]:
                if (reason := profile.scope.rejects(mount.made_up(path))) in JUNK:
                    self.report.skipped[reason].append(self.label(path))
                    paths.remove(path)
        scope = dataclasses.replace(
            profile.scope, link=link, files=tuple(paths) if len(paths) <= _MOST_LINK_TARGETS else ()
        )
        profile = self.fetcher.assembler.profile = dataclasses.replace(profile, scope=scope, template=before.template)
        return paths, profile

    def start_page(self, paths: list[str]) -> str:
        """The front page, if the files are a built HTML manual."""
        html = [path for path in paths if path.lower().endswith(HTML.suffixes)]
        fronts = [path for path in html if re.search(r"(^|/)(index|default)\.\w+$", path, re.IGNORECASE)]
        first = min(fronts or html, key=lambda path: path.count("/"), default="")
        return first if 2 * len(html) > len(paths) else ""

    async def _load_files(
        self, listed: dict[str, PageRow | None], update: VersionUpdate, before: SiteFacts
    ) -> list[PageRow]:
        """Returns the stored pages whose files no longer hold one."""
        report, emptied, loaded = self.report, list[PageRow](), 0
        again = self.job.force or before.converted_with != self._rules
        for path, page in listed.items():
            try:
                if reason := await self._load_file(path, None if again else page, update):
                    report.skipped[reason].append(self.label(path))
                    emptied += filter(None, [page])
                else:
                    loaded += 1
            except (OSError, ConversionError) as error:
                report.failed[self.label(path)] = getattr(error, "strerror", None) or str(error)
                report.kept += page is not None
            report.done += 1
        await update.wait_until_stored()
        changes = sum(self.writer.count_changes(update.crawl_id).values())
        report.unchanged = loaded - changes - len(report.skipped.get(DROPPED, ()))
        return emptied

    async def _load_file(self, path: str, page: PageRow | None, update: VersionUpdate) -> str:
        """Returns why the file holds no page; empty if it holds one."""
        assembler, body = self.fetcher.assembler, self._tree.read(path)
        if self._safety.holds_key(path, body):
            return SECRET
        fetched = Fetched(assembler.profile.scope.mount.cite(path), body, "", path=path)
        if page and assembler.is_unchanged(page, fetched, self._needed):
            if self.has_ttl:
                self.run.write(functools.partial(self._confirm, page))
            return ""
        answer = answer_of(await assembler.assemble_file(fetched, self._needed))
        if answer.visit.outcome == "hub":
            update.note(answer.visit)  # its menu may be the manual's only one
        if answer.content is None:
            detail = "redirect" if answer.visit.outcome == "redirect" else answer.visit.detail
            return _REASONS.get(detail, detail)
        answer = dataclasses.replace(answer, last_modified=self._tree.modified(path))
        await update.send(answer, at=time.time(), ttl=self._ttl_of(fetched.url))
        return ""

    def _needed(self, place: str) -> bytes:
        """Readers ask for a file by its path, and HTML pages by its made-up address."""
        path = self.fetcher.assembler.profile.scope.mount.path_of_made_up(place) if "://" in place else place
        return self._safety.include(path) if path else b""

    def _ttl_of(self, url: str) -> float:
        return self.source.ttl_of(url) if self.has_ttl else math.inf

    def _confirm(self, page: PageRow) -> None:
        ttl = self._ttl_of(page.url)
        self.writer.confirm_page(page, at=time.time(), ttl=ttl, etag="", last_modified=page.last_modified)

    async def _learn_template(self, version: VersionRow) -> None:
        assembler, traits = self.fetcher.assembler, self.writer.traits(version.id)
        assembler.profile = dataclasses.replace(assembler.profile, template=template.learn(traits.values()))
        rules = frozenset(assembler.profile.template)
        pages = [
            page for page in self.writer.pages(version.id) if template.is_outdated(traits.get(page.id, b""), rules)
        ]
        await relearning.convert_again(self.fetcher, pages)

    def _finish(self, update: VersionUpdate, facts: SiteFacts) -> None:
        writer, report, version, mount = self.writer, self.report, update.version, facts.profile.scope.mount
        pages, known = writer.pages(version.id), visits.load(writer.connection, version.id)
        alive = {page.url for page in pages} | set(map(mount.cite, mount.pages))
        inbound = Counter(
            url for it in known.values() if it.url in alive for url in set(it.unpack_links()[1]) - {it.url}
        )
        titled = {path: MenuEntry(it.url, it.title, 0) for it in pages if (path := mount.path_of(it.url))}
        if start := mount.path_of_made_up(facts.profile.scope.start):
            menus = functools.partial(visits.menu, writer.connection, version.id)
            entries = contents.by_menus(mount.cite(start), titled.values(), known.values(), menus)
        else:
            entries = contents.by_folders(mount, titled, sorted(self._tree.paths()), self._safety.include)
        with writer.transaction():
            visits.forget(writer.connection, version.id, known.keys() - alive)
            writer.set_inbound(version.id, {page.id: inbound[page.url] for page in pages})
            writer.set_toc(version.id, entries)
            writer.set_incomplete(version.id, " ".join(report.limits))
            # Without its revision, a tree in which files failed is read again by the next crawl that is due.
            writer.set_profile(
                version.id, (dataclasses.replace(facts, validators="") if report.failed else facts).to_json()
            )
            if not report.error:
                writer.set_crawled(version.id, time.time())
            for page in pages:
                if page.changed_at >= version.started_at:
                    writer.rename_if_free(version, page, mount.base)
            files.note_missing(writer, writer.pages(version.id))
            update.end()
        self.run.write_files()
