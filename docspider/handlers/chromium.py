"""Finding a browser to render with. Imports neither Scrapy nor Playwright."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

ADVICE = (
    "Install Chromium, Chrome or Edge, or run `python -m playwright install chromium` in docspider's environment, "
    "or give the program's path as `browser` under [settings]."
)

_COMMANDS = ("chromium", "google-chrome", "google-chrome-stable", "chromium-browser", "microsoft-edge")
_WINDOWS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
_MACOS = ("Chromium", "Google Chrome", "Microsoft Edge")
_PLAYWRIGHT = ("*/chrome", "*/chrome.exe", "*/*.app/Contents/MacOS/*", "*/*headless?shell", "*/*headless?shell.exe")


def find_browser(setting: str = "") -> Path | None:
    """The program that `setting` names, as a path or a command; without one, the first that is installed."""
    if setting:
        found = shutil.which(os.path.expanduser(setting))  # noqa: PTH111 (Python 3.11 on Windows takes no Path here)
        return Path(found).absolute() if found else None
    # Windows also finds commands in the current folder, which may be a stranger's. Such a result is relative.
    programs = (Path(shutil.which(str(path)) or "") for path in _candidates())
    return next((program for program in programs if program.is_absolute()), None)


def _candidates() -> Iterator[Path]:
    yield from map(Path, _COMMANDS)
    for variable in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"):
        if root := os.environ.get(variable):
            yield from (Path(root, program) for program in _WINDOWS)
    for folder in (Path("/Applications"), Path.home() / "Applications"):
        yield from (folder / f"{name}.app/Contents/MacOS/{name}" for name in _MACOS)

    from platformdirs import user_cache_path

    downloads = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or user_cache_path("ms-playwright", False, opinion=False)
    for pattern in _PLAYWRIGHT:
        yield from sorted(Path(downloads).absolute().glob(f"chromium*/{pattern}"), reverse=True)
