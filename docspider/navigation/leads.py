"""Where a page leads: its menus, its previous and next pages, and its other links."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

from docspider import urls
from docspider.navigation import menus
from docspider.navigation.anatomy import Anatomy
from docspider.navigation.contents import is_side_menu, menu_pages
from docspider.navigation.model import Reading
from docspider.navigation.page import Element, has, hrefs_in, outermost, size_of
from docspider.records import Menu

_FEWEST_CHAPTERS = 4
_PAGE_ADDRESS = re.compile(r"\S+(\.html?|/)")


def menu_of(anatomy: Anatomy) -> Menu:
    """The menus that the source's navigation mode follows."""
    mode = "auto" if anatomy.profile.follows_links or anatomy.source.selectors.menu else anatomy.source.navigation
    sidebars, navbars = anatomy.sidebars if mode != "navbar" else [], anatomy.navbars if mode != "sidebar" else []
    parts, own = [*sidebars, *navbars], anatomy.page.url + "#"
    may_have_routes = b"#/" in anatomy.page.fetched.body or b"#!/" in anatomy.page.fetched.body
    if may_have_routes and any(e.url.startswith(own) for part in parts for e in part) and not anatomy.has_routes:
        parts = [menus.tidy(entry for entry in part if not entry.url.startswith(own)) for part in parts]
    return menus.join(parts)


def ways_on(anatomy: Anatomy) -> Reading:
    """Everything but the verdict and the document."""
    page, menu = anatomy.page, menu_of(anatomy)
    own = urls.split_anchor(page.url)[0]
    frames = anatomy.frames
    if anatomy.source.navigation != "navbar":
        anatomy.drop_long_menus()
    sequence = [
        url
        for url in dict.fromkeys([*frames, *anatomy.steps, anatomy.contents.front_page, *menu_pages(page)])
        if url not in ("", own)
    ]
    choices = (option.get("value", "") for option in page.body.iter("option"))  # a drop-down that a script follows
    links = page.resolve_all([*hrefs_in(page.body), *filter(_PAGE_ADDRESS.fullmatch, choices)])
    if any(url.startswith(f"{own}#") for url in links) and not anatomy.has_routes:
        links = [url for url in links if not url.startswith(f"{own}#")]  # `#/definitions/size` is an anchor here
    sequence += _front_page(anatomy, [*sequence, *links], menu) if page.leads else []
    if links:
        listed = {own, *sequence, *(entry.url for entry in menu.entries)}
        links = [url for url in links if url not in listed]
    alternates = [link for link in page.related("alternate") if "markdown" in link.get("type", "")]
    declared = page.resolve_all(link.get("href", "") for link in alternates)
    return Reading(
        kind="page",
        menu=menu,
        sequence=tuple(sequence),
        links=tuple(links),
        shell=page.fetched.rendered or anatomy.reads_contents_files,
        markdown_urls=tuple(dict.fromkeys([*declared, *_markdown_urls(own)])),
        markdown_declared=bool(declared),
    )


def _front_page(anatomy: Anatomy, links: list[str], menu: Menu) -> list[str]:
    """The front pages above a start page that has no menu, or from which no link leads to the guides beside its own."""
    page, scope = anatomy.page, anatomy.profile.scope
    folder = page.resolve("./")
    if not scope.inferred or not folder.startswith(top := scope.prefixes[0]):
        return []
    linked = [url for url in (*links, *(entry.url for entry in menu.entries)) if url and not scope.rejects(url)]
    name = "index.html" if page.url.endswith(".html") else ""
    above = [folder[: at + 1] for at in range(len(top) - 1, len(folder) - 1) if folder[at] == "/"]
    if not above or not all(url.startswith(folder) for url in linked):
        above = [top] if name and not menu.entries and not anatomy.generator.root(page) else []
    known = set(map(urls.page_key, (page.url, *linked)))
    return [place + name for place in above if urls.page_key(place) not in known]


def _markdown_urls(url: str) -> list[str]:
    path = urlsplit(url).path
    if "#" in url or "?" in url or not url.startswith("http") or path.endswith(".md"):
        return []
    if path in ("", "/"):
        return [f"{url.rstrip('/')}/index.md"]
    if path.endswith("/"):
        return [f"{url}index.md", f"{url[:-1]}.md"]
    if path.endswith((".html", ".htm")):
        return [f"{url.rpartition('.')[0]}.md", f"{url}.md"]
    return [f"{url}.md", f"{url}/index.md"]


def with_own_contents(anatomy: Anatomy, content: list[Element], reading: Reading) -> Reading:
    """On a site without a side menu, a page that is mostly lists of links is a table of contents."""
    page = anatomy.page
    if len(reading.links) < _FEWEST_CHAPTERS or anatomy.source.navigation != "auto" or anatomy.generator.contents:
        return reading
    if is_side_menu(page, anatomy.sidebars) or not any(has(block, "ul", "ol", "dl") for block in content):
        return reading
    if sum(size_of(block, linked=True) for block in content) < 0.6 * sum(map(size_of, content)):
        return reading
    lists = outermost(found for block in content for found in block.iter("ul", "ol", "dl"))
    entries = tuple(entry for found in lists for entry in menus.read_entries(page, found, "sidebar"))
    if len(entries) < _FEWEST_CHAPTERS:
        return reading
    return replace(reading, menu=menus.join([menus.under(page, anatomy.title, entries), reading.menu.entries]))
