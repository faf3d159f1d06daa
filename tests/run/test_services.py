"""Services: what a probe reads, what is said of the unknown, and histories."""

import json
import re
import shlex
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from lsi_audit import Subject, audit
from lsi_audit.cases.words import word
from lsi_audit.reporting.wording import explanation
from lsi_audit.testing import history_machine
from tests.conftest import ROOT
from tests.zoo.base import offering, svd
from tests.zoo.faulty import FAULTS
from tests.zoo.faulty.services import CachesAcrossAnUpdate, QueryWithoutIdf
from tests.zoo.services import SERVICES, RefitsNowAndThen, Searching, Service, Sublinear
from tests.zoo.sound import Squared

run = partial(audit, profile="quick", jobs=0, only="*[counts]")


def test_the_example_is_audited_with_no_adapter(cli):
    done = cli("run", f"{ROOT}/examples/service.py:Service", "--input", "texts", "--profile", "quick")
    assert (done.returncode, "weighting tfidf (read from a probe), update refit" in done.stdout) == (0, True)
    assert len((ROOT / "examples/service.py").read_text().splitlines()) <= 40


@pytest.mark.parametrize("subject", SERVICES[:15], ids=lambda subject: subject.name)
def test_the_weighting_and_the_update_are_read_from_a_probe(subject):
    report = run(subject, only="history.add")
    claims = report.subjects[0].claims
    assert (f"{claims['weighting']}-{claims['update']}", report.results[0].status) == (subject.name, "pass")


@pytest.mark.parametrize("weighting", ["counts", "tfidf"])
@pytest.mark.parametrize("when", [{"count": 2}, {"count": 7}, {"share": 0.2}, {"share": 1}], ids=str)
def test_a_service_may_refit_now_and_then(weighting, when):
    fit = offering(partial(RefitsNowAndThen, weighting=weighting, **when), "search", "add_documents")
    report = run(Subject("x", fit, input="texts"), only="history.add")
    assert (report.subjects[0].claims["update"], report.results[0].status) == ("periodic", "pass")


class RefitsOnEachFourthCall(RefitsNowAndThen):
    calls = 0

    def take(self, bags):
        super().take(bags)
        self.calls += 1
        if self.calls % 4 == 0:
            self.fit()


class RefitsForNewWords(RefitsNowAndThen):
    def take(self, bags):
        super().take(bags)
        if any(bag.keys() - self.rows.keys() for bag in bags):
            self.fit()


@pytest.mark.parametrize("service", [RefitsOnEachFourthCall, RefitsForNewWords])
def test_a_refit_may_wait_for_calls_or_words(service):
    report = run(Subject("x", offering(service, "search", "add_documents"), input="texts"), only="history.add")
    assert (report.subjects[0].claims["update"], report.results[0].status) == ("periodic", "pass")


@pytest.mark.parametrize("claim", ["refit", "fold-in"])
def test_a_refit_now_and_then_is_neither_of_its_parts(claim):
    subject = Subject("x", partial(RefitsNowAndThen, count=2), input="texts", update=claim)
    assert run(subject, only="history.add").exit_code == 1


def test_a_refit_now_and_then_must_keep_the_waiting_documents():
    class Forgets(RefitsNowAndThen):
        def take(self, bags):
            super().take(bags)
            self.documents[:, self.fitted :] = 0

    subject = Subject("x", partial(Forgets, count=2), input="texts", update="periodic")
    assert run(subject, only="history.add").exit_code == 1


def test_an_unknown_weighting_is_undecided_until_it_is_stated():
    fit = partial(Sublinear, weighting="counts")
    report = run(Subject("x", fit, input="texts"), only="*[articles]")
    assert (report.exit_code, "weighting=f" in report.subjects[0].remarks[0]) == (3, True)
    assert run(Subject("x", fit, input="texts", weighting=np.sqrt), only="*[articles]").exit_code == 0


def test_whatever_the_weighting_a_text_must_match_itself():
    class Mine(QueryWithoutIdf, Sublinear):
        pass

    assert run(Subject("x", Mine, input="texts"), only="cosine.self[articles]").exit_code == 1


def test_what_does_not_hold_under_a_weighting_is_unsupported():
    found = run(
        Subject("x", Service, input="texts"), only=["property.scale[counts]", "spectrum.values[weights]"]
    ).results
    assert [result.status for result in found] == ["unsupported"] * 2


def test_dropped_components_are_named_from_u_alone():
    def fit(matrix, k):
        return SimpleNamespace(u=svd(matrix, max(1, k - 1))[0])

    (result,) = run(Subject("x", fit), only="answer.shape[counts]").results
    assert result.failure.cause.startswith("weak components dropped")


def test_an_unusual_scaling_must_be_claimed():
    unclaimed = run(Subject("x", offering(Squared, "u", "s", "documents")))
    assert (unclaimed.exit_code, "scaling 2" in unclaimed.subjects[0].remarks[0]) == (1, True)


def test_signs_that_vary_are_noted_unless_they_are_claimed():
    report = run(Subject("x", FAULTS["signs_change"].subject.fit))
    assert (report.exit_code, "signs vary" in report.subjects[0].remarks[0]) == (0, True)


