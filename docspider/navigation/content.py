"""A page's own title and text, without what the site puts around and among them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise, takewhile

from docspider import convert, urls
from docspider.config.model import Source
from docspider.navigation import chores, template
from docspider.navigation.blocks import SHORT, names_of
from docspider.navigation.generator import Generator
from docspider.navigation.layout import NOTICES, Layout
from docspider.navigation.lines import HEADINGS, Line, edges
from docspider.navigation.model import Profile
from docspider.navigation.page import Element, Page, has, hrefs_in, is_longer, remove, select, text_of
from docspider.navigation.template import Kind, Trait, digest
from docspider.navigation.titles import Titles, without_site
from docspider.records import Document

_IDENTIFIER = re.compile(r"(?<![\w@/.])(?!www)[a-z]+\.[a-z]\w+\.(?!com\b|org\b|net\b)\w{3}|\w::\w")
_NOTICE = re.compile(r"\W*(note|warning|caution|important|danger|attention|tip|deprecated)\b", re.IGNORECASE)
_BOX_NAMES = frozenset(
    {"feedback", "rating", "comments", "noprint", "print", "share", "social", "newsletter", "cookie"}
)
_HEADERS = frozenset({"header", "hgroup", "head", "title", "titlepage", "heading", "intro", "hero", "section"})
_AS_HEADING = frozenset({"heading", "header", "head", "subhead", "subheading", "rubric"})
_YEAR = re.compile(r"\b(19|20)\d\d\b")
_DATE_PARTS = re.compile(
    r"\d+|\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun|[AP]M)\w*"
)
_OPENERS = "[aria-expanded], [role=tab], h2 button, h3 button, h4 button, li > input"
_MOST_BUTTONS = 40


def own_title(page: Page, profile: Profile) -> str:
    """The title that a page states in its head, without the site's."""
    return without_site(page.title, profile.title)


class OwnText:
    """A page's content. Furniture that the page itself shows goes at once, and the site's template on conversion."""

    def __init__(self, page: Page, layout: Layout, generator: Generator, source: Source, profile: Profile) -> None:
        self._page, self._template = page, frozenset(profile.template)
        headings = [it for it in islice(page.body.iter("h1"), 4) if not hrefs_in(it)]
        self.blocks = _without_furniture(page, layout, generator, source)
        beside = [text_of(it) for it in headings if set(self.blocks).isdisjoint((it, *it.iterancestors()))]
        top, bottom = edges(self.blocks)
        self._titles = Titles(page, profile.title, top, beside)
        shown = self._titles.candidates[0].element
        self._title_line = next((line for line in top if line.element is shown), None)
        self._last_of_top = top[-1] if top and bottom else None
        self._lines = [*top, *bottom]
        self._is_known = layout.known
        self._is_chosen = bool(source.selectors.content)  # the user has said what the content is
        if not self._is_chosen:
            has_credits = not (layout.known or layout.has_main)
            for line in list(chores.find(self._lines, self._title_line, page.title, has_credits=has_credits)):
                line.remove()
                self._lines.remove(line)

    @cached_property
    def traits(self) -> list[Trait]:
        return [*(trait for trait, _ in self._marks), *self._titles.traits()]

    def convert(self, section_words: int) -> Document:
        traits, title = self.traits, self._titles.best(self._template)
        for trait, part in self._marks:
            if isinstance(part, Line) and trait.matches(self._template) and part.element is not title.element:
                part.remove()
            elif part is not None and not isinstance(part, Line) and trait.matches(self._template):
                part.clear(keep_tail=True)
        if title.element is not None and title.element.tag not in HEADINGS:
            title.element.tag = "h1"
        document = convert.convert_html(
            self.blocks,
            url=self._page.url,
            base_url=self._page.base,
            title=title.text if title.element is None or title.differs else "",
            named_by=[] if title.element is None else [title.element],
            section_words=section_words,
        )
        return replace(document, traits=template.pack(traits, self._template))

    @cached_property
    def _marks(self) -> list[tuple[Trait, Line | Element | None]]:
        """Each line and button that the template may have put there, with its trait."""
        marks: list[tuple[Trait, Line | Element | None]] = []
        lines = [] if self._is_chosen else self._lines
        empty = set(takewhile(lambda line: line.tag in HEADINGS, reversed(lines)))  # headings over nothing
        empty.update(lines[: lines.index(self._title_line)] if self._title_line in lines else ())
        listed = 0  # the slot of the links that a label has introduced
        for previous, line in pairwise([*lines[:1], *lines]):
            slot, kind = _slot(line), self._kind(line)
            is_links = kind in (Kind.LINKS, Kind.STEPS)
            is_led = is_links and previous not in (line, self._title_line) and _introduces(previous)
            listed = slot if is_led or (is_links and listed == slot) else 0
            if listed or (kind == Kind.HEADING and line in empty):
                kind = Kind.TEXT
            marks.append((Trait(kind, slot, digest(_undated(line.text))), line))
            if line is self._last_of_top:
                marks.append((Trait(Kind.OWN, 0, 0), None))  # it stands for the middle of the page
        return marks + [(Trait(Kind.BUTTON, 0, digest(label)), button) for label, button in _buttons(self.blocks)]

    def _kind(self, line: Line) -> Kind:
        if line is self._title_line:
            return Kind.TITLE
        names = frozenset().union(*map(names_of, islice(line.lineage(), 4)))
        if names & _BOX_NAMES and not line.is_long:
            return Kind.BOXED
        if (
            line.is_long
            or line.holds("pre", "code", "blockquote")
            or _is_notice(line, names)
            or _IDENTIFIER.search(line.text)
        ):
            return Kind.OWN
        if (line.tag in ("ul", "ol", "dl") and not line.links) or (line.tag == "table" and line.unlinked):
            return Kind.TEXT if self._is_apart(line) else Kind.OWN
        if self._boxes and not self._boxes.isdisjoint(islice(line.lineage(), 4)):
            return Kind.BOXED
        if line.tag in HEADINGS or (line.tag == "p" and not line.links and names_of(line.element) & _AS_HEADING):
            return Kind.TEXT if self._is_apart(line) else Kind.HEADING
        if not line.links or line.unlinked:
            return Kind.BYLINE if self._header is not None and self._header in line.lineage() else Kind.TEXT
        targets = self._page.resolve_all(link.get("href", "") for link in line.links)
        is_local = all(urls.same_host(url, self._page.url) for url in targets)
        return Kind.STEPS if is_local and 0 < len(targets) <= 3 else Kind.LINKS

    def _is_apart(self, line: Line) -> bool:
        """Whether a line stands outside the wrapper of the page's title and text, as a footer's heading does."""
        return self._article is not None and all(it is not self._article for it in line.lineage())

    @cached_property
    def _header(self) -> Element | None:
        """The wrapper that the title shares with the line after it and with no further one."""
        at = self._lines.index(self._title_line) if self._title_line else len(self._lines)
        if len(self._lines) < at + 3:
            return None
        title, second, third = (list(line.lineage()) for line in self._lines[at : at + 3])
        return next((it for it in title if it in second and it not in third), None)

    @cached_property
    def _article(self) -> Element | None:
        """The smallest wrapper of the title and the line after it, unless that is only a header."""
        if self._is_known or self._title_line is None or self._title_line is self._lines[-1]:
            return None
        following = set(self._lines[self._lines.index(self._title_line) + 1].lineage())
        wrappers = (it for it in self._title_line.lineage() if it in following and names_of(it).isdisjoint(_HEADERS))
        return next(wrappers, None)

    @cached_property
    def _boxes(self) -> set[Element]:
        """The small wrappers of controls, other than of those that open a part of the content."""
        around_title = {*self.blocks, *(self._title_line.lineage() if self._title_line else ())}
        controls = [it for block in self.blocks for it in block.iter("button", "input", "textarea")]
        boxes = set()
        for control in {*controls[:4], *controls[-4:]}:
            for box in islice(control.iterancestors(), 4):
                if box in around_title or has(box, "pre") or is_longer([box], SHORT) or select(box, _OPENERS):
                    break
                boxes.add(box)
        return boxes


