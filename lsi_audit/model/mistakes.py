"""The one catalogue of named mistakes. A mistake is named only if undoing it makes its stage fit.

Most can be undone in a reading, so both commands find them by the same code. Those with no `undo` take a further call
to the subject, or the true values, and are tried in `diagnosis/experiments.py` and `certification/`.
"""

from dataclasses import dataclass

import numpy as np

from lsi_audit.core.stages import Stage
from lsi_audit.model import undoing
from lsi_audit.model.reading import Formula, Miscoding
from lsi_audit.model.undoing import Undo


@dataclass(frozen=True, eq=False)
class Mistake:
    stage: Stage  # where it is made. It is blamed on the next stage that a model shows
    name: str
    advice: str
    undo: Undo | None = None
    pervasive: bool = False  # it is one mistake, in however many stages it shows
    specific: bool = False  # on one matrix it goes by its detail, which says which component or documents

    def found(self, detail: str = "", size: float = 0) -> "Diagnosis":
        return Diagnosis(CATALOGUE.index(self), detail, size)


@dataclass(frozen=True)
class Diagnosis:
    """A mistake that one case bears out."""

    number: int  # in the catalogue, as it leaves a worker
    detail: str = ""  # what was found there
    size: float = 0  # of several cases, the largest gives the detail

    @property
    def mistake(self) -> Mistake:
        return CATALOGUE[self.number]

    @property
    def name_on_one_matrix(self) -> str:
        return self.detail if self.mistake.specific else self.mistake.name

    @property
    def advice(self) -> str:
        """A detail that ends in a claim comes last, where it is easy to copy."""
        if not self.detail:
            return self.mistake.advice
        return f"{self.mistake.advice} {self.detail[0].upper()}{self.detail[1:]}."


CATALOGUE: list[Mistake] = []  # where two explain as much, the earlier is named


def _listed(stage: Stage, name: str, advice: str, undo: Undo | None = None, **traits: bool) -> Mistake:
    CATALOGUE.append(Mistake(stage, name, advice, undo, **traits))
    return CATALOGUE[-1]


def _clipped(scores: np.ndarray) -> np.ndarray:
    return scores.clip(min=0)


def _distances(scores: np.ndarray) -> np.ndarray:
    return 1 - scores


NO_IDF = _listed(
    Stage.VECTORIZE,
    "a query without idf",
    "Documents are weighted and the query is not, as also happens when a vectoriser is fitted on the query alone. "
    "Pass the query through the same fitted weighting, with transform.",
    undoing.recoded(Miscoding.NO_IDF),
)
REFITTED = _listed(
    Stage.VECTORIZE,
    "a vectoriser fitted again on the query",
    "The query gets a vocabulary or weights of its own. "
    "Fit the vectoriser once, on the documents, and only transform queries.",
    undoing.recoded(Miscoding.REFITTED),
    pervasive=True,
)
TOKENISED = _listed(
    Stage.VECTORIZE,
    "queries tokenised otherwise than documents",
    "Pass both through one function, so that they are cleaned and split alike.",
    pervasive=True,
)
LOST_BY_PLACE = _listed(
    Stage.VECTORIZE,
    "words lost by their place in a text",
    "Clean every part of a text alike. Look for a greedy pattern, or a replacement that stops after some count.",
    pervasive=True,
)
WRAPPED = _listed(
    Stage.VECTORIZE,
    "counts that wrap round",
    "A word that occurs 256 times counts for nothing. Keep the counts in a wider type.",
    pervasive=True,
)
NEGATIVE_IDF = _listed(
    Stage.VECTORIZE,
    "an idf that counts occurrences",
    "Count the documents that have a word, not how often it occurs.",
    pervasive=True,
)
ONE_WORD_LOST = _listed(
    Stage.VECTORIZE,
    "one word of the vocabulary ignored",
    "Look for a word's number that is tested for truth, as 0 is false, or for a range that is one short.",
    pervasive=True,
)
CAPPED = _listed(
    Stage.VECTORIZE,
    "a cap on the vocabulary that drops common words",
    "Keep the most frequent words, not the rarest or the first to come.",
    pervasive=True,
)

