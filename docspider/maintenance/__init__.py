"""Checks the health of a data folder, and rebuilds what derives from the stored bodies."""
