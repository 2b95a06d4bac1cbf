"""Formats text, times and sizes for people to read."""

import io
import re
import sys
import time

# Control characters, and all that Unicode says to show as nothing: zero-width, direction, tag and filler characters.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]+"
)
# What a script or an emoji may need at one place: a variation selector, and joiners. A longer run could hide a message.
_SHAPERS = re.compile("[\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u200c\u200d]{0,2}")
_DIRECTION_MARKS = "\u061c\u200e\u200f"  # right-to-left text often has one beside a joiner
_LAST_UNSHAPED = "\u052f"  # Latin, Greek and Cyrillic need no joiners
_FLAG = "\U0001f3f4"  # tag characters after it spell the flags of England, Scotland and Wales
_FLAG_TAGS = {"".join(chr(0xE0000 + ord(letter)) for letter in f"gb{land}\x7f") for land in ("eng", "sct", "wls")}


def printable(text: str) -> str:
    """Remove the characters with which text could manipulate a terminal, or hide something from its reader."""
    return _UNSEEN.sub(_needed, text).replace("\u2028", "\n").replace("\u2029", "\n")


def _needed(unseen: re.Match[str]) -> str:
    """The unseen characters if they shape their neighbours, as in Persian, Indian scripts and emoji; else nothing."""
    run, text = unseen[0].strip(_DIRECTION_MARKS), unseen.string
    before, after = text[unseen.start() - 1 : unseen.start()], text[unseen.end() : unseen.end() + 1]
    if before == _FLAG and run in _FLAG_TAGS:
        return run
    return run if max(before, after) > _LAST_UNSHAPED and _SHAPERS.fullmatch(run) else ""


def use_utf8() -> None:
    """Write stdout and stderr as UTF-8, whatever the system's code page is."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(seconds: float) -> str:
    """A duration in words, in the largest unit of which it has at least two."""
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return count(int(seconds // length), unit)
    return count(int(max(seconds, 0)), "second")


def how_far(done: int, total: int, seconds_left: int | None, *, at_least: bool = False) -> str:
    """A running crawl's progress in words."""
    roughly = "at least" if at_least else "about"
    left = "" if seconds_left is None else f", {roughly} {span(seconds_left)} left"
    return f"{done:,} of {roughly} {count(total, 'page')}{left}"


def byte_size(size: float) -> str:
    for unit, length in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= length:
            return f"{size / length:.1f} {unit}"
    return count(int(size), "byte")
