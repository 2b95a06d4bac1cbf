"""One pass over the content's elements, collecting running text into paragraphs."""

import re
from collections.abc import Callable, Mapping, Sequence

from lxml import etree
from lxml.html import HtmlElement

from docspider.convert import pictures
from docspider.convert.code import code_of, formula_of, has_structure, shows_on_hover
from docspider.convert.disguises import sign_of
from docspider.convert.dom import first, own_id, raw_text, sole_text, text_of
from docspider.convert.outline import Outline
from docspider.convert.prose import EMPHASES, Prose, Run, Tag
from docspider.convert.roles import is_furniture, role_by_markup, role_of
from docspider.convert.syntax import MARK, absolute, code_span, collapsed, escape, escape_line_starts

Handler = Callable[["Walker", HtmlElement], None]

_MAX_DEPTH = 80  # levels of recursion; Python allows 1,000 frames, and a level can take eight
_BALANCED = re.compile(r"[^][]*+(?:\[[^][]*+\][^][]*+)*+")
_SAME_AS = {"i": "em", "var": "em", "dfn": "em", "cite": "em", "b": "strong", "s": "del", "strike": "del"}
_TO_TOP = re.compile(r"\W*((back|go|return) )?(to )?(the )?top( of (the )?page)?\W*", re.IGNORECASE)
_TO_SOURCE = re.compile(r"\[(source|src)\]|view source", re.IGNORECASE)
_CHORE = re.compile(r"copy( code| to clipboard| link)?|print|(show|hide) all|(expand|collapse)( all)?", re.IGNORECASE)
_CARD_PARTS = ("div", "p", "h2", "h3", "h4")
_PERMALINK_TEXT = frozenset({"", "#", "¶", "§", "🔗", "⚓", "◆", "↩", "↩︎", "\uf0c1"})


