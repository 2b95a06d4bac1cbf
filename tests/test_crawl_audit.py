"""A crawl compares itself with what the site says, and mends or reports what is missing."""

import json
import zlib

from commands import ask, crawl, manual, stored
from inprocess import Store
from loopback import Reply, page

STYLE = '<link rel="stylesheet" href="/other.css"></head>'


def links(paths):
    return "".join(f'<p>There is more about this topic in <a href="{path}">{path}</a>.</p>' for path in paths)


def test_a_sibling_folder_of_the_same_site_is_added_and_another_sites_is_reported_with_its_flag(site):
    commands = [f"/k/run/{name}.html" for name in "abcdefgh"]
    settings, api = ([f"/k/{folder}/{name}.html" for name in "abc"] for folder in ("set", "javadoc"))
    for path in commands:
        site[path] = page(path, links([*commands, *settings, *api]))
    for path in settings:
        site[path] = page(path)
    for path in api:
        site[path] = page(path).replace("</head>", STYLE)

    report = crawl(site.url(commands[0]), "--name", "k")

    assert set(stored(site)) == {*commands, *settings}
    flags = "--scope /k/run/ --scope /k/set/ --scope /k/javadoc/"
    assert [doubt.endswith(flags) for doubt in report["doubts"]] == [True]
    assert flags in ask("status")
    site.take_paths()
    assert (crawl("k")["doubts"], site.take_paths()) == (report["doubts"], [])
    assert crawl("k", "--force")["removed"] == 0
    assert crawl(site.url(commands[0]), *flags.split())["doubts"] == []
    assert set(stored(site)) == {*commands, *settings, *api}


def test_a_refresh_notices_a_changed_contents_file_and_a_failing_guess_costs_nothing(site):
    def contents(*names):
        return json.dumps([{"title": name, "url": f"{name}.html"} for name in names])

    for name in "abcd":
        site[f"/help/{name}.html"] = page(name) + '<script src="toc.js"></script><script src="broken.js"></script>'
    site["/help/toc.js"], site["/help/broken.js"] = contents(*"abc"), Reply(status=401)
    assert crawl(site.url("/help/a.html"), "--name", "k")["pages"] == 3

    site["/help/toc.js"] = contents(*"abcd")
    report = crawl("k", "--refresh")

    assert (report["added"], report["doubts"]) == (1, [])


def test_variants_compilations_and_indexes_are_left_out_and_a_page_named_like_a_file_is_not(site):
    menu = ["/m/", "/m/a.html", "/m/b.html", "/m/List.map"]
    texts = {path: f"<p>This long sentence is about the topic called {'x' * len(path)}{path[3:]}.</p>" for path in menu}
    canonical = '<link rel="canonical" href="/m/a.html"></head>'  # on every page, by mistake
    for path in menu[1:]:
        site[path] = page(path, texts[path], menu).replace("</head>", canonical)
    site["/m/"] = page("Home", links(["/m/a.html?from=home", "/m/all.html", "/m/members.html"]), menu)
    site["/m/a.html?from=home"] = page(menu[1], f"{texts[menu[1]]}<p>Hi!</p>", menu).replace("</head>", canonical)
    site["/m/all.html"] = page("All", "".join(f"<h2>{path}</h2>{texts[path]}" for path in menu[1:]))
    site["/m/members.html"] = page("All members", '<ul><li><a href="a.html#x">x</a>()</li></ul>')

    report = crawl(site.url("/m/"))

    assert set(stored(site)) == set(menu)
    assert (report["added"], report["removed"], report["doubts"]) == (4, 0, [])
    assert report["skipped"]["generated index"]["urls"] == [site.url("/m/members.html")]


def test_a_menu_that_leads_nowhere_and_a_lone_page_are_reported(site):
    start = manual(site, 6)
    for number in range(3):
        del site[f"/manual/p{number}.html"]
    site["/help/topics/a.html"] = page("Alone")

    assert "3 of 7 menu entries lead to no page" in crawl(start)["doubts"][0]
    assert crawl(site.url("/help/topics/a.html"))["doubts"][0].endswith("--render always or --scope /help/")


def test_a_first_crawl_that_stores_nothing_fails(site):
    site["/help/"] = '<html><title>Help</title><body><a href="#top">Top</a><iframe name="topic"></iframe></body></html>'
    assert "No page with any text" in crawl(site.url("/help/"), code=1)["error"]


