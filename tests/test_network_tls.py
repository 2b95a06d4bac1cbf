"""TLS, HTTP/2 and proxies, against nginx with a certificate authority made for the occasion."""

import base64
import contextlib
import datetime
import select
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from network_driver import drive, get, get_all, outcome, source

from docspider.middlewares.access import tls_context

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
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
        location /echo {{ return 200 "$server_protocol $host $request_uri $http_x_key"; }}
    }}
}}
"""


def certificate(name, key, signer, *extensions):
    now = datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(
        x509.Name.from_rfc4514_string("CN=Test CA"),
        x509.Name.from_rfc4514_string(f"CN={name}"),
        key.public_key(),
        x509.random_serial_number(),
        now - datetime.timedelta(1),
        now + datetime.timedelta(1),
    )
    builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    builder = builder.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
    for extension in extensions:
        builder = builder.add_extension(extension, True)
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        return one.getsockname()[1], two.getsockname()[1]


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    if not NGINX:
        pytest.skip("nginx is not installed")
    folder = tmp_path_factory.mktemp("nginx")
    ca, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    (folder / "ca.pem").write_bytes(certificate("Test CA", ca, ca, x509.BasicConstraints(True, None), signs))
    (folder / "site.pem").write_bytes(
        certificate("site", key, ca, x509.SubjectAlternativeName([x509.DNSName("docs.test")]))
    )
    (folder / "site.key").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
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


class Tunnel(socketserver.StreamRequestHandler):
    """A proxy that leads to loopback whatever the name."""

    def handle(self):
        head = "".join(iter(lambda: self.rfile.readline().decode().rstrip("\r\n") + "\n", "\n"))
        self.server.heads.append(head)
        if self.server.login not in head:
            self.wfile.write(b"HTTP/1.1 407 Login\r\nContent-Length: 0\r\n\r\n")
            return
        port = int(head.split()[1].rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.request, self.request: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.heads, server.login, server.daemon_threads = [], "", True
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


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
    monkeypatch.setattr("docspider.middlewares.access.sys", SimpleNamespace(platform=platform))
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
