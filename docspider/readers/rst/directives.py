"""Sphinx's directives and roles, and stand-ins for those of its extensions."""

import ast
import re
import textwrap
from collections.abc import Callable
from html import escape
from typing import Any

from docutils import nodes, statemachine, utils
from docutils.parsers.rst import Directive, directives, languages, roles
from docutils.parsers.rst.directives.tables import CSVTable

from docspider.convert.text import clean_lines
from docspider.readers.file import numbered_lines
from docspider.readers.rst.docstrings import Docstrings
from docspider.readers.rst.project import Project, parse_python

Nodes = list[nodes.Node]

_OBJECTS = re.compile(
    r"(?:c|cpp|js|py|http|rst|std):.+|(?:function|(?:class|static|abstract|decorator|coroutine)?method|class"
    r"|attribute|property|data|exception|decorator)|(?:cmd)?option|envvar|describe|object|confval|setting"
)
_CHANGES = {"versionadded": "Added in", "versionchanged": "Changed in", "versionremoved": "Removed in"}
_CHANGES["deprecated"] = "Deprecated since"
_MOST_REPEATS = 50  # of one included file, which may include itself
_LINE_OPTIONS = ("start-line", "end-line")
_TITLED = re.compile(r"(.+?)\s*<([^<>]+)>", re.DOTALL)


class _AnyOptions(dict[str, Callable[[str], Any]]):
    """Accepts every option, since an unknown one would make docutils drop the directive's content."""

    def __missing__(self, _: str) -> Callable[[str], str]:
        return directives.unchanged