def test_a_frameset_gives_its_menus_pages_and_none_of_its_own_parts(site):
    frames = "".join(f'<frame src="{name}.html">' for name in ("banner", "left", "a"))
    site["/help/"] = f"<html><frameset>{frames}</frameset></html>"
    site["/help/banner.html"] = "<html><body><b>Kettle help</b></body></html>"
    site["/help/left.html"] = "".join(f'<p><a href="{to}" target="main">On {to}</a></p>' for to in ("a.html", "b", "c"))
    for name in "abc":  # the menu names two of them as a host that adds the suffix would take them
        site[f"/help/{name}.html"] = page(name)

    assert crawl(site.url("/help/"))["doubts"] == []
    assert set(stored(site)) == {"/help/a.html", "/help/b.html", "/help/c.html"}


def test_a_small_plain_site_and_a_few_broken_menu_entries_raise_no_doubt(site):
    site["/tiny/"], site["/tiny/a.html"] = page("Home", links(["a.html"])), page("A")
    start = manual(site, 9)
    for number in range(3):
        del site[f"/manual/p{number}.html"]

    assert crawl(site.url("/tiny/"))["doubts"] == crawl(start)["doubts"] == []


def test_a_much_cited_folder_beside_docs_is_reported_though_its_first_link_is_dead(site):
    guide, reference = ([f"/{folder}/{folder}{name}.html" for name in "abcd"] for folder in ("docs", "reference"))
    for path in guide:
        site[path] = page(path, links(reference), guide)
    for path in reference[1:]:
        site[path] = page(path)

    assert crawl(site.url(guide[0]))["doubts"][0].endswith("--scope /docs/ --scope /reference/")


def test_a_shells_data_is_read_under_any_name_and_doubted_if_it_is_not_understood(site):
    for folder, data in (("read", [{"title": name * 2, "url": f"{name}.html"} for name in "abcdef"]), ("odd", [1, 2])):
        site[f"/{folder}/"] = '<html><script src="app.js"></script><body><iframe src="a.html"></iframe></body></html>'
        site[f"/{folder}/app.js"], site[f"/{folder}/book.json"] = "fetch('book.json')", json.dumps(data)
        for name in "abcdef":
            site[f"/{folder}/{name}.html"] = page(name, links(f"{other}.html" for other in "bcd"))

    assert crawl(site.url("/read/"), "--render", "never")["pages"] == 6
    assert "No menu and only 4 pages" in crawl(site.url("/odd/"), "--render", "never")["doubts"][0]


def test_an_inventory_adds_its_pages_under_an_unknown_theme_and_a_folder_of_downloads_raises_no_doubt(site):
    start, scripts = manual(site, 3), [f"/scripts/{name}.ktl" for name in "abc"]
    site["/manual/objects.inv"] = Reply(
        b"# Sphinx inventory version 2\n#\n#\n#\n" + zlib.compress(b"lone std:doc -1 lone.html Lone\n")
    )
    site["/manual/"] = site.routes["/manual/"] + '<a class="headerlink" href="#top"></a>'
    site["/manual/lone.html"] = page("Lone")
    for name in "abc":
        site[f"/k/{name}.html"] = page(name, links(scripts), [f"/k/{other}.html" for other in "abc"])
        site[f"/scripts/{name}.ktl"] = Reply("boil", content_type="text/plain")

    crawl(start)
    assert "/manual/lone.html" in stored(site)
    assert crawl(site.url("/k/a.html"))["doubts"] == []


def test_contents_files_that_name_ever_more_files_share_one_budget(site, monkeypatch, tmp_path):
    monkeypatch.setattr("docspider.crawling.assembler.MOST_ATTACHMENTS", 10)
    site["/help/"] = page("Home") + '<script src="toc0.js"></script>'
    for n in range(60):
        site[f"/help/toc{n}.js"] = json.dumps([{"title": "More", "src": f"toc{3 * n + i}.js"} for i in (1, 2, 3)])

    assert "only 10 files" in Store(tmp_path, site.url("/help/")).crawl().warnings[0]
    assert len({path for path in site.take_paths() if path.endswith(".js")}) <= 10
