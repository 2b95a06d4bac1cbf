"""The JavaScript in MDX: imports and exports, which a site does not show."""

import re

from docspider import markup

_STATEMENT = re.compile(
    r"""^(?:import\s(?:[\w\s{},*$]{1,2000}?\sfrom\s*)?["'][^"'\n]+["']
    |export\s(?:(?:const|let|var)\s+(?:[\w$]+\s*[=:]|[{\[])|default\s+(?:[\w$]+;?$|function\b|class\b|async\b|[\w$]*[({\[])
      |(?:async\s+)?function[\s*]+[\w$]+\s*\(|class\s+[A-Z]\w*(?:\sextends\s[\w.]+)?\s*\{|\{|\*\s+(?:from|as)\b))""",
    re.MULTILINE | re.VERBOSE,
)
# Strings and comments are matched so that their brackets are skipped. An apostrophe in a word is text within JSX.
_TOKEN = re.compile(
    r"""(?<!\w)'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|`(?:\\.|[^`\\])*+`|(?<![:\S])//[^\n]*|/\*.{0,2000}?\*/"""
    r"|(?P<open>[\[{])|(?P<close>[\]}])|(?P<gap>\n[ \t]*(?=\n+(?![\s)\]}<])|\n*\Z|\n+<[A-Za-z])|\Z)",
    re.DOTALL,
)
_NEXT_BLOCK = re.compile(r"\n[ \t]*\n(?=[^\s)\]}])|\Z")


def without_modules(text: str) -> str:
    """MDX without its imports and exports. Those in examples stay."""
    if not _STATEMENT.search(text):
        return text
    fences = [range(opening.start(), end) for opening, end in markup.fences(text)]
    kept, done = [], 0
    for statement in _STATEMENT.finditer(text):
        start = statement.start()
        opens_block = not text[max(start - 2, 0) : start].strip() or start == done + 1
        if start >= done and opens_block and not any(start in fence for fence in fences):
            kept.append(text[done:start])
            done = _end(text, start)
    return "".join(kept) + text[done:]


def _end(text: str, start: int) -> int:
    """A statement ends at the first blank line outside its brackets. If they never close, indentation decides."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += bool(token["open"]) - bool(token["close"])
        if token["gap"] is not None and (depth <= 0 or _STATEMENT.match(text, token.end() + 1)):
            return token.start()
    return next(_NEXT_BLOCK.finditer(text, start)).start()
