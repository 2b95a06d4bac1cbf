"""docutils' tree as plain HTML. Its own writer would add styles, error reports and reads of picture files."""

import re
from html import escape

from docutils import nodes

from docspider.readers.rst.project import Project

_TAGS = {
    name: tag
    for tag, names in {
        "p": "paragraph attribution line",
        "div": "container compound topic sidebar line_block legend footnote citation",
        "summary": "rubric title subtitle",
        "em": "emphasis",
        "strong": "strong",
        "code": "literal title_reference option_string",
        "sub": "subscript",
        "sup": "superscript",
        "ul": "bullet_list",
        "ol": "enumerated_list",
        "li": "list_item",
        "dl": "definition_list field_list option_list",
        "dt": "term field_name",
        "dd": "definition field_body description",
        "blockquote": "block_quote admonition",
        "table": "table",
        "thead": "thead",
        "tr": "row",
        "figure": "figure",
        "figcaption": "caption",
    }.items()
    for name in names.split()
}
_DOCTEST_MARKS = re.compile(r"(?m)# *doctest:.*|<BLANKLINE>$")
_FILE_SETTINGS = frozenset({"orphan", "nocomments", "nosearch", "tocdepth"})


def to_html(tree: nodes.document, project: Project) -> str:
    return _Writer(tree, project).html(tree, 0)


class _Writer:
    """Writes each node in order, and remembers the language that the page has set for its listings."""

    def __init__(self, tree: nodes.document, project: Project) -> None:
        self._tree, self._project, self._language = tree, project, ""

    def html(self, node: nodes.Node, level: int) -> str:
        if not isinstance(node, nodes.Element):
            return escape(node.astext())
        kind = node.tagname
        if (whole := self._without_children(node)) is not None:
            return whole
        inner = "".join(self.html(child, level + (kind == "section")) for child in node.children)
        marks = "".join(f'<a id="{escape(name)}"></a>' for name in reversed(node["ids"]))
        match kind:
            case "title" if isinstance(node.parent, nodes.section):
                name = escape("".join(node.parent["ids"][:1]))
                return f'<h{min(level, 6)} id="{name}">{inner}</h{min(level, 6)}>'
            case "title" if isinstance(node.parent, nodes.table):
                return f"<caption>{inner}</caption>"
            case "reference" if href := node.get("refuri") or (node.get("refid") and f"#{node['refid']}"):
                return f'<a href="{escape(href)}">{inner}</a>'
            case "entry":
                tag = "th" if isinstance(node.parent.parent, nodes.thead) else "td"
                spans = f'colspan="{node.get("morecols", 0) + 1}" rowspan="{node.get("morerows", 0) + 1}"'
                return f"<{tag} {spans}>{inner}</{tag}>"
            case "label" | "footnote_reference" | "citation_reference":
                return f" [{inner}] "
            case "classifier":
                return f" : {inner}"
            case "inline" if "label" in node:
                return self._cross_reference(node, inner)
            case _ if isinstance(node, nodes.Admonition) and kind != "admonition":
                return f"{marks}<blockquote><summary>{kind.title()}</summary>{inner}</blockquote>"
        return f"{marks}<{tag}>{inner}</{tag}>" if (tag := _TAGS.get(kind, "")) else marks + inner

    def _without_children(self, node: nodes.Element) -> str | None:
        """The HTML of a node that needs no more than its text; None for any other."""
        match node.tagname:
            case "comment" | "substitution_definition":
                self._language = node.get("language", self._language)
                return ""
            case "field" if node.children[0].astext() in _FILE_SETTINGS:
                return ""
            case "system_message":  # an error holds the source that could not be parsed
                lost = node.findall(nodes.literal_block) if node["level"] > 2 else ()
                return "".join(f"<pre>{escape(block.astext())}</pre>" for block in lost)
            case "problematic":
                return escape(node.astext().rstrip("_").strip("`").partition(" <")[0] or node.astext())
            case "literal_block" | "doctest_block":
                language = "pycon" if node.tagname == "doctest_block" else node.get("language") or self._language
                return f'<pre data-lang="{escape(language)}">{escape(_DOCTEST_MARKS.sub("", node.astext()))}</pre>'
            case "math" | "math_block":
                tag = "span" if node.tagname == "math" else "div"
                return f'<{tag} class="math">{escape(node.astext())}</{tag}>'
            case "option_group":
                return f"<dt><code>{escape(node.astext())}</code></dt>"
            case "raw":
                return node.astext()
            case "image":
                source = node["uri"]
                source = self._project.file.href(self._project.locate(source)) if source.startswith("/") else source
                image = f'<img src="{escape(source)}" alt="{escape(node.get("alt", ""))}">'
                return image if isinstance(node.parent, nodes.TextElement) else f"<p>{image}</p>"
        return None

    def _cross_reference(self, node: nodes.Element, inner: str) -> str:
        """A label of this page gives a link with its section's title. One of another page stays as it is."""
        if not (name := self._tree.nameids.get(node["label"])):
            return inner
        target = self._tree.ids.get(name)
        if isinstance(target, nodes.section) and not node["is_titled"]:
            inner = escape(target.children[0].astext())
        return f'<a href="#{escape(name)}">{inner}</a>'
