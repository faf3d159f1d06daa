"""The auditor catches each fault for the right reason, and accuses nothing that is sound."""

import pytest

from lsi_audit.checks import CHECKS
from tests.zoo.faulty import FAULTS
from tests.zoo.keeper import results
from tests.zoo.sound import SOUND


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_by_the_checks_meant_for_it(name):
    fault = FAULTS[name]
    found = {result.name: result for result in results(fault.subject, fault.caught_by)}
    assert {name: found[name].status for name in fault.caught_by} == dict.fromkeys(fault.caught_by, "fail")
    if fault.cause:
        assert found[fault.caught_by[0]].failure.cause == fault.cause


def test_every_check_has_a_fault_that_it_must_catch():
    exercised = {name.partition("[")[0] for fault in FAULTS.values() for name in fault.caught_by}
    assert {check.name for check in CHECKS} | {"route.batch"} == exercised


@pytest.mark.parametrize("subject", SOUND, ids=lambda subject: subject.name)
def test_a_sound_implementation_is_not_accused(subject):
    found = results(subject, profile="quick")
    assert [(result.name, result.failure) for result in found if result.status == "fail"] == []
    oracle_checks = {check.name for check in CHECKS if check.oracle}
    assert any(result.status == "pass" and result.check in oracle_checks for result in found)


@pytest.mark.parametrize("name", ["all_zero", "v_for_vt", "truncates_to_integers", "NormalisesTheQuery"])
def test_an_unknown_mistake_gets_no_diagnosis(name):
    fault = FAULTS[name]
    failure = results(fault.subject, fault.caught_by[:1])[0].failure
    assert (failure.cause, failure.advice) == (fault.caught_by[0].partition("[")[0], "")
