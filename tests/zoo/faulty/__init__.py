"""One plausible mistake each, with the checks that must catch it and, if there is one, its diagnosis."""

from tests.zoo.faulty import contract, factors, memory, queries, search, services, size, texts
from tests.zoo.faulty.registry import FAULTS

__all__ = ["FAULTS", "contract", "factors", "memory", "queries", "search", "services", "size", "texts"]
