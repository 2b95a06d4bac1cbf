"""What changed between two versions of a source."""

from docspider.comparison.changes import Change, Comparison, compare
from docspider.comparison.topics import narrow

__all__ = ["Change", "Comparison", "compare", "narrow"]
