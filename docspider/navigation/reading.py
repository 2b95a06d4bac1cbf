"""One response to one reading: what it is, what it says and where it leads."""

import re
from dataclasses import replace

from docspider import convert as converter
from docspider import urls
from docspider.config.model import Source
from docspider.navigation import junk, verdicts
from docspider.navigation.anatomy import LONG_MENU, Anatomy, dissect
from docspider.navigation.contents import is_side_menu, scripts_name_pages
from docspider.navigation.files import links_in, read_file
from docspider.navigation.generator import MissingPageError
from docspider.navigation.leads import menu_of, ways_on, with_own_contents
from docspider.navigation.model import GENERIC, Profile, Reading
from docspider.navigation.mount import Mount
from docspider.navigation.page import (
    AttachmentsNeededError,
    Element,
    Page,
    has,
    hrefs_in,
    is_longer,
    size_of,
)
from docspider.navigation.scope import INDEX, LISTING, MENU_FRAME, NO_CONTENT, OTHER_VERSION, PLAYER
from docspider.readers import HTML, reader_for
from docspider.records import Document, Fetched, Menu, MenuEntry

_CAPTION = 40  # characters that may stand beside a frame without making a page of it
_MENU_SCRIPT = re.compile(r"(nav|navigation|menu|sidebar)[\w.-]*\.js")


def read(
    fetched: Fetched,
    profile: Profile,
    source: Source,
    *,
    section_words: int = 800,
    convert: bool = True,
    offline: bool = False,
) -> Reading:
    """Judge a response and, unless `convert` is false, convert it. Raises ConversionError past a limit.

    An `offline` reading is for a stored body's text, so it asks for no file that only holds a menu.
    """
    mount, path = profile.scope.mount, fetched.path
    if not (path and mount.cite(path) == fetched.url):
        return _read(fetched, profile, source, section_words, convert, offline)
    fetched, source = replace(fetched, url=mount.made_up(path)), replace(source, render="never")
    return _with_real_addresses(_read(fetched, profile, source, section_words, convert, offline), mount, path)


def _with_real_addresses(reading: Reading, mount: Mount, path: str) -> Reading:
    """A tree's files are listed and never followed, so only the links that the text shows are kept, for ranking."""
    entries = tuple(replace(entry, url=mount.real(entry.url, path)) for entry in reading.menu.entries)
    reading = replace(reading, menu=Menu(reading.menu.digest, entries), links=(), sequence=())
    if (document := reading.document) is None:
        return reading
    links = (mount.real(url, path) for url in links_in(document.markdown, mount.made_up(path)))
    return replace(reading, document=mount.real_document(document, path), links=tuple(filter(mount.path_of, links)))


def _read(
    fetched: Fetched, profile: Profile, source: Source, section_words: int, convert: bool, offline: bool
) -> Reading:
    if (reader := reader_for(fetched)) is not HTML:
        reading = read_file(fetched, reader, profile.scope, section_words=section_words, offline=offline)
    else:
        start = profile.scope.start
        leads = urls.page_key(fetched.url) == urls.page_key(start) if start else not convert
        try:
            reading = _read_page(
                dissect(Page(fetched, leads=leads, offline=offline), profile, source), section_words, convert
            )
        except AttachmentsNeededError as needed:
            return Reading(kind="needs_attachments", wanted=needed.addresses, optional=needed.optional)
        except MissingPageError as missing:
            return Reading(kind="missing", reason=str(missing), shell=True)
    if source.navigation != "auto" and not profile.follows_links and reading.kind != "hub":
        reading = replace(reading, links=(), sequence=())
    return reading if convert else replace(reading, document=None)


def _read_page(anatomy: Anatomy, section_words: int, convert: bool) -> Reading:
    page, generator = anatomy.page, anatomy.generator
    if not page.fetched.trusted and (target := verdicts.find_redirect(page)):
        return Reading(kind="redirect", redirect=target)
    if document := generator.document(page, section_words):
        links = tuple(url for url in links_in(document.markdown, page.url) if not url.endswith(".md"))
        return Reading(kind="page", document=document, menu=menu_of(anatomy), links=links, shell=True)
    if page.fetched.trusted:
        document = anatomy.text.convert(section_words)
        return Reading(kind="page", document=document) if document.sections else Reading(kind="hub", reason=NO_CONTENT)

    if "#" in page.url and not anatomy.has_routes:
        return Reading(kind="redirect", redirect=page.url.partition("#")[0])
    if verdicts.is_older_version(page, anatomy.profile.scope):
        return Reading(kind="skipped", reason=OTHER_VERSION)
    if target := verdicts.find_original(page, anatomy.profile.scope):
        return Reading(kind="redirect", redirect=target)
    reading = ways_on(anatomy)
    if reason := _why_only_a_hub(anatomy):
        return replace(reading, kind="hub", reason=reason)
    has_menu = sum(map(len, (*anatomy.sidebars, *anatomy.navbars))) > 1
    content = anatomy.strip()
    own_entry = _own_entry(page, reading.menu)
    if verdict := verdicts.judge(page, content, has_menu=has_menu, label=own_entry.title if own_entry else ""):
        return verdict
    has_title = any(has(block, "h1", "h2") for block in content)
    caption = _CAPTION if any(has(block, "iframe") for block in content) else 0  # or the frame only holds the menu
    if has(page.root, "frameset") or (anatomy.frames and not has_title and not is_longer(content, caption)):
        return replace(reading, kind="hub", reason="frames")
    reason = _why_junk(anatomy, content, reading.menu, in_menu=own_entry is not None)
    if reason in (LISTING, PLAYER) and not page.leads:
        return Reading(kind="skipped", reason=reason)
    if reason in ("", MENU_FRAME):
        reading = with_own_contents(anatomy, content, reading)
    if reason:
        return replace(reading, kind="hub", reason=reason)
    if unfinished := _why_unfinished(anatomy, content, reading):
        reading = replace(reading, kind="needs_browser", reason=unfinished, shell=True)
        if verdicts.is_shell(page, content):
            return reading
    elif _is_empty(anatomy, content):
        leads_on = reading.menu.entries or reading.links or reading.sequence
        return replace(reading, kind="hub" if leads_on else "skipped", reason=NO_CONTENT)
    if not convert:
        return reading
    document = anatomy.text.convert(section_words)
    if not document.markdown or document.markdown.isspace():
        return replace(reading, kind="hub", reason=NO_CONTENT)
    variant = _variant(anatomy, document, section_words)
    return replace(reading, document=variant or document, from_markdown=variant is not None)


