"""The names that a term, a signature or a heading defines."""

import re
from collections.abc import Sequence

_OPTION = re.compile(r"(?:^|(?<=[\s,|/(]))(--?)(\[no-\])?([^\W_][\w.-]*|[?#])")
_NAME = r"[\\$@%.:]?[^\W\d][\w$]*(?:(?:\.|::|->|-|\.<\w+>\.|\.\*\.)[\w$]+)*"
_ONE_NAME = re.compile(_NAME)
_BETWEEN_NAMES = re.compile(", | or ")
_OPTION_OR_CALL = re.compile(rf"--\w|{_NAME}\(.*\)")
_CALLED = re.compile(rf"(?:[\w<>\[\],.:*&?]+ +[*&]*){{0,5}}?({_NAME})(?:<[^()]*>)? ?\(")
_FIRST = re.compile(rf"({_NAME})(?=$|[\s,:=\[(<])")
_LOOKS_LIKE_CODE = re.compile(r"\w[._]\w\w|_\w|::|[a-z][A-Z]|^[\\$@.]\w")
_OPERATOR = re.compile(r"(?:\S+(?: \w+){0,3} )?([-+*/<>=~!@#%^&|?:]+)(?: |$)")
_DESCRIPTION = 8  # words that a table's rows must have on average to be worth finding one by one
_KEYWORDS = re.compile(r"\w+ \[?[A-Z]{2,}\b(?![(_])")  # as in `IF NOT EXISTS` or `text IS NORMALIZED`
_NUMBER = re.compile(r"^(?:[A-Z]|\d+)(?:\.\d+)*\. +")


def defined_by_term(term: str, *, code: bool) -> tuple[str, ...]:
    """`code` says that the page sets the term's start as code; otherwise it must look like a name."""
    term = term[:300]
    if options := term.startswith("-") and _OPTION.findall(term):
        spelt = (f"{dashes}{no}{name}" for dashes, both, name in options for no in ("", "no-")[: 1 + bool(both)])
        return tuple(dict.fromkeys(name.rstrip(".") for name in spelt))
    if code and _KEYWORDS.match(term):
        return tuple(re.findall(r"[A-Z]{2,}\b(?: [A-Z]{2,}\b)*", term)[:1])
    if call := _CALLED.match(term):
        if term[call.end() - 2] != " ":
            return (call[1],)
        if code and (start := _FIRST.match(term)):  # `name type (remark)` is more common than `type name (parameters)`
            return (start[1],)
    if code and (operator := _OPERATOR.match(term)) and operator[1] not in ("=", ":", "|", "*"):
        return (operator[1],)
    names = _BETWEEN_NAMES.split(term)
    if all(map(_ONE_NAME.fullmatch, names)) and (code or len(names) == 1):
        return tuple(names)
    if (start := _FIRST.match(term)) and (code or _LOOKS_LIKE_CODE.search(start[1])):
        return (start[1],)
    return ()


def defined_by_heading(title: str, *, code: bool) -> tuple[str, ...]:
    """Only a heading that is one name, option or call defines anything. `code` says that all of it is code."""
    title = _NUMBER.sub("", title)
    if code and re.fullmatch(r"[a-z][\w-]*(?: [a-z][\w-]*)+", title):
        return (title,)  # a subcommand does not define the command
    one_name = (
        _ONE_NAME.fullmatch(title) and _LOOKS_LIKE_CODE.search(title) and not re.match(r"[A-Z][a-z]+[A-Z]", title)
    )
    if code or one_name or _OPTION_OR_CALL.match(title[:300]):
        return defined_by_term(title, code=code)
    return ()


def defined_by_member(title: str, declaration: str) -> tuple[str, ...]:
    """A class member's name, after its full name if the declaration gives that."""
    name = re.split(r"(?<!operator)\(| \[\d", title[:300])[0].strip()
    full = re.search(rf"\b(?:\w+::)+{re.escape(name)}(?!\w)", declaration[:500])
    return (full[0], name) if full else (name,)


def describes_names(rows: Sequence[tuple[bool, str]]) -> bool:
    """Whether a table is for reference, given for some rows whether they open with code, and their text."""
    named, words = sum(opens for opens, _ in rows), sum(len(text.split()) for _, text in rows)
    return len(rows) > 1 and named * 3 >= len(rows) * 2 and words >= _DESCRIPTION * len(rows)
