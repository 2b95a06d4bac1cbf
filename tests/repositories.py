"""Real repositories, and git's own HTTP server in front of them."""

import os
import subprocess
from pathlib import Path

from loopback import Reply


def write(folder, files):
    for name, content in files.items():
        file = Path(folder, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder).absolute()


class Repository:
    def __init__(self, folder, files):
        self.folder = write(folder, files)
        self.git("init", "-qb", "main")
        self.commit({})

    def git(self, *words):
        settings = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *settings, *words], cwd=self.folder, check=True, capture_output=True)

    def commit(self, files):
        write(self.folder, files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change", "--allow-empty")

    def serve(self, site, login=""):
        """Returns the source's address. `login` is the Authorization header that the server asks for."""

        def answer(seen):
            if login and seen.headers["Authorization"] != login:
                return Reply(status=401)
            path, _, query = seen.path.partition("?")
            env = {"GIT_PROJECT_ROOT": str(self.folder), "GIT_HTTP_EXPORT_ALL": "1", "QUERY_STRING": query}
            env |= {"PATH_INFO": path.replace("/acme/lamp", "/"), "REQUEST_METHOD": "POST" if seen.body else "GET"}
            env |= {
                "CONTENT_TYPE": seen.headers["Content-Type"] or "",
                "GIT_PROTOCOL": seen.headers["Git-Protocol"] or "",
            }
            done = subprocess.run(["git", "http-backend"], input=seen.body, env=os.environ | env, capture_output=True)
            head, _, body = done.stdout.partition(b"\r\n\r\n")
            fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
            return Reply(body, int(fields.get("Status", "200")[:3]), fields.get("Content-Type", ""), etag=False)

        site.fallback = answer
        return f"git+{site.origin}/acme/lamp.git"
