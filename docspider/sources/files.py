"""Local files that match a pattern."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from docspider import urls
from docspider.config.model import UNVERSIONED, Settings, Source
from docspider.globs import fits, fixed_part, matching_files
from docspider.navigation.mount import Mount
from docspider.sources.loading import TreeKind
from docspider.sources.safety import SECRET, Safety, is_secret, shows_key
from docspider.sources.trees import FileTree, FolderTree, local_link
from docspider.store import names
from docspider.store.rows import PageRow, VersionRow


class FilesKind(TreeKind):
    """Takes every file that the pattern matches, be it documentation or not."""

    @classmethod
    def address(cls, typed: str) -> str:
        return typed

    @classmethod
    def name_parts(cls, source: Source) -> list[str]:
        *above, own = [urls.slug(part) for part in fixed_part(source.url).parts]
        return [own or "files", *filter(None, reversed(above))]

    @classmethod
    def link(cls, source: Source) -> str:
        return local_link(fixed_part(source.url))

    def is_same_doc_set(self, row: VersionRow, start: str) -> bool:
        return True

    async def crawl(self) -> None:
        self._folder, self._matched = fixed_part(self.source.url), list(matching_files(self.source.url))
        paths = [path.relative_to(self._folder).as_posix() for path in self._matched]
        tree = _Matches(self._folder, paths, self.run.settings.max_page_size)
        await self.load(tree, self.source.version or UNVERSIONED, self.link(self.source))

    def safety(self, tree: FileTree) -> Safety:
        pattern = "/".join(Path(self.source.url).parts[len(self._folder.parts) :])
        return _MatchSafety(tree, pattern, self._folder, self.source.root)

    def choose(self, tree: FileTree, safety: Safety) -> list[str]:
        chosen = []
        for file, path in zip(self._matched, tree.paths(), strict=True):
            if reason := self._why_not(file) or safety.why_not(path):
                self.report.skipped[reason].append(str(file))
            else:
                chosen.append(path)
        return chosen

    def _why_not(self, file: Path) -> str:
        source, real = self.source, file.resolve()
        if source.root and not real.is_relative_to(Path(source.root).resolve()):
            return "outside the root"
        if is_own_output(real, self.run.settings):
            return "docspider's own output"
        return "excluded" if any(fits(file.as_posix(), pattern) for pattern in source.exclude) else ""

    def gone(self, unlisted: list[PageRow], mount: Mount) -> list[PageRow]:
        """Deleted, now left out, or renamed in letter case alone, which Windows and macOS would still find."""
        matched = {file.as_uri().lower() for file in self._matched}
        return [page for page in unlisted if page.url.lower() in matched or _deleted(page.url)]

    def label(self, path: str) -> str:
        return str(self._folder / path)

    def start_page(self, paths: list[str]) -> str:
        return ""

    def within_limit(self, paths: list[str]) -> list[str]:
        return paths

    def why_empty(self) -> str:
        step = "To load one that was skipped, name it." if self.report.skipped else "`**` stands for any subfolders."
        if self.source.root and SECRET in self.report.skipped:
            step = "Keys and environment files are never loaded by agents or with --root."
        return f"No file to load matches {self.source.url}. Check the folder. {step}"

    def why_kept(self, removals: int, stored: int) -> str:
        missing = f"{self._folder} is missing, so its pages were kept. Use --allow-removals to drop them."
        return super().why_kept(removals, stored) if self._folder.is_dir() else missing


class _Matches(FolderTree):
    """A folder that lists only the files which a pattern matched. A page may include the others."""

    def __init__(self, folder: Path, paths: list[str], limit: int) -> None:
        super().__init__(folder, limit)
        self._paths = paths

    def paths(self) -> Iterable[str]:
        return self._paths


class _MatchSafety(Safety):
    """Also judges where a link out of the folder leads. Under a root, as agents have, no secret counts as named."""

    def __init__(self, tree: FileTree, pattern: str, folder: Path, root: str) -> None:
        super().__init__(tree, [pattern])
        self._folder, self._root = folder, Path(root).resolve() if root else None

    def why_not(self, path: str) -> str:
        real = self._real(path)
        if self._root:
            judged = [it.relative_to(self._root) for it in (self._folder / path, real) if it.is_relative_to(self._root)]
        else:
            judged = [] if Path(path).name in self._named or self._tree.followed(path) else [real]
        return SECRET if any(map(is_secret, judged)) else super().why_not(path)

    def holds_key(self, path: str, body: bytes) -> bool:
        is_named = not self._root and Path(path).name in self._named
        return not is_named and shows_key(self._real(path).name, body)

    def _real(self, path: str) -> Path:
        return Path(os.path.realpath(self._folder / path))


def is_own_output(path: Path, settings: Settings) -> bool:
    """Also that of another data folder, which its sidecar gives away."""
    home = settings.home.resolve()
    if path.is_relative_to(settings.docs_dir.resolve()) or path.is_relative_to(home / "locks"):
        return True
    if path.name.startswith(settings.database.name) and path.parent == home:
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
