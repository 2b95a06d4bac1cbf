"""Embeddings from an OpenAI-compatible endpoint."""

import ipaddress
import json
import os
import ssl
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

import httpx2
import numpy as np
import truststore
from numpy.typing import NDArray

from docspider import proxies, urls
from docspider._version import __version__
from docspider.config.model import Settings
from docspider.embeddings.base import EmbeddingError, prefixes

# OpenAI takes 8,192 tokens an input, and 2,048 inputs and 300,000 tokens a request. A token is at least a byte.
INPUT_BYTES = 3000
BATCH = 96
SHORT_INPUT = 64  # characters; an endpoint that refuses so few has another reason than their length
PAUSES = (1.0, 2.0, 4.0, 8.0, 16.0)  # before each retry, unless the endpoint names one
LONGEST_PAUSE = 60.0
BATCH_TIMEOUT = 300.0  # Ollama on a CPU is slow
QUERY_TIMEOUT = 10.0

_TOO_MUCH = (400, 413, 422)  # Ollama answers 400 to a long text, Text Embeddings Inference 413 or 422 to a large batch
_NO_CONNECTION = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL)


class EndpointModel:
    """An embedding model behind an OpenAI-compatible HTTP endpoint."""

    batch = BATCH

    def __init__(self, settings: Settings) -> None:
        self.name = settings.embeddings
        self._query_prefix, self._passage_prefix = prefixes(self.name)
        url = urlsplit(settings.embeddings_url)
        self._url = url._replace(path=url.path.rstrip("/").removesuffix("/embeddings") + "/embeddings").geturl()
        self._host, self._key_env = url.hostname, settings.embeddings_key_env
        confidential = url.scheme == "https" or url.hostname in ("localhost", "127.0.0.1", "::1")
        self._key = os.environ.get(self._key_env, "").strip() if confidential else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise EmbeddingError(f"{self._key_env} holds characters that no key has. Set it again.")
        self._tls = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def supports_script(self, text: str) -> bool:
        return True

    def query(self, text: str) -> NDArray[np.float32]:
        """Embed a query. It is never retried, since a user is waiting and keyword search can answer instead."""
        return self._embed([self._query_prefix + text], (), QUERY_TIMEOUT).reshape(-1)

    def passages(self, texts: Sequence[str], lengths: Sequence[int] = ()) -> NDArray[np.float32]:
        return self._embed([self._passage_prefix + text for text in texts], PAUSES, BATCH_TIMEOUT)

    def _embed(self, texts: Sequence[str], pauses: Sequence[float], timeout: float) -> NDArray[np.float32]:
        """Halve a batch that the endpoint refuses, and then a single text, since each endpoint has its own limits."""
        inputs = [text.encode(errors="replace")[:INPUT_BYTES].decode(errors="ignore").strip() or "-" for text in texts]
        response = self._ask(inputs, pauses, timeout)
        if response.is_success:
            return self._parse(response.content, len(inputs))
        if response.status_code in _TOO_MUCH and (half := len(inputs) // 2):
            return np.concatenate([self._embed(part, pauses, timeout) for part in (inputs[:half], inputs[half:])])
        if response.status_code in _TOO_MUCH and len(inputs[0]) > SHORT_INPUT:
            return self._embed([inputs[0][: len(inputs[0]) // 2]], pauses, timeout)
        raise self._refusal(response.status_code)

    def _ask(self, inputs: Sequence[str], pauses: Sequence[float], timeout: float) -> httpx2.Response:
        """The endpoint's answer, after retries of what may pass."""
        body = {"model": self.name, "input": inputs, "encoding_format": "float"}
        waits = iter(pauses)
        while True:
            pause = next(waits, None)
            try:
                response = self._post(body, timeout)
            except _NO_CONNECTION as error:
                pac = "" if _is_local(self._url) else proxies.pac_advice(self._url)
                raise self._failure(f"cannot be reached ({error}). Check embeddings_url{pac and f'; {pac}'}") from None
            except (httpx2.RequestError, OSError) as error:
                if pause is None:
                    raise self._failure(f"broke off ({type(error).__name__}). Try again later") from None
            else:
                if pause is None or not (response.status_code in (408, 409, 429) or response.is_server_error):
                    return response
                asked = response.headers.get("Retry-After", "")
                pause = min(float(asked), LONGEST_PAUSE) if asked.isdecimal() else pause
            time.sleep(pause)

    def _post(self, body: object, timeout: float) -> httpx2.Response:
        """Sends one request through a bare transport. A client would log the address, which may hold a token."""
        headers = {"User-Agent": f"docspider/{__version__}"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        timeouts = {"timeout": httpx2.Timeout(timeout).as_dict()}
        request = httpx2.Request("POST", self._url, json=body, headers=headers, extensions=timeouts)
        with httpx2.HTTPTransport(self._tls, proxy=_proxy_for(self._url)) as transport:
            response = transport.handle_request(request)
            response.read()
            return response

    def _parse(self, body: bytes, count: int) -> NDArray[np.float32]:
        try:
            rows = json.loads(body)["data"]
            is_numbered = any("index" in row for row in rows)  # Gemini leaves out an index that is 0
            by_index = {row.get("index", 0 if is_numbered else n): row["embedding"] for n, row in enumerate(rows)}
            vectors = np.array([by_index[n] for n in range(count)], dtype=np.float32)
            if vectors.ndim == 2 and vectors.size and np.isfinite(vectors).all():
                return vectors
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise self._failure("did not answer with a vector for each text. Check embeddings_url, which often ends in /v1")

    def _refusal(self, status: int) -> EmbeddingError:
        """The error for an HTTP status. The response's body is left out, because it may quote the key."""
        if status in (401, 403):
            step = f"Set {self._key_env} to its key, which is sent only over HTTPS or to this machine"
        elif status in (400, 404, 405, 422) or 300 <= status < 400:
            step = f"Check embeddings_url, and that it offers the model {self.name!r} that `embeddings` names"
        else:
            step = "Check its quota and health, and try again"
        return self._failure(f"answered {status}. {step}")

    def _failure(self, what: str) -> EmbeddingError:
        return EmbeddingError(f"The embeddings endpoint on {self._host} {what}.")


def _proxy_for(url: str) -> str | None:
    proxy = "" if _is_local(url) else proxies.system_proxy(url)
    if proxy and not urls.is_web(proxy.lower()):
        raise httpx2.ProxyError("the environment's proxy is not an HTTP proxy")
    return proxy or None


def _is_local(url: str) -> bool:
    """Whether an address is on this machine or in its own network, so that no proxy has to see the text."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))
