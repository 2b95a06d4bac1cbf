"""The name that a title or a heading is about, as in `Class Option`, `Listen Directive` or `int close(int fd)`."""

import functools
import re
from typing import NamedTuple

from docspider.markup import unnumbered
from docspider.names.spelling import NAME, decoded, letters, looks_like_code, without_type_arguments

KINDS = frozenset(
    """alias annotation attribute behaviour callback class command component constant constructor directive element
    enum enumeration event exception extension field function hook interface keyword macro member method mixin module
    namespace object operator option package parameter property protocol record setting signal statement struct
    structure tag trait type typedef union variable""".split()  # noqa: SIM905
)
_MODIFIERS = frozenset(
    """abstract api async const data def deprecated final fn fun func let newtype private protected public readonly
    reference sealed static template the val var virtual""".split()  # noqa: SIM905
)
_KIND_LABELS = tuple(f"{kind}: " for kind in KINDS)  # as in `Static method: open()`
_GROUP = re.compile(
    rf"(?:\w+ ){{0,3}}(?:(?:{'|'.join(KINDS)})(?:e?s| details?| documentation)|properties)(?: \w+)?:?", re.IGNORECASE
)
_SUBTITLE = re.compile(r" [—–|-]+ ")
_LABELS = re.compile(r"^(?:[(\[][\w ,]+[)\]] *|\d+[.-][\d.-]* )+")  # `(static) open()`, `[signal] done()`, `3.2-1 Sort`
_CALL = re.compile(rf"((?:\S+ +){{0,6}}?)[*&]*((?:\w+::)*operator[^\w\s(]+|{NAME})( ?)\((\)?)")
_TYPED = re.compile(rf"({NAME})(?: ?::? | :\S| [=⇒→] )")
_OVERLOAD = re.compile(r"(\w+(?:\.\w+)+!?)-")  # an anchor with types after the name, as in `Base.pop!-Tuple{Deque}`
_AFTER_CAPITAL_KIND = re.compile(rf"(?:{'|'.join(sorted(KINDS | _MODIFIERS, reverse=True)).upper()})(\w*[a-z]\w*'?)")
_PROSE = re.compile(r"\b(?:and|for|from|in|of|on|or|the|to|versus|vs|with)\.? ")
_REMARK = re.compile(r" \(.*\)$")
_WORD = re.compile(rf"--?\w[\w-]*|{NAME}")


class Subject(NamedTuple):
    """A name in a heading. It is `declared` if the heading also gives its kind, its type or its parameters."""

    name: str
    declared: bool


@functools.lru_cache(maxsize=1 << 14)
def subject(heading: str, address: str = "") -> Subject | None:
    """`address` is the heading's anchor or the page's file name, which may confirm that a plain word is a name."""
    text = without_type_arguments(_LABELS.sub("", _SUBTITLE.split(unnumbered(heading))[0]))
    is_slug = address.islower() and letters(address) == letters(heading)  # any heading may have one
    spelt = set() if is_slug else anchor_names(address)
    if call := _CALL.match(text):
        before, name, space, empty = call.groups()
        first = before.partition(" ")[0]
        is_label = first.lower() in KINDS or before.endswith(_KIND_LABELS)
        is_sentence = first.istitle() and first.isalpha() and not is_label and "::" not in name
        if (empty or not space) and (not is_sentence or _is_spelt(name, spelt)) and not _is_prose(before, text):
            return Subject(name, True)
    words = [word.strip("`'\"“”‘’<>,:*&") for word in _REMARK.sub("", text).split()]
    rest = [word for word in words if word and word.lower() not in KINDS and word.lower() not in _MODIFIERS]
    if len(words) == 1 or (not rest and len(words) == 2):  # the name may itself be a kind, as in `Class Option`
        rest = [word for word in words if _is_spelt(word, spelt)][-1:] or words[-1:]
    if len(rest) == 1 and _WORD.fullmatch(name := rest[0]):
        has_kind = any(word.lower() in KINDS or word in _MODIFIERS for word in words if word != name)
        confirmed = looks_like_code(name) or name.islower() or _is_spelt(name, spelt)
        return Subject(name, has_kind and confirmed) if confirmed or len(words) == 1 or rest[0] == words[0] else None
    name = typed[1] if (typed := _TYPED.match(text)) else ""
    if name.lower() not in KINDS and (looks_like_code(name) or name.islower() or _is_spelt(name, spelt)):
        return Subject(name, True)
    named = [word for word in rest if _WORD.fullmatch(word) and _is_spelt(word, spelt) and looks_like_code(word)]
    return Subject(named[-1], len(rest) < len(words)) if named and len(rest) <= 3 else None


def is_group(heading: str) -> bool:
    """Whether a heading, such as `Fields` or `Method Details`, says that the headings under it are names."""
    return bool(_GROUP.fullmatch(unnumbered(heading)))


def anchor_names(anchor: str) -> set[str]:
    """The `letters` of each name that an anchor may spell. It may have a kind around it, and parameters."""
    parts = re.split(r"([-.:/]+)", re.split("[(,]", decoded(anchor))[0].strip("-.:/"))
    if len(parts) > 2 and (parts[-1].isdecimal() or parts[-1].rpartition("_")[2] in KINDS or parts[-1] == "CAPS"):
        ends = [len(parts), len(parts) - 2]
    else:
        ends = [len(parts)]
    starts = [0, 2, *(n + 1 for n in range(1, len(parts), 2) if parts[n] != "-" or parts[n - 1] in KINDS)]
    names = {letters("".join(parts[start:end])) for start in starts for end in ends}
    if found := _OVERLOAD.match(anchor) or _AFTER_CAPITAL_KIND.fullmatch(anchor):  # the latter as in `VALdim`
        names.add(letters(found[1]))
    return names - {""}


def _is_spelt(name: str, spelt: set[str]) -> bool:
    return letters(name) in spelt or letters(re.split(r"\.|::", name)[-1]) in spelt


def _is_prose(before: str, heading: str) -> bool:
    """Whether a call is part of a sentence, as in `Arguments to close()`, `close() is slow` and `a(), b() and c()`."""
    after = heading.partition(")")[2]
    goes_on = re.fullmatch(r"(?: [a-z]+){2,}", after) and " const" not in after
    is_list = after.startswith(", ") and " and " in after
    return bool(goes_on or is_list or _PROSE.search(before) or _PROSE.match(after.lstrip()))
