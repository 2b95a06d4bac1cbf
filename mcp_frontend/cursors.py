"""Cursors, with which an agent continues an answer that was cut. One holds a place and a stamp of the whole text."""

import re
import zlib

from docspider.errors import ConfigError


def stamp_of(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')) & 0xFFFF:04x}"


def advice(tool: str, place: int, stamp: str) -> str:
    return f'call {tool} with cursor="{place}-{stamp}".'


def place(tool: str, cursor: str, stamp: str, length: int) -> int:
    """Where to go on. Raises ConfigError if the cursor was not made for this text."""
    if is_first(cursor):
        return 0
    if not (found := re.fullmatch(r"([0-9]{1,12})-(\w{4})", cursor.strip())):
        raise ConfigError(f"That cursor did not come from {tool}. Call it without a cursor to start at the top.")
    if found[2] != stamp or int(found[1]) >= length:
        raise ConfigError(f"That cursor is for other arguments, or the text has changed. Call {tool} without a cursor.")
    return int(found[1])


def is_first(cursor: str) -> bool:
    return cursor.strip() in ("", "0")
