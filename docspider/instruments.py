"""The OpenTelemetry exporters and instruments behind `telemetry`. Importing this needs the `telemetry` extra."""

import contextlib
import os
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.metrics import CallbackOptions, Histogram, Observation
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from docspider._version import __version__
from docspider.errors import DocspiderError
from docspider.store import counts
from docspider.store.reader import Index

HitRates = Callable[[], Mapping[str, float]]

EXPORT_SECONDS = 2  # timeout of each of the two final exports, so that a dead collector cannot hold a command up
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Instruments:
    """Exports traces and metrics, each to its address if it has one. Raises ValueError for a wrong OTEL_ variable."""

    def __init__(self, *, traces: str, metrics: str) -> None:
        self._hit_rate_methods: set[weakref.WeakMethod[HitRates]] = set()
        self._indexes: dict[Path, Index] = {}
        self._propagator = TraceContextTextMapPropagator()
        self._inherited = self._propagator.extract({"traceparent": os.environ.get("TRACEPARENT", "")})

        ours = {"service.name": "docspider", "service.version": __version__, "service.instance.id": str(uuid.uuid4())}
        resource = Resource.create(ours).merge(OTELResourceDetector().detect())
        timeout = None if os.environ.get("OTEL_EXPORTER_OTLP_TIMEOUT") else EXPORT_SECONDS
        self._traces = TracerProvider(resource=resource, shutdown_on_exit=False)
        if traces:
            self._traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(traces, timeout=timeout)))
        self._tracer = self._traces.get_tracer("docspider", __version__)
        readers = [PeriodicExportingMetricReader(OTLPMetricExporter(metrics, timeout=timeout))] if metrics else []
        self._metrics = MeterProvider(readers, resource=resource, shutdown_on_exit=False)
        meter = self._metrics.get_meter("docspider", __version__)

        def timer(name: str, description: str) -> Histogram:
            return meter.create_histogram(name, "s", description, explicit_bucket_boundaries_advisory=_BUCKETS)

        self.fetch_duration = timer("knowledge.fetch.duration", "The download of a page.")
        self.search_latency = timer("knowledge.search.latency", "A search, with its excerpts.")
        self.latency = timer("docspider.transport.latency", "The download of a page, or the opening of a feed.")
        self.requests = meter.create_counter("docspider.transport.requests", "{request}", "For pages and feeds.")
        self.failures = meter.create_counter("docspider.transport.failures", "{request}", "Dead links aside.")
        self.bytes = meter.create_counter("docspider.transport.bytes", "By", "Bodies and messages, decompressed.")
        meter.create_observable_gauge("knowledge.cache.hit_rate", [self._hit_rates], "1", "By cache.")
        meter.create_observable_gauge("knowledge.stale_sections", [self._stale], "{section}", "Past their TTL.")

    def observe_index(self, database: Path) -> None:
        self._indexes.setdefault(database, Index(database))

    def observe_hit_rates(self, method: HitRates) -> None:
        self._hit_rate_methods.add(weakref.WeakMethod(method, self._hit_rate_methods.discard))

    def export_library_spans(self) -> None:
        """Export the spans of other libraries too, such as the MCP SDK's."""
        trace.set_tracer_provider(self._traces)

    @contextlib.contextmanager
    def span(self, name: str, attributes: Mapping[str, str | int]) -> Iterator[None]:
        """An error is named by its type alone, since its message may quote a query or an address."""
        parent = None if trace.get_current_span().get_span_context().is_valid else self._inherited
        with self._tracer.start_as_current_span(
            name, parent, attributes=attributes, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield
            except Exception as error:
                span.set_status(trace.StatusCode.ERROR, type(error).__name__)
                raise

    def trace_environment(self) -> dict[str, str]:
        carrier: dict[str, str] = {}
        self._propagator.inject(carrier)
        return {name.upper(): value for name, value in carrier.items()}

    def close(self) -> None:
        self._traces.shutdown()
        self._metrics.shutdown()

    def _hit_rates(self, _: CallbackOptions) -> Iterator[Observation]:
        for reference in list(self._hit_rate_methods):
            if hit_rates := reference():
                with contextlib.suppress(DocspiderError):
                    yield from (Observation(rate, {"cache": name}) for name, rate in hit_rates().items())

    def _stale(self, _: CallbackOptions) -> Iterator[Observation]:
        for index in list(self._indexes.values()):
            with contextlib.suppress(DocspiderError), index.snapshot() as snapshot:
                for row in snapshot.versions():
                    stale = counts.stale_sections(snapshot.connection, row.id, time.time())
                    yield Observation(stale, {"source": row.source, "version": row.name})
