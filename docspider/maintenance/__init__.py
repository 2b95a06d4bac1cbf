"""Looking after a data folder: its health, and rebuilding what derives from the stored bodies."""
