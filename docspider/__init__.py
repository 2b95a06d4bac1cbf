"""Turn documentation sites into a local index that coding agents query."""

import importlib

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from docspider._version import __version__ as __version__
    from docspider.checks import Finding as Finding
    from docspider.checks import baseline_check as baseline_check
    from docspider.checks import doc_check as doc_check
    from docspider.checks import run_checks as run_checks
    from docspider.comparison import Change as Change
    from docspider.comparison import Comparison as Comparison
    from docspider.errors import DocspiderError as DocspiderError
    from docspider.errors import FetchError as FetchError
    from docspider.errors import NotStoredError as NotStoredError
    from docspider.knowledge.api import Knowledge as Knowledge
    from docspider.knowledge.page import Name as Name
    from docspider.knowledge.page import Page as Page
    from docspider.search import Hit as Hit
    from docspider.search import Results as Results

_MODULES = {
    "_version": ("__version__",),
    "checks": ("Finding", "baseline_check", "doc_check", "run_checks"),
    "comparison": ("Change", "Comparison"),
    "errors": ("DocspiderError", "FetchError", "NotStoredError"),
    "knowledge.api": ("Knowledge",),
    "knowledge.page": ("Name", "Page"),
    "search": ("Hit", "Results"),
}
_EXPORTS = {name: module for module, names in _MODULES.items() for name in names}
__all__ = [name for name in _EXPORTS if not name.startswith("_")]


def __getattr__(name: str) -> object:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_EXPORTS]
