"""From a query to ranked excerpts. A keyword search loads neither NumPy nor a model."""

from docspider.search.cache import Cache, CacheStats
from docspider.search.results import Hit, Mode, Results
from docspider.search.searcher import Searcher

__all__ = ["Cache", "CacheStats", "Hit", "Mode", "Results", "Searcher"]
