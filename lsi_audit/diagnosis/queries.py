"""The usual mistakes of a service that weights its own documents."""

from collections.abc import Iterator

import numpy as np

from lsi_audit.checks import Check, search, updates
from lsi_audit.core.case import Array, Step, cosines
from lsi_audit.core.measurement import judge
from lsi_audit.core.subject import STALE
from lsi_audit.trial.trial import Trial, offered
from lsi_audit.trial.weighting import weighting, word

Diagnosis = tuple[str, str]  # the mistake, and what to do

NO_IDF = (
    "a query without idf",
    (
        "Documents are weighted and the query is not, as also happens when a vectoriser is fitted on the query alone. "
        "Pass the query through the same fitted weighting, with transform."
    ),
)
REFITTED = (
    "a vectoriser fitted again on the query",
    (
        "The query gets a vocabulary or weights of its own. "
        "Fit the vectoriser once, on the documents, and only transform queries."
    ),
)
OLD_WEIGHTS = (
    "weights that go stale in an update",
    (
        "After an update, documents and queries no longer have the same weights as a new fit would give them. "
        "In a refit, compute the weights again and apply them to every document. Otherwise leave them as they were."
    ),
)


def wrong_queries(trial: Trial) -> Iterator[tuple[Diagnosis, Array]]:
    """Each mistake, with the queries as it would weight them."""
    if not trial.subject.weights:
        return
    source, weigh = trial.case.source, weighting(trial.subject)
    terms = source.matrix.any(axis=1) | (trial.subject.input != "texts")
    if trial.subject.corpus_weights:
        yield NO_IDF, source.queries[:, terms]
        yield NO_IDF, np.log1p(source.queries[:, terms])
        with_corpus = [weigh(np.column_stack([source.matrix, query]), query[:, None]) for query in source.queries]
        yield REFITTED, np.hstack(with_corpus).T[:, terms]
    if trial.subject.input == "texts":
        # its words, in their order, land on the first words of the vocabulary
        spelled = np.array([word(term) for term in range(len(terms))])
        order, vocabulary = np.argsort(spelled), np.argsort(spelled[terms])
        moved = np.zeros((len(source.queries), terms.sum()))
        for row, query in zip(moved, source.queries[:, order], strict=True):
            own = query[query > 0][: len(row)]
            row[vocabulary[: len(own)]] = own
        yield REFITTED, moved


def misweighted(trial: Trial, _: Check) -> Diagnosis | None:
    """The scores are right for a query that was weighted in that way, and not for the right one."""
    answer, truth, p = trial.answer, trial.truth, trial.tolerance.p
    if answer.projections and answer.documents is not None:
        given = cosines(answer.projections.rows, answer.documents)
    else:
        given = offered(trial.scores, "scores").rows
    usable = (trial.tolerance.true_cosines < 1e-2) & ~np.isnan(given)

    def fits(parts: Array) -> bool:
        errors = np.abs(given - cosines(parts * truth.s[: trial.case.k] ** (p - 1), truth.documents(p)))
        return bool((errors[usable] < 1e-4).all())

    if not usable.any() or fits(truth.parts):
        return None
    return next((found for found, queries in wrong_queries(trial) if fits(queries @ truth.u)), None)


def refitted(trial: Trial, _: Check) -> Diagnosis | None:
    """A query is refused with a message that holds both its own number of words and the vocabulary's."""
    for i, refusal in trial.answer.refusals if trial.subject.input == "texts" else []:
        sizes = {str(np.count_nonzero(trial.case.source.queries[i])), str(len(trial.case.matrix))}
        if len(sizes) == 2 and sizes <= set("".join(c if c.isdigit() else " " for c in str(refusal)).split()):
            return REFITTED
    return None


def stale(trial: Trial, _: Check) -> Diagnosis | None:
    """It is right with the old weights throughout, or its old documents no longer match themselves as queries."""
    subject, case, kinds = trial.subject, trial.case.source, [Step.ADD, Step.MERGE]
    if not subject.corpus_weights:
        return None
    frozen = judge(lambda: updates.played(subject.assuming(STALE), case, kinds))
    matched = judge(lambda: updates.played(subject, case, kinds, [search.self_match]))
    # An `svd` update may keep a document's row of V, which is not where it lands as a query.
    return OLD_WEIGHTS if frozen.status == "pass" or (matched.status == "fail" and subject.update != "svd") else None
