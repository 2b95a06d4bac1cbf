"""Markdown source to a document. The source is kept as written, but for headings, links and generators' syntax."""

import functools
import html
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block, reference
from markdown_it.token import Token

from docspider.convert.containers import plain_containers
from docspider.convert.data import settings_in, words
from docspider.convert.markdown_links import Links, RealLinks, links_by_label
from docspider.convert.mdx import without_modules
from docspider.convert.outline import Heading, Outline
from docspider.convert.symbols import defined_by_heading, defined_by_term, describes_names
from docspider.convert.syntax import escape_line_starts, plain
from docspider.convert.text import clean_lines, name_in
from docspider.records import Document
from docspider.urls import is_route

_FRONT_MATTER = re.compile(
    r"""\s*(---|\+\+\+)[ \t]*\n
    ((?:(?:\#.*)?\n)*+[\w"'-]+[ ]?[:=](?s:.*?)\n|)  # it opens with a key, unlike text between two rules
    (?:\1|\.\.\.)[ \t]*(?:\n|\Z)""",
    re.VERBOSE,
)
_MATTER_LINE = re.compile(r"""^(title|description) ?[:=] *(["']?)(\w.*|[^\s>|].*?)\2$""", re.MULTILINE)
_OPENING_TITLE = re.compile(r"\s*(?:# .*|\S.*\n=+ *)(?:\n|\Z)|")
_OPAQUE = re.compile(r"<!--|<(?:script|style|pre)\b")
_UNSHOWN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)", re.DOTALL)
_OWN_ID = re.compile(r"""(?:\\?\{(?::|/\*)? *#([^\s{}\\]+)[^{}]{0,100}\}|(?<= ):id=(\S+))$""")
_HTML_ID = re.compile(r"""<(?:a|span)\s+(?:id|name)=["']([^"'<>]+)["']\s*/?>(?:</\w+>)?""")
_INDENTS_PROSE = re.compile(r"<[A-Z]")  # what follows a component is indented, not code


def convert_markdown(
    text: str, *, url: str, base_url: str = "", title: str = "", section_words: int = 800, like: Document | None = None
) -> Document:
    """`like` is the same page converted from HTML. It lends its anchors and links, which work on the site."""
    text = clean_lines(text)
    matter = _FRONT_MATTER.match(text)
    text = without_modules(without_front_matter(text))
    if matter:
        keys = settings_in(matter[2]) or {key: value for key, _, value in _MATTER_LINE.findall(matter[2])}
        title, text = words(keys.get("title")) or title, _with_description(text, words(keys.get("description")))
    outline = Outline(section_words, title or (like.title if like else ""))
    anchors, real_links = Anchors(url, like), links_by_label(like.markdown) if like else {}
    write_markdown(outline, plain_containers(text), url=url, base=base_url or url, anchors=anchors, real=real_links)
    return outline.document(untitled=name_in(url))


def without_front_matter(text: str) -> str:
    return text[matter.end() :] if (matter := _FRONT_MATTER.match(text)) else text


def _with_description(text: str, description: str) -> str:
    """Sites show the description under the title. Some pages repeat it there themselves."""
    description = " ".join(clean_lines(description).split())
    if not description or description in " ".join(text.split()):
        return text
    end = next(_OPENING_TITLE.finditer(text)).end()
    return f"{text[:end]}\n{escape_line_starts(description)}\n\n{text[end:]}"


class Anchors:
    """Gives each heading its anchor: that of the same heading on the real page, or else the one GitHub would give."""

    def __init__(self, url: str, like: Document | None) -> None:
        self._routed = is_route(url.partition("#")[2])
        self._slugs: Counter[str] = Counter()
        self._has_real = like is not None
        self._real: dict[str, deque[str]] = defaultdict(deque)
        places = ((it.headings, it.anchor) for it in (like.sections if like else ()) if it.headings)
        for headings, anchor in dict.fromkeys(places):
            self._real[_key(headings[-1])].append(anchor)

    def of(self, title: str, declared: str) -> str:
        if self._has_real:
            same = self._real[_key(title)]
            return same.popleft() if same else ""
        slug = declared or re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        if self._routed and not declared:  # docsify, which renders Markdown at hash routes, has two rules more
            slug = re.sub(r"^(?=\d)", "_", re.sub("-+", "-", slug))
        self._slugs[slug] += 1
        return slug if declared or self._slugs[slug] == 1 else f"{slug}-{self._slugs[slug] - 1}"


def _key(title: str) -> str:
    return re.sub(r"^[\d.]+ |[\W_]", "", title.casefold())


