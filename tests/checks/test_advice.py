"""Each piece of advice is applied to a faulty implementation that gets it, which must then pass."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tests.zoo.base import Index, svd, unit
from tests.zoo.faulty import FAULTS
from tests.zoo.faulty.services import NumbersFromOne, WorstFirst
from tests.zoo.keeper import results
from tests.zoo.services import OwnWeights, Service, top


def after(change):
    """Do that to the factors that it returns."""
    return lambda subject, advice: replace(subject, fit=lambda a, k: change(*subject.fit(a, k), k))


def before(change):
    """Do that to the matrix that it is handed."""
    return lambda subject, advice: replace(subject, fit=lambda a, k: subject.fit(change(a), k))


def sorted_before_the_cut(subject, advice):
    def fit(a, k):
        u, s, vt = subject.fit(a, min(a.shape))
        kept = np.argsort(-s, kind="stable")[:k]
        return u[:, kept], s[kept], vt[kept]

    return replace(subject, fit=fit)


def factor_divided_out(subject, advice):
    assert "σ/√(n − 1)" in advice

    def fit(a, k):
        u, s, vt = subject.fit(a, k)
        return u, s * np.sqrt(max(1, a.shape[1] - 1)), vt

    return replace(subject, fit=fit)


def storing_the_transform(subject, advice):
    def fit(a, k):
        model = subject.fit(a, k)
        model.documents = model.u.T @ a
        return SimpleNamespace(u=model.u, s=model.s, documents=model.documents, project=model.project)

    return replace(subject, fit=fit)


def with_the_weighting(subject, advice):
    return replace(subject, weighting=advice.rstrip(".").split()[-1])


def overriding(**methods):
    return lambda subject, advice: replace(subject, fit=type("Mended", (subject.fit,), methods))


def claimed(subject, advice):
    """Whatever claim the advice ends with."""
    option, value = advice.rstrip(".").split()[-2:]
    return replace(subject, **{option[2:]: value if option == "--precision" else float(value)})


def scaled_first(subject, advice):
    def fit(a, k):
        exponent = np.frexp(np.abs(a).max())[1]
        u, s, vt = subject.fit(np.ldexp(a, -exponent), k)
        return u, np.ldexp(s, exponent), vt

    return replace(subject, fit=fit)


def with_the_threshold(self, query):
    (m, n), eps = (len(self.u), self.v.shape[1]), np.finfo(float).eps
    share = 25 * max(m, n) * eps * self.s[0] / self.gap
    share = share if share <= 0.05 else np.sqrt(eps)
    return (np.linalg.norm(self.v, axis=0) > share) & (np.linalg.norm(self.u.T @ unit(query)) > share)


def flipping_both(subject, advice):
    def fit(a, k):
        u, s, vt = subject.fit(a, k)
        return u, s, vt * np.where(svd(a, k)[0][0] < 0, -1, 1)[:, None]

    return replace(subject, fit=fit)


def transposed_documents(subject, advice):
    def fit(a, k):
        model = subject.fit(a, k)
        return SimpleNamespace(u=model.u, s=model.s, documents=model.documents.T)

    return replace(subject, fit=fit)


# The advice for these is to leave out the very line that is the fault. That leaves NumPy's SVD, and tests nothing.
BY_LEAVING_OUT = {
    "centred data",
    "a squared condition number",
    "weak components dropped",
    "standardised document vectors",
}
MENDED = {
    "ascending": after(lambda u, s, vt, k: (u[:, ::-1], s[::-1], vt[::-1])),
    "does_not_truncate": after(lambda u, s, vt, k: (u[:, :k], s[:k], vt[:k])),
    "eigenvalues": after(lambda u, s, vt, k: (u, np.sqrt(s), vt)),
    "v_with_a_row_for_each_document": after(lambda u, s, v, k: (u, s, v.T[:k])),
    "takes_rows_for_documents": before(np.transpose),
    "stores_a_row_for_each_document": transposed_documents,
    "flips_only_u": flipping_both,
    "float32_unclaimed": claimed,
    "claims_too_much": claimed,
    "wrong_claim": claimed,
    "absolute_cut_off": scaled_first,
    **dict.fromkeys(["smallest", "skips_a_repeated_value"], sorted_before_the_cut),
    "stores_standard_deviations": factor_divided_out,
    "scales_u": after(lambda u, s, vt, k: (u / s, s, vt)),
    "forgets_to_reverse_u": after(lambda u, s, vt, k: (u[:, ::-1], s, vt)),
    "forgets_to_reverse_vt": after(lambda u, s, vt, k: (u, s, vt[::-1])),
    "shifts_its_documents": after(lambda u, s, vt, k: (u, s, np.roll(vt, -1, axis=1))),
    "keeps_only_presence": with_the_weighting,
    "StoresUSigma": storing_the_transform,
    "ScoresInAnotherScaling": overriding(scores=Index.scores),
    "RoundsItsScores": overriding(scores=Index.scores),
    "NumbersFromOne": overriding(
        search=lambda self, query, n: [(j - 1, x) for j, x in NumbersFromOne.search(self, query, n)]
    ),
    "WorstFirst": overriding(search=lambda self, query, n: WorstFirst.search(self, query, n)[::-1]),
    "SortsUpwards": overriding(search=lambda self, query, n: top(self.similarities(query), n)),
    "MixedScalings": overriding(project=lambda self, query: self.u.T @ query / self.s),
    "DropsSmallCoordinates": overriding(project=Index.project),
    **dict.fromkeys(["AbsoluteCosines", "ClippedCosines", "Distances", "DotProducts"], overriding(scores=Index.scores)),
    "ScoresNoise": overriding(defined=with_the_threshold),
    "RanksByMagnitude": overriding(search=lambda self, query, n: top(self.similarities(query), n)),
    **dict.fromkeys(["QueryWithoutIdf", "FitsOnTheQuery"], overriding(vector=Service.vector)),
    "LeavesQueriesTheirCapitals": overriding(search=OwnWeights.search),
    "StripsBracketsGreedily": overriding(aside=r"\(.*?\)"),
    "CountsInEightBits": overriding(bits=32),
    "IgnoresItsLastWord": overriding(short_by=0),
    "KeepsTheFirstWordsToCome": overriding(vocabulary=lambda self, counts, _: dict(counts.most_common(10_000))),
    "CountsOccurrencesForItsIdf": overriding(counted=set),
    "LeavesOutLowScores": lambda subject, advice: replace(subject, min_score=0.2),
    "AddsRawCounts": overriding(add_documents=OwnWeights.add_documents),
    "RefitsWithOldWeights": overriding(take=Service.take),
}


@pytest.mark.parametrize("name", MENDED)
def test_the_advice_mends_the_fault(name):
    fault = FAULTS[name]
    family = fault.caught_by[0].partition("[")[2]
    advice = next(result.failure.advice for result in results(fault.subject, fault.caught_by) if result.failure)
    only = [f"*[{family}", *["cosine.*[ties]"] * (name == "ScoresNoise")]
    profile = "standard" if family in ("large]", "vocabulary]") else "quick"
    mended = results(MENDED[name](fault.subject, advice), only, profile=profile)
    assert (bool(advice), [result.name for result in mended if result.red]) == (True, [])


def test_every_cause_in_the_collection_has_its_advice_tried():
    causes = {fault.cause for fault in FAULTS.values() if fault.cause and not fault.cause.startswith("route.")}
    assert causes - {FAULTS[name].cause for name in MENDED} == BY_LEAVING_OUT
