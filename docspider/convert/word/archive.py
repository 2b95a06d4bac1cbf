"""Takes the XML out of a Word file, within bounds, so that a small file cannot unpack into all of the memory."""

import io
import zipfile
import zlib

from docspider.errors import UnreadableError
from docspider.terminal import byte_size

LARGEST = 32 * 2**20  # bytes of XML; a thousand pages have less
MOST_TAGS = 1_500_000  # the parser needs about 500 bytes for each

DAMAGED = "Word file that is damaged or cut short; get or save it again"
ENCRYPTED = "Word file that is encrypted or in the old .doc format; save a copy as .docx without a password"
TOO_LARGE = f"Word file that unpacks to over {byte_size(LARGEST)} or {MOST_TAGS:,} tags; split it, or export it as PDF"

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def xml_parts(body: bytes) -> dict[str, bytes]:
    """The XML files by name. Pictures and embedded files are never unpacked."""
    if body.startswith(_COMPOUND_FILE):
        raise UnreadableError(ENCRYPTED)
    parts, room, tags = {}, LARGEST, 0
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            for member in archive.infolist():
                if not member.filename.endswith((".xml", ".rels")):
                    continue
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others have no bound
                    raise UnreadableError(DAMAGED)
                with archive.open(member) as stream:
                    part = parts[member.filename] = stream.read(room + 1)
                room, tags = room - len(part), tags + part.count(b"<")
                if room < 0 or tags > MOST_TAGS:
                    raise UnreadableError(TOO_LARGE)
                if b"<!ENTITY" in part.replace(b"\0", b""):  # Word writes none, and they can multiply the text
                    raise UnreadableError(DAMAGED)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError):
        raise UnreadableError(DAMAGED) from None
    return parts


def packed(parts: dict[str, bytes]) -> io.BytesIO:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return stream
