"""Decides on one version for each of a project's dependencies, and notices when its files change."""

import collections
import logging
import os
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from docspider import versions
from docspider.errors import ConfigError
from docspider.projects import formats
from docspider.projects.files import Entry, ProjectFile, UnreadableError

logger = logging.getLogger(__name__)

Stamp = tuple[int, ...]
Mention = tuple[Entry, formats.Found]

_BOUND = r"(?:[<>=!~^]{1,2} ?)?v?\d[\w.*+-]*"
_VERSION = re.compile(rf"{_BOUND}(?:(?: ?, ?| ){_BOUND})*", re.ASCII)
_LONGEST_VERSION = 80
_REGISTRIES = {each.registry for each in formats.FORMATS}


@dataclass(frozen=True)
class Dependency:
    """A package that a project uses."""

    registry: str  # pypi, npm, maven, cargo or go
    name: str
    version: str  # a range if nothing locks it; empty if no file says
    file: str  # the file that gave the version, relative to the project
    direct: bool  # the project itself asks for it


class Dependencies:
    """What a project's files said when they were last read."""

    def __init__(self, packages: Sequence[Dependency], unread: dict[str, str]) -> None:
        self.packages = packages  # those of the outermost folder first, and among them the direct ones
        self.unread = unread  # a file → why it, or a part of it, could not be read
        self._by_name = collections.defaultdict(list)
        for package in packages:
            for name in dict.fromkeys(_names(package)):
                self._by_name[_key(name)].append(package)

    def find(self, names: Iterable[str]) -> Dependency | None:
        """The first of these packages that the project uses. A name may start with its registry, as `npm:redis`."""
        found = []
        for name in names:
            registry, _, rest = name.partition(":")
            registry, name = (registry.lower(), rest) if rest and registry.lower() in _REGISTRIES else ("", name)
            found += [package for package in self._by_name.get(_key(name), ()) if registry in ("", package.registry)]
        return min(found, key=lambda package: not package.version, default=None)


class Project:
    """A folder whose lock and build files say which versions are in use. One object serves any number of threads."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        try:
            self.root = Path(folder).expanduser().resolve()
        except RuntimeError:  # an unknown user's home, or a loop of links
            self.root = Path(folder)
        if not self.root.is_dir():
            raise ConfigError(f"The project {self.root} is not a folder. Name the one that holds its lock file.")
        self._lock = threading.Lock()
        self._folders: dict[Path, Stamp] = {}
        self._files: dict[Path, Stamp] = {}
        self._found: tuple[list[formats.Found], dict[Path, str]] = [], {}
        self._dependencies = Dependencies([], {})

    def dependencies(self) -> Dependencies:
        """What the files say now. They are read again only after one of them has changed, come or gone."""
        with self._lock:
            found = self._found
            if not self._folders or _changed(self._folders):
                self._folders = {}
                self._found = formats.find(self.root, lambda path: self._folders.update({path: _stamp(path)}))
            if found != self._found or _changed(self._files):
                self._dependencies = self._read()
            return self._dependencies

    def _read(self) -> Dependencies:
        def watch(path: Path) -> None:
            self._files.setdefault(path, _stamp(path))

        self._files = {}
        files, unread = self._found[0], dict(self._found[1])
        mentions: dict[tuple[str, str], list[Mention]] = collections.defaultdict(list)
        for found in files:
            try:
                for entry in found.format.read(ProjectFile(self.root, found.path, watch)):
                    entry = entry._replace(version=_usable(entry.version))
                    mentions[found.format.registry, _key(entry.name)].append((entry, found))
            except UnreadableError as error:
                unread[error.path] = str(error)
            except (AttributeError, LookupError, TypeError, ValueError, RuntimeError, OSError):
                # The readers trust each format's shape, so valid JSON or TOML of another shape ends here.
                logger.debug("Reading %s failed", found.path, exc_info=True)
                unread[found.path] = "it does not have the form that such files have"
        chosen = sorted(self._choose(mentions.values()), key=lambda pair: (pair[0], not pair[1].direct))
        return Dependencies([package for _, package in chosen], {self._name(p): why for p, why in unread.items()})

    def _choose(self, packages: Iterable[list[Mention]]) -> Iterator[tuple[int, Dependency]]:
        """Yield each package with the depth of the file that gave its version."""
        for mentions in packages:
            asked = [entry.version for entry, found in mentions if not found.format.is_lock and not entry.indirect]
            entry, found = _most_telling(mentions, next(filter(None, asked), ""))
            name = self._name(found.path)
            yield found.depth, Dependency(found.format.registry, entry.name, entry.version, name, bool(asked))

    def _name(self, path: Path) -> str:
        return Path(os.path.normpath(path.relative_to(self.root) if self.root in path.parents else path)).as_posix()


def _most_telling(mentions: list[Mention], asked: str) -> Mention:
    """The outermost file decides, a lock file first. Of several locked versions, it is the one that was asked for."""

    def weight(mention: Mention) -> tuple[object, ...]:
        entry, found = mention
        is_exact = not re.search(r"[<>!~^*]|\.x", entry.version)
        fits = (asked in map(_usable, entry.ranges), bool(versions.matching([entry.version], asked))) if asked else ()
        order = versions.sort_key(entry.version)
        return bool(entry.version), -found.depth, found.format.is_lock, is_exact, not entry.indirect, fits, order

    return max(mentions, key=weight) if len(mentions) > 1 else mentions[0]


def _usable(version: str) -> str:
    """A version or range as `versions.matching` takes it. A path, an address or a tag gives no version."""
    version = version.rpartition("||")[2].strip()
    if len(ends := version.split(" - ")) == 2:
        version = f">={ends[0]},<={ends[1]}"
    version = re.sub(r"^=* ?(?:v(?=\d))?|\+[\w.-]*$", "", version[:1000])
    return version if len(version) <= _LONGEST_VERSION and _VERSION.fullmatch(version) else ""


def _key(name: str) -> str:
    """Names compare without case and punctuation, so that the source `angular-core` fits `@angular/core`."""
    return re.sub(r"[-_./@: ]+", "-", name.casefold()).strip("-")


def _names(package: Dependency) -> tuple[str, ...]:
    """Its name, and the shorter ones by which people know a Go module or a Maven artifact."""
    if package.registry == "go":
        path = re.sub(r"[/.]v\d+$", "", package.name)
        return package.name, path, path.rpartition("/")[2]
    if package.registry == "maven":  # a parent or a bill of materials sets the version of a whole family
        artifact = package.name.rpartition(":")[2]
        return package.name, artifact, re.sub(r"-(?:bom|dependencies|(?:starter-)?parent)$", "", artifact)
    return (package.name,)


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _changed(stamps: dict[Path, Stamp]) -> bool:
    return any(_stamp(path) != stamp for path, stamp in stamps.items())
