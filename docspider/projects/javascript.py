"""Reads the files of npm, pnpm and Yarn."""

import re
from collections.abc import Iterator
from typing import Any

from docspider.projects.files import Entry, ProjectFile

_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")
_NAME = r"((?:@[^/@]+/)?[^/@]+)"
_ALIAS = re.compile(rf"(?:npm:)?{_NAME}@(?:npm:)?(.*)")
# pnpm has written `/name/1.2.0_peer`, `/name@1.2.0(peer)` and `name@1.2.0`.
_PNPM_PACKAGE = re.compile(rf"/?{_NAME}[@/](\d[^_(]*)")
_DEEPEST = 20  # levels of YAML


def package_json(file: ProjectFile) -> Iterator[Entry]:
    manifest = file.json()
    for group in _GROUPS:
        yield from (_entry(name, wanted) for name, wanted in (manifest.get(group) or {}).items())
    if manager := _ALIAS.fullmatch(manifest.get("packageManager", "")):
        yield Entry(manager[1], manager[2])


def package_lock(file: ProjectFile) -> Iterator[Entry]:
    lock = file.json()
    if "packages" not in lock:
        yield from _first_lock_format(lock, nested=False)
    for path, package in lock.get("packages", {}).items():
        above, found, name = path.rpartition("node_modules/")
        if found and "version" in package:
            installed = package.get("name", name)  # it differs for an alias
            yield Entry(installed, package["version"], indirect=bool(above) or installed != name)


def pnpm_lock(file: ProjectFile) -> Iterator[Entry]:
    for keys, value in _yaml_values(file):
        if keys[0] == "importers":
            keys = keys[2:]
        if keys and keys[0] in _GROUPS and keys[2:] in ([], ["version"]) and len(keys) > 1:
            aliased = None if value[:1].isdigit() else _PNPM_PACKAGE.match(value)
            yield Entry(aliased[1], aliased[2]) if aliased else Entry(keys[1], re.split("[_(]", value)[0])
        elif keys[:1] == ["packages"] and keys[2:3] == ["resolution"] and (found := _PNPM_PACKAGE.match(keys[1])):
            yield Entry(found[1], found[2], indirect=True)


def yarn_lock(file: ProjectFile) -> Iterator[Entry]:
    """Yarn classic writes `version "1.2.0"` below each package's line, and Yarn berry writes `version: 1.2.0`."""
    name, wanted = "", []
    for number, line in enumerate(file.text().split("\n"), 1):
        if line[:1].strip() not in ("", "#"):
            if not line.rstrip().endswith(":") and line[0] not in "?:":  # YAML sets a very long key after "?"
                raise file.invalid("for Yarn", number)
            if line[0] != ":":
                parts = (_ALIAS.fullmatch(part.strip('?" ')) for part in line.rstrip().removesuffix(":").split(","))
                wanted = [_entry(part[1], part[2]) for part in parts if part]
                name = wanted[0].name if wanted and "@workspace:" not in line else ""
        if name and (version := re.fullmatch(r'[ :] version:? "?([^"\s]+)"?\s*', line)):
            yield Entry(name, version[1], ranges=tuple(entry.version for entry in wanted))


def _entry(name: str, wanted: str) -> Entry:
    """An alias, such as `old: npm:lamp@1`, stands for the package that it installs."""
    alias = _ALIAS.fullmatch(wanted)
    return Entry(alias[1], alias[2]) if alias and ":" not in alias[1] else Entry(name, wanted)


def _first_lock_format(parent: Any, *, nested: bool) -> Iterator[Entry]:
    for name, package in parent.get("dependencies", {}).items():
        yield _entry(name, package.get("version", ""))._replace(indirect=nested)
        yield from _first_lock_format(package, nested=True)


def _yaml_values(file: ProjectFile) -> Iterator[tuple[list[str], str]]:
    """Yield each value as text, with the keys that lead to it. No object is built, and no alias is expanded."""
    import yaml

    keys: list[str | None] = []  # one for each open collection; None while a mapping waits for its next key
    try:
        for event in yaml.parse(file.text(), getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                keys.append(None if isinstance(event, yaml.MappingStartEvent) else "-")
                if len(keys) > _DEEPEST:
                    raise file.invalid("for pnpm", None)
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                keys.pop()
            elif isinstance(event, yaml.ScalarEvent) and keys:
                if keys[-1] is None:
                    keys[-1] = event.value
                    continue
                yield [key or "" for key in keys], event.value
            if keys and keys[-1] != "-":
                keys[-1] = None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise file.invalid("YAML", mark.line + 1 if mark else None) from None
