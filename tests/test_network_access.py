import asyncio
import base64
import gzip
import subprocess
import sys
import zlib

import brotli
import pytest
from loopback import Reply, redirect
from network_driver import drive, get, get_all, outcome, scrapy_settings, source, stub_resolver

from docspider.errors import ConfigError, FetchError
from docspider.middlewares.guard import Guard
from docspider.middlewares.proxy_and_tls import check_access, proxy_for
from docspider.store import bodies

NAMES = {
    "docs.test": ["93.184.216.34"],
    "cdn.test": ["2606:2800:220:1::1"],
    "wiki.test": ["10.0.0.5"],
    "mixed.test": ["93.184.216.34", "192.168.1.1"],
    "link.test": ["169.254.7.7"],
}


def allowed(url, source_url, **options):
    """The guard's decision. Nothing is sent, not even a DNS query."""
    try:
        asyncio.run(Guard(stub_resolver(NAMES)).check(url, source_url, **options))
    except FetchError as error:
        assert error.cause == "forbidden_address"
        return False
    return True


@pytest.mark.parametrize(
    "host",
    [
        *("wiki.test", "mixed.test", "link.test", "127.0.0.1", "0.0.0.0", "172.16.0.1", "100.64.0.1", "224.0.0.1"),
        *("[::1]", "[::]", "[fd00::1]", "[fe80::1]", "[fec0::1]"),
        *("[::ffff:10.0.0.1]", "[::10.0.0.1]", "[64:ff9b::10.0.0.1]", "[2002:a00:1::]"),
    ],
)
@pytest.mark.parametrize("proxied", [False, True])
def test_a_public_source_never_reaches_a_private_address(host, proxied):
    assert not allowed(f"https://{host}/", "https://docs.test/", proxied=proxied)


@pytest.mark.parametrize(
    ("host", "own", "expected"),
    [
        ("cdn.test", "docs.test", True),
        ("[64:ff9b::93.184.216.34]", "docs.test", True),
        ("10.9.9.9", "wiki.test", True),
        ("docs.test", "127.0.0.1", True),
        ("link.test", "link.test", True),
        ("link.test", "wiki.test", False),
        ("wiki.test", "mixed.test", False),
        ("wiki.test", "unknown.test", False),
    ],
)
def test_only_a_private_source_reaches_private_addresses(host, own, expected):
    assert allowed(f"https://{host}/", f"https://{own}/") == expected


@pytest.mark.parametrize(
    ("listed", "url", "expected"),
    [
        ("", "https://wiki.test/", False),
        ("1", "http://127.0.0.1:8000/", False),
        ("1", "https://docs.test/", True),
        ("x, Wiki.test", "https://wiki.test:8443/", True),
        ("wiki.test:443", "https://wiki.test/", True),
        ("127.0.0.1:8000", "http://127.0.0.1:8001/", False),
        ("[::1]:8000", "http://[::1]:8000/", True),
    ],
)
def test_public_only_guards_the_sources_own_address_unless_it_is_listed(monkeypatch, listed, url, expected):
    monkeypatch.setenv("DOCSPIDER_PUBLIC_ONLY", listed)
    assert allowed(url, url) == expected


def test_a_refused_address_gets_no_request_not_even_for_robots_txt(site):
    names = {"docs.test": NAMES["docs.test"], "inside.test": ["127.0.0.1"]}
    link = site.url().replace("127.0.0.1", "inside.test")
    refusal = get(link, source("https://docs.test/", allow_http=True), settings={"names": names})
    assert refusal.cause == "forbidden_address"
    assert not site.requests


def test_connections_use_the_answer_that_was_checked(site):
    site["/"] = Reply("Home", headers={"Connection": "close"})
    url = site.url().replace("127.0.0.1", "wiki.test")
    names = {"wiki.test": ["127.0.0.1"]}

    async def job(client):
        await client.get(url, source(url, allow_http=True))
        names.clear()
        return await client.get(url, source(url, allow_http=True))

    assert drive(job, names=names).body == b"Home"


