"""An extra process of `pool.py`. It answers the pickled requests on its stdin, and ends when that closes.

The first request has the settings and the versions to load, and is answered with EDITION. Each later one is a search.
"""

import contextlib
import gc
import os
import pickle
import sys
from collections.abc import Iterator, Sequence

from docspider import parent
from docspider.search.pool import EDITION, Identity, identities
from docspider.search.searcher import Searcher
from docspider.store.reader import Index, Snapshot
from docspider.store.rows import VersionRow


def _answers(requests: Iterator[bytes]) -> Iterator[object]:
    """None stands for any failure. The pool then searches by itself, and reports what it meets."""
    settings, wanted = pickle.loads(next(requests))
    index, searcher = Index(settings.database), Searcher(settings)
    with contextlib.suppress(Exception), index.snapshot() as snapshot:
        searcher.warm(snapshot, _versions(snapshot, wanted))
    gc.freeze()
    gc.enable()
    yield EDITION
    for request in requests:
        results = None
        with contextlib.suppress(Exception), index.snapshot() as snapshot:
            wanted, query, options = pickle.loads(request)
            results = searcher.search(snapshot, _versions(snapshot, wanted), query, **options)
        yield results


def _versions(snapshot: Snapshot, wanted: Sequence[Identity]) -> list[VersionRow]:
    stored = dict(zip(identities(snapshot.versions()), snapshot.versions(), strict=True))
    return [stored[identity] for identity in wanted]


def _requests() -> Iterator[bytes]:
    while True:
        yield pickle.load(sys.stdin.buffer)


def main() -> None:
    pipe = os.fdopen(parent.claim_stdout(), "wb")
    gc.disable()  # loading makes many objects and no garbage
    gc.set_threshold(10_000)
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):  # the parent has ended
        for answer in _answers(_requests()):
            pipe.write(pickle.dumps(answer))
            pipe.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
