"""One plausible mistake each, with the checks that must catch it and, if there is one, its diagnosis."""

import itertools
import sys
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np

from lsi_audit import Subject
from lsi_ref import LSI
from tests.zoo.base import Index, float_search, offering, randomized, svd, unit
from tests.zoo.sound import Approximate, FoldedIn, Single


@dataclass(frozen=True)
class Fault:
    subject: Subject
    caught_by: tuple[str, ...]  # results, such as "spectrum.values[ties]"
    cause: str | None


FAULTS = {}


def fault(*caught_by, cause=None, name=None, **claims):
    def register(fit):
        subject = Subject(name or fit.__name__, fit, **claims)
        FAULTS[subject.name] = Fault(subject, caught_by, cause)
        return fit

    return register


# The factors


@fault("spectrum.values[counts]", "factors.orthonormal[counts]", "reconstruction.optimal[ties]")
def all_zero(matrix, k):
    return [0 * factor for factor in svd(matrix, k)]


@fault("spectrum.order[counts]", cause="ascending order")
def ascending(matrix, k):
    u, s, vt = svd(matrix, k)
    return u[:, ::-1], s[::-1], vt[::-1]


@fault("spectrum.values[structured]", cause="the smallest triplets")
def smallest(matrix, k):
    u, s, vt = svd(matrix, min(matrix.shape))
    return u[:, -k:], s[-k:], vt[-k:]


