"""The two Gram matrices of C = Aᵀ (n documents × m terms), each computed on its own."""

from typing import Any

from flint import fmpq, fmpq_poly
from mpmath import mp
from numpy.typing import ArrayLike

from oracles.exact import finite, integers


def gram_polynomials(matrix: ArrayLike) -> tuple[fmpq_poly, fmpq_poly]:
    """F₁(λ) = det(λI − CCᵀ), of degree n, and F₂(λ) = det(λI − CᵀC), of degree m, exactly."""
    z, exponent = integers(finite(matrix, "matrix", 2))
    scale = fmpq(4) ** exponent

    def polynomial(gram: Any) -> fmpq_poly:
        return fmpq_poly([c * scale ** (gram.nrows() - i) for i, c in enumerate(gram.charpoly().coeffs())])

    return polynomial(z.transpose() * z), polynomial(z * z.transpose())


def gram_eigenvalues(matrix: ArrayLike, digits: int = 50) -> tuple[list[Any], list[Any]]:
    """The eigenvalues of CCᵀ and of CᵀC in mpmath, largest first, to about 10^-digits · σ₁²."""
    with mp.workdps(digits + 5):
        c = mp.matrix(finite(matrix, "matrix", 2).T.tolist())
        documents, terms = (sorted(mp.eigsy(g, eigvals_only=True), reverse=True) for g in (c * c.T, c.T * c))
    return documents, terms
