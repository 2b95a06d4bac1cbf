"""A page's parts, from the user's selectors, else its generator's, else its structure."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast
from urllib.parse import unquote

from lxml import etree

from docspider.config.model import Source
from docspider.navigation import menus, registry, verdicts
from docspider.navigation.chores import STEP_TEXT
from docspider.navigation.content import OwnText, own_title
from docspider.navigation.contents import Contents, find_contents, is_side_menu
from docspider.navigation.generator import Generator
from docspider.navigation.layout import Layout, find_layout
from docspider.navigation.menus import Entries
from docspider.navigation.model import GENERIC, Profile
from docspider.navigation.page import (
    MANY_LINKS,
    Element,
    Page,
    has,
    has_many_links,
    hrefs_in,
    outermost,
    text_of,
)

LONG_MENU = 10  # entries, which is more than a breadcrumb trail has
_STEPS = ("prev", "previous", "next", "up")
_WORDED_STEPS = etree.XPath("descendant::a[@href][contains(., 'ext') or contains(., 'rev') or string-length() < 7]")
_MARKED_STEPS = etree.XPath(
    "descendant::a[@accesskey or @rel[. = 'prev' or . = 'next' or . = 'up']]/@href", smart_strings=False
)


@dataclass
class Anatomy:
    """The menus, frames and content of one page, each found when it is first asked for."""

    page: Page
    source: Source
    profile: Profile
    generator: Generator
    known_content: list[Element]  # empty if it has to be found from structure

    @cached_property
    def layout(self) -> Layout:
        generator = self.generator
        if self.known_content and (not generator.has_menus or self._named_menus[0]):
            return Layout(content=self.known_content, known=True)
        return find_layout(self.page, self.known_content)

    @cached_property
    def sidebars(self) -> list[Entries]:
        """The entries of each side menu and table of contents, wherever the site keeps them."""
        return [part for part in (self.contents.entries, *self._shown_sidebars) if part]

    @cached_property
    def contents(self) -> Contents:
        """What a start page without a side menu leads to in its place."""
        page, generator = self.page, self.generator
        if not (page.leads and generator.has_menus and page.url.startswith("http")) or self.source.selectors.menu:
            return Contents()
        if self.source.navigation == "navbar" or is_side_menu(page, self._shown_sidebars, LONG_MENU):
            return Contents()
        # A short menu may be only a trail or a list of related topics, so files that are named as contents still count.
        return find_contents(page, guesses=not (generator.root(page) or is_side_menu(page, self._shown_sidebars)))

    @property
    def reads_contents_files(self) -> bool:
        """Whether the menu can change while the page stays as it is."""
        return bool(self.contents.entries or (self.page.fetched.attachments and self._built))

    @cached_property
    def _shown_sidebars(self) -> list[Entries]:
        page = self.page
        if self.source.selectors.menu:
            return self._read(self.menu_containers)
        parts = [tuple(entry for entry in self._built if entry.region == "sidebar")]
        parts += self._read(self.menu_containers)
        if contents := self._read(outermost(page.select(self.generator.contents))):
            parts.append(menus.under(page, self.title, tuple(entry for part in contents for entry in part)))
        return [part for part in parts if part]

    @cached_property
    def _built(self) -> Entries:
        return menus.tidy(self.generator.entries(self.page))

    @cached_property
    def navbars(self) -> list[Entries]:
        if self.source.selectors.menu:
            return []
        parts = [tuple(entry for entry in self._built if entry.region == "navbar")]
        parts += [menus.read_entries(self.page, part, "navbar") for part in self._named_menus[1] or self.layout.navbars]
        return [part for part in parts if part]

    @property
    def menu_containers(self) -> list[Element]:
        if self.source.selectors.menu:
            return self.page.select(self.source.selectors.menu)
        return self._named_menus[0] or self.layout.sidebars

    @cached_property
    def has_routes(self) -> bool:
        """Whether `#/name` selects another page here. On a page that has its text, it is an anchor or a dead button."""
        page, profile = self.page, self.profile
        if page.fetched.rendered or self.source.render == "always":
            return True
        if not has(page.root, "script") or self.generator.is_static:
            return False
        if verdicts.is_shell(page, self.layout.content):
            return True
        if self.known_content or not (page.leads or profile.rendered):
            return False
        bare = page.url.partition("#")[0]
        addresses = (page.url, *(entry.url for part in (*self.sidebars, *self.navbars) for entry in part))
        routes = {unquote(url.partition("#")[2]) for url in addresses if url.startswith(f"{bare}#")}
        return bool(routes - {"/"}) and routes.isdisjoint(map(str, page.root.xpath("//@id | //a/@name")))

    @cached_property
    def frames(self) -> list[str]:
        return self.page.resolve_all(frame.get("src") or "#" for frame in self.page.root.iter("frame", "iframe"))

    @cached_property
    def steps(self) -> list[str]:
        """The previous, next and parent pages."""
        hrefs = [link.get("href", "") for link in self.page.related(*_STEPS)]
        hrefs += cast("list[str]", _MARKED_STEPS(self.page.body))
        if not hrefs:
            worded = cast("list[Element]", _WORDED_STEPS(self.page.body))
            hrefs += [link.get("href", "") for link in worded if _is_step(link)]
        hrefs += [href for pager in self.layout.pagers for href in hrefs_in(pager)]
        return self.page.resolve_all(hrefs)

    @cached_property
    def title(self) -> str:
        """The page's title, without the site's."""
        return own_title(self.page, self.profile)

    def drop_long_menus(self) -> None:
        """Empty the long side menus once they are read, so that nothing else has to search them."""
        if sum(map(len, (*self.sidebars, *self.navbars))) <= MANY_LINKS:
            return
        content = self.known_content or self.layout.content
        spine = {element for block in content for element in (block, *block.iterancestors())}
        for menu in filter(has_many_links, self.menu_containers):
            if menu not in spine and set(self.known_content).isdisjoint(menu.iterancestors()):
                menu.clear(keep_tail=True)

    def strip(self) -> list[Element]:
        """Remove the furniture and return the content. Menus and links must have been read before."""
        return self.text.blocks

    @cached_property
    def text(self) -> OwnText:
        """The page's own title and text. Asking for it removes the furniture."""
        return OwnText(self.page, self.layout, self.generator, self.source, self.profile)

    @cached_property
    def _named_menus(self) -> tuple[list[Element], list[Element]]:
        return outermost(self.page.select(self.generator.sidebar)), outermost(self.page.select(self.generator.navbar))

    def _read(self, containers: list[Element]) -> list[Entries]:
        return [entries for part in containers if (entries := menus.read_entries(self.page, part, "sidebar"))]


def _is_step(link: Element) -> bool:
    """Whether a link's words, its arrow or its picture says that it leads to the next or the previous page."""
    label = text_of(link) or next((picture.get("alt", "") for picture in link.iter("img")), "")
    return bool(STEP_TEXT.match(label) or menus.ARROW.fullmatch(label))


def dissect(page: Page, profile: Profile, source: Source) -> Anatomy:
    """Choose the page's generator. One site may have several, as when a manual includes an API reference."""
    forced = source.generator != "auto"
    generator = registry.named(source.generator) if forced else registry.generators().get(profile.generator)
    content = generator.find_content(page) if generator else []
    if generator is None or not (forced or generator.signed(page) or (content and not page.meta("generator"))):
        detected = registry.detect(page)
        if generator is None or not content or detected.name != GENERIC:
            generator, content = detected, detected.find_content(page)
    return Anatomy(page, source, profile, generator, outermost(page.select(source.selectors.content) or content))
