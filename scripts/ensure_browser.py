"""Find a browser for the tests, or try to install one. Without one, the tests that need it are skipped by name."""

import os
import shutil
import subprocess
import sys

from docspider.handlers.chromium import ADVICE, find_browser

ATTEMPTS = [[[sys.executable, "-m", "playwright", "install", "chromium"]]]
if shutil.which("apt-get") and os.geteuid() == 0:
    ATTEMPTS.insert(0, [["apt-get", "update", "-qq"], ["apt-get", "install", "-qq", "-y", "chromium"]])

for commands in ATTEMPTS:
    if not find_browser():
        print("No browser was found. Trying:", *commands[-1], flush=True)
        all(subprocess.run(command, check=False).returncode == 0 for command in commands)
if not find_browser():
    print(f"There is no browser, so the tests that need one will be skipped. {ADVICE}")
