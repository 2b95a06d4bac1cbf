"""A response's body. The HTTP libraries would take a compressed stream that was cut short for a shorter page."""

import sys
import zlib
from collections.abc import AsyncIterable, Callable, Iterable, Mapping
from typing import Any

import brotli

from docspider.errors import FetchError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPTED = "gzip, deflate, br, zstd"
HOSTS_KEPT_OPEN = 40  # with idle connections, so that a crawl of many hosts stays within 1,024 open files
_MOST_FRAMES = 1000

RawResponse = tuple[int, Iterable[tuple[bytes, bytes]], bytes, str]  # status, headers, decoded body, protocol


async def read_body(chunks: AsyncIterable[bytes], headers: Mapping[str, str], limit: int) -> bytes:
    """Join and decompress chunks, giving up as soon as they, or the declared length, pass the limit."""
    body: list[bytes] = []
    size, declared = 0, headers.get("Content-Length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise FetchError.too_large(limit)
    async for chunk in chunks:
        body.append(chunk)
        if (size := size + len(chunk)) > limit:
            raise FetchError.too_large(limit)
    if len(plain := _decode(b"".join(body), headers.get("Content-Encoding", ""), limit + 1)) > limit:
        raise FetchError.too_large(limit)
    return plain


def _decode(body: bytes, encodings: str, most: int) -> bytes:
    """The body, or at least its first `most` bytes. Raises FetchError if it is damaged or incomplete."""
    try:
        for name in reversed(encodings.lower().replace(",", " ").split()):
            if body and len(body) < most and name in _DECODERS:
                body = _DECODERS[name](body, most)
    except (EOFError, zlib.error, zstd.ZstdError, brotli.error):
        raise FetchError("the answer's compressed body is damaged or was cut short") from None
    return body


def _frames(new_decoder: Callable[[], Any], body: bytes, most: int) -> bytes:
    magic, parts = body[:2], []
    for _ in range(_MOST_FRAMES):
        decoder = new_decoder()
        parts.append(decoder.decompress(body, most))
        most, body = most - len(parts[-1]), decoder.unused_data
        if most <= 0 or (decoder.eof and not body.startswith(magic)):
            return b"".join(parts)
        if not decoder.eof:
            break
    raise EOFError


def _zlib(body: bytes, most: int) -> bytes:
    """Servers mix up gzip, zlib and bare deflate, so the first bytes decide."""
    wrapped = body.startswith(b"\x1f\x8b") or (body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0)
    return _frames(lambda: zlib.decompressobj(32 + zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS), body, most)


def _zstd(body: bytes, most: int) -> bytes:
    return _frames(zstd.ZstdDecompressor, body, most)


def _brotli(body: bytes, most: int) -> bytes:
    decoder = brotli.Decompressor()
    plain: bytes = decoder.process(body, output_buffer_limit=most)
    if len(plain) < most and not decoder.is_finished():
        raise EOFError
    return plain


_DECODERS = {"gzip": _zlib, "x-gzip": _zlib, "deflate": _zlib, "zstd": _zstd, "br": _brotli}
