"""Cases whose right verdict is lost when a threshold on damage or on services is halved or doubled.

The right verdict is known from how the case was made. For a move that is not listed, no such case is known.
"""

import sys
import zlib

import numpy as np
import pytest

from lsi_audit import certify
from tests.certification.test_damage import VT, A, K, S, U
from tests.certification.test_served import N
from tests.certification.test_users import QUERIES, SEARCH, lossy, noisy, served, without
from tests.zoo.indexes import drawn

# The threshold, the factor, and a seed of the soak
ON_DAMAGE = [
    ("components.KEPT", 0.5, 1507),
    ("components.LOST", 0.5, 348),
    ("components.LOST", 2, 67),
    ("components.RESOLVED", 2, 4901),
    ("damage.GROSS", 2, 113),
    ("history.DIAGONAL", 0.5, 1845),
    ("history.NEARER", 2, 4549),
    ("noise.FEW", 0.5, 449),
    ("noise.FEW", 2, 413),
    ("projections.DISTINCT", 2, 19),
    ("residuals.FEWEST", 2, 1255),
    ("residuals.MARGIN", 2, 277),
    ("residuals.ROOM", 2, 495),
    ("vectors.LEAST", 2, 449),
    ("vectors.LOOSE", 2, 163),
    ("vectors.STORED", 0.5, 21162),
    ("vectors.STORED", 2, 211),
]


def move(monkeypatch, threshold, factor):
    """Wherever it is imported."""
    home, name = threshold.split(".")
    value = getattr(sys.modules[f"lsi_audit.certification.{home}"], name)
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("lsi_audit.certification.") and getattr(module, name, None) is value:
            monkeypatch.setattr(module, name, value * factor)


@pytest.mark.parametrize(("threshold", "factor", "seed"), ON_DAMAGE)
def test_a_threshold_on_damage(monkeypatch, threshold, factor, seed):
    index = drawn(seed, is_damaged=seed % 2 == 1)

    def is_right():
        return (certify(index.matrix, index.index).verdict == "wrong") == bool(index.damage)

    assert is_right(), index.about
    move(monkeypatch, threshold, factor)
    assert not is_right()


@pytest.mark.parametrize(("factor", "slope", "is_wrong"), [(2, 5.6, True), (0.5, 2.8, False)])
def test_how_far_a_quantiser_may_shrink_a_component(monkeypatch, factor, slope, is_wrong):
    """The last component is shrunk by `slope` times the noise in all of them."""
    right = VT.T * S
    noise = 0.03 * np.random.default_rng(0).standard_normal(right.shape)
    share = slope * np.linalg.norm(noise) / np.linalg.norm(right[:, -1] - right[:, -1].mean())
    index = {"u": U, "s": S, "documents": right * np.append(np.ones(K - 1), 1 - share) + noise}
    assert (certify(A, index).verdict == "wrong") == is_wrong
    move(monkeypatch, "residuals.SHRUNK", factor)
    assert (certify(A, index).verdict == "wrong") != is_wrong


def test_how_many_documents_are_enough_to_rule_out_damage(monkeypatch):
    index = drawn(669, is_damaged=True)
    assert certify(index.matrix, index.index).verdict == "undecided"
    move(monkeypatch, "residuals.SURE", 0.5)
    assert certify(index.matrix, index.index).verdict == "approximate"


def without_scores(search):
    return lambda query, n: [(number, None) for number, _ in search(query, n)]


def losing_its_best(query, n):
    """For half of the queries, beside a tenth of all hits."""
    hits = lossy(SEARCH, 0.1)(query, n + 1)
    return hits[1:] if zlib.crc32(query.tobytes()[::-1]) % 100 < 50 else hits[:n]


def hiding_from_short_lists(query, n):
    return [hit for hit in SEARCH(query, n) if n >= 150 or hit[0] % 12]


def shuffled(query, n):
    return sorted(SEARCH(query, n), key=lambda hit: zlib.crc32(query.tobytes() + str(hit[0]).encode()))


def test_how_sure_a_disorder_must_be(monkeypatch):
    few = QUERIES[:, :60]
    assert served(without_scores(shuffled), queries=few).exit_code == 1
    move(monkeypatch, "symptoms.SIGMAS", 2)
    assert served(without_scores(shuffled), queries=few).exit_code == 0


ON_SERVICES = [
    ("absences.DEEPER", 2, hiding_from_short_lists, False),
    ("symptoms.DISORDERED", 0.5, without_scores(noisy(0.1)), True),
    ("symptoms.OFTENER", 2, losing_its_best, False),
    ("absences.UNREACHABLE", 2, without(range(0, N, 12), lossy(SEARCH, 0.02)), False),
]


@pytest.mark.parametrize(("threshold", "factor", "search", "is_sound"), ON_SERVICES)
def test_a_threshold_on_services(monkeypatch, threshold, factor, search, is_sound):
    assert (served(search).exit_code == 0) == is_sound
    move(monkeypatch, threshold, factor)
    assert (served(search).exit_code == 0) != is_sound
