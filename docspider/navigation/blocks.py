"""A block of a page, with what the rules for menus and for furniture need to know of it."""

from dataclasses import dataclass
from functools import cached_property

from docspider.navigation.page import Element, has_many_links, hrefs_in, size_of, words_in

CAPTION = 25  # characters, as in "Table of Contents"
SHORT = 400  # characters: a footer or a widget, but no longer a chapter

_LONG_MENU = 20 * SHORT  # stands for the characters and the links of a menu that is not worth measuring
_LANDMARKS = {"navigation", "banner", "contentinfo", "search", "dialog"}
_COMPONENTS = {"card", "panel", "table", "code", "accordion", "admonition"}  # their headers and footers are content


@dataclass
class Block:
    """An element that may be furniture, and where it stands on its page."""

    element: Element
    inside: bool  # it lies within <main>
    outside: bool  # the page has a <main>, and the block lies beside it
    before_title: bool
    spine: set[Element]  # <main>, the page's title, and all that holds them

    @cached_property
    def names(self) -> frozenset[str]:
        names = names_of(self.element)
        return names if (names - {self.element.tag}).isdisjoint(_COMPONENTS) else names - {"header", "footer"}

    @property
    def landmark(self) -> bool:
        return is_landmark(self.element)

    @property
    def in_header(self) -> bool:
        """Whether the block shares a <header> with the page's title."""
        return next(self.element.iterancestors("header"), None) in self.spine

    @cached_property
    def size(self) -> int:
        return _LONG_MENU if self._is_long_menu else size_of(self.element)

    @cached_property
    def links(self) -> int:
        return _LONG_MENU if self._is_long_menu else len(hrefs_in(self.element))

    @cached_property
    def dense(self) -> bool:
        """Whether links and controls make up most of the text."""
        if self._is_long_menu:
            return True
        size, linked = self.size, size_of(self.element, linked=True)
        return linked >= 0.5 * size or (linked > 0 and size - linked < CAPTION)

    @cached_property
    def _is_long_menu(self) -> bool:
        return (self.landmark or self.outside) and has_many_links(self.element)


def is_landmark(element: Element) -> bool:
    return element.tag == "nav" or element.get("role") in _LANDMARKS


def names_of(element: Element) -> frozenset[str]:
    """The words in an element's tag, class, id and role."""
    tag, get = element.tag, element.get
    label = get("aria-label", "") if tag == "nav" else ""
    return words_in(f"{tag!s} {get('class', '')} {get('id', '')} {get('role', '')} {label}")
