"""The index of names: which section defines `os.stat`, `Option.Builder#build` or `SSLEngine`.

It has no table of its own. Names are read when they are asked for, from the stored sections and from what the site's
own indexes state, which is part of the link graph. So they agree with the pages, whichever release stored those.
"""

from docspider.names.definitions import Definition, Evidence
from docspider.names.index import NameIndex

__all__ = ["Definition", "Evidence", "NameIndex"]
