import gzip
import json
import socket
import sys
import threading
from pathlib import Path

import psutil
import pytest
from commands import ask, crawl, found, let_hours_pass, manual, run, start, stored, write_seeds
from loopback import Reply, page, redirect
from repositories import write
from stored import store

from docspider.crawling.run import SHORT_QUEUE


def fetch(*arguments, **options):
    return json.loads(run("fetch", *arguments, "--json", **options).stdout)["pages"]


def load_dir(*arguments, **options):
    [report] = json.loads(run("load-dir", *arguments, "--json", **options).stdout)["sources"]
    return report


def test_fetch_tries_markdown_first_confirms_and_then_keeps_to_its_cache(site):
    site["/a.md"], site["/a"] = "# Alpha\n\nIts own words.\n", page("Alpha in HTML")
    site["/b.md"], site["/b"] = Reply(page("Shell"), content_type="text/markdown"), page("Beta")
    site["/old"], site["/c"] = redirect("/c"), page("Gamma")
    site["/robots.txt"] = "User-agent: *\nDisallow: /c.md\n"
    addresses = [site.url(path) for path in ("/a", "/b", "/old")]

    said = run("fetch", *addresses).stdout

    assert [line.partition(" (")[0] for line in said.splitlines()] == [
        f'Stored: "{t}"' for t in ("Alpha", "Beta", "Gamma")
    ]
    assert "own words" not in said
    assert set(stored(site)) == {"/a", "/b", "/c"}
    assert "/a" not in site.take_paths()

    let_hours_pass(6.9 * 24)
    assert run("fetch", *addresses).stdout.count("already cached") == 3
    assert not site.take_paths()
    site["/b"] = page("Beta two")
    assert [row["status"] for row in fetch(*addresses, "--force")] == ["unchanged", "stored", "unchanged"]

    let_hours_pass(6 * 24)
    del site["/c"]
    site.requests.clear()
    report = crawl()
    assert (report["unchanged"], report["removed"]) == (2, 1)
    assert {seen.path for seen in site.requests if seen.status == 304} == {"/a.md", "/b"}

    site["/a.md"], site["/a"], site["/b"] = Reply(status=503), Reply(status=404), page("Down for maintenance")
    assert crawl("--refresh", code=1)["kept"] == 2


def test_fetch_makes_one_attempt_names_the_cause_and_points_to_load_text(site):
    site["/blocked"], site["/broken"] = Reply(status=403), Reply(status=503)
    site["/slow"] = site["/slow.md"] = Reply(delay=8)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}/page"
        said = run("fetch", site.url("/blocked"), site.url("/broken"), site.url("/slow"), closed, code=1).stderr

    for cause in ("403", "503", "within 3.5 s", "refused"):
        assert cause in said
    assert "raise timeout" not in said
    assert f"docspider load-text --url {site.url('/blocked')}" in said
    assert sorted(path for path in site.take_paths() if path in ("/blocked", "/broken", "/slow")) == [
        "/blocked",
        "/broken",
    ]
    assert ask("status", "--json")["sources"] == []


def test_a_failing_fetch_leaves_a_new_source_to_one_that_is_still_under_way(site):
    asked, gate = threading.Event(), threading.Event()
    site["/slow"] = lambda _: asked.set() or (gate.wait(30) and page("Slow"))
    site["/blocked"] = Reply(status=403)
    with start("fetch", site.url("/slow")) as slow:
        assert asked.wait(30)
        for process in (launcher := psutil.Process(slow.pid), *launcher.children(recursive=True)):
            if "fetch" in process.cmdline():  # on Windows, launchers start the process that does the work
                process.suspend()
        try:
            run("fetch", site.url("/blocked"), code=1)
            assert ask("status", "--json")["sources"]
        finally:
            slow.kill()
            gate.set()


