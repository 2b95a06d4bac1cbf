"""Orders version names, and picks the version that a request means."""

import difflib
import functools
import itertools
import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from docspider import urls
from docspider.errors import ConfigError, NoIndexError, UnknownSourceError
from docspider.store.rows import VersionRow

Number = tuple[int, ...]

_NEWEST_LABELS = ("latest", "current", "release", "stable")  # lowest first: some hosts call the unreleased docs latest
_STAGES = {"dev": 0, "snapshot": 0, "nightly": 0, "canary": 0, "a": 1, "alpha": 1, "b": 2, "beta": 2, "m": 2}
_STAGES |= {"pre": 3, "preview": 3, "prerelease": 3, "rc": 4}
_UNRELEASED = {"next", "main", "master", "trunk", "devel", "develop", "development", "edge", "unstable", "draft"}
_NUMBER = re.compile(r"\d{1,18}(?:[._]\d{1,18}|-\d\d?(?!\d))*")
_PREFIX = re.compile(r"v?(\d{1,18}(?:[.-]\d{1,18})*)(?:[.-][x*])*")
_BOUND = re.compile(r"(>=|<=|==|!=|~=|[<>=^~])\s*v?(\d{1,18}(?:[.-]\d{1,18})*)(?:\.[x*])*[,\s]*")
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "!=": operator.ne}


@functools.lru_cache(maxsize=1024)
def sort_key(name: str) -> tuple[int, Number, Number, str]:
    """Oldest first: unknown labels, pre-releases, `next` and its like, releases, then `current` and its like.

    Whatever is unreleased comes before every release, so that the greatest name is the one to use by default.
    """
    label = name.strip().casefold()
    number, rest = _parse(label)
    words = re.findall(r"[a-z]+", rest)
    stage = next((_STAGES.get(word, 0) for word in words if word in _STAGES or word in _UNRELEASED), None)
    if not number:
        if label in _NEWEST_LABELS:
            return 4, (_NEWEST_LABELS.index(label),), (), label
        return (0 if stage is None else 2), (), (), label
    if stage is not None:
        return 1, _trimmed(number), (stage, *_digits(rest)), label
    return 3, _trimmed(number), _digits(rest), label


def newest_first(names: Iterable[str]) -> list[str]:
    return sorted(names, key=sort_key, reverse=True)


def pick(names: Iterable[str], wanted: int | tuple[str, ...]) -> list[str]:
    """The newest `wanted` of `names`, or all that the given names and ranges match, newest first."""
    ordered = newest_first(dict.fromkeys(names))
    if isinstance(wanted, int):
        return ordered[:wanted]
    chosen = {name for request in wanted for name in matching(ordered, request)}
    return [name for name in ordered if name in chosen]


def matching(names: Iterable[str], request: str) -> list[str]:
    """The names that a request fits, newest first.

    It is a name, `latest`, the start of a number (`2`, `2025.x`), or bounds (`>=1.2,<2`, `^1.2`, `~1.2`).
    """
    ordered, request = newest_first(names), request.strip().casefold()
    if exact := [name for name in ordered if name.casefold().removeprefix("v") == request.removeprefix("v")]:
        return exact
    if request in _NEWEST_LABELS:
        return ordered[:1]
    if request in ("*", "x"):
        return ordered
    if prefix := _PREFIX.fullmatch(request):
        bounds = [("=", prefix[1])]
    elif not (bounds := _BOUND.findall(request)) or _BOUND.sub("", request):
        return []
    numbered = ((name, number) for name in ordered if (number := _parse(name)[0]))
    return [name for name, number in numbered if all(_within(number, sign, _digits(bound)) for sign, bound in bounds)]


