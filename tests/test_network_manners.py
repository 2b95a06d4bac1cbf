import asyncio
import itertools
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import Reply, redirect
from network_driver import drive, get, get_all, outcome, source

from docspider.errors import FetchError
from docspider.middlewares.pacing import DOWN_AFTER, GIVE_UP_AFTER, retry_after
from docspider.middlewares.robots import RobotsMiddleware


def in_turn(*replies):
    """These replies, then the last one for ever."""
    queue = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda _: next(queue)


def hang_up(_):
    raise ConnectionAbortedError


def pages(site, count):
    return [site.url(f"/{number}") for number in range(count)]


def span(requests):
    return requests[-1].time - requests[0].time


def test_requests_waiting_for_robots_txt_all_obey_it(site):
    site["/robots.txt"] = Reply("\ufeffUser-agent: docspider\nDisallow: /\nAllow: /1$\n\nUser-agent: *\n", delay=0.05)
    results = get_all(pages(site, 30), source(site.url()), at_once=30)
    assert site.take_paths() == ["/robots.txt", "/1"]
    assert [result.cause for result in results if isinstance(result, FetchError)] == ["robots"] * 29


@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=404),
        Reply(status=403),
        "<html>Shell",
        b"\xff\x00\xfe",
        redirect("/robots.txt"),
        redirect("ftp://x"),
    ],
)
def test_a_missing_or_meaningless_robots_txt_allows_everything(site, reply):
    site["/robots.txt"], site["/"] = reply, "Home"
    assert get(site.url()).body == b"Home"


@pytest.mark.parametrize(("reply", "cause"), [(Reply(status=503), "status"), (hang_up, "unreachable")])
def test_an_unreadable_robots_txt_allows_nothing_and_gives_its_real_cause(site, reply, cause):
    site["/robots.txt"] = reply
    results = get_all(pages(site, 20), source(site.url(), retries=0), backoff=1)
    assert {result.cause for result in results} == {cause}
    assert set(site.take_paths()) == {"/robots.txt"}


def test_robots_txt_is_read_through_redirects_once_and_names_sitemaps(site, other_site):
    site["/robots.txt"] = redirect(other_site.url("/rules"))
    other_site["/rules"] = "User-agent: *\nDisallow: /private\nSitemap: /map.xml\nSitemap: mailto:x\n"

    async def job(client):
        manual = source(site.url())
        robots = client.crawler.get_downloader_middleware(RobotsMiddleware)
        return await robots.sitemaps(site.url("/a"), manual), await outcome(client.get(site.url("/private"), manual))

    sitemaps, refusal = drive(job)
    assert (sitemaps, refusal.cause) == ([site.url("/map.xml")], "robots")
    assert site.take_paths() == ["/robots.txt"]


def test_a_source_can_opt_out_of_robots_txt(site):
    site["/robots.txt"], site["/"] = "User-agent: *\nDisallow: /", "Home"
    assert get(site.url(), source(site.url(), obey_robots=False)).status == 200
    assert site.take_paths() == ["/"]


@pytest.mark.parametrize(
    ("options", "robots"),
    [({"delay": 0.05}, ""), ({"requests_per_minute": 1200}, ""), ({}, "User-agent: *\nCrawl-delay: 0.05")],
)
def test_sources_on_one_host_share_its_pace(site, options, robots):
    site["/robots.txt"] = robots

    async def job(client):
        sources = itertools.cycle([source(site.url(), name=name, **options) for name in "ab"])
        started = time.monotonic()
        await asyncio.gather(*(client.get(url, next(sources)) for url in pages(site, 6)))
        return time.monotonic() - started

    assert drive(job) >= 5 * 0.05


def test_429_pauses_the_whole_host_for_retry_after_and_slows_it_down(site):
    site.fallback = "Page"
    site["/2"] = in_turn(Reply(status=429, headers={"Retry-After": "1"}), "Page")

    async def job(client):
        manual = source(site.url())
        first = asyncio.create_task(client.get(site.url("/2"), manual))
        while not any(seen.status == 429 for seen in site.requests):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.3)
        return await asyncio.gather(first, *(client.get(site.url(f"/more{n}"), manual) for n in range(4)))

    assert {download.status for download in drive(job, backoff=0.4)} == {200}
    refused, *later = site.requests[1:]
    assert later[0].time - refused.time >= 1
    assert span(later) > 0.2


def test_a_host_that_asks_for_hours_is_left_alone_without_waiting(site):
    site["/0"] = Reply(status=429, headers={"Retry-After": "7200"})
    first, second = get_all(pages(site, 2), source(site.url()), at_once=1)
    assert (first.status, second.cause) == (429, "blocked")
    assert site.take_paths() == ["/robots.txt", "/0"]


