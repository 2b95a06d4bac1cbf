"""What the benchmarks share: real manuals, nginx on loopback, and the cost of a command."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
CACHE = HERE.parent / ".bench"
BIN = Path(sys.executable).parent
MB = 1e6

MANUALS = {  # Debian's package, and the start page within it
    "postgres": ("postgresql-doc-15", "usr/share/doc/postgresql-doc-15/html/index.html"),
    "python": ("python3.11-doc", "usr/share/doc/python3.11/html/index.html"),
    "django": ("python-django-doc", "usr/share/doc/python-django-doc/html/index.html"),
    "git": ("git-doc", "usr/share/doc/git-doc/git.html"),
}


def manual(name: str) -> Path:
    """The start page of a manual, which is downloaded and unpacked on first use."""
    return packaged(*MANUALS[name])


def packaged(package: str, start: str) -> Path:
    """A file of one of Debian's packages."""
    if not (CACHE / package / start).exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as work:
            if subprocess.run(["apt-get", "download", "-qq", package], cwd=work, capture_output=True).returncode:
                raise SystemExit(f"Cannot download {package}. The benchmarks need Debian 12 and `apt-get update`.")
            subprocess.run(["dpkg", "--extract", next(Path(work).glob("*.deb")), CACHE / package], check=True)
    return CACHE / package / start


@dataclass
class Server:
    origin: str
    log: Path

    def take_requests(self) -> list[tuple[int, str]]:
        """The status and path of each request since the last call."""
        lines = self.log.read_text("utf-8").splitlines()
        self.log.write_bytes(b"")
        return [(int(line[:3]), line[4:]) for line in lines]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def nginx(folder: Path, *, port: int = 0, rules: str = "") -> Iterator[Server]:
    if not (program := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        raise SystemExit("The benchmarks need nginx: apt-get install nginx-light")
    port = port or free_port()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        scratch = "".join(f"{kind}_temp_path {work};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (work / "conf").write_text(
            f"daemon off; master_process off; pid {work}/pid; events {{}} http {{ {scratch}"
            "types { text/html html; text/plain txt; text/xml xml; } log_format short '$status $uri';"
            f"server {{ listen 127.0.0.1:{port}; root '{folder}'; access_log {work}/log short; {rules} }} }}"
        )
        with subprocess.Popen([program, "-e", work / "errors", "-c", work / "conf"]) as process:
            try:
                while not (work / "pid").exists():
                    if process.poll() is not None:
                        raise SystemExit(f"nginx failed: {(work / 'errors').read_text()}")
                    time.sleep(0.01)
                yield Server(f"http://127.0.0.1:{port}", work / "log")
            finally:
                process.terminate()


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # user and system, with all child processes
    memory: float  # MB: the peak of the processes' resident sizes added up
    output: str


def measure(command: Sequence[object], *, code: int = 0, **env: object) -> Cost:
    with tempfile.TemporaryDirectory() as cwd, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), env=environment(**env), cwd=cwd, stdout=out, stderr=err)
        peak, ended = [0], threading.Event()
        threading.Thread(target=_watch_memory, args=(process.pid, peak, ended), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        ended.set()
        output, errors = (os.pread(file.fileno(), 1 << 26, 0).decode() for file in (out, err))
    if process.returncode != code:
        raise SystemExit(f"{command} exited {process.returncode}, not {code}:\n{output[-2000:]}{errors[-2000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak[0] / MB, output)


def _watch_memory(pid: int, peak: list[int], ended: threading.Event) -> None:
    while not ended.wait(0.1):
        with contextlib.suppress(psutil.Error, OSError):
            # psutil finds children by reading every process, which would take a tenth of a core from the command.
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            peak[0] = max(peak[0], sum(psutil.Process(int(each)).memory_info().rss for each in (pid, *children)))


def environment(**env: object) -> dict[str, str]:
    """Without the user's own sources and settings, and with embeddings off unless they are asked for."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("DOCSPIDER_", "SEED_URLS"))}
    return clean | {"DOCSPIDER_EMBEDDINGS": "off"} | {name: str(value) for name, value in env.items()}


def crawl_command(url: str, name: str, *more: str) -> list[object]:
    return [BIN / "docspider", "crawl", url, "--name", name, "--delay", "0", "--max-pages", "100000", "--json", *more]


def report_of(cost: Cost) -> dict:
    return json.loads(cost.output)["sources"][0]


def median(costs: Sequence[Cost]) -> Cost:
    """The median of each figure, with the last run's output."""
    figures = zip(*((cost.wall, cost.cpu, cost.memory) for cost in costs), strict=True)
    return Cost(*map(statistics.median, figures), costs[-1].output)


def show(work: str, value: float, unit: str, target: float, detail: str = "", *, at_least: bool = False) -> None:
    met = value >= target if at_least else value <= target
    goal = f"{'≥' if at_least else '≤'} {target:g}"
    print(
        f"{work:58} {value:7.{2 if value < 10 else 0}f} {unit:4} {goal:7} {'met' if met else 'MISSED':7} {detail}",
        flush=True,
    )
