"""Doxygen. Its menus are built by script, from data files that are read here in place of running it."""

import html
import re

from docspider.navigation.generator import Generator
from docspider.navigation.page import Element, Page
from docspider.navigation.scope import INDEX, LISTING
from docspider.records import MenuEntry

_STRING = r'"((?:[^"\\]|\\.)*)"'
# navtreedata.js has `[ "Title", "page.html", children ]`, and menudata.js `{text:"Title",url:"page.html",children:[`.
_TOKEN = re.compile(rf'(\[\s*|\{{text:){_STRING},\s*(?:url:)?(?:{_STRING}|null)(?:,\s*"(\w+)")?|[\[\]{{}}]')
_LISTS = re.compile(r"annotated_dup|namespaces(_dup)?|topics|modules|concepts|examples")  # subtrees of pages


class DoxygenNavigation(Generator):
    """Reads a Doxygen reference by its menu's data files."""

    name = "doxygen"
    signature = r"^Doxygen"
    marker = "div.headertitle > div.title"  # a custom header may leave the signature out
    content = ("div.headertitle div.title, div.contents",)
    furniture = "div.ingroups, div.toc, div.dynheader, div.dyncontent"
    navbar = "div.tabs, div.tabs2"
    has_menus = False
    assets = "/doxygen.css"
    skips = (
        (r"(^|/)((functions|globals|namespacemembers)(_\w+)?|.+-members|dir_[0-9a-f_]+|graph_legend)\.html$", INDEX),
        (r"_source\.html$", LISTING),
    )
    hubs = (
        r"/(annotated|classes|hierarchy|inherits|files|pages|namespaces|modules|topics|examples|doxygen_crawl)\.html$"
    )

    def find_content(self, page: Page) -> list[Element]:
        content = super().find_content(page)
        if content and content[0].get("class") == "title":
            content[0].tag = "h1"
        return content

    def version(self, page: Page) -> str:
        return page.text("#projectnumber")

    def site_title(self, page: Page) -> str:
        return page.text("#projectname").removesuffix(self.version(page)).strip()

    def entries(self, page: Page) -> list[MenuEntry]:
        data = page.asset("/navtreedata.js") or page.asset("/menudata.js")
        return self._tree(page, data, 0) if data and page.leads else []

    def _tree(self, page: Page, url: str, depth: int) -> list[MenuEntry]:
        folder = url.rpartition("/")[0]
        [body] = page.attachments(url)
        tokens = list(_TOKEN.finditer(body.decode(errors="replace").partition("var NAVTREEINDEX")[0]))
        lists = {token[4]: f"{folder}/{token[4]}.js" for token in tokens if _LISTS.fullmatch(token[4] or "")}
        lists = lists if depth == 0 else {}
        page.attachments(*lists.values())  # all in one round
        entries = []
        for token in tokens:
            depth += -1 if token[0] in "]}" else 1
            if token[1] and "#" not in (token[3] or ""):
                title = html.unescape(re.sub(r"\\(.)", r"\1", token[2]))
                target = token[3] or ""
                target = target[1:] if target.startswith("^") else target and f"{folder}/{target}"
                entries.append(MenuEntry(target and page.resolve(target), title, depth))
                if token[4] in lists:
                    entries += self._tree(page, lists[token[4]], depth)
        return entries
