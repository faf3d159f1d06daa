"""Latent semantic indexing: A ≈ UₖΣₖVₖᵀ, with documents Vₖᵀ and queries Σₖ⁻¹Uₖᵀq."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lsi_ref.arrays import Array, checked, checked_integer, checked_query, normalised, unit

RESOLUTION = 1e-12  # values and gaps up to this share of σ₁ count as zero


@dataclass(frozen=True, eq=False)
class LSI:
    """A fitted index. Make one with `LSI.fit`."""

    u: Array
    s: Array
    documents: Array
    singular_values: Array
    numerical_rank: int
    # s = _scaled · 2^_exponent. Working with _scaled keeps every digit when s is subnormal.
    _scaled: Array = field(repr=False)
    _exponent: int = field(repr=False)
    _noise: float = field(repr=False)
    _limits: bool = field(repr=False)

    @classmethod
    @np.errstate(under="ignore")
    def fit(cls, matrix: ArrayLike, k: int, *, limits: bool = True) -> Self:
        """Keep the k largest singular triplets of a terms × documents matrix."""
        a, exponent = normalised(checked(matrix, "matrix", 2, limits=limits))
        k = checked_integer(k, "k", least=1)
        u, s, vt = _svd(a)
        rank = int(np.count_nonzero(s > RESOLUTION * s[0]))
        if k > rank:
            raise ValueError(f"k = {k} exceeds the numerical rank, {rank}")
        gaps = s - np.append(s[1:], 0)
        if gaps[k - 1] <= RESOLUTION * s[0]:
            raise ValueError(_tie_message(k, np.flatnonzero(gaps > RESOLUTION * s[0]) + 1))
        values = _restored(s, exponent, "singular values")
        return cls(
            u=_frozen(u[:, :k]),
            s=_frozen(values[:k]),
            documents=_frozen(vt[:k]),
            singular_values=_frozen(values),
            numerical_rank=rank,
            _scaled=_frozen(s[:k]),
            _exponent=exponent,
            # Wedin: rounding can turn the kept space by about this angle.
            _noise=float(25 * max(*a.shape, 4) * np.finfo(np.float64).eps * s[0] / gaps[k - 1]),
            _limits=limits,
        )

    @np.errstate(under="ignore")
    def reconstruct(self) -> Array:
        """UₖΣₖVₖᵀ, the nearest matrix of rank k."""
        return _restored((self.u * self._scaled) @ self.documents, self._exponent, "reconstructed entries")

    @np.errstate(under="ignore")
    def project(self, query: ArrayLike) -> Array:
        """Σₖ⁻¹Uₖᵀq. Folding a query in does not change the model."""
        return self._fold_in(query)[1]

    @np.errstate(under="ignore")
    def similarities(self, query: ArrayLike) -> tuple[float | None, ...]:
        """One cosine per document; None where the query or the document has no part in the kept space."""
        q = self._fold_in(query)[0]
        part = self.u.T @ q
        if np.linalg.norm(part) <= self._noise * np.linalg.norm(q):
            return (None,) * self.documents.shape[1]
        products = unit(part / self._scaled) @ self.documents
        lengths = np.linalg.norm(self.documents, axis=0)
        return tuple(
            max(-1.0, min(1.0, float(product / length))) if length > self._noise else None
            for product, length in zip(products, lengths, strict=True)
        )

    def _fold_in(self, query: ArrayLike) -> tuple[Array, Array]:
        """The query scaled to about length 1, and the coordinates of the query itself."""
        q, exponent = normalised(checked_query(query, len(self.u), limits=self._limits))
        return q, _restored(self.u.T @ q / self._scaled, exponent - self._exponent, "query's coordinates")


def _restored(scaled: Array, exponent: int, name: str) -> Array:
    with np.errstate(over="ignore"):
        array = np.ldexp(scaled, exponent)
    if not np.isfinite(array).all():
        raise FloatingPointError(f"the {name} overflow float64")
    return array


def _frozen(array: Array) -> Array:
    """A copy on an immutable buffer, so that not even `setflags` makes it writable."""
    return np.frombuffer(array.tobytes()).reshape(array.shape)


def _svd(a: Array) -> tuple[Array, Array, Array]:
    """LAPACK gives up on a rare sparse matrix. In the reverse order it meets another bidiagonal one."""
    try:
        return np.linalg.svd(a, full_matrices=False)
    except np.linalg.LinAlgError:
        u, s, vt = np.linalg.svd(a[::-1, ::-1], full_matrices=False)
        return u[::-1], s, vt[:, ::-1]


def _tie_message(k: int, cuts: np.ndarray) -> str:
    nearest = " or ".join(f"k = {cut}" for cut in [*cuts[cuts < k][-1:], *cuts[cuts > k][:1]])
    return (
        f"k = {k} cuts a tie between singular values {k} and {k + 1}, "
        f"so the answer would depend on the order of the documents; use {nearest}"
    )
