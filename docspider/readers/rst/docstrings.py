"""What Sphinx's autodoc would write, from the docstrings in the source's Python files. They are parsed, never run."""

import ast
import copy
import functools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from docspider.convert import decode
from docspider.readers.rst.project import Project, parse_python

_MOST_IMPORTS = 8  # that are followed from a name to its definition
_NUMPY_HEADING = re.compile(r"(?m)^(\w[\w ]*)\n-{3,}$")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class _Found(NamedTuple):
    """A definition, with the module that holds it."""

    node: ast.AST
    place: str
    package: str  # that relative imports in the module start from


class Docstrings:
    """Finds Python objects by name, in packages that lie beside a folder above the page or in its `src`."""

    def __init__(self, project: Project) -> None:
        self._file = project.file

    def description(self, kind: str, name: str, shown: str, options: Mapping[str, str]) -> list[str] | None:
        """The reST for an object; None if it is not in the source. `shown` is its signature as the page gives it."""
        found = None if "://" in self._file.place else self._find(name, 0)
        return list(self._lines(found, kind, shown, options)) if found else None

    def _lines(self, found: _Found, kind: str, shown: str, options: Mapping[str, str]) -> Iterator[str]:
        node, indent = found.node, "" if kind == "module" else "   "
        yield f".. {kind}:: {shown}{'' if '(' in shown or kind in ('module', 'attribute') else _signature(node)}"
        yield ""
        yield from (indent + line for line in _NUMPY_HEADING.sub(r".. rubric:: \1\n", self._text(found)).split("\n"))
        yield ""
        if "members" not in options or not isinstance(node, ast.Module | ast.ClassDef):
            return
        listed, left_out = (re.findall(r"\w+", options.get(key, "")) for key in ("members", "exclude-members"))
        for name in listed or dict.fromkeys(self._public(found, inherited="inherited-members" in options)):
            member = None if name in left_out else self._member(found, name, 0)
            if member and (listed or "undoc-members" in options or self._text(member)):
                inner = {key: "" for key in options if key.endswith("members")}
                yield from (indent + line for line in self._lines(member, _kind(member.node, node), name, inner))

    def _public(self, found: _Found, *, inherited: bool, depth: int = 0) -> Iterator[str]:
        yield from (name for it in _statements(found.node) if (name := _name(it)) and name[0] != "_")
        for base in self._bases(found, depth) if inherited else ():
            yield from self._public(base, inherited=True, depth=depth + 1)

    def _text(self, found: _Found) -> str:
        """A docstring, or the `#:` comment above an assignment."""
        if isinstance(found.node, ast.Module | ast.ClassDef | _Function):
            return ast.get_docstring(found.node) or ""
        lines, comment = _source(self._file.other(found.place))[0], []
        for line in reversed(lines[: getattr(found.node, "lineno", 1) - 1]):
            if not line.lstrip().startswith("#:"):
                break
            comment.append(line.lstrip()[3:])
        return "\n".join(reversed(comment))

    def _find(self, name: str, depth: int) -> _Found | None:
        top, *rest = name.split(".")
        found = self._module(top)
        for part in rest:
            found = found and self._member(found, part, depth)
        return found

    def _module(self, name: str) -> _Found | None:
        path = name.replace(".", "/")
        folders = ["../" * up + below for up in range(self._file.place.count("/") + 1) for below in ("", "src/")]
        places = [self._file.locate(f"{folder}{path}{end}") for folder in folders for end in ("/__init__.py", ".py")]
        place = next(iter([place for place in places if self._file.other(place, guess=True)]), "")
        package = name if place.endswith("__init__.py") else name.rpartition(".")[0]
        return _Found(_source(self._file.other(place))[1], place, package) if place else None

    def _member(self, holder: _Found, name: str, depth: int) -> _Found | None:
        statements = list(_statements(holder.node)) if depth <= _MOST_IMPORTS else []
        inherited = filter(None, (self._member(base, name, depth + 1) for base in self._bases(holder, depth)))
        if own := [it for it in statements if _name(it) == name and not _is_decorated(it, "overload|setter|deleter")]:
            member = holder._replace(node=own[0])
            lacks_text = isinstance(own[0], _Function) and not self._text(member)
            return next(filter(self._text, inherited), member) if lacks_text else member
        for statement in statements:
            for alias in statement.names if isinstance(statement, ast.ImportFrom) else ():
                if (alias.asname or alias.name) in (name, "*") and isinstance(statement, ast.ImportFrom):
                    above = holder.package.rsplit(".", statement.level - 1)[0] if statement.level else ""
                    module = self._module(".".join(filter(None, (above, statement.module))))
                    original = name if alias.name == "*" else alias.name
                    if module and module.place != holder.place and (found := self._member(module, original, depth + 1)):
                        return found
        if isinstance(holder.node, ast.Module) and holder.place.endswith("__init__.py"):
            return self._module(f"{holder.package}.{name}")
        return next(inherited, None)

    def _bases(self, found: _Found, depth: int) -> Iterator[_Found]:
        module = found._replace(node=_source(self._file.other(found.place))[1])
        for base in found.node.bases[:3] if isinstance(found.node, ast.ClassDef) and depth < _MOST_IMPORTS else ():
            if isinstance(base, ast.Name) and (parent := self._member(module, base.id, depth + 1)):
                yield parent


@functools.lru_cache(maxsize=64)
def _source(body: bytes) -> tuple[list[str], ast.Module]:
    text = decode(body)
    return text.replace("\r\n", "\n").split("\n"), parse_python(text)


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    """Those of a module or class, also within `if` and `try`."""
    for statement in node.body if isinstance(node, ast.Module | ast.ClassDef | ast.If | ast.Try) else ():
        yield from _statements(statement) if isinstance(statement, ast.If | ast.Try) else [statement]


def _name(statement: ast.stmt) -> str:
    target = statement.targets[0] if isinstance(statement, ast.Assign) else getattr(statement, "target", None)
    return str(getattr(statement, "name", "") or getattr(target, "id", ""))


def _is_decorated(node: ast.AST, pattern: str) -> bool:
    return any(re.search(f"({pattern})$", ast.unparse(it)) for it in getattr(node, "decorator_list", ()))


def _kind(node: ast.AST, holder: ast.AST) -> str:
    in_class = isinstance(holder, ast.ClassDef)
    if isinstance(node, _Function) and not _is_decorated(node, "property"):
        return "method" if in_class else "function"
    return "class" if isinstance(node, ast.ClassDef) else "attribute" if in_class else "data"


def _signature(node: ast.AST) -> str:
    function = next((it for it in _statements(node) if _name(it) == "__init__"), node)
    if not isinstance(function, _Function):
        return ""
    arguments = copy.copy(function.args)
    arguments.args = [it for it in arguments.args if it.arg not in ("self", "cls")]
    result = f" -> {ast.unparse(function.returns)}" if function.returns and function is node else ""
    return f"({ast.unparse(arguments)}){result}"
