"""Vectors for sections and queries. Importing this loads neither NumPy nor a model."""

from docspider.embeddings.backfill import Backfill
from docspider.embeddings.models import damage, describe, mend, reset_if_model_changed

__all__ = ["Backfill", "damage", "describe", "mend", "reset_if_model_changed"]
