"""The top n: the right documents, in order, each once, with the right numbers and scores."""

from collections.abc import Iterator
from itertools import groupby
from math import inf

import numpy as np

from lsi_audit.checks import cosines
from lsi_audit.checks.cosines import RELATIVE, scoring
from lsi_audit.checks.declaration import Holds, Measurements, at, check
from lsi_audit.checks.queries import as_documents
from lsi_audit.core.case import Array, Mask
from lsi_audit.core.errors import Unsupported
from lsi_audit.core.measurement import Measurement, holds, worst
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Hits, Scored, compare
from lsi_audit.trial.trial import Trial, offered

SEARCHED_WHOLE = 100  # documents. Among more, a graph such as HNSW looks further when it is asked for more hits


@check(
    "search.hits",
    "50·N·ε in their order",
    stage=Stage.SEARCH,
    against="the contract",
    holds=Holds.ALWAYS,
    standalone=True,
    on_any_texts=True,
    symptom="the list of hits is malformed or out of order",
)
def well_formed(trial: Trial) -> Measurements:
    """`search(query, n)` gives at most n pairs of a document's number and a score, each document once, best first."""
    documents = trial.case.matrix.shape[1]
    for hits in offered(trial.answer.hits, "search()"):
        evidence = {"query": trial.case.queries[hits.query], "given": hits.problem or hits.shown()}
        numbers = hits.numbers
        scores = hits.scores[~np.isnan(hits.scores)]
        yield holds("pairs of a number and a score", not hits.problem, **evidence)
        yield holds(f"at most {hits.n} hits", len(numbers) <= hits.n, **evidence)
        yield holds(f"numbers from 0 to {documents - 1}", ((numbers >= 0) & (numbers < documents)).all(), **evidence)
        yield holds("each document once", len(np.unique(numbers)) == len(numbers), **evidence)
        # Scores that may both be right can come in either order.
        allowed = trial.scoring.tolerance.true_cosines[hits.query]
        slack = 2 * allowed[allowed < inf].max(initial=trial.tolerance.cosine_rounding) if trial.known else 1e-6
        yield worst("the best first", np.diff(scores, prepend=scores[:1]).clip(min=0), slack, **evidence)


@check(
    "search.longer",
    "10⁻⁴ in a score, which may be computed in float32",
    stage=Stage.SEARCH,
    holds=Holds.ALWAYS,
    standalone=True,
    on_any_texts=True,
    symptom="a short list of hits leaves out better documents, which a longer one has",
)
def longer_lists(trial: Trial) -> Measurements:
    """On a small corpus, asking for more hits brings no better document, unless the subject claims an `overlap`."""
    lists = offered(trial.answer.hits, "search()")
    if trial.subject.overlap is not None or trial.subject.is_program:
        raise Unsupported("the search may miss hits, or is a program's, which gets one n for a query")
    if trial.case.matrix.shape[1] > SEARCHED_WHOLE:
        return
    scored = [hits for hits in lists if len(hits.scores) and np.isfinite(hits.scores).all()]
    for _, of_one_query in groupby(scored, key=lambda hits: hits.query):
        *shorter, longest = sorted(of_one_query, key=lambda hits: hits.n)
        for hits in shorter:
            best_left_out = longest.scores[~np.isin(longest.numbers, hits.numbers)].max(initial=-inf)
            yield Measurement(
                f"how far a document of the top {longest.n} is above the last of the top {hits.n}",
                max(0.0, float(best_left_out - hits.scores.min())),
                1e-4 * max(1.0, float(np.abs(hits.scores).max())),
                longest.first(hits.n).shown(hits),
                hits.shown(longest),
                trial.case.queries[hits.query],
                of_scores=True,
            )


@check(
    "search.ranking",
    RELATIVE,
    stage=Stage.SEARCH,
    oracle=True,
    symptom="the hits are not the best documents with their scores",
)
@scoring
def ranking(trial: Trial) -> Measurements:
    """The hits are the true top n with their true scores. A document with no cosine may be left out."""
    offered(trial.answer.hits, "search()")
    trial = trial.lossless
    trial.exact()
    required = cosines.required(trial, trial.truth.parts, trial.truth.vt)
    yield from _ranked(trial, "", cosines.true_cosines(trial), trial.tolerance.true_cosines, required)


@check(
    "search.consistent",
    f"{RELATIVE}, with θ = δ/σₖ",
    stage=Stage.SEARCH,
    relative=True,
    symptom="the hits are not the best by its own scores",
)
@scoring
def consistent(trial: Trial) -> Measurements:
    """The hits are the top n by the subject's own scores, also at a tie and for an approximate solver."""
    answer = trial.answer
    offered(answer.hits, "search()")
    if answer.documents is not None and (answer.projections is not None or answer.u is not None):
        yield from _ranked(trial, " by its own coordinates", *cosines.own_cosines(trial))
        return
    given = offered(answer.similarities, "similarities(), nor documents and project()")
    allowed = np.where(np.isnan(given.rows), inf, trial.tolerance.true_cosines)
    yield from _ranked(trial, " by its own similarities", given.rows, allowed, allowed < inf)


