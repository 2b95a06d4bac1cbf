"""Two Scrapyd nodes on loopback, with the shipped configuration."""

import contextlib
import json
import os
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from commands import ROOT, ask, manual, run, sql, write_seeds
from feeds import listening, until
from servers import free_ports

ENVIRONMENT = Path(os.environ.get("SCRAPYD_VENV") or ROOT / ".venv-scrapyd")
SCRAPYD = ENVIRONMENT / ("Scripts/scrapyd.exe" if sys.platform == "win32" else "bin/scrapyd")


@contextlib.contextmanager
def node(folder, port):
    folder.mkdir()
    config = (ROOT / "deploy" / "scrapy.cfg").read_text("utf-8")
    (folder / "scrapy.cfg").write_text(config.replace("6800", str(port)), "utf-8")
    env = os.environ | {"DOCSPIDER_HOME": str(folder), "DOCSPIDER_SEEDS": str(Path("seeds.toml").absolute())}
    with subprocess.Popen([SCRAPYD], cwd=folder, env=env) as process:
        try:
            yield
        finally:
            process.terminate()


def call(port, service, **form):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/{service}", urllib.parse.urlencode(form).encode() or None) as answer:
        return json.load(answer)


def index(home):
    """All that does not depend on the time or the order of a crawl."""
    pages = "SELECT url, title, path, via, etag, body_hash, content_hash, ttl, inbound FROM pages ORDER BY url"
    sections = "SELECT url, s.id % 1024, s.key, anchor, text FROM sections s JOIN pages p ON p.id = s.id >> 20"
    hits = ask("search", "word1x feature", "--json")["results"]
    return {
        "versions": sorted(sql("SELECT s.name, v.name, toc FROM versions v JOIN sources s ON s.id = source_id")),
        "pages": sql(pages),
        "sections": sorted(sql(sections)),
        "files": {file.relative_to(home): file.read_bytes() for file in home.rglob("*.md")},
        "hits": sorted((hit["url"], hit["score"], hit["text"]) for hit in hits),
    }


def test_the_merged_packs_of_two_nodes_equal_one_machines_index(site, other_site, tmp_path, home, monkeypatch):
    if not SCRAPYD.exists():
        pytest.skip(f"Scrapyd is not installed in {ENVIRONMENT}")
    starts = {"alpha": manual(site, 3), "beta": manual(other_site, 5, "/guide/")}
    write_seeds("".join(f"[[source]]\nname='{name}'\nurl='{url}'\ndelay=0\n" for name, url in starts.items()))
    ports = dict(zip(starts, free_ports(), strict=True))
    with node(tmp_path / "alpha", ports["alpha"]), node(tmp_path / "beta", ports["beta"]):
        for name, port in ports.items():
            until(lambda port=port: listening(port))
            assert call(port, "schedule.json", project="docspider", spider="docs", source=name)["status"] == "ok"
        for port in ports.values():
            until(lambda port=port: call(port, "daemonstatus.json")["finished"])
        assert "Expected one of" in call(port, "addversion.json", project="x", version="1", egg="x")["message"]
    for name in starts:
        [log] = (tmp_path / name / "logs").rglob("*.log")
        assert "exit code 0" in log.read_text("utf-8")
        monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / name))
        assert {row["source"] for row in ask("pages", "--json")} == {name}
        ask("export", name, "--output", f"{name}.pack")

    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "hub"))
    ask("import", "alpha.pack", "beta.pack")
    merged = index(tmp_path / "hub")
    monkeypatch.setenv("DOCSPIDER_HOME", str(home))
    run("crawl")
    assert merged == index(home)
    assert len(merged["files"]) == 10 and merged["hits"]
