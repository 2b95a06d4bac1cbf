"""docsify. One shell shows Markdown files by hash route; reading those files needs no browser."""

import posixpath
import re
from dataclasses import replace
from urllib.parse import unquote

from docspider import convert, markup, urls
from docspider.navigation import menus
from docspider.navigation.generator import Generator, MissingPageError
from docspider.navigation.page import Page
from docspider.records import Document, Fetched, MenuEntry, MenuRegion

_CODE_OR_LINK = re.compile(
    markup.CODE.pattern + r"""|(?<!!)\[(?P<text>[^\]\n]*)\]\((?P<href>[^)\s]+)(?:\s+["'](?P<options>[^\n]*?)["'])?\)"""
)
_ALIASES = re.compile(r"\balias\s*:\s*\{([^}]*)\}")
_PAIR = re.compile(r"""["']([^"'\n]+)["']\s*:\s*["']([^"'\n]+)["']""")
_MENUS: dict[MenuRegion, str] = {"sidebar": "loadSidebar", "navbar": "loadNavbar"}


class DocsifyNavigation(Generator):
    """Reads the Markdown files that a docsify shell would show."""

    name = "docsify"
    content = ("article.markdown-section",)
    sidebar = "div.sidebar-nav"
    navbar = "nav.app-nav"
    has_menus = False

    def recognises(self, page: Page) -> bool:
        return "$docsify" in page.script or bool(page.select("script[src*='/docsify.'], script[src*='/docsify@']"))

    def root(self, page: Page) -> str:
        return page.resolve("./") if self._reads_files(page) else ""

    def site_title(self, page: Page) -> str:
        return _setting(page, "name")

    def entries(self, page: Page) -> list[MenuEntry]:
        if not self._reads_files(page):
            return []
        entries: list[MenuEntry] = []
        for region, candidates in self._menu_files(page).items():
            text = next(filter(None, map(_markdown, page.attachments(*candidates))), "")
            from markdown_it import MarkdownIt  # slow to import

            menu = Page(Fetched(page.url, MarkdownIt().render(_routed(page, text, "/")).encode(), rendered=True))
            entries += menus.read_entries(menu, menu.body, region)
        return entries

    def document(self, page: Page, section_words: int) -> Document | None:
        if not self._reads_files(page):
            return None
        route = _route(page)
        name = _setting(page, "homepage") if route == "/" else ""
        file = self._file(page, name or (f"{route}README" if route.endswith("/") else route))
        menu_files = [url for candidates in self._menu_files(page).values() for url in candidates]
        text = _markdown(page.attachments(file, *menu_files)[0])
        if not text:
            raise MissingPageError(f"{file} is not there")
        folder = posixpath.dirname(route) if _setting(page, "relativePath") == "true" else "/"
        text = _routed(page, _with_embeds(page, text, file), folder, file)
        document = convert.convert_markdown(text, url=page.url, base_url=file, section_words=section_words)
        sections = (replace(section, anchor=_anchor(section.anchor)) for section in document.sections)
        return replace(document, sections=tuple(sections))

    def _reads_files(self, page: Page) -> bool:
        return not page.fetched.rendered and "$docsify" in page.script and _setting(page, "routerMode") != "history"

    def _menu_files(self, page: Page) -> dict[MenuRegion, list[str]]:
        """Each menu's file in the route's own folder, then in the folders above it."""
        names = _route(page).split("/")[:-1]
        folders = ["/".join(names[:end]) for end in range(len(names), 0, -1)]
        files = {}
        for region, setting in _MENUS.items():
            if (value := _setting(page, setting)) not in ("", "false"):
                name = f"_{region}.md" if value == "true" else value
                files[region] = list(dict.fromkeys(self._file(page, f"{folder}/{name}") for folder in folders))
        return files

    def _file(self, page: Page, path: str) -> str:
        aliases = _ALIASES.search(page.script)
        for pattern, target in _PAIR.findall(aliases[1]) if aliases else ():
            # A site's own expression is never run: only its wildcards are understood.
            head, wildcard, tail = re.split(r"(\(?\.\*\??\)?|$)", pattern, maxsplit=1)
            if path == pattern or (wildcard and path.startswith(head) and path.endswith(tail)):
                path = target.replace("$1", path[len(head) : len(path) - len(tail)])
                break
        suffix = "" if path.endswith((".md", ".html")) else _setting(page, "ext") or ".md"
        base = page.resolve((_setting(page, "basePath").rstrip("/") or ".") + "/")
        return urls.resolve(base, path.lstrip("/") + suffix) or base


def _routed(page: Page, text: str, folder: str, file: str = "") -> str:
    """Markdown whose links lead to routes, as they do in the browser."""
    shell = page.url.partition("#")[0]

    def rewrite(link: re.Match[str]) -> str:
        href, options = link["href"], link["options"] or ""
        if not href or re.match(r"\w+:|//", href):
            return link[0]
        if ":ignore" in options or ":include" in options:
            return f"[{link['text']}]({urls.resolve(file or shell, href) or href})"
        path, _, anchor = href.removeprefix("#/").replace("?id=", "#").partition("#")
        route = posixpath.normpath(posixpath.join(folder, path)) if path else _route(page)
        route = route.removesuffix(".md").removesuffix("README") + "/" * (path.endswith("/") and route != "/")
        return f"[{link['text']}]({urls.cite(f'{shell}#{route}', unquote(anchor))})"

    return _CODE_OR_LINK.sub(rewrite, text)


def _with_embeds(page: Page, text: str, file: str) -> str:
    """Markdown with the site's own files in place of the links that embed them."""
    embeds = {
        link[0]: (url, ":type=code" in link["options"] or not url.endswith(".md"))
        for link in _CODE_OR_LINK.finditer(text)
        if ":include" in (link["options"] or "") and not re.search(":type=(video|audio|iframe)", link["options"])
        if (url := urls.resolve(file, link["href"])) and urls.origin(url) == urls.origin(file)
        if not re.search(r"\.(mp[34]|ogg|html?)$", url)
    }
    bodies = dict(zip(embeds, page.attachments(*(url for url, _ in embeds.values())), strict=True))

    def embed(link: re.Match[str]) -> str:
        if not (embedded := _markdown(bodies.get(link[0], b"")).strip("\n")):
            return link[0]
        url, is_code = embeds[link[0]]
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", embedded))])
        return f"{fence}{url.rpartition('.')[2]}\n{embedded}\n{fence}" if is_code else embedded

    return _CODE_OR_LINK.sub(embed, text)


def _anchor(slug: str) -> str:
    """docsify's id for a heading, from GitHub's."""
    return re.sub(r"^(?=\d)", "_", re.sub("-+", "-", slug))


def _route(page: Page) -> str:
    return page.url.partition("#")[2].removeprefix("!").removesuffix(".md") or "/"


def _setting(page: Page, name: str) -> str:
    code = re.sub(r"(?m)^\s*//.*$", "", page.script)
    value = re.search(rf"""\b{name}["']?\s*:\s*(?:["']([^"'\n]*)["']|(true|false))""", code)
    return (value[1] or value[2] or "") if value else ""


def _markdown(body: bytes) -> str:
    """A file's text, unless the server answered with the shell."""
    text = convert.decode(body, "text/markdown")
    return "" if re.match(r"\s*<(!doctype|html)", text, re.IGNORECASE) else text
