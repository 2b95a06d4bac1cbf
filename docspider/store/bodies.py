"""How a download is stored: one line of JSON that lists its parts, then the parts, all compressed with zstd."""

import hashlib
import io
import json
import sys
from collections.abc import Iterable
from typing import Any

from docspider.errors import StoreError
from docspider.memory import HUGE
from docspider.records import Fetched

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


_OPTIONS: dict[int, int] = {zstd.CompressionParameter.compression_level: 3, zstd.CompressionParameter.checksum_flag: 1}
_COMPRESSOR = zstd.ZstdCompressor(options=_OPTIONS)  # making one costs more than compressing a small page


def compress(data: bytes, *, like: bytes = b"") -> bytes:
    """Compress `data`, using `like` as a dictionary. Decompressing needs the same `like`."""
    compressor = zstd.ZstdCompressor(options=_OPTIONS, zstd_dict=_prefix(like)) if like else _COMPRESSOR
    return compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def _prefix(like: bytes) -> "tuple[zstd.ZstdDict, int] | None":
    # zstd refuses a dictionary under 8 bytes
    return zstd.ZstdDict(like, is_raw=True).as_prefix if len(like) >= 8 else None


def decompress(blob: bytes, *, like: bytes = b"") -> bytes:
    try:
        return zstd.decompress(blob, _prefix(like))
    except zstd.ZstdError as error:
        raise StoreError(f"A stored page is damaged ({error}). Run `docspider doctor --repair`.") from None


def is_huge(blob: bytes) -> bool:
    """Whether decompressing would give a huge text."""
    try:
        return (zstd.get_frame_info(blob).decompressed_size or 0) > HUGE
    except zstd.ZstdError:
        return False


def pack_json(value: object) -> bytes:
    return compress(json.dumps(value).encode())


def unpack_json(blob: bytes) -> Any:
    return json.loads(decompress(blob))


def sha256(data: bytes) -> str:
    return sha256_of_parts([data])


def sha256_of_parts(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return f"sha256:{digest.hexdigest()}"


def serialise(fetched: Fetched) -> bytes:
    """A download as bytes. The address is left out, so that equal downloads have equal hashes."""
    attachments = sorted(fetched.attachments.items())
    header = {
        "content_type": fetched.content_type,
        "rendered": fetched.rendered,
        "body": len(fetched.body),
        "variant": len(fetched.variant),
        "attachments": {url: len(body) for url, body in attachments},
    } | {key: value for key, value in (("path", fetched.path), ("trusted", fetched.trusted)) if value}
    parts = [json.dumps(header).encode(), b"\n", fetched.body, fetched.variant]
    return b"".join(parts + [body for _, body in attachments])


def deserialise(url: str, data: bytes) -> Fetched:
    stream = io.BytesIO(data)
    header = json.loads(stream.readline())
    body, variant = stream.read(header["body"]), stream.read(header["variant"])
    attachments = {address: stream.read(size) for address, size in header["attachments"].items()}
    path, trusted = str(header.get("path", "")), bool(header.get("trusted"))
    return Fetched(url, body, header["content_type"], header["rendered"], attachments, variant, path, trusted)
