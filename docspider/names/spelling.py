"""Splits a name into its steps, in any language's way of qualifying it."""

import functools
import re
from urllib.parse import unquote

SIGILS = "$@\\.:#%"
# A name as it stands in a text, with its sigil and qualifiers.
NAME = r"[$@\\.:#%~]?[^\W\d][\w$]*(?:(?:::[~$]?|->|[-.:#/\\~])\w[\w$]*)*[?!']?"

_SEPARATOR = re.compile(r"(?<=[\w>*])(?:::|->|[.#:/\\~$])(?=[\w<*~$])")
_OBJECTIVE_C = re.compile(r"[-+]?\[(\w+) (\w+)[\w:]*\]")
# As in `List#[]`, `Base.:+` and `Stdlib.(>>=)`.
_QUALIFIED_OPERATOR = re.compile(r"(.*\w)(?:::|[.#]):?\(?([-+/<>=!~%^&|@\[\]]+)\)?")
_GO_RECEIVER = re.compile(r"\((?:\w+ )?\*?(\w+)\)[. ]")
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)(?<!operator)(?:(?:::)?<[^<>]*>|\[[^\[\]]+\])")
_PARAMETERS = re.compile(r"(?<=[\w?!])(?: ?\(.*\)|/\d+)$")
_CODE = re.compile(r"_|\w(?:\.|::|#|->)[^\W\d]\w|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|^(?:--?|[$@\\])\w|\w\(")
_NOT_LETTERS = re.compile(r"[\W_]+")
_TEXINFO_ESCAPE = re.compile(r"_(00[2-7][\da-f])")


@functools.lru_cache(maxsize=4096)
def steps(name: str) -> tuple[str, ...]:
    """`Map<K, V>#put(K, V)`, `Map::put`, `Map.prototype.put` and `-[Map put:]` all give `Map`, `put`."""
    name = name.strip("`“” ")
    if message := _OBJECTIVE_C.fullmatch(name):
        return message[1], message[2]
    if element := re.fullmatch(r"</?(\w[\w:-]*) ?/?>", name):
        return (element[1],)
    if name.startswith("-"):
        return (name,)
    if operator := _QUALIFIED_OPERATOR.fullmatch(name):
        return *steps(operator[1]), operator[2]
    name = without_type_arguments(_PARAMETERS.sub("", _GO_RECEIVER.sub(r"\1.", name)))
    *qualifiers, own = _SEPARATOR.split(name)
    return *(step for step in qualifiers if step != "prototype"), own


def without_type_arguments(text: str) -> str:
    for _ in range(3):  # they may be nested
        text = _TYPE_ARGUMENTS.sub("", text)
    return text


def key(step: str) -> str:
    """What two spellings of a step have in common: `$HOME` is `home`."""
    return (step.lstrip(SIGILS) or step).casefold()


def letters(text: str) -> str:
    """A name without its case and punctuation, which anchors seldom keep."""
    return (text if text.isalnum() else _NOT_LETTERS.sub("", text)).casefold()


def looks_like_code(name: str) -> bool:
    """Whether a name could not be a word of a sentence."""
    return bool(_CODE.search(name))


def is_written_as_code(name: str) -> bool:
    """Whether a name looks like code, or has what no word has: qualifiers, parameters or an arity."""
    return looks_like_code(name) or steps(name)[-1] != name


def decoded(anchor: str) -> str:
    """An anchor without the escapes of addresses and of Texinfo."""
    return _TEXINFO_ESCAPE.sub(lambda found: chr(int(found[1], 16)), unquote(anchor))
