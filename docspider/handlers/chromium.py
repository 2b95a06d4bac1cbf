"""Finding a browser to render with. Imports neither Scrapy nor Playwright."""

import os
import re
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
_KNOWN_NAME = re.compile(r"chrom(e|ium)|(ms|microsoft[ -])edge|headless.shell|brave|vivaldi", re.IGNORECASE)


def find_browser(setting: str = "") -> Path | None:
    """The program that `setting` names, as a path or a command; without one, the first that is installed."""
    if setting:
        found = shutil.which(os.path.expanduser(setting))  # noqa: PTH111 (Python 3.11 on Windows takes no Path here)
        return Path(found).absolute() if found else None
    # Windows also finds commands in the current folder, which may be a stranger's. Such a result is relative.
    programs = (Path(shutil.which(str(path)) or "") for path in _candidates())
    return next((program for program in programs if program.is_absolute()), None)


def is_installed_browser(setting: str, folder: Path) -> bool:
    """Whether `setting` names a known browser that the author of `folder` cannot have brought along."""
    if re.match(r"[/\\]{2}", setting):  # another machine's share, which Windows signs in to at the first look
        return False
    program = Path(shutil.which(os.path.expanduser(setting)) or "")  # noqa: PTH111 (never raises)
    if not (program.is_absolute() and _KNOWN_NAME.search(program.name)):
        return False
    # Each step of the path counts, since `..` or a link may lead out of the folder to the rest of its checkout.
    return not any(step.resolve().is_relative_to(folder.resolve()) for step in (program, *program.parents))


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
