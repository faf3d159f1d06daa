"""The auditor catches each fault for the right reason, and accuses nothing that is sound."""

import numpy as np
import pytest
import scipy.linalg

from lsi_audit import Subject, audit
from lsi_audit.cases.families import FAMILIES
from lsi_audit.checks import CHECKS
from lsi_audit.records.report import by_cause, gravity
from tests.zoo.base import Index
from tests.zoo.faulty import FAULTS
from tests.zoo.keeper import results
from tests.zoo.services import SERVICES, TEXT_SERVICES
from tests.zoo.sound import SOUND, Single


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_by_the_checks_meant_for_it(name):
    fault = FAULTS[name]
    found = {result.name: result for result in results(fault.subject, fault.caught_by)}
    assert {name: found[name].status for name in fault.caught_by} == dict.fromkeys(fault.caught_by, "fail")
    (group,) = by_cause(list(found.values()))
    assert group[0].failure.stage == fault.stage
    assert not fault.cause or group[0].failure.cause == fault.cause
    assert gravity(group[0].severity) >= gravity(fault.severity)  # `tox -e power` has the whole audit's severity


def test_every_check_has_a_fault_that_it_must_catch():
    exercised = {name.partition("[")[0] for fault in FAULTS.values() for name in fault.caught_by}
    assert {check.name for check in CHECKS} | {"route.batch"} == exercised


@pytest.mark.parametrize("subject", SOUND + SERVICES[::2] + TEXT_SERVICES, ids=lambda subject: subject.name)
def test_a_sound_implementation_is_not_accused(subject):
    found = results(subject, profile="quick")
    assert [(result.name, result.failure) for result in found if result.status == "fail"] == []
    oracle_checks = {check.name for check in CHECKS if check.oracle}
    assert any(result.status == "pass" and result.check in oracle_checks for result in found)


@pytest.mark.parametrize("name", ["all_zero", "truncates_to_integers", "NormalisesTheQuery"])
def test_an_unknown_mistake_gets_no_diagnosis(name):
    fault = FAULTS[name]
    failure = results(fault.subject, fault.caught_by[:1])[0].failure
    assert (failure.cause, failure.advice) == (fault.caught_by[0].partition("[")[0], "")


def test_a_mistake_keeps_its_name_at_a_tie():
    (found,) = results(FAULTS["MixedScalings"].subject, ["query.consistent[thresholds]"], profile="quick")
    assert found.failure.cause == "mixed scalings"


def test_single_precision_is_not_held_to_a_threshold_below_its_noise():
    def fit(matrix, k):
        s = scipy.linalg.svdvals(matrix.astype(np.float32))
        if -np.diff(s, append=0)[k - 1] <= 1e-12 * s[0]:
            raise ValueError("a tie")
        return Single(matrix, k)

    found = results(Subject("single", fit, strict=True, precision="float32"), ["contract.ties"])
    assert {result.status for result in found} == {"undecided"}


def test_an_exception_that_cannot_be_printed_is_still_the_subjects():
    class Unprintable(ValueError):
        def __str__(self):
            return self.misspelt

    def fit(matrix, k):
        if matrix.max() < 1:
            raise Unprintable
        return Index(matrix, k)

    (found,) = results(Subject("mine", fit), ["answer.given[weights]"])
    assert (found.status, found.failure.given.startswith("Unprintable")) == ("fail", True)


@pytest.mark.parametrize(("name", "index"), [("scaling-half", 20), ("float32", 45)])
def test_a_square_v_past_the_rank_is_not_read_as_its_transpose(name, index):
    subject = next(subject for subject in SOUND if subject.name == name)
    assert audit(subject, matrix=FAMILIES["oblong"].sample(1000, index), jobs=0, only="factors.*").exit_code == 0
