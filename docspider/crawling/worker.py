"""The worker process, which parses and converts. It reads pickled calls from stdin and ends when that closes."""

import contextlib
import dataclasses
import functools
import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any

from docspider import convert, memory, navigation, parent
from docspider.crawling.analysis import Analysis
from docspider.errors import ConversionError, DocspiderError
from docspider.navigation.scope import INDEX
from docspider.records import Fetched, Menu
from docspider.store import visits
from docspider.store.content import Content

_menus_sent: set[str] = set()
_unpickle = functools.lru_cache(maxsize=16)(pickle.loads)


def analyse(fetched: Fetched, site: bytes, **options: Any) -> Analysis:
    """`site` is a profile and a source, pickled once so that their compiled patterns are not rebuilt for each page."""
    profile, source = _unpickle(site)
    reading = navigation.read(fetched, profile, source, **options)
    menu = reading.menu
    is_new = menu.entries and menu.digest not in _menus_sent
    is_index = reading.kind == "hub" and reading.reason == INDEX
    names = navigation.read_name_index(fetched).names if is_index else ()
    document = reading.document
    markdown = document.markdown.encode(errors="replace") if document else b""
    document = document and dataclasses.replace(document, markdown="")  # a huge page's text is held only once
    links = visits.pack_links(reading.sequence, reading.links, names)
    reading = dataclasses.replace(reading, document=None, menu=Menu(menu.digest), sequence=(), links=())
    analysis = Analysis(
        reading=reading,
        content=Content.of(fetched, document, markdown) if document else None,
        markdown=markdown,
        links=links,
        menu=visits.pack_menu(menu.entries) if is_new else b"",
    )
    _menus_sent.add(menu.digest)  # last, since a page that fails sends no menu
    return analysis


def is_markdown(body: bytes, content_type: str) -> bool:
    return not convert.is_binary(body) and convert.looks_like_markdown(convert.decode(body, content_type))


TASKS: dict[str, Callable[..., object]] = {
    task.__name__: task
    for task in (
        analyse,
        is_markdown,
        navigation.profile_site,
        navigation.learn,
        navigation.kinship_of,
        navigation.read_name_index,
        navigation.read_listing,
        navigation.read_version_list,
    )
}


def _result_of(task: str, arguments: tuple[object, ...], options: dict[str, object]) -> object:
    """What the task returns, or the error that the crawler is to raise."""
    try:
        return TASKS[task](*arguments, **options)
    except DocspiderError as error:
        return error
    except Exception as error:  # noqa: BLE001 (a fault that one page brings out must cost only that page)
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} in {place.name}, line {place.lineno}: {str(error)[:200]}"
        failure = ConversionError(f"it could not be converted ({cause})")
        failure.add_note(traceback.format_exc())
        return failure


def _pickled(result: object) -> bytes:
    if isinstance(result, Analysis) and len(result.markdown) > memory.HUGE:
        memory.give_back()
    return pickle.dumps(result, pickle.HIGHEST_PROTOCOL)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the crawler's to handle
    results = os.fdopen(parent.claim_stdout(), "wb")
    gc.set_threshold(50_000, 20, 20)
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            answer = _pickled(_result_of(*pickle.load(sys.stdin.buffer)))
            if len(answer) > memory.HUGE:
                memory.give_back()
            pickle.dump(answer, results, pickle.HIGHEST_PROTOCOL)  # as bytes, so that the crawler knows its size
            results.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
