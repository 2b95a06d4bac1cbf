"""`docspider watch`, as a process of its own."""

import contextlib
import json
import shutil
import subprocess

import pytest
from commands import ROOT, ask, found, manual, stored, write_seeds
from feeds import Nchan, watching
from loopback import Reply, page


def test_messages_refresh_the_pages_that_they_name_or_else_the_source(site, other_site, tmp_path):
    nchan, paths = Nchan(tmp_path), ["/manual/", "/manual/p0.html", "/manual/p1.html", "/manual/p2.html"]
    write_seeds(f"[[source]]\nname='demo'\nurl='{manual(site)}'\ndelay=0\nchanges='{nchan.origin}/websocket'")

    def asked():
        return sorted(path for path in site.take_paths() if path.endswith(".html"))

    with contextlib.ExitStack() as stack:
        nchan.start()
        stack.callback(nchan.stop)
        logged = stack.enter_context(watching())
        assert logged("listening")["transport"] == "websocket"
        assert logged("4 pages")["added"] == 4
        asked()

        site[paths[1]] = page("Walrus", menu=paths)
        for text in (site.url(paths[1]), json.dumps([paths[2], other_site.url(paths[3]), "/blog/"]), paths[1]):
            nchan.publish(text)
        assert (logged(paths[1])["status"], logged(paths[2])["status"]) == ("stored", "unchanged")
        assert asked() == paths[1:3] and found("walrus") == [site.url(paths[1])]

        site[paths[2]] = page("Heron", menu=paths)
        for number in range(20):
            nchan.publish(f"Build {number} is done: {other_site.url('/log')}")
        assert logged("4 pages")["changed"] == 1
        assert asked() == paths[1:]

        site[paths[3]] = Reply(status=410)
        nchan.publish(paths[3])
        assert logged("3 pages")["removed"] == 1

        site["/manual/unlinked.html"] = page("Otter")
        nchan.publish("/manual/unlinked.html")
        assert logged("unlinked.html")["status"] == "stored"
    assert stored(site).keys() == {*paths[:3], "/manual/unlinked.html"}
    assert other_site.requests == []


def test_watch_says_what_it_lacks():
    assert "no source" in ask("watch", code=2)
    assert "Unknown source" in ask("watch", "nothing", code=2)
    assert "names of sources" in ask("watch", "http://127.0.0.1/", code=2)


def test_the_unit_is_valid():
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    unit = ROOT / "deploy" / "docspider-watch.service"
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True, check=True)
    assert unit.name not in checked.stderr
