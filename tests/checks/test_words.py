"""A service that drops words on purpose is not told that it loses them."""

import re

import pytest

from lsi_audit import Subject
from tests.zoo.keeper import results
from tests.zoo.services import OwnWeights


def keeping(ranks):
    """The words at those places in the order of frequency."""

    class Pruned(OwnWeights):
        def vocabulary(self, frequencies, documents):
            return [word for word, _ in frequencies.most_common()][ranks(len(frequencies))]

    return Pruned


def cleaning(clean):
    class Cleaned(OwnWeights):
        def words(self, text):
            return super().words(clean(text))

    return Cleaned


SOUND = {
    "all but the commonest word": keeping(lambda count: slice(1, None)),
    "all but the rarest word": keeping(lambda count: slice(-1)),
    "all but the commonest hundredth": keeping(lambda count: slice(count // 100, None)),
    "the commonest 1,000": keeping(lambda count: slice(1000)),
    "1,000 after the commonest 45": keeping(lambda count: slice(45, 1045)),
    "the first 256 characters": cleaning(lambda text: text[:256]),
    "the first 32 words": cleaning(lambda text: " ".join(text.split()[:32])),
    "nothing of a long text": cleaning(lambda text: text if len(text.split()) <= 256 else ""),
    "no asides": cleaning(lambda text: re.sub(r"\(.*?\)", " ", text)),
    "the first line five times": cleaning(lambda text: (text.partition("\n")[0] + " ") * 4 + text),
}


@pytest.mark.parametrize("choice", SOUND)
def test_a_choice_of_words_is_no_fault(choice):
    found = results(Subject("mine", SOUND[choice], input="texts"), ["words.*"])
    statuses = {result.status for result in found}
    assert "fail" not in statuses
    assert "pass" in statuses
