"""The names that a stored section defines, and how surely it does."""

import enum
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from docspider import urls
from docspider.changelogs import is_changelog
from docspider.markup import unnumbered
from docspider.names import headings, lines, spelling
from docspider.names.spelling import NAME, letters, looks_like_code, steps
from docspider.store import tokens
from docspider.store.naming import NamedSection

_NAMES = re.compile(rf"--?\w[\w-]*|{NAME}")
_USAGE = re.compile(r"usage|synopsis|syntax|declaration|signature|prototype", re.IGNORECASE)
_WITH_PLACEHOLDERS = re.compile(r"(\w*[a-z]\w*) [^a-z]+")  # `SetName VALUE`
_SETTINGS_FILES = (".conf", ".cfg", ".ini", ".toml", ".yaml", ".yml")  # their names qualify no setting
_FOLDER_PAGES = ("", "index.html")
_CALLED = re.compile(rf"(?m)^({NAME}) ?\(")
_NUMBER_OF_NAME = re.compile(r"^\d+(?:\.\d+)+ (?=[^\s(\d]\S*$)")  # as in `5.1.9 !execute`
_NAMESPACE = re.compile(rf"(?mi)^\W*(?:namespace|package|module)\W+({NAME})")
_LISTED_CODE = re.compile(r"(?m)^- `([^`\n]+)`")


class Evidence(enum.IntEnum):
    """What shows that a section defines a name, surest first."""

    DECLARED = enum.auto()  # an API entry, a signature, or a heading that gives the name's kind
    TITLE = enum.auto()
    ANCHOR = enum.auto()  # the text has the name, and an anchor that spells it
    HEADING = enum.auto()
    LINK = enum.auto()  # links that are labelled with the name lead here
    LISTED = enum.auto()  # the name is declared in a code block, or opens a table row or a list item
    GUESS = enum.auto()  # nothing marks a definition, and this is the likeliest of the sections that have the name