class _Any(Directive):
    """Any directive that docutils lacks, or that would open a file. An unknown one keeps its title and content."""

    optional_arguments, final_argument_whitespace, has_content = 1, True, True
    option_spec = _AnyOptions(name=directives.unchanged)

    def run(self) -> Nodes:
        self.kind = self.name.lower().removeprefix("py:")
        self.argument, self.project = "".join(self.arguments), project_of(self.state.document)
        usual = _Any.description if _OBJECTS.fullmatch(self.name.lower()) else _Any.box
        return _HANDLERS.get(self.kind, usual)(self)

    def parsed(self, holder: nodes.Element) -> nodes.Element:
        self.state.nested_parse(self.content, self.content_offset, holder)
        return holder

    def line(self, text: str, holder: type[nodes.TextElement] = nodes.paragraph) -> nodes.TextElement:
        return holder("", "", *self.state.inline_text(text, self.lineno)[0])

    def box(self) -> Nodes:
        is_title = not self.argument.count("\n") and len(self.argument) < 100 and self.content
        title = self.line(self.argument, nodes.rubric if is_title else nodes.paragraph)
        return [title, self.parsed(nodes.container())]

    def content_only(self) -> Nodes:
        if not re.search(r"(?<!not )\b(latex|man|texinfo|epub)\b", self.argument) or "html" in self.argument:
            self.insert("\n".join(self.content))
        return []

    def nothing(self) -> Nodes:
        return []

    def note(self) -> Nodes:
        title, text = "See also" if self.kind == "seealso" else self.kind.title(), self.argument
        if self.kind in _CHANGES:
            version, text = [*text.split(maxsplit=1), "", ""][:2]
            title = f"{_CHANGES[self.kind]} version {version}"
        note = nodes.admonition("", nodes.title("", title))
        self.state.nested_parse(statemachine.StringList(text.split("\n")), self.content_offset, note)
        return [self.parsed(note)]

    def module(self) -> Nodes:
        self.project.module = "" if self.argument == "None" else self.argument
        return [self.parsed(nodes.container(ids=[f"module-{self.argument}"]))]

    def description(self) -> Nodes:
        """An API entry, in the markup by which the HTML converter knows Sphinx's."""
        project, terms, name = self.project, [], ""
        is_python = ":" not in self.kind and not re.search("option|envvar|describe|object|confval|setting", self.kind)
        for signature in filter(None, map(str.strip, self.argument.replace("\\\n", "").split("\n"))):
            found = re.search(
                r"[^\s(*&]+(?=\s*\()" if "(" in signature else r"\S+$" if self.kind[:2] == "c:" else r"\S+", signature
            )
            start, end = found.span() if found else (0, len(signature))
            name = full = signature[start:end]
            if is_python:
                owner = "".join(project.classes[-1:])
                name = name if name.startswith(f"{owner}.") or not owner else f"{owner}.{name}"
                module = self.options.get("module", project.module)
                full = name if not module or name.startswith(f"{module}.") else f"{module}.{name}"
            before, own, after = map(escape, (signature[:start], signature[start:end], signature[end:]))
            before = before or ("class " if self.kind.endswith("class") else "")
            if is_python and not project.classes and self.kind.endswith(("function", "class", "data", "exception")):
                own = escape(full)
            terms.append(f'<dt id="{escape(full)}">{before}<span class="sig-name">{own}</span>{after}</dt>')
        project.classes += [name] * (is_class := self.kind.endswith(("class", "exception")))
        body = self.parsed(nodes.definition())
        del project.classes[len(project.classes) - is_class :]
        return [nodes.definition_list("", nodes.raw("", "".join(terms)), body)]

    def from_docstring(self) -> Nodes:
        """An object whose code is not in the source keeps its name and the page's own text."""
        project, kind = self.project, self.kind.removeprefix("auto").replace("property", "attribute")
        shown = self.argument.partition("\n")[0].replace("::", ".")
        name = shown.partition("(")[0].strip()
        owners = [[project.module, *project.classes[-1:]], [project.module], []] if kind != "module" else [[]]
        names = (".".join(filter(None, (*owner, name))) for owner in owners)
        found = (Docstrings(project).description(kind, it, shown, self.options) for it in names)
        lines = next(filter(None, found), [f".. {kind}:: {shown}", ""])
        if not project.file.wanted:  # or the page will be read again anyway
            self.insert("\n".join([*lines, *("   " * (kind != "module") + line for line in self.content)]))
        return []

    def insert(self, text: str) -> None:
        """Have a text read as if it stood in the directive's place, so that it may hold sections."""
        self.project.file.spend(len(text))
        register(text)
        lines = statemachine.string2lines(clean_lines(text), convert_whitespace=True)
        self.state_machine.insert_input([*lines, ""], self.project.file.place)

    def code(self, text: str | None = None, language: str = "") -> Nodes:
        if text is None:
            is_named = self.kind in ("code", "code-block", "sourcecode", "code-tab")
            language = "".join(self.argument.split()[:1]) if is_named else self.kind * (self.kind in _DIAGRAMS)
            rest = self.argument.partition("\n")[2] if is_named else "" if "test" in self.kind else self.argument
            text = "" if "hide" in self.options else "\n".join([rest, *self.content])
        caption = self.line(self.options.get("caption", ""), nodes.rubric)
        return [caption, nodes.literal_block("", text, language=language)]

    def highlight(self) -> Nodes:
        return [nodes.comment(language=self.argument)]

    def raw(self) -> Nodes:
        return [nodes.raw("", "\n".join(self.content))] if "html" in self.argument else []

    def math(self) -> Nodes:
        return [nodes.math_block("", "\n".join([self.argument, *self.content]))]

    def toctree(self) -> Nodes:
        items = []
        for entry in filter(None, () if "hidden" in self.options else map(str.strip, self.content)):
            if "*" not in entry:
                items.append(nodes.list_item("", _page_link(self.project, entry)))
        return [self.line(self.options.get("caption", "") * bool(items), nodes.rubric), nodes.bullet_list("", *items)]

    def include(self) -> Nodes:
        project, options = self.project, self.options
        if self.argument.startswith("<"):  # one of docutils' own lists of characters
            return []
        place = project.locate(self.argument)
        is_code = self.kind == "literalinclude" or "literal" in options or "code" in options
        if (text := project.file.included(place)) is None:
            return [nodes.paragraph("", project.file.gap(self.argument))]
        text = _selected(text, options, whole_lines=self.kind == "literalinclude")
        if is_code:
            text = textwrap.dedent(text) if "dedent" in options or "pyobject" in options else text
            return self.code(text, options.get("language") or options.get("code", ""))
        project.included.append(place)
        if place != project.file.place and project.included.count(place) <= _MOST_REPEATS:
            self.insert(text)
        return []


class _CSVTable(CSVTable):
    """A table whose file comes from the source."""

    def run(self) -> Any:
        project, path = project_of(self.state.document), self.options.pop("file", "") + self.options.pop("url", "")
        if path:
            text = project.file.included(project.locate(path)) or project.file.gap(path)
            self.content = statemachine.StringList(text.splitlines(), project.file.place)
        return super().run()


