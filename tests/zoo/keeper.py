"""Examine the zoo in this process, sharing the oracles' work, which a whole audit for each would repeat."""

from functools import cache

from msgspec.structs import replace

from lsi_audit.cases.families import FAMILIES
from lsi_audit.run import tasks
from lsi_audit.run.processes import Workers
from lsi_audit.run.runner import Runner
from lsi_audit.run.selection import Selection
from lsi_audit.subjects.loading import Target


@cache
def solved(family, seed, profile):
    return [tasks.solve_sample(family, seed, index) for index in range(FAMILIES[family].size(profile))]


def results(subject, only=(), seed=0, profile="standard", options=None):
    """What `audit` would find, before shrinking."""
    target, selection = Target.of(subject, {}, options or {}, isolated=False), Selection(only)
    record = tasks.introduce(target)
    record = replace(record, claims=record.claims | {"scaling": tasks.probe(target, 0)[0]})
    cases = {name: solved(name, seed, profile) for name in FAMILIES if selection.checks(record.routes, name)}
    with Workers(0) as workers:
        return Runner(target, record, workers, cases, selection, None, lambda *_: None).run().results
