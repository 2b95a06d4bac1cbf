"""The files that no tree gives up unless they are named outright: secrets, ignored files and installed packages."""

import codecs
import contextlib
import io
import posixpath
import re
import sys
from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING

from docspider.globs import TOOL_FOLDERS, is_literal
from docspider.readers import HTML, MARKDOWN
from docspider.sources.trees import FileTree

if TYPE_CHECKING:
    from dulwich.ignore import Pattern

SECRET = "key or environment file"
IGNORED = "ignored by git"
INSTALLED = "installed package"

_SECRET_FILE = re.compile(
    r"""\.env([._-].*|rc)? | .*\.env(\.\w+)? | \.flaskenv | \.dev\.vars | id_(rsa|dsa|ecdsa|ed25519)([_-].*)?
    | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|ovpn|tfvars(\.json)?|tfstate(\.backup)?|kubeconfig)
    | [._]netrc | \.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|my\.cnf|vault[-_]?(token|pass\w*))
    | kubeconfig | \.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|cfg|properties|xml|env))?
    | (client_secret|service[-_]?account).*\.json""",
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".secrets"})
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[^.]{100}|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1"
)
_PROSE = (*MARKDOWN.suffixes, *HTML.suffixes, ".rst", ".adoc", ".asciidoc")  # which may be about keys, and show one
_PACKAGE_FOLDER = re.compile(
    r"node_modules|bower_components|jspm_packages|(site|dist)-packages|__pypackages__|__pycache__|.*\.(egg|dist)-info"
    r"|\.(venv|tox|nox|eggs|yarn|pnpm-store|bundle|gradle|terraform|pixi|\w+_cache)"
)
# A folder of any name holds installed packages if it has one of these files.
_PACKAGE_MARKS = ("pyvenv.cfg", "conda-meta/history", "modules.txt", "composer/installed.json", "Manifest.lock")


def is_secret(path: PurePath) -> bool:
    """Whether the name of a file, or of a folder on its path, marks it as a key or environment file."""
    return _is_secret_file(path.name) or any(map(_is_secret_folder, path.parent.parts))


def shows_key(name: str, body: bytes) -> bool:
    return not name.lower().endswith(_PROSE) and _PRIVATE_KEY.search(body) is not None


def _is_secret_file(name: str) -> bool:
    is_about_secrets = name.lower().endswith(_PROSE) and not name.startswith(".")
    return bool(_SECRET_FILE.fullmatch(name)) and not is_about_secrets


def _is_secret_folder(name: str) -> bool:
    return name.lower() in _SECRET_FOLDERS or name.lower() in TOOL_FOLDERS


class Safety:
    """Judges a tree's files by their paths, so that it can also judge a stored page whose file is gone."""

    def __init__(self, tree: FileTree, patterns: Iterable[str]) -> None:
        """Each part of the user's `patterns` that has no wildcard names a file or folder outright."""
        self._tree = tree
        self._named = {part for pattern in patterns for part in pattern.split("/") if is_literal(part)}
        self._folders = {"": ""}  # path → why it is left out
        self._gitignores: dict[str, list[Pattern]] = {}
        self._outer = [(way, _parsed(text)) for way, text in tree.outer_gitignores()]

    def why_not(self, path: str) -> str:
        """Why a file is left out, by its own path or that of the file which it links to; empty if it is not."""
        if posixpath.basename(path) in self._named:
            return self._why_not_folder(posixpath.dirname(path))
        return self._why_not_file(path) or self._why_not_file(self._tree.followed(path) or path)

    def holds_key(self, path: str, body: bytes) -> bool:
        return posixpath.basename(path) not in self._named and shows_key(path, body)

    def withholds(self, path: str) -> bool:
        """Whether a file is left out, for its path or for its content."""
        return bool(self.why_not(path)) or self.holds_key(path, self._tree.peek(path))

    def include(self, path: str) -> bytes:
        """A file that a page includes; empty if it is missing, left out, or reached by a link out of the tree."""
        if not (real := self._tree.followed(path)) or self.why_not(path):
            return b""
        return b"" if self.holds_key(real, body := self._tree.peek(real)) else body

    def _why_not_file(self, path: str) -> str:
        folder, name = posixpath.split(path)
        if reason := self._why_not_folder(folder):
            return reason
        return SECRET if _is_secret_file(name) else IGNORED if self._is_ignored(path) else ""

    def _why_not_folder(self, path: str) -> str:
        if path not in self._folders:
            above, name = posixpath.split(path)
            self._folders[path] = self._why_not_folder(above) or ("" if name in self._named else self._judge(path))
        return self._folders[path]

    def _judge(self, folder: str) -> str:
        name = posixpath.basename(folder)
        if _is_secret_folder(name):
            return SECRET
        marks = _PACKAGE_MARKS if name in ("vendor", "Pods") else _PACKAGE_MARKS[:2]
        if _PACKAGE_FOLDER.fullmatch(name) or any(self._tree.has(f"{folder}/{mark}") for mark in marks):
            return INSTALLED
        return IGNORED if self._is_ignored(folder, is_folder=True) else ""

    def _is_ignored(self, path: str, *, is_folder: bool = False) -> bool:
        """The last fitting rule of the nearest ignore file decides."""
        if not self._tree.obeys_gitignore:
            return False
        folders = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
        files = [(way + path, rules) for way, rules in self._outer]
        files += [(path.removeprefix(folder), self._gitignore(folder)) for folder in folders]
        for below, rules in reversed(files):
            name = below.encode(errors="surrogateescape")
            if rule := next((rule for rule in reversed(rules) if rule.matches(name, is_folder)), None):
                return rule.is_exclude
        return False

    def _gitignore(self, folder: str) -> "list[Pattern]":
        if folder not in self._gitignores:
            self._gitignores[folder] = _parsed(self._tree.peek(f"{folder}.gitignore"))
        return self._gitignores[folder]


def _parsed(text: bytes) -> "list[Pattern]":
    """Like git, this passes over a line that is no pattern, and ignores case where file names usually do."""
    if not text:
        return []
    from dulwich.ignore import Pattern, read_ignore_patterns

    rules = []
    for line in read_ignore_patterns(io.BytesIO(text.removeprefix(codecs.BOM_UTF8))):
        with contextlib.suppress(Exception):  # dulwich has several kinds of error for a malformed pattern
            rules.append(Pattern(line, ignorecase=sys.platform in ("win32", "darwin")))
    return rules
