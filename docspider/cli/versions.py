"""`docspider versions` and `docspider diff`."""

import dataclasses
import textwrap
import time

import click

from docspider.cli.dependencies import show_dependencies
from docspider.cli.output import current_config, json_option, say, say_json, say_table
from docspider.comparison import Change
from docspider.comparison.groups import by_importance, grouped, name_of
from docspider.knowledge import Knowledge
from docspider.terminal import count, span


@click.command("versions")
@click.argument("source", required=False)
@click.option("--for", "installed", metavar="VERSION", help="Name the docs that fit this installed version.")
@click.option("--project", metavar="DIR", help="Show which dependencies in this folder's lock files have fitting docs.")
@json_option
def versions_command(source: str | None, installed: str | None, project: str | None, as_json: bool) -> None:
    """List a source's stored versions, newest first, or the docs for a project's dependencies."""
    if project is not None and installed is not None:
        raise click.UsageError("Give --for or --project, not both: the project says which version is installed.")
    knowledge = Knowledge(config=current_config(), offline=True, project=project)
    if project is not None:
        return show_dependencies(knowledge, source, as_json=as_json)
    if source is None:
        raise click.UsageError("Name a SOURCE, or a project with --project DIR.")
    if installed is not None:
        fit = knowledge.recommend_version(source, installed)
        if as_json:
            return say_json(dataclasses.asdict(fit))
        if fit.note:
            say(fit.note, err=True)
        return say(fit.version)
    rows, [default] = knowledge.versions(source), knowledge.resolve(source)
    if as_json:
        return say_json(
            [
                {"source": row.source, "version": row.name, "default": row.id == default.id, "pages": row.pages}
                | {"url": row.config.url, "crawled_at": row.crawled_at or None, "incomplete": row.incomplete}
                for row in rows
            ]
        )
    table = []
    for row in rows:
        checked = f"{span(time.time() - row.crawled_at)} ago" if row.crawled_at else "never"
        notes = "default" * (row.id == default.id), row.incomplete and f"incomplete: {row.incomplete}"
        table.append((row.name, f"{row.pages:,}", checked, "; ".join(filter(None, notes))))
    return say_table(("Version", "Pages", "Checked", ""), table)


@click.command("diff")
@click.argument("source")
@click.argument("old")
@click.argument("new")
@click.option("--query", help="Only the changes about this topic, the most relevant first.")
@click.option("--brief", is_flag=True, help="List the sections without their diffs.")
@json_option
def diff_command(source: str, old: str, new: str, query: str | None, brief: bool, as_json: bool) -> None:
    """Compare two versions of a source, section by section."""
    found = Knowledge(config=current_config(), offline=True).compare(source, old, new, query=query)
    if as_json:
        lists = {name: [*map(_as_json, getattr(found, name))] for name in ("added", "removed", "modified")}
        evidence = [{"url": change.url, "reason": change.breaking} for change in found.evidence]
        about = {"source": found.source, "old": found.old, "new": found.new, "notes": found.notes}
        guides = [dataclasses.asdict(guide) for guide in found.guides]
        return say_json(lists | {"breaking": found.breaking, "evidence": evidence, "guides": guides} | about)
    for note in found.notes:
        say(note, err=True)
    for guide in found.guides:
        say(f"read first: {' > '.join(guide.headings) or guide.title}\n  {guide.url}\n")
    groups = grouped(found.changes)
    for group in groups if query and query.strip() else by_importance(groups):
        change = group.change
        within = f"with {'; '.join(map(name_of, group.inner))}" if group.inner else ""
        repeats = [f"also {repeat.url}" for repeat in group.repeats]
        reasons = [f"breaking: {reason}" for reason in dict.fromkeys(c.breaking for c in group.members) if reason]
        say(f"{change.change}: {' > '.join(change.headings) or change.title}")
        lines = change.url, within, *repeats, *reasons, "" if brief else change.diff
        say(textwrap.indent("\n".join(filter(None, lines)), "  "))
        say()
    counts = f"{len(found.added)} added, {len(found.removed)} removed, {len(found.modified)} modified"
    verdict = f"Breaking: {count(len(found.evidence), 'section')}." if found.breaking else "Nothing breaking."
    return say(f"{found.source} {found.old} → {found.new}: {counts}. {verdict}")


def _as_json(change: Change) -> dict[str, object]:
    return {name: value for name, value in vars(change).items() if name not in ("change", "text", "full_diff")}
