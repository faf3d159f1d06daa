"""The adapters translate faithfully. These tests keep passing when a library fixes a bug."""

from importlib.util import find_spec

import numpy as np
import pytest

from lsi_audit import audit, certify
from lsi_audit.subjects.catalogue import BUILT_IN
from scripts.confirm import FINDINGS
from tests.facts import DEERWESTER
from tests.zoo.keeper import results


def needs(subject):
    module = subject.partition("-")[0].replace("reference", "lsi_ref")
    return pytest.mark.skipif(not find_spec(module), reason=f"{module} is not installed")


@pytest.mark.parametrize("name", [pytest.param(name, marks=needs(name)) for name in BUILT_IN])
def test_an_adapter_passes_on_an_easy_matrix(name):
    """Left out: gensim's two faulty routes, and the vectors of PROPACK and LOBPCG, which stop short of rounding."""
    skip = ["route.scaled", "route.chunks"]
    only = ["spectrum.*", "answer.*"] if name in ("scipy-propack", "scipy-lobpcg") else []
    report = audit(name, matrix=DEERWESTER, rank=2, only=only, skip=skip, jobs=0)
    assert report.exit_code == 0, [result.failure for result in report.results if result.red]


@pytest.mark.parametrize(
    "finding", [pytest.param(f, id=f.shows.__name__, marks=needs(f.subject)) for f in FINDINGS if f.result]
)
def test_a_fault_that_a_direct_call_shows_is_found_by_generation(finding):
    if not finding.present():
        pytest.skip("the library has fixed it")
    assert [result.status for result in results(finding.subject, [finding.result], options=finding.options)] == ["fail"]


@needs("sklearn")
def test_an_approximate_default_reads_as_approximate():
    report = audit("sklearn", only=["spectrum.*[large]", "factors.*[large]"], jobs=0)
    assert (report.exit_code, "lsi-audit's choice" in report.subjects[0].note) == (0, True)
    assert report.subjects[0].value_error < 0.1


@needs("sklearn")
@needs("gensim")
def test_fitted_models_can_be_certified():
    from gensim.matutils import Dense2Corpus
    from gensim.models import LsiModel
    from sklearn.decomposition import TruncatedSVD

    assert certify(DEERWESTER, TruncatedSVD(2, random_state=0).fit(DEERWESTER.T)).verdict == "exact"
    model = LsiModel(Dense2Corpus(DEERWESTER), num_topics=2, random_seed=0)
    assert certify(DEERWESTER, model).verdict == "exact"
    assert "9 of the 10 documents" in certify(np.column_stack([DEERWESTER, np.ones(12)]), model).cause
