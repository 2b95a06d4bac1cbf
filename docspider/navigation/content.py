"""A page's own title and text, without what the site puts around and among them."""

from dataclasses import replace

from docspider import convert
from docspider.config.model import Source
from docspider.navigation import repetition
from docspider.navigation.generator import Generator
from docspider.navigation.layout import Layout, language_bars
from docspider.navigation.model import Profile
from docspider.navigation.page import Element, Page, remove, select
from docspider.records import Document


def own_title(page: Page, profile: Profile) -> str:
    """The page's title, without the site's."""
    title, site = page.title, profile.title
    for separator in (" | ", " — ", " :: ", " – ", " · ", " - "):
        own, _, rest = title.rpartition(separator)
        if own and site and rest.startswith(site):
            return own
    return title.removeprefix(f"{site}: ") if site else title


class OwnText:
    """A page's content once the furniture is gone."""

    def __init__(self, page: Page, layout: Layout, generator: Generator, source: Source, profile: Profile) -> None:
        self.page, self.profile, self.known = page, profile, layout.known
        self.blocks = _strip(page, layout, generator, source, profile)

    def convert(self, section_words: int) -> Document:
        page, title = self.page, own_title(self.page, self.profile)
        return convert.convert_html(
            self.blocks, url=page.url, base_url=page.base, title=title, section_words=section_words
        )


def with_first_template(profile: Profile, samples: list[OwnText]) -> Profile:
    return replace(profile, furniture=repetition.learn_furniture([text.page for text in samples if not text.known]))


def _strip(page: Page, layout: Layout, generator: Generator, source: Source, profile: Profile) -> list[Element]:
    """Remove the furniture and return the content."""
    content = layout.content
    furniture = [part for block in content for part in select(block, generator.furniture)]
    furniture += page.select(source.selectors.remove)
    if not layout.known:
        furniture += [*layout.furniture, *page.select(source.selectors.menu)]
        furniture += [bar for block in content for bar in language_bars(block)]
    above = {parent for block in content for parent in block.iterancestors()}
    remove(part for part in furniture if part not in above and part not in content)
    if not layout.known:  # the rules were learnt from pages that had lost their other furniture
        remove(part for part in repetition.find_furniture(page, profile.furniture) if part not in above)
    return [block for block in content if block not in furniture]
