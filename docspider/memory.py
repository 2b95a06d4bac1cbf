"""Giving memory back to the system after the rare page that needs a lot of it."""

import contextlib

HUGE = 8_000_000  # bytes or characters


def give_back() -> None:
    """glibc keeps what is freed in small pieces, such as a parsed page. Other allocators have no such call."""
    import ctypes

    with contextlib.suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
