"""The installed commands, run as a user runs them. A crawl needs a process of its own."""

import atexit
import contextlib
import functools
import json
import os
import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from click.testing import CliRunner
from loopback import page

from docspider.cli import cli

ROOT = Path(__file__).parent.parent
SCRIPTS = Path(sysconfig.get_path("scripts"))
_PYTHONPATH = os.environ.get("PYTHONPATH")  # a test that changes it needs a process of its own


def start(*arguments, program="docspider", cwd=None, **env):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = os.environ | {"DOCSPIDER_BACKOFF": "0.01"} | env
    return subprocess.Popen([SCRIPTS / program, *map(str, arguments)], env=env, cwd=cwd, **pipes)


def run(*arguments, code=0, stdin=b"", **options):
    own_start = any(name in ("program", "cwd") or name.startswith("PYTHON") for name in options)
    if hasattr(os, "fork") and not (stdin or own_start or os.environ.get("PYTHONPATH") != _PYTHONPATH):
        exit_code, out, err = _run_in_a_fork(arguments, os.environ | {"DOCSPIDER_BACKOFF": "0.01"} | options)
    else:
        with start(*arguments, **options) as process:
            try:
                out, err = (it.decode().replace(os.linesep, "\n") for it in process.communicate(stdin, timeout=120))
            finally:
                process.kill()
        exit_code = process.returncode
    assert exit_code == code, out + err
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(arguments, code, out, err)


@functools.cache
def _forking():
    command = [sys.executable, "-P", Path(__file__).with_name("forking.py")]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=ROOT)
    atexit.register(process.communicate)
    return process


def _run_in_a_fork(arguments, env):
    with tempfile.TemporaryDirectory() as folder:
        output = [str(Path(folder, name)) for name in ("out", "err")]
        env = {name: str(value) for name, value in env.items()}
        command = {"arguments": list(map(str, arguments)), "env": env, "cwd": str(Path.cwd()), "output": output}
        print(json.dumps(command), file=_forking().stdin, flush=True)
        return int(_forking().stdout.readline()), *(Path(path).read_bytes().decode() for path in output)


def crawl(*arguments, **options):
    """The report of the one source that was crawled."""
    [report] = json.loads(run("crawl", *arguments, "--delay", "0", "--json", **options).stdout)["sources"]
    return report


def ask(*arguments, code=0):
    """A command that does not crawl, in this process."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


def stored(site=None):
    """Each stored page's Markdown, by its path on `site`."""
    prefix = site.origin if site else ""
    return {row["url"].removeprefix(prefix): Path(row["path"]).read_text("utf-8") for row in ask("pages", "--json")}


def found(query):
    return [hit["url"].partition("#")[0] for hit in ask("search", query, "--json")["results"]]


def manual(site, size=3, folder="/manual/"):
    """Serve a start page and `size` more, all in one menu. Returns the start page's address."""
    paths = [folder, *(f"{folder}p{number}.html" for number in range(size))]
    for number, path in enumerate(paths):
        site[path] = page(f"Topic {number}", f"<p>This page explains the word{number}x feature.</p>", paths)
    return site.url(folder)


def sql(statement, *parameters, home=None):
    database = Path(home or os.environ["DOCSPIDER_HOME"], "index.db")
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def let_hours_pass(hours, home=None):
    seconds = hours * 3600
    for table, column in (("pages", "fetched_at"), ("visits", "visited_at"), ("sitemap_lies", "at")):
        sql(f"UPDATE {table} SET {column} = {column} - ?", seconds, home=home)
    earlier = "json_set(profile, '$.surveyed_at', json_extract(profile, '$.surveyed_at') - ?)"
    sql(f"UPDATE versions SET profile = {earlier} WHERE profile != ''", seconds, home=home)


def write_seeds(text):
    Path("seeds.toml").write_text(text, "utf-8")


def is_root():
    return sys.platform != "win32" and os.geteuid() == 0
