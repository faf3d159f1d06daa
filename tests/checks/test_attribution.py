"""Given the stages that are wrong on a case, which of them a failed check is blamed on."""

import numpy as np
import pytest

from lsi_audit import Subject
from lsi_audit.checks import checks_for
from lsi_audit.core.case import Case
from lsi_audit.core.measurement import Measurement
from lsi_audit.core.stages import Stage
from lsi_audit.diagnosis.blame import Blame, Blamed
from lsi_audit.model import mistakes
from lsi_audit.run.tasks import solve_case
from lsi_audit.trial.trial import Trial
from tests.checks.test_blame import MATRIX
from tests.zoo.faulty import FAULTS
from tests.zoo.services import Searching

BY_NAME = {check.name: check for check in checks_for(["batch"])}
SOLVED = solve_case(Case(MATRIX, 5, MATRIX.T[:3].copy()))
FAILED = Measurement("anything", 2, 1)
NAMED = mistakes.SMALLEST.found()


def trial_of(subject):
    return Trial.run(subject, SOLVED.case, SOLVED.truth)


SOUND = trial_of(Subject("sound", Searching))


def blamed(check, wrong, trial=SOUND):
    stages = {Stage(name): diagnoses for name, diagnoses in wrong.items()}
    return Blame(trial, stages).failure(BY_NAME[check], FAILED)


@pytest.mark.parametrize(
    ("check", "wrong", "stage", "is_inherited"),
    [
        ("search.ranking", "", "search", False),
        ("search.ranking", "fit", "fit", True),
        ("search.ranking", "fit documents project", "project", True),
        ("search.ranking", "fit search", "search", False),
        ("query.projection", "search", "project", False),
        # No stage takes the reconstruction.
        ("search.ranking", "reconstruct", "search", False),
        ("search.ranking", "fit reconstruct", "fit", True),
        ("reconstruction.values", "fit reconstruct", "reconstruct", False),
        # No earlier fault can make a standalone check fail.
        ("search.hits", "fit", "search", False),
        # An indirect check goes to the last wrong stage up to its own, or else to the first after it.
        ("property.repeat", "", "fit", False),
        ("property.repeat", "project similarities search", "project", True),
        ("text.self", "fit documents project", "project", True),
        # U and s are right by themselves here.
        ("factors.residuals", "fit documents", "documents", False),
    ],
)
def test_the_stage(check, wrong, stage, is_inherited):
    found = blamed(check, {name: [] for name in wrong.split()})
    assert (found.stage, found.is_inherited) == (stage, is_inherited)


def test_a_failure_takes_the_name_of_the_stage_that_it_is_blamed_on():
    assert blamed("search.ranking", {"fit": [NAMED]}) == Blamed(Stage.FIT, (NAMED,), is_inherited=True)
    assert blamed("spectrum.values", {"fit": [NAMED]}) == Blamed(Stage.FIT, (NAMED,))
    assert blamed("search.ranking", {"fit": [NAMED], "project": []}) == Blamed(Stage.PROJECT, is_inherited=True)


def test_a_check_with_a_topic_is_a_finding_of_its_own():
    assert blamed("aliasing.input", {"fit": [NAMED]}) == Blamed(Stage.FIT)


def test_a_mistake_in_a_querys_vector_is_blamed_on_vectorize_only_if_the_subject_shows_that():
    class Shown(Searching):
        def vectorize(self, corpus):
            return corpus

    shown = trial_of(Subject("shown", Shown))
    in_the_vector = {"project": [mistakes.NO_IDF.found()]}
    assert blamed("search.ranking", in_the_vector, shown).stage is Stage.VECTORIZE
    assert blamed("search.ranking", in_the_vector).stage is Stage.PROJECT
    assert blamed("search.ranking", {"fit": [NAMED]}, shown).stage is Stage.FIT


def test_a_wrong_u_is_blamed_on_the_fit_though_the_check_is_about_documents():
    trial = trial_of(FAULTS["scales_u"].subject)
    assert blamed("factors.orthonormal", {"fit": [], "documents": []}, trial).stage is Stage.FIT


def test_documents_are_blamed_beside_values_that_are_wrong():
    trial = trial_of(FAULTS["eigenvalues"].subject)
    assert blamed("factors.residuals", {"fit": [], "documents": []}, trial).stage is Stage.DOCUMENTS


def test_only_a_standalone_check_on_numbers_has_its_stage_examined_again():
    class Rounding(Searching):
        def scores(self, x):
            return super().scores(x).astype(np.float32)

    trial = trial_of(Subject("rounding", Rounding))
    assert blamed("cosine.range", {}, trial).diagnoses[0].mistake is mistakes.SINGLE
    assert blamed("cosine.range", {"similarities": [NAMED]}, trial).diagnoses == (NAMED,)
    assert blamed("cosine.values", {}, trial).diagnoses == ()
    assert blamed("associate.limit", {}, trial).diagnoses == ()


def test_a_route_is_blamed_for_what_fails_there_alone():
    def by_route(main, batch):
        found = blamed("route.batch", {}, trial_of(Subject("x", main, routes={"batch": batch})))
        return found.stage, [diagnosis.mistake.name for diagnosis in found.diagnoses]

    absolute = FAULTS["AbsoluteCosines"].subject.fit
    assert by_route(Searching, absolute) == ("similarities", ["absolute cosines"])
    assert by_route(absolute, absolute) == ("fit", [])
    assert by_route(Searching, Searching) == ("fit", [])


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("eigenvalues", {"fit": ["σ² for σ"]}),
        ("AbsoluteCosines", {"similarities": ["absolute cosines"]}),
        ("prints_six_decimals", {"fit": ["rounded output"]}),
        ("does_not_truncate", {"fit": ["full matrices"]}),
    ],
)
def test_the_wrong_stages_of_a_case(name, wrong):
    found = Blame.of(trial_of(FAULTS[name].subject)).wrong
    assert {stage: [x.mistake.name for x in diagnoses] for stage, diagnoses in found.items()} == wrong


def test_a_sound_answer_has_no_wrong_stage():
    assert Blame.of(SOUND).wrong == {}
