"""Turn documentation sites into a local index that coding agents query."""

__version__ = "0.1.0"
