"""Each symptom of a faulty search, on lists that are made by hand, on both sides of where it begins."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from lsi_audit.certification.matching import Match
from lsi_audit.certification.scoring import Top
from lsi_audit.certification.symptoms import symptoms
from lsi_audit.model import mistakes
from lsi_audit.model.hits import Hits

TIE = 2.0**-20
FALLING = 1 - np.arange(64) / 64  # the scores of an index whose best document is 0, then 1, and so on
TEN = list(range(10))


def found(lists, given=None, right=None, top=10):
    """`given` has the scores that come with each list, and `right` a row of the index's for each query."""
    right = np.tile(FALLING, (len(lists), 1)) if right is None else np.array(right)
    given = given or [[None] * len(hits) for hits in lists]
    answers = [Hits.of(query, top, zip(hits, given[query], strict=True)) for query, hits in enumerate(lists)]
    numbers = np.array([[*hits, *[-1] * (top - len(hits))] for hits in lists])
    scores = np.where(numbers >= 0, np.take_along_axis(right, numbers, axis=1), np.nan)
    ranked = Top(np.indices(right.shape)[1], right).best(top + 1)
    match = Match(answers, numbers, scores, ranked.best(top), ranked.scores[:, top], TIE)
    return list(symptoms(match, [f"q{query}" for query in range(len(lists))]))


def swapped(place):
    """The right list, with the hit in that place after the next one."""
    return [*TEN[:place], place + 1, place, *TEN[place + 2 :]]


@pytest.mark.parametrize("scores", [FALLING[:10], 1 - FALLING[:10], [None] * 10], ids=["cosines", "distances", "none"])
def test_right_lists_have_no_symptom(scores):
    assert found([TEN] * 20, [scores] * 20) == []


def test_two_lists_with_the_best_last_are_reversed():
    assert found([TEN[::-1]] * 2)[0] == mistakes.REVERSED.found()


def test_lists_that_are_nearly_reversed_are_reversed():
    assert found([swapped(place)[::-1] for place in range(9)])[0] == mistakes.REVERSED.found()


def test_one_list_says_nothing_about_order():
    assert found([TEN[::-1]]) == []


def test_scores_that_rise_and_fall_are_counted_by_query():
    lists = [swapped(4)] * 3 + [TEN] * 17
    assert found(lists, [FALLING[hits] for hits in lists]) == [mistakes.UNORDERED.found("for 3 of 20 queries")]


@pytest.mark.parametrize("scores", [FALLING[:10], 1 - FALLING[:10]], ids=["cosines", "distances"])
def test_a_search_that_sorts_by_its_own_rough_scores_is_in_order(scores):
    assert found([swapped(4)] * 20, [scores] * 20) == []


@pytest.mark.parametrize("direction", [1, -1])
def test_a_step_the_wrong_way_is_allowed_up_to_a_tie(direction):
    def with_a_step(size):
        scores = FALLING[:10].copy()
        scores[5] = scores[4] + size
        return found([swapped(4)] * 2, [direction * scores] * 2)

    assert with_a_step(TIE) == []
    assert with_a_step(2 * TIE) == [mistakes.UNORDERED.found("for 2 of 2 queries")]


def test_hits_that_share_a_code_may_come_in_any_order():
    lists = [[0, *TEN[:0:-1]]] * 2
    assert found(lists, [[0.9] + [0.5] * 9] * 2) == []
    assert found(lists) == [mistakes.REVERSED.found()]


def test_hits_that_tie_in_the_index_may_come_in_any_order():
    right = np.append(0.9 - TIE / 16 * np.arange(10), np.zeros(5))
    assert found([TEN[::-1]] * 2, right=[right] * 2) == []


def test_a_shuffle_is_a_symptom_only_if_most_hits_are_right():
    def shuffled(hits):
        random = np.random.default_rng(0)
        return {x.mistake for x in found([random.permutation(hits).tolist() for _ in range(200)])}

    assert mistakes.UNORDERED in shuffled([*range(6), *range(10, 14)])
    assert mistakes.UNORDERED not in shuffled([*range(5), *range(10, 15)])