def test_plain_http_is_refused_off_loopback_and_after_https(site):
    assert "allow_http" in str(get("http://wiki.test/", source(site.url())))
    lenient = source(site.url(), allow_http=True)
    assert get(site.url(), lenient, trail=("https://docs.test/",)).cause == "forbidden_address"
    assert not site.requests


@pytest.mark.parametrize("url", ["file:///notes.txt", "data:,x", "ftp://docs.test/", "http://", "https://a b/", "x"])
def test_only_http_addresses_are_requested(site, url):
    assert get(url, source(site.url())).cause == "forbidden_address"


def test_an_unknown_name_and_a_closed_port_are_named(site):
    assert "unknown.test was not found" in str(get("https://unknown.test/"))
    site.__exit__()
    assert "refused the connection" in str(get(site.url()))


def test_credentials_go_to_the_sources_origin_only(site, other_site, monkeypatch):
    for name, value in {"KEY": "k3y\n", "JAR": "id=7; theme=dark", "LOGIN": "reader:pä:ss"}.items():
        monkeypatch.setenv(name, value)
    manual = source(site.url(), headers_env={"X-Key": "KEY"}, cookies_env="JAR", basic_auth_env="LOGIN")
    site["/robots.txt"] = redirect(other_site.url("/rules"))
    site["/"] = Reply(headers={"Set-Cookie": "session=1"})
    get_all([site.url(), other_site.url()], manual, at_once=1)

    def secrets(served):
        return {tuple(seen.headers[name] for name in ("X-Key", "Cookie", "Authorization")) for seen in served.requests}

    assert secrets(site) == {("k3y", "id=7; theme=dark", "Basic " + base64.b64encode("reader:pä:ss".encode()).decode())}
    assert secrets(other_site) == {(None, None, None)}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"url": "http://docs.test/"}, "allow_http"),
        ({"cookies_env": "UNSET_VARIABLE"}, "UNSET_VARIABLE .* not set"),
        ({"headers_env": {"X-Key": "TWO_LINES"}}, "line break"),
        ({"headers_env": {"X Key:": "PLAIN"}}, "header's name"),
        ({"headers_env": {"Authorization": "Bearer hush"}}, "name of an environment variable"),
        ({"basic_auth_env": "PLAIN"}, "user:password"),
        ({"user_agent": "a\r\nb"}, "line break"),
        ({"ca_file": "missing.pem"}, "missing.pem cannot be read"),
        ({"ca_file": __file__}, "PEM"),
        ({"proxy": "socks5://proxy.test"}, "HTTP proxy"),
        ({"proxy": "http://me:hush@proxy.test"}, "HTTPS_PROXY"),
        ({"http2": True}, r"\.\[http2\]"),
    ],
)
def test_unusable_access_settings_are_explained_without_their_secrets(monkeypatch, options, words):
    monkeypatch.setenv("TWO_LINES", "hush\r\nX-Other: 1")
    monkeypatch.setenv("PLAIN", "hush")
    monkeypatch.setitem(sys.modules, "h2", None)
    with pytest.raises(ConfigError, match=f"manual.*{words}") as raised:
        check_access(source(**{"url": "https://docs.test/"} | options))
    assert "hush" not in str(raised.value)


def test_checking_access_and_finding_a_browser_import_neither_scrapy_nor_playwright():
    code = "import sys, docspider.middlewares.proxy_and_tls, docspider.handlers.chromium; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scrapy", "playwright", "aiohttp"} & set(modules)


