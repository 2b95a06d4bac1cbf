"""What a doc set is, and what each of its pages holds. Pure functions: no network, no database, no crawler.

The functions load on first use, so that a process which only handles their results imports no parser.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from docspider.navigation.model import Listing, Profile, Reading
from docspider.navigation.scope import Scope

if TYPE_CHECKING:
    from docspider.navigation.generator import Generator
    from docspider.navigation.kinship import kinship_of
    from docspider.navigation.listings import read_listing, read_name_index, read_version_list
    from docspider.navigation.page import Page
    from docspider.navigation.profiling import learn, profile_site
    from docspider.navigation.reading import read

__all__ = [
    "Generator",
    "Listing",
    "Page",
    "Profile",
    "Reading",
    "Scope",
    "kinship_of",
    "learn",
    "profile_site",
    "read",
    "read_listing",
    "read_name_index",
    "read_version_list",
]

_MODULES = {
    "Generator": "generator",
    "Page": "page",
    "kinship_of": "kinship",
    "learn": "profiling",
    "read": "reading",
    "read_name_index": "listings",
    "read_listing": "listings",
    "read_version_list": "listings",
    "profile_site": "profiling",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