class Walker:
    """Visits elements in order and hands each to the handler for its role."""

    def __init__(self, handlers: Mapping[str, Handler], outline: Outline, base: str) -> None:
        self.outline = outline
        self.base = base
        self.named_by: Sequence[HtmlElement] = ()  # the heading that is the page's title
        self.lines: list[str] | None = None  # where paragraphs go while one line is being captured
        self.styles: set[str] = set()  # the inline tags that are open, or that would add nothing here
        self._handlers = handlers
        self._prose = Prose()
        self._run: Run = []
        self._marked_up = False
        self._last_code = ("", "")
        self._card = ""  # the address of a link around whole blocks; the first paragraph takes it
        self._depth = 0

    def visit(self, element: HtmlElement) -> None:
        role = role_by_markup(element.tag, element.get("class"))  # type: ignore[arg-type]
        if name := element.get("id"):
            self.outline.anchors.append(name)
        if role == "drop":
            return
        self._depth += 1
        if self._depth == _MAX_DEPTH and role != "listing":
            self._flat_content(element)
        elif role == "text":
            self.content(element)
        else:
            self._handlers[role](self, element)
        self._depth -= 1

    def content(self, element: HtmlElement) -> None:
        if (text := element.text) and (self._run or not text.isspace()):
            self._run.append(escape(text))
        if len(element):
            for child in element:
                self.visit(child)
                if (text := child.tail) and (self._run or not text.isspace()):
                    self._run.append(escape(text))

    def _flat_content(self, root: HtmlElement) -> None:
        """Without recursion: shallow elements are visited as ever, and those that wrap them only part paragraphs."""
        walk = etree.iterwalk(root, events=("start", "end", "comment"))
        for event, element in walk:
            role = role_of(element)
            if role in ("block", "label", "heading"):
                self.flush()
            if event != "start":
                self._run.append(escape(element.tail or "") if element is not root else "")
            elif role in ("drop", "listing") or not element.xpath("*/*/*/*/*/*[1]"):
                walk.skip_subtree()
                self.visit(element)
            else:
                self._run.append(escape(element.text or ""))

    def flush(self) -> None:
        """End the paragraph."""
        run = self._run
        if not run:
            return
        self._run = []
        if self._card and any(isinstance(piece, str) and piece.strip() for piece in run):
            _link(run, 0, self._card)
            self._card = ""
        text = self._prose.write(run) if self._marked_up else collapsed("".join(run))  # type: ignore[arg-type]
        self._marked_up = False
        if not text:
            return
        if self.lines is not None:
            self.lines += text.split("\n")
        else:
            self.outline.add_prose(escape_line_starts(text).replace("\n", "  \n"))

    def capture(self, element: HtmlElement, *, joiner: str = " ", without: tuple[str, ...] = ()) -> str:
        """An element's content as one line of Markdown, without the inline tags that are named."""
        self.flush()
        outer = self.lines, self.styles
        lines: list[str] = []
        self.lines = lines
        self.styles = self.styles.union(without)
        self.content(element)
        self.flush()
        self.lines, self.styles = outer
        return joiner.join(lines)

    def write(self, markdown: str) -> None:
        self._run.append(markdown)

    def write_text(self, text: str | None) -> None:
        if text and not text.isspace():
            self._run.append(escape(text))

    def line_break(self, _: HtmlElement) -> None:
        self._run.append(Tag("br", True))
        self._marked_up = True

    def spaced(self, element: HtmlElement) -> None:
        self._run.append(" ")
        self.content(element)
        self._run.append(" ")

    def mark(self, element: HtmlElement) -> None:
        if not is_furniture(element):
            self.spaced(element)

    def image(self, element: HtmlElement) -> None:
        label, address = pictures.in_html(element, self.base)
        if label:
            self._run.append(" " if _is_handle(element) else f" {escape(label)} ")
        if address and "a" not in self.styles:
            _link(self._run, len(self._run) - 1, address)

    def math(self, element: HtmlElement) -> None:
        is_wrapper = element.tag in ("span", "div", "p") and first(element, "math", "script", "img", "svg") is None
        if is_wrapper and len(element) and "\\" not in raw_text(element):  # it is set in ordinary HTML
            self.content(element)
            return
        tex, display = formula_of(element)
        if tex and display and self.lines is None:
            self.flush()
            self.outline.add(f"$$\n{tex}\n$$")
        elif tex:
            self._run.append(f"${tex}$")

    def code(self, element: HtmlElement) -> None:
        start, href = len(self._run), None
        if (sole := sole_text(element)) is not None:
            text = sole
        elif (inner := first(element, "pre")) is not None and not any(map(shows_on_hover, inner.iterancestors())):
            self.content(element)
            return
        else:
            self.outline.anchors += filter(None, map(own_id, element.iterdescendants("a")))
            links = [it for it in element.iter("a") if it.get("href")]
            href = links[0].get("href") if len(links) == 1 else None
            text = code_of(element) if has_structure(element) else raw_text(element)
        self.write_code(text)
        if href and "a" not in self.styles and (address := absolute(self.base, href)):
            _link(self._run, start, address)

    def write_code(self, text: str) -> None:
        run = self._run
        code = collapsed(text)
        if text[:1].isspace():
            run.append(" ")
        if not code:
            return
        if run and run[-1] is self._last_code[0]:  # two spans that touch would read as one with backticks inside
            run.pop()
            code = self._last_code[1] + code
        self._last_code = (code_span(code), code)
        run.append(self._last_code[0])
        if text[-1].isspace():
            run.append(" ")

    def emphasis(self, element: HtmlElement) -> None:
        name = str(element.tag)
        name = _SAME_AS.get(name, name)
        if element.tag == "i" and (names := element.get("class")) and not len(element) and not element.text:
            self.write_text(sign_of(element) if "close" not in names else "")
            return
        run, start = self._run, len(self._run)
        is_stress = name in ("em", "strong")
        if is_stress and not self.styles.isdisjoint(EMPHASES):  # nested asterisks are read in more ways than one
            self.content(element)
        elif self._styled_content(element, name) and run is self._run:
            is_all_code = len(run) == start + 1 and run[start] is self._last_code[0]
            if not (is_stress and is_all_code) and (core := _core(run, start)):
                run[core] = [Tag(name, True), *run[core], Tag(name, False)]
                self._marked_up = True

    def link(self, element: HtmlElement) -> None:
        href = element.get("href")
        if name := element.get("name"):
            self.outline.anchors.append(name)
        if href and _is_furniture_link(element, href, in_heading="#" in self.styles):
            return
        is_idle = href == "#" or (href and href[0] == "#" and "#" in self.styles)
        address = href and not is_idle and absolute(self.base, href)
        if not address or "a" in self.styles:
            self.content(element)
            return
        run, start = self._run, len(self._run)
        if _holds_blocks(element):
            self.flush()
            self._card, run = address, []
        self._styled_content(element, "a")
        if run is self._run:
            _link(run, start, address)
        elif self._card:
            self.flush()
            self._card = ""

    def _styled_content(self, element: HtmlElement, name: str) -> bool:
        """Visit the content; false if it is in that style already."""
        if name in self.styles:
            self.content(element)
            return False
        self.styles.add(name)
        self.content(element)
        self.styles.discard(name)
        return True