def test_a_fetch_does_not_take_on_a_crawls_queue_of_embeddings(site, other_site):
    store({f"https://x.example/{number}": f"# Page {number}\n\nWords.\n" for number in range(SHORT_QUEUE + 1)})
    site["/a"] = page("Alpha")

    done = run("fetch", site.url("/a"), DOCSPIDER_EMBEDDINGS="model", DOCSPIDER_EMBEDDINGS_URL=other_site.url("/v1"))

    assert not done.stderr  # the endpoint would have refused


def test_pasted_text_is_cited_at_its_address_and_outlives_crawls(site):
    start = manual(site)
    site["/manual/p1.html"], site["/manual/behind"] = page("Hub", '<p><a href="behind">On</a></p>'), page("Behind")
    crawl(start, "--name", "demo")
    site["/manual/p1.html"] = Reply(status=403)

    said = run("load-text", "--url", f"{start}p1.html", stdin="# Größe\r\n\r\nThe heron.\r\n".encode("utf-16")).stdout

    assert "in demo" in said
    assert crawl("--refresh")["removed"] == 0
    assert found("heron größe") == [f"{start}p1.html"]
    assert "no text on stdin" in run("load-text", "--url", start, code=2).stderr


def test_pasted_text_is_named_after_its_site_and_makes_no_request():
    run("load-text", "--url", "https://docs.memvid.invalid/start", stdin=b"Plain words about a walrus.")
    assert [row["source"] for row in ask("pages", "--json")] == ["memvid"]


def test_a_fetched_page_joins_the_source_that_it_lies_in_and_stays_unlinked(site):
    start = manual(site)
    crawl(start, "--name", "demo")
    site["/manual/extra.html"], site["/blog"], site["/blog/"] = page("Extra"), redirect("/blog/"), page("Blog")

    receipts = fetch(f"{start}extra.html") + fetch(site.url("/blog"), "--name", "demo")

    assert [(receipt["source"], receipt["status"]) for receipt in receipts] == [("demo", "stored")] * 2
    assert crawl("--refresh")["unchanged"] == 6


def test_fetch_sitemap_reads_indexes_and_patterns_at_its_own_pace(site):
    start = manual(site, 5)
    children = "".join(f"<sitemap><loc>{site.url(path)}</loc></sitemap>" for path in ("/a.xml.gz", "/b.txt"))
    site["/sitemap.xml"] = f"<sitemapindex>{children}</sitemapindex>"
    site["/a.xml.gz"] = gzip.compress(f"<urlset><url><loc>{start}p0.html</loc></url></urlset>".encode())
    site["/b.txt"] = "".join(f"{address}\r\n" for address in (f"{start}p1.html", f"{start}p2.html", site.url("/blog")))
    arguments = "fetch-sitemap", site.url("/sitemap.xml"), "--include", "/manual/*", "--exclude", "p2"

    said = run(*arguments).stdout

    assert set(stored(site)) == {"/manual/p0.html", "/manual/p1.html"}
    assert "2 fetched, 0 cached, 0 failed" in said
    assert "bytes" in said
    assert site.requests[-1].time - site.requests[0].time >= 0.18 * (len(site.requests) - 1)
    site.take_paths()
    assert "0 fetched, 2 cached, 0 failed" in run(*arguments).stdout
    assert not site.take_paths()
    site["/sitemap.xml"] = Reply(status=503)
    assert "503" in crawl("--refresh", code=1)["error"]


def test_fetch_sitemap_takes_llms_txt_and_refuses_what_is_no_sitemap(site):
    site["/llms.txt"] = "# Docs\n\n- [One](/one.md): first\n- [Two](/two.md)\n"
    site["/one.md"], site["/two"], site["/page"] = "# One\n\nOnly as Markdown.\n", page("Two"), page("No sitemap")

    run("fetch-sitemap", site.url("/llms.txt"), "--delay", "0")

    assert set(stored(site)) == {"/one.md", "/two"}
    assert "no sitemap" in run("fetch-sitemap", site.url("/page"), code=1).stdout