def by_number(starts, last_two=(0.7, 0.75)):
    """Lists of four neighbouring documents, of which the last two are in the wrong order."""
    right = np.zeros((len(starts), 12))
    for query, start in enumerate(starts):
        right[query, start : start + 4] = [0.9, 0.8, *last_two]
    return found([list(range(start, start + 4)) for start in starts], right=right, top=4)


def test_lists_are_sorted_by_number_once_chance_would_not_do_that():
    """Four hits have 24 orders, and 24⁴ < 10⁶ < 24⁵."""
    assert by_number(range(4)) == []
    assert by_number(range(5)) == [mistakes.UNORDERED.found("they come in the order of the corpus")]


def test_the_same_list_again_is_no_more_evidence():
    assert by_number([0, 1, 2, 3] * 5) == []


def test_an_order_by_number_that_is_right_is_no_symptom():
    assert by_number(range(8), last_two=(0.75, 0.7)) == []


def test_an_empty_list_is_a_symptom_only_if_some_document_scores():
    just_one = np.eye(64)[0]
    right = [FALLING, TIE * just_one, just_one, FALLING]
    assert found([TEN, [], [], TEN], right=right) == [mistakes.EMPTY.found("1 of 4, such as query q2")]


def fewest_unlikely(trials, chance):
    """The least count that so many trials reach less than once in a million, in exact arithmetic."""
    terms = [math.comb(trials, j) * chance**j * (1 - chance) ** (trials - j) for j in range(trials + 1)]
    return next(count for count in itertools.count() if sum(terms[count:]) < Fraction(1, 10**6))


@pytest.mark.parametrize(("queries", "top", "other_losses"), [(100, 10, 0), (100, 10, 60), (30, 3, 0), (30, 2, 4)])
def test_the_best_hit_is_lost_once_twice_the_others_rate_cannot_explain_it(queries, top, other_losses):
    def losing(count):
        lists = [list(range(top)) for _ in range(queries)]
        for hits in lists[:other_losses]:
            hits[-1] = top
        for hits in lists[-count:]:
            hits[:] = [*hits[1:], top + 1]
        return found(lists, top=top)

    rate = Fraction(other_losses + 1, queries * (top - 1) + 1)
    count = fewest_unlikely(queries, 2 * rate)
    assert losing(count - 1) == []
    assert losing(count) == [mistakes.BEST_LOST.found(f"it is lost for {count} of {queries} queries")]


def test_a_best_hit_that_comes_second_is_behind_a_worse_one():
    lists = [swapped(0)] * 10 + [TEN] * 10
    assert found(lists) == [mistakes.BEST_LOST.found("it is behind a worse one for 10 of 20 queries")]


def test_a_best_hit_may_come_after_one_that_it_ties_with():
    right = FALLING.copy()
    right[1] = right[0] - TIE
    assert found([swapped(0)] * 20, right=[right] * 20) == []


def test_scores_that_are_all_the_same_count_as_none():
    assert found([TEN[::-1]] * 2, [[1.0] * 10] * 2)[0] == mistakes.REVERSED.found()


def test_only_the_lists_whose_own_scores_rise_and_fall_are_counted():
    lists = [swapped(4)] * 5
    given = [FALLING[swapped(4)]] * 2 + [FALLING[:10]] * 3
    assert found(lists, given) == [mistakes.UNORDERED.found("for 2 of 5 queries")]


def test_a_best_hit_is_behind_a_worse_one_whatever_the_other_queries_score():
    right = [FALLING * (1 + query) / 20 for query in range(20)]
    lists = [swapped(0)] * 10 + [TEN] * 10
    assert found(lists, right=right) == [mistakes.BEST_LOST.found("it is behind a worse one for 10 of 20 queries")]
