"""The file formats that are read, and the folders in which they are sought."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from docspider.projects import go, javascript, jvm, python, rust
from docspider.projects.files import Entry, ProjectFile


class Format(NamedTuple):
    """A kind of file that names dependencies."""

    pattern: str  # for the end of its path
    registry: str
    read: Callable[[ProjectFile], Iterable[Entry]]
    is_lock: bool = False  # it says what is installed, and not what the project asks for


FORMATS = (
    Format(r"(?:uv|poetry|pdm)\.lock|pylock(?:\.[\w-]+)?\.toml", "pypi", python.toml_lock, is_lock=True),
    Format(r"Pipfile\.lock", "pypi", python.pipfile_lock, is_lock=True),
    Format(r"pyproject\.toml", "pypi", python.pyproject),
    Format(r"(?:[\w.]+[-_])?(?:requirements|constraints)(?:[-_./][\w.-]+)?\.(?:txt|in)", "pypi", python.requirements),
    Format(r"(?:package-lock|npm-shrinkwrap)\.json", "npm", javascript.package_lock, is_lock=True),
    Format(r"pnpm-lock\.yaml", "npm", javascript.pnpm_lock, is_lock=True),
    Format(r"yarn\.lock", "npm", javascript.yarn_lock, is_lock=True),
    Format(r"package\.json", "npm", javascript.package_json),
    Format(r"pom\.xml", "maven", jvm.pom),
    Format(r"gradle\.lockfile", "maven", jvm.gradle_lock, is_lock=True),
    Format(r"(?:gradle/)?[\w-]+\.versions\.toml", "maven", jvm.gradle_catalog),
    Format(r"(?:build|settings)\.gradle(?:\.kts)?", "maven", jvm.gradle_script),
    Format(r"Cargo\.lock", "cargo", python.toml_lock, is_lock=True),
    Format(r"Cargo\.toml", "cargo", rust.cargo_toml),
    Format(r"go\.mod", "go", go.go_mod),
)
_ANY = re.compile("(?:^|/)(?:" + "|".join(f"({each.pattern})" for each in FORMATS) + ")$", re.IGNORECASE)
# These folders hold other people's code, build output, or projects that only serve as examples.
_SKIPPED = re.compile(
    r"\..*|node_modules|vendor|third[-_]?party|v?env|site-packages|__pycache__|target|build|dist|out"
    r"|examples?|samples?|tests?|testdata|fixtures",
    re.IGNORECASE,
)
_DEEPEST = 2  # levels of folders, as for packages/web/package.json
MOST_FOLDERS = 1000


class Found(NamedTuple):
    """A file of a known format."""

    path: Path
    format: Format
    depth: int  # of the folder that it speaks for, which for gradle/libs.versions.toml is the one above


def find(root: Path, watch: Callable[[Path], None]) -> tuple[list[Found], dict[Path, str]]:
    """The known files, outermost first, and why any folder was not searched. `watch` is told of each folder."""
    files, problems, folders = [], {}, [(root, "")]
    for number, (folder, prefix) in enumerate(folders):
        if number == MOST_FOLDERS:
            problems[folder] = f"only the first {MOST_FOLDERS:,} folders are searched"
            break
        watch(folder)
        try:
            with os.scandir(folder) as listing:
                items = sorted((item.name, item.is_dir(follow_symlinks=False)) for item in listing)
        except OSError as error:
            if folder == root:  # a project may hold data folders that belong to other users
                problems[folder] = (error.strerror or "it cannot be listed").lower()
            continue
        for name, is_folder in items:
            if is_folder and prefix.count("/") < _DEEPEST and not _SKIPPED.fullmatch(name):
                folders.append((folder / name, f"{prefix}{name}/"))
            elif not is_folder and (found := _ANY.search(prefix + name)) and found.lastindex:
                depth = (prefix + name).count("/") - found[found.lastindex].count("/")
                files.append(Found(folder / name, FORMATS[found.lastindex - 1], depth))
    return files, problems