def _why_only_a_hub(anatomy: Anatomy) -> str:
    """The generator's reason to follow a page's links without keeping it. A page asked for by name is kept."""
    page, generator, scope = anatomy.page, anatomy.generator, anatomy.profile.scope
    if not scope.start or scope.include:
        return ""
    if generator.is_hub(page):
        return INDEX
    if generator.name == anatomy.profile.generator or not generator.skips:
        return ""
    below = page.url.removeprefix(generator.root(page))  # the scope knows only the start page's generator
    return next((reason for pattern, reason in generator.skips if re.search(pattern, below)), "")


def _own_entry(page: Page, menu: Menu) -> MenuEntry | None:
    """The entry by which a page's side menu lists the page itself."""
    bare = page.url.removesuffix("index.html").removesuffix(".html")
    spellings = {page.url, bare, bare.rstrip("/"), f"{bare}index.html", f"{bare}.html"}
    return next((entry for entry in menu.entries if entry.url in spellings and entry.region == "sidebar"), None)


def _why_junk(anatomy: Anatomy, content: list[Element], menu: Menu, *, in_menu: bool) -> str:
    page, scope = anatomy.page, anatomy.profile.scope
    if not scope.start or scope.include:
        return ""
    if not in_menu and len(menu.entries) > LONG_MENU and junk.only_shows_topics(page, content, anatomy.frames):
        return MENU_FRAME
    return junk.why_junk(page, content, in_menu=in_menu)


def _why_unfinished(anatomy: Anatomy, content: list[Element], reading: Reading) -> str:
    """Why only a browser can show this page whole; empty if none is needed, or to be used."""
    page, menu = anatomy.page, reading.menu
    if page.fetched.rendered or anatomy.source.render == "never" or not page.url.startswith("http"):
        return ""
    if not has(page.root, "script"):
        return ""
    if (anatomy.known_content or anatomy.generator.is_static) and anatomy.generator.root(page):
        return ""  # a generator whose markup is known has written all that there is
    if verdicts.is_shell(page, content):
        return "an empty shell"
    if anatomy.generator.name == GENERIC and (
        urls.is_route(page.url.partition("#")[2]) or any(e.url.startswith(f"{page.url}#") for e in menu.entries)
    ):
        return "hash routes"
    # Rendering every page for its menu would cost far more than it finds; the first page of each guide is enough.
    opens_guide = page.leads or (anatomy.profile.rendered and page.url.endswith("/index.html"))
    if (
        not opens_guide
        or is_side_menu(page, anatomy.sidebars)
        or not anatomy.generator.has_menus
        or anatomy.generator.root(page)
    ):
        return ""
    if anatomy.layout.unfilled:
        return "a menu built by script"
    named_so = any(_MENU_SCRIPT.search(script.get("src", "")) for script in page.root.iter("script"))
    folder = page.resolve("./")
    is_alone = not any(urls.same_host(url, folder) and urls.resolve(url, "./") != folder for url in reading.links)
    is_bare = not (menu.entries or anatomy.steps or anatomy.contents.front_page)
    return "a menu built by script" if is_bare and (named_so or (is_alone and scripts_name_pages(page))) else ""


def _is_empty(anatomy: Anatomy, content: list[Element]) -> bool:
    """Whether there is no text, or only untitled links, as in a frameset's menu."""
    if not is_longer(content, 0):
        return True
    if anatomy.known_content or anatomy.sidebars or any(has(block, "h1", "h2", "h3", "pre") for block in content):
        return False
    if anatomy.page.title and urls.page_key(anatomy.page.url).endswith("/"):
        return False  # a front page
    links = anatomy.page.resolve_all(href for block in content for href in hrefs_in(block))
    if anatomy.generator.is_static or 2 * sum(not urls.same_host(url, anatomy.page.url) for url in links) > len(links):
        return False  # a help system's topic, or a list of places elsewhere
    return sum(size_of(block, linked=True) for block in content) >= 0.9 * sum(map(size_of, content))


def _variant(anatomy: Anatomy, html: Document, section_words: int) -> Document | None:
    """The page's own Markdown, if it is Markdown and says all that the HTML says."""
    page = anatomy.page
    text = converter.decode(page.fetched.variant, "text/markdown") if page.fetched.variant else ""
    if not text or not anatomy.source.markdown or not converter.looks_like_markdown(text):
        return None
    candidate = converter.convert_markdown(
        text, url=page.url, base_url=page.base, title=html.title, section_words=section_words, like=html
    )
    return replace(candidate, traits=html.traits) if converter.covers(candidate, html) else None
