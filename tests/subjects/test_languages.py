"""The Node and R examples, for real. Nothing here depends on a library keeping its bugs."""

import json
import subprocess

import pytest

from lsi_audit import audit
from lsi_audit.export import export
from tests.conftest import ROOT

pytestmark = pytest.mark.languages

NODE, R = f"cmd:node '{ROOT}/examples/node/svd.js'", f"cmd:Rscript '{ROOT}/examples/r/svd.R'"
EVERYDAY = ["*[counts]", "*[weights]", "*[signed]", "answer.survives", "answer.shape"]


def test_node_with_ml_matrix():
    report = audit(NODE, options={"autoTranspose": True}, only=EVERYDAY, profile="quick")
    assert report.exit_code == 0, [result for result in report.results if result.red]


def test_r_with_irlba():
    report = audit(R, claims={"accuracy": 0.1}, only=[*EVERYDAY, "spectrum.values[large]"], profile="quick")
    assert report.exit_code == 0, [result for result in report.results if result.red]
    assert report.subjects[0].value_error < 1e-3


def test_r_sends_every_digit():
    assert audit(R, matrix=[[0.1, 1 / 3], [2 / 7, 1e-5], [1, 0]], rank=1, only="factors.*").exit_code == 0


def test_the_node_consumer_agrees_with_the_audit(tmp_path):
    export(tmp_path)
    for options in ({}, {"autoTranspose": True}):
        command = ["node", ROOT / "examples/node/vectors.js", tmp_path / "vectors.json", json.dumps(options)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.stdout.endswith("fail.\n"), done.stderr
        assert done.returncode == audit(NODE, options=options, profile="quick", fail_on="wrong").exit_code