def test_a_host_that_only_answers_429_is_given_up(site):
    site["/robots.txt"], site.fallback = "", Reply(status=429)
    results = get_all(pages(site, 50), source(site.url()), at_once=1)
    assert results[-1].cause == "blocked"
    assert len(site.requests) == 1 + GIVE_UP_AFTER


def test_retry_after_may_be_a_date():
    assert retry_after(formatdate(time.time() + 100, usegmt=True)) == pytest.approx(100, abs=10)


@given(st.text("0123456789 -.:²e") | st.builds("{} Feb {} 10:00 +{}".format, *[st.integers(0)] * 3))
def test_any_retry_after_is_a_wait_or_nothing(value):
    assert (retry_after(value) or 0) >= 0


def test_transient_failures_are_retried_three_times_with_growing_waits(site):
    site["/"] = Reply(status=503)
    assert get(site.url(), settings={"backoff": 0.03}).status == 503
    gaps = [span(pair) for pair in itertools.pairwise(site.requests[1:])]
    assert all(gap >= least for gap, least in zip(gaps, (0.03, 0.06, 0.12), strict=True))


@pytest.mark.parametrize(
    "failure",
    [Reply(status=502), Reply(delay=1), Reply("Cut", headers={"Content-Length": 99, "Connection": "close"})],
)
def test_a_retry_recovers(site, failure):
    site["/"] = in_turn(failure, "Home")
    assert get(site.url(), source(site.url(), timeout=0.3)).body == b"Home"


@pytest.mark.parametrize(
    ("reply", "retries", "probe", "attempts"),
    [
        (Reply(status=401), 3, False, 1),
        (Reply(status=403), 3, False, 1),
        (Reply(status=404), 3, False, 1),
        (Reply(status=503, headers={"cf-mitigated": "challenge"}), 3, False, 1),
        (Reply(status=500), 0, False, 1),
        (Reply(status=429), 0, False, 1),
        (Reply(status=500), 3, True, 1),
        (Reply(status=429), 2, True, 3),
    ],
)
def test_refusals_probes_and_single_attempts_are_not_retried(site, reply, retries, probe, attempts):
    site["/"] = reply
    download = get(site.url(), source(site.url(), retries=retries), probe=probe)
    assert (download.status, download.challenged) == (reply.status, bool(reply.headers))
    assert site.take_paths().count("/") == attempts


def test_a_single_attempt_shares_its_timeout_with_robots_txt(site):
    site["/robots.txt"], site["/"] = Reply(delay=0.3), Reply(delay=0.3)
    assert get(site.url(), source(site.url(), retries=0, timeout=0.5)).cause == "timeout"


def test_a_host_that_is_down_fails_fast_and_is_tried_again_later(site):
    site["/robots.txt"], site.fallback = "", hang_up

    async def job(client):
        manual = source(site.url(), retries=1)
        failures = [await outcome(client.get(url, manual)) for url in pages(site, 100)]
        tried = set(site.take_paths())
        site.fallback = "Back"
        await asyncio.sleep(0.35)
        return failures, tried, await client.get(site.url("/0"), manual)

    failures, tried, later = drive(job)
    assert {failure.cause for failure in failures} == {"unreachable"}
    assert len(tried) <= DOWN_AFTER + 2
    assert later.body == b"Back"


def test_a_few_broken_pages_do_not_condemn_their_host(site):
    site.fallback = "Page"
    for number in range(8):
        site[f"/{number}"] = hang_up
    assert {download.status for download in get_all(pages(site, 30), source(site.url()))[8:]} == {200}


def test_a_host_that_only_answers_5xx_stops_costing_retries(site):
    site["/robots.txt"], site.fallback = "", Reply(status=500)
    assert {download.status for download in get_all(pages(site, 60), source(site.url()))} == {500}
    assert len(site.requests) <= 1 + 60 + 3 * DOWN_AFTER


def test_a_cancelled_download_ends_at_once_and_quietly(site, caplog):
    site["/"] = Reply(delay=30)

    async def job(client):
        task = asyncio.create_task(client.get(site.url(), source(site.url())))
        while len(site.requests) < 2:
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        await asyncio.sleep(0.05)
        return task.cancelled(), [left for left in asyncio.all_tasks() if "Download" in left.get_coro().__qualname__]

    assert drive(job) == (True, [])
    assert not [record for record in caplog.records if record.levelname in ("WARNING", "ERROR")]
