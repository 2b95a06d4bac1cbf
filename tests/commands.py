"""The installed commands, run as a user runs them. A crawl needs a process of its own."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import sysconfig
from pathlib import Path

from click.testing import CliRunner
from loopback import page

from docspider.cli import cli

ROOT = Path(__file__).parent.parent
SCRIPTS = Path(sysconfig.get_path("scripts"))


def start(*arguments, program="docspider", cwd=None, **env):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = os.environ | {"DOCSPIDER_BACKOFF": "0.01"} | env
    return subprocess.Popen([SCRIPTS / program, *map(str, arguments)], env=env, cwd=cwd, **pipes)


def run(*arguments, code=0, stdin=b"", **options):
    with start(*arguments, **options) as process:
        try:
            out, err = (stream.decode() for stream in process.communicate(stdin, timeout=120))
        finally:
            process.kill()
    assert process.returncode == code, out + err
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(arguments, code, out, err)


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


def sql(statement, *parameters):
    with contextlib.closing(sqlite3.connect(Path(os.environ["DOCSPIDER_HOME"], "index.db"))) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def let_hours_pass(hours):
    seconds = hours * 3600
    sql("UPDATE pages SET fetched_at = fetched_at - ?", seconds)
    sql("UPDATE visits SET visited_at = visited_at - ?", seconds)
    earlier = "json_set(profile, '$.surveyed_at', json_extract(profile, '$.surveyed_at') - ?)"
    sql(f"UPDATE versions SET profile = {earlier} WHERE profile != ''", seconds)


def write_seeds(text):
    Path("seeds.toml").write_text(text, "utf-8")


def is_root():
    return sys.platform != "win32" and os.geteuid() == 0
