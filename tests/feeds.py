"""nginx with nchan on loopback, offering one channel by different sets of transports, and a running `watch`."""

import contextlib
import json
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

import pytest
from commands import start
from servers import NGINX, free_ports, write_certificates

NCHAN = Path("/usr/lib/nginx/modules/ngx_nchan_module.so")
CONFIG = """
load_module {module}; daemon off; pid nginx.pid; error_log error.log; worker_processes 1; events {{}}
http {{
    log_format seen '$uri|$status|$http_last_event_id|$http_if_modified_since|$http_x_key'; access_log seen.log seen;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{0}; listen 127.0.0.1:{1} ssl http2;
        ssl_certificate site.pem; ssl_certificate_key site.key;
        add_header Alt-Svc 'h2=":443", h3=":443"; ma=60' always;
        nchan_channel_id docs;
        location /publish {{ nchan_publisher; }}
        location /websocket {{ nchan_subscriber; }}
        location /sse {{ nchan_subscriber eventsource longpoll; }}
        location /polling {{ nchan_subscriber longpoll; }}
        location /brief {{ nchan_subscriber eventsource; nchan_subscriber_timeout 1s; }}
        location /page {{ return 200 "A page."; }}
    }}
}}
"""


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


class Nchan:
    def __init__(self, folder):
        if not (NGINX and NCHAN.exists()):
            pytest.skip("nginx with nchan is not installed")
        self.folder, self.ports, self.ca = folder, free_ports(), str(folder / "ca.pem")
        self.origin, self.tls = f"http://127.0.0.1:{self.ports[0]}", f"https://localhost:{self.ports[1]}"
        write_certificates(folder, "localhost")
        (folder / "nginx.conf").write_text(CONFIG.format(*self.ports, module=NCHAN), "utf-8")

    def start(self):
        self._process = subprocess.Popen([NGINX, "-p", self.folder, "-c", "nginx.conf", "-e", "error.log"])
        until(lambda: listening(self.ports[0]))

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def publish(self, text):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{self.origin}/publish", text.encode()).close()

    def seen(self, path):
        """The finished requests for a path: status, Last-Event-ID, If-Modified-Since and X-Key."""
        rows = (line.split("|") for line in (self.folder / "seen.log").read_text("utf-8").splitlines())
        return [row[1:] for row in rows if row[0] == path]


@contextlib.contextmanager
def watching(*names, **env):
    """Yields a function that waits for the next log record whose message has some text."""
    if sys.platform == "win32":
        pytest.skip("Windows has no signal that asks a process to stop")
    records = []

    def logged(text):
        record = until(lambda: next((record for record in records if text in record["message"]), None))
        records.remove(record)
        return record

    with start("watch", *names, "--log-format", "json", **env) as process:
        reader = threading.Thread(target=lambda: [records.append(json.loads(line)) for line in process.stderr])
        reader.start()
        try:
            yield logged
        finally:
            process.terminate()
            code = process.wait(30)
            reader.join()
            print(*records, sep="\n")
    assert code == 0 and not [record for record in records if record["level"] == "error"]
