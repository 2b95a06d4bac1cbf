"""A manual in a folder or a zip file."""

import io
from pathlib import Path, PurePath
from urllib.parse import quote

from docspider import urls
from docspider.config import Source
from docspider.config.model import UNVERSIONED
from docspider.crawling.downloads import refusal
from docspider.errors import FetchError
from docspider.middlewares.client import follow
from docspider.middlewares.proxy_and_tls import check_access
from docspider.navigation.mount import PATH
from docspider.sources.files import is_own_output
from docspider.sources.loading import TreeKind
from docspider.sources.safety import Safety
from docspider.sources.trees import FileTree, FolderTree, ZipTree, local_link


class FolderKind(TreeKind):
    """Takes the documentation in a folder of this machine."""

    @classmethod
    def name_parts(cls, source: Source) -> list[str]:
        *above, own = [urls.slug(part.removesuffix(".zip")) for part in PurePath(source.url.partition("?")[0]).parts]
        return [own or source.kind, *filter(None, reversed(above))]

    @classmethod
    def link(cls, source: Source) -> str:
        return source.link or local_link(Path(source.url))

    async def crawl(self) -> None:
        if not (folder := Path(self.source.url)).is_dir():
            raise FetchError(f"{folder} is no folder. Check the path; any stored pages were kept.")
        tree = FolderTree(folder, self.run.settings.max_page_size)
        await self.load(tree, self.source.version or UNVERSIONED, self.link(self.source))

    def choose(self, tree: FileTree, safety: Safety) -> list[str]:
        folder = Path(self.source.url).resolve()
        return [path for path in super().choose(tree, safety) if not is_own_output(folder / path, self.run.settings)]


class ZipKind(FolderKind):
    """Takes the documentation in a zip file, which lies on this machine or on a site."""

    @classmethod
    def link(cls, source: Source) -> str:
        is_remote = urls.is_web(source.url) and not source.link
        return f"{source.url.partition('?')[0]}/{PATH}" if is_remote else super().link(source)

    @property
    def has_ttl(self) -> bool:
        return urls.is_web(self.source.url)

    async def crawl(self) -> None:
        source, name = self.source, self.source.version or UNVERSIONED
        if self.has_ttl and self.is_fresh(self.writer.version_named(source.name, name)):
            return
        try:
            tree = ZipTree(
                await self._download() if self.has_ttl else Path(source.url), self.run.settings.max_page_size
            )
        except FetchError as error:
            raise FetchError(f"{source.url}: {error}. Any stored pages were kept.", error.cause) from None
        with tree.archive:
            await self.load(tree, name, source.link or self.link(source).replace(PATH, quote(tree.top) + PATH))

    def choose(self, tree: FileTree, safety: Safety) -> list[str]:
        return TreeKind.choose(self, tree, safety)

    async def _download(self) -> io.BytesIO:
        check_access(self.source)
        download = await follow(self.source.url, lambda url, trail: self.fetcher.downloads.get(url, trail, "*/*"))
        if download.status != 200:
            raise refusal(download)
        return io.BytesIO(download.body)
