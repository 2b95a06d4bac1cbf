"""Probing an endpoint and listening to it, against nginx with nchan."""

import asyncio
import contextlib
import json
import logging
import time

import pytest
from commands import ask, write_seeds
from feeds import Nchan
from hypothesis import given
from hypothesis import strategies as st
from loopback import Reply, redirect
from servers import tunnel
from wsproto import ConnectionType, WSConnection, events

from docspider.config import Source
from docspider.watching import feed, messages, scores, transports
from docspider.watching.endpoint import FeedEndpoint, explained
from docspider.watching.scores import TransportScores

SITE = "https://docs.example/manual/"


@pytest.fixture
def nchan(tmp_path):
    server = Nchan(tmp_path)
    server.start()
    yield server
    server.stop()


@pytest.fixture(autouse=True)
def hurried(monkeypatch, caplog):
    monkeypatch.setattr(feed, "RECONNECT_SECONDS", 0.02)
    monkeypatch.setattr(feed, "OUTAGE_SECONDS", 0.05)
    caplog.set_level(logging.INFO, "docspider.watching")


@contextlib.asynccontextmanager
async def following(url, home, **keys):
    """Yields the list of messages heard."""
    heard = []
    async with FeedEndpoint(url, Source(**{"name": "demo", "url": SITE} | keys)) as endpoint:
        task = asyncio.create_task(feed.Feed(endpoint, TransportScores(home), heard.append).follow())
        try:
            yield heard
        finally:
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def offered(url):
    found = ask("probe", url, "--json")
    return [key for key, value in found.items() if value is True], found["transport"]


def test_probe_tells_what_each_endpoint_offers(nchan, site):
    assert offered(f"{nchan.origin}/websocket") == (["http3", "websocket", "sse", "polling"], "websocket")
    assert offered(f"{nchan.origin}/sse".replace("http", "ws")) == (["http3", "sse", "polling"], "sse")
    assert offered(f"{nchan.origin}/page") == (["http3", "polling"], "polling")
    site["/moved"] = redirect("/elsewhere")
    assert offered(site.url("/moved")) == ([], None)
    assert "give the address that it redirects to" in ask("probe", site.url("/moved"))
    assert "/elsewhere" not in site.take_paths()
    assert "expected an address" in ask("probe", "ftp://localhost/", code=2)


def test_a_feed_obeys_the_rules_for_certificates_proxies_and_plain_http(nchan):
    assert "not trusted" in ask("probe", f"{nchan.tls}/websocket", code=1)
    with tunnel() as proxy:
        write_seeds(f"[defaults]\nca_file = '{nchan.ca}'\nproxy = 'http://{proxy.address}'")
        assert offered(f"{nchan.tls}/websocket")[0] == ["http2", "http3", "websocket", "sse", "polling"]
    assert len(proxy.heads) == 3
    assert "allow_http" in ask("probe", "ws://feed.test/", code=2)


def test_credentials_go_only_to_a_feed_on_the_sources_own_origin(site, other_site, monkeypatch):
    monkeypatch.setenv("TOKEN", "hush")
    for server in (site, other_site):
        feed_url = server.url("/feed")
        write_seeds(f"[[source]]\nname='a'\nurl='{site.url()}'\nchanges='{feed_url}'\nheaders_env={{X-Key='TOKEN'}}")
        assert "hush" not in ask("probe", feed_url)
    assert [{seen.headers["X-Key"] for seen in server.requests} for server in (site, other_site)] == [{"hush"}, {None}]


@pytest.mark.parametrize("transport", ["websocket", "sse", "polling"])
def test_each_transport_brings_each_message_once(transport, nchan, home, caplog):
    async def scenario():
        async with following(f"{nchan.origin}/{transport}", home) as heard:
            await until(lambda: f"listening by {transport}" in caplog.text)
            for text in ("first λ", '{"event": "keepalive"}', "second\nline", "second\nline"):
                nchan.publish(text)
            await until(lambda: len(heard) == 3)
            await asyncio.sleep(0.3)
            assert heard == ["first λ", "second\nline", "second\nline"]

    asyncio.run(scenario())


@pytest.mark.parametrize("transport", ["websocket", "sse"])
def test_an_empty_message_is_news_unless_it_comes_like_a_heartbeat(transport, nchan, home, caplog):
    async def scenario():
        async with following(f"{nchan.origin}/{transport}", home) as heard:
            await until(lambda: f"listening by {transport}" in caplog.text)
            for text in ("", "", " ", "last"):
                nchan.publish(text)
            await until(lambda: "last" in heard)
            assert heard == ["", "last"]

    asyncio.run(scenario())


def test_sse_resumes_from_the_last_event_after_the_server_hangs_up(nchan, home):
    async def scenario():
        nchan.publish("first")
        async with following(f"{nchan.origin}/brief", home) as heard:
            await until(lambda: any(last_id != "-" for _, last_id, _, _ in nchan.seen("/brief")))
            nchan.publish("second")
            await until(lambda: "second" in heard)
            assert heard == ["first", "second"]

    asyncio.run(scenario())


def test_after_an_outage_the_feed_is_heard_again_and_reports_the_gap(nchan, home, caplog):
    async def scenario():
        async with following(f"{nchan.origin}/websocket", home) as heard:
            await until(lambda: "listening by websocket" in caplog.text)
            nchan.stop()
            await until(lambda: "unavailable" in caplog.text)
            await asyncio.sleep(0.3)
            nchan.start()
            await until(lambda: caplog.text.count("listening by websocket") == 2)
            nchan.publish("back")
            await until(lambda: heard == ["", "back"])
        assert caplog.text.count("unavailable") == 1
        assert all(record["success"] == 1 for record in json.loads((home / "transports.json").read_text()).values())

    asyncio.run(scenario())


