"""The right answers, computed without the code that they judge. Rows are terms, columns are documents."""

from oracles.agreement import Comparison, cross_check
from oracles.associative import associate, associative_limit
from oracles.closed_forms import bidiagonal, blocks, circulant, closed_form, kronecker, shuffled
from oracles.enclosure import Enclosure, enclose_svd
from oracles.errors import Unproved
from oracles.gram import gram_eigenvalues, gram_polynomials
from oracles.multiprecision import mpmath_svd
from oracles.svd import Svd
from oracles.topics import Topics, disjoint_topics

__all__ = [
    "Comparison",
    "Enclosure",
    "Svd",
    "Topics",
    "Unproved",
    "associate",
    "associative_limit",
    "bidiagonal",
    "blocks",
    "circulant",
    "closed_form",
    "cross_check",
    "disjoint_topics",
    "enclose_svd",
    "gram_eigenvalues",
    "gram_polynomials",
    "kronecker",
    "mpmath_svd",
    "shuffled",
]
