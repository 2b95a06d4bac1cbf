"""Writes commands for a user to paste into a terminal."""

import re
import shlex
import sys
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    return windows_line(words) if sys.platform == "win32" else shlex.join(words)


def windows_line(words: Iterable[str]) -> str:
    """A line that PowerShell and cmd read alike. Where no quoting suits both, it is PowerShell's."""
    return " ".join(map(_windows_word, words))


def _windows_word(word: str) -> str:
    # PowerShell takes a bare `--` for itself when the command is a script, as those that npm installs are.
    if re.fullmatch(r"--?[A-Za-z][\w-]*|[A-Za-z][\w.:/\\=-]*", word):
        return word
    if re.search(r'[$`"“”„]|\\$', word):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'
