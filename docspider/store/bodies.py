"""The stored form of what was downloaded: zstd around one line of JSON, then the parts that it lists."""

import hashlib
import io
import json
import sys
from typing import Any

from docspider.errors import StoreError
from docspider.records import Fetched

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


_OPTIONS: dict[int, int] = {zstd.CompressionParameter.compression_level: 3, zstd.CompressionParameter.checksum_flag: 1}


def compress(data: bytes, *, like: bytes = b"") -> bytes:
    """What `data` shares with `like` costs almost nothing, but the same `like` is needed to get it back."""
    return zstd.compress(data, options=_OPTIONS, zstd_dict=_prefix(like))


def _prefix(like: bytes) -> "tuple[zstd.ZstdDict, int] | None":
    return zstd.ZstdDict(like, is_raw=True).as_prefix if len(like) >= 8 else None  # zstd takes no shorter one


def decompress(blob: bytes, *, like: bytes = b"") -> bytes:
    try:
        return zstd.decompress(blob, _prefix(like))
    except zstd.ZstdError as error:
        raise StoreError(f"A stored page is damaged ({error}). Run `docspider doctor --repair`.") from None


def pack_json(value: object) -> bytes:
    return compress(json.dumps(value).encode())


def unpack_json(blob: bytes) -> Any:
    return json.loads(decompress(blob))


def sha256(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return f"sha256:{digest.hexdigest()}"


def serialise(fetched: Fetched) -> bytes:
    """Equal downloads give equal bytes, whatever their address."""
    attachments = sorted(fetched.attachments.items())
    header = {
        "content_type": fetched.content_type,
        "rendered": fetched.rendered,
        "body": len(fetched.body),
        "variant": len(fetched.variant),
        "attachments": {url: len(body) for url, body in attachments},
    }
    parts = [json.dumps(header).encode(), b"\n", fetched.body, fetched.variant]
    return b"".join(parts + [body for _, body in attachments])


def deserialise(url: str, data: bytes) -> Fetched:
    stream = io.BytesIO(data)
    header = json.loads(stream.readline())
    body, variant = stream.read(header["body"]), stream.read(header["variant"])
    attachments = {address: stream.read(size) for address, size in header["attachments"].items()}
    return Fetched(url, body, header["content_type"], header["rendered"], attachments, variant)
