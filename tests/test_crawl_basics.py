import contextlib
import hashlib
import json
import os
import re
import subprocess
import sys
from collections import Counter

import pytest
from commands import ROOT, SCRIPTS, ask, crawl, found, manual, run, stored, write_seeds
from loopback import Reply, page, redirect


def test_a_crawl_stores_each_page_once_with_its_files_and_asks_for_nothing_twice(site, home):
    start = manual(site)
    links = '<a href="p0.html#a">0</a> <a href="index.html">home</a> <a href="./p1.html?utm_source=x">1</a>'
    site["/manual/p2.html"] = page("Größe λ → ✓", f'<p>See {links} <a href="guide.doc">Old</a> <a href="x">x</a></p>')

    done = run("crawl", start, "--name", "demo", "--delay", "0", PYTHONIOENCODING="cp1252")

    assert max(Counter(site.take_paths()).values()) == 1
    assert set(stored(site)) == {"/manual/", "/manual/p0.html", "/manual/p1.html", "/manual/p2.html"}
    assert done.stderr == f"demo: generic site, scope {start}\n"
    assert "demo: 4 pages" in done.stdout
    assert f"{start}guide.doc: its format or its folder is not read" in done.stdout
    assert f"{start}x: HTTP 404" in done.stdout
    markdown = (home / "docs/demo/latest/p2.md").read_bytes()
    sidecar = json.loads((home / "docs/demo/latest/p2.meta.json").read_bytes())
    assert sidecar["url"] == f"{start}p2.html"
    assert sidecar["content_hash"] == f"sha256:{hashlib.sha256(markdown).hexdigest()}"
    assert sidecar["size_bytes"] == len(markdown)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", sidecar["fetched_at"])
    assert found("word1x") == [f"{start}p0.html"]
    assert "Größe λ → ✓" in run("pages", PYTHONIOENCODING="cp1252").stdout


def test_scrapy_crawl_shares_the_summary_and_the_exit_codes(site, other_site, tmp_path):
    seeds = tmp_path / "my.toml"
    sources = {"good": manual(site), "down": other_site.url("/nowhere/")}
    seeds.write_text(
        "[defaults]\ndelay = 0\n" + "".join(f'[[source]]\nname="{n}"\nurl="{u}"\n' for n, u in sources.items())
    )
    scrapy = {"program": "scrapy", "cwd": ROOT, "DOCSPIDER_SEEDS": str(seeds)}

    assert "good: 4 pages" in run("crawl", "docs", "-a", "source=good", **scrapy).stdout
    assert not other_site.take_paths()
    failed = run("crawl", "docs", code=1, **scrapy).stdout
    assert "4 cached" in failed
    assert "FAILED: The start page" in failed
    assert "Did you mean 'good'" in run("crawl", "docs", "-a", "source=god", code=2, **scrapy).stderr


def test_a_limit_is_reported_loudly_keeps_to_the_menu_and_holds_across_runs_but_lets_pages_move(site):
    start = manual(site, 5)
    site["/manual/"] = page("Home", '<p>An <a href="aside.html">aside</a>.</p>', ["./", "p0.html", "p1.html"])
    site["/manual/aside.html"] = page("Aside")

    assert "INCOMPLETE: max_pages = 3" in run("crawl", start, "--max-pages", "3", "--delay", "0").stdout
    assert set(stored(site)) == {"/manual/", "/manual/p0.html", "/manual/p1.html"}
    site["/manual/"] = page("Home", '<p>An <a href="aside.html">aside</a>.</p>', ["./", "p0.html", "moved.html"])
    site["/manual/moved.html"], site["/manual/p1.html"] = site.routes["/manual/p1.html"], redirect("moved.html")
    crawl("--refresh")
    assert set(stored(site)) == {"/manual/", "/manual/p0.html", "/manual/moved.html"}
    assert "max_pages = 3" in ask("status", "--json")["sources"][0]["incomplete"]
    assert crawl("localhost", "--max-pages", "100")["pages"] == 7
    assert ask("status", "--json")["sources"][0]["incomplete"] == ""


def test_only_content_links_spend_depth(site):
    for n in range(6):
        site[f"/d/link{n}"] = page(f"Link {n}", f'<p>Go <a href="link{n + 1}">deeper</a>.</p>')
        site[f"/d/seq{n}"] = page(f"Seq {n}").replace("<title>", f'<link rel="next" href="seq{n + 1}"><title>')
    site["/d/"] = page("Home", '<p>Start <a href="link0">here</a> or <a href="seq0">there</a>.</p>')

    report = crawl(site.url("/d/"), "--max-depth", "2")

    assert set(stored(site)) == {"/d/", "/d/link0", "/d/link1", *(f"/d/seq{n}" for n in range(6))}
    assert "max_depth = 2" in report["limits"][0]


