"""Audit the zoo as a user's code is audited, but in this process and with each right answer found once."""

from functools import cache
from unittest.mock import patch

from lsi_audit import audit
from lsi_audit.cases.families import FAMILIES
from lsi_audit.run import tasks

solve_sample = cache(tasks.solve_sample)


def solved(family, seed, profile):
    return [solve_sample(family, seed, index) for index in range(FAMILIES[family].size(profile))]


def results(subject, only=(), seed=0, **settings):
    with patch.object(tasks, "solve_sample", solve_sample):
        return audit(subject, only=only, seed=seed, jobs=0, fail_on="any", **settings).results
