import json
import shutil

import pytest
from commands import ask, crawl, found, let_hours_pass, manual, run, sql, stored, write_seeds
from loopback import Reply, page, redirect

LOGIN = '<html><title>Sign in</title><form method="post"><input name="user"><input type="password"></form></html>'
CHALLENGE = f"<html><title>Just a moment</title><p>Confirm you are a person</p><script>{'x=1;' * 5000}</script></html>"


def written(home):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in (home / "docs").rglob("*.*")}


def test_pages_cost_no_request_until_four_fifths_of_their_ttl_and_then_only_a_revalidation(site, home):
    start = manual(site)
    site["/manual/p1.html"] = Reply(page("No validators", '<p>A <a href="dead">dead link</a>.</p>'), etag=False)
    crawl(start)
    site.take_paths()
    files, revision = written(home), sql("SELECT revision FROM versions")

    let_hours_pass(19)
    assert crawl()["cached"] == 4
    assert not site.take_paths()

    let_hours_pass(0.3)
    assert crawl()["unchanged"] == 4
    assert sorted(seen.path for seen in site.requests if seen.status == 304) == [
        "/manual/",
        "/manual/p0.html",
        "/manual/p2.html",
    ]
    assert {name.partition(".")[2] for name, _ in written(home).items() - files.items()} == {"meta.json"}
    assert sql("SELECT revision FROM versions") == revision


def test_a_pattern_gives_pages_a_ttl_of_their_own(site):
    patterns = '{ "*/p0*" = "6h", "/p1" = "7d" }'
    write_seeds(f'[[source]]\nname = "a"\nurl = "{manual(site)}"\nttl_patterns = {patterns}\n')
    crawl()
    site.take_paths()

    let_hours_pass(5)
    crawl()
    assert site.take_paths() == ["/robots.txt", "/manual/p0.html"]
    let_hours_pass(24)
    assert crawl()["cached"] == 1
    assert "/manual/p1.html" not in site.take_paths()


def test_a_recrawl_adds_changes_and_removes_and_records_each(site, home):
    start = manual(site, 4)
    site["/manual/p0.html"] = page("Animals", '<p>The walrus. <a href="linked.html">More</a></p>')
    site["/manual/linked.html"] = page("Linked")
    crawl(start)
    sql("UPDATE changes SET at = at - 7200")
    site["/manual/p0.html"] = page("Animals", '<p>The heron. <a href="new.html">More</a></p>')
    site["/manual/new.html"] = site["/manual/moved.html"] = page("New")
    site["/manual/moved.html"] = page("Moved")
    site["/manual/p1.html"], site["/manual/p2.html"] = Reply(status=410), redirect("moved.html")
    site["/manual/kept.html"], site["/manual/p3.html"] = site.routes["/manual/p3.html"], redirect("kept.html", 302)

    let_hours_pass(24)
    crawl()

    changes = {(row["change"], row["url"].removeprefix(start)) for row in ask("changes", "--since", "1h", "--json")}
    assert changes == {
        *(("added", name) for name in ("new.html", "moved.html", "kept.html")),
        ("changed", "p0.html"),
        *(("removed", name) for name in ("p1.html", "p2.html", "p3.html", "linked.html")),
    }
    assert {path.stem for path in (home / "docs").rglob("*.md")} == {"index", "p0", "kept", "new", "moved"}
    assert len(list((home / "docs").rglob("*.json"))) == 5
    assert crawl("--force")["unchanged"] == 5
    assert (found("walrus"), found("linked"), found("heron")) == ([], [], [f"{start}p0.html"])
    assert "expected a duration" in ask("changes", "--since", "yesterday", code=2)