@pytest.mark.parametrize(("failing", "code"), [(1, 0), (3, 1)])
def test_over_five_percent_of_failed_requests_fail_the_crawl(site, failing, code):
    start = manual(site, 30)
    for number in range(failing):
        site[f"/manual/p{number}.html"] = Reply(status=403)
    for number in range(10, 20):
        del site[f"/manual/p{number}.html"]

    report = crawl(start, code=code)

    assert (report["failed_count"], report["dead_count"], report["pages"]) == (failing, 10, 21 - failing)


def test_two_manuals_on_one_host_get_two_names_and_a_page_of_one_gets_no_third(site):
    first, second = manual(site, folder="/alpha/"), manual(site, folder="/beta/")

    run("crawl", first, second, "--delay", "0")
    again = crawl(f"{second}p1.html")

    assert Counter(row["source"] for row in ask("pages", "--json")) == {"localhost": 4, "localhost-beta": 4}
    assert (again["source"], again["cached"]) == ("localhost-beta", 4)


def test_flags_win_over_a_source_that_over_the_environment_and_that_over_defaults(site):
    tables = [f'[[source]]\nname = "{n}"\nurl = "{manual(site, 9, f"/{n}/")}"\n' for n in ("own", "plain")]
    write_seeds(f"[defaults]\ndelay = 0\nmax_pages = 2\n{tables[0]}max_pages = 4\n{tables[1]}")

    reports = json.loads(run("crawl", "--json", CRAWL_MAX_PAGES="3").stdout)["sources"]

    assert {report["source"]: report["pages"] for report in reports} == {"own": 4, "plain": 3}
    assert crawl("own", "--max-pages", "5")["pages"] == 5


def test_a_missing_secret_stops_only_its_own_source(site):
    write_seeds(
        f'[defaults]\ndelay = 0\n[[source]]\nname = "open"\nurl = "{manual(site)}"\n'
        f'[[source]]\nname = "closed"\nurl = "{site.url("/private/")}"\ncookies_env = "NOT_SET_ANYWHERE"\n'
    )
    assert "NOT_SET_ANYWHERE" in run("crawl", code=2).stdout
    assert len(stored()) == 4


def test_secrets_reach_the_site_and_nothing_else(site, home):
    start = manual(site)
    for path, body in list(site.routes.items()):
        site[path] = lambda seen, body=body: body if seen.headers["X-Key"] == "s3cr3t-key" else Reply(status=401)
    write_seeds(f'[[source]]\nname = "a"\nurl = "{start}"\ndelay = 0\nheaders_env = {{ X-Key = "KEY" }}\n')

    done = run("crawl", KEY="s3cr3t-key")

    assert len(stored()) == 4
    assert "s3cr3t" not in done.stdout + done.stderr
    assert not [file for file in home.rglob("*") if file.is_file() and b"s3cr3t" in file.read_bytes()]


def test_discover_shows_the_tree_and_stores_nothing(site, home):
    menu = '<nav><ul><li><a href="/m/">Home</a></li><li><a href="/m/a">Setup</a><ul><li><a href="/m/b">Linux</a></li>'
    for path in ("/m/", "/m/a", "/m/b", "/m/c"):
        site[path] = page(path).replace("<body>", f'<body>{menu}</ul></li><li><a href="/m/c">FAQ</a></li></ul></nav>')

    shown = run("discover", site.url("/m/b"), "--delay", "0", "--max-pages", "2").stdout

    assert f"Generator: generic\nVersion:   latest\nScope:     {site.url('/m/')}\n" in shown
    assert "Home  /m/\nSetup  /m/a\n  Linux  /m/b\nFAQ  /m/c\n" in shown.replace(site.origin, "")
    assert not home.exists()


def test_a_site_cannot_steer_the_terminal(site):
    site["/"] = page("Red \x1b[31m alert \x9b", '<p>See <a href="/\x1b[2J">this</a>.</p>')
    done = run("crawl", site.url(), "--delay", "0")
    assert not re.search("[\x1b\x9b]", done.stdout + done.stderr + ask("pages") + ask("changes"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_a_progress_bar(site):
    start = manual(site)
    site["/manual/p2.html"] = Reply(page("Slow"), delay=0.6)
    leader, follower = os.openpty()
    command = [SCRIPTS / "docspider", "crawl", start, "--name", "demo", "--delay", "0"]
    with subprocess.Popen(command, stderr=follower, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}):
        os.close(follower)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(leader, 4096):
                shown += chunk
    os.close(leader)
    assert "━" in shown.decode()
    assert re.search(r"demo .*\d/4", shown.decode())