def of_source(versions: Sequence[VersionRow], source: str) -> list[VersionRow]:
    """All versions of the source with this name or title, in any case, newest first."""
    _require_any(versions)
    wanted, spelt = source.strip().casefold(), urls.slug(source)
    names = (
        {row.source for row in versions if row.source.casefold() == wanted}
        or {row.source for row in versions if row.title and row.title.casefold() == wanted}
        or {row.source for row in versions if spelt and spelt in (urls.slug(row.source), urls.slug(row.title))}
    )
    if len(names) > 1:
        raise UnknownSourceError(f"{source!r} is the title of several sources. Name one: {_listed(sorted(names))}.")
    if not names:
        known = {label.lower(): row.source for row in versions for label in (row.title, row.source) if label}
        near = sorted({name for label, name in known.items() if wanted and (wanted in label or label in wanted)})
        # The advice gives the name that goes with a near title, since a title is the site's own text.
        near = near or [known[label] for label in difflib.get_close_matches(source[:100].lower(), known, n=1)]
        advice = f" Did you mean {' or '.join(map(repr, near[:3]))}?" if near else ""
        indexed = _listed(sorted(set(known.values())))
        raise UnknownSourceError(f"Unknown source {source[:100]!r}.{advice} Indexed sources: {indexed}.")
    return sorted((row for row in versions if row.source in names), key=lambda row: sort_key(row.name), reverse=True)


def select(versions: Sequence[VersionRow], source: str | None, version: str | None) -> list[VersionRow]:
    """One version of the source, or of each source: the newest that fits `version`, else the default one."""
    _require_any(versions)
    names = [source] if source else dict.fromkeys(row.source for row in versions)
    groups = [of_source(versions, name) for name in names]
    if chosen := [row for rows in groups if (row := _choose(rows, version))]:
        return chosen
    have = _listed([f"{rows[0].source} has {_listed([row.name for row in rows])}" for rows in groups], "; ")
    raise UnknownSourceError(f"No indexed version fits {str(version)[:100]!r}: {have}.")


@dataclass(frozen=True)
class Recommendation:
    """The docs to use for an installed version."""

    source: str
    version: str
    exact: bool  # they were written for that version, or for its whole series, as docs "3.12" are for 3.12.4
    note: str  # how they may differ; empty if the fit is exact


@dataclass(frozen=True)
class Fit:
    """The stored version that answers a request for a version."""

    row: VersionRow
    request: str = ""  # the request, if no stored version has that name or is in that range
    risk: str = ""  # how the docs may differ, as a clause; empty if they were written for that version or its series


def recommend(versions: Sequence[VersionRow], source: str, installed: str) -> Recommendation:
    """The docs of the same version or series, else the nearest older ones, else the nearest newer."""
    rows, installed = of_source(versions, source), installed.strip()
    source, names = rows[0].source, _names_with_pages(rows)
    if same := next((name for name in names if name.casefold() == installed.casefold()), None):
        return Recommendation(source, same, True, "")
    if not (wanted := _parse(installed)[0]):
        raise ConfigError(f"{installed!r} is not a version number, such as 2.1.0. {source} has {_listed(names)}.")
    best, risk = _nearest(names, wanted)
    return Recommendation(source, best, not risk, risk and stand_in_note(source, installed, best, risk))


def stand_in_note(source: str, request: str, version: str, risk: str) -> str:
    return f"No {source} docs for {request} are indexed. Using {version}, {risk}."


def closest(rows: list[VersionRow], request: str) -> Fit | None:
    """The version of one source that fits a request, else the nearest. None if the request has no number to go by."""
    request = request.strip()
    if (row := _choose(rows, request)) and (row.pages or not request):
        return Fit(row)
    if not (wanted := _parse(request)[0]):
        return Fit(row) if row else None
    best, risk = _nearest(_names_with_pages(rows), wanted)
    if not risk and re.match(r"[<>](?!=)|!=", request):
        risk = "which are just outside that range"
    return Fit(next(row for row in rows if row.name == best), request, risk)


