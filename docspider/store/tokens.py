"""Words as the full-text index sees them, and the tokens that make up for what its tokenizer cannot see."""

import functools
import itertools
import json
import re
import sqlite3
import sys
import threading
import unicodedata
import zlib
from collections.abc import Collection, Sequence

TOKENIZER = "porter unicode61 remove_diacritics 2"
REMEMBERED = 150_000  # words

# Scripts that put no space between words, or glue particles to them: each letter is a token, with its marks.
_IDEOGRAPHS = "\u3005\u3040-\u312f\u3400-\u4dbf\u4e00-\u9fff\ua000-\ua48c\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
_IDEOGRAPHS += "\U00020000-\U000323af"
# Thai, Lao, Tibetan, Myanmar, Khmer, the Tai scripts, Buginese, Balinese and Javanese.
_ALPHABETS = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x1950, 0x1B7F), (0xA980, 0xA9FF), (0xAA60, 0xAADF))
_CHARACTERS = [chr(code) for first, last in _ALPHABETS for code in range(first, last + 1)]
_MARKS = "".join(it for it in _CHARACTERS if unicodedata.category(it)[0] == "M")
UNSPACED_LETTERS = "".join(filter(str.isalpha, _CHARACTERS))
UNSPACED = _IDEOGRAPHS + UNSPACED_LETTERS + _MARKS
WORD = re.compile(f"[^\\W_]+(?:[{_MARKS}]+[^\\W_]*)*")

_SEAM = re.compile(
    f"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{{2}})|(?:(?<=[{UNSPACED}])|(?=[{UNSPACED}]))(?![{_MARKS}])"
)
# Few words can have a seam. They are found by their shape in UTF-8, where `maxSize` is `aaaAaaa` and `é` is `aA`.
_SHAPES = bytes(
    ord("A" if 65 <= code <= 90 or 128 <= code < 192 else "a" if code > 127 or chr(code).isalnum() else " ")
    for code in range(256)
)
_UNUSUAL_END = re.compile(rb"A(?:(?<=aA)|(?<=AA)aa)[^ ]*")
_NOT_WORD = str.maketrans({code: " " for code in range(128) if not chr(code).isalnum()})
_BLANK_MARKS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_NOT_OPERATOR = bytes(code if chr(code) in "-+*/%<>=!&|^~?:@#$." else 32 for code in range(256))
_MARKDOWN = {"**", "--", "---", "##", "###", "***", ":**", "**:", "**.", ".**", "*.", "*:", ".*", "..."}


def words(text: str) -> list[str]:
    return text.translate(_NOT_WORD).split() if text.isascii() else WORD.findall(text)


def parts(word: str) -> list[str]:
    """`HTTPServerError` → HTTP, Server, Error. Scripts without spaces fall into letters."""
    if word.isascii() and (word[1:].islower() or word.isupper() or word.isdigit()):
        return [word]
    return [part for part in _SEAM.split(word) if part]


def hidden_words(text: str) -> str:
    """The words within the words of a text, which the tokenizer would miss."""
    data = text.encode(errors="replace")
    shapes = data.translate(_SHAPES)
    unusual = {data[shapes.rfind(b" ", 0, it.start()) + 1 : it.end()]: None for it in _UNUSUAL_END.finditer(shapes)}
    if not unusual:
        return ""
    return " ".join(filter(None, map(_within, dict.fromkeys(words(b" ".join(unusual).decode())))))


@functools.lru_cache(maxsize=1 << 15)
def _within(word: str) -> str:
    return " ".join(split) if len(split := parts(word)) > 1 else ""


def operators(text: str) -> list[str]:
    """Runs of punctuation such as `:=` and `->>`."""
    runs = map(bytes.decode, dict.fromkeys(text.encode(errors="replace").translate(_NOT_OPERATOR).split()))
    return [run for run in runs if 1 < len(run) < 4 and run not in _MARKDOWN]


