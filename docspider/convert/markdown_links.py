"""Links and images in Markdown source: made absolute, inline and marked."""

import html
import re
from collections.abc import Mapping

from markdown_it.common.utils import normalizeReference

from docspider.convert import pictures
from docspider.convert.syntax import absolute, link
from docspider.urls import cite, is_route

_INLINE = re.compile(
    r"""\\. | (?<!`)(?P<ticks>`++)(?s:.{1,2000}?)(?<!`)(?P=ticks)(?!`)
    | (?P<comment><!--(?s:.{0,2000}?)-->|\{/\*.{0,2000}?\*/\}|<iframe\s[^<>]{0,2000}+>(?:\s*</iframe>)?)
    | (?P<image>!)?\[(?P<label>(?:\\.|`[^`\n]{1,200}`|[^][\\]|\[[^][]{0,300}\]){0,500}+)\]
      (?: \(\s*+(?:<(?P<bracketed>[^<>\n]*)>|(?P<bare>(?:\\.|[^\s()\\]|\([^\s()]*\))*+))
          (?:\s+(?:"[^"\n]*"|'[^'\n]*'|\([^()\n]*\)))*\s*\)
        | \[(?P<reference>[^][]{0,200})\] )?
    | (?P<img><img\s[^<>]*+>) | (?P<svg><svg\b(?:[^<]++|<(?!/?svg\b))*+</svg>)
    | (?P<attribute><a\s[^<>]{0,200}?href=")(?P<href>[^"<>]*)""",
    re.VERBOSE,
)

RealLinks = Mapping[str, list[str]]


def links_by_label(markdown: str) -> RealLinks:
    addresses: dict[str, list[str]] = {}
    for found in _INLINE.finditer(markdown):
        if found["bare"]:
            addresses.setdefault(_words(found["label"]), []).append(found["bare"])
    return addresses


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


class Links:
    """`real` has the built page's links. Source links lead to other source files, from wherever this one lies."""

    def __init__(self, url: str, base: str, references: Mapping[str, Mapping[str, str]], real: RealLinks) -> None:
        self._url, self._base, self._references, self._real = url, base, references, real

    def rewrite(self, source: str) -> str:
        """Also drops comments, and turns pictures into links or words. Code spans stay as they are."""
        return _INLINE.sub(self._replace, source) if re.search(r"[\[<{]", source) else source

    def _replace(self, found: re.Match[str]) -> str:
        if found["comment"]:
            return ""
        if found["attribute"]:
            return found["attribute"] + self._absolute(found["href"])
        if found["img"]:
            return pictures.in_markdown(pictures.attributes_of(found["img"]), self._base, found)
        if found["svg"]:
            return pictures.words_of_svg(found["svg"])
        if (label := found["label"]) is None:
            return found[0]
        href = found["bare"] if found["bracketed"] is None else found["bracketed"]
        if href is None:
            reference = self._references.get(normalizeReference(found["reference"] or label))
            if reference is None:
                return found[0]
            href = reference["href"]
        if found["image"]:
            return pictures.in_markdown({"src": html.unescape(href), "alt": label}, self._base, found)
        label = pictures.as_label(self.rewrite(label), href)
        address = self._absolute(re.sub(r"\\(\W)|&#?\w+;", lambda it: it[1] or html.unescape(it[0]), href))
        if (built := self._real.get(_words(label))) and address not in built and not re.match(r"\w+:", href):
            named = set(_words(href).split())
            address = max(built, key=lambda it: len(named.intersection(_words(it).split())))
        return link(label, address) if address and label.strip() else label

    def _absolute(self, href: str) -> str:
        if not href.startswith("#"):
            return absolute(self._base, href)
        if is_route(self._url.partition("#")[2]) and not is_route(href[1:]):
            return absolute(self._url, cite(self._url, href[1:]))
        return absolute(self._url, href)