@check(
    "cosine.self",
    "10⁻⁶, or 10⁻³ in float32: a cosine near 1 is of second order",
    stage=Stage.SIMILARITIES,
    holds=Holds.ALWAYS,
    symptom="a document does not match itself",
)
@scoring
def self_match(trial: Trial) -> Measurements:
    """Whatever the weighting, a training document that is put as a query scores 1 with itself."""
    answer = trial.answer
    t = trial.tolerance
    truth = trial.truth
    offered(answer.similarities or answer.hits, "similarities() or search()")
    if trial.case.written:
        raise Unsupported("`text.self` judges this where we do not have the matrix")
    allowed = 1e-6 if t.cosine_rounding < 1e-6 else 1e-3
    # Its part in the first component shows that it is in the kept space, for any solver and any usual weights.
    clear = (
        t.decides
        and np.append(truth.s, 0)[1] < 0.95 * t.top
        and t.last > 1e-3 * t.top
        and abs(trial.case.exponent) < 30
        and (trial.known or not trial.subject.raw_query)
    )
    for i, j in enumerate(
        as_documents(trial.case) if clear and (trial.known or min(trial.case.matrix.shape) > 7) else []
    ):
        if j < 0 or abs(truth.vt[0, j]) < 0.05 * np.abs(truth.vt[0]).max():
            continue
        scores = []
        if answer.similarities and answer.similarities.answered[i]:
            scores.append((Stage.SIMILARITIES, answer.similarities.rows[i, j]))
        for hits in (hits for hits in answer.hits or [] if hits.query == i and not hits.problem):
            # Another document may score 1 too, and take its place.
            scores.append((Stage.SEARCH, [*hits.scores[hits.numbers == j], *hits.scores[:1], 0][0]))
        for stage, score in scores:
            if np.isnan(score) or not (score or trial.known):
                continue
            evidence = {"right": 1.0, "given": float(score), "query": trial.case.queries[i]}
            what = f"how far from 1 document {j + 1} scores with itself"
            yield at(stage, worst(what, abs(1 - score), allowed, **evidence))


def _ranked(trial: Trial, by: str, right: Array, allowed: Array, required: Mask) -> Measurements:
    """`right`, `allowed` and `required` have a row for each query."""
    least = -inf if trial.subject.min_score is None else trial.subject.min_score
    for hits in trial.answer.hits or []:
        i = hits.query
        if not hits.problem and ((hits.numbers >= 0) & (hits.numbers < right.shape[1])).all():
            found = list(_against(hits, right[i], np.where(np.isnan(right[i]), inf, allowed[i]), required[i], least))
            if trial.subject.overlap is not None:  # its search may miss some hits
                found = found[:1]
            what, observed, bound = max(found, key=lambda x: x[1] / x[2] if x[2] < inf else -1, default=("", 0, inf))
            if observed > bound:
                best = np.argsort(-np.nan_to_num(right[i], nan=-2), kind="stable")[: hits.n]
                true = Hits(i, hits.n, best, right[i][best])
                shown = true.shown(hits), hits.shown(true)
                yield Measurement(
                    f"{what} of the top {hits.n}{by}", observed, bound, *shown, trial.case.queries[i], of_scores=True
                )
            else:
                yield Measurement(what, observed, bound)


def _against(
    hits: Hits, right: Array, allowed: Array, required: Mask, least: float
) -> Iterator[tuple[str, float, float]]:
    """What may be wrong with one list, each with what is observed and what is allowed. No hit below `least` is due."""
    numbers = hits.numbers
    is_withheld = ~(np.abs(hits.scores) > 0) & ~required[numbers]
    score = worst("", np.abs(np.nan_to_num(hits.scores) - right[numbers]), np.where(is_withheld, inf, allowed[numbers]))
    yield "the scores", score.observed, score.allowed

    # A hit with a score of 0 for no cosine stands where that puts it. A document with a cosine of 0 may be left out.
    scored = ~np.isnan(hits.scores)
    slack = np.where(is_withheld, np.where(allowed[numbers] < inf, allowed[numbers], 0), allowed[numbers])
    returned = Scored.of(numbers, np.where(is_withheld, 0, np.nan_to_num(right[numbers])), slack)[scored]
    due = np.flatnonzero(required & (np.abs(right) > allowed) & (right - allowed > least))
    if comparison := compare(returned, Scored.of(due, right[due], allowed[due]), hits.n):
        is_full = len(returned.numbers) >= hits.n
        yield "a better document is left out" if is_full else "a document is left out", *comparison.omission
