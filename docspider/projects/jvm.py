"""Reads the files of Maven and Gradle. A package's name is `group:artifact`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from docspider.projects.files import Entry, ProjectFile

_VARIABLE = re.compile(r"\$\{([^{}]{1,200})\}|\$([\w.]*\w)")
_STRING_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_ASSIGNMENT = re.compile(
    r"""(?<!\w)(\w+)["']?\]?(?:: ?String)?\s*(?:[=:,]|by extra\()\s*["'](\d[^"'\n]*|\$[^"'\n]*)["']"""
)
_PROPERTY = re.compile(r"^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(\S+)", re.MULTILINE)
_COORDINATES = re.compile(
    r"""["']([a-zA-Z][\w.-]*:[a-zA-Z][\w.-]*)(?::((?:\$\{[^{}\n]*\}|[^"'\n:@$]|\$(?!\{))*)[^"'\n]*)?["']"""
)
_VALUE = r"""(?:["']([^"'\n]*)["']|([\w.]+))"""
_NAMED_PARTS = re.compile(
    rf"""group\s*[:=]\s*["']([\w.-]+)["']\s*,\s*name\s*[:=]\s*["']([\w.-]+)["']\s*,\s*version\s*[:=]\s*{_VALUE}"""
)
_PLUGIN = re.compile(rf"""\b(id|kotlin)[ (]+["']([\w.-]+)["']\)?[ .]+version[ (]+{_VALUE}""")


def pom(file: ProjectFile) -> Iterator[Entry]:
    *parents, project = map(_xml, file.inherited("pom.xml"))
    values: dict[str, str] = {}
    for each in (*parents, project):
        values |= {item.tag.rpartition("}")[2]: (item.text or "").strip() for item in each.iterfind("{*}properties/*")}
    for name in ("groupId", "version"):
        values[f"project.parent.{name}"] = inherited = project.findtext(f"{{*}}parent/{{*}}{name}", "").strip()
        values[f"project.{name}"] = project.findtext(f"{{*}}{name}", inherited).strip()
    for item in project.iter("{*}parent", "{*}dependency", "{*}plugin"):
        group, artifact, version = (
            _expanded(item.findtext(f"{{*}}{name}", "").strip(), values)
            for name in ("groupId", "artifactId", "version")
        )
        if artifact:
            yield Entry(f"{group or 'org.apache.maven.plugins'}:{artifact}", _range(version))


def gradle_script(file: ProjectFile) -> Iterator[Entry]:
    """The coordinates that a script spells out, with the variables that it or a file above it sets to plain text."""
    values: dict[str, str] = {}
    for properties in file.inherited("gradle.properties"):
        values.update(_PROPERTY.findall(properties.text()))
    for above in (*file.inherited("build.gradle"), *file.inherited("build.gradle.kts"), file):
        script = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", above.text())
        values.update(_ASSIGNMENT.findall(script))

    def entry(name: str, version: str, variable: str = "") -> Entry:
        return Entry(name, _range(_expanded(f"${variable}" if variable else version, values)))

    for name, version in _COORDINATES.findall(script):
        if "." in name.partition(":")[0] or re.match(r"[\d$\[]", version):  # "app:build" is a task
            yield entry(name, version)
    for group, artifact, *version in _NAMED_PARTS.findall(script):
        yield entry(f"{group}:{artifact}", *version)
    for kind, plugin, *version in _PLUGIN.findall(script):
        yield entry(plugin if kind == "id" else f"org.jetbrains.kotlin.{plugin}", *version)


def gradle_catalog(file: ProjectFile) -> Iterator[Entry]:
    catalog = file.toml()

    def version_of(wanted: Any) -> str:
        if isinstance(wanted, dict) and "ref" in wanted:
            wanted = catalog.get("versions", {}).get(wanted["ref"], "")
        if isinstance(wanted, dict):
            wanted = wanted.get("prefer") or wanted.get("strictly") or wanted.get("require", "")
        return _range(wanted)

    for table, parts_of_name in (("libraries", 2), ("plugins", 1)):
        for item in catalog.get(table, {}).values():
            if isinstance(item, str):
                parts = item.split(":")
                yield Entry(":".join(parts[:parts_of_name]), _range("".join(parts[parts_of_name:][:1])))
            else:
                name = item.get("module") or item.get("id") or f"{item['group']}:{item['name']}"
                yield Entry(name, version_of(item.get("version", "")))


def gradle_lock(file: ProjectFile) -> Iterator[Entry]:
    for name, version in re.findall(r"^([\w.-]+:[\w.-]+):([^=\s]+)", file.text(), re.MULTILINE):
        yield Entry(name, version)


def _xml(file: ProjectFile) -> Any:
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True)
    try:
        return etree.fromstring(file.text().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise file.invalid("XML", error.lineno) from None


def _expanded(text: str, values: Mapping[str, str]) -> str:
    """Replace variables, which may refer to others. `rootProject.ext.lamp` and `property("lamp")` both mean `lamp`."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        key = re.split("[\"']", name)[1] if re.search("[\"']", name) else name.rpartition(".")[2]
        return values.get(name) or values.get(key) or found[0]

    for _ in range(5):
        text = _VARIABLE.sub(value, text[:200])
    return text


def _range(version: str) -> str:
    """Write `[1.2,2.0)` and `1.+` in the way that requests for a version do."""
    if not (found := re.match(r"([\[(\]])([^,\])]*)(,?)([^\[\])]*)([\[\])])", version.replace(" ", ""))):
        return re.sub(r"\.\+$", ".x", version.removesuffix("!!"))
    opening, low, comma, high, closing = found.groups()
    bounds = (">=" if opening == "[" else ">", low), ("<=" if closing == "]" else "<", high)
    return ",".join(sign + number for sign, number in bounds if number) if comma else low