def test_load_dir_reads_every_encoding_and_follows_changes():
    Path("notes/.hidden").mkdir(parents=True)
    texts = {"a.md": "utf-8-sig", "b.txt": "utf-16", ".hidden/c.md": "cp1252", "with space #1.markdown": "utf-8"}
    for name, encoding in texts.items():
        Path("notes", name).write_text(f"# Größe {name[-4:]}\n\nThe café’s price is 5 €.\n", encoding)
    Path("notes/d.html").write_text(page("Größe", "<p>The café’s price is 5 €.</p>"), "utf-8")
    Path("notes/logo.md").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))

    said = run("load-dir", "notes/**/*").stdout

    assert "notes: 5 files" in said
    assert "logo.md" in said
    assert all("The café’s price is 5 €." in text for text in stored().values())
    sidecar = json.loads(Path(ask("pages", "--json")[0]["path"]).with_suffix(".meta.json").read_text("utf-8"))
    assert sidecar["url"] == Path("notes/.hidden/c.md").absolute().as_uri()
    assert sidecar["last_modified"]

    Path("notes/a.md").write_text("# A\n\nThe heron.\n")
    Path("notes/b.txt").unlink()
    report = crawl()
    assert (report["changed"], report["removed"], report["unchanged"]) == (1, 1, 3)
    assert "The heron" in ask("read", found("heron")[0])

    assert load_dir("notes/**/*", "--exclude", "*.html")["removed"] == 1
    Path("notes").rename("unmounted")
    assert "is missing" in crawl(code=1)["error"]
    assert len(stored()) == 3


def test_load_dir_never_loads_its_own_output():
    Path("a.md").write_text("# A\n\nWords.\n")
    write_seeds('[settings]\ndocs_dir = ".claude/docs"\n')
    for _ in range(2):
        assert load_dir("**/*.md")["pages"] == 1
    assert load_dir("**/*.md", DOCSPIDER_HOME="another", DOCSPIDER_DOCS_DIR="elsewhere")["pages"] == 1
    assert "No file to load" in load_dir("**/*.rst", code=1)["error"]


@pytest.mark.parametrize("name", [".env", ".aws/config", ".git/config", "deploy.json"])
def test_under_a_root_no_secret_is_loaded_by_its_name(name):
    (file := Path("root", name)).parent.mkdir(parents=True)
    file.write_text("walrus\n" + f"-----BEGIN PRIVATE KEY-----\n{'A' * 120}\n" * (name == "deploy.json"))

    assert load_dir(f"root/{name}", "--name", "mine")["pages"] == 1
    report = load_dir(name, "--root", "root", "--name", "mine")

    assert (report["pages"], report["removed"]) == (0, 1)


def test_one_folders_rules_erase_no_page_of_another():
    write("root", {"notes/a.md": "# A\n\nWords.", "other/.gitignore": "a.md", "other/b.md": "Do."})
    for folder in ("notes", "other"):
        assert load_dir(f"root/{folder}", "--name", "mine")["removed"] == 0


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege on Windows")
def test_a_link_out_of_the_folder_loads_no_secret():
    Path("docs").mkdir()
    targets = {
        ".env": "A=walrus",
        "deploy": f"-----BEGIN PRIVATE KEY-----\n{'A' * 120}",
        "README.md": "# Read me\n\nDo.",
    }
    for number, (name, text) in enumerate(targets.items()):
        Path(name).write_text(text)
        Path(f"docs/{number}.md").symlink_to(f"../{name}")
    load_dir("docs")
    assert [url.rpartition("/")[2] for url in stored()] == ["2.md"]


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege on Windows")
def test_load_dir_stays_within_its_root_also_on_later_crawls(tmp_path):
    (tmp_path / "secret.md").write_text("# Secret\n\nHidden words.\n")
    Path("root").mkdir()
    Path("root/a.md").write_text("# A\n\nWords.\n")
    Path("root/link.md").symlink_to(tmp_path / "secret.md")
    Path("root/folder").symlink_to(tmp_path)

    assert load_dir("**/*.md", "--root", "root")["pages"] == 1
    assert crawl()["pages"] == 1
    for pattern in ("../../*.md", "folder/*.md"):
        assert "leads outside" in ask("load-dir", pattern, "--root", "root", code=2)
