"""Which of a tree's files are its documentation."""

import posixpath
import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from docspider import globs
from docspider.config import Source
from docspider.navigation.addresses import is_language
from docspider.navigation.mount import is_front_page
from docspider.readers import HTML, OPENAPI, READERS

_SUFFIXES = (*(it for reader in READERS if reader is not OPENAPI for it in reader.suffixes), ".rmd", ".qmd")
_DOWNLOADS = (".pdf", ".docx")
_DOC_FOLDER = re.compile(r"_?docs?|documentation|manual|handbook|guides?|user[-_]?(guide|manual)|wiki", re.IGNORECASE)
# Files in which a generator is told where its pages are, each with the key that says so and that key's default.
_SETTINGS = {
    "mkdocs.yml": ("docs_dir", "docs"),
    "mkdocs.yaml": ("docs_dir", "docs"),
    "book.toml": ("src", "src"),
    ".gitbook.yaml": ("root", "."),
    "antora.yml": ("", "modules"),
}
_NEVER_PAGES = re.compile(
    r"\..*|_(build|site|static|templates?|layouts?|themes?|sources|posts|drafts)"
    r"|versioned_docs|_?(includes?|partials?|snippets?|fragments|reusables)",
    re.IGNORECASE,
)
_NOT_OURS = re.compile(
    r"vendor(ed)?|third[-_]?party|3rd[-_]?party|externals?|deps|themes|blog|target|dist|changelog\.d|news(fragments|\.d)"
    r"|(.*[-_])?(tests?|testdata|testsuite|fixtures?|snapshots?)_*|e2e|i18n|locales?|licen[cs]es",
    re.IGNORECASE,
)
_ASSETS = re.compile(r"(^|/)(images?|img|figures?|figs?)/", re.IGNORECASE)
_NO_PAGE_FILE = re.compile(
    r"""\..* | _(?!index\.|_).*\.(mdx?|adoc) | 404\.\w+ | (SUMMARY|AGENTS|CLAUDE)\.md
    | (LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CODE_OF_CONDUCT|(PULL_REQUEST|ISSUE)_TEMPLATE)\b.*
    | (.*requirements.*|constraints|CMakeLists|robots|llms.*|.*wordlist)\.txt""",
    re.VERBOSE,
)
_ANTORA_FAMILY = re.compile(r"modules/[^/]+/(?!pages/)")
_INCLUDE = re.compile(rb"(?m)^(?:include::([^[\n{$]+)\[(?![^]\n]*(?:tags?|lines)=)|\.\. include:: +(\S+)\s*$(?!\s+:))")
_LINKED = re.compile(rb"(?:xref:|link:|<<)(?:[^\s[>]{0,200}/)?([\w.-]{1,200})\.(?:adoc|html)")