def test_a_member_that_only_looks_like_ours_gets_a_note():
    def fit(matrix, k):
        u, s, vt = svd(matrix, k)
        return SimpleNamespace(u=u, s=s, vt_=vt, documents=["a text"], search=lambda query: 1 / 0)

    report = run(Subject("x", fit))
    assert (report.exit_code, [note.split()[1] for note in report.subjects[0].remarks]) == (
        0,
        ["documents", "search", "vt_"],
    )


def test_normalised_documents_are_judged_through_the_scores():
    class Normalised(Searching):
        def __init__(self, matrix, k):
            super().__init__(matrix, k)
            self.documents = self.documents / np.linalg.norm(self.documents, axis=0)

    report = run(Subject("x", Normalised))
    assert (report.exit_code, "normalised" in report.subjects[0].remarks[-1]) == (0, True)


def test_a_probed_weighting_is_held_to_the_baseline(tmp_path):
    def gate(weighting, **more):
        subject = Subject("x", partial(Service, weighting=weighting), input="texts")
        return run(subject, baseline=tmp_path / "b.json", **more).exit_code

    assert [gate("tfidf", update_baseline=True), gate("tfidf"), gate("counts")] == [0, 0, 1]


def test_a_history_shrinks_is_printed_as_python_and_replays(cli, tmp_path):
    subject = Subject("x", CachesAcrossAnUpdate, input="texts")
    report = audit(subject, only="history.add", jobs=0, out=tmp_path)
    (result,) = report.results
    assert [step for step, _ in report.cases[result.failure.case].steps] == ["query", "add_documents", "query"]
    assert "model.add_documents(texts[" in explanation(report, result)
    replay = shlex.split(result.failure.replay)[1:]
    assert cli(*replay, env={"PYTHONPATH": str(ROOT)}).returncode == 1


def test_the_state_machine():
    quick = settings(max_examples=25, stateful_step_count=6)
    run_state_machine_as_test(history_machine(SERVICES[1]), settings=quick)
    with pytest.raises(AssertionError, match="observed"):
        run_state_machine_as_test(history_machine(Subject("x", CachesAcrossAnUpdate, input="texts")), settings=quick)


@pytest.mark.parametrize(("order", "code"), [("", 0), ("[::-1]", 1)])
def test_a_program_takes_texts_and_gives_hits(cli, tmp_path, order, code):
    (tmp_path / "serve.py").write_text(
        f"import json, sys\nsys.path.insert(0, {str(ROOT / 'examples')!r})\nfrom service import Service\n"
        "for line in sys.stdin:\n    r = json.loads(line)\n    index = Service(r['texts'], r['k'])\n"
        f"    hits = [[(int(j), x) for j, x in index.search(q, n){order}] for q, n in zip(r['queries'], r['top'])]\n"
        "    print(json.dumps({'hits': hits}), flush=True)\n"
    )
    done = cli("run", f"cmd:{sys.executable} serve.py", "--input", "texts", "--only", "search.*[short]", "--jobs", 1)
    claims = json.loads((tmp_path / "reports/latest/report.json").read_text())["subjects"][0]["claims"]
    assert (done.returncode, claims["weighting"]) == (code, "tfidf")


def test_each_term_has_a_word_of_its_own():
    assert len({word(term) for term in range(0, 800_000, 7)}) == len(range(0, 800_000, 7))


def test_a_service_of_texts_is_not_accused_for_a_forgotten_claim():
    found = audit(f"{ROOT}/examples/service.py:Service", only="search.*[short]", profile="quick", jobs=0)
    assert (found.exit_code, found.subjects[0].claims["input"]) == (0, "texts")


MISSHAPEN = {
    "ragged": [1.0, [2.0, 3.0]],
    "a number": 1.0,
    "empty": np.zeros(0),
    "an axis more": np.ones((2, 2, 2)),
    "a mapping": {"a": 1},
    "pairs": [(1, 2, 3), (4,)],
}


@pytest.mark.parametrize("change", MISSHAPEN)
@pytest.mark.parametrize("member", ["u", "s", "vt", "project", "similarities", "search"])
def test_a_misshapen_member_is_a_finding_and_no_error_of_ours(member, change):
    def fit(matrix, k):
        index = Searching(matrix, k)
        members = dict(zip(("u", "s", "vt"), svd(matrix, k), strict=True))
        members |= {name: getattr(index, name) for name in ("project", "similarities", "search")}
        wrong = MISSHAPEN[change]
        members[member] = (lambda query, n=0: wrong) if callable(members[member]) else wrong
        return SimpleNamespace(**members)

    assert run(Subject("x", fit)).exit_code == 1


@pytest.mark.parametrize("flags", [[], ["--input", "texts"]])
def test_a_class_with_other_names_is_wrong_usage(cli, tmp_path, flags):
    source = (ROOT / "examples/service.py").read_text()
    for ours in ("search", "documents", "terms", "s"):
        source = re.sub(rf"(def |self\.){ours}\b", rf"\1my_{ours}", source)
    (tmp_path / "mine.py").write_text(source)
    done = cli("run", "mine.py:Service", *flags)
    assert (done.returncode, "fit returned a Service, not" in done.stderr) == (2, True)