@dataclass(frozen=True)
class Definition:
    """A name, and the section that defines it."""

    name: str  # as the section or the site's index writes it
    evidence: Evidence
    section: NamedSection
    anchor: str
    is_page: bool = False  # the whole page is about the name
    is_stated: bool = False  # the site's own index gives this place for the name

    @functools.cached_property
    def written(self) -> tuple[str, ...]:
        return (self.name,) if " " in self.name else steps(self.name)

    @functools.cached_property
    def owner(self) -> headings.Subject | None:
        """The class, module or function that the section lies in."""
        if self.is_page:
            return None
        section = self.section
        for parent in reversed(section.headings[:-1]):
            found = parent != section.title and headings.subject(parent)
            if found and (found.declared or looks_like_code(found.name)):
                return found
        return headings.subject(section.title, _file_name(section.url))

    @functools.cached_property
    def path(self) -> tuple[str, ...]:
        """The steps of the full name, as far as the page gives them."""
        return (*steps(self.owner.name), *self.written) if self.owner and len(self.written) == 1 else self.written

    @property
    def paths(self) -> Iterator[tuple[str, ...]]:
        """`path`, and the name under the page's title or file name, since a heading in between need not be an owner.

        Each starts with the page's folders, which may be its package.
        """
        *folders, file = self.section.url.split("/")[3:] or [""]
        folders = [step for folder in folders for step in folder.split(".")]
        is_own_folder = file in _FOLDER_PAGES and folders and letters(folders[-1]) == letters(self.path[0])
        if not (is_own_folder and self.is_page):  # or `Lamp.Lamp`, the constructor, would lead to the class
            yield *folders, *self.path
        if is_own_folder:
            yield *folders[:-1], *self.path
        elif not self.is_page and len(self.written) == 1:
            yield *folders, *file.split(".")[:-1], *self.written
        page = None if self.is_page else headings.subject(self.section.title, _file_name(self.section.url))
        if page and page != self.owner and len(self.written) == 1:
            yield *folders, *steps(page.name), *self.written

    @property
    def url(self) -> str:
        return urls.cite(self.section.url, self.anchor)

    @property
    def in_text(self) -> bool:
        """Whether the name stands somewhere in the section's text, and not in its heading."""
        is_headless = self.evidence in (Evidence.ANCHOR, Evidence.LISTED, Evidence.GUESS)
        return is_headless and self.written[-1] not in self.section.heading

    @property
    def is_guess(self) -> bool:
        return self.evidence == Evidence.GUESS

    @property
    def is_member(self) -> bool:
        if self.is_page or len(self.written) > 1:
            return not self.is_page
        if self.section.headings[-2:-1] in (("Parameters",), ("Arguments",)):
            return True
        if self.owner is None or self.owner.name.endswith(_SETTINGS_FILES):
            return False
        return self.owner.declared or looks_like_code(self.owner.name)

    @property
    def identity(self) -> tuple[int | str, ...]:
        """What tells two things with one name apart: their source, and their class or module."""
        return self.section.version_id, *(self.path[-2:] if self.is_member else self.written)

    @property
    def has_own_anchor(self) -> bool:
        """Of two entries for a name, the one with an anchor for it is likelier the reference."""
        own = self.written[-1]
        return self.is_page or self.anchor.endswith(own) or letters(own) in headings.anchor_names(self.anchor)

    @property
    def is_constructor(self) -> bool:
        if self.is_page:  # it lies in the folder of its class
            *_, folder, file = "", *self.section.url.split("/")
            is_repeated = file not in _FOLDER_PAGES and letters(folder) == letters(self.path[-1])
        else:
            is_repeated = len(self.path) > 1 and self.path[-1] == self.path[-2]
        return is_repeated and not self.path[-1].islower()  # `time.time` is a function

    @property
    def in_changelog(self) -> bool:
        return is_changelog(f"{self.section.url} {self.section.title}")

    @property
    def is_code(self) -> bool:
        """Whether this is the name of something in a program, and not just a heading."""
        return self.evidence in (Evidence.DECLARED, Evidence.ANCHOR) or (
            " " not in self.name and looks_like_code(self.name)
        )

    @property
    def surroundings(self) -> set[str]:
        """The words that may qualify the name: those of its address, the headings above it and a stated namespace."""
        section = self.section
        above = (section.url.split("/", 3)[-1], section.title, *section.headings[:-1], *self.path[:-1])
        stated = self.anchor.partition("(")[0], *_NAMESPACE.findall(section.text[:300])
        return set(tokens.words(" ".join((*above, *stated)).casefold()))


def in_heading(section: NamedSection) -> Iterator[Definition]:
    """The names that a section's heading defines, and for a page's first section those of the title."""
    title, heading = section.title, section.heading
    if section.opens_page:
        if found := headings.subject(title, _file_name(section.url)):
            file_name = _file_name(section.url)
            is_spelt = not found.name.istitle() and letters(found.name) in headings.anchor_names(file_name)
            declared = found.declared or is_spelt or found.name == file_name
            yield Definition(found.name, Evidence.DECLARED if declared else Evidence.TITLE, section, "", True)
        for text in dict.fromkeys((title, re.split(" [—–-] ", title)[0])):
            yield Definition(plain(text), Evidence.TITLE, section, "", True)
    if section.kind == "text" and (not heading or (heading == title and len(section.headings) == 1)):
        return
    found = headings.subject(heading, section.anchor)
    in_group = len(section.headings) > 1 and headings.is_group(section.headings[-2])
    names = dict.fromkeys(section.symbols, section.kind != "text")
    if found and (section.kind == "text" or not names):
        is_name = found.name == heading or looks_like_code(found.name)
        names[found.name] = found.declared or (is_name and (in_group or _is_qualified(section.anchor, found.name)))
    if in_group and (usage := _WITH_PLACEHOLDERS.fullmatch(heading)):
        names[usage[1]] = True
    names.setdefault(plain(heading), False)
    for name, declared in names.items():
        if not (len(section.symbols) > 1 and name != section.symbols[0] and section.symbols[0].endswith(f".{name}")):
            evidence = Evidence.DECLARED if declared else Evidence.HEADING
            is_own = not section.other_anchors or letters(name) in headings.anchor_names(section.anchor)
            yield Definition(name, evidence, section, ("" if is_own else _anchor_of(name, section)) or section.anchor)


