"""`docspider search`."""

import dataclasses
import textwrap
import time
from typing import Any

import click

from docspider.cli.output import current_config, json_option, say, say_json
from docspider.errors import ConfigError
from docspider.knowledge import Knowledge
from docspider.search import Hit, Results
from docspider.store.rows import VersionRow


@click.command("search", context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1, required=True)
@click.option("--also", multiple=True, metavar="WORDING", help="The query in other words. Give it up to three times.")
@click.option("--source", "sources", multiple=True, help="Search only this source. Repeat it for several.")
@click.option("--version", help="Search this version of it.")
@click.option("--for", "installed", metavar="INSTALLED", help="Search the version that best fits the one you run.")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="The most results to show.")
@click.option("--mode", type=click.Choice(["hybrid", "keyword", "semantic"]), default="hybrid", show_default=True)
@click.option("--min-similarity", type=click.FloatRange(-1, 1), help="Drop results less like the query than this.")
@click.option("--no-rerank", is_flag=True, help="Keep the order in which the candidates were found.")
@click.option("--url-prefix", default="", help="Only pages whose address, or its path, starts with this.")
@click.option("--heading", default="", help="Only sections under a heading that contains this.")
@click.option("--explain", is_flag=True, help="Show the parts of each score.")
@json_option
def search_command(
    query: tuple[str, ...],
    sources: tuple[str, ...],
    version: str | None,
    installed: str | None,
    no_rerank: bool,
    explain: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the sections that answer QUERY: a question, a name or an error message.

    Put "double quotes" around words that must stand together. To search for one of the options below, put -- before it.
    """
    _refuse_mistyped_options(query)
    knowledge = Knowledge(config=current_config(), offline=True)
    if installed:
        if version or len(sources) != 1:
            raise ConfigError("--for needs --source, given once, and takes the place of --version.")
        advice = knowledge.recommend_version(sources[0], installed)
        version = advice.version
        if not advice.exact:
            say(advice.note, err=True)
    results = knowledge.query(" ".join(query), source=sources, version=version, rerank=not no_rerank, **options)
    if as_json:
        say_json(_as_json(results, explain=explain))
        return
    searched = knowledge.catalog.select_several(knowledge.index.versions(), sources, version)
    for remark in (*_remarks(results), *_gaps(results, searched)):
        say(remark, err=True)
    for hit in results.hits:
        _show(hit, explain=explain)


def _refuse_mistyped_options(query: tuple[str, ...]) -> None:
    """Refuse what looks like a mistyped option of ours. Any other, such as `--no-cache`, is part of the query."""
    import difflib

    ours = [name for parameter in search_command.params for name in parameter.opts if name.startswith("--")]
    for word in query[1:]:
        if word not in ours and (near := difflib.get_close_matches(word, ours, n=1, cutoff=0.85)):
            raise ConfigError(
                f"No such option {word}. Did you mean {near[0]}? To search for it, quote the whole query."
            )


def _as_json(results: Results, *, explain: bool) -> dict[str, object]:
    report = dataclasses.asdict(results)
    hits = [{name: value for name, value in hit.items() if explain or name != "explanation"} for hit in report["hits"]]
    del report["hits"]
    return {"results": hits, **report}


def _remarks(results: Results) -> list[str]:
    remarks = [
        *results.notes,
        *(f"Searched for {new!r} in place of {old!r}." for old, new in results.corrections.items()),
    ]
    if results.unknown_words:
        remarks.append(f"These docs never use: {', '.join(results.unknown_words)}. They may not cover the subject.")
    if results.displaced:
        remarks.append(f"Without --also, the best hit is {results.displaced}")
    if results.suggestions:
        remarks.append(f"The nearest terms in these docs: {'; '.join(results.suggestions)}.")
    return remarks if results.hits else [*remarks, "No results. Try other words, or fewer filters."]


def _gaps(results: Results, searched: list[VersionRow]) -> list[str]:
    """What may be missing from the sources of the hits, or from all if there is no hit."""
    cited = {hit.source for hit in results.hits}
    return [
        f"The crawl of {row.source} {row.name} is incomplete: {row.incomplete.rstrip('.')}."
        for row in searched
        if row.incomplete and (row.source in cited or not cited)
    ]


def _show(hit: Hit, *, explain: bool) -> None:
    stale = f", last checked {time.strftime('%Y-%m-%d', time.localtime(hit.fetched_at))}" if hit.stale else ""
    say(f"{hit.rank}. {' > '.join(dict.fromkeys((hit.title, *hit.headings)))}  ({hit.source} {hit.version}{stale})")
    say(f"   {hit.url}")
    if explain:
        parts = ", ".join(f"{name} {value:+.2f}" for name, value in hit.explanation.items())
        similarity = "" if hit.similarity is None else f"; similarity {hit.similarity:.2f}"
        say(f"   score {hit.score:.2f}: {parts}{similarity}")
    say(f"\n{textwrap.indent(hit.text, '   ')}\n")
