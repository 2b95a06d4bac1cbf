"""Keeping sources fresh as a service: on a timer, and at once when their feeds announce a change."""
