"""Which browser a `seeds.toml` may name if it was merely found in the current folder."""

import logging
import os
import re
import shutil
from pathlib import Path
from typing import Any

logger = logging.getLogger(__name__)

_KNOWN_NAME = re.compile(r"chrom(e|ium)|(ms|microsoft[ -])edge|headless.shell|brave|vivaldi", re.IGNORECASE)


def drop_a_strange_browser(settings: dict[str, Any], path: Path) -> None:
    """A file that was merely found may choose among the installed browsers, but may name no other program."""
    if settings.get("browser") and not _is_installed_browser(settings["browser"], path.parent):
        del settings["browser"]
        logger.warning(
            "`browser` in %s is ignored: a file that is merely found in the current folder may name only a known "
            "browser that is installed outside that folder. If you trust the file, set DOCSPIDER_SEEDS to its path.",
            path,
        )


def _is_installed_browser(setting: str, folder: Path) -> bool:
    """Whether `setting` names a known browser that the author of `folder` cannot have brought along."""
    if re.match(r"[/\\]{2}", setting):  # another machine's share, which Windows signs in to at the first look
        return False
    program = Path(shutil.which(os.path.expanduser(setting)) or "")  # noqa: PTH111 (never raises)
    if not (program.is_absolute() and _KNOWN_NAME.search(program.name)):
        return False
    # Each step of the path counts, since `..` or a link may lead out of the folder to the rest of its checkout.
    return not any(step.resolve().is_relative_to(folder.resolve()) for step in (program, *program.parents))