@pytest.mark.parametrize(("path", "transport"), [("sse", "sse"), ("page", "polling")])
def test_an_outage_is_reported_although_the_feed_could_resume(nchan, home, caplog, monkeypatch, path, transport):
    monkeypatch.setattr(transports, "POLL_SECONDS", 0.05)

    async def scenario():
        nchan.publish("first")
        async with following(f"{nchan.origin}/{path}", home) as heard:
            await until(lambda: heard and f"listening by {transport}" in caplog.text)
            assert "" not in heard
            nchan.stop()
            await until(lambda: "unavailable" in caplog.text)
            nchan.start()
            await until(lambda: "" in heard)

    asyncio.run(scenario())


def test_a_fault_is_not_hidden_behind_a_broken_connection():
    with pytest.raises(ExceptionGroup), explained():
        raise ExceptionGroup("tasks", [OSError(), KeyError()])


def test_a_transport_that_fails_is_left_and_avoided_after_a_restart(site, home, caplog):
    def answer(seen):
        if seen.headers["Upgrade"]:  # accepted, then dropped
            return Reply(status=101, headers={"Upgrade": "websocket", "Connection": "Upgrade"}, body=b"\x88\x00")
        return Reply("data: news\n\n", content_type="text/event-stream", etag=False)

    async def scenario():
        for expected in (["websocket", "sse"], ["sse"]):
            caplog.clear()
            async with following(site.url("/feed"), home) as heard:
                await until(lambda: "news" in heard)
            assert [line.split()[-1] for line in caplog.messages if "listening" in line] == expected

    site["/feed"] = answer
    asyncio.run(scenario())
    assert site.origin not in (home / "transports.json").read_text()


def test_a_slow_transport_loses_its_place_until_its_record_fades(home, monkeypatch):
    TransportScores(home).note("feed", "websocket", latency=3.0)
    TransportScores(home).note("feed", "sse", latency=0.1)
    assert TransportScores(home).ranked("feed", transports.TRANSPORTS) == ["sse", "websocket", "polling"]
    assert TransportScores(home).ranked("other", transports.TRANSPORTS) == ["websocket", "sse", "polling"]
    later = time.time() + 5 * scores.HALF_LIFE
    monkeypatch.setattr(time, "time", lambda: later)
    assert TransportScores(home).ranked("feed", transports.TRANSPORTS)[0] == "websocket"
    (home / "transports.json").write_text("[1")
    assert TransportScores(home).ranked("feed", transports.TRANSPORTS)[0] == "websocket"


@pytest.mark.parametrize("etag", [True, False])
def test_a_plain_document_is_polled_and_is_news_only_when_it_differs(etag, site, home, monkeypatch):
    async def scenario():
        async with following(site.url("/build.txt"), home) as heard:
            await until(lambda: len(site.requests) > 8)
            site["/build.txt"] = Reply("build 2", etag=etag)
            await until(lambda: len(heard) > 1)
            assert heard == ["build 1", "build 2"]

    monkeypatch.setattr(transports, "POLL_SECONDS", 0.02)
    site["/build.txt"] = Reply("build 1", etag=etag)
    asyncio.run(scenario())
    assert any(seen.status == 304 for seen in site.requests) == etag


def test_a_websocket_is_pinged_and_reopened_when_the_pings_go_unanswered(home, monkeypatch):
    assert transports.PING_SECONDS + transports.PONG_SECONDS <= 30
    monkeypatch.setattr(transports, "PING_SECONDS", 0.05)
    monkeypatch.setattr(transports, "PONG_SECONDS", 0.05)
    pinged = []

    async def deaf(reader, writer):
        connection = WSConnection(ConnectionType.SERVER)
        with contextlib.closing(writer), contextlib.suppress(Exception):
            while data := await reader.read(4096):
                connection.receive_data(data)
                for event in connection.events():
                    if isinstance(event, events.Request):
                        writer.write(connection.send(events.AcceptConnection()))
                    elif isinstance(event, events.Ping):
                        pinged.append(connection)

    async def scenario():
        async with await asyncio.start_server(deaf, "127.0.0.1") as server:  # noqa: SIM117
            async with following(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}/", home) as heard:
                await until(lambda: len(set(pinged)) == 2)
                assert heard[0] == "", "what was sent meanwhile is lost, so the source must be refreshed"

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        (f"Rebuilt {SITE}a.html, and ({SITE}b_(x)#top).", ["a.html", "b_(x)"]),
        (json.dumps({"pages": [f"{SITE}a", "/manual/b"], "n": 2}).replace("/", "\\/"), ["a", "b"]),
        (f'<feed><link href="{SITE}a?x=1&amp;y=2"/><loc>{SITE}b</loc></feed>', ["a?x=1&y=2", "b"]),
        ("/manual/a\n/manual/b\n/manual/a", ["a", "b"]),
        ("deployed and/or 25 / 12", []),
        pytest.param(" ".join(f"/{n}" for n in range(messages.MOST_ADDRESSES + 1)), [], id="too many"),
    ],
)
def test_addresses_are_found_in_any_kind_of_message(text, paths):
    assert messages.addresses(text, SITE) == [SITE + path for path in paths]


@given(st.text() | st.text('{}[]"\\/:<>htps.u0d8 ,'))
def test_any_message_can_be_read(text):
    assert all(url.startswith("http") for url in messages.addresses(text, SITE))
    assert messages.is_heartbeat(text, "ping")
