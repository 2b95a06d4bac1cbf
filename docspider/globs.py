"""Patterns for local files."""

import glob
import itertools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from docspider import urls

_WILD = re.compile(r"[*?[]")
_ESCAPED = re.compile(r"\[([*?[])\]")
TOOL_FOLDERS = frozenset({".git", ".hg", ".svn"})


def absolute(pattern: str, start: Path) -> str:
    """Make a pattern absolute, starting from `start`. A folder becomes a pattern for all files in it."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (a pattern is no path)
    if (literal := Path(os.path.normpath(start / pattern))).exists():
        return str(Path(glob.escape(str(literal)), *(("**", "*") if literal.is_dir() else ())))
    return os.path.normpath(Path(glob.escape(str(start)), pattern))


def is_literal(part: str) -> bool:
    return not _WILD.search(_ESCAPED.sub("", part))


def fits(path: str, pattern: str) -> bool:
    """Whether an `include` or `exclude` pattern fits a file's path, which has forward slashes and starts at a root.

    The pattern may have backslashes, and the `./` that shells complete. Letter case does not count on Windows.
    """
    pattern = re.sub(r"^\./", "/", pattern.replace("\\", "/"))
    return urls.matches(path.lower(), pattern.lower()) if sys.platform == "win32" else urls.matches(path, pattern)


def fixed_part(pattern: str) -> Path:
    """The deepest folder that contains every match of an absolute pattern."""
    parts = itertools.takewhile(is_literal, Path(pattern).parts[:-1])
    return Path(*(_ESCAPED.sub(r"\1", part) for part in parts))


def matching_files(pattern: str) -> Iterator[Path]:
    """Yield matching files in order, including dot-folders. `**` follows no symlinks, since they may loop."""
    folder = fixed_part(pattern)
    parts = ["**/*" + part[2:] if part.startswith("**") and part != "**" else part for part in Path(pattern).parts]
    rest = "/".join(re.sub(r"(?<=[^/*])\*\*+", "*", part) for part in parts[len(folder.parts) :])
    for path in sorted(folder.glob(rest + "/*" if rest.endswith("**") else rest)):
        if TOOL_FOLDERS.isdisjoint(path.relative_to(folder).parts) and os.path.isfile(path):  # noqa: PTH113
            yield path
