"""Ways to undo a mistake in a reading. Each yields what the reading would be without it, and what was found."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from lsi_audit.core.case import Array, lengths
from lsi_audit.core.stages import Stage
from lsi_audit.model.convention import USUAL_SCALINGS, Convention, power
from lsi_audit.model.misfits import CLEAR, LEADING, as_parts, misfit, relative_error
from lsi_audit.model.reading import Centring, Formula, Miscoding, Reading, Space, documents_of
from lsi_audit.model.weightings import WEIGHTINGS, Weigher, usage_of
from oracles.corpus import Corpus

ANOTHER_MATRIX = 0.01  # a leading residual, below which no pass is spent on looking for one
SOLVED_AGAIN = 500  # terms, up to which a stand-in for U is found again for another matrix
DRIFT = 3  # the factor in the values that a ninefold change in the number of documents gives
MATCHED = 2000  # documents, up to which each is compared with every other


class Undone(NamedTuple):
    reading: Reading
    detail: str = ""


Undo = Callable[[Reading], Iterator[Undone]]


# ---- fit


def truncated(reading: Reading) -> Iterator[Undone]:
    if reading.s.ndim == 1 and reading.space.u.ndim == 2 and max(len(reading.s), reading.space.u.shape[1]) > reading.k:
        yield Undone(_components(reading, slice(reading.k)))


def reversed_components(reading: Reading) -> Iterator[Undone]:
    if reading.demands.largest_first and _has_shapes(reading):
        yield Undone(_components(reading, slice(None, None, -1)))


def reversed_u(reading: Reading) -> Iterator[Undone]:
    if _has_shapes(reading) and reading.space.is_own:
        yield Undone(replace(reading, space=_columns(reading.space, slice(None, None, -1))))


def square_roots(reading: Reading) -> Iterator[Undone]:
    yield Undone(replace(reading, s=np.sqrt(reading.s)))


def common_factor(reading: Reading) -> Iterator[Undone]:
    if not _has_shapes(reading):
        return
    factor = reading.s[0] / reading.space.held[0]
    n = reading.space.load().shape[1]
    usual = {"σ/√(n − 1)": max(1, n - 1) ** -0.5, "σ/√n": n**-0.5}
    formulas = [formula for formula, value in usual.items() if abs(factor / value - 1) < 0.1 / n]
    detail = f"each is {formulas[0]}" if formulas else f"each is {factor:.9g} times σ"
    # Documents that came or went at random also move every value, but not by just the same factor.
    ratios = (reading.s / reading.space.held)[reading.space.held > CLEAR * reading.space.held[0]]
    is_common = np.ptp(ratios / factor) <= 10 * reading.noise if len(ratios) else False
    if factor > 0 and (is_common or formulas or not 1 / DRIFT < factor < DRIFT):
        yield Undone(replace(reading, s=reading.s / factor), detail)


def unscaled_u(reading: Reading) -> Iterator[Undone]:
    if _has_shapes(reading) and np.allclose(lengths(reading.space.u), reading.s, rtol=0.01, atol=0):
        yield Undone(replace(reading, space=Space(reading.space.load, reading.space.u / reading.s)))


def doubled_component(u: Array) -> str | None:
    """It cannot be undone, but it is plain to see."""
    gram = np.abs(u.T @ u)
    above = np.triu(gram, 1)
    first, second = np.unravel_index(np.nan_to_num(above).argmax(), above.shape)
    if np.abs(gram.diagonal() - 1).max() < 0.1 and above[first, second] > 0.9:
        return f"component {second + 1} duplicates component {first + 1}"
    return None


def centred(reading: Reading) -> Iterator[Undone]:
    if _has_shapes(reading) and _may_fit_another_matrix(reading):
        for centring in (Centring.TERMS, Centring.DOCUMENTS):
            space = replace(reading.space, centring=centring, known_image=reading.space.plain_image)
            if _leads_better(space, reading):
                yield Undone(replace(reading, space=_solved_again(space)))


def transposed_matrix(reading: Reading) -> Iterator[Undone]:
    corpus = reading.space.load()
    m, n = corpus.shape
    if not (reading.space.is_own and reading.space.u.shape == (n, reading.k)):
        return
    if m == n and not _may_fit_another_matrix(reading):
        return
    by_document = documents_of(corpus, np.arange(n))
    space = Space(cache(partial(Corpus.of, by_document)), reading.space.u)
    # Its other members are about the other side too, so no stage is left to judge.
    undone = replace(reading, space=space, stages=[], numbers=np.arange(m), rows=by_document.T.tocsr())
    yield Undone(undone, "it fits the transposed matrix")


def weighted(reading: Reading) -> Iterator[Undone]:
    from scipy.sparse import csr_array

    if not (_has_shapes(reading) and _may_fit_another_matrix(reading)) or reading.rows.min() < 0:
        return
    if reading.space.is_own and _has_this_matrixs_values(reading):
        return
    counts = reading.space.load()
    usage = usage_of(counts)
    for name in list(WEIGHTINGS)[1:]:
        weigher = Weigher(WEIGHTINGS[name], usage)
        space = Space(cache(partial(weigher.corpus, counts)), reading.space.u, reading.space.is_own)
        if not _leads_better(space, reading):
            continue
        queries = None if reading.queries is None else weigher.rows(csr_array(reading.queries))
        undone = replace(
            reading, space=_solved_again(space), rows=weigher.rows(csr_array(reading.rows)), queries=queries
        )
        yield Undone(undone, f"it was fitted on this matrix with the weighting {name}")


# ---- documents


def transposed_documents(reading: Reading, role: str = "documents") -> Iterator[Undone]:
    if reading.documents is None or reading.documents.ndim != 2:
        return
    if reading.demands.documents_as_columns and reading.role == role:
        for scaling in USUAL_SCALINGS:
            yield Undone(replace(reading, documents=reading.documents.T[: reading.k], convention=Convention(scaling)))


def rows_of_v(reading: Reading) -> Iterator[Undone]:
    """The first k rows of the whole V share only their first k columns with Vᵀ, and hold those transposed."""
    yield from transposed_documents(reading, "vt")
    k = reading.k
    if not (_has_documents(reading) and k > 1 and np.array_equal(reading.numbers[:k], np.arange(k))):
        return
    assert reading.documents is not None
    corner = reading.documents[:, :k]
    right = (reading.parts[:k] / reading.s).T
    if relative_error(corner.T, right) < relative_error(corner, right) / 100:
        yield Undone(replace(reading, documents=(reading.parts / reading.s).T, convention=Convention(0)))


def paired_signs(reading: Reading) -> Iterator[Undone]:
    if _has_documents(reading):
        assert reading.documents is not None
        agreement = (np.sign(reading.documents.T) * np.abs(reading.parts) * (reading.parts / reading.s[0])).sum(axis=0)
        yield Undone(replace(reading, documents=reading.documents * np.where(agreement < 0, -1, 1)[:, None]))


def reversed_documents(reading: Reading) -> Iterator[Undone]:
    if _has_documents(reading):
        assert reading.documents is not None
        for scaling in USUAL_SCALINGS:
            convention = replace(reading.convention, scaling=scaling)
            yield Undone(replace(reading, documents=reading.documents[::-1], convention=convention))


def other_document_scaling(reading: Reading) -> Iterator[Undone]:
    for scaling in USUAL_SCALINGS:
        detail = f"they are Σ^{scaling:g}·Vᵀ, where the scaling is {reading.convention.scaling:g}"
        undone = replace(reading, convention=replace(reading.convention, scaling=scaling))
        yield Undone(undone, f"{detail}. Claim --scaling {scaling:g}")


def unstandardised(reading: Reading) -> Iterator[Undone]:
    """Each component has a standard deviation of 1, over the documents that we see."""
    if not (_has_documents(reading) and len(reading.numbers) > 2):
        return
    assert reading.documents is not None
    stored = reading.documents.T
    if not (np.abs(np.log(stored.std(axis=0))) < 0.25).all():
        return
    slopes = reading.parts.std(axis=0) / stored.std(axis=0)
    offsets = reading.parts.mean(axis=0) - slopes * stored.mean(axis=0)
    projections = None if reading.projections is None else reading.projections * slopes + offsets
    documents = (stored * slopes + offsets).T
    yield Undone(replace(reading, documents=documents, projections=projections, convention=Convention(1)))


def projected_documents(reading: Reading) -> Iterator[Undone]:
    """Av = σu holds far better than Aᵀu = σv."""
    if not _has_documents(reading) or reading.terms is None or reading.convention.normalised:
        return
    assert reading.documents is not None
    if (reading.parts.any(axis=1) & ~reading.documents.any(axis=0)).any():  # documents were lost, not sketched
        return
    if relative_error(reading.terms, reading.space.u * reading.s) < misfit(reading, Stage.DOCUMENTS) / 100:
        yield Undone(replace(reading, documents=(reading.parts * power(reading.s, reading.convention.scaling - 1)).T))


def rematched(reading: Reading) -> Iterator[Undone]:
    """Each stored vector that is off is the projection of another document."""
    if not _has_documents(reading) or len(reading.numbers) > MATCHED:
        return
    assert reading.documents is not None
    stored = as_parts(reading.documents.T, reading.parts, reading.s, reading.convention) / reading.s[0]
    parts = reading.parts / reading.s[0]
    suspects = np.flatnonzero(lengths(stored - parts, 1) > 1e-3 * lengths(parts, 1).max())
    distances = lengths(parts, 1) ** 2 - 2 * stored[suspects] @ parts.T
    owners = distances.argmin(axis=1)
    if (
        len(suspects) < 2
        or relative_error(stored[suspects], parts[owners]) > 1e-3
        or not stored[suspects].any(axis=1).all()
    ):
        return
    numbers = reading.numbers
    owner_of = dict(zip(numbers[suspects].tolist(), numbers[owners].tolist(), strict=True))
    detail = misplacement(owner_of, numbers[suspects].tolist(), lambda number: str(number + 1))
    yield Undone(
        replace(
            reading,
            documents=(parts * power(reading.s, reading.convention.scaling - 1) * reading.s[0]).T,
            convention=Convention(reading.convention.scaling),
        ),
        detail or "",
    )


def misplacement(
    owner_of: dict[int, int], suspects: list[int], name: Callable[[int], str], by_chance: bool = False
) -> str | None:
    """In words, from whose vector some of the suspects hold. With few components, one may be near `by_chance`."""
    first = min(owner_of)
    offset, count = Counter(owner - number for number, owner in owner_of.items()).most_common(1)[0]

    def others(named: int) -> str:
        return f", and {len(suspects) - named:,} more are out of place" if len(suspects) > named else ""

    if owner_of.get(owner_of[first]) == first and not (by_chance and len(suspects) > 2):
        return f"the vectors of documents {name(first)} and {name(owner_of[first])} are swapped{others(2)}"
    if count >= max(3, 0.8 * len(owner_of)):
        return (
            f"the vectors are shifted: from document {name(suspects[0])} to {name(suspects[-1])}, "
            f"each holds that of the document {abs(offset):,} {'after' if offset > 0 else 'before'} it"
        )
    if by_chance:
        return None
    return f"document {name(first)} holds the vector of document {name(owner_of[first])}{others(1)}"


def as_documents_are_scaled(reading: Reading) -> Reading:
    """With the queries' coordinates freed of any factor for each component that the stored vectors have too."""
    if not _has_documents(reading) or reading.projections is None:
        return reading
    assert reading.documents is not None
    stored = as_parts(reading.documents.T, reading.parts, reading.s, reading.convention)
    return replace(reading, projections=reading.projections * lengths(reading.parts) / lengths(stored))