class Selection:
    """Takes markup wherever it is the project's own, and looser formats such as HTML only from its docs folders."""

    def __init__(self, source: Source, paths: Sequence[str], read: Callable[[str], bytes], *, is_project: bool) -> None:
        """A tree that `is_project` holds code too. Any other is a docs folder as a whole."""
        self._source, self._paths, self._read = source, paths, read
        self.printed: list[str] = []  # the PDFs that `pages` took for copies of a file of the same name
        self._scope = tuple(posixpath.normpath(f"/{it}".replace("\\", "/")).strip("/") for it in source.scope)
        self._components = [posixpath.dirname(it) for it in paths if posixpath.basename(it) == "antora.yml"]
        self._roots = {*self._scope, *filter(None, map(self._root_named_by, paths))} | (set() if is_project else {""})
        self._roots = {"" if root == "." else root for root in self._roots}
        if "index.html" in paths and not any(path.endswith(_SUFFIXES) and "/" in path for path in paths):
            self._roots.add("")  # a branch that holds a built site

    def pages(self) -> list[str]:
        chosen = [path for path in self._paths if self._is_wanted(path)]
        if self._source.include:
            return chosen
        stems = {posixpath.splitext(path)[0] for path in chosen if not path.endswith((*HTML.suffixes, *_DOWNLOADS))}
        built = {it for it in chosen if it.endswith((*HTML.suffixes, ".pdf")) and posixpath.splitext(it)[0] in stems}
        self.printed = sorted(path for path in built if path.endswith(".pdf"))
        chosen = [path for path in chosen if path not in built]
        return self._without_parts(chosen if self._scope else _without_translations(chosen))

    def _is_wanted(self, path: str) -> bool:
        source, suffix = self._source, posixpath.splitext(path)[1].lower()
        if self._scope and not any(f"/{path}/".startswith(f"/{folder}/") or not folder for folder in self._scope):
            return False
        if any(globs.fits(f"/{path}", pattern) for pattern in source.exclude):
            return False
        if source.include:  # a pattern takes code only if it names the file or its suffix
            fitting = [pattern.lower() for pattern in source.include if globs.fits(f"/{path}", pattern)]
            is_named = any(pattern.endswith(suffix or posixpath.basename(path).lower()) for pattern in fitting)
            return is_named or bool(fitting and self._has_page_format(path, in_docs=True))
        if path in self._scope:
            return True
        if _NO_PAGE_FILE.fullmatch(posixpath.basename(path)) or self._is_antora_resource(path):
            return False
        *folders, _ = path.split("/")
        in_docs, is_foreign = "" in self._roots, False
        for depth, name in enumerate(folders, 1):
            if "/".join(folders[:depth]) in self._scope:
                in_docs, is_foreign = True, False
            elif "/".join(folders[:depth]) in self._roots or _DOC_FOLDER.fullmatch(name):
                in_docs = True
            elif _NEVER_PAGES.fullmatch(name) or (not in_docs and _NOT_OURS.fullmatch(name)):
                is_foreign = True
        return not is_foreign and self._has_page_format(path, in_docs=in_docs)

    def _has_page_format(self, path: str, *, in_docs: bool) -> bool:
        name = posixpath.basename(path).lower()
        if name.endswith(_DOWNLOADS):
            return (in_docs or "/" not in path) and not _ASSETS.search(path)
        if name.endswith(OPENAPI.suffixes):
            is_likely = in_docs or "/" not in path or re.search(r"api|swagger|spec", path.lower())
            return bool(is_likely and re.search(OPENAPI.content, self._read(path)[:100_000].decode(errors="replace")))
        is_loose = name.endswith((*HTML.suffixes, ".txt"))
        return name.endswith(_SUFFIXES) or name in ("readme", "readme.txt") or (in_docs and is_loose)

    def _root_named_by(self, path: str) -> str:
        folder, name = posixpath.split(path)
        if name == "conf.py" and re.search(rb"(?m)^(html_theme|extensions|master_doc|root_doc)\b", self._read(path)):
            return folder
        if name not in _SETTINGS:
            return ""
        key, default = _SETTINGS[name]
        text = self._read(path).decode(errors="replace") if key else ""
        found = re.search(rf"""(?m)^{key}\s*[:=]\s*["']?([^"'#\r\n]+)""", text)
        return posixpath.normpath(posixpath.join(folder, found[1].strip() if found else default))

    def _is_antora_resource(self, path: str) -> bool:
        """Whether a file is one of a module's partials, examples or attachments."""
        return any(_ANTORA_FAMILY.match(path, len(it) + bool(it)) for it in self._components if path.startswith(it))

    def _without_parts(self, paths: list[str]) -> list[str]:
        """Leave out the chapters that another page includes whole, since they need its attributes and repeat it.

        One that a link names is a page of its own as well.
        """
        parts: dict[str, set[str]] = {}
        linked: set[str] = set()
        for path in paths:
            if path.endswith((".adoc", ".asciidoc", ".rst")) and "/pages/" not in path:
                body = self._read(path)
                linked.update(it.decode() for it in _LINKED.findall(body))
                named = (b"".join(it).decode(errors="replace") for it in _INCLUDE.findall(body))
                parts[path] = {posixpath.normpath(posixpath.join(posixpath.dirname(path), it)) for it in named}
        included = set[str]().union(*parts.values())
        unread, covered = [path for path in parts if path not in included], set[str]()
        while unread:
            unread += (new := parts.get(unread.pop(), set()) - covered)
            covered |= new
        return [path for path in paths if path not in covered or PurePosixPath(path).stem in linked]


def _without_translations(paths: list[str]) -> list[str]:
    """A folder that is named after a language is a translation if most of its files exist in English too."""
    known, has_twin = set(paths), dict[str, list[bool]]()
    for path in paths:
        parts = path.split("/")
        for depth, name in enumerate(parts[:-1]):
            if is_language(name) and not name.lower().startswith("en"):
                twins = ("/".join((*parts[:depth], *english, *parts[depth + 1 :])) for english in ((), ("en",)))
                is_telling = not is_front_page(path)  # any folder may have one of those
                has_twin.setdefault("/".join(parts[: depth + 1]) + "/", []).append(
                    is_telling and not known.isdisjoint(twins)
                )
    translated = tuple(folder for folder, twins in has_twin.items() if 2 * sum(twins) >= len(twins))
    return [path for path in paths if not path.startswith(translated)]