_DIAGRAMS = ("mermaid", "graphviz", "digraph", "uml")
_HANDLERS: dict[str, Callable[[_Any], Nodes]] = {
    name: handler
    for handler, names in (
        (_Any.code, "code code-block sourcecode code-tab doctest testcode testoutput productionlist ipython console"),
        (_Any.code, " ".join(_DIAGRAMS)),
        (_Any.nothing, "index meta role default-role default-domain contents sectnum testsetup testcleanup program"),
        (_Any.nothing, "tabularcolumns sectionauthor moduleauthor codeauthor todo todolist spelling date"),
        (_Any.content_only, "only ifconfig glossary hlist tabs tab-set grid rst-class cssclass"),
        (_Any.note, f"seealso {' '.join(_CHANGES)}"),
        (_Any.module, "module currentmodule"),
        (_Any.from_docstring, "automodule autoclass autoexception autofunction autodecorator automethod"),
        (_Any.from_docstring, "autoattribute autoproperty autodata"),
        (_Any.include, "include literalinclude"),
        (_Any.highlight, "highlight"),
        (_Any.raw, "raw"),
        (_Any.math, "math"),
        (_Any.toctree, "toctree"),
    )
    for name in names.split()
}


def project_of(document: nodes.document) -> Project:
    project: Project = document.settings.project
    return project


def register(text: str) -> None:
    """Tell docutils of each directive and role in a text that it would not know."""
    english = languages.get_language("en")
    for name in {*_HANDLERS, "class"} | {
        name.lower() for name in re.findall(r"\.\. +(?:\|[^|\n]+\| +)?([\w:.+-]+?) ?::(?!\S)", text)
    }:
        if name in _HANDLERS or name == "class" or name not in english.directives:
            directives.register_directive(name, _Any)
    directives.register_directive("csv-table", _CSVTable)
    for name in {name.lower() for name in re.findall(r":([\w:.+-]{1,60}):`", text)}:
        if name == "raw" or name not in english.roles:
            roles.register_local_role(name, _any_role)


def _selected(text: str, options: dict[str, str], *, whole_lines: bool) -> str:
    """The part of an included file that the directive's options name."""
    if name := options.get("pyobject"):
        found: Any = parse_python(text)
        for part in name.split("."):
            found = next((it for it in found.body if getattr(it, "name", "") == part), ast.Module([], []))
        if hasattr(found, "lineno"):
            first = min(it.lineno for it in (found, *found.decorator_list))
            text = "\n".join(text.split("\n")[first - 1 : found.end_lineno])
    start, end = (int(it) if re.fullmatch(r"-?\d{1,9}", it := options.get(key, "")) else None for key in _LINE_OPTIONS)
    text = "\n".join(text.split("\n")[start:end])
    for option in ("start-after", "start-at", "end-before", "end-at"):
        marker = re.escape(options.get(option, ""))
        if marker and (mark := re.search(f"(?m)^.*{marker}.*\n?" if whole_lines else marker, text)):
            cut = mark.end() if option in ("start-after", "end-at") else mark.start()
            text = text[cut:] if option.startswith("start") else text[:cut]
    return "\n".join(numbered_lines(text.split("\n"), options["lines"])) if "lines" in options else text


def _page_link(project: Project, text: str) -> nodes.reference:
    label, name = titled.groups() if (titled := _TITLED.fullmatch(text)) else ("", text)
    href, label = (name, label or name) if "://" in name else project.page(name, label)
    return nodes.reference("", label, refuri=href)


def _any_role(name: str, raw: str, text: str, line: int, inliner: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
    """A role of Sphinx or an extension. Most name something in code."""
    kind, text = name.lower().rpartition(":")[2], utils.unescape(text)
    titled = (
        _TITLED.fullmatch(text) if kind not in ("samp", "file", "kbd", "option", "command") or " <" in text else None
    )
    label, target = titled.groups() if titled else (text.lstrip("!"), text)
    if kind == "doc":
        return [_page_link(project_of(inliner.document), text)], []
    if kind in ("ref", "numref"):
        return [nodes.inline("", label, label=target.lower(), is_titled=bool(titled))], []
    if kind in ("term", "dfn", "abbr", "guilabel", "menuselection", "program", "download", "index"):
        return [nodes.inline("", label.replace("-->", "→"))], []
    if not titled:
        label = label.rpartition(".")[2].lstrip("~") if label.startswith("~") else label
        label = label.lstrip(".") + "()" if kind in ("func", "meth") and not label.endswith(")") else label
    return [nodes.literal("", label)], []
