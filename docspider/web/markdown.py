"""Turns a site's Markdown into HTML in which the site's text stays text."""

import functools
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from html import escape

import pygments
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from docspider.records import Section
from docspider.search.query import STOP_WORDS
from docspider.store import tokens as words
from docspider.web import links

_PLAIN_TAG = re.compile(r"<br>|<(su[bp])>([^<>]{1,200})</\1>")  # the only HTML that conversion writes
_LONGEST_HIGHLIGHTED = 20_000  # characters of code


def page_html(markdown: str, sections: Sequence[Section], target_of: Callable[[str], str]) -> Markup:
    """A page with its sections' anchors. `target_of` says where each link leads; empty for nowhere."""
    blocks, anchors = _parser().parse(markdown), deque(_anchors(markdown, sections))
    shown = []
    for block in blocks:
        if block.type in ("inline", "fence", "code_block") and block.map:
            while anchors and anchors[0][0] < block.map[1]:
                shown.append(_html(f'<span class="anchor" id="{escape(anchors.popleft()[1])}"></span>'))
        shown.append(block)
    return _render(shown, target_of)


def excerpt_html(markdown: str, query: str) -> Markup:
    """An excerpt without links or headings, in which the words of the query are marked."""
    blocks = _parser().parse(markdown)
    for block in blocks:
        if block.type.startswith("heading"):
            block.tag = "p"
        for token in (block, *(block.children or ())):
            if token.type in ("text", "code_inline", "fence", "code_block"):
                frame = {"text": "{}", "code_inline": "<code>{}</code>"}.get(token.type, '<pre tabindex="0">{}</pre>')
                token.type, token.content = "html_inline", frame.format(marked(token.content, query))
    return _render(blocks, lambda _: "")


def marked(text: str, query: str) -> Markup:
    """Plain text, with a mark around each word that has the stem of a word of the query."""
    asked = words.words(query.lower())
    wanted = set(_stemmer().lines([word for word in asked if word not in STOP_WORDS] or asked))
    found = list(words.WORD.finditer(text))
    parts, end = [], 0
    for word, stem in zip(found, _stemmer().lines([word[0].lower() for word in found]), strict=True):
        if stem in wanted:
            parts += [escape(text[end : word.start()]), f"<mark>{escape(word[0])}</mark>"]
            end = word.end()
    return Markup("".join(parts) + escape(text[end:]))


def _anchors(markdown: str, sections: Sequence[Section]) -> Iterator[tuple[int, str]]:
    """Each anchor once, with the line at which its section starts."""
    seen, line, offset = {""}, 0, 0
    own = {section.anchor for section in sections}
    for section in sorted(sections, key=lambda section: section.start):
        line, offset = line + markdown.count("\n", offset, section.start), section.start
        for anchor in (section.anchor, *(other for other in section.other_anchors if other not in own)):
            if anchor not in seen:
                seen.add(anchor)
                yield line, anchor


def _render(blocks: list[Token], target_of: Callable[[str], str]) -> Markup:
    for block in blocks:
        if block.type == "table_open":
            block.attrs["tabindex"] = "0"  # a wide table scrolls, also by keyboard
        if style := block.attrs.pop("style", ""):  # the content security policy allows no inline style
            block.attrs["class"] = str(style).removeprefix("text-align:")
        is_in_link = False
        for token in block.children or ():
            if token.type == "link_open":
                target, is_in_link = target_of(str(token.attrs["href"])), True
                token.attrs = {"href": target} if target else {}
            elif token.type == "link_close":
                is_in_link = False
            elif token.type == "image":  # the page loads nothing from other hosts, so a picture becomes a link
                target = "" if is_in_link else links.outside(str(token.attrs["src"]))
                label = escape(f"[Picture: {token.content}]" if token.content else "[Picture]")
                token.type = "html_inline"
                token.content = f'<a href="{escape(target)}">{label}</a>' if target else label
    parser = _parser()
    return Markup(parser.renderer.render(blocks, parser.options, {}))


def _html(content: str) -> Token:
    return Token("html_inline", "", 0, content=content)


def _plain_tag(state: StateInline, silent: bool) -> bool:
    if not (found := _PLAIN_TAG.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("html_inline", "", 0).content = f"<{found[1]}>" if found[1] else "<br>"
    if found[1] and not silent:
        end, state.pos, state.posMax = state.posMax, found.start(2), found.end(2)
        state.md.inline.tokenize(state)
        state.posMax = end
        state.push("html_inline", "", 0).content = f"</{found[1]}>"
    state.pos = found.end()
    return True


def _highlighted(code: str, language: str, _: str) -> str:
    lexer = _lexer(language.lower()) if len(code) <= _LONGEST_HIGHLIGHTED else None
    inner = pygments.highlight(code, lexer, HtmlFormatter(nowrap=True)) if lexer else escape(code)
    return f'<pre tabindex="0"><code>{inner}</code></pre>'


@functools.lru_cache(maxsize=200)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@functools.cache
def _stemmer() -> words.Stemmer:
    return words.Stemmer()


class _Parser(MarkdownIt):
    """A parser that takes every link as a link, because `_render` decides where each one may lead."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


@functools.cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "highlight": _highlighted, "maxNesting": 60})
    parser.inline.ruler.before("autolink", "plain_tag", _plain_tag)
    return parser.enable(["table", "strikethrough"])