_listed(Stage.FIT, "full matrices", "Every component is returned. Keep the first k of u, s and vt.", undoing.truncated)
_listed(
    Stage.FIT,
    "rising order",
    "The values are right, but the smallest comes first. Reverse u, s and vt.",
    undoing.reversed_components,
)
_listed(
    Stage.FIT,
    "U in reverse order",
    "The columns of U run the other way from the values. Sort u, s and vt together.",
    undoing.reversed_u,
)
_listed(Stage.FIT, "σ² for σ", "These are the eigenvalues of AᵀA. Take their square roots.", undoing.square_roots)
_listed(
    Stage.FIT,
    "values off by one factor",
    "The vectors are right, and all the values are off by the same factor. Divide it out.",
    undoing.common_factor,
)
_listed(Stage.FIT, "UΣ for U", "Each column of U is multiplied by its value. Divide by it.", undoing.unscaled_u)
TRANSPOSED = _listed(
    Stage.FIT,
    "documents as rows",
    "It takes the rows of its matrix for documents, and here they are terms. Hand it the transposed matrix: "
    "add or drop --rows documents, or pass X.T.",
    undoing.transposed_matrix,
)
_listed(
    Stage.FIT,
    "centred data",
    "This is PCA: the means were subtracted first, and LSI does not centre. Use an SVD, such as TruncatedSVD.",
    undoing.centred,
)
WEIGHTED = _listed(
    Stage.FIT,
    "another weighting",
    "Give the matrix as it was weighted for the fit, or for an audit claim --weighting.",
    undoing.weighted,
)
TOO_FEW = _listed(
    Stage.FIT, "weak components dropped", "It returns fewer than k components, though the rank allows k. Keep all k."
)
SMALLEST = _listed(Stage.FIT, "the smallest triplets", "These are the k smallest. Sort by value before you truncate.")
SKIPPED = _listed(
    Stage.FIT,
    "a skipped component",
    "Check the sort and the slice. A single-vector Lanczos method can miss a repeated value, where a block method "
    "does not.",
    specific=True,
)
DOUBLED = _listed(Stage.FIT, "a doubled component", "Two columns of U are the same. Check the slice.", specific=True)
ROUNDED = _listed(
    Stage.FIT,
    "rounded output",
    "It is right to the digits that it gives. Do not round: 17 significant digits keep a float64.",
    pervasive=True,
)
SINGLE = _listed(
    Stage.FIT,
    "single precision",
    "It is right to float32 only. Compute in float64, or claim --precision float32.",
    pervasive=True,
)
SQUARED_CONDITION = _listed(
    Stage.FIT,
    "a squared condition number",
    "σ² is right to rounding but small σ are not, as when AᵀA or AAᵀ is formed. Factor A itself.",
)
APPROXIMATE = _listed(
    Stage.FIT, "an approximate solver", "It keeps the promises of an approximate solver.", pervasive=True
)

_listed(
    Stage.DOCUMENTS,
    "documents as rows",
    "`documents` has a row for each document. Transpose it, to k × n.",
    undoing.transposed_documents,
)
_listed(
    Stage.DOCUMENTS,
    "V for Vᵀ",
    "The last factor is V, with a row for each document. Transpose it, and then take its first k rows.",
    undoing.rows_of_v,
)
_listed(
    Stage.DOCUMENTS,
    "unpaired signs",
    "A column of U was flipped without its row of Vᵀ, or the reverse. Flip both.",
    undoing.paired_signs,
)
_listed(
    Stage.DOCUMENTS,
    "document vectors in reverse order",
    "Their components run the other way from U's, as when only u and s of svds are reversed. Reverse vt too.",
    undoing.reversed_documents,
)
_listed(
    Stage.DOCUMENTS,
    "documents of another scaling",
    "The stored vectors have another power of Σ than was claimed.",
    undoing.other_document_scaling,
)
_listed(
    Stage.DOCUMENTS,
    "standardised document vectors",
    "Each component was scaled to a standard deviation of 1, which changes the cosines. Store them as they are.",
    undoing.unstandardised,
)
NOT_PROJECTED = _listed(
    Stage.DOCUMENTS,
    "stored vectors that are not projections",
    "They are the solver's own ΣVᵀ, which after a sketch is not the UᵀA that queries get. Store transform(X).",
    undoing.projected_documents,
)
MISPLACED = _listed(
    Stage.DOCUMENTS,
    "misplaced vectors",
    "Documents hold one another's vectors. Write both in the same order.",
    undoing.rematched,
    specific=True,
)

