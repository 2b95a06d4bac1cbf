"""What differs between Linux, Windows and macOS. Each test runs on all three."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from wsgiref.simple_server import make_server

import psutil
import pytest
from commands import ask
from dulwich import porcelain
from dulwich.server import DictBackend
from dulwich.web import make_wsgi_chain
from inprocess import Store
from mcp_client import COMMAND
from repositories import write
from stored import store
from test_network_browser import survivors

from docspider import globs
from docspider.config import Source, load_config
from docspider.embeddings import Backfill
from docspider.errors import StoreError
from docspider.handlers.chromium import find_browser
from docspider.knowledge.subprocesses import CommandRunner
from docspider.shells import windows_line
from docspider.sources.selection import Selection
from docspider.store import redirection


@pytest.mark.parametrize(
    "pattern", ["Private/*", r"Private\*", ".\\Private\\", r".\Private\*", r"*\Private\*.md", r"C:\Docs\Private\*"]
)
def test_a_pattern_for_files_takes_either_slash(pattern):
    assert globs.fits("C:/Docs/Private/pay/list.md", pattern)
    assert not globs.fits("C:/Docs/NotPrivate/list.md", pattern)
    assert globs.fits("C:/Docs/PRIVATE/list.md", pattern) == (sys.platform == "win32")


def test_backslashes_choose_and_exclude_the_files_of_a_folder_or_repository():
    source = Source(name="it", url="", include=(r"docs\*",), exclude=(r"Private\*",))
    paths = ["docs/a.md", "docs/Private/b.md", "c.md"]
    assert Selection(source, paths, lambda _: b"", is_project=True).pages() == ["docs/a.md"]


@pytest.mark.parametrize("over_http", [False, True])
def test_a_repository_is_crawled_and_refreshed_where_there_is_no_git_program(over_http, home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with porcelain.init(str(folder := tmp_path / "a lamp")) as repository, served(repository) as address:

        def commit(files):
            porcelain.add(repository, [str(write(folder, files) / name) for name in files])
            porcelain.commit(repository, b"Change", author=b"t <t@example.com>", committer=b"t <t@example.com>")

        commit({"README.md": "# Lamp\r\n\r\nSee [fuel](docs/Öl.md).\r\n", "docs/Öl.md": "# Fuel\n\nOlive oil.\n"})
        crawls = Store(home, f"git+{address if over_http else folder.as_uri()}", kind="git")
        assert crawls.crawl().added == 2
        commit({"docs/Öl.md": "# Fuel\n\nWhale oil.\n"})
        report = crawls.crawl()
    assert (report.error, report.changed, b"Whale oil" in crawls.everything()) == ("", 1, True)


@contextlib.contextmanager
def served(repository):
    with make_server("127.0.0.1", 0, make_wsgi_chain(DictBackend({"/lamp.git": repository}))) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/lamp.git"
        server.shutdown()


def test_a_browser_is_found_by_command_or_path_but_never_in_the_current_folder(tmp_path, monkeypatch):
    name = "chromium.exe" if sys.platform == "win32" else "chromium"
    for folder in (tmp_path, Path.cwd()):
        (folder / name).touch(mode=0o755)
    monkeypatch.setenv("PATH", os.curdir)
    assert find_browser() != Path(name).absolute()
    Path(name).unlink()
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_browser() == find_browser("chromium") == find_browser(str(tmp_path / name)) == tmp_path / name
    assert find_browser("absent") is None


def test_a_crawl_ends_with_a_server_that_was_killed(site, home):
    asked, released = threading.Event(), threading.Event()
    site["/"] = lambda _: (asked.set(), released.wait(600), "")[-1]
    home.mkdir()
    (home / "seeds.toml").write_text(f'[[source]]\nname = "demo"\nurl = "{site.url()}"\ntimeout = 600\n', "utf-8")
    with subprocess.Popen([COMMAND], stdin=subprocess.PIPE, env=os.environ | {"INIT_ON_START": "true"}) as server:
        try:
            assert asked.wait(300)
            descendants = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.kill()
    left = survivors(descendants)
    released.set()
    assert descendants and not left


@pytest.fixture
def redirect_to(tmp_path, monkeypatch):
    """Makes the data folder lie in AppData, and new files in it really lie in a package's storage."""
    local, resolve = tmp_path / "AppData/Local", Path.resolve
    monkeypatch.setenv("LOCALAPPDATA", str(local))
    monkeypatch.setenv("DOCSPIDER_HOME", str(local / "docspider"))

    def redirect(package):
        private = local / "Packages" / package / "LocalCache/Local"
        monkeypatch.setattr(
            Path, "resolve", lambda path: private / path.relative_to(local) if local in path.parents else resolve(path)
        )
        return private / "docspider"

    return redirect


def test_a_server_in_a_packaged_app_creates_no_index_that_only_the_app_would_see(redirect_to):
    redirect_to("Claude_pzs8sxrjxfjjc")
    config = load_config()
    with pytest.raises(StoreError, match=r"every program but the app Claude\. Run `docspider crawl URL` once"):
        CommandRunner(config).start("crawl")
    assert not config.settings.home.exists()

    config.settings.home.mkdir()
    config.settings.database.touch()
    redirection.refuse_a_hidden_index(config.settings)


def test_the_python_of_the_microsoft_store_may_create_the_index(redirect_to):
    redirect_to("PythonSoftwareFoundation.Python.3.12_qbz5n2kfra8p0")
    redirection.refuse_a_hidden_index(settings := load_config().settings)
    assert list(settings.home.iterdir()) == []


def test_doctor_names_an_index_that_a_packaged_app_has_made(redirect_to):
    hidden = redirect_to("Claude_pzs8sxrjxfjjc")
    assert "packaged app" not in ask("doctor")
    hidden.mkdir(parents=True)
    (hidden / "index.db").touch()
    assert f"an index of its own in {hidden}" in ask("doctor")


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("--", '"--"'),
        ("--source", "--source"),
        (r"HOME=C:\Users\ada\docs", r"HOME=C:\Users\ada\docs"),
        (r"C:\Program Files (x86)\R&D", r'"C:\Program Files (x86)\R&D"'),
        ("https://x.example/?a=1&b=2,3", '"https://x.example/?a=1&b=2,3"'),
        (r"\\host\c$\O'Neil", r"'\\host\c$\O''Neil'"),
        ("1.10", '"1.10"'),
    ],
)
def test_a_windows_command_quotes_what_powershell_or_cmd_would_read(word, written):
    assert windows_line(["claude", word]) == f"claude {written}"


def test_without_onnxruntime_search_is_by_keyword_and_nothing_is_downloaded(home, monkeypatch):
    store({"https://x.example/": "# Heron\n\nIt wades.\n"})
    monkeypatch.delenv("DOCSPIDER_EMBEDDINGS")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "needs onnxruntime" in Backfill(load_config().settings).finish()
    assert not (home / "models").exists()
    for command in ("status", "doctor"):
        assert "Search is by keyword. A local model needs onnxruntime" in ask(command)
    assert "It wades" in json.dumps(ask("search", "heron", "--json"))
