"""Subjects with mistakes in several stages, put together from the faulty collection."""

import inspect
from itertools import combinations
from types import FunctionType

import numpy as np

from lsi_audit import Subject
from tests.zoo.base import Index, svd
from tests.zoo.faulty import FAULTS
from tests.zoo.services import Searching

SMALL = ("counts", "signed", "weights", "short", "structured", "blocks", "deficient", "ties", "articles")


def is_a_part(fault):
    """Whether it can be joined to another: it has no claims, and later stages can work with what it gives."""
    subject = fault.subject
    check, _, family = fault.caught_by[0].rstrip("]").partition("[")
    if subject != Subject(subject.name, subject.fit) or family not in SMALL or fault.severity != "wrong":
        return False
    if check.startswith(("answer.", "aliasing.", "property.")):
        return False
    if inspect.isclass(subject.fit):
        return issubclass(subject.fit, Index) and subject.fit.p == 0 and fault.stage != "fit"
    if fault.stage == "documents" and "linalg" in subject.fit.__code__.co_names:  # it has no SVD to replace
        return False
    # After factors of zeros, no later stage has anything to get wrong.
    factors = subject.fit(np.array([[3.0, 1], [1, 2], [0, 1]]), 1)
    return isinstance(factors, tuple | list) and np.any(factors[0])


PARTS = {name: fault for name, fault in FAULTS.items() if is_a_part(fault)}
# In these the first fault leaves the second nothing to do.
MASKED = [
    ("MixedScalings", "MixedScalingsInCosines"),  # it makes the same mistake
    ("prints_six_decimals", "ScoresNoise"),  # it rounds the noise to 0
    ("centred", "ScoresNoise"),  # once centred, no document lies outside the kept space
    ("eigenvalues", "ClipsTheReconstruction"),  # UΣ²Vᵀ has no negative entry on these cases
    ("scales_u", "ClipsTheReconstruction"),  # the same
    ("forgets_to_reverse_u", "forgets_to_reverse_vt"),  # U and V then agree, and only s runs the other way
    ("standardises_its_documents", "MixedScalings"),  # standardised vectors are the same in every scaling
]
PAIRS = [(x, y) for x, y in combinations(PARTS, 2) if PARTS[x].stage != PARTS[y].stage and (x, y) not in MASKED]


def joined(*names):
    """The faults of `fit` and `documents` are functions. The others are kinds of `Index`."""
    fits = {PARTS[name].stage: PARTS[name].subject.fit for name in names}
    classes = [fit for fit in fits.values() if inspect.isclass(fit)]

    factors = fits.get("fit", svd)
    if second := fits.get("documents"):  # its own SVD becomes the first fault
        factors = FunctionType(second.__code__, second.__globals__ | {"svd": factors})

    class Joined(*sorted(classes, key=lambda kind: not issubclass(kind, Searching)), Searching):
        def __init__(self, matrix, k):
            super().__init__(matrix, k)
            self.u, self.s, self.v = factors(matrix, k)
            self.documents = self.v

    return Subject(" and ".join(names), Joined)
