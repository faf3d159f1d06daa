"""The closed form of disjoint topics, against LAPACK under many weightings."""

import numpy as np
import pytest

from oracles import Topics, disjoint_topics
from oracles.topics import Topic

IDFS = {
    "none": lambda share: np.ones_like(share),
    "plain": lambda share: -np.log(share),
    "smooth": lambda share: 1 - np.log(share),
}


@pytest.mark.parametrize("k", [4, 12, 60])
@pytest.mark.parametrize("idf", IDFS)
@pytest.mark.parametrize("is_normalised", [False, True])
def test_a_query_scores_1_with_its_topic_and_0_with_the_rest(k, idf, is_normalised):
    topics = disjoint_topics(k)
    counts = np.zeros((topics.words, len(topics.places)))
    for j, place in enumerate(topics.places):
        counts[topics.document(*place), j] = 1
    weights = IDFS[idf](counts.mean(axis=1))
    matrix = counts * weights[:, None]
    if is_normalised:
        matrix /= np.linalg.norm(matrix, axis=0)
    u = np.linalg.eigh(matrix @ matrix.T)[1][:, -k:]
    documents = u.T @ matrix
    for topic in range(k):
        query = u[topics.query(topic, topic % 2)].sum(axis=0)
        cosines = query @ documents / np.linalg.norm(query) / np.linalg.norm(documents, axis=0)
        assert cosines == pytest.approx(topics.cosines(topic), abs=1e-8)


def test_topics_outside_the_derivation_are_refused():
    with pytest.raises(ValueError, match="half as many documents"):
        Topics((Topic(9, (5, 5)), Topic(9, (10, 11))))