def in_anchors(section: NamedSection, name: str) -> Iterator[Definition]:
    """A name that only an anchor spells, as the targets of a keyword index do."""
    if anchor := _anchor_of(name, section):
        yield Definition(name, Evidence.ANCHOR, section, anchor)


def in_anchored_text(section: NamedSection) -> Iterator[Definition]:
    """The names in a section's text that one of its anchors spells."""
    anchors = {name: it for it in (*section.other_anchors[::-1], section.anchor) for name in headings.anchor_names(it)}
    text = f"{section.heading}\n{section.text}".replace("\\_", "_")
    terms = functools.cache(lambda: {term.name for term in lines.terms(text)})
    for name in dict.fromkeys(_NAMES.findall(re.sub(r"\b(?:this|self)\.", "", text))):
        spelt = anchors.get(letters(name))
        if not (anchor := spelt or ("." in name and anchors.get(letters(name.rpartition(".")[2])))):
            continue
        if (spelt and (looks_like_code(name) or f"`{name}" in text)) or name in terms():
            qualified = re.search(rf"(?:\w\w+\.)+{re.escape(name)}$", anchor)
            yield Definition(qualified[0] if qualified else name, Evidence.ANCHOR, section, anchor)


def in_text(section: NamedSection, name: str) -> Iterator[Definition]:
    """Definitions that have no heading of their own, but an anchor, a declaration, or a line in a table or a list.

    It skips the lines and anchors that cannot define `name`, and may still return other names.
    """
    own, text = spelling.key(name), section.text.replace("\\_", "_")
    if own not in f"{section.heading}\n{text}".casefold():
        return
    if letters(own) in letters(spelling.decoded(" ".join((section.anchor, *section.other_anchors)))):
        yield from in_anchored_text(section)
    code = "\n".join([*text.split("```")[1::2], *_LISTED_CODE.findall(text)])
    code = "\n".join(line for line in code.split("\n") if own in line.casefold())
    listed = lines.declared(code)
    if _USAGE.fullmatch(section.heading):
        listed += _CALLED.findall(code)
        yield from (Definition(it, Evidence.TITLE, section, "", True) for it in listed if _is_titled(section, it))
    listed += (term.name for term in lines.terms(text, own))
    for found in dict.fromkeys(listed):
        yield Definition(found, Evidence.LISTED, section, _anchor_of(found, section) or section.anchor)


def plain(heading: str) -> str:
    """A heading as someone would type it: without its number, backticks or empty parentheses."""
    return _NUMBER_OF_NAME.sub("", unnumbered(" ".join(heading.split()))).strip("`").removesuffix("()")


def _is_titled(section: NamedSection, name: str) -> bool:
    """Whether the page's title is the name in another spelling, as `Json.to_string` is `json_to_string`."""
    return letters(section.title) == letters(name)


def _anchor_of(name: str, section: NamedSection) -> str:
    """The section's anchor that spells a name. A section without an id of its own has its parent's."""
    anchors = (it for it in (section.anchor, *section.other_anchors) if name in spelling.decoded(it))
    return next((anchor for anchor in anchors if letters(name) in headings.anchor_names(anchor)), "")


def _is_qualified(anchor: str, name: str) -> bool:
    """Whether an anchor says more than a slug of the heading would, as `Pool_size` and `setting-DEBUG` do."""
    return anchor.endswith((f".{name}", f"_{name}", f":{name}", f"-{name}")) and looks_like_code(anchor + "x")


def _file_name(url: str) -> str:
    name = re.sub(r"(?:/index)?\.html?$|/$", "", url).rpartition("/")[2]
    return spelling.decoded(name)
