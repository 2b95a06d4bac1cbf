"""Antora's layout: a component's attributes, and the files that its resource ids name."""

import posixpath
import re

from docspider.convert import decode
from docspider.convert.data import mapping, settings_in, words
from docspider.readers.file import File, NoPageError

_IN_MODULE = re.compile(r"(.*/|)modules/([^/]+)/(?:(pages|partials|examples)/(.+)|nav[\w-]*\.adoc)")
_RESOURCE = re.compile(r"(?:[^@:$]+@)?(?:(?:([^@:$]+):)?([^@:$]*):)?(?:(\w+)\$)?([^:$]+)")


class Component:
    """The Antora component that a file belongs to. Outside one, it resolves targets as plain paths."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._name = ""
        self.attributes: dict[str, str] = {}
        if not (found := _IN_MODULE.fullmatch(file.place)):
            return
        descriptor = file.other(file.locate("antora.yml", f"{found[1]}antora.yml"), guess=True)
        settings = settings_in(decode(descriptor))
        if not (name := words(settings.get("name"))):
            return
        if found[3] != "pages" or "/_partials/" in file.place:
            raise NoPageError("part of other pages")
        self._name, version = name, words(settings.get("version"))
        self.attributes = {
            **dict.fromkeys(("env-site", "site-gen-antora"), ""),
            "page-component-name": name,
            "page-component-title": words(settings.get("title")) or name,
            "page-component-version": version,
            "page-version": version,
            "page-module": found[2],
            "partialsdir": "partial$",
            "examplesdir": "example$",
        }
        for key, value in mapping(mapping(settings.get("asciidoc")).get("attributes")).items():
            if value is not None and value is not False:
                known = re.sub(r"\{([\w-]+)\}", lambda it: self.attributes.get(it[1], it[0]), words(value)[:2000])
                self.attributes[str(key).lower()] = known.removesuffix("@")[:2000]

    def locate(self, target: str, beside: str, family: str = "") -> str:
        """The place of a target, or nothing if it lies in another component. Without a `family` it may be a path."""
        target = target.lstrip(":")
        around, resource = _IN_MODULE.fullmatch(beside), _RESOURCE.fullmatch(target)
        if not (self._name and around and resource) or target.startswith("./"):
            return "" if "://" in target else self._file.locate(target, beside)
        component, module, named, path = resource.groups()
        if component not in (None, self._name):
            return ""
        if not (family or named or module is not None):
            return self._file.locate(target, beside)
        module = module or ("ROOT" if component else around[2])
        folder = f"modules/{module}/{named or family or 'page'}s"
        return self._file.locate(f"{folder}/{path.lstrip('/')}", f"{around[1]}antora.yml")

    def href(self, target: str, family: str) -> str:
        """A link from the page to a target; empty if that is not in the source."""
        return self._file.href(self.locate(target, self._file.place, family))

    def image(self, target: str, folder: str) -> str:
        if "://" in target or target.startswith(("/", "data:")):
            return target
        return self.href(target, "image") if self._name else posixpath.join(folder, target)
