"""OpenTelemetry traces and metrics. Until `start` finds an endpoint, nothing here imports or does anything."""

import atexit
import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from docspider.config import Settings

if TYPE_CHECKING:
    from docspider.instruments import Instruments

logger = logging.getLogger(__name__)

_instruments: "Instruments | None" = None
_tried = False
_lock = threading.Lock()


@dataclass
class Exchange:
    """The measurements of one request, which the caller fills in as the response arrives."""

    transport: str
    size: int = 0
    seconds: float = 0.0  # 0 means the time measured by `fetching`
    failed: bool = False

    def answered(self, transport: str, size: int, seconds: float, *, failed: bool) -> None:
        self.transport, self.size, self.seconds, self.failed = transport, size, seconds, failed


def start(settings: Settings, *, own_process: bool = False) -> None:
    """Export from now on, if the user has set an endpoint. With `own_process`, libraries' spans are exported too."""
    global _instruments, _tried
    traces, metrics = (_endpoint(settings, signal) for signal in ("traces", "metrics"))
    if not (traces or metrics) or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return
    with _lock:
        if not _tried:
            _tried = True
            try:
                from docspider.instruments import Instruments

                _instruments = Instruments(traces=traces, metrics=metrics)
            except ImportError:
                logger.warning('An OTLP endpoint is set, but exporting needs an extra: pip install ".[telemetry]"')
            except ValueError as error:
                logger.warning("Nothing is exported. Check the OTEL_ variables: %s", error)
            atexit.register(stop)
        if _instruments:
            _instruments.observe_index(settings.database)
            if own_process:
                _instruments.export_library_spans()


def _endpoint(settings: Settings, signal: str) -> str:
    """Where traces or metrics go; empty for nowhere."""
    if not settings.otlp_endpoint and (own := os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_ENDPOINT")):
        return own
    base = settings.otlp_endpoint or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "")
    return base and f"{base.rstrip('/')}/v1/{signal}"


def stop() -> None:
    """Export the remaining spans and metrics, and stop exporting."""
    global _instruments
    instruments, _instruments = _instruments, None
    if instruments:
        instruments.close()


def observe(settings: Settings, hit_rates: Callable[[], Mapping[str, float]]) -> None:
    """Report what the method `hit_rates` returns, for as long as its object lives."""
    start(settings)
    if _instruments:
        _instruments.observe_hit_rates(hit_rates)


def span(name: str, **attributes: str | int) -> contextlib.AbstractContextManager[object]:
    return _instruments.span(name, attributes) if _instruments else contextlib.nullcontext()


def trace_environment() -> dict[str, str]:
    """The environment variables that make a child process continue the current trace."""
    return _instruments.trace_environment() if _instruments else {}


@contextlib.contextmanager
def searching(mode: str) -> Iterator[None]:
    began = time.monotonic()
    with span("knowledge.search", mode=mode):
        yield
    if _instruments:
        _instruments.search_latency.record(time.monotonic() - began, {"mode": mode})


@contextlib.contextmanager
def fetching(source: str, transport: str) -> Iterator[Exchange]:
    """Measure the download of a page. An exception counts as a failure."""
    exchange, began = Exchange(transport), time.monotonic()
    try:
        with span("knowledge.fetch", source=source):
            yield exchange
    except Exception:
        exchange.failed = True
        raise
    finally:
        if _instruments:
            exchange.seconds = exchange.seconds or time.monotonic() - began
            _instruments.fetch_duration.record(exchange.seconds, {"source": source, "transport": exchange.transport})
            note_request(source, exchange)


def note_request(source: str, exchange: Exchange) -> None:
    if _instruments:
        about = {"source": source, "transport": exchange.transport}
        _instruments.requests.add(1, about)
        _instruments.failures.add(int(exchange.failed), about)
        _instruments.latency.record(exchange.seconds, about)
        _instruments.bytes.add(exchange.size, about)


def note_message(source: str, transport: str, size: int) -> None:
    """Count a message that a feed sent on an open connection."""
    if _instruments:
        _instruments.bytes.add(size, {"source": source, "transport": transport})
