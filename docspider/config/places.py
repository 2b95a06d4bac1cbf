"""Where a source lies: on a site, in a repository, in a folder, a zip file or a pack. Checks raise ValueError."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from docspider import urls
from docspider.config import values
from docspider.config.model import KindName, split_ref

_PATH = re.compile(r"\.{1,2}$|\.{0,2}[/\\]|~|[A-Za-z]:[/\\]|file:")
_SCP = re.compile(r"(?:git\+)?([\w.-]+@[\w.-]+):/?(.*)")  # git's short form of an SSH address
_BAD_REF = re.compile(r"^[-/.]|[/.]$|[\s~^:?*[\\]|\.\.|//|@\{|/\.")
_SSH_HOST = re.compile(r"(\w[\w.-]*@)?(\w[\w.-]*|\[[\da-f:.]+\])(:\d{1,5})?", re.ASCII | re.IGNORECASE)


def is_path(typed: str, folder: Path) -> bool:
    """Whether a text names a file or folder, seen from `folder`, and is not an address that lacks its scheme."""
    is_found = ":" not in typed and (bool(_kind_of_file(typed)) or os.path.exists(folder / typed))  # noqa: PTH110
    return bool(typed and (_PATH.match(typed) or is_found))


def place(folder: Path) -> values.Validator:
    """The check of a source's `url`. A relative path starts at `folder`."""

    def check(value: object) -> str:
        given = values.text(value)
        if found := _SCP.fullmatch(given):
            raise ValueError(f"write a repository's SSH address as git+ssh://{found[1]}/{found[2]}")
        if given.startswith("git+"):
            return _repository(given.removeprefix("git+"), folder)
        return str(local_path(given, folder)) if is_path(given, folder) else values.page_url(given)

    return check


def kind_of(url: str) -> KindName:
    """The kind of the source at an address that `place` has checked."""
    if url.startswith("git+"):
        return "git"
    if urls.is_web(url):
        return _kind_of_file(urlsplit(url).path) or "site"
    return _kind_of_file(url) or "folder"


def _kind_of_file(path: str) -> KindName | None:
    return "zip" if path.lower().endswith(".zip") else "pack" if path.lower().endswith(".pack") else None


def local_path(given: str, folder: Path = Path()) -> Path:
    """The path that a user wrote, with either kind of slash or as a `file:` address."""
    if given.startswith("file:"):
        from urllib.request import url2pathname

        parts = urlsplit(given)
        host = "" if parts.netloc in ("", "localhost") else parts.netloc
        given = url2pathname(f"/{host}{parts.path}" if host[1:] == ":" else f"{host and '//'}{host}{parts.path}")
    return Path(os.path.normpath(folder / os.path.expanduser(given.replace("\\", "/"))))  # noqa: PTH111 (never raises)


def ref(value: object) -> str:
    if _BAD_REF.search(given := values.text(value)):
        raise ValueError('expected the name of a branch or tag, such as "main" or "v2.1"')
    return given


def link(value: object) -> str:
    given = values.url(value)
    if given.count("{path}") != 1 or re.search(r"[{}#\s]", re.sub(r"\{path\}|\{ref\}", "", given)):
        raise ValueError('expected an address with {path} and perhaps {ref}, such as "https://host/blob/{ref}/{path}"')
    if "{" in urlsplit(given).netloc:
        raise ValueError("{path} and {ref} belong after the host's name")
    return re.sub(r"[^!-~]+|[()<>\"]", lambda found: quote(found[0]), given)


def _repository(given: str, folder: Path) -> str:
    address, named = split_ref(given)
    parts = urlsplit(address)
    if "?" in given or "#" in given:
        raise ValueError("a repository's address has no ? or #; choose a branch with ref, and a folder with scope")
    if parts.scheme == "file":
        address = local_path(address, folder).as_uri()
    elif parts.scheme == "ssh":
        if not _SSH_HOST.fullmatch(parts.netloc) or unquote(parts.path).lstrip("/")[:1] in ("", "-"):
            raise ValueError("expected git+ssh://git@host/path/repo.git, without a password")
    elif urls.is_web(address):
        address = urls.resolve("", values.url(address)) or ""
    else:
        raise ValueError("expected an address that starts with git+https://, git+ssh:// or git+file://")
    return f"git+{address.rstrip('/')}" + (f"@{quote(ref(named))}" if named else "")
