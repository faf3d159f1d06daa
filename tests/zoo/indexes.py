"""Random indexes for the certifier: every solver, storage and convention, each sound or with one kind of damage."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.sparse.linalg import svds

from tests.zoo.base import randomized, svd
from tests.zoo.sound import transposed


def corpus(random):
    """Counts or unit tf-idf, of long or short texts, on few topics or many. Some have each document twice."""
    m, n = random.integers(40, 300, 2)
    count = random.choice([3, 10, 60])
    topics = random.gamma(0.3, 1, (m, count)) / np.arange(5, m + 5)[:, None] ** random.choice([0.3, 1])
    mixtures = topics / topics.sum(axis=0) @ random.dirichlet(np.full(count, 0.2), n).T
    counts = random.poisson(mixtures * random.choice([5, 30, 200]) * random.lognormal(0, 0.6, n)).astype(float)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    shape = random.choice(["plain", "duplicates", "tied"], p=[0.8, 0.1, 0.1])
    if shape == "duplicates":
        counts = np.hstack([counts, counts[:, :40]])
    if shape == "tied":
        counts = np.kron(np.eye(2), counts[:100, counts[:100].any(axis=0)][:, :100])
    return counts if random.random() < 0.4 else tfidf(counts)


def tfidf(counts):
    weights = counts * (1 + np.log((1 + counts.shape[1]) / (1 + np.count_nonzero(counts, axis=1))))[:, None]
    return unit(weights.T).T


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-300)


def sketch(steps):
    return lambda matrix, k: randomized(matrix, k, extra=10, iterations=steps)


def arpack(matrix, k):
    if k >= min(matrix.shape) - 1:
        return svd(matrix, k)
    u, s, vt = svds(matrix, k, rng=0)
    return u[:, ::-1], s[::-1], vt[::-1]


def projected(matrix, u, s):
    return u, s, u.T @ matrix / s[:, None]


def folded_in(share):
    def fit(matrix, k):
        first = matrix[:, : max(k, int(share * matrix.shape[1]))]
        return projected(matrix, *svd(first, k)[:2])

    return fit


def updated(matrix, k):
    first = max(k, matrix.shape[1] * 4 // 5)
    u, s, vt = svd(matrix[:, :first], k)
    return svd(np.hstack([u * s @ vt, matrix[:, first:]]), k)


def before_a_deletion(matrix, k):
    random = np.random.default_rng(0)
    deleted = matrix[:, random.choice(matrix.shape[1], 10)] * (random.random((len(matrix), 10)) < 0.7)
    return projected(matrix, *svd(np.hstack([matrix, deleted]), k)[:2])


def before_a_replacement(matrix, k):
    """The last three documents had other words."""
    return projected(matrix, *svd(np.hstack([matrix[:, :-3], np.roll(matrix[:, -3:], 7, axis=0)]), k)[:2])


# Their U and s alone are an index of this corpus.
OF_THIS_CORPUS = {
    "LAPACK": svd,
    "ARPACK": arpack,
    "a sketch": sketch(4),
    "a rough sketch": sketch(1),
    "a transposed sketch": transposed(sketch(3)),
}
SOLVERS = OF_THIS_CORPUS | {
    "a fifth folded in": folded_in(0.8),
    "a few folded in": folded_in(0.99),
    "updated": updated,
    "before a deletion": before_a_deletion,
    "before a replacement": before_a_replacement,
}


def grid(levels, axis):
    def rounded(array):
        steps = np.abs(array).max(axis=axis, keepdims=True).clip(min=1e-300) / levels
        return np.round(array / steps) * steps

    return rounded


def uint8(array):
    low = 1.01 * array.min(axis=0, initial=0)  # or a column of −1 would be stored as zeros
    return np.round(255 * (array - low) / (array.max(axis=0, initial=0) - low).clip(min=1e-300)).astype(np.uint8)


def codebook(array):
    """A product quantiser: each pair of components is the nearest of 16 centres."""
    parts = []
    for part in np.array_split(array, max(1, array.shape[1] // 2), axis=1):
        starts = np.random.default_rng(0).permutation(np.unique(part, axis=0))[:16]
        centres = kmeans(part, starts)[0] if len(starts) > 1 else starts
        parts.append(centres[vq(part, centres)[0]])
    return np.hstack(parts)


STORAGES = {
    "float64": np.asarray,
    "float32": np.float32,
    "float16": np.float16,
    "six decimals": lambda array: array.round(6),
    "times 127": lambda array: 127 * array,
    "int8": lambda array: np.round(127 * array / np.abs(array).max()).astype(np.int8),
    "int8, cut towards zero": lambda array: (127 * array / np.abs(array).max()).astype(np.int8),
    "uint8": uint8,
    "8 bits by column": grid(127, 0),
    "8 bits by row": grid(127, 1),
    "5 bits by column": grid(15, 0),
    "a codebook": codebook,
}
FINE = ("float64", "float32", "float16", "six decimals", "times 127")
STORAGES_OF_U = ["float64"] * 6 + ["float32", "six decimals", "8 bits by column"]


@dataclass
class Drawn:
    matrix: np.ndarray
    index: dict
    about: str
    is_fine: bool  # all of it is stored with 16 bits or more
    damage: str = ""
    size: float = 0  # of the damage, relative to what it changes


def changed_vector(random, matrix, u, s, vt, size):
    vt = vt.copy()
    at = random.choice(np.flatnonzero(np.linalg.norm(vt, axis=0) > 1e-6))
    noise = unit(random.standard_normal((1, len(s))))[0]
    vt[:, at] += size * np.linalg.norm(vt[:, at] * s) * noise / s
    return u, s, vt


def changed_term(random, matrix, u, s, vt, size):
    return changed_vector(random, matrix, vt.T, s, u.T, size)[2].T, s, vt


def zeroed_vector(random, matrix, u, s, vt, size):
    at = random.choice(np.flatnonzero(np.linalg.norm(vt, axis=0) > 1e-6))
    return u, s, vt * (np.arange(vt.shape[1]) != at)


def swapped_vectors(random, matrix, u, s, vt, size):
    order = np.arange(vt.shape[1])
    pair = random.choice(order, 2, replace=False)
    order[pair] = pair[::-1]
    return u, s, vt[:, order]


def shifted_vectors(random, matrix, u, s, vt, size):
    start = random.integers(vt.shape[1] - 5)
    return u, s, np.hstack([vt[:, :start], np.roll(vt[:, start:], 1, axis=1)])


def raised_value(random, matrix, u, s, vt, size):
    return u, s * (1 + size * (np.arange(len(s)) == random.integers(len(s)))), vt


def stale_weights(random, matrix, u, s, vt, size):
    return projected(matrix * random.lognormal(0, size / 2, (len(matrix), 1)), u, s)


def skipped_component(random, matrix, u, s, vt, size):
    """The solver found one too many."""
    at = random.integers(len(s) - 1)
    return np.delete(u, at, axis=1), np.delete(s, at), np.delete(vt, at, axis=0)


LOST_IN_AN_UPDATE = "a topic lost in an update"
OF_THE_FIT = [changed_term, raised_value, skipped_component]
OF_DOCUMENTS = [changed_vector, zeroed_vector, swapped_vectors, shifted_vectors, stale_weights]
DAMAGES = {damage.__name__.replace("_", " "): damage for damage in OF_DOCUMENTS + OF_THE_FIT}


def has_lost_a_topic(matrix, u, s, vt):
    """An update that truncates may lose a component or some documents altogether, just as damage would."""
    true_u, true_s, _ = np.linalg.svd(matrix, full_matrices=False)
    is_due = true_s > 1.01 * np.append(true_s, 0)[len(s)]
    lacks_a_component = (np.linalg.norm(true_u[:, is_due].T @ u, axis=1) < 1 / 3).any()
    parts = np.linalg.norm(u.T @ matrix, axis=0)
    lacks_documents = (np.linalg.norm(vt.T * s, axis=1) < parts / 20)[parts > 1e-6].any()
    return lacks_a_component or lacks_documents


def skips_a_component(matrix, u, s):
    """True triplets, but not the largest: what folding in leaves if the new documents share no term with them."""
    is_true = np.allclose(matrix @ (matrix.T @ u), u * s**2, rtol=0, atol=1e-12 * s[0] ** 2)
    return is_true and not np.allclose(s, np.linalg.svd(matrix, compute_uv=False)[: len(s)])


def drawn(seed, is_damaged):
    random = np.random.default_rng(seed)
    matrix = corpus(random)
    rank = np.linalg.matrix_rank(matrix)
    k = min(rank, round(np.exp(random.uniform(0, np.log(60))))) if random.random() < 0.95 else rank
    solver, storage, of_u = (random.choice(list(names)) for names in (SOLVERS, STORAGES, STORAGES_OF_U))
    damage = random.choice(list(DAMAGES)) if is_damaged else ""
    change = DAMAGES.get(damage)
    if change is skipped_component:
        k = max(k, 2)
    u, s, vt = SOLVERS[solver](matrix, k)
    if not s[-1] > 1e-6 * s[0]:  # the first documents have a lower rank
        solver = "LAPACK"
        u, s, vt = svd(matrix, k)
    scaling = random.choice([0, 0.5, 1])
    is_normalised = random.random() < 0.5

    def documents(s, vt):
        return unit(vt.T * s**scaling) if is_normalised else vt.T * s**scaling

    size = 0
    if solver == "updated" and not damage and has_lost_a_topic(matrix, u, s, vt):
        damage = LOST_IN_AN_UPDATE
        size = 1
    if solver.endswith("folded in") and not damage and skips_a_component(matrix, u, s):
        damage = LOST_IN_AN_UPDATE
        size = 1
    if change:
        size = random.choice([0.01, 0.1, 1])
        sound = documents(s, vt)
        last = s[-1]
        values = s
        u, s, vt = change(random, matrix, u, s, vt, size)
        if change is skipped_component:
            size = np.setdiff1d(values, s).max(initial=last) / last - 1
        elif change in OF_DOCUMENTS:  # which may move a stored vector by less than was meant, or not at all
            lengths = np.linalg.norm(sound, axis=1)
            moves = np.linalg.norm(documents(s, vt) - sound, axis=1)[lengths > 1e-6] / lengths[lengths > 1e-6]
            size = np.median(moves) if change is stale_weights else moves.max()

    index = {"u": STORAGES[of_u](u), "s": s}
    if solver in OF_THIS_CORPUS and change not in OF_DOCUMENTS and random.random() < 0.25:
        storage = "no vectors"
    else:
        index["documents"] = STORAGES[storage](documents(s, vt))
    about = f"{solver}; {storage}; U {of_u}; p = {scaling}{', unit' * is_normalised}; k = {k} of {matrix.shape}"
    return Drawn(matrix, index, about, storage in (*FINE, "no vectors") and of_u in FINE, damage, size)
