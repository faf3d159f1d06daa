"""A minimal latent semantic index. Rows are terms and columns are documents."""

from lsi_ref.associative import Association, associative_search
from lsi_ref.lsi import LSI

__all__ = ["LSI", "Association", "associative_search"]
