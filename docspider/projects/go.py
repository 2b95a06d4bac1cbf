"""Reads go.mod, which states the exact version of each module."""

from collections.abc import Iterator

from docspider.projects.files import Entry, ProjectFile


def go_mod(file: ProjectFile) -> Iterator[Entry]:
    required: dict[str, Entry] = {}
    replaced: dict[tuple[str, ...], str] = {}  # a module, with or without its version → the version in its place
    block: list[str] = []
    for line in file.text().split("\n"):
        code, _, comment = line.partition("//")
        words = code.replace('"', "").replace("(", " ( ").split()
        if words[-1:] in (["("], [")"]):
            block = words[:1] if words[-1] == "(" else []
            continue
        match [*block, *words]:
            case ["go", version]:
                required["go"] = Entry("go", version)
            case ["require", module, version]:
                required[module] = Entry(module, version, indirect=comment.strip().startswith("indirect"))
            case ["replace", *old, "=>", _, version]:
                replaced[tuple(old)] = version
    for module, entry in required.items():
        version = replaced.get((module, entry.version)) or replaced.get((module,), entry.version)
        yield entry._replace(version="" if version.startswith("v0.0.0-") else version)  # a commit without a release