def with_first_template(profile: Profile, samples: Sequence[OwnText]) -> Profile:
    """A first guess from a few pages, so that most pages need converting only once."""
    usual = samples[1:] if len(samples) > template.FEWEST + 1 else samples  # the start page is often unlike the others
    return replace(profile, template=template.learn(template.pack(text.traits, ()) for text in usual))


def _without_furniture(page: Page, layout: Layout, generator: Generator, source: Source) -> list[Element]:
    content = layout.content
    furniture = [part for block in content for part in select(block, generator.furniture)]
    furniture += page.select(source.selectors.remove)
    if not layout.known:
        furniture += [*layout.furniture, *page.select(source.selectors.menu)]
    above = {parent for block in content for parent in block.iterancestors()}
    remove(part for part in furniture if part not in above and part not in content)
    return [block for block in content if block not in furniture]


def _slot(line: Line) -> int:
    """A line's place: the tags around it, and the nearest name. Names further out often differ from page to page."""
    tags, name = [], ""
    own = [it for it in (line.run or [])[:3] if isinstance(it.tag, str) and text_of(it) == line.text]
    for element in (*own, *line.lineage()):
        tags.append(str(element.tag))
        if not name and element.tag not in ("body", "html"):
            name = element.get("class") or (element.get("id", "") if element.tag == "div" else "")
            tags.append(name)
    return digest(" ".join(tags))


def _undated(text: str) -> str:
    """A line with a year in it, such as a footer, stays the same line when the site is built again."""
    return _DATE_PARTS.sub("", text) if _YEAR.search(text) else text


def _is_notice(line: Line, names: frozenset[str]) -> bool:
    is_marked = _NOTICE.match(line.text) or (names & NOTICES and "footer" not in names)
    return bool(is_marked) and not chores.CREDITS.search(line.text)


def _introduces(line: Line) -> bool:
    """Whether a line is the label of the links that follow it, as "See also" is."""
    is_label = line.unlinked and len(line.text.split()) < 5 and not line.text.endswith((".", "。"))
    return bool(is_label) or line.tag in HEADINGS or line.text.endswith(":")


def _buttons(blocks: Sequence[Element]) -> Iterator[tuple[str, Element]]:
    """The buttons that have a plain label and do not name a tab or a collapsed part."""
    for button in islice((it for block in blocks for it in block.iter("button")), _MOST_BUTTONS):
        label, parent = text_of(button), button.getparent()
        if parent is None or parent.tag not in ("div", "span") or not label.replace(" ", "").isalpha():
            continue
        names = names_of(button) | names_of(parent)
        opens = any(name in button.attrib for name in ("aria-expanded", "aria-selected", "aria-controls"))
        if not (opens or label.isupper() or any(name.startswith(("tab", "accordion")) for name in names)):
            yield label, button