# ---- queries


def unmixed_scalings(reading: Reading) -> Iterator[Undone]:
    own = reading.convention.scaling
    for query, documents in product((0, 1, 0.5, 2, -1), dict.fromkeys((own, *USUAL_SCALINGS))):
        if query != documents:
            need = f"Documents Σ^{documents:g}·Vᵀ need queries Σ^{documents - 1:g}·Uᵀq"
            yield Undone(_rescaled(reading, query - own, documents - own), f"{_scaled_as(query, documents)}. {need}")


def other_scaling(reading: Reading) -> Iterator[Undone]:
    own = reading.convention.scaling
    for scaling in USUAL_SCALINGS:
        if scaling != own:
            undone = _rescaled(reading, scaling - own, scaling - own)
            yield Undone(undone, f"it ranks with scaling {scaling:g}, not {own:g}")


def with_formula(formula: Formula) -> Undo:
    def undo(reading: Reading) -> Iterator[Undone]:
        yield Undone(replace(reading, formula=formula))

    return undo


def dot_products(reading: Reading) -> Iterator[Undone]:
    own = reading.convention.scaling
    for scaling in dict.fromkeys((own, *USUAL_SCALINGS)):
        formula = Formula(scaling - own, scaling - own, cosine=False)
        yield Undone(replace(reading, formula=formula), "it ranks by dot products")