def test_pages_that_fail_in_any_way_keep_their_copies_and_those_behind_them(site):
    start = manual(site, 19)
    site["/manual/p0.html"] = page("Hub", '<p>Only <a href="behind.html">here</a>.</p>')
    site["/manual/behind.html"], site["/account"] = page("Behind"), LOGIN
    write_seeds(f'[[source]]\nname = "a"\nurl = "{start}"\ntimeout = 3\nretries = 0\n')
    crawl()
    before = stored()
    failures = [
        (Reply(delay=9), "within 3 s"),
        (Reply(status=403), "403"),
        (Reply(status=500), "500"),
        (redirect("/account?next=x", 302), "login required"),
        (redirect("https://sso.example.invalid/login", 302), "login required"),
        (redirect("https://parked.example.invalid/", 302), "redirects away"),
        (LOGIN, "login required"),
        (CHALLENGE, "blocked"),
        ("", "no content"),
        (page("503 Service Unavailable"), "only a notice"),
        (page("Un instant", "<p>Nous revenons.</p>"), "only a notice"),
        (page("Un instant", "<p>Nous revenons.</p>"), "only a notice"),
        (redirect("/manual/", 302), "for the time being"),
    ]
    for number, (reply, _) in enumerate(failures):
        site[f"/manual/p{number}.html"] = reply

    report = crawl("--refresh", code=1)

    assert stored() == before
    assert report["kept"] == len(failures)
    reasons = {row["url"]: row["reason"] for row in report["failed"]}
    for number, (_, cause) in enumerate(failures):
        assert cause in reasons[f"{start}p{number}.html"]
    assert "ALERT fetch_success" in ask("status", "--check", code=1)

    site["/manual/p0.html"] = Reply(status=500)
    report = crawl("--refresh", "--allow-removals", code=1)
    assert {row["url"] for row in report["failed"]} == {f"{start}p{number}.html" for number in (0, 1, 2, 3, 4, 6, 7)}
    assert f"{start}behind.html" in stored()


def test_repeated_refreshes_of_a_site_that_is_down_lose_nothing(site):
    crawl(manual(site))
    before, working = stored(), site.routes
    outages = [
        (Reply(status=503), "503"),
        (Reply(status=404), "404"),
        (LOGIN, "login required"),
        (page("Maintenance", "<p>We will be back soon.</p>"), "no longer links"),
        (lambda seen: page("Pause", menu=["a", "b"]) if "/x/" in seen.path else redirect("/x/", 302), "leads to"),
        *[(page("Un instant", "<p>Nous revenons.</p>", ["./", "p0.html", "p1.html", "p2.html"]), "only a notice")] * 2,
    ]

    for reply, cause in outages:
        site.routes, site.fallback = {"/robots.txt": ""}, reply
        assert cause in json.dumps(crawl("--refresh", code=1))
        assert stored() == before

    assert found("word2x")
    site.routes, site.fallback = working, Reply(status=404)
    assert crawl("--refresh")["unchanged"] == 4


@pytest.mark.parametrize("how", ["404", "unlinked"])
def test_a_mass_removal_needs_permission(site, how):
    start = manual(site, 20)
    crawl(start)
    for number in range(9, 20):
        del site[f"/manual/p{number}.html"]
    if how == "unlinked":
        manual(site, 9)

    assert "11 of 21 pages seem to be gone" in crawl("--refresh", code=1)["error"]
    assert len(stored()) == 21
    assert crawl("--refresh", "--allow-removals")["removed"] == 11


def test_a_page_stays_while_the_sitemap_that_lists_it_fails(site):
    start = manual(site)
    site["/manual/legacy"] = page("Legacy")
    site["/robots.txt"], site["/map.txt"] = f"Sitemap: {site.url('/map.txt')}", f"{start}legacy\n"
    assert crawl(start)["pages"] == 5

    for site["/map.txt"], site["/robots.txt"] in ((Reply(status=403), ""), (LOGIN, Reply(status=403))):
        assert crawl("--refresh")["pages"] == 5

    site["/map.txt"], site["/manual/legacy"] = f"{start}\n", Reply(status=410)
    assert crawl("--refresh")["removed"] == 1
    assert not found("legacy")


def test_a_refused_menu_file_costs_no_route_and_one_failing_route_among_many_is_no_failed_crawl(site):
    site["/"] = '<div id="app"></div><script>window.$docsify = {loadSidebar: true}</script><script src="docsify.js">'
    site["/README.md"] = "# Home\n\nSee [the first](p0.md).\n"
    site["/_sidebar.md"] = "".join(f"- [Topic {number}](p{number}.md)\n" for number in range(25))
    for number in range(25):
        site[f"/p{number}.md"] = f"# Topic {number}\n\nThe word{number}x.\n" if number < 24 else Reply(status=401)
    assert crawl(site.url())["pages"] == 25

    site["/_sidebar.md"] = Reply(status=403)

    assert "_sidebar.md, which it needs, gives HTTP 403" in crawl("--refresh", code=1)["failed"][0]["reason"]
    assert len(stored()) == 25


