"""What a page of a Sphinx project takes from the project: its configuration and its other files."""

import ast
import contextlib
import functools
import posixpath
import re
import warnings

from docspider.convert import decode
from docspider.readers.file import File

_TITLE = re.compile(r"(?m)^ *(\S.*)\n([=~^*#+-])\2{2,} *$")


class Project:
    """The Sphinx project around one file, and what that file's directives have set so far."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.module = ""  # of the Python objects that are being described
        self.classes: list[str] = []  # those whose descriptions are open
        self.included: list[str] = []

    @functools.cached_property
    def _configuration(self) -> str:
        return self.file.nearest("conf.py")

    def locate(self, path: str) -> str:
        """Sphinx counts a path from the page, or from the folder of `conf.py` if it starts with a slash."""
        return self.file.locate(path.lstrip("/"), self._configuration if path.startswith("/") else "")

    def with_shared_text(self, text: str) -> str:
        """A page that uses substitutions, with those that `conf.py` defines. That file is parsed and never run."""
        if not re.search(r"\|\w[\w .-]*\|", text):
            return text
        values = {
            target.id: str(statement.value.value)
            for statement in parse_python(decode(self.file.other(self._configuration))).body
            if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant)
            for target in statement.targets
            if isinstance(target, ast.Name)
        }
        names = (name for name in ("version", "release") if values.get(name) and f".. |{name}|" not in text)
        versions = "".join(f".. |{name}| replace:: {values[name]}\n" for name in names)
        return "\n\n".join((values.get("rst_prolog", ""), text, values.get("rst_epilog", ""), versions))

    def page(self, name: str, label: str = "") -> tuple[str, str]:
        """The link to another page, and `label` or else that page's title."""
        suffix = posixpath.splitext(self.file.place)[1]
        if not (place := self.locate(name.removesuffix(suffix) + suffix)):
            return "", label or name
        title = None if label else _TITLE.search(decode(self.file.other(place, guess=True)).replace("\r", ""))
        return self.file.href(place), label or (re.sub(r":[\w:]+:(?=`)|`", "", title[1]) if title else name)


def parse_python(source: str) -> ast.Module:
    """An empty module for source that this Python cannot parse."""
    with contextlib.suppress(SyntaxError, ValueError, MemoryError), warnings.catch_warnings(action="ignore"):
        return ast.parse(source)
    return ast.Module([], [])
