"""A trial as a reading, in which the model layer can infer a convention and undo mistakes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from lsi_audit.cases.words import word
from lsi_audit.core.case import Array, Mask, shift
from lsi_audit.core.errors import SubjectFault
from lsi_audit.core.stages import Stage
from lsi_audit.model.convention import OF_CODE, Convention, power
from lsi_audit.model.members import ARRAYS
from lsi_audit.model.reading import Miscoding, Reading, Space
from lsi_audit.model.weightings import weighting
from lsi_audit.trial.answer import Answer, numbers
from lsi_audit.trial.reader import judged_members
from lsi_audit.trial.trial import Trial
from lsi_audit.trial.vectorizing import vectorized
from oracles.corpus import Corpus

QUERIES = 12  # which are enough to bear a mistake out
EVERYDAY = 20  # the largest power of two, either way, of a query that is used


def reading_of(trial: Trial) -> Reading | None:
    """None if the subject gave nothing that can be read."""
    if isinstance(trial.outcome, Answer):
        return _of_answer(trial, trial.outcome)
    with suppress(SubjectFault):
        # Its shapes are wrong, which a mistake may explain.
        given = judged_members(trial.model, trial.subject)[0]
        arrays = {role: numbers(role, value) for role, value in given.items() if role in ARRAYS}
        role = "documents" if "documents" in arrays else "vt"
        reading = _of_factors(trial, arrays.get("u"), arrays.get("s"), [Stage.FIT, Stage.DOCUMENTS])
        return replace(reading, documents=arrays.get(role), role=role)
    return None


def _of_factors(trial: Trial, u: Array | None, s: Array | None, stages: list[Stage]) -> Reading:
    case = trial.case
    subject = trial.subject

    @cache
    def corpus() -> Corpus:
        from scipy.sparse import csr_array

        return Corpus.of(csr_array(case.matrix))

    true_u = np.pad(trial.truth.u, ((0, 0), (0, case.k - trial.truth.u.shape[1])))  # a closed form stops at the rank
    return Reading(
        demands=OF_CODE,
        k=case.k,
        space=Space(corpus, true_u if u is None else u, is_own=u is not None),
        s=shift(trial.truth.s[: case.k], case.exponent) if s is None else s,
        stages=stages,
        numbers=np.arange(case.matrix.shape[1]),
        rows=case.matrix.T,
        convention=Convention(trial.tolerance.p, raw_query=subject.raw_query),
        is_claimed=not subject.scaling_is_probed,
        noise=100 * float(max(trial.tolerance.format.eps, trial.tolerance.cosine_format.eps)),
    )


def _of_answer(trial: Trial, answer: Answer) -> Reading:
    case = trial.case
    t = trial.tolerance
    reading = _of_factors(trial, answer.u, None if answer.s is None else shift(answer.s, case.exponent), answer.stages)
    chosen = np.flatnonzero(np.abs(case.query_exponents) < EVERYDAY)[:QUERIES]
    place = {number: i for i, number in enumerate(chosen.tolist())}
    changes: dict[str, Any] = {
        "queries": case.queries[chosen],
        "hits": [replace(hits, query=place[hits.query]) for hits in answer.hits or [] if hits.query in place],
        "miscoded": {},
    }
    for miscoding, queries in miscoded(trial):
        changes["miscoded"].setdefault(miscoding, []).append(np.nan_to_num(queries[chosen]))
    if answer.documents is not None:
        changes["documents"] = shift(answer.documents, t.p * case.exponent)
    elif answer.vt is not None:
        changes |= {"documents": answer.vt * power(reading.s, t.p)[:, None], "role": "vt"}
    if "documents" in changes:
        changes["terms"] = case.matrix @ (changes["documents"].T * power(reading.s, -t.p))
    if answer.reconstruction is not None:
        changes["reconstruction"] = shift(answer.reconstruction, case.exponent)
    if answer.projections is not None:
        changes["projections"] = shift(answer.projections.rows, t.projection_exponents[:, None])[chosen]
    if answer.similarities is not None:
        changes["scores"] = answer.similarities.rows[chosen]
    reading = replace(reading, **changes)
    return reading if reading.space.is_own else _with_its_signs(reading)


def _with_its_signs(reading: Reading) -> Reading:
    """The true U, with each component turned as the model's own coordinates have it."""
    if reading.documents is not None:
        agreement = np.nansum(reading.documents.T * reading.parts, axis=0)
    elif reading.projections is not None:
        agreement = np.nansum(reading.projections * reading.query_parts, axis=0)
    else:
        return reading
    return replace(reading, space=replace(reading.space, u=reading.space.u * np.where(agreement < 0, -1, 1)))


def miscoded(trial: Trial) -> Iterator[tuple[Miscoding, Array]]:
    """The queries as a service that weights its own documents gets them by each usual mistake."""
    subject = trial.subject
    if not subject.weights or trial.case.cells > 10**6:
        return
    source = trial.case.source
    if subject.vectorizes:
        yield from _from_its_own_words(trial)
        return
    known_terms = source.matrix.any(axis=1) | (subject.input != "texts")
    if subject.corpus_weights:
        weigh = weighting(subject)
        yield Miscoding.NO_IDF, source.queries[:, known_terms]
        yield Miscoding.NO_IDF, np.log1p(source.queries[:, known_terms])
        with_corpus = [weigh(np.column_stack([source.matrix, query]), query[:, None]) for query in source.queries]
        yield Miscoding.REFITTED, np.hstack(with_corpus).T[:, known_terms]
    if subject.input == "texts":
        yield Miscoding.REFITTED, _on_the_first_words(source.queries, known_terms)


def _on_the_first_words(queries: Array, known_terms: Mask) -> Array:
    """With a vocabulary of its own, a query's words land on the first words of the corpus's, in their order."""
    spelled = np.array([word(term) for term in range(len(known_terms))])
    vocabulary = np.argsort(spelled[known_terms])
    moved = np.zeros((len(queries), known_terms.sum()))
    for row, query in zip(moved, queries[:, np.argsort(spelled)], strict=True):
        counts = query[query > 0][: len(row)]
        row[vocabulary[: len(counts)]] = counts
    return moved


def _from_its_own_words(trial: Trial) -> Iterator[tuple[Miscoding, Array]]:
    """Each word alone shows its term, so counts can be laid out as the subject's matrix is."""
    source = trial.case.source
    kept = trial.case.kept_terms
    if kept is None or source.written or trial.remote or trial.subject.input != "texts":
        return
    with suppress(SubjectFault):
        words = [word(term) for term in range(len(source.matrix))]
        terms = vectorized(trial.model, words, len(words)).tocsr()[kept.rows].sign()
        for counts in (source.queries, np.log1p(source.queries)):
            yield Miscoding.NO_IDF, (terms @ counts.T).T
