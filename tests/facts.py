"""Small inputs with known answers. Rows are terms."""

import numpy as np

BLOCKS = [[2, 0, 2, 0], [0, 1, 0, 1], [2, 0, 2, 0], [0, 1, 0, 1]]


def incidence(terms, documents):
    return np.array([[text.split().count(term) for text in documents] for term in terms.split()], dtype=float)


# Deerwester, Dumais, Furnas, Landauer and Harshman (1990), Indexing by Latent Semantic Analysis.
DEERWESTER = incidence(
    "human interface computer user system response time eps survey trees graph minors",
    [
        "human interface computer",
        "computer user system response time survey",
        "interface user system eps",
        "human system system eps",
        "user response time",
        "trees",
        "trees graph",
        "trees graph minors",
        "survey graph minors",
    ],
)

# Grossman and Frieder's example, as in Haiyan Wang's vignette for quanteda.
GOLD = incidence(
    "shipment of gold damaged in a fire delivery silver arrived truck",
    [
        "shipment of gold damaged in a fire",
        "delivery of silver arrived in a silver truck",
        "shipment of gold arrived in a truck",
    ],
)

# (matrix, k, query, cosines at scaling 0), from mpmath at 120 digits.
COSINES = {
    "tie inside the kept space": ([[1, 0], [0, 1]], 2, [1, 1], [0.7071067811865476] * 2),
    "near tie": (
        [[1, 1, 0], [0, 1, 1], [1, 0, 1.00000001]],
        2,
        [1, 0, 0],
        [0.37796447750880424, 0.956182888093587, -0.47809144137744963],
    ),
    "tiny query": ([[1]], 1, [1e-12], [1.0]),
    "big null query": ([[0, 0], [1, 1], [1, 1]], 1, [100000, 0, 0], [None, None]),
    "small but real projection": ([[10000, 1], [0, 1]], 1, [0, 1], [1.0, 1.0]),
    "empty documents": (
        [[0, 0, 0, 0, 28035], [0, 0, 2, 36625, 0], [0, 0, 3, 151672, 0]],
        3,
        [0, 0, 1],
        [None, None, -0.99999999850901, 5.460750845100396e-05, 0.0],
    ),
    "subnormal matrix": ([[5e-324, 5e-324], [0, 5e-324]], 2, [5e-324, 0], [1.0, 0.0]),
    "negative cosine": (
        [[3, 0, 1, 0], [1, 2, 0, 0], [0, 1, 4, 1], [2, 0, 0, 5], [0, 3, 1, 1]],
        3,
        [0.1, 0, 1.7, 0, 0],
        [0.4222929531693476, 0.12519462867494185, 0.9947518422680699, -0.22390849030807095],
    ),
}
TIES = [([[1, 0], [0, 1]], 1), ([[1, 1, 0], [0, 1, 1], [1, 0, 1]], 2)]
