"""Reads Cargo's manifest. Its lock file has the same form as uv's."""

from collections.abc import Iterator

from docspider.projects.files import Entry, ProjectFile


def cargo_toml(file: ProjectFile) -> Iterator[Entry]:
    manifest = file.toml()
    for owner in (manifest, manifest.get("workspace", {}), *manifest.get("target", {}).values()):
        for group in ("dependencies", "dev-dependencies", "build-dependencies"):
            for name, wanted in owner.get(group, {}).items():
                table = wanted if isinstance(wanted, dict) else {"version": wanted}
                version = table.get("version", "")
                caret = "^" if version[:1].isdigit() and "*" not in version else ""  # Cargo implies it
                yield Entry(table.get("package", name), caret + version)