def write_markdown(
    outline: Outline, text: str, *, url: str, base: str, anchors: Anchors | None = None, real: RealLinks | None = None
) -> None:
    """Add Markdown to an outline. Without `anchors` it is part of a section, and its headings become bold lines."""
    environment: dict[str, Any] = {}
    tokens = _parser().parse(text, environment)
    references = environment.get("references", {})
    source = _Source(text, tokens, [it["map"] for it in references.values()], Links(url, base, references, real or {}))
    for at, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        start, end = token.map
        if token.type == "heading_open":
            _heading(outline, source.links.rewrite(tokens[at + 1].content), int(token.tag[1]), anchors)
        elif token.type == "table_open":
            _table(outline, [source.block(line, line + 1) for line in range(start, end)])
        elif token.type.endswith("list_open"):
            _list(outline, source, list(_item_starts(tokens, at)), end)
        elif token.type == "html_block":
            if kept := _UNSHOWN.sub("", token.content).strip():
                outline.add(kept)
        elif not (block := source.block(start, end)):
            continue
        elif token.type != "paragraph_open":
            unclosed = token.type == "fence" and not ("\n" in block and block.endswith(token.markup))
            outline.add(f"{block}\n{token.markup}" if unclosed else block)
        else:
            outline.add_prose(block)


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 60}).enable("table").disable(["inline", "text_join"])
    parser.block.ruler.at("html_block", _opaque_html, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.block.ruler.at("reference", _link_definition)
    return parser


def _opaque_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Site generators read Markdown inside other tags, even without the blank line that CommonMark asks for."""
    at = state.bMarks[start] + state.tShift[start]
    return _OPAQUE.match(state.src, at) is not None and html_block(state, start, end, silent)


def _link_definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A footnote of one word would pass for one."""
    at = state.bMarks[start] + state.tShift[start]
    return not state.src.startswith("[^", at) and reference(state, start, end, silent)


class _Source:
    """The lines of a Markdown source, and which of them are code."""

    def __init__(self, text: str, tokens: Sequence[Token], definitions: Sequence[list[int]], links: Links) -> None:
        self.links = links
        self.lines = text.split("\n")
        self._code: set[int] = set()
        self._dropped = {line for start, end in definitions for line in range(start, end)}
        before = ""
        for token in tokens:
            if token.type == "inline":
                before = token.content
            elif token.map and (
                token.type == "fence" or (token.type == "code_block" and not _holds_prose(before, token))
            ):
                self._code.update(range(*token.map))

    def block(self, start: int, end: int) -> str:
        kept = (line for line in range(start, end) if line not in self._dropped)
        runs = ((code, "\n".join(self.lines[it] for it in run)) for code, run in groupby(kept, self._code.__contains__))
        return "\n".join(run if code else self.links.rewrite(run) for code, run in runs).strip("\n").rstrip()


def _holds_prose(before: str, token: Token) -> bool:
    return _INDENTS_PROSE.match(before) is not None and not re.search("```|~~~", token.content)


def _heading(outline: Outline, text: str, level: int, anchors: Anchors | None) -> None:
    text = " ".join(text.split())
    declared = ""
    if found := _OWN_ID.search(text[-300:]) or _HTML_ID.search(text):
        text, declared = text.replace(found[0], "").strip(), found[found.lastindex or 1]
    bare = re.sub(r"(`+).*?\1|\\.|</?[A-Za-z][^<>]*>|\b_(?=[^\W_])|(?<=[^\W_])_\b", _unless_markup, text)
    if not (title := html.unescape(plain(bare))):
        return
    if anchors is None:
        outline.add(f"**{text}**")
        return
    symbols = defined_by_heading(title, code=re.fullmatch("`[^`]+`", text) is not None)
    outline.begin(Heading(title, level, anchors.of(title, declared), symbols=symbols), f"{'#' * level} {text}")


def _unless_markup(found: re.Match[str]) -> str:
    return found[0] if found[0][0] in "`\\" else ""


def _item_starts(tokens: Sequence[Token], at: int) -> Iterator[int]:
    while (token := tokens[at := at + 1]).level:
        if token.level == 1 and token.map:
            yield token.map[0]


def _list(outline: Outline, source: _Source, starts: list[int], end: int) -> None:
    for start, stop in zip(starts, [*starts[1:], end], strict=True):
        tight = start != starts[0] and source.lines[start - 1].strip()
        if item := source.block(start, stop):
            outline.add(item, gap="\n" if tight else "\n\n")


def _table(outline: Outline, lines: list[str]) -> None:
    head, rows = "\n".join(lines[:2]), lines[2:]
    names = [re.split(r"(?<!\\)\|", row.strip().removeprefix("|"), maxsplit=1)[0].strip() for row in rows]
    is_reference = describes_names(
        [(name[:1] == "`", row.replace("|", "")) for name, row in zip(names, rows[:12], strict=False)]
    )
    for number, (name, row) in enumerate(zip(names, rows, strict=True)):
        title = plain(name.replace("\\|", "|")) if is_reference else ""
        heading = Heading(title, kind="row", symbols=defined_by_term(title, code=name[0] == "`")) if title else None
        outline.add_row(row, head, opens=not number, heading=heading)
    if not rows:
        outline.add(head)
