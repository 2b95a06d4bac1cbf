"""Parses any string into the terms, names and phrases that are searched for."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from docspider.invisible import visible
from docspider.store import tokens
from docspider.store.tokens import Stemmer

LONGEST = 1000  # characters
LONGEST_PASTED = 20_000  # with its stack frames
MOST_TERMS = 32
MOST_PARTS = 16  # of an identifier
PART_WEIGHT = 0.5  # of a word within an identifier

STOP_WORDS = frozenset(
    """a about actually also am an and any are aren as at be because been being but by can cannot could couldn d did
    didn do does doesn doing don for from had has have having he here how i if in into is isn it its just ll m may me
    might must my myself no nor not of on onto or our please re really s shall she should shouldn so some such t than
    that the their them then there these they this those to too us ve very versus vs want was wasn we were what when
    where whether which while who whom whose why will with won would you your""".split()  # noqa: SIM905
)

_QUOTED = re.compile(r'(?<!\w)["“]([^"“”]+)["”](?!\w)|「([^」]+)」', re.ASCII)
# Stack frames of Python (with their source lines), Java, JavaScript and .NET. Their words are not in the docs.
_FRAME = re.compile(r'^(?:Traceback \(most.*| *File ".*, line \d+.*(?:\n {4}.*)*|[ \t]+at \S.*)$', re.MULTILINE)
_UNSPACED = re.compile(f"[{tokens.UNSPACED}]+")
# A word or identifier with its sigil, as in `--dry-run`, `$HOME` and `Rc::new`; or a run of a script without spaces.
_LETTERS = rf"[^\W{tokens.UNSPACED}]+"
_CHUNK = re.compile(
    rf"[{tokens.UNSPACED}]+|(?:(?<!\w)(?:--?|@\{{|[.$@\\%:]))?{_LETTERS}(?:(?:[-.#/]|::|->){_LETTERS})*"
)
_WITH_SYMBOLS = re.compile(r"\w[+^~#*]+$|^[*#<{\[]+\w")  # `C++`, `HEAD^`, `*args`
_PROSE_MARKS = "`'\"“”(),.;:?!"
_CODE = re.compile(r"^\W|_|\w[.#:>]+[^\W\d]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")


@dataclass(frozen=True, slots=True)
class Term:
    """A word, an identifier or an operator."""

    text: str  # as typed
    spellings: tuple[str, ...]  # phrases for the index
    stems: tuple[str, ...]  # the spellings in the form of `Stemmer.line`; empty for an operator
    weight: float = 1.0

    def count(self, line: str) -> int:
        return max(map(line.count, self.stems), default=0)

    def counts(self, lines: Sequence[str]) -> list[int]:
        if len(self.stems) == 1:
            return list(map(str.count, lines, itertools.repeat(self.stems[0])))
        return list(map(self.count, lines))


@dataclass(frozen=True, slots=True)
class Query:
    """A parsed query."""

    text: str
    terms: tuple[Term, ...]
    names: tuple[str, ...]  # words that may be identifiers, as typed
    literals: tuple[str, ...]  # words whose punctuation or case matters
    phrases: tuple[str, ...]  # in quotes
    typed_runs: tuple[str, ...]  # sequences of two or three adjacent words, in lower case
    runs: tuple[str, ...]  # the same, each as a `Stemmer.line`
    stop_words: int  # how many stop words were left out
    is_prose: bool  # true for a sentence, false for a few keywords


def clean(text: str) -> str:
    """Remove stack frames, control characters and lone surrogates from a query, and collapse its spaces."""
    text = text[:LONGEST_PASTED]
    if "\n" in text and (message := _FRAME.sub("", text)).strip():
        text = message
    text = unicodedata.normalize("NFC", visible(text))
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def parse(text: str, stemmer: Stemmer, has_letters: bool = True) -> Query:
    """Without `has_letters`, a run of an alphabet without spaces is sought whole, as format 1 indexed it."""
    stemmer.lines([text, text.lower()])  # stems all new words in one call, which is faster
    chunks = _CHUNK.findall(text)
    content = [chunk for chunk in chunks if not _is_stop_word(chunk, all_capitals=text.isupper())]
    operators = [run for chunk in text.split() for run in _operators(chunk)]
    if len(text) == 1 and not chunks:
        operators = [text]
    idiom = [text.split()] if len(content) < len(chunks) == len(text.split()) == 2 else []  # `yield from`
    terms: dict[tuple[str, ...], Term] = {}
    for term in itertools.chain(
        (term for chunk in content or chunks for term in _terms(chunk, stemmer, has_letters)),
        (_term(text, [words], stemmer, PART_WEIGHT) for words in idiom),
        (Term(operator, (tokens.operator_mark(operator), tokens.mark(operator)), ()) for operator in operators),
    ):
        same = term.stems or term.spellings
        if same not in terms or terms[same].weight < term.weight:
            terms[same] = term
    code = [chunk for chunk in content if _CODE.search(chunk) or f"{chunk}(" in text]
    with_symbols = [word for raw in text.split() if _WITH_SYMBOLS.search(word := raw.strip(_PROSE_MARKS))]
    quoted = (western or eastern for western, eastern in _QUOTED.findall(text))
    runs = list(_runs(tokens.words(text)[:MOST_TERMS]))
    return Query(
        text=text,
        terms=tuple(sorted(terms.values(), key=lambda term: -term.weight)[:MOST_TERMS]),
        names=tuple(dict.fromkeys(code + operators + (chunks if len(chunks) == 1 else [])))[:MOST_TERMS],
        literals=tuple(dict.fromkeys(code + operators + with_symbols))[:MOST_TERMS],
        phrases=tuple(dict.fromkeys(filter(_is_phrase, quoted))),
        typed_runs=tuple(map(str.lower, runs)),
        runs=tuple(stemmer.lines(runs)),
        stop_words=len(chunks) - len(content),
        is_prose=len(content) < len(chunks) and len(chunks) > 3,
    )


def spellings(phrase: str) -> list[str]:
    """A phrase as typed, and with its compound words split."""
    return [phrase, " ".join(part for word in tokens.words(phrase) for part in tokens.parts(word))]


def _is_stop_word(chunk: str, *, all_capitals: bool) -> bool:
    """Whether to ignore a word. A stop word in capitals, such as `OR` or `NOT`, is taken for a keyword."""
    return chunk.lower() in STOP_WORDS and (all_capitals or len(chunk) == 1 or not chunk.isupper())


def _is_phrase(quoted: str) -> bool:
    """Whether quoted text must match as a phrase. One quoted word is more likely a name in a pasted error."""
    return len(tokens.words(quoted)) > 1 if " " in quoted else bool(_UNSPACED.search(quoted))


def _runs(words: Sequence[str]) -> Iterator[str]:
    """Any three words in a row, and two if neither is a stop word."""
    yield from (" ".join(words[n : n + 3]) for n in range(len(words) - 2))
    yield from (f"{a} {b}" for a, b in itertools.pairwise(words) if STOP_WORDS.isdisjoint((a.lower(), b.lower())))


def _operators(chunk: str) -> list[str]:
    """The operators in a chunk that has no words. Within a word, `::` and `->` only join its parts."""
    return [] if tokens.words(chunk) else tokens.operators(chunk.strip("`'\"(),"))


def _terms(chunk: str, stemmer: Stemmer, has_letters: bool) -> Iterator[Term]:
    if not has_letters and chunk[0] in tokens.UNSPACED_LETTERS:
        yield _term(chunk, [[chunk]], stemmer)
        return
    if _UNSPACED.match(chunk):  # without a dictionary, any two ideographs or three letters may be a word
        letters = [letter for word in tokens.words(chunk) for letter in tokens.parts(word)]
        size = 3 if chunk[0] in tokens.UNSPACED_LETTERS else 2
        starts = range(max(len(letters) - size, 0) + 1 if letters else 0)
        yield from (_term("".join(letters[n : n + size]), [letters[n : n + size]], stemmer) for n in starts)
        return
    words = tokens.words(chunk)
    parts = [part for word in words for part in tokens.parts(word)]
    if parts:
        yield _term(chunk, [words, parts, ["".join(words)]], stemmer)
    if len(parts) > 1:
        inner = (word for word in (words if len(words) > 1 else parts) if word.lower() not in STOP_WORDS)
        yield from (_term(word, [[word], tokens.parts(word)], stemmer, PART_WEIGHT) for word in inner)


def _term(text: str, spellings: Sequence[Sequence[str]], stemmer: Stemmer, weight: float = 1.0) -> Term:
    phrases = tuple(dict.fromkeys(" ".join(spelling[:MOST_PARTS]) for spelling in spellings))
    stems = stemmer.lines([phrase.lower() for phrase in phrases])
    return Term(text, phrases, tuple(dict.fromkeys(stems)), weight)
