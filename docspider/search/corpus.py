"""The text that one search covers, read through the caches that outlive it."""

import dataclasses
import functools
from array import array
from collections.abc import Sequence

from docspider.config.model import Settings
from docspider.search import link_lists, synonyms
from docspider.search import query as queries
from docspider.search.cache import Cache
from docspider.search.keyword import Synonyms, TermFrequency, WeightedTerm
from docspider.search.query import Term
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.search.stemming import StemmedSection, stem
from docspider.store import matching
from docspider.store.matching import Matcher, SectionRow, Size
from docspider.store.reader import Snapshot
from docspider.store.rows import VersionRow
from docspider.store.tokens import Stemmer


class Caches:
    """What searches learn about the text and keep for later ones."""

    def __init__(self, settings: Settings) -> None:
        self.stemmer = Stemmer()
        self.sections: Cache[int, StemmedSection] = Cache(settings.cache_sections, settings.cache_ttl)
        self.frequencies: Cache[object, TermFrequency] = Cache(settings.cache_queries, settings.cache_ttl)
        self.counts: Cache[object, int] = Cache(settings.cache_queries, settings.cache_ttl)
        self.sizes: Cache[object, Size] = Cache(settings.cache_queries, settings.cache_ttl)
        self.matches: Cache[object, Sequence[int]] = Cache(settings.cache_queries, settings.cache_ttl)
        self.targets: Cache[object, frozenset[str]] = Cache(settings.cache_sections, settings.cache_ttl)


class Corpus:
    """The searched versions, as one snapshot has them."""

    def __init__(self, snapshot: Snapshot, versions: Sequence[VersionRow], caches: Caches) -> None:
        self.matcher = Matcher(snapshot.connection, {version.id for version in versions})
        self.stemmer = caches.stemmer
        self._snapshot = snapshot
        self._caches = caches
        self._state = snapshot.file_id, *((version.id, version.revision) for version in versions)

    def analyse(self, text: str, named: set[int]) -> AnalysedQuery:
        """Parse a query and weight its terms. `named` are the ids of the versions whose source it names."""
        query = queries.parse(text, self.stemmer, self.matcher.has_letters)
        size = self._caches.sizes.get(self._state, self.matcher.size)
        known, unknown = [], []
        for term in query.terms:
            count = functools.partial(TermFrequency.of, term, self.matcher, size)
            frequency = self._caches.frequencies.get((self._state, term.spellings), count)
            if frequency.sections:
                known.append(WeightedTerm.of(term, frequency, size))
            else:
                unknown.append(term)
        return AnalysedQuery(
            query, known, unknown, size, set() if len(named) == len(self.matcher.version_ids) else named
        )

    def with_synonyms(self, analysed: AnalysedQuery) -> AnalysedQuery:
        """Add the synonyms of the query's words that the searched versions use."""
        known = {it.term.stems: it.frequency.sections for it in analysed.terms}

        def count(term: Term) -> int:
            in_index = functools.partial(self.matcher.count, matching.any_of(term.spellings))
            return known.get(term.stems) or self._caches.counts.get((self._state, term.stems), in_index)

        listed = (Synonyms.of(*it, count, analysed.size) for it in synonyms.of(analysed.query, self.stemmer))
        return dataclasses.replace(analysed, synonyms=[it for it in listed if it.others])

    def cached_matches(self, query: str) -> Sequence[int]:
        """The ids of the sections that match a full-text query, in order. They are kept for later searches."""
        return self._caches.matches.get((self._state, query), lambda: array("q", self.matcher.matching_in_order(query)))

    def stem(self, candidates: Sequence[Candidate]) -> None:
        """Give each candidate its stemmed text."""
        rows = {it.row.key: it.row for it in candidates}
        stemmed = self._caches.sections.get_many(
            [it.row.key for it in candidates], lambda keys: stem([rows[key] for key in keys], self.stemmer)
        )
        for candidate, lines in zip(candidates, stemmed, strict=True):
            candidate.stemmed = lines

    def link_targets(self, row: SectionRow) -> frozenset[str]:
        """The keys of the pages that a section links to if it is a list of links, and otherwise none."""
        return self._caches.targets.get(
            (self._state, row.id), lambda: link_lists.targets(self._snapshot.markdown(row.page_id)[row.start : row.end])
        )
