"""Logs as text, or as one JSON object per line."""

import io
import json
import logging
import os
import sys
import time
from typing import TextIO

import click

from docspider.terminal import printable

VARIABLE = "DOCSPIDER_LOG_FORMAT"
FORMATS = ("text", "json")
_OURS = ("docspider", "mcp_frontend")  # Scrapy sets its own loggers to DEBUG


class TextFormatter(logging.Formatter):
    """Formats a log record without control characters, since a message may quote a site."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class JsonFormatter(logging.Formatter):
    """Formats a log record as JSON, with the items of `extra={"fields": {...}}` as further keys."""

    def format(self, record: logging.LogRecord) -> str:
        failure = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        fields = getattr(record, "fields", {})
        return _line(record.created, record.levelname.lower(), record.name, record.getMessage(), fields | failure)


class _JsonStderr(io.TextIOBase):
    """Wraps stderr so that printed text, such as a command's final error, becomes JSON log lines too."""

    encoding, errors = "utf-8", "replace"

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self._begun = ""

    def write(self, text: str) -> int:
        self._begun += text
        if self._begun.endswith("\n"):
            message, self._begun = self._begun.strip(), ""
            if message.startswith('{"') and message.endswith("}"):
                self.stream.write(f"{message}\n")
            elif message:
                level = "error" if message.startswith("Error: ") else "warning"
                self.stream.write(_line(time.time(), level, "docspider", message.removeprefix("Error: "), {}) + "\n")
            self.stream.flush()
        return len(text)

    def fileno(self) -> int:
        return self.stream.fileno()


def _line(at: float, level: str, logger: str, message: str, fields: dict[str, object]) -> str:
    moment = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(at))}.{int(at % 1 * 1000):03}Z"
    return json.dumps({"time": moment, "level": level, "logger": logger, "message": message} | fields, default=str)


def use(log_format: str, *, file: str | None = None) -> None:
    """Set the log format of this process and its children."""
    os.environ[VARIABLE] = log_format
    structured = log_format == "json"
    stderr = sys.stderr.stream if isinstance(sys.stderr, _JsonStderr) else sys.stderr
    sys.stderr = _JsonStderr(stderr) if structured else stderr
    handler = logging.FileHandler(file, encoding="utf-8") if file else logging.StreamHandler(stderr)
    handler.setFormatter(JsonFormatter() if structured else TextFormatter())
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.startswith(_OURS))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("docspider").setLevel(logging.INFO if structured else logging.NOTSET)


def option(*, from_environment: bool = True) -> click.Option:
    return click.Option(
        ["--log-format"],
        type=click.Choice(FORMATS, case_sensitive=False),
        envvar=VARIABLE if from_environment else None,
        show_envvar=from_environment,
        is_eager=True,
        expose_value=False,
        callback=lambda _context, _parameter, value: use(value) if value else None,
        help="With json, each line on stderr is one object.",
    )
