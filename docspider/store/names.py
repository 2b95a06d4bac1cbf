"""File names that are legal and distinct on every system, and that stay within the docs folder."""

import hashlib
import re
import unicodedata
from urllib.parse import unquote, urlsplit

SIDECAR = ".meta.json"
LONGEST_PATH = 259  # Windows, without the opt-in to long paths
LONGEST_NAME = 80  # bytes

_UNSAFE = re.compile(r"[^\w.+=,@()-]+")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³])(?:\.|$)", re.IGNORECASE)
_PAGE_SUFFIX = re.compile(r"\.(?:html?|xhtml|md|markdown)$", re.IGNORECASE)
_ROOM_FOR_SUFFIXES = len("~12345678" + SIDECAR + ".tmp")


def safe_name(text: str, *, longest: int = LONGEST_NAME) -> str:
    """Return `text` if it is a safe file name. Otherwise return a cleaned form, with a hash to keep it unique."""
    name = _UNSAFE.sub("-", unicodedata.normalize("NFC", text)).strip(".-")
    name = name.encode()[:longest].decode(errors="ignore").rstrip(".")
    if _DEVICE.match(name):
        name = "_" + name
    # A folder must not take the name of a page's files.
    if name and name == text and not name.lower().endswith((".md", SIDECAR, ".tmp")):
        return name
    return f"{name}~{_tag(text)}"


def version_folder(source: str, version: str) -> str:
    return f"{safe_name(source, longest=40)}/{safe_name(version, longest=30)}"


def page_path(folder: str, url: str, *, base: str = "", room: int = LONGEST_PATH) -> str:
    """Where a page's .md file goes: its address below `base`, in `folder`, using at most `room` characters."""
    if base.endswith("=/") and url.startswith(base):  # a file of a repository whose host takes the path as a parameter
        url, base = "/" + url.removeprefix(base).partition("&")[0], ""
    parts = urlsplit(url)
    root = urlsplit(base).path.rpartition("/")[0] + "/"
    path = parts.path.removeprefix(root)
    if parts.fragment:
        path = path.rpartition("/")[0] + "/" + parts.fragment.lstrip("!")
    *folders, last = (unquote(segment) for segment in path.split("/"))
    stem = _PAGE_SUFFIX.sub("", last) or "index"
    if parts.query:
        stem += "?" + unquote(parts.query)
    names = [safe_name(name) for name in (*filter(None, folders), stem)]
    room -= len(folder) + 1 + _ROOM_FOR_SUFFIXES
    if _length("/".join(names)) > room:
        names = [_short_name(stem, url, room)]
    return "/".join([folder, *names]) + ".md"


def moved(path: str, folder: str, url: str, *, room: int) -> str:
    """A page's path in another version folder. It keeps its name, unless that makes it longer than `room`."""
    rest = path.split("/", 2)[2].removesuffix(".md")
    room -= len(folder) + 1 + _ROOM_FOR_SUFFIXES
    if _length(rest) > room and len(f"{folder}/{rest}.md") > len(path):
        rest = _short_name(rest.rpartition("/")[2], url, room)
    return f"{folder}/{rest}.md"


def _short_name(stem: str, url: str, room: int) -> str:
    return safe_name(f"{stem}/{url}", longest=max(0, min(room - 10, len(stem), LONGEST_NAME)))


def alternative(path: str, url: str) -> str:
    """The path of a page whose first choice is taken."""
    return f"{path.removesuffix('.md')}~{_tag(url)}.md"


def path_key(path: str) -> str:
    """A key that is equal for paths that differ only in case or Unicode form, as some file systems ignore those."""
    return unicodedata.normalize("NFKC", path).upper().casefold()


def sidecar_of(path: str) -> str:
    return path.removesuffix(".md") + SIDECAR


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _tag(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]
