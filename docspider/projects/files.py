"""What the reader of each file format is given, and what it returns."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from docspider.config.load import decoded

_LARGEST = 64 * 2**20  # bytes


class Entry(NamedTuple):
    """One mention of a package in a file."""

    name: str
    version: str  # a version or a range; empty if the file does not say
    indirect: bool = False  # the file says that only another package needs it
    ranges: tuple[str, ...] = ()  # those for which a lock file says that it chose this version


class UnreadableError(Exception):
    """A file cannot be read. The reason is in our own words, and never repeats the file's text."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(reason)
        self.path = path


@dataclass(frozen=True)
class ProjectFile:
    """A file of a project, through which a reader reaches the files that it refers to."""

    root: Path
    path: Path
    watch: Callable[[Path], None]  # is told of each file that is looked at, so that a change to it is noticed

    def beside(self, name: str) -> "ProjectFile":
        return ProjectFile(self.root, self.path.parent / name, self.watch)

    def inherited(self, name: str) -> list["ProjectFile"]:
        """The files of this name in this file's folder and those above it in the project, outermost first."""
        paths = [folder / name for folder in reversed(self.path.parents) if folder.is_relative_to(self.root)]
        for path in paths:
            self.watch(path)
        return [ProjectFile(self.root, path, self.watch) for path in paths if path.is_file()]

    def text(self) -> str:
        self.watch(self.path)
        try:
            if not self.path.resolve().is_relative_to(self.root):
                raise UnreadableError(self.path, "it is outside the project's folder")
            if self.path.stat().st_size > _LARGEST:
                raise UnreadableError(self.path, f"it is larger than {_LARGEST // 2**20} MB")
            if not self.path.is_file():  # reading a pipe would never end
                raise UnreadableError(self.path, "it is not a regular file")
            text = decoded(self.path.read_bytes())
        except OSError as error:
            raise UnreadableError(self.path, (error.strerror or "it cannot be opened").lower()) from None
        if "\0" in text:
            raise UnreadableError(self.path, "it is not text; save it as UTF-8")
        if re.search(r"^<{7} ", text, re.MULTILINE):
            raise UnreadableError(self.path, "it has an unresolved merge conflict")
        return text

    def json(self) -> Any:
        try:
            return json.loads(self.text())
        except json.JSONDecodeError as error:
            raise self.invalid("JSON", error.lineno) from None

    def toml(self) -> Any:
        try:
            return tomllib.loads(self.text())
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"at line (\d+), column \d+\)$", str(error))
            raise self.invalid("TOML", int(line[1]) if line else None) from None

    def invalid(self, language: str, line: int | None) -> UnreadableError:
        return UnreadableError(self.path, f"it is not valid {language}" + (f" at line {line}" if line else ""))
