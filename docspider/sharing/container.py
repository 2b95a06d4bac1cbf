"""A pack's bytes: a line of text, frames, and the SHA-256 of all of that.

docspider pack 1 plain          or: docspider pack 1 encrypted <salt in hex>
<length: 4 bytes> <zstd>        any number of these; in an encrypted pack, AES-256-GCM around the zstd
<length 0> <SHA-256: 32 bytes>
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from docspider.errors import DocspiderError
from docspider.store import bodies
from docspider.store.connection import encrypted
from docspider.terminal import byte_size

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMAT = 1
MOST_EXPANSION = 200  # the most that a whole pack may grow when decompressed; manuals grow 4 to 20 times
DAMAGED = "it is truncated or altered. Copy or export it again"


class PackError(DocspiderError):
    """The reason why a pack is refused, worded as a clause that follows "was refused: "."""


class _FrameCipher:
    """Encrypts a pack's frames with a key from DOCSPIDER_KEY.

    Each frame's number is its nonce, so frames cannot be reordered.
    """

    def __init__(self, salt: bytes) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

        secret = os.environ["DOCSPIDER_KEY"].encode(errors="surrogateescape")
        self._aes = AESGCM(Scrypt(salt, length=32, n=1 << 16, r=8, p=2).derive(secret))

    def encrypt(self, number: int, data: bytes) -> bytes:
        return self._aes.encrypt(number.to_bytes(12), data, None)

    def decrypt(self, number: int, data: bytes) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            return self._aes.decrypt(number.to_bytes(12), data, None)
        except InvalidTag:
            wrong_key = "DOCSPIDER_KEY is not its key. Set it to the key that the pack was exported with"
            raise PackError(DAMAGED if number else wrong_key) from None


def write(file: BinaryIO, frames: Iterable[bytes]) -> None:
    """Write frames as a pack, which is encrypted if the index is."""
    salt, digest = os.urandom(16), hashlib.sha256()
    cipher = _FrameCipher(salt) if encrypted() else None

    def put(data: bytes) -> None:
        digest.update(data)
        file.write(data)

    put(f"docspider pack {FORMAT} {f'encrypted {salt.hex()}' if cipher else 'plain'}\n".encode())
    for number, frame in enumerate(map(bodies.compress, frames)):
        data = cipher.encrypt(number, frame) if cipher else frame
        put(len(data).to_bytes(4) + data)
    put(bytes(4))
    file.write(digest.digest())


class Container:
    """Reads the frames of a pack whose checksum is right.

    Raises PackError for a damaged pack, or for a frame over `limit` bytes.
    """

    def __init__(self, file: BinaryIO, limit: int) -> None:
        self._file, self._limit = file, limit
        self._first_line = file.readline(100)
        salt = _salt(self._first_line)
        self._size = sum(map(len, self._stored()))
        if salt and not encrypted():
            raise PackError("it is encrypted. Set DOCSPIDER_KEY to the key that it was exported with")
        self._cipher = _FrameCipher(salt) if salt else None

    def frames(self) -> Iterator[bytes]:
        room = self._limit + MOST_EXPANSION * self._size
        for number, stored in enumerate(self._stored()):
            decompressor = zstd.ZstdDecompressor()
            try:
                frame = decompressor.decompress(
                    self._cipher.decrypt(number, stored) if self._cipher else stored, self._limit + 1
                )
            except zstd.ZstdError:
                raise PackError(DAMAGED) from None
            if len(frame) > self._limit:
                raise self._too_large()
            if (room := room - len(frame)) < 0:
                raise PackError(f"it expands to over {MOST_EXPANSION} times its size, which no documentation does")
            if not decompressor.eof:
                raise PackError(DAMAGED)
            yield frame

    def _stored(self) -> Iterator[bytes]:
        """Yield the frames as stored. Every pass verifies the checksum, since the file may change between passes."""
        digest, end = hashlib.sha256(self._first_line), self._file.seek(0, os.SEEK_END)
        self._file.seek(len(self._first_line))

        def take(size: int) -> bytes:
            if size > end - self._file.tell():
                raise PackError(DAMAGED)
            if size > self._limit:
                raise self._too_large()
            digest.update(data := self._file.read(size))
            return data

        while size := int.from_bytes(take(4)):
            yield take(size)
        if self._file.read(digest.digest_size + 1) != digest.digest():
            raise PackError(DAMAGED)

    def _too_large(self) -> PackError:
        return PackError(f"a part of it is over {byte_size(self._limit)}. If you trust it, raise max_page_size")


def _salt(first_line: bytes) -> bytes:
    """Check a pack's first line and return its salt, which is empty if the pack is not encrypted."""
    if not (found := re.match(rb"docspider pack (\d+)\b", first_line)):
        raise PackError("it is not a docspider pack. Make one with `docspider export`")
    if int(found[1]) > FORMAT:
        raise PackError(f"it has format {int(found[1])}, and this docspider reads format {FORMAT}. Upgrade docspider")
    if not (found := re.fullmatch(rb" (?:plain|encrypted ([0-9a-f]{32}))\n", first_line[found.end() :])):
        raise PackError(DAMAGED)
    return bytes.fromhex((found[1] or b"").decode())
