"""The files that no tree gives up unless they are named outright: secrets, ignored files and installed packages."""

import contextlib
import posixpath
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from docspider.globs import TOOL_FOLDERS, is_literal
from docspider.readers import HTML, MARKDOWN
from docspider.sources.trees import FileTree

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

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


class Safety:
    """Judges a tree's files by their paths, so that it can also judge a stored page whose file is gone."""

    def __init__(self, tree: FileTree, patterns: Iterable[str]) -> None:
        """Each part of the user's `patterns` that has no wildcard names a file or folder outright."""
        self._tree = tree
        self._named = {part for pattern in patterns for part in pattern.split("/") if is_literal(part)}
        self._folders = {"": ""}  # path → why it is left out
        self._gitignores: dict[str, GitIgnoreSpec | None] = {}
        self._outer = [(way, _parsed(text)) for way, text in tree.outer_gitignores()]

    def why_not(self, path: str) -> str:
        """Why a file is left out, by its own path or that of the file which it links to; empty if it is not."""
        if posixpath.basename(path) in self._named:
            return self._why_not_folder(posixpath.dirname(path))
        return self._why_not_file(path) or self._why_not_file(self._tree.followed(path) or path)

    def holds_key(self, path: str, body: bytes) -> bool:
        is_exempt = posixpath.basename(path) in self._named or path.lower().endswith(_PROSE)
        return not is_exempt and _PRIVATE_KEY.search(body) is not None

    def include(self, path: str) -> bytes:
        """A file that a page includes; empty if it is missing, left out, or reached by a link out of the tree."""
        if not (real := self._tree.followed(path)) or self.why_not(path):
            return b""
        return b"" if self.holds_key(real, body := self._tree.peek(real)) else body

    def _why_not_file(self, path: str) -> str:
        folder, name = posixpath.split(path)
        is_about_secrets = name.lower().endswith(_PROSE) and not name.startswith(".")
        is_secret = _SECRET_FILE.fullmatch(name) and not is_about_secrets
        return self._why_not_folder(folder) or (SECRET if is_secret else IGNORED if self._is_ignored(path) else "")

    def _why_not_folder(self, path: str) -> str:
        if path not in self._folders:
            above, name = posixpath.split(path)
            self._folders[path] = self._why_not_folder(above) or ("" if name in self._named else self._judge(path))
        return self._folders[path]

    def _judge(self, folder: str) -> str:
        name = posixpath.basename(folder)
        if name in _SECRET_FOLDERS or name in TOOL_FOLDERS:
            return SECRET
        marks = _PACKAGE_MARKS if name in ("vendor", "Pods") else _PACKAGE_MARKS[:2]
        if _PACKAGE_FOLDER.fullmatch(name) or any(self._tree.has(f"{folder}/{mark}") for mark in marks):
            return INSTALLED
        return IGNORED if self._is_ignored(f"{folder}/") else ""

    def _is_ignored(self, path: str) -> bool:
        """The nearest ignore file that speaks of a path decides. A folder's path ends in a slash."""
        if not self._tree.obeys_gitignore:
            return False
        folders = ["", *(path[: found.end()] for found in re.finditer("/(?=.)", path))]
        rules = [(way + path, spec) for way, spec in self._outer]
        rules += [(path.removeprefix(folder), self._gitignore(folder)) for folder in folders]
        for below, spec in reversed(rules):
            if spec and (verdict := spec.check_file(below)).include is not None:
                # A rule that also fits the folder above was overruled when the user named that folder.
                above = posixpath.dirname(below.rstrip("/"))
                if not (above and verdict.include and spec.check_file(f"{above}/").index == verdict.index):
                    return verdict.include
        return False

    def _gitignore(self, folder: str) -> "GitIgnoreSpec | None":
        if folder not in self._gitignores:
            self._gitignores[folder] = _parsed(self._tree.peek(f"{folder}.gitignore"))
        return self._gitignores[folder]


def _parsed(text: bytes) -> "GitIgnoreSpec | None":
    """Like git, this passes over a line that is no pattern."""
    if not text:
        return None
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for line in text.decode("utf-8-sig", "surrogateescape").splitlines():
        with contextlib.suppress(ValueError, re.error):
            spec += GitIgnoreSpec.from_lines([line])
    return spec
