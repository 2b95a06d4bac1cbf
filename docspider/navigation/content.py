"""A page's own title and text, without what the site puts around and among them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from docspider import convert
from docspider.config.model import Source
from docspider.navigation import chores, template
from docspider.navigation.generator import Generator
from docspider.navigation.layout import Layout
from docspider.navigation.lines import HEADINGS, Line, edges
from docspider.navigation.model import Profile
from docspider.navigation.page import Element, Page, hrefs_in, remove, select, text_of
from docspider.navigation.template import Trait
from docspider.navigation.titles import Titles, without_site
from docspider.navigation.traits import Edges
from docspider.records import Document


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
        top, bottom = edges(self.blocks, is_known=layout.known)
        self._titles = Titles(page, profile.title, top, beside)
        shown = self._titles.candidates[0].element
        title_line, lines = next((line for line in top if line.element is shown), None), [*top, *bottom]
        self._edges = None
        if not source.selectors.content:  # otherwise the user has said what the content is
            for line in list(
                chores.find(lines, title_line, page.title, has_credits=not (layout.known or layout.has_main))
            ):
                line.remove()
                lines.remove(line)
            last_of_top = next((line for line in reversed(top) if bottom and line in lines), None)
            self._edges = Edges(page, self.blocks, lines, title_line, last_of_top, layout.known)

    @cached_property
    def traits(self) -> list[Trait]:
        return [*(trait for trait, _ in self._marked), *self._titles.traits()]

    def convert(self, section_words: int) -> Document:
        traits, title = self.traits, self._titles.best(self._template)
        for trait, line in self._marked:
            if line and trait.matches(self._template) and line.element is not title.element:
                line.remove()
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
    def _marked(self) -> list[tuple[Trait, Line | None]]:
        return list(self._edges.traits()) if self._edges else []


def with_first_template(profile: Profile, samples: Sequence[OwnText]) -> Profile:
    """A first guess from a few pages, so that most pages need converting only once."""
    usual = samples[1:] if len(samples) > template.FEWEST + 1 else samples  # the start page is often unlike the others
    return replace(profile, template=template.learn(template.pack(text.traits, ()) for text in usual))


def _without_furniture(page: Page, layout: Layout, generator: Generator, source: Source) -> list[Element]:
    content, css = layout.content, page.narrowed(generator.furniture)
    furniture = [part for block in content for part in select(block, css)]
    furniture += page.select(source.selectors.remove)
    if not layout.known:
        furniture += [*layout.furniture, *page.select(source.selectors.menu)]
    above = {parent for block in content for parent in block.iterancestors()}
    remove(part for part in furniture if part not in above and part not in content)
    return [block for block in content if block not in furniture]