def rounded_scores(reading: Reading) -> Iterator[Undone]:
    if reading.scores is None and not any(np.isfinite(hits.scores).any() for hits in reading.hits):
        return  # coarse ties would explain any list
    for decimals in range(1, 11):
        yield Undone(replace(reading, formula=Formula(score=methodcaller("round", decimals))))


def recoded(miscoding: Miscoding) -> Undo:
    def undo(reading: Reading) -> Iterator[Undone]:
        for queries in reading.miscoded.get(miscoding, ()):
            yield Undone(replace(reading, queries=queries))

    return undo


def ids_from_one(reading: Reading) -> Iterator[Undone]:
    yield Undone(replace(reading, convention=replace(reading.convention, first_id=1)))


def reversed_hits(reading: Reading) -> Iterator[Undone]:
    hits = [replace(one, numbers=one.numbers[::-1], scores=one.scores[::-1]) for one in reading.hits]
    yield Undone(replace(reading, hits=hits))


def _scaled_as(query: float, documents: float) -> str:
    in_words = {
        (0.0, 1.0): "it divides the query by Σ, and not the documents",
        (1.0, 0.0): "it divides the documents by Σ, and not the query",
        (2.0, 1.0): "it multiplies the query by Σ once too often",
    }
    return in_words.get((query, documents), f"its queries are Σ^{query - 1:g}·Uᵀq")


