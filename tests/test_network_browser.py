import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from loopback import Reply, page, redirect

from docspider.handlers.chromium import find_browser

needs_browser = pytest.mark.skipif(not find_browser(), reason="no Chromium, Chrome or Edge is installed")
PROSE = "A sentence that is long enough to count as the text of a page."
FILL = f"document.querySelector('main').textContent = '{PROSE}';"


class Crawl:
    def __init__(self, **settings):
        command = [sys.executable, Path(__file__).with_name("network_render.py"), json.dumps(settings)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = psutil.Popen(command, **pipes, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        children = self.process.children(recursive=True)
        _, errors = self.process.communicate(timeout=30)
        assert (self.process.returncode, errors) == (0, "")
        assert not survivors(children)

    def send(self, address, *, render=True, **source):
        order = {"url": address, "render": render, "source": {"url": address} | source}
        print(json.dumps(order), file=self.process.stdin, flush=True)

    def get(self, address, **options):
        self.send(address, **options)
        return SimpleNamespace(**json.loads(self.process.stdout.readline() or self.process.stderr.read()))


def survivors(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    end = time.monotonic() + 20
    while (processes := list(filter(alive, processes))) and time.monotonic() < end:
        time.sleep(0.05)
    return processes


def app(script, markup="<main></main>"):
    return f"<!doctype html><title>App</title><body>{markup}<script>{script}</script>"


def shown(download):
    assert download.error is None
    return download.body.partition("<script>")[0]


@pytest.fixture(scope="module")
def crawl():
    """One browser for most tests, in an event loop of its own as on Windows."""
    if not find_browser():
        pytest.skip("no Chromium, Chrome or Edge is installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MANUAL_KEY", "s3cret")
        with Crawl(own_loop=True) as running:
            yield running


def test_hash_routes_render_separately_from_one_download_of_the_shell_and_its_script(crawl, site):
    site["/"] = "<main></main><img src=logo.png><link rel=stylesheet href=a.css><script src=app.js></script>"
    site["/app.js"] = """fetch(location.hash.slice(1) + '.txt').then(answer => answer.text())
        .then(text => setTimeout(() => document.querySelector('main').textContent = text + ' →', 300))"""
    site["/setup.txt"], site["/faq.txt"] = f"Setup λ. {PROSE}", f"Questions. {PROSE}"
    crawl.get(site.url("/"), render=False)
    setup, faq = crawl.get(site.url("/#/setup")), crawl.get(site.url("/#/faq"))
    assert f"Setup λ. {PROSE} →" in shown(setup)
    assert "Questions." in shown(faq)
    assert (faq.url, faq.rendered, faq.protocol, faq.etag) == (site.url("/#/faq"), True, "browser", "")
    assert site.take_paths() == ["/robots.txt", "/", "/app.js", "/setup.txt", "/faq.txt"]


def test_collapsed_menus_open_without_changing_the_content(crawl, site):
    site["/lazy.txt"] = "<li><a href=/lazy>Lazy</a>"
    site["/"] = app(
        """const branch = name => `<li><button aria-expanded=false data-name=${name}>${name}</button><ul></ul>`;
        tree.innerHTML = branch('a') + branch('b');
        tree.onclick = ({target}) => {  // an accordion, whose clicks also replace the content
            const name = target.dataset.name, item = target.parentElement;
            for (const sibling of item.parentElement.children) sibling.querySelector('ul')?.replaceChildren();
            item.lastChild.innerHTML = `<li><a href=/${name}>${name}</a>` + (name.length < 3 ? branch(name + 'x') : '');
            history.pushState(0, '', '/' + name);
            document.querySelector('main').textContent = 'Elsewhere';
        };
        more.ontoggle = async () => more.lastChild.innerHTML = await (await fetch('/lazy.txt')).text();""",
        f"""<nav><ul id=tree></ul><details id=more><summary>More</summary><ul></ul></details><ul><li>
        <span class=arrow onclick="this.outerHTML = '<ul><li><a href=/bare>Bare</a></ul>'"></span></ul></nav>
        <main>{PROSE}</main>""",
    )
    download = crawl.get(site.url("/"))
    for name in ("a", "ax", "axx", "b", "bx", "bxx", "lazy", "bare"):
        assert f'href="/{name}"' in shown(download)
    assert f"<main>{PROSE}</main>" in shown(download)
    assert download.url == site.url("/")


def test_credentials_reach_only_the_sources_origin_and_the_browser_contacts_nothing_itself(crawl, site, other_site):
    there = other_site.origin
    site["/away.js"], site["/own.js"], site["/back.js"] = redirect(f"{there}/moved.js"), "", ""
    other_site["/moved.js"], other_site["/bounce.js"] = FILL, redirect(site.url("/back.js"))
    site["/"] = app(
        f"""new WebSocket('ws{there[4:]}/socket'); new EventSource('{there}/events'); open('{there}/popup');
        navigator.sendBeacon('{there}/beacon', 'x'); fetch('{there}/post', {{method: 'POST'}});""",
        f"""<main></main><iframe src={there}/frame></iframe><img src={there}/pixel><link rel=prefetch href={there}/next>
        <script src=/own.js></script><script src=/away.js></script><script src={there}/bounce.js></script>""",
    )
    download = crawl.get(site.url("/"), headers_env={"X-Key": "MANUAL_KEY"}, user_agent="reader/1")
    assert PROSE in shown(download)
    assert {seen.path for seen in site.requests if seen.headers["X-Key"]} == {"/robots.txt", "/", "/own.js", "/away.js"}
    assert {(seen.headers["X-Key"], seen.headers["User-Agent"]) for seen in other_site.requests} == {(None, "reader/1")}
    assert sorted(other_site.take_paths()) == ["/bounce.js", "/moved.js"]


def test_redirects_by_header_or_script_are_handed_back_not_followed(crawl, site, other_site):
    site["/header"] = redirect("/next")
    site["/script"] = app(f"location.replace('{other_site.origin}/app/#/start')")
    assert crawl.get(site.url("/header")).location == site.url("/next")
    assert crawl.get(site.url("/script")).location == other_site.url("/app/#/start")
    assert "/next" not in site.take_paths()
    assert not other_site.requests


def test_a_page_left_empty_by_a_failed_download_is_an_error(crawl, site):
    site["/text"] = Reply(status=503)
    site["/"] = app("fetch('/text?key=hush').then(() => document.querySelector('main').textContent = 'Not found')")
    error = crawl.get(site.url("/"), timeout=4).error
    assert f"{site.url('/text')}: HTTP 503" in error


@pytest.mark.parametrize(("path", "fails"), [("/menu.json", True), ("/api/likes", False)])
def test_a_page_with_text_fails_without_its_own_files_but_not_without_a_service(crawl, site, path, fails):
    site[path], site["/"] = Reply(status=503), app(f"{FILL} fetch('{path}')")
    assert bool(crawl.get(site.url("/")).error) == fails


@pytest.mark.parametrize("script", ["fetch('/never')", "while (true);"])
def test_a_page_that_never_finishes_times_out_and_the_next_one_renders(crawl, site, script):
    site["/never"], site["/stuck"], site["/"] = Reply(delay=10), app(script), app(FILL)
    assert crawl.get(site.url("/stuck"), timeout=0.7).cause == "timeout"
    assert PROSE in shown(crawl.get(site.url("/")))


def test_old_encodings_shadow_trees_and_dialogs_come_out_as_plain_utf8(crawl, site):
    script = "alert('hello'); host.attachShadow({mode: 'open'}).innerHTML = '<h1>Shadow</h1><slot></slot>'"
    markup = app(script, f"<meta charset=windows-1252><div id=host>Café. {PROSE}</div>")
    site["/"] = markup.encode("cp1252")
    body = shown(crawl.get(site.url("/")))
    assert "<h1>Shadow</h1><slot>Café." in body
    assert "1252" not in body


@needs_browser
def test_a_greedy_page_is_stopped_and_no_browser_outlives_a_killed_crawl(site):
    site["/greedy"] = app("const kept = []; setInterval(() => kept.push(new Uint8Array(4e7).fill(1)), 20)")
    site["/"] = app(FILL)
    crawl = Crawl(browser_memory=400 << 20)
    try:
        assert "raise browser_memory" in crawl.get(site.url("/greedy"), retries=0).error
        worn = crawl.process.children()[0].children()
        assert PROSE in shown(crawl.get(site.url("/")))
        assert not survivors(worn)
        children = crawl.process.children(recursive=True)
    finally:
        crawl.process.kill()
        crawl.process.communicate()
    assert len(children) > 2
    assert not survivors(children)


def test_a_static_site_loads_no_playwright_and_a_missing_browser_gets_advice(site):
    site["/"] = page("Home")
    with Crawl(browser="no-such-browser") as crawl:
        assert crawl.get(site.url("/"), render=False).modules == []
        failure = crawl.get(site.url("/"))
        assert not crawl.process.children()
    assert failure.cause == "browser"
    assert "no-such-browser" in failure.error
    assert "playwright install chromium" in failure.error


def test_a_program_that_is_no_browser_fails_with_advice(site):
    site["/"] = app(FILL)
    with Crawl(browser=sys.executable) as crawl:
        assert "did not start" in crawl.get(site.url("/")).error


@pytest.mark.parametrize("driver", ["missing", shutil.which("false") or "absent"], ids=["missing", "ends at once"])
def test_a_driver_that_cannot_start_fails_with_advice_and_no_traceback(site, monkeypatch, driver):
    monkeypatch.setenv("PLAYWRIGHT_NODEJS_PATH", driver)
    site["/"] = app(FILL)
    with Crawl(browser=sys.executable, own_loop=driver == "missing") as crawl:
        assert ["driver did not start" in crawl.get(site.url("/")).error for _ in range(2)] == [True, True]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is not a Windows program")
def test_a_browser_that_playwright_downloaded_is_found(tmp_path, monkeypatch):
    program = tmp_path / "chromium-1200/chrome-linux64/chrome"
    program.parent.mkdir(parents=True)
    program.touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    assert find_browser(str(program)) == program
    assert find_browser() == program or sys.platform == "darwin"
