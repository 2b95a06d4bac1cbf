"""Runs `docspider` in forks of one process that has done the imports, which are two thirds of a small crawl's time.

Each line of stdin is a command as JSON, and each line of stdout its exit code.
"""

import gc
import importlib
import json
import multiprocessing
import os
import signal
import subprocess
import sys

MODULES = (
    "aiohttp click filelock protego sqlite_utils scrapy.commands.crawl scrapy.crawler scrapy.core.engine "
    "docspider.cli docspider.crawling.worker docspider.spiders.docs docspider.handlers.http"
)
WORKER = "docspider.crawling.worker"


class ForkedWorker:
    """The real worker, forked before the command has any thread or lock, with the parts of `Popen` that it needs."""

    def __init__(self):
        calls, results = os.pipe(), os.pipe()
        self._process = multiprocessing.get_context("fork").Process(target=_work, args=(calls, results), daemon=True)
        self._process.start()
        self.kill, self.wait = self._process.kill, self._process.join
        self.stdin, self.stdout = os.fdopen(calls[1], "wb"), os.fdopen(results[0], "rb")
        os.close(calls[0])
        os.close(results[1])


def _work(calls, results):
    os.dup2(results[1], 1)
    os.close(calls[1])
    os.close(results[0])
    sys.stdin = os.fdopen(calls[0])
    sys.modules[WORKER].main()


def fork_the_first_worker():
    ready, start = [ForkedWorker()], subprocess.Popen.__new__

    class Popen(subprocess.Popen):
        def __new__(cls, command, *_, **__):
            return ready.pop() if ready and command[-1] == WORKER else start(cls)

    subprocess.Popen = Popen


if __name__ == "__main__":
    for module in MODULES.split():
        importlib.import_module(module)
    gc.freeze()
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
        fork_the_first_worker()
        signal.alarm(120)
        sys.exit(sys.modules["docspider.cli"].main())
