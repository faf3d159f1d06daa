"""The test vectors catch the faults that they were chosen for, and accuse nothing that is sound."""

import json

import jsonschema
import pytest

from lsi_audit import UsageError
from lsi_audit.export import export
from scripts.choose_vectors import FINDS
from tests.zoo.consumer import fails
from tests.zoo.faulty import FAULTS
from tests.zoo.sound import SOUND

NAMES = ("gesdd", "gesvd-scaling-1", "scaling-half", "float32", "folded-in")


def test_the_vectors(tmp_path):
    count, text = export(tmp_path), (tmp_path / "vectors.json").read_text()
    found = json.loads(text)
    cases = found["cases"]
    assert (200 <= count == len(cases), len(text) < 5_000_000) == (True, True)
    jsonschema.validate(found | {"cases": cases[::20]}, json.loads((tmp_path / "vectors.schema.json").read_text()))
    assert [name for name in FINDS if not any(fails(FAULTS[name].subject, case) for case in cases)] == []
    sound = [subject for subject in SOUND if subject.name in NAMES]
    assert len(sound) == len(NAMES)
    assert [(subject.name, case["id"]) for subject in sound for case in cases if fails(subject, case)] == []


def test_a_file_of_the_users_is_left_alone(tmp_path):
    (tmp_path / "vectors.json").write_text("[]")
    with pytest.raises(UsageError, match="would be replaced"):
        export(tmp_path)
