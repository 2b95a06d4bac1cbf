"""Bytes to text, whatever the server or the file claims."""

import codecs
import contextlib
import re

_BOMS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE = 8192
_CHUNK = 1 << 20
_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w:.-]+)""", re.IGNORECASE)
_DECLARATION = re.compile(
    r"""<(?:meta\b[^<>]*?charset|\?xml\b[^<>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)""", re.IGNORECASE
)
_UNDECLARED = ("cp932", "euc_jp", "gb18030", "cp950", "cp949", "cp1251", "koi8_r")
_WINDOWS_1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])
_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"GIF87a", b"GIF89a", b"\xff\xd8\xff", b"\x1f\x8b", b"\x7fELF")


def decode(body: bytes, content_type: str = "") -> str:
    """The text of a body. Evidence in the bytes outranks a declaration; no input fails."""
    if encoding := _wide_or_marked(body):
        return body.decode(encoding, "replace")
    if b"\x1b$" in body and "iso2022_jp" in _declared(body, content_type):
        return body.decode("iso2022_jp", "replace")
    try:
        return body.decode()  # other encodings are hardly ever valid UTF-8 by chance
    except UnicodeDecodeError:
        pass
    declared = _declared(body, content_type)
    damaged = body.decode(errors="replace")
    faults = damaged.count("\ufffd")
    if len(damaged) - len(damaged.encode("ascii", "ignore")) - faults >= 2 * faults:
        return damaged
    legacy = [name for name in declared if name not in ("utf-8", "cp1252")]
    for name in legacy:
        text = body.decode(name, "replace")
        if text.count("\ufffd") * 20 <= faults:
            return text
    if guess := _guess(body):
        return body.decode(guess, "replace")
    return codecs.charmap_decode(body, "strict", _WINDOWS_1252)[0]


def as_utf8(body: bytes, content_type: str = "") -> bytes:
    """What `decode` gives, in UTF-8. Most bodies are that already, and need no copy."""
    if not _wide_or_marked(body) and b"\x1b" not in body:
        with contextlib.suppress(UnicodeDecodeError):
            for _ in codecs.iterdecode((body[at : at + _CHUNK] for at in range(0, len(body), _CHUNK)), "utf-8"):
                pass
            return body
    return decode(body, content_type).encode(errors="replace")


def is_binary(body: bytes) -> bool:
    """Whether a body is something other than text."""
    if body.startswith(_SIGNATURES):
        return True
    sample = body[:_SAMPLE].decode(_wide_or_marked(body) or "latin-1", "replace")
    narrow = sample.encode("latin-1", "replace")
    controls = len(narrow) - len(narrow.translate(None, _CONTROLS))
    return controls * (100 if "\0" in sample else 20) > len(sample)


def _wide_or_marked(body: bytes) -> str:
    for mark, name in _BOMS:
        if body.startswith(mark):
            return name
    # Without a mark, UTF-16 shows in its ASCII characters: their zero bytes all fall on one side.
    if b"\0" not in (sample := body[:_SAMPLE]):
        return ""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > max(1, len(sample) // 20, 5 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return ""


def _declared(body: bytes, content_type: str) -> list[str]:
    """The encodings that the header and the document name, read as a browser reads them."""
    from w3lib.encoding import resolve_encoding

    labels = _CHARSET.findall(content_type) + _DECLARATION.findall(body[:_SAMPLE].decode("latin-1"))
    names = (resolve_encoding(label.lower().removeprefix("x-").replace("windows-31j", "cp932")) for label in labels)
    return [name for name in names if name and re.match(r"utf-8$|cp\d|iso|euc|gb|big5|koi8|mac|shift|tis", name)]


def _guess(body: bytes) -> str:
    """Western text has its accents one at a time; other scripts come in runs, and only those are worth a guess."""
    runs = re.findall(rb"[\x80-\xff](?:[\x40-\x7e]?[\x80-\xff])*", body[: 1 << 20])
    long = sum(len(run) for run in runs if len(run) > 3)
    if long < 12 or long * 2 < sum(map(len, runs)):
        return ""
    from charset_normalizer import from_bytes

    lines = [line for line in re.split(rb"[<>\n]", body[: 1 << 20]) if not line.isascii()]
    best = from_bytes(b"\n".join(lines[:200]), cp_isolation=[*_UNDECLARED, "cp1252"]).best()
    return best.encoding if best and best.encoding in _UNDECLARED else ""