def test_the_environments_proxy_is_used_except_for_loopback_and_no_proxy(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", "wiki.test")
    proxies = [proxy_for(f"https://{host}", source("")) for host in ("docs.test", "wiki.test", "localhost")]
    assert proxies == ["http://proxy.test:3128", "", ""]


def test_a_download_carries_validators_and_sends_them_back(site):
    date = "Tue, 01 Dec 2026 10:00:00 GMT"
    site["/a%2Fb|c?q=%7e"] = Reply("Home", content_type="text/markdown", headers={"Last-Modified": date})
    url = site.url("/a%2Fb|c?q=%7e")
    first = get(url)
    assert (first.body, first.content_type, first.last_modified) == (b"Home", "text/markdown", date)
    again = get(url, etag=first.etag, last_modified=date, accept="text/markdown")
    assert (again.status, again.location) == (304, "")
    headers = site.requests[-1].headers
    assert (headers["If-Modified-Since"], headers["Accept"]) == (date, "text/markdown")
    assert headers["User-Agent"].startswith("docspider/")


@pytest.mark.parametrize(
    ("location", "path"),
    [("../b/#top", "/b/"), ("/caf\xc3\xa9 x", "/caf%C3%A9%20x"), ("/caf\xe9", "/caf%E9"), ("/#/start", "/#/start")],
)
def test_a_redirect_is_returned_with_an_absolute_location(site, location, path):
    site["/a/"] = redirect(location)
    assert get(site.url("/a/")).location == site.url(path)
    assert site.take_paths() == ["/robots.txt", "/a/"]


def test_odd_headers_do_not_cost_the_page(site):
    headers = {"ETag": '"\xff"', "Content-Security-Policy": "x" * 20_000} | {f"X-{n}": n for n in range(150)}
    site["/"] = Reply("Home", content_type="text/html; title=\xe9", etag=False, headers=headers)
    download = get(site.url())
    assert (download.body, download.etag, download.content_type[:9]) == (b"Home", "", "text/html")


PACKERS = [
    ("gzip", gzip.compress),
    ("gzip", lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", brotli.compress),
    ("zstd", bodies.compress),
]


def test_a_compressed_body_that_was_cut_short_is_a_failure_not_a_shorter_page(site):
    for number, (encoding, pack) in enumerate(PACKERS):
        packed = pack(str(list(range(9000))).encode())
        site[f"/{number}"] = Reply(packed[: len(packed) // 2], headers={"Content-Encoding": encoding})
    for answer in get_all(map(site.url, site.routes), source(site.url(), retries=0)):
        assert "cut short" in str(answer)


@pytest.mark.parametrize(("encoding", "pack"), [("identity", bytes), *PACKERS])
def test_the_size_limit_counts_decompressed_bytes_and_refuses_only_that_page(site, encoding, pack):
    for size in (100_000, 100_001):
        site[f"/{size}"] = Reply(pack(b"x" * size), headers={"Content-Encoding": encoding})
    large, fitting = get_all([site.url("/100001"), site.url("/100000")], source(site.url()), max_page_size=100_000)
    assert (large.cause, fitting.body) == ("too_large", b"x" * 100_000)
    assert site.take_paths().count("/100001") == 1


@pytest.mark.parametrize(
    "headers", [{"Content-Encoding": "gzip"}, {"Content-Encoding": "br"}, {"Content-Length": 99, "Connection": "close"}]
)
def test_a_damaged_body_is_a_failure_not_a_shorter_page(site, headers):
    site["/"] = Reply("Only the beginning", headers=headers)
    assert isinstance(get(site.url()), FetchError)


def test_scrapy_opens_no_listener_and_reads_no_files(site):
    async def job(client):
        await outcome(client.get(site.url(), source(site.url())))
        crawler = client.crawler
        return crawler.extensions.middlewares, crawler.engine.downloader.handlers._schemes

    extensions, schemes = drive(job)
    assert not {"TelnetConsole", "RemoteControl"} & {type(extension).__name__ for extension in extensions}
    assert set(schemes) == {"http", "https"}
    assert not scrapy_settings().getbool("COOKIES_ENABLED")
