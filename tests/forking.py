"""Runs `docspider` in forks of one process that has already imported the libraries, which halves a small crawl's time.

Each line of stdin is a command as JSON, and each line of stdout its exit code.
"""

import importlib
import json
import os
import signal
import sys

LIBRARIES = "aiohttp click filelock protego sqlite_utils scrapy.commands.crawl scrapy.crawler scrapy.core.engine"

if __name__ == "__main__":
    for library in LIBRARIES.split():
        importlib.import_module(library)
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        command = json.loads(line)
        os.environ.clear()
        os.environ.update(command["env"])
        os.chdir(command["cwd"])
        for descriptor, path in enumerate([os.devnull, *command["output"]]):
            os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
        sys.argv = ["docspider", *command["arguments"]]
        signal.alarm(120)
        sys.exit(importlib.import_module("docspider.cli").main())
