"""The one pass that reads the corpus beside the index, and the factors as its sums show them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lsi_audit.core.case import Array, lengths
from lsi_audit.core.factors import Basis, Factors
from lsi_audit.model.convention import Convention, power
from oracles.corpus import with_entries
from oracles.ritz import Image
from oracles.shards import Shard, product
from oracles.verified import SplitGram


@dataclass(frozen=True, eq=False)
class Plan:
    """What the pass needs to know."""

    u: Array
    s: Array
    exponent: int
    inverse: Array  # of UᵀU
    members: list[tuple[Convention, Array]]  # and for each column, what turns VΣᵖ into V


class Member(NamedTuple):
    """Of one member with documents."""

    gram: SplitGram  # VᵀV
    av: Array
    misfit: Array  # ‖Aᵀu − σv‖² for each column
    stored: dict[int, Array]  # ‖Σvⱼ‖ for each document
    unscaled: dict[int, Array]  # ‖Σᵖvⱼ‖
    error: dict[int, Array]  # ‖Uᵀaⱼ − Σvⱼ‖


class Sums(NamedTuple):
    image: Image
    kept: dict[int, Array]  # ‖Uᵀaⱼ‖
    first: dict[int, Array]  # (u₁ᵀaⱼ)²
    # The largest share of a document's squared length that lies outside the span of U
    unheld: dict[int, float]
    members: tuple[Member, ...]

    @classmethod
    def of(cls, shard: Shard, plan: Plan, *stored: Array) -> "Sums":
        rows = shard.rows
        start = shard.start
        s = plan.s
        w = product(rows, plan.u)
        members = []
        for vectors, (how, weights) in zip(stored, plan.members, strict=True):
            restored = how.restored(vectors, w, s, plan.exponent)
            v = restored * weights
            given = restored * power(s, 1 - how.scaling)
            sizes = [{start: lengths(x, 1)} for x in (given, restored, w - given)]
            members.append(Member(SplitGram.of(v), product(rows.T, v), lengths(w - v * s) ** 2, *sizes))
        squares = with_entries(rows, rows.data**2) @ np.ones(len(plan.u))
        unheld = np.max(1 - np.vecdot(w @ plan.inverse, w) / squares, initial=0, where=squares > 0)
        return cls(Image.of(shard, w), {start: lengths(w, 1)}, {start: w[:, 0] ** 2}, {start: unheld}, tuple(members))


@dataclass(frozen=True, eq=False)
class Summed(Factors):
    """No product has a row for each document here, so V is known by its sums alone."""

    image: Image
    member: Member | None = None

    @cached_property
    def inside(self) -> Array:
        return self.image.inside

    @cached_property
    def aatu(self) -> Array:
        return self.image.twice

    @cached_property
    def av(self) -> Array:
        assert self.member
        return self.member.av

    @cached_property
    def misfits(self) -> dict[str, Array]:
        assert self.member
        return {"U": lengths(self.av - self.u.vectors * self.s), "V": np.sqrt(self.member.misfit)}

    def equation(self, of: Basis) -> tuple[Array, Array]:
        """One row, whose entries are as far from zero as the columns are from each other."""
        return self.misfits[of.name][None], np.zeros((1, len(self.s)))
