"""Each mistake is blamed on its own stage, by both commands alike, and is shown by an example that has it."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse.linalg import svds

from lsi_audit import Subject, audit, certify
from lsi_audit.records.report import by_cause
from lsi_audit.reporting import answer
from lsi_audit.reporting.wording import explanation
from tests.zoo.base import Index, randomized, svd
from tests.zoo.faulty import FAULTS
from tests.zoo.keeper import results
from tests.zoo.services import Searching
from tests.zoo.several import PAIRS, PARTS, joined

MATRIX = np.random.default_rng(0).poisson(8 / np.arange(3, 43)[:, None], (40, 30)).astype(float)


def findings(found):
    return {(group[0].failure.stage, group[0].failure.cause) for group in by_cause(found)}


def blamed(*names):
    families = {"*[" + PARTS[name].caught_by[0].partition("[")[2] for name in names}
    return findings(
        results(
            joined(*names),
            sorted(families | {"*[counts]"}),
            profile="quick" if "*[articles]" in families else "standard",
        )
    )


@pytest.mark.parametrize("pair", random.Random(0).sample(PAIRS, 24), ids=" and ".join)
def test_two_mistakes_in_two_stages_blame_both_and_no_third(pair):
    assert {stage for stage, _ in blamed(*pair)} == {PARTS[name].stage for name in pair}


@pytest.mark.parametrize(
    "names",
    [
        ("eigenvalues", "AbsoluteCosines", "NumbersFromOne"),
        ("centred", "MixedScalings", "WorstFirst"),
        ("stores_standard_deviations", "flips_only_u", "DotProducts"),
    ],
    ids=" and ".join,
)
def test_three_mistakes_keep_their_names(names):
    assert blamed(*names) == {(PARTS[name].stage, PARTS[name].cause) for name in names}


def spelled(matrix, k):
    u, s, vt = svd(matrix, k)
    return SimpleNamespace(U=u, S=s, Vt=np.random.default_rng(0).standard_normal(vt.shape))


def swapping(matrix, k):
    u, s, vt = svd(matrix, k)
    return u, s, vt[:, [1, 0, *range(2, vt.shape[1])]]


def skipping(matrix, k):
    u, s, vt = svd(matrix, min(k + 1, *matrix.shape))
    return u[:, -k:], s[-k:], vt[-k:]


SHARED = [
    *("eigenvalues", "centred", "flips_only_u", "v_for_vt", "stores_standard_deviations", "scales_u"),
    *("forgets_to_reverse_u", "forgets_to_reverse_vt", "standardises_its_documents", "shifts_its_documents"),
    *("keeps_only_presence", "prints_six_decimals", "StoresUSigma", "MixedScalings", "MixedScalingsInCosines"),
    *("AbsoluteCosines", "Distances", "DotProducts", "NumbersFromOne", "WorstFirst", "SortsUpwards"),
]
SUBJECTS = [FAULTS[name].subject for name in SHARED] + [
    Subject("swapping", swapping),
    Subject("skipping", skipping),
    Subject("sketch", lambda matrix, k: randomized(matrix, k, extra=2, iterations=1)),
]


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)
def test_both_commands_blame_the_same_stage_and_name_the_same_mistake(subject):
    ((stage, cause),) = findings(audit(subject, matrix=MATRIX, rank=5, jobs=0).results)
    certificate = certify(MATRIX, subject.fit(MATRIX.copy(), 5), accuracy=subject.accuracy)
    assert (certificate.stage, certificate.cause.partition(": ")[0]) == (stage, cause.partition(": ")[0])


def test_both_commands_read_members_in_any_letter_case():
    assert {stage for stage, _ in findings(audit(Subject("x", spelled), matrix=MATRIX, rank=5, jobs=0).results)} == {
        "documents"
    }
    assert certify(MATRIX, spelled(MATRIX, 5)).stage == "documents"


def test_whole_factors_under_another_spelling_are_not_held_against_a_subject():
    class Whole(Index):
        def __init__(self, matrix, k):
            super().__init__(matrix, k)
            self.U, self.S, self.Vt = np.linalg.svd(matrix)

    assert audit(Subject("x", Whole), only="*[counts]", profile="quick", jobs=0).exit_code == 0


def test_both_commands_pass_normalised_documents():
    def fit(matrix, k):
        u, s, _ = svd(matrix, k)
        return {"u": u, "s": s, "documents": u.T @ matrix / np.linalg.norm(u.T @ matrix, axis=0)}

    assert (
        audit(Subject("x", fit), matrix=MATRIX, rank=5, jobs=0).exit_code
        == certify(MATRIX, fit(MATRIX, 5)).exit_code
        == 0
    )


def test_the_most_widespread_mistake_comes_first():
    def fit(matrix, k):
        u, s, vt = svds(matrix, k, rng=0)
        return u[:, ::-1], s[::-1], vt

    first = by_cause(results(Subject("x", fit), ["*[counts]", "*[ties]"]))[0][0].failure
    assert first.cause == "document vectors in reverse order"


def test_a_count_is_of_the_cases_with_that_symptom():
    def fit(matrix, k):
        u, s, vt = svd(matrix, k)
        return u, s * (np.nan if matrix.shape[0] == 1 else 1 + 0.1 * np.sin(s)), vt

    report = audit(Subject("x", fit), only="*[counts]", jobs=0)
    assert "NaN" not in answer.sentence(report, by_cause(report.results)[0])


def test_a_count_that_wraps_is_not_told_to_rescale():
    found = results(Subject("x", lambda matrix, k: svd(np.fmod(matrix, 256), k)), ["spectrum.*"], profile="quick")
    assert findings(found) == {("fit", "spectrum.values")}


def test_a_fault_that_needs_an_earlier_call_shows_it():
    class Caching(Searching):
        def search(self, query, n):
            return vars(self).setdefault("cache", {}).setdefault(query.tobytes(), super().search(query, n))

    report = audit(Subject("x", Caching), only="search.*[counts]", jobs=0)
    _, earlier, last = by_cause(report.results)[0][0].failure.calls
    assert earlier.startswith("model.search(query, ") and last.startswith("model.search(query, ")  # noqa: PT018
    assert earlier in explanation(report, by_cause(report.results)[0][0])


def test_a_fault_that_needs_an_earlier_fit_shows_it(cli, subject_file):
    name = subject_file("fit.terms = max(getattr(fit, 'terms', 0), len(a))", "s = s + (fit.terms > len(a))")
    assert "earlier in the same process" in cli("run", name, "--only", "spectrum.values[counts]", "--jobs", 1).stdout


def test_an_exception_shows_the_subjects_own_frames(cli, subject_file):
    done = cli("run", subject_file("if a.max() < 1: np.ones(2).reshape(3)"), "--only", "answer.*[weights]", "--jobs", 1)
    assert "raised mine.py, line 7, in fit\n" in done.stdout


def test_a_crash_is_a_finding_beside_wrong_numbers():
    def fit(matrix, k):
        if matrix.shape[0] > matrix.shape[1]:
            raise SystemExit
        return FAULTS["eigenvalues"].subject.fit(matrix, k)

    assert findings(results(Subject("both", fit), ["*[counts]"])) == {("fit", "σ² for σ"), ("fit", "answer.survives")}
