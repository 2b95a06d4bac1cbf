"""TLS, HTTP/2 and proxies, against nginx with a certificate authority made for the occasion."""

import base64
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from network_driver import drive, get, get_all, outcome, source
from servers import NGINX, free_ports, tunnel, write_certificates

from docspider.middlewares.proxy_and_tls import tls_context

NAMES = {"names": {"docs.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]}}
both_protocols = pytest.mark.parametrize("http2", [False, True])
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; root .; gzip on; gzip_types *; keepalive_requests 20;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    ssl_certificate site.pem; ssl_certificate_key site.key;
    server {{
        listen 127.0.0.1:{0} ssl http2; listen 127.0.0.1:{1} ssl;
        location /plain {{ return 301 http://$http_host/echo; }}
        location /echo {{ return 200 "$server_protocol $host $request_uri $http_x_key"; }}
    }}
}}
"""


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    if not NGINX:
        pytest.skip("nginx is not installed")
    folder = tmp_path_factory.mktemp("nginx")
    write_certificates(folder, "docs.test")
    (folder / "large.html").write_bytes(b"x" * 3_000_000)
    ports = free_ports()
    (folder / "nginx.conf").write_text(CONFIG.format(*ports), encoding="utf-8")
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf"]) as server:
        while not (folder / "nginx.pid").exists():
            assert server.poll() is None
            time.sleep(0.01)
        h2, h1 = (f"https://docs.test:{port}" for port in ports)
        yield SimpleNamespace(h2=h2, h1=h1, ca=str(folder / "ca.pem"))
        server.terminate()


@pytest.fixture
def proxy():
    with tunnel() as server:
        yield server


@both_protocols
def test_a_private_ca_is_trusted_only_by_the_source_that_names_it_and_only_for_its_host(nginx, http2):
    url = f"{nginx.h2}/echo"
    trusting, wary = source(url, ca_file=nginx.ca, http2=http2), source(url, name="wary", http2=http2)

    async def job(client):
        cases = [(url, wary), (url, trusting), (url, wary), (url.replace("docs.", "other."), trusting)]
        return [await outcome(client.get(*case)) for case in cases]

    before, trusted, after, misnamed = drive(job, **NAMES)
    assert trusted.status == 200
    assert before.cause == after.cause == misnamed.cause == "tls"
    assert "ca_file" in str(before)
    assert "mismatch" in str(misnamed)


@pytest.mark.parametrize("platform", ["linux", "darwin"], ids=["openssl", "truststore"])
@pytest.mark.skipif(sys.platform != "linux", reason="a test can choose the system's store only on Linux")
def test_the_systems_store_is_trusted(nginx, monkeypatch, platform):
    monkeypatch.setenv("SSL_CERT_FILE", nginx.ca)
    monkeypatch.setattr("docspider.middlewares.proxy_and_tls.sys", SimpleNamespace(platform=platform))
    tls_context.cache_clear()
    try:
        assert get(f"{nginx.h1}/echo", settings=NAMES).status == 200
    finally:
        tls_context.cache_clear()


@pytest.mark.parametrize(
    ("http2", "server", "protocol"), [(1, "h2", "h2"), (1, "h1", "http/1.1"), (0, "h2", "http/1.1")]
)
def test_http2_is_used_where_asked_for_and_offered_also_past_a_connections_end(nginx, http2, server, protocol):
    origin = getattr(nginx, server)
    paths = [f"/echo/a%2Fb?n={number}" for number in range(50)]
    downloads = get_all([origin + path for path in paths], source(origin, ca_file=nginx.ca, http2=http2), **NAMES)
    assert {download.protocol for download in downloads} == {protocol}
    version = "HTTP/2.0" if protocol == "h2" else "HTTP/1.1"
    assert [download.body.decode() for download in downloads] == [f"{version} docs.test {path} " for path in paths]


def test_a_request_that_meets_goaway_is_sent_again_without_a_retry(nginx):
    manual = source(nginx.h2, ca_file=nginx.ca, http2=True, retries=0)
    downloads = get_all([f"{nginx.h2}/echo?n={number}" for number in range(100)], manual, **NAMES)
    assert {getattr(download, "status", download) for download in downloads} == {200}


def test_plain_links_and_redirects_of_an_https_site_are_followed_over_https(nginx):
    manual = source(nginx.h1, ca_file=nginx.ca)
    assert get(f"{nginx.h1}/plain".replace("https", "http"), manual, settings=NAMES).location == f"{nginx.h1}/echo"


def test_http2_has_the_same_size_limit(nginx):
    addresses = [f"{nginx.h2}/large.html", f"{nginx.h2}/echo"]
    manual = source(nginx.h2, ca_file=nginx.ca, http2=True)
    large, small = get_all(addresses, manual, at_once=1, max_page_size=1_000_000, **NAMES)
    assert (large.cause, small.status) == ("too_large", 200)


@both_protocols
def test_https_to_a_plain_port_is_a_tls_failure(site, http2):
    url = site.url().replace("http:", "https:")
    assert get(url, source(url, http2=http2, timeout=0.5)).cause == "tls"


@both_protocols
def test_a_proxy_tunnels_to_names_that_only_it_knows_and_sees_no_credentials(nginx, proxy, monkeypatch, http2):
    monkeypatch.setenv("KEY", "hush")
    manual = source(nginx.h2, ca_file=nginx.ca, http2=http2, proxy=proxy.address, headers_env={"X-Key": "KEY"})
    assert get(f"{nginx.h2}/echo", manual).body.endswith(b"docs.test /echo hush")
    assert proxy.heads[0].startswith("CONNECT docs.test:")
    assert "hush" not in "".join(proxy.heads)


@both_protocols
def test_a_proxys_login_comes_from_the_environment_and_stays_out_of_errors(nginx, proxy, monkeypatch, http2):
    proxy.login = base64.b64encode(b"me:hush").decode()
    manual = source(nginx.h2, ca_file=nginx.ca, http2=http2)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("https_proxy", f"http://me:hush@{proxy.address}")
    assert get(f"{nginx.h2}/echo", manual).status == 200
    proxy.login = "another"
    error = str(get(f"{nginx.h2}/echo", manual))
    assert "proxy" in error
    assert "hush" not in error