def select_closest(versions: Sequence[VersionRow], source: str | None, version: str) -> list[Fit]:
    """As `select`, but if no source has that version, each answers with its nearest."""
    names = [source] if source else dict.fromkeys(row.source for row in versions)
    fits = [fit for name in names if (fit := closest(of_source(versions, name), version))]
    return [fit for fit in fits if not fit.risk] or fits or [Fit(row) for row in select(versions, source, version)]


def _names_with_pages(rows: Sequence[VersionRow]) -> list[str]:
    """The names of the versions worth recommending. Pages that were fetched one by one never hide a crawled manual."""
    filled = [row for row in rows if row.pages] or rows
    return [row.name for row in [row for row in filled if not row.config.is_loose or _parse(row.name)[0]] or filled]


def _nearest(names: Sequence[str], wanted: Number) -> tuple[str, str]:
    """The name that is nearest to a version number, and how its docs may differ."""
    numbers = {name: number for name in names if (number := _parse(name)[0])}
    released = {name: number for name, number in numbers.items() if sort_key(name)[0] == 3}
    for name, number in released.items():
        if _within(wanted, "=", number):
            return name, ""

    def nearness(name: str) -> tuple[int, bool, bool, Number]:
        number = _trimmed(numbers[name])
        shared = sum(1 for _ in itertools.takewhile(bool, map(operator.eq, _padded(number, len(wanted)), wanted)))
        older = number <= _trimmed(wanted)
        return shared, name in released, older, number if older else (*(-part for part in number), 1)

    label = next((name for name in names if name.casefold() in _NEWEST_LABELS), None)
    best = max(numbers, key=nearness, default=None)
    if best is None or (label and all(not _within(number, ">=", wanted[:2]) for number in numbers.values())):
        return label or names[0], "which do not say what version they describe"
    if nearness(best)[2]:
        return best, "which are older and may lack what was added since"
    return best, "which are newer and may describe what you do not have"


def _choose(rows: list[VersionRow], version: str | None) -> VersionRow | None:
    by_name = {row.name: row for row in rows}
    if version and version.strip():
        names = matching(by_name, version)
    else:
        default = max(rows, key=lambda row: row.started_at).config.default_version
        default = default or next((row.config.default_version for row in rows if row.config.default_version), "")
        # A version that holds only fetched pages comes last, so that it never hides a crawled manual.
        names = [*matching(by_name, default), *sorted(by_name, key=lambda name: by_name[name].config.is_loose)]
    return max((by_name[name] for name in names), key=lambda row: row.pages > 0, default=None)


def _within(number: Number, sign: str, bound: Number) -> bool:
    """Whether a number satisfies a bound. A bound covers its whole series, so 1.2.5 is within `<=1.2` and `=1.2`."""
    start = _padded(number, len(bound))
    if sign in _COMPARISONS:
        return bool(_COMPARISONS[sign](start, bound))
    caret = next((place for place, part in enumerate(bound, 1) if part), len(bound))
    fixed = {"^": caret, "~": 2, "~=": max(len(bound) - 1, 1)}.get(sign, len(bound))
    return start[:fixed] == bound[:fixed] and start >= bound


def _parse(name: str) -> tuple[Number, str]:
    """The first number in a name, and the text around it."""
    found = _NUMBER.search(name)
    return (
        (_digits(found[0]), f"{name[: found.start()]} {name[found.end() :].partition('+')[0]}") if found else ((), name)
    )


def _digits(text: str) -> Number:
    return tuple(map(int, re.findall(r"\d{1,18}", text)))


def _padded(number: Number, length: int) -> Number:
    return (number + (0,) * length)[:length]


def _trimmed(number: Number) -> Number:
    while len(number) > 1 and not number[-1]:
        number = number[:-1]
    return number


def _require_any(versions: Sequence[VersionRow]) -> None:
    if not versions:
        raise NoIndexError("Nothing is indexed yet. Run `docspider crawl URL` to add a site.")


def _listed(names: Sequence[str], separator: str = ", ", most: int = 30) -> str:
    return separator.join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
