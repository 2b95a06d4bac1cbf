"""The other files that Markdown includes, in the syntax of MDX, MkDocs, GitBook, VitePress and mdBook."""

import re
import textwrap

from docspider import markup
from docspider.convert.markdown import without_front_matter
from docspider.readers.file import File, numbered_lines

_IMPORT = re.compile(r"""(?m)^import (\w+) from ["'](\.[^"'\n]+\.mdx?)["']""")
_INCLUDE = re.compile(
    r"""^(?P<indent>[ \t]*)(?: <(?P<component>[A-Z]\w*)(?:\s[^<>\n]*)?/>
    | -+8<-+[ ]+["'](?P<snippet>[^"'\n]+)["']
    | \{%[ ]include(?:-markdown)?[ ]"(?P<tag>[^"\n]+)"[ ]%\}
    | <!--[ ]?@include:[ ]?(?P<comment>[^\s>]+?)[ ]?-->
    | \{\{[ ]?\#(?:rustdoc_)?include[ ](?P<braces>[^\s}]+)[ ]?\}\} )[ \t\r]*$""",
    re.MULTILINE | re.VERBOSE,
)
_REGION = r"(?:ANCHOR: *|8<-+ \[start:){0}\b.*\n((?s:.*?))^.*(?:ANCHOR_END: *|8<-+ \[end:){0}\b"
_REGION_MARK = re.compile(r"(?m)^.*(?:ANCHOR(?:_END)?: *\w|8<-+ \[(?:start|end):).*\n?")


def with_partials(file: File, text: str, within: tuple[str, ...]) -> str:
    """A line that names no file of the source stays as it is, since it may only show the syntax."""
    imported = dict(_IMPORT.findall(text))
    fences = [range(opening.start(), end) for opening, end in markup.fences(text)]

    def replace(line: re.Match[str]) -> str:
        in_code = any(line.start() in fence for fence in fences)
        prose_only = imported.get(line["component"]) or line["tag"] or line["comment"]
        path, _, part = (line["snippet"] or line["braces"] or ("" if in_code else prose_only) or "").partition(":")
        if not path or part.startswith("//"):
            return line[0]
        place = file.locate(path, file.nearest("mkdocs.yml") if line["snippet"] else within[-1])
        if (included := file.included(place, within)) is None or (included := _part_of(included, part)) is None:
            return line[0]
        if not in_code:
            included = with_partials(file, without_front_matter(included), (*within, place))
        return textwrap.indent(included.strip("\n"), line["indent"])

    return _INCLUDE.sub(replace, text)


def _part_of(text: str, part: str) -> str | None:
    """The lines such as `2:9`, or the named region, of a text; None if it has no such region."""
    if re.fullmatch(r"[\d:]+", part):
        text = "\n".join(numbered_lines(text.split("\n"), part.replace(":", "-")))
    elif part:
        if not (region := re.search(_REGION.format(re.escape(part)), text, re.MULTILINE)):
            return None
        text = region[1]
    return _REGION_MARK.sub("", text)