def _core(run: Run, start: int) -> slice | None:
    """The end of a run without the white space around it, which Markdown needs outside its marks; None if blank."""
    end = len(run)
    while start < end and (not piece.strip() if isinstance(piece := run[start], str) else piece.name == "br"):
        start += 1
    if start == end:
        return None
    while not last.strip() if isinstance(last := run[end - 1], str) else last.name == "br":
        end -= 1
    if isinstance(last, str) and last[-1].isspace():
        run[end - 1 : end] = last.rstrip(), " "
    if isinstance(piece := run[start], str) and piece[0].isspace():
        run[start : start + 1] = " ", piece.lstrip()
        return slice(start + 1, end + 1)
    return slice(start, end)


def _link(run: Run, start: int, address: str) -> None:
    """Make the end of a run a link's label."""
    if core := _core(run, start):
        if core.start and isinstance(last := run[core.start - 1], str) and last.endswith("!"):
            run[core.start - 1] = last[:-1] + "\\!"  # or the link would be an image
        run[core] = [f"[{MARK}", *map(_in_label, run[core]), f"{MARK}]({address})"]


def _is_button(href: str) -> bool:
    return href == "#" or href.startswith("javascript:")


def _is_handle(image: HtmlElement) -> bool:
    """Whether a picture is the arrow, called "Closed" or the like, of a link that opens a part of the page."""
    link = image.getparent()
    return link is not None and _is_button(link.get("href", "")) and bool(text_of(link))


def _is_furniture_link(link: HtmlElement, href: str, *, in_heading: bool) -> bool:
    """Whether a link is a permalink, leads to the top or to source code, or is a button in all but its tag."""
    if len(link) < 3:
        label = raw_text(link).strip()
        is_permalink = "#" in href and label in _PERMALINK_TEXT and (href[0] == "#" or in_heading or not label)
        if is_permalink and first(link, "img", "code") is None:
            return True
        if (_CHORE if _is_button(href) else _TO_SOURCE).fullmatch(label) and not (link.tail or "").strip():
            return True
    return href[0] == "#" and _leads_to_top(link)


def _holds_blocks(element: HtmlElement) -> bool:
    while len(element) == 1:  # stepping down is much quicker than a search
        element = element[0]
        if element.tag in _CARD_PARTS:
            return True
    return first(element, *_CARD_PARTS) is not None


def _leads_to_top(link: HtmlElement) -> bool:
    """Whether a link stands alone and says only that. In a list or a sentence, `top` may be the name of something."""
    parent = link.getparent()
    if parent is None or parent.tag not in ("div", "p") or len(parent) > 1 or (parent.text or "").strip():
        return False
    label = text_of(parent) or "".join(image.get("alt", "") for image in link.iter("img"))
    return _TO_TOP.fullmatch(label) is not None and next(parent.iterancestors("li", "td", "dd"), None) is None


def _in_label(piece: str | Tag) -> str | Tag:
    """A link's label stays on one line, and no bracket in it may end it."""
    if isinstance(piece, Tag):
        return " " if piece.name == "br" else piece
    is_safe = piece[:1] == "`" or ("[" not in piece and "]" not in piece) or _BALANCED.fullmatch(piece)
    return piece if is_safe else re.sub(r"[][]", r"\\\g<0>", piece)
