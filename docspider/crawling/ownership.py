"""One version of a source holds one doc set."""

from docspider.crawling.jobs import Job
from docspider.crawling.session import Session
from docspider.crawling.survey import Survey
from docspider.errors import ConfigError


def refuse_merger(session: Session, job: Job, version: str, start: str = "") -> None:
    """Raise ConfigError if a job would store its pages among those of another doc set.

    A table of `seeds.toml` whose address was edited may take over, but not from a table that is still there.
    """
    source = job.source
    row = session.writer.version_named(source.name, version)
    if row is None or not row.pages or row.config.kind == "pages":
        return
    if row.config.kind == source.kind:
        if source.kind == "files" or row.config.url == source.url:
            return
        if source.kind == "site" and not Survey.from_json(session.writer.profile(row.id)).profile.scope.rejects(start):
            return
    taken = f"{row.source} {row.name} holds another doc set, from {row.config.url}."
    crawled = {(report.source.lower(), report.version.lower()) for report in session.reports if report.finished}
    if (row.source.lower(), row.name.lower()) in crawled:
        raise ConfigError(f"{taken} Give {source.url} a name or a version of its own.")
    if job.remembered and not source.versions:
        raise ConfigError(f"{taken} Choose another --name or --version, or first run `docspider remove` on that one.")
