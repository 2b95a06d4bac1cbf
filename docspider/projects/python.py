"""Reads the files of uv, Poetry and pip."""

import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from docspider.projects.files import Entry, ProjectFile, UnreadableError

_INCLUDE = re.compile(r"(?:-[rc]\s*|--(?:requirement|constraint)[\s=]+)(.+)")
# pip also takes addresses, paths and archives, which state no version.
_LOCATION = re.compile(r"[-.$]|\S*[/\\]|\S+\.(?:whl|zip|gz)\b")


def toml_lock(file: ProjectFile) -> Iterator[Entry]:
    """uv, Poetry, PDM and Cargo all list `[[package]]` tables, and pylock.toml lists `[[packages]]`."""
    lock = file.toml()
    for package in lock.get("package") or lock.get("packages", []):
        yield Entry(package["name"], package.get("version", ""))


def pipfile_lock(file: ProjectFile) -> Iterator[Entry]:
    for group, packages in file.json().items():
        if group != "_meta":
            yield from (Entry(name, package.get("version", "")) for name, package in packages.items())


def pyproject(file: ProjectFile) -> Iterator[Entry]:
    document = file.toml()
    project, tools = document.get("project", {}), document.get("tool", {})
    for group in (
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        tools.get("uv", {}).get("dev-dependencies", []),
    ):
        yield from filter(None, (_requirement(line) for line in group if isinstance(line, str)))
    poetry = tools.get("poetry", {})
    groups = [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    for table in (poetry.get("dependencies", {}), poetry.get("dev-dependencies", {}), *groups):
        for name, wanted in table.items():
            for choice in wanted if isinstance(wanted, list) else [wanted]:
                yield Entry(name, choice.get("version", "") if isinstance(choice, dict) else choice)


def requirements(file: ProjectFile, seen: set[Path] | None = None) -> Iterator[Entry]:
    """A requirements file and those that it includes. What cannot be read is reported after all the rest."""
    seen = set() if seen is None else seen
    seen.add(file.path.resolve())
    failure = None
    for number, written in enumerate(file.text().split("\n"), 1):
        line = re.split(r"(?:^|\s)#|\s--hash|\\\s*$", written, maxsplit=1)[0].strip()
        if include := _INCLUDE.fullmatch(line):
            other = file.beside(include[1].strip("\"'").replace("\\", "/"))
            if "://" not in line and other.path.resolve() not in seen:
                try:
                    yield from requirements(other, seen)
                except UnreadableError as error:
                    failure = failure or error
        elif line and not _LOCATION.match(line) and not line.startswith(";"):
            if entry := _requirement(line.partition(" --")[0]):
                yield entry
            else:
                failure = failure or UnreadableError(
                    file.path, f"line {number} is not a requirement, such as name==1.2"
                )
    if failure:
        raise failure


def _requirement(line: str) -> Entry | None:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return None
    # The lower bound comes first, since the closest docs are sought by the first number.
    bounds = sorted(map(str, requirement.specifier), key=lambda bound: bound[0] in "<!")
    return Entry(requirement.name, ",".join(bounds))
