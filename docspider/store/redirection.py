"""Notices when Windows keeps the data folder in a packaged app's private storage.

What a packaged app such as Claude Desktop, or any program that it starts, creates under AppData goes to
`Packages/<app>/LocalCache`. The app sees those files at the usual path, and no other program sees them at all.
"""

import contextlib
import os
import tempfile
from pathlib import Path

from docspider.config import Settings
from docspider.errors import StoreError

# The Microsoft Store's Python is such a package too, but all of docspider's commands run inside it and agree.
_PYTHON = "PythonSoftwareFoundation."


def refuse_a_hidden_index(settings: Settings) -> None:
    """Create the data folder. Raises StoreError if it has no index yet, and a new one would be hidden."""
    home, is_new = settings.home, not settings.home.exists()
    home.mkdir(parents=True, exist_ok=True)
    if settings.database.exists() or _package_of(home):  # a user who names the private folder knows of it
        return
    with tempfile.NamedTemporaryFile(dir=home) as probe:
        package = _package_of(Path(probe.name).resolve())
    if package:
        if is_new:  # the app's copy of the folder would cover the real one
            with contextlib.suppress(OSError):
                home.rmdir()
        raise StoreError(
            f"Windows would hide a new index in {home} from every program but the app {package}. "
            "Run `docspider crawl URL` once in a terminal, or set DOCSPIDER_HOME to a folder outside AppData."
        )


def hidden_indexes(settings: Settings) -> list[Path]:
    """The folders of the indexes that packaged apps use in place of this one."""
    local = Path(os.environ.get("LOCALAPPDATA", ""))
    if not local.is_absolute() or not settings.home.is_relative_to(local.parent):
        return []
    copies = (cache / settings.home.relative_to(local.parent) for cache in local.glob("Packages/*/LocalCache"))
    return sorted(it for it in copies if _package_of(it) and os.path.isfile(it / settings.database.name))  # noqa: PTH113


def _package_of(path: Path) -> str:
    """The name of the app whose private storage holds a path; empty if none does."""
    for above, package, below in zip(path.parts, path.parts[1:], path.parts[2:], strict=False):
        if (above, below) == ("Packages", "LocalCache") and not package.startswith(_PYTHON):
            return package.partition("_")[0]
    return ""
