"""Adobe RoboHelp. Each topic states the way to the help system's root, where `whxdata/` holds the contents."""

import re

from docspider.navigation import contents
from docspider.navigation.generator import Generator
from docspider.navigation.page import Page, is_longer
from docspider.navigation.scope import INDEX
from docspider.records import MenuEntry

_ROOT = re.compile(r"""\bgRootRelPath\s*=\s*["']([./]*)["']""")
_LABELS = 500  # characters that a layout's buttons and tabs may have
_CONTENTS = ("toc.new.js", "toc.js", "whtoc.xml")  # from the newest output to classic WebHelp


class RoboHelpNavigation(Generator):
    """Reads a RoboHelp system's root and contents files."""

    name = "robohelp"
    signature = r"\bRoboHelp\b"
    marker = "meta[name=rh-version], script[src$='whver.js'], script[src$='whxdata/projectsettings.js']"
    is_static = True
    skips = ((r"^(whdata/|whgdata/whlst[fgi])", INDEX),)  # the index and the search, for browsers without scripts
    listings = ("whxdata/search_topics.js",)

    def root(self, page: Page) -> str:
        script, variable = page.first("script[data-relpath]"), _ROOT.search(page.script)
        path = variable[1] if variable else "" if script is None else script.get("data-relpath", "")
        if path:
            return page.resolve(path.rstrip("/") + "/")
        return page.above("/whver.js") or page.above("/template/scripts/") or page.above("/whmsg.js")

    def is_hub(self, page: Page) -> bool:
        """The layout's own pages lie in the root. They have no topic, or only a frame for one."""
        if "/whgdata/" in page.url:  # the contents for browsers without scripts, once for each open branch
            return True
        if "gTopicId" in page.script or self.signed(page) or is_longer([page.body], _LABELS):
            return False
        return self.root(page) == page.resolve("./") and not page.select("div#rh-topic, script[src$='whtopic.js']")

    def entries(self, page: Page) -> list[MenuEntry]:
        if not (page.leads or self.is_hub(page)) or not (root := self.root(page)):
            return []
        found = (contents.read_contents(page, f"{root}whxdata/{name}", root) for name in _CONTENTS)
        return next(filter(None, found), [])