_listed(
    Stage.PROJECT,
    "mixed scalings",
    "Divide both queries and documents by the singular values, Σ, or neither: use one scaling.",
    undoing.unmixed_scalings,
)
DROPPED = _listed(Stage.PROJECT, "small coordinates dropped", "Drop the cut-off.", pervasive=True)

_listed(Stage.SIMILARITIES, "another scaling", "Use one scaling throughout, or claim it.", undoing.other_scaling)
_listed(
    Stage.SIMILARITIES,
    "absolute cosines",
    "The sign of each cosine is lost. Do not take its absolute value.",
    undoing.with_formula(Formula(score=np.abs)),
)
_listed(
    Stage.SIMILARITIES,
    "clipped cosines",
    "Negative cosines are given as 0. Keep their sign.",
    undoing.with_formula(Formula(score=_clipped)),
)
_listed(
    Stage.SIMILARITIES,
    "cosine distances",
    "These are 1 − cosine. Return the cosine.",
    undoing.with_formula(Formula(score=_distances)),
)
_listed(Stage.SIMILARITIES, "unnormalised documents", "Divide by each document's length too.", undoing.dot_products)
_listed(Stage.SIMILARITIES, ROUNDED.name, ROUNDED.advice, undoing.rounded_scores, pervasive=True)
NOISE = _listed(
    Stage.SIMILARITIES,
    "a score where there is no cosine",
    "The query or the document has exactly no part in the kept space, so what was scored is rounding noise. "
    "Return None or 0 when that part is below about 25·max(m, n)·ε·σ₁/gap of the vector's length. "
    "Where that share is above 0.05, as at a tie, use √ε in its place.",
)

CUT_OFF = _listed(
    Stage.SEARCH,
    "low scores left out",
    "The other hits are right. Return these too, or claim the threshold with --min-score.",
)
_listed(Stage.SEARCH, "ids that count from 1", "The first document is number 0.", undoing.ids_from_one)
REVERSED = _listed(
    Stage.SEARCH, "the best last", "The hits are right, but in reverse. Put the best first.", undoing.reversed_hits
)
_listed(
    Stage.SEARCH,
    "the worst documents",
    "These are the lowest scores. Sort by falling score.",
    undoing.with_formula(Formula(rank_by=np.negative)),
)
_listed(
    Stage.SEARCH,
    "hits ranked by magnitude",
    "A score of −1 counts as high as 1. Sort by the score itself, in every shard too.",
    undoing.with_formula(Formula(rank_by=np.abs)),
)

OLD_WEIGHTS = _listed(
    Stage.ADD,
    "weights that go stale in an update",
    "After an update, documents and queries no longer have the same weights as a new fit would give them. "
    "In a refit, compute the weights again and apply them to every document. Otherwise leave them as they were.",
    pervasive=True,
)
ADDED_OTHERWISE = _listed(
    Stage.ADD,
    "added documents treated otherwise than the first ones",
    "A new fit gets these texts right. Put added documents through the same steps as the first ones: "
    "the weighting, the projection and any normalising.",
)
SCALE = _listed(
    Stage.FIT,
    "it depends on scale",
    "It is right once the matrix and the query are scaled to about 1. "
    "Scale them so before you compute, and look for an absolute threshold or for squares that overflow.",
)


UNORDERED = _listed(
    Stage.SEARCH,
    "hits out of order",
    "Sort them by score after you fetch them: neither WHERE id IN (…) nor argpartition keeps an order.",
)
BEST_LOST = _listed(
    Stage.SEARCH,
    "the best hit goes wrong more often than others",
    "Check for a slice that starts at 1, as when the first hit is taken for the query itself.",
)
EMPTY = _listed(
    Stage.SEARCH,
    "queries that get nothing",
    "The index has hits for them. Look for a timeout, a swallowed exception or a least score.",
)
ABSENT = _listed(
    Stage.SEARCH,
    "documents that never come back",
    "Not even their own text finds them. Check that each batch and shard reached the store.",
)
STRAY = _listed(
    Stage.SEARCH,
    "a hit that does not exist in the corpus",
    "Remove deleted documents from the store, and return the corpus's own ids or numbers.",
)
