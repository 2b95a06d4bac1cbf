"""The version of docspider. It has its own module so that others can import it without an import circle."""

__version__ = "0.2.0"
