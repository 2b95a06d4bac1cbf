"""What tests with real servers share: ports, certificates and a proxy."""

import contextlib
import datetime
import select
import shutil
import socket
import socketserver
import threading

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


def _certificate(name, key, signer, *extensions):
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


def write_certificates(folder, host):
    """`ca.pem`, and the `site.pem` and `site.key` that it vouches for."""
    ca, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    names = x509.SubjectAlternativeName([x509.DNSName(host)])
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / "ca.pem").write_bytes(_certificate("Test CA", ca, ca, x509.BasicConstraints(True, None), signs))
    (folder / "site.pem").write_bytes(_certificate("site", key, ca, names))
    (folder / "site.key").write_bytes(key.private_bytes(*pem))


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        return one.getsockname()[1], two.getsockname()[1]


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


@contextlib.contextmanager
def tunnel():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.heads, server.login, server.daemon_threads = [], "", True
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