def test_new_selectors_and_patterns_apply_to_stored_pages_without_downloading_them(site):
    start = manual(site)
    site["/manual/p1.html"] = page("Promo", '<p>Real text.</p><p class="sale">Buy now.</p>')
    table = f'[[source]]\nname = "a"\nurl = "{start}"\n'
    write_seeds(table)
    crawl()
    site.take_paths()

    write_seeds(table + 'selectors = { remove = ".sale" }\ninclude = ["*.html"]\n')
    assert crawl(f"{start}p2.html")["removed"] == 1

    assert "/manual/" not in stored(site)
    assert "Buy now" not in stored(site)["/manual/p1.html"]
    assert "/manual/p1.html" not in site.take_paths()


def test_a_crawl_brings_back_deleted_files_and_fills_a_new_docs_folder(site, home, tmp_path):
    crawl(manual(site))
    before = stored()
    shutil.rmtree(home / "docs")
    write_seeds('[settings]\ndocs_dir = ".claude/docs"\n')

    crawl()

    assert stored() == before
    assert ask("pages", "--json")[0]["path"].startswith(str(tmp_path / "cwd" / ".claude" / "docs"))


def versioned(site, *names):
    site["/docs/versions.json"] = json.dumps([{"version": name, "title": name, "aliases": []} for name in names])
    for name in names:
        manual(site, 2, f"/docs/{name}/")
    return site.url(f"/docs/{names[0]}/")


def versions_stored():
    return sorted({row["version"] for row in ask("pages", "--json")})


def test_versions_are_detected_selected_and_bounded(site):
    start = versioned(site, "1.9", "1.10", "1.8")
    assert crawl(start, "--name", "lib")["version"] == "1.9"

    write_seeds(f'[[source]]\nname = "lib"\nurl = "{start}"\ndelay = 0\nversions = ["1.8", "1.9"]\n')
    run("crawl")
    assert versions_stored() == ["1.8", "1.9"]

    write_seeds(f'[[source]]\nname = "lib"\nurl = "{start}"\ndelay = 0\nversions = "latest"\nmax_versions = 2\n')
    assert "Version 1.8 was removed" in run("crawl").stdout
    assert versions_stored() == ["1.10", "1.9"]


def test_another_version_of_a_known_manual_joins_its_source(site):
    versioned(site, "1.0", "2.0")
    reports = [crawl(site.url(path)) for path in ("/docs/1.0/", "/docs/2.0/p1.html")]
    assert [(report["source"], report["version"]) for report in reports] == [("localhost", "1.0"), ("localhost", "2.0")]


def test_a_version_outlasts_its_label_and_a_new_one_is_noticed_even_after_a_fetch(site):
    def serve(version):
        manual(site, 2)
        for path, body in list(site.routes.items()):
            meta = f'<meta name="generator" content="Docusaurus"><meta name="docusaurus_version" content="{version}">'
            site[path] = body.replace("<title>", f"{meta}<title>")
        return site.url("/manual/")

    start = serve("1.0")
    assert crawl(start)["version"] == "1.0"
    serve("")
    assert crawl("--refresh")["version"] == "1.0"
    serve("2.0")
    run("fetch", start, "--refresh")
    assert crawl("--refresh")["version"] == "2.0"


def test_two_doc_sets_never_share_a_version(site):
    tables = {"one/1.0": "", "two": 'version = "1.0"\n'}
    addresses = {folder: manual(site, 1, f"/{folder}/") for folder in tables}
    write_seeds("".join(f'[[source]]\nname = "a"\nurl = "{addresses[f]}"\n{rest}' for f, rest in tables.items()))

    assert "holds another doc set" in run("crawl", "--delay", "0", code=2).stdout
    write_seeds("")
    assert "Choose another --name" in crawl(addresses["two"], "--name", "a", "--version", "1.0", code=2)["error"]
    assert "another doc set" in run("load-dir", ".", "--name", "a", "--version", "1.0", code=2).stdout
    assert set(stored(site)) == {"/one/1.0/", "/one/1.0/p0.html"}


def test_a_remembered_source_keeps_following_the_latest_version(site):
    start = versioned(site, "1.0", "2.0")
    assert crawl(start, "--versions", "latest")["version"] == "2.0"

    versioned(site, "1.0", "2.0", "3.0")
    assert crawl("--refresh")["version"] == "3.0"
    versioned(site, "1.0", "2.0", "3.0", "4.0")
    assert crawl("--refresh")["version"] == "4.0"
    site.take_paths()
    assert crawl()["cached"] == 3
    assert not site.take_paths()