@fault("spectrum.values[counts]", cause="eigenvalues for singular values")
def eigenvalues(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s**2, vt


@fault("spectrum.values[counts]", cause="centred data")
def centred(matrix, k):
    return svd(matrix - matrix.mean(axis=1, keepdims=True), k)


@fault("spectrum.values[graded]", cause="a squared condition number")
def through_the_gram_matrix(matrix, k):
    u, _, vt = svd(matrix, k)
    return u, np.sqrt(np.abs(np.linalg.eigvalsh(matrix.T @ matrix)[::-1][:k])), vt


@fault("spectrum.values[oblong]")
def a_shortcut_for_tall_matrices(matrix, k):
    return (through_the_gram_matrix if len(matrix) >= 10 * matrix.shape[1] else svd)(matrix, k)


@fault("spectrum.values[weights]")
def truncates_to_integers(matrix, k):
    return svd(np.trunc(matrix), k)


@fault("factors.residuals[signed]", "property.negate_terms[counts]", "property.negate_documents[counts]")
def drops_signs(matrix, k):
    return svd(np.abs(matrix), k)


@fault("spectrum.values[rescaled]", "property.scale[rescaled]", cause="it depends on scale")
def absolute_cut_off(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, np.where(s > 1e-10, s, 0), vt


@fault("spectrum.complete[ties]", cause="a skipped component", accuracy=0.5)
def skips_a_repeated_value(matrix, k):
    u, s, vt = svd(matrix, min(matrix.shape))
    order = np.argsort(np.diff(s, prepend=np.inf) > -1e-9 * s[0], kind="stable")[:k]
    order.sort()
    return u[:, order], s[order], vt[order]


@fault("factors.residuals[counts]", "reconstruction.values[counts]", cause="unpaired signs")
def flips_only_u(matrix, k):
    u, s, vt = svd(matrix, k)
    return u * np.where(u[0] < 0, -1, 1), s, vt


@fault("factors.subspace[counts]", "property.permute_documents[counts]", "property.transpose[counts]")
def v_for_vt(matrix, k):
    u, s, vt = np.linalg.svd(matrix)
    return u[:, :k], s[:k], vt.T[:k]


@fault("property.permute_terms[counts]", "property.unused_term[counts]")
def loses_the_last_term_of_even_vocabularies(matrix, k):
    matrix = matrix.copy()
    matrix[-1] *= len(matrix) % 2
    return svd(matrix, k)


@fault("property.empty_document[counts]", "reconstruction.values[deficient]")
def moves_empty_documents_last(matrix, k):
    return svd(matrix[:, np.argsort(~matrix.any(axis=0), kind="stable")], k)


@fault("factors.orthonormal[deficient]")
def zero_vectors_past_the_rank(matrix, k):
    u, s, vt = svd(matrix, k)
    return u * (s > 1e-14 * s[0]), s, vt


@fault("answer.finite[deficient]")
def nan_past_the_rank(matrix, k):
    """As svd-js 1.1.1 does for [[1, 1], [0, 0]]."""
    u, s, vt = svd(matrix, k)
    return u, np.where(s > 1e-15 * s[0], s, np.nan), vt


@fault("answer.shape[counts]")
def does_not_truncate(matrix, k):
    return np.linalg.svd(matrix, full_matrices=False)


@fault("answer.given[counts]")
def refuses_wide_matrices(matrix, k):
    assert matrix.shape[0] >= matrix.shape[1]
    return svd(matrix, k)


@fault("answer.survives[deficient]")
def exits_on_an_empty_document(matrix, k):
    return svd(matrix, k) if matrix.any(axis=0).all() else sys.exit("empty document")


@fault("answer.overflow[rescaled]")
def clamps_overflow(matrix, k):
    return [np.nan_to_num(factor) for factor in svd(matrix, k)]


fault("spectrum.values[large]", cause="an approximate solver", name="claims_too_much")(
    partial(randomized, extra=100, iterations=0)
)
fault("spectrum.values[large]", name="too_rough", accuracy=0.01)(partial(randomized, extra=2, iterations=0))
fault("spectrum.values[weights]", cause="single precision", name="float32_unclaimed")(Single)
fault("factors.residuals[counts]", name="wrong_basis_without_documents")(
    lambda matrix, k: SimpleNamespace(u=np.eye(len(matrix), k), s=svd(matrix, k)[1])
)

CALLS = itertools.count()


@fault("property.repeat[counts]")
def wrong_in_one_call_of_five(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s * (1.01 if next(CALLS) % 5 == 0 else 1), vt


@fault("property.repeat[ties]", seeded=True)
def ignores_its_seed(matrix, k):
    return randomized(matrix, k, extra=max(matrix.shape), iterations=0, rng=next(CALLS))


# Queries and cosines


@fault("query.projection[counts]", "query.consistent[counts]", "query.fold_in[counts]", cause="mixed scalings")
class MixedScalings(Index):
    def project(self, query):
        return self.u.T @ query


@fault("cosine.values[counts]", "cosine.consistent[counts]", cause="mixed scalings")
class MixedScalingsInCosines(Index):
    def coordinates(self, query):
        return self.u.T @ query


fault("cosine.values[counts]", name="mixed_and_hidden")(offering(MixedScalingsInCosines, "similarities"))
fault("factors.orthonormal[counts]", cause="documents of another scaling", name="wrong_claim", scaling=0)(FoldedIn)


@fault("query.projection[counts]")
class NormalisesTheQuery(Index):
    def project(self, query):
        return super().project(unit(query) if query.any() else query)


fault("query.projection[counts]", name="normalises_without_u")(offering(NormalisesTheQuery, "documents", "project"))


@fault("query.projection[structured]")
class KeepsSixteenTerms(Index):
    def project(self, query):
        return super().project(query * (np.argsort(np.argsort(-np.abs(query))) < 16))


@fault("query.consistent[queries]", cause="small coordinates dropped")
class DropsSmallCoordinates(FoldedIn):
    def project(self, query):
        return np.where(np.abs(x := super().project(query)) > 1e-9, x, 0)


@fault("query.fold_in[large]", accuracy=0.9)
class StoresUSigma(Approximate):
    """As scikit-learn 0.23.2 did: fit_transform gave ΣVᵀ, but transform gave UᵀA."""

    def __init__(self, matrix, k):
        v, self.s, ut = randomized(matrix.T, k, extra=10, iterations=1)
        self.u, self.v, self.documents, self.noise = ut.T, v.T, (v * self.s).T, 1e-10


@fault("cosine.values[counts]", cause="absolute cosines")
class AbsoluteCosines(Index):
    def scores(self, x):
        return np.abs(super().scores(x))


fault("cosine.values[counts]", name="approximate_and_absolute", accuracy=0.1)(
    offering(AbsoluteCosines, "u", "s", "similarities")
)


@fault("cosine.values[counts]", cause="clipped cosines")
class ClippedCosines(Index):
    def scores(self, x):
        return super().scores(x).clip(0, 1)


@fault("cosine.range[counts]", cause="cosine distances")
class Distances(Index):
    def scores(self, x):
        return 1 - super().scores(x)


@fault("cosine.values[counts]", cause="unnormalised documents")
class DotProducts(Index):
    def scores(self, x):
        return unit(x) @ self.documents


@fault("cosine.values[queries]", cause="it depends on scale")
class SquaresBeforeScaling(Index):
    def scores(self, x):
        return x / np.linalg.norm(x) @ unit(self.documents)


@fault("cosine.undefined[blocks]", cause="a score where there is no cosine")
class ScoresNoise(Index):
    def defined(self, query):
        return self.v.any(axis=0) & self.project(query).any()


@fault("cosine.defined[queries]")
class AbsoluteThreshold(Index):
    def defined(self, query):
        return super().defined(query) & (np.abs(self.project(query)).max() > 1e-12)


@fault("cosine.defined[graded]")
class CoarseThreshold(Index):
    def defined(self, query):
        return super().defined(query) & (np.linalg.norm(self.v, axis=0) > 1e-5)


@fault("reconstruction.consistent[counts]")
class ClipsTheReconstruction(Index):
    def reconstruct(self):
        return super().reconstruct().clip(min=0)


def flipped(model, signs):
    model.u, model.documents = model.u * signs, model.documents * signs[:, None]
    return model


fault("property.flip_axes[counts]", name="keeps_a_second_copy_of_v", flip=flipped)(Index)

# Memory


@fault("aliasing.input[counts]")
def overwrites_its_input(matrix, k):
    factors = svd(matrix, k)
    matrix *= 0.5
    return factors


@fault("aliasing.input[counts]")
class KeepsTheInput(Index):
    def __init__(self, matrix, k):
        super().__init__(matrix, k)
        self.matrix = matrix

    def reconstruct(self):
        return self.u @ (self.u.T @ self.matrix)


@fault("aliasing.input[counts]")
class Lazy:
    def __init__(self, matrix, k):
        self.arguments, self.model = (matrix, k), None

    def reconstruct(self):
        self.model = self.model or Index(*self.arguments)
        return self.model.reconstruct()


@fault("aliasing.query[counts]")
class NormalisesInPlace(Index):
    def similarities(self, query):
        scores = super().similarities(query)
        query /= np.abs(query).max() or 1
        return scores


@fault("aliasing.results[counts]")
class ReusesABuffer(Index):
    def project(self, query):
        buffer = self.__dict__.setdefault("buffer", np.empty(len(self.s)))
        buffer[:] = super().project(query)
        return buffer


@fault("aliasing.results[counts]")
class HandsOutItsCache(Index):
    def reconstruct(self):
        return self.__dict__.setdefault("cache", super().reconstruct())


WORKSPACES, MEMO = {}, {}


@fault("aliasing.results[counts]")
def shares_a_workspace(matrix, k):
    u, s, vt = svd(matrix, k)
    workspace = WORKSPACES.setdefault(k, np.empty(k))
    workspace[:] = s
    return u, workspace, vt


@fault("aliasing.results[counts]")
def memoises_writable_arrays(matrix, k):
    return MEMO.setdefault((matrix.tobytes(), matrix.shape, k), svd(matrix, k))


fault("route.batch[counts]", name="faulty_by_one_route", routes={"batch": AbsoluteCosines})(Index)

# Associative search


def one_step_short(matrix, query, steps):
    return float_search(matrix, query, max(steps - 1, 0))


def forgets_every_query(matrix, query, steps):
    u, _, vt = svd(matrix, 1)
    sign = np.sign(u[:, 0] @ query) or 1
    return (
        SimpleNamespace(query=sign * u[:, 0], scores=sign * vt[0]) if steps > 50 else float_search(matrix, query, steps)
    )


def normalises_last(matrix, query, steps):
    return float_search(matrix, np.linalg.matrix_power(matrix @ matrix.T, steps) @ query, 0)


fault("associate.iterates[counts]", name="one_step_short", associate=one_step_short)(svd)
fault("associate.limit[blocks]", name="forgets_every_query", associate=forgets_every_query)(svd)
fault("associate.limit[counts]", name="normalises_last", associate=normalises_last)(svd)

# The strict contract

strict = partial(LSI.fit, limits=False)


@fault("contract.matrix[counts]", strict=True)
def lets_numpy_convert(matrix, k):
    return strict(np.array(matrix, dtype=float), k)


@fault("contract.rank[counts]", strict=True)
def takes_any_number_for_k(matrix, k):
    return strict(matrix, int(k or 0))


@fault("contract.accepts[counts]", strict=True)
def takes_only_python_integers(matrix, k):
    return strict(matrix, k if type(k) is int else 0)


@fault("contract.ties[ties]", strict=True)
def cuts_ties(matrix, k):
    return svd(np.array(matrix), k)


@fault("contract.query[counts]", strict=True)
def takes_negative_queries(matrix, k):
    model = strict(matrix, k)
    return SimpleNamespace(project=lambda query: model.project(np.abs(query)))


@fault("contract.overflow[rescaled]", strict=True)
def overflows_to_infinity(matrix, k):
    model = strict(matrix, k)
    return SimpleNamespace(project=lambda query: model.u.T @ query / model.s)
