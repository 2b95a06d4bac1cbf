"""Checks that an installation needs no compiler on any supported system, with the oldest and the newest Python.

An installer takes a package's newest release even if that has no wheel for the system. The dependencies are therefore
resolved twice, with and without source packages, and both must give the same versions.
"""

import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

# Later releases are ignored, so that none of them can fail this check. Move the date when you update the constraints.
RELEASED_BEFORE = "2026-12-25T00:00:00Z"
PYTHONS = ("3.11", "3.14")
SYSTEMS = {
    "Linux x64": ("x86_64-manylinux_2_28", ""),
    "Linux ARM": ("aarch64-manylinux_2_28", ""),
    "Windows x64": ("x86_64-pc-windows-msvc", ""),
    "Windows ARM": ("aarch64-pc-windows-msvc", ""),
    "macOS 13 Intel": ("x86_64-apple-darwin", "13.0"),
    "macOS 13 ARM": ("aarch64-apple-darwin", "13.0"),
    "macOS 14 ARM": ("aarch64-apple-darwin", "14.0"),
}


def resolve(system: str, python: str, *options: str) -> set[str]:
    platform, macos = SYSTEMS[system]
    command = [
        find_uv_bin(),
        "pip",
        "compile",
        "pyproject.toml",
        "--no-header",
        "--no-annotate",
        "--no-python-downloads",
    ]
    command += ["--python-platform", platform, "--python-version", python, "--exclude-newer", RELEASED_BEFORE, *options]
    env = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": macos} if macos else {})
    done = subprocess.run(command, cwd=Path(__file__).parent.parent, env=env, capture_output=True, text=True)
    if done.returncode:
        raise LookupError(done.stderr)
    return set(done.stdout.split())


def main() -> bool:
    failed = False
    for system in SYSTEMS:
        for python in PYTHONS:
            try:
                wheels = resolve(system, python, "--only-binary", ":all:")
                if sources := resolve(system, python) - wheels:
                    raise LookupError(f"these have no wheel, or need a package without one: {sorted(sources)}")
            except LookupError as error:
                failed, outcome = True, f"FAILED: {error}"
            else:
                outcome = next((pin for pin in wheels if pin.startswith("onnxruntime=")), "keyword search only")
            print(f"{system}, Python {python}: {outcome}")
    return failed


if __name__ == "__main__":
    sys.exit(main())
