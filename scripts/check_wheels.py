"""Checks that an installation needs no compiler on any supported system, with the oldest and the newest Python.

An installer takes a package's newest release even if that has no wheel for the system. The dependencies are therefore
resolved as an installer would, with source packages allowed, and each chosen release must have a wheel.
"""

import itertools
import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from packaging.markers import Marker
from uv import find_uv_bin

# Later releases are ignored, so that none of them can fail this check. Move the date when you update the constraints.
RELEASED_BEFORE = "2026-12-25T00:00:00Z"
PYTHONS = ("3.11", "3.14", "3.15")
UV = find_uv_bin()
# Its source package needs no compiler, because it falls back to plain Python. Windows ARM with Python 3.11 takes that.
NEEDS_NO_WHEEL = "pyyaml"


class System(NamedTuple):
    """A system as uv names it, and as the markers in pyproject.toml see it."""

    target: str
    sys_platform: str
    platform_machine: str
    macos: int = 0


SYSTEMS = {
    "Linux x64": System("x86_64-manylinux_2_28", "linux", "x86_64"),
    "Linux ARM": System("aarch64-manylinux_2_28", "linux", "aarch64"),
    "Windows x64": System("x86_64-pc-windows-msvc", "win32", "AMD64"),
    "Windows ARM": System("aarch64-pc-windows-msvc", "win32", "ARM64"),
    "macOS 13 Intel": System("x86_64-apple-darwin", "darwin", "x86_64", 13),
    "macOS 13 ARM": System("aarch64-apple-darwin", "darwin", "arm64", 13),
    "macOS 14 ARM": System("aarch64-apple-darwin", "darwin", "arm64", 14),
}


def requirements(system: System, python: str) -> str:
    """The dependencies that apply to a system. uv cannot choose them, since it knows no other system's release."""
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))["project"]
    facts = {"sys_platform": system.sys_platform, "platform_machine": system.platform_machine}
    facts |= {"python_version": python, "platform_release": f"{system.macos + 9}.0.0"}  # macOS 13 is Darwin 22
    listed = (line.partition(";") for line in project["dependencies"])
    return "\n".join(package for package, _, marker in listed if not marker or Marker(marker).evaluate(facts))


def check(name: str, python: str) -> bool:
    system = SYSTEMS[name]
    command = [UV, "pip", "compile", "-", "--format", "pylock.toml", "--no-python-downloads"]
    command += ["--python-platform", system.target, "--python-version", python, "--exclude-newer", RELEASED_BEFORE]
    env = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": f"{system.macos}.0"} if system.macos else {})
    done = subprocess.run(command, input=requirements(system, python), env=env, capture_output=True, text=True)
    packages = {package["name"]: package for package in tomllib.loads(done.stdout).get("packages", ())}
    lacking = [
        f"{it} {packages[it]['version']}" for it in packages.keys() - {NEEDS_NO_WHEEL} if "wheels" not in packages[it]
    ]
    if done.returncode or lacking:
        print(f"{name}, Python {python}: FAILED.", f"No wheel of {', '.join(lacking)}." if lacking else done.stderr)
        return False
    print(
        f"{name}, Python {python}: {len(packages)} packages" + ", keyword search only" * ("onnxruntime" not in packages)
    )
    return True


if __name__ == "__main__":
    with ThreadPoolExecutor(4) as pool:
        sys.exit(not all(list(pool.map(check, *zip(*itertools.product(SYSTEMS, PYTHONS), strict=True)))))
