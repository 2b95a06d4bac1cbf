"""Trees of files. A folder and a zip file are here, and a commit is in `git/commit.py`."""

import io
import os
import posixpath
import stat
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from email.utils import formatdate
from pathlib import Path
from typing import ClassVar

from docspider.errors import ConversionError, FetchError
from docspider.globs import TOOL_FOLDERS
from docspider.navigation.mount import PATH
from docspider.terminal import byte_size

_MOST_EXPANSION = 200  # manuals shrink to a tenth or a twentieth


class FileTree(ABC):
    """Files by their paths, which have `/` between their parts. Nothing outside the tree can be read through it."""

    obeys_gitignore: ClassVar[bool] = True

    def __init__(self, limit: int) -> None:
        self.limit = limit  # the largest file that is read, in bytes

    @abstractmethod
    def paths(self) -> Iterable[str]:
        """The regular files."""

    @abstractmethod
    def read(self, path: str) -> bytes:
        """Raises OSError or ConversionError."""

    @abstractmethod
    def has(self, path: str) -> bool:
        """Whether there is a regular file at a path."""

    def peek(self, path: str) -> bytes:
        """A file's content; empty if it is missing or cannot be read."""
        try:
            return self.read(path)
        except (OSError, ConversionError):
            return b""

    def followed(self, path: str) -> str:
        """Where a path leads through symbolic links; empty if that is outside the tree."""
        return path

    def modified(self, path: str) -> str:
        """When a file was changed, as an HTTP date; empty if that is unknown."""
        return ""

    def outer_gitignores(self) -> Iterator[tuple[str, bytes]]:
        """The ignore files above the tree, outermost first, each after the way from its folder to the tree."""
        return iter(())

    def check_size(self, size: int) -> None:
        if size > self.limit:
            raise ConversionError(f"it is larger than max_page_size, {self.limit:,} bytes")


class FolderTree(FileTree):
    """A folder on this machine."""

    def __init__(self, folder: Path, limit: int) -> None:
        super().__init__(limit)
        self.folder, self._real = folder, folder.resolve()

    def paths(self) -> Iterable[str]:
        for folder, inner, names in os.walk(self.folder):
            inner[:] = [name for name in inner if name not in TOOL_FOLDERS]
            for name in names:
                if os.path.isfile(file := Path(folder, name)) and not file.is_symlink():  # noqa: PTH113 (never raises)
                    yield file.relative_to(self.folder).as_posix()

    def has(self, path: str) -> bool:
        return os.path.isfile(self.folder / path)  # noqa: PTH113 (never raises)

    def read(self, path: str) -> bytes:
        if not self.has(path):  # reading a pipe would never end
            raise FileNotFoundError(path)
        self.check_size((self.folder / path).stat().st_size)
        return (self.folder / path).read_bytes()

    def followed(self, path: str) -> str:
        real = Path(os.path.realpath(self.folder / path))
        return real.relative_to(self._real).as_posix() if real.is_relative_to(self._real) else ""

    def modified(self, path: str) -> str:
        return formatdate((self.folder / path).stat().st_mtime, usegmt=True)

    def outer_gitignores(self) -> Iterator[tuple[str, bytes]]:
        """As for git, they count only up to the top of the checkout that holds the folder."""
        folders = [self._real, *self._real.parents]
        top = next((it for it in folders if os.path.exists(it / ".git")), self._real)  # noqa: PTH110 (never raises)
        files = [(top, ".git/info/exclude"), *((it, ".gitignore") for it in folders[folders.index(top) : 0 : -1])]
        for folder, name in files:
            way = "".join(f"{part}/" for part in self._real.relative_to(folder).parts)
            yield way, FolderTree(folder, self.limit).peek(name)


class ZipTree(FileTree):
    """A zip file, read in place. Nothing is unpacked to disk, so no name in it can lead anywhere."""

    def __init__(self, file: Path | io.BytesIO, limit: int) -> None:
        """Raises FetchError."""
        super().__init__(limit)
        try:
            size = file.stat().st_size if isinstance(file, Path) else len(file.getvalue())
            self.archive = zipfile.ZipFile(file)
        except OSError as error:
            raise FetchError(f"it cannot be read: {error.strerror}") from None
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise FetchError("it is damaged, or no zip file; get it again") from None
        named = ((posixpath.normpath(it.filename.replace("\\", "/")), it) for it in self.archive.infolist())
        files = {name: entry for name, entry in named if _is_plain_file(name, entry)}
        # A file past the limit is never unpacked, so it does not count.
        if (total := sum(it.file_size for it in files.values() if it.file_size <= limit)) > max(
            limit, _MOST_EXPANSION * size
        ):
            self.archive.close()
            raise FetchError(f"its {byte_size(size)} would unpack to {byte_size(total)}, which no manual does")
        shared = posixpath.commonprefix(list(files)).rpartition("/")[0]
        self.top = shared and f"{shared}/"  # the folder that wraps all files, which their paths leave out
        self._files = {name.removeprefix(self.top): entry for name, entry in files.items()}

    def paths(self) -> Iterable[str]:
        return self._files

    def has(self, path: str) -> bool:
        return path in self._files

    def read(self, path: str) -> bytes:
        if (entry := self._files.get(path)) is None:
            raise FileNotFoundError(path)
        self.check_size(entry.file_size)
        if entry.flag_bits & 1:
            raise ConversionError("it is encrypted; unpack the zip file and give its folder")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # no limit can stop the others
            raise ConversionError("it is not compressed with deflate; unpack the zip file and give its folder")
        try:
            with self.archive.open(entry) as stream:
                return stream.read(entry.file_size + 1)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
            raise ConversionError("it is damaged within the zip file") from None


def _is_plain_file(name: str, entry: zipfile.ZipInfo) -> bool:
    is_outside = name.partition("/")[0] in ("", ".", "..", "__MACOSX") or name[1:2] == ":"
    return not (is_outside or entry.filename.endswith(("/", "\\")) or stat.S_ISLNK(entry.external_attr >> 16))


def local_link(folder: Path) -> str:
    """The address that the files in a folder of this machine are cited by."""
    return f"{folder.as_uri().rstrip('/')}/{PATH}"
