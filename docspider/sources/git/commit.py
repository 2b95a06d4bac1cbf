"""The files of one commit, read from git's objects. Nothing is checked out, so no link or hook can act."""

import posixpath
import stat
import zlib
from collections.abc import Iterable

from dulwich.object_store import BaseObjectStore, iter_tree_contents, peel_sha
from dulwich.objects import Commit, ObjectID

from docspider.errors import ConversionError, FetchError
from docspider.sources.trees import FileTree

_MOST_FILES = 1_000_000  # a few trees that name each other can list billions
_MOST_LINKS = 16
_LFS_POINTER = b"version https://git-lfs."


class CommitTree(FileTree):
    """A commit's regular files. Submodules are left out."""

    obeys_gitignore = False  # whatever was committed is not ignored

    def __init__(self, objects: BaseObjectStore, commit_id: bytes, limit: int) -> None:
        super().__init__(limit)
        if not isinstance(commit := peel_sha(objects, ObjectID(commit_id))[1], Commit):
            raise FetchError("that tag names no commit", "status")
        self._objects = objects
        self._files: dict[str, ObjectID] = {}
        self._links: dict[str, ObjectID] = {}
        for number, entry in enumerate(iter_tree_contents(objects, commit.tree, include_trees=True)):
            if number > _MOST_FILES:
                raise FetchError(f"it has more than {_MOST_FILES:,} files", "too_large")
            path = entry.path.decode(errors="surrogateescape")
            if {"", ".", ".."}.isdisjoint(path.split("/")) and (stat.S_ISREG(entry.mode) or stat.S_ISLNK(entry.mode)):
                (self._links if stat.S_ISLNK(entry.mode) else self._files)[path] = entry.sha

    def paths(self) -> Iterable[str]:
        return self._files

    def has(self, path: str) -> bool:
        return path in self._files

    def read(self, path: str) -> bytes:
        if path not in self._files:
            raise FileNotFoundError(path)
        self.check_size(len(body := self._blob(self._files[path])))
        if body.startswith(_LFS_POINTER):
            raise ConversionError("it is kept in Git LFS, which is not fetched; give a checkout's folder instead")
        return body

    def followed(self, path: str) -> str:
        for _ in range(_MOST_LINKS):
            parts = path.split("/")
            if parts[0] in ("", ".."):
                break
            end = next((n for n in range(1, len(parts) + 1) if "/".join(parts[:n]) in self._links), 0)
            if not end:
                return path
            target = self._blob(self._links["/".join(parts[:end])]).decode(errors="surrogateescape")
            path = posixpath.normpath(posixpath.join(*parts[: end - 1], target, *parts[end:]))
        return ""

    def _blob(self, blob_id: ObjectID) -> bytes:
        try:
            return self._objects.get_raw(blob_id)[1]
        except (KeyError, zlib.error):
            raise ConversionError("its content is missing from the repository, as in a partial clone") from None
