"""Mistakes in queries and cosines."""

import numpy as np

from tests.zoo.base import Index, offering, randomized, unit
from tests.zoo.faulty.registry import fault
from tests.zoo.sound import Approximate, FoldedIn


@fault("query.projection[counts]", "query.consistent[counts]", "query.fold_in[counts]", cause="mixed scalings")
class MixedScalings(Index):
    def project(self, query):
        return self.u.T @ query


@fault("cosine.values[counts]", "cosine.consistent[counts]", cause="mixed scalings")
class MixedScalingsInCosines(Index):
    def coordinates(self, query):
        return self.u.T @ query


fault("cosine.values[counts]", name="mixed_and_hidden", cause="mixed scalings")(
    offering(MixedScalingsInCosines, "similarities")
)
fault(
    "factors.orthonormal[counts]",
    cause="documents of another scaling",
    stage="documents",
    name="wrong_claim",
    scaling=0,
)(FoldedIn)


@fault("query.projection[counts]")
class NormalisesTheQuery(Index):
    def project(self, query):
        return super().project(unit(query) if query.any() else query)


fault("query.projection[counts]", name="normalises_without_u")(offering(NormalisesTheQuery, "documents", "project"))


@fault("query.projection[structured]")
class KeepsSixteenTerms(Index):
    def project(self, query):
        return super().project(query * (np.argsort(np.argsort(-np.abs(query))) < 16))


@fault("query.consistent[queries]", cause="small coordinates dropped", severity="imprecise")
class DropsSmallCoordinates(FoldedIn):
    def project(self, query):
        return np.where(np.abs(x := super().project(query)) > 1e-9, x, 0)


@fault("query.fold_in[large]", accuracy=0.9, stage="documents", cause="stored vectors that are not projections")
class StoresUSigma(Approximate):
    """As scikit-learn 0.23.2 did: fit_transform gave ΣVᵀ, but transform gave UᵀA."""

    def __init__(self, matrix, k):
        v, self.s, ut = randomized(matrix.T, k, extra=10, iterations=1)
        self.u, self.v, self.documents, self.noise = ut.T, v.T, (v * self.s).T, 1e-10


@fault("cosine.values[counts]", cause="absolute cosines")
class AbsoluteCosines(Index):
    def scores(self, x):
        return np.abs(super().scores(x))


fault("cosine.values[counts]", name="approximate_and_absolute", cause="absolute cosines", accuracy=0.1)(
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


@fault("cosine.values[queries]", cause="it depends on scale", severity="extreme")
class SquaresBeforeScaling(Index):
    def scores(self, x):
        return x / np.linalg.norm(x) @ unit(self.documents)


@fault("cosine.undefined[blocks]", cause="a score where there is no cosine")
class ScoresNoise(Index):
    def defined(self, query):
        return self.v.any(axis=0) & self.project(query).any()


@fault("cosine.consistent[ties]", "query.past_rank[lowrank]")
class AllZeroAtATie(FoldedIn):
    missing = 0.0

    def defined(self, query):
        return super().defined(query) & (self.noise != np.sqrt(np.finfo(float).eps))


@fault("cosine.defined[queries]", cause="it depends on scale")
class AbsoluteThreshold(Index):
    def defined(self, query):
        return super().defined(query) & (np.abs(self.project(query)).max() > 1e-12)


@fault("cosine.defined[thresholds]")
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


fault("property.flip_axes[counts]", stage="reconstruct", name="keeps_a_second_copy_of_v", flip=flipped)(Index)


fault(
    "route.batch[counts]",
    name="faulty_by_one_route",
    stage="similarities",
    cause="route.batch: absolute cosines",
    routes={"batch": AbsoluteCosines},
)(Index)


@fault("cosine.values[counts]", cause="rounded output")
class RoundsItsScores(Index):
    def scores(self, x):
        return super().scores(x).round(4)


@fault("cosine.consistent[counts]", cause="another scaling")
class ScoresInAnotherScaling(Index):
    def scores(self, x):
        return unit(x * (self.s / self.s[0])) @ unit(self.documents * (self.s / self.s[0])[:, None])
