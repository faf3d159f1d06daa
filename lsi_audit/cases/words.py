"""Made-up words, in which counts are written out for a subject that takes texts."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from lsi_audit.core.case import Array

SYLLABLES = [consonant + vowel for consonant in "bdfgjmnpv" for vowel in "aiou"]


@cache
def word(term: int) -> str:
    """Nine lower-case letters that are no English word, and have no ending for a stemmer to cut."""
    return "z" + "".join(SYLLABLES[term // 36**place % 36] for place in range(4)) + "k"


def text(column: Array) -> str:
    terms = np.flatnonzero(column)
    counts = column[terms].astype(int).tolist()
    return "".join([f"{word(term)} " * count for term, count in zip(terms.tolist(), counts, strict=True)]).rstrip()


def spelled(terms: Iterable[int], first: int = 0) -> str:
    """With another `first` word, the same terms get other words."""
    return " ".join([word(first + term) for term in terms])
