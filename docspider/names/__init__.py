"""The index of names: which section defines `os.stat`, `Option.Builder#build` or `SSLEngine`.

It has no table of its own. Names are read from the stored sections when they are asked for, so they always agree with
the pages, whichever release stored those, and they cost a crawl nothing.
"""

from docspider.names.definitions import Definition, Evidence
from docspider.names.index import NameIndex

__all__ = ["Definition", "Evidence", "NameIndex"]