def _rescaled(reading: Reading, query_power: float, document_power: float) -> Reading:
    """As if the model meant its queries, and the documents that it scores, to have so many more powers of Σ."""
    if reading.stages[-1] is Stage.PROJECT and reading.projections is not None:
        # The documents have been judged, so only the query can differ.
        factors = power(reading.s, -query_power) if document_power == 0 else np.nan
        return replace(reading, projections=np.where(np.isnan(factors), np.inf, reading.projections * factors))
    return replace(reading, formula=Formula(query_power, document_power))


def _has_shapes(reading: Reading) -> bool:
    return reading.s.shape == (reading.k,) and reading.space.u.shape == (reading.rows.shape[1], reading.k)


def _has_documents(reading: Reading) -> bool:
    shape = reading.k, len(reading.numbers)
    return _has_shapes(reading) and reading.documents is not None and reading.documents.shape == shape


def _may_fit_another_matrix(reading: Reading) -> bool:
    return not reading.space.is_own or bool(reading.space.residuals(slice(LEADING)).max() > ANOTHER_MATRIX)


def _has_this_matrixs_values(reading: Reading) -> bool:
    """A loose solver's values are off by the square of its residuals, and those of another weighting by as much."""
    space = reading.space
    return bool(np.abs(space.held / reading.s - 1)[:LEADING].max() < space.residuals(slice(LEADING)).max() / 10)


def _leads_better(space: Space, reading: Reading) -> bool:
    """Whether U's first components fit that space better, which is far cheaper to see than how all of them do."""
    if not space.is_own:
        return True
    leading = np.argsort(-reading.s)[:LEADING]
    return bool(_columns(space, leading).residuals().max() < reading.space.residuals(leading).max())


def _solved_again(space: Space) -> Space:
    """Where the true U only stands in, another matrix needs its own."""
    m, k = space.u.shape
    if space.is_own or m > SOLVED_AGAIN:
        return space
    gram = replace(space, u=np.eye(m), known_image=None).image
    return replace(space, u=np.linalg.eigh(np.nan_to_num(gram))[1][:, ::-1][:, :k], known_image=None)


def _columns(space: Space, kept: Any) -> Space:
    image = None if space.known_image is None else space.known_image[:, kept]
    return replace(space, u=space.u[:, kept], known_image=image)


def _components(reading: Reading, kept: slice) -> Reading:
    changes: dict[str, Any] = {"s": reading.s[kept]}
    if reading.space.is_own:
        changes["space"] = _columns(reading.space, kept)
    if reading.documents is not None and reading.documents.ndim == 2:
        changes["documents"] = reading.documents[kept]
    if reading.projections is not None:
        changes["projections"] = reading.projections[:, kept]
    return replace(reading, **changes)
