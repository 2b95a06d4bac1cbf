"""The documentation in a Git repository."""

import dataclasses
import re
import time
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from docspider import urls, versions
from docspider.config import Source
from docspider.config.model import UNVERSIONED, split_ref
from docspider.crawling.start_page import SiteFacts
from docspider.errors import ConfigError, FetchError, did_you_mean
from docspider.middlewares.proxy_and_tls import check_access
from docspider.sources.git import links
from docspider.sources.loading import TreeKind
from docspider.sources.trees import FileTree
from docspider.store.rows import VersionRow

if TYPE_CHECKING:
    from docspider.sources.git.remote import Head, Remote

_RELEASE = re.compile(r"(?:(?P<prefix>.*?)[-_/@])??[vV]?(?P<number>\d+(?:[._]\d+)+[\w.+-]*|(?<=[vV])\d+|^\d{1,4})")
_PLAIN_PREFIX = re.compile(r"(rel|releases?|stable|versions?)?", re.IGNORECASE)


class GitKind(TreeKind):
    """Asks the server which commit a ref names, and fetches that commit if it is new."""

    @classmethod
    def name_parts(cls, source: Source) -> list[str]:
        path = unquote(urlsplit(_repository(source)).path)
        words = [
            word for part in path.split("/")[::-1] if (word := urls.slug(part.removesuffix(".git"))) not in ("", "git")
        ]
        return words or ["repository"]

    @classmethod
    def doc_set(cls, source: Source) -> str:
        return _repository(source).removesuffix(".git")

    @classmethod
    def link(cls, source: Source) -> str:
        return links.with_ref(source.link or links.template_for(_repository(source)), "HEAD")

    @property
    def has_ttl(self) -> bool:
        return True

    def is_project(self, tree: FileTree) -> bool:
        return True

    def is_same_doc_set(self, row: VersionRow, start: str) -> bool:
        return self.doc_set(row.config) == self.doc_set(self.source)

    async def crawl(self) -> None:
        from docspider.sources.git.remote import Remote  # other sources never load dulwich

        source, repository = self.source, _repository(self.source)
        rows = [row for row in self.writer.versions() if row.source.lower() == source.name.lower()]
        rows = sorted((row for row in rows if self.is_same_doc_set(row, "")), key=lambda row: -row.started_at)
        own = (row for row in rows if row.config.url == source.url and source.version.lower() in ("", row.name.lower()))
        if self.is_fresh(next(own, None)):
            name = self.report.version
            tags = {row.name: row.config.ref for row in rows if row.config.ref and row.name != name}
            self._plan_releases(tags if source.ref or source.version else tags | {name: ""}, name)
            return
        if source.token_command or source.cookies_file:
            raise ConfigError("A repository takes no token_command or cookies_file. Use git's credential helper.")
        check_access(dataclasses.replace(source, url=repository))
        try:
            with Remote(source, repository) as remote:
                await self._update(remote)
        except FetchError as error:
            self.report.traffic.failures += 1
            kept = " Its stored pages were kept." if rows else ""
            raise FetchError(f"{repository}: {str(error).rstrip('.')}.{kept}".replace("?.", "?"), error.cause) from None

    async def _update(self, remote: "Remote") -> None:
        source, traffic, began = self.source, self.report.traffic, time.monotonic()
        traffic.requests += 1
        heads = await remote.heads()
        traffic.seconds.append(time.monotonic() - began)
        tags = releases((name for name, head in heads.items() if head.is_tag), self.name_parts(source)[0])
        ref, name = source.ref, source.version or next(iter(releases([source.ref])), UNVERSIONED)
        if source.versions and not (chosen := versions.pick(tags, source.versions)):
            have = ", ".join(versions.newest_first(tags)[:20]) or "none"
            self.report.warn(f"No tag is a release that `versions` names, so none was taken. The releases: {have}.")
        elif source.versions and not (ref or source.version):
            ref, name = tags[chosen[0]], chosen[0]
        if ref not in heads:
            advice = did_you_mean(ref, heads) or " Choose one with ref."
            raise FetchError(f"it has no {f'branch or tag {ref!r}' if ref else 'default branch'}.{advice}", "status")
        self._plan_releases(tags, name)
        await self._take(remote, heads[ref], name)

    async def _take(self, remote: "Remote", head: "Head", name: str) -> None:
        template = self.source.link or links.template_for(_repository(self.source), is_tag=head.is_tag)
        link, revision = links.with_ref(template, head.name), head.object_id.decode()
        if (row := self.writer.version_named(self.source.name, name)) and self.is_settled(row):
            facts = SiteFacts.from_json(self.writer.profile(row.id))
            if (facts.validators, facts.profile.scope.mount.link) == (revision, link):
                self.confirm(row)
                return
        self.run.worker.start()  # it loads its parsers while the server answers
        await self.load(await remote.tree(head, self.run.settings.max_page_size), name, link, revision=revision)

    def _plan_releases(self, tags: dict[str, str], own: str) -> None:
        """Make jobs of the other releases that the source asks for. `tags` are by their versions' names."""
        source = self.source
        for name in versions.pick(tags, source.versions)[: source.max_versions or None]:
            if name != own:
                release = dataclasses.replace(source.with_keys(ref=tags[name]), version=name, versions=0)
                self.further_jobs.append(dataclasses.replace(self.job, source=release, remembered=False))


def releases(tags: Iterable[str], project: str = "") -> dict[str, str]:
    """The tags that name releases, by their versions' names.

    A repository of several packages tags each one's releases. Those count only if the project has none of its own.
    """
    found = sorted(filter(None, map(_RELEASE.fullmatch, tags)), key=lambda tag: -len(tag[0]))
    usual = Counter(it["prefix"] for it in found if not re.search("[/@]", it[0])).most_common(1)
    prefixes = {project, *(urls.slug(prefix or "") for prefix, _ in usual)}
    own = [it for it in found if _PLAIN_PREFIX.fullmatch(it["prefix"] or "") or urls.slug(it["prefix"]) in prefixes]
    return {tag["number"].replace("_", "."): tag[0] for tag in own or found}


def _repository(source: Source) -> str:
    return split_ref(source.url)[0].removeprefix("git+")
