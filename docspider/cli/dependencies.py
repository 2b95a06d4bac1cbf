"""The output of `docspider versions --project`."""

import dataclasses
from typing import Any

from docspider.cli.output import say, say_json, say_table
from docspider.knowledge import Knowledge
from docspider.terminal import count


def show_dependencies(knowledge: Knowledge, source: str | None, *, as_json: bool) -> None:
    """List the dependencies that have docs, then the direct ones that have none. `source` keeps only its own."""
    project = knowledge.catalog.project
    assert project
    used, rows = project.dependencies(), knowledge.versions(source)
    documented = knowledge.catalog.dependencies(rows)
    entries: list[dict[str, Any]] = []
    for name, dependency in documented.items():
        fit = knowledge.catalog.choices(rows, name, None)[0].fit
        note = fit.risk.removeprefix("which ") if dependency.version else "are the default: no file states a version"
        about = {"source": name, "docs": fit.row.name, "exact": not note, "note": note and f"The docs {note}."}
        entries.append(dataclasses.asdict(dependency) | about)
    others = [] if source else [each for each in used.packages if each.direct and each not in documented.values()]
    entries += [
        dataclasses.asdict(each) | {"source": None, "docs": None, "exact": False, "note": ""} for each in others
    ]
    if as_json:
        unread = [{"file": file, "reason": reason} for file, reason in used.unread.items()]
        return say_json({"project": str(project.root), "dependencies": entries, "unread": unread})
    for file, reason in used.unread.items():
        say(f"Cannot read {file}: {reason}.", err=True)
    if not used.packages:
        return say(f"No dependencies were found in {project.root}. Name the folder that holds the lock or build files.")
    if entries:
        say_table(("Package", "Version", "File", "Docs", ""), map(_row, entries))
    fitting = sum(entry["exact"] for entry in entries)
    say(f"{count(len(entries), 'package')}: {fitting} with fitting docs, {len(documented) - fitting} with other docs.")
    if others or not documented:
        say('To add docs, crawl them under the package\'s name, or give their source the key package = "NAME".')
    return None


def _row(entry: dict[str, Any]) -> tuple[str, ...]:
    docs = f"{entry['source']} {entry['docs']}" if entry["source"] else "none"
    return entry["name"], entry["version"] or "?", entry["file"], docs, entry["note"]