def mark(name: str) -> str:
    """One token for a name in any of its spellings, or for an operator. The final digit keeps it from stemming."""
    return ("".join(words(name)).lower() or name.encode(errors="replace").hex()) + "0"


def operator_mark(operator: str) -> str:
    """The token for an operator that a text shows, as against one that it defines."""
    return operator.encode().hex() + "1"


def name_marks(symbol: str) -> list[str]:
    """The marks of a qualified name and of its shorter forms: `os.path.join`, `path.join`, `join`."""
    steps = re.split(r"\.|::|#", symbol) if words(symbol) else [symbol]
    return [mark(".".join(steps[start:])) for start in range(len(steps)) if steps[start]]


class _Porter:
    """Stems words by asking FTS5 itself, so that they are exactly those of the index. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scratch = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        options = f"content='', columnsize=0, tokenize='{TOKENIZER}'"
        self._scratch.execute(f"CREATE VIRTUAL TABLE text USING fts5(word, {options})")
        self._scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(text, instance)")

    def __del__(self) -> None:
        self._scratch.close()

    def stems(self, single_words: Collection[str]) -> dict[str, str]:
        plain = list(filter(str.isascii, single_words))  # one token each, so one row serves all
        others = list(itertools.filterfalse(str.isascii, single_words))
        rows = [(n, word) for n, word in enumerate(others, len(plain)) if word[-1] not in _MARKS]
        with self._lock:
            self._scratch.execute("BEGIN")
            try:
                self._scratch.executemany(
                    "INSERT INTO text (rowid, word) VALUES (?, ?)", [(-1, " ".join(plain)), *rows]
                )
                [(places, stems)] = self._scratch.execute(
                    "SELECT json_group_array(iif(doc < 0, offset, doc)), json_group_array(term) FROM stems"
                )
            finally:
                self._scratch.execute("ROLLBACK")
        found = zip(map((plain + others).__getitem__, json.loads(places)), json.loads(stems), strict=True)
        return {word: word.lower() for word in others} | dict(found)


class Stemmer:
    """Turns text into a line with one character for each stem, in which `in` and `count` find words and phrases.

    The character is a hash, which confuses about one pair of stems in a million. Thread-safe.
    """

    def __init__(self) -> None:
        self._porter = _Porter()
        self._known: dict[bytes, str] = {}

    def line(self, text: str) -> str:
        return self.lines([text])[0]

    def lines(self, texts: Sequence[str]) -> list[str]:
        """Many texts at once cost less than one at a time."""
        if len(self._known) > REMEMBERED:
            self._known = {}
        known = self._known
        split = [text.encode(errors="replace").translate(_BLANK_MARKS).split() for text in texts]
        try:
            return ["".join(map(known.__getitem__, chunks)) for chunks in split]
        except KeyError:
            known.update(self._learn(set(itertools.filterfalse(known.__contains__, itertools.chain(*split)))))
            return ["".join(map(known.__getitem__, chunks)) for chunks in split]

    def _learn(self, chunks: set[bytes]) -> dict[bytes, str]:
        plain = {chunk: chunk.decode() for chunk in chunks if chunk.isalnum() and chunk[1:].islower()}  # most are
        forms = {it: [form for word in words(it.decode()) for form in _forms(word)] for it in chunks.difference(plain)}
        stems = self._porter.stems(set(plain.values()).union(*forms.values()))
        letters = {word: chr(zlib.crc32(stem.encode()) % sys.maxunicode) for word, stem in stems.items()}
        learnt = {chunk: letters[word] for chunk, word in plain.items()}
        return learnt | {chunk: "".join(map(letters.__getitem__, found)) for chunk, found in forms.items()}


def _forms(word: str) -> list[str]:
    """A compound stands for its parts and then for itself, so that it is found in any spelling."""
    split = parts(word)
    return [*split, word] if len(split) > 1 and word.isascii() else split
