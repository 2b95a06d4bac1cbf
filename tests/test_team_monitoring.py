"""Traces, metrics and structured logs."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from commands import SCRIPTS, manual, run, write_seeds
from feeds import watching
from loopback import Reply
from mcp import Client, StdioServerParameters
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from stored import store

SITE = "https://docs.example/"


class Collector(ThreadingHTTPServer):
    """Receives OTLP over HTTP, and decodes it with the protocol's own definitions."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.url, self.raw, self.spans, self.metrics = f"http://127.0.0.1:{self.server_port}", b"", [], {}

    def points(self, name, **wanted):
        metric = self.metrics[name]
        points = getattr(metric, metric.WhichOneof("data")).data_points
        return [p for p in points if wanted.items() <= {a.key: a.value.string_value for a in p.attributes}.items()]

    def named(self, name):
        return [span for span in self.spans if span.name.startswith(name)]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.raw += (body := self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/v1/traces":
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                self.server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        elif self.path == "/v1/metrics":
            for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.server.metrics |= {item.name: item for scope in resource.scope_metrics for item in scope.metrics}
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector():
    with Collector() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def no_collector_of_the_users(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)


def python(code, **env):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | env, capture_output=True, text=True, check=True
    )


def test_a_crawl_exports_its_requests_and_logs_json(site, collector):
    start = manual(site)
    site["/manual/p1.html"], site["/manual/p2.html"] = Reply(status=403), Reply(status=404)
    env = {"DOCSPIDER_OTLP_ENDPOINT": collector.url, "DOCSPIDER_LOG_FORMAT": "json", "SEED_URLS": f"demo={start}"}
    done = run("crawl", "docs", program="scrapy", code=1, SCRAPY_SETTINGS_MODULE="docspider.settings", **env)

    *_, last = (json.loads(line) for line in done.stderr.splitlines())
    assert (last["level"], last["source"], last["added"], last["ok"]) == ("info", "demo", 2, False)
    [requests], [failures], [size], [latency] = (
        collector.points(f"docspider.transport.{name}", source="demo", transport="http/1.1")
        for name in ("requests", "failures", "bytes", "latency")
    )
    assert (requests.as_int, failures.as_int, size.as_int) == (last["requests"], 1, last["bytes"])
    assert latency.count == collector.points("knowledge.fetch.duration")[0].count == last["requests"]
    [whole] = collector.named("docspider.crawl")
    assert [span.parent_span_id for span in collector.named("knowledge.fetch")] == [whole.span_id] * last["requests"]


def test_the_server_exports_searches_hit_rates_and_stale_sections(collector):
    store({f"{SITE}a": "# Walrus\n\nTusks.\n\n## Diet\n\nClams."}, age=10**6)
    store({f"{SITE}b": "# Heron\n\nIt wades."})
    env = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
    server = StdioServerParameters(command=str(SCRIPTS / "docspider-mcp"), args=["--log-format", "json"], env=env)

    async def use():
        async with Client(server) as client:
            await client.call_tool("query_knowledge", {"query": "tusks"})
            for name in "abbb":
                await client.call_tool("read_page", {"url": SITE + name})

    asyncio.run(use())
    assert collector.points("knowledge.search.latency")[0].count == 1
    assert collector.points("knowledge.stale_sections", source="demo")[0].as_int == 2
    assert collector.points("knowledge.cache.hit_rate", cache="reads")[0].as_double == 0.75
    [search] = collector.named("knowledge.search")
    assert search.parent_span_id in {span.span_id for span in collector.named("tools/call")}
    assert b"tusks" not in collector.raw.lower()


def test_watch_crawls_on_its_timer_and_its_children_continue_its_trace(site, collector):
    site["/feed"] = Reply(status=204)
    write_seeds(f"[[source]]\nname='demo'\nurl='{manual(site, 0)}'\ndelay=0\nchanges='{site.url('/feed')}'")
    with watching(RECRAWL_INTERVAL="1s", DOCSPIDER_OTLP_ENDPOINT=collector.url) as logged:
        assert [logged("1 page")["added"] for _ in range(2)] == [1, 0]
    parents = {span.span_id for span in collector.named("docspider.watch.crawl")}
    assert len(parents & {span.parent_span_id for span in collector.named("docspider.crawl")}) >= 2
    assert collector.points("docspider.transport.requests", transport="polling")[0].as_int == 1


def test_without_an_endpoint_nothing_is_imported_and_without_the_extra_it_says_so(collector):
    store({SITE: "# Walrus\n\nTusks."})
    search = "import sys, docspider; assert docspider.Knowledge().search('tusks')"
    assert python(f"{search}; print('opentelemetry' in sys.modules)").stdout == "False\n"
    lacking = python(
        f"import sys; sys.modules['opentelemetry'] = None; {search}", DOCSPIDER_OTLP_ENDPOINT=collector.url
    )
    assert ".[telemetry]" in lacking.stderr and not collector.raw


def test_a_signals_own_endpoint_gets_that_signal_and_a_wrong_variable_stops_no_search(collector):
    store({SITE: "# Walrus\n\nTusks."})
    only_metrics = {"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"{collector.url}/v1/metrics"}
    wrong = run("search", "tusks", OTEL_METRIC_EXPORT_INTERVAL="0", **only_metrics)
    assert "Walrus" in wrong.stdout and "Check the OTEL_ variables" in wrong.stderr
    assert not run("search", "tusks", **only_metrics).stderr
    assert collector.points("knowledge.search.latency")[0].count == 1 and not collector.spans


@pytest.mark.parametrize(
    ("program", "arguments", "env"),
    [
        ("docspider", ["--log-format", "json", "remove", "x"], {}),
        ("docspider", ["remove", "x", "--log-format=json"], {}),
        ("docspider", ["remove", "x"], {"DOCSPIDER_LOG_FORMAT": "json"}),
        ("docspider-mcp", ["--log-format", "json"], {"INIT_ON_START": "perhaps"}),
    ],
)
def test_a_commands_last_error_is_a_record_too(program, arguments, env):
    record = json.loads(run(*arguments, program=program, code=1 if program == "docspider" else 2, **env).stderr)
    assert record.keys() == {"time", "level", "logger", "message"} and record["level"] == "error"
