"""The generators find what they are for, shrink to something readable, and never move."""

import hashlib

import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from lsi_audit import UsageError
from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.shrinking import shrink
from lsi_audit.records.case import SavedCase
from lsi_audit.strategies import cases, permutations, scalings, sign_flips, views
from oracles import closed_form
from tests.zoo.keeper import solved


@given(cases())
def test_every_case_is_well_formed_and_survives_saving(case):
    assert 1 <= case.k <= min(case.matrix.shape)
    assert case.queries.shape[1] == len(case.matrix)
    assert np.isfinite(case.matrix).all() & np.isfinite(case.queries).all()
    assert case.form is None or np.array_equal(closed_form(case.form).matrix, case.matrix)
    again = SavedCase.of(case).case()
    assert (again.digest, again.form) == (case.digest, case.form)


@pytest.mark.parametrize(
    ("family", "wanted"),
    [
        ("counts", lambda c, t: len(c.matrix) == 1 < c.matrix.size),
        ("counts", lambda c, t: c.matrix.max() > 1e5),
        ("oblong", lambda c, t: c.matrix.shape[1] >= 10 * len(c.matrix)),
        ("blocks", lambda c, t: t.zero[2].all() and c.queries[2].any()),
        ("ties", lambda c, t: t.gap == 0 and t.s[c.k - 1] > 0),
        ("ties", lambda c, t: 0 < t.gap < 1e-10),
        ("deficient", lambda c, t: t.s[c.k - 1] == 0),
        ("deficient", lambda c, t: not c.matrix.any(axis=0).all()),
        ("graded", lambda c, t: 0 < t.s[c.k - 1] < 1e-6 * t.s[0]),
        ("rescaled", lambda c, t: c.matrix.max() < 1e-308),
        ("rescaled", lambda c, t: c.matrix.max() > 1e308),
        ("large", lambda c, t: c.k >= 10 and np.count_nonzero(t.s) > c.k + 100),
    ],
)
def test_the_default_profile_holds_such_a_case(family, wanted):
    assert any(wanted(item.case, item.truth) for item in solved(family, 0, "standard"))


def test_a_strategy_shrinks_to_a_readable_matrix():
    case = find(cases("counts"), lambda c: np.linalg.matrix_rank(c.matrix) > 1, settings=settings(database=None))
    assert case.matrix.shape == (2, 2)
    assert case.matrix.sum() == 2


def test_a_sampled_failure_is_shrunk():
    start = FAMILIES["counts"].sample(0, 7)
    case = shrink(FAMILIES["counts"], start, lambda c: c.matrix.max() >= 3, budget=150)
    assert case.matrix.size <= 4 < start.matrix.size
    assert case.matrix.sum() == 3


def test_an_unknown_family_is_named():
    with pytest.raises(UsageError, match="'count'"):
        cases("count")


def test_the_cases_have_not_moved():
    """Users' baselines describe these inputs. A change needs an upgrade step, and breaks cases saved as recipes."""

    def digest(families):
        digests = [family.sample(0, i).digest for family in families for i in range(family.standard)]
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()[:16]

    families = list(FAMILIES.values())
    by_release = families[:14], families[14:25], families[25:]
    assert tuple(map(digest, by_release)) == ("3e07ee9523b94b23", "817e70dbeb683cf7", "86c3707a857676c5")


@given(st.data())
def test_the_changes_are_what_they_say(data):
    array = np.arange(6.0).reshape(2, 3)
    order, signs, view = (data.draw(x) for x in (permutations(4), sign_flips(3), views(array)))
    assert sorted(order) == [0, 1, 2, 3] != list(order)
    assert (set(np.abs(signs)), signs.min()) == ({1}, -1)
    assert (np.array_equal(view, array), view.flags.c_contiguous) == (True, False)
    assert np.finfo(float).tiny <= np.ldexp(array, data.draw(scalings(array))).max() < np.inf
