"""What the folders of an address say: a version, a language, a manual, or a part of a site that is no manual."""

import re
from urllib.parse import unquote, urlsplit

from docspider import urls

_NUMBER = r"\d+(?:\.(?:\d+|x))+(?:[-.]?(?:alpha|beta|rc|dev|pre|snapshot|lts|a|b)[-.]?\d*)?"
_NAMED_VERSION = re.compile(rf"(?:.*?[-_])??v?({_NUMBER})", re.IGNORECASE)  # widget-docs-2.1.0
_VERSION = re.compile(rf"(?:v|version[-_]|release[-_])?{_NUMBER}|v\d+|latest|stable|current|nightly", re.IGNORECASE)
# These also name ordinary folders: Antora modules are often `main`, and `dev` may be a developer's guide.
_MAYBE_VERSION = re.compile(
    r"\d{1,2}|next|main|master|trunk|dev|devel|develop|unstable|unreleased|canary", re.IGNORECASE
)
_LANGUAGE = re.compile(
    r"(?:ar|bg|bn|ca|cn|cs|da|de|el|en|es|fa|fi|fr|he|hi|hu|id|it|ja|jp|ko|kr|nb|nl|no|pl|pt|ro|ru|sk|sv|th|tr|tw|uk|vi|zh)"
    r"(?:[-_](?:[a-z]{2}|han[st]|419))?",
    re.IGNORECASE,
)
_MANUAL = re.compile(r"docs?|documentation|manual|handbook|book|help|wiki|(?:.+[-_])(?:docs|documentation|manual)")
_CHAPTER = re.compile(
    r"(?:user-?|admin-?|developer-?)?guides?|reference|ref|api|apis|api-reference|tutorials?|concepts|config|examples"
    r"|how-?tos?|learn|getting-started|get-started|setup|usage|cli|sdks?|cookbook|recipes|faq|plugins|integrations"
)
_ELSEWHERE = re.compile(
    r"blogs?|news|pricing|careers|jobs|contact|about-us|company|customers|press|events|legal|privacy|terms|shop|store"
    r"|log-?in|sign-?in|sign-?up|register|account|forums?|showcase|enterprise|partners|products?|solutions"
    r"|tags|categories"
)

Folders = tuple[str, ...]


def flat(url: str) -> str:
    """Host and decoded path, the same for HTTP, HTTPS and `www`. A hash route continues the path."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    path = parts.path or "/"
    if urls.is_route(parts.fragment):
        path = path[: path.rfind("/")] + parts.fragment.removeprefix("!").partition("?")[0]
    default_port = ":443" if parts.scheme == "https" else ":80"
    return parts.netloc.lower().removeprefix("www.").removesuffix(default_port) + unquote(path)


def host(url: str) -> str:
    return flat(url).partition("/")[0]


def folders(url: str) -> Folders:
    """The folders above a page, as spelt in its address."""
    return tuple(urlsplit(url).path.split("/")[1:-1])


def folder_url(url: str, path: Folders) -> str:
    """The address of a folder on the same site as `url`."""
    return urls.origin(url) + "".join(f"/{name}" for name in path) + "/"


def shared(first: Folders, second: Folders) -> Folders:
    """The deepest folder that holds both."""
    length = next((n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), len(second))
    return first[:length]


def version_in(folder: str) -> str:
    """The version that a folder's name plainly states, or nothing."""
    if _VERSION.fullmatch(folder):
        return folder
    named = _NAMED_VERSION.fullmatch(folder)
    return named[1] if named else ""


def version_of(path: Folders) -> str:
    """The version that a folder stands for. `main` or `15` is one only below a language or a manual's folder."""
    above, name = ("", "", *path)[-2:]
    return version_in(name) or (name if may_be_version(name) and (is_language(above) or is_manual(above)) else "")


def is_version(name: str) -> bool:
    return _VERSION.fullmatch(name) is not None


def may_be_version(name: str) -> bool:
    return is_version(name) or _MAYBE_VERSION.fullmatch(name) is not None


def is_language(name: str) -> bool:
    return _LANGUAGE.fullmatch(name) is not None


def is_manual(name: str) -> bool:
    """Whether a folder of this name usually holds a whole doc set."""
    return _MANUAL.fullmatch(name.lower()) is not None


def is_chapter(name: str) -> bool:
    """Whether a folder of this name usually holds a part of a doc set."""
    return _CHAPTER.fullmatch(name.lower()) is not None


def is_elsewhere(name: str) -> bool:
    """Whether a folder or page of this name usually stands beside a doc set."""
    return _ELSEWHERE.fullmatch(name.lower().removesuffix(".html")) is not None
