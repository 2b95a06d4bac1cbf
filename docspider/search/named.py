"""Leads a search to the definitions of the names in its query."""

import re
from collections.abc import Collection, Sequence

from docspider.names import Definition, Evidence, NameIndex, lines
from docspider.names.spelling import NAME, is_written_as_code, looks_like_code, steps
from docspider.search.query import Term
from docspider.search.signals import Candidate
from docspider.search.stemming import stem
from docspider.store.matching import Matcher
from docspider.store.tokens import Stemmer

ALONE = 30.0  # for the definition of a query that is one name: more than the other signals can make up for
IN_SENTENCE = 1.5  # for that of a qualified name among other words, which a section's own marks do not show
MOST_NAMES = 4
MOST_DEFINITIONS = 10  # of one name

_QUALIFIED = re.compile(NAME)
_SIGNATURE = re.compile(r"\S+|\S+[(<].*[)>]|[-+]\[.*\]")


class QueryNames:
    """The names in a query that the docs define."""

    def __init__(self, index: NameIndex, query: str) -> None:
        self._found: dict[str, Sequence[Definition]] = {}
        self._leading: list[Definition] = []
        if _SIGNATURE.fullmatch(name := re.sub(r"^([`\"'])(.+)\1$", r"\2", query)):
            matches = index.find(name)
            self._found[name] = matches.best
            self._leading = [it for it in matches.best[:MOST_DEFINITIONS] if _leads(it, name)]
            self._leading = self._leading if matches.ambiguous else self._leading[:1]
            if not matches.is_defined and is_written_as_code(name) and (guess := index.guess(name)):
                self._leading = [guess]
        else:
            qualified = [name for name in dict.fromkeys(_QUALIFIED.findall(query)) if _is_qualified(name)]
            self._found = {name: index.find(name, quick=True).best for name in qualified[:MOST_NAMES]}

    @property
    def is_one_name(self) -> bool:
        return any(not it.is_guess for it in self._leading)

    def undefined(self, terms: Sequence[Term]) -> list[Term]:
        """The terms that are no part of a defined name. No page need spell out a member's full name."""
        return [term for term in terms if not any(found and term.text in name for name, found in self._found.items())]

    def sections(self, matcher: Matcher, among: Collection[int] | None) -> set[int]:
        """The ids of the sections that define the query, if it is just a name."""
        found = {_section_to_show(it, matcher) for it in self._leading}
        return found if among is None else found.intersection(among)

    def defining(self, matcher: Matcher) -> set[int]:
        """The ids of the sections that `lead` may raise."""
        return self.sections(matcher, None) or self._mentioned()

    def lead(
        self, ranked: list[Candidate], matcher: Matcher, stemmer: Stemmer, among: Collection[int] | None
    ) -> list[Candidate]:
        """Raise the definitions in a ranking. One that it lacks is added if the query is just its name."""
        leading = {_section_to_show(it, matcher): it for it in self._leading}
        present = {candidate.row.id for candidate in ranked}
        rows = matcher.sections(id_ for id_ in leading if id_ not in present and (among is None or id_ in among))
        ranked += [Candidate(row, stems) for row, stems in zip(rows, stem(rows, stemmer), strict=True)]
        mentioned = self._mentioned()
        for candidate in ranked:
            if definition := leading.get(candidate.row.id):
                candidate.parts |= {"definition": ALONE, "same page": 0.0}
                row = candidate.row
                passage = definition.in_text and lines.passage(
                    row.text, definition.name, len(row.text), is_guess=definition.is_guess
                )
                candidate.row = row._replace(anchor=definition.anchor, text=passage or row.text)
            elif candidate.row.id in mentioned and not leading and not candidate.parts.get("defines"):
                candidate.parts["definition"] = IN_SENTENCE
        return sorted(ranked, key=lambda candidate: -candidate.score)

    def _mentioned(self) -> set[int]:
        return {it.section.id for found in self._found.values() for it in found if it.is_code}


def _is_qualified(name: str) -> bool:
    return looks_like_code(name) and len(steps(name)) > 1


def _leads(definition: Definition, name: str) -> bool:
    """A plain word such as `cache` may mean a topic, so a member or a mere heading with that name does not lead."""
    if definition.in_changelog:
        return False
    is_confirmed = definition.is_stated and definition.evidence == Evidence.LISTED
    is_sure = (definition.evidence <= Evidence.ANCHOR or is_confirmed) and ("-" in name or not definition.is_member)
    is_headed_compound = "-" in name and definition.evidence <= Evidence.HEADING
    is_plain_word = name.islower() and name[0].isalpha() and not is_headed_compound
    return is_sure or is_written_as_code(name) or (definition.name == name and not is_plain_word)


def _section_to_show(definition: Definition, matcher: Matcher) -> int:
    """A page may open with a line such as its package, so the longest of its opening sections stands for it."""
    first = definition.section
    if not definition.is_page:
        return first.id
    opening = [row for row in matcher.sections(range(first.id, first.id + 2)) if row.headings == first.headings]
    return max(opening, key=lambda row: min(len(row.text), 200)).id
