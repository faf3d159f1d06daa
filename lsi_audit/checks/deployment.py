"""A model as it is served: loaded in another process, and asked from several threads."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lsi_audit.checks.declaration import Holds, Measurements, at, check
from lsi_audit.checks.topics import ALLOWED, depth, spelling_of
from lsi_audit.core.errors import Refusal, Unsupported
from lsi_audit.core.measurement import Measurement, holds
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Hits
from lsi_audit.trial.consulting import Service, are_alike
from lsi_audit.trial.elsewhere import hits_in_a_fresh_process
from lsi_audit.trial.trial import Trial, called, offered

SAME = 1e-4  # in a score, which may have been saved as float32. `history.reload` judges the digits
THREADS = 8
ROUNDS = 12

when_served = partial(check, holds=Holds.ALWAYS, families=("topics",), standalone=True)


@when_served(
    "reload.process", "10⁻⁴", stage=Stage.RELOAD, symptom="a model answers differently in the process that loads it"
)
def fresh_process(trial: Trial) -> Measurements:
    """A model that is reloaded in a fresh process, with another hash seed, answers as before."""
    reload = offered(trial.subject.reload, "reload")
    spelling = spelling_of(trial)
    if trial.case.k != 12:  # one new process is enough
        return
    n = depth(spelling.topics.places)
    service = Service.of(trial.subject, called(reload, trial.fit()))
    calls = (
        f"save(fit(texts, {trial.case.k}))",
        "model = load()  # in a new process, where hash() gives other numbers",
    )
    try:
        there = hits_in_a_fresh_process(service, spelling.queries, n)
    except Refusal as refusal:
        yield at(None, holds("the reloaded model answers", False, right="an answer", given=refusal), calls)
        return
    for query, hits in zip(spelling.queries, there, strict=True):
        same = _same("the hits in another process", service.hits(query, n), hits)
        yield at(None, same, calls, asked=query if isinstance(query, str) else "")


@when_served(
    "search.threads",
    f"{ALLOWED}, on disjoint topics",
    stage=Stage.SEARCH,
    topic="threads",
    symptom="queries from several threads get other answers",
)
def threads(trial: Trial) -> Measurements:
    """A subject that claims `threadsafe` gives queries from several threads the answers that they get alone."""
    if not trial.subject.threadsafe or trial.remote:
        raise Unsupported("the subject does not claim to be threadsafe, or is a program")
    spelling = spelling_of(trial)
    if trial.case.k > 12:
        return
    # Each n is another call to a cache.
    asked = [(query, depth(spelling.topics.places) + turn) for turn in range(ROUNDS) for query in spelling.queries]
    service = Service.of(trial.subject, trial.fit())  # a fresh one, as the first queries may build something
    together: list[Hits] | Refusal
    try:
        together = called(_at_once, service, asked)
    except Refusal as refusal:
        together = refusal
    alone = Service.of(trial.subject, trial.fit())  # a cache of the other may hold what the threads mixed up
    right = [alone.hits(query, n) for query, n in asked]
    if isinstance(together, Refusal):
        yield at(service.stage, holds("queries from threads are answered", False, right="an answer", given=together))
        return
    for (query, _), first, second in zip(asked, right, together, strict=True):
        same = _same(f"the hits beside {THREADS - 1} other threads", first, second, ALLOWED)
        yield at(service.stage, same, asked=query if isinstance(query, str) else "")


def _at_once(service: Service, asked: list[tuple[object, int]]) -> list[Hits]:
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)  # so that threads take turns inside a query
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(lambda pair: service.untimed_hits(*pair), asked))
    finally:
        sys.setswitchinterval(interval)


def _same(what: str, right: Hits, given: Hits, allowed: float = SAME) -> Measurement:
    return holds(what, are_alike(right, given, allowed), right=right.shown(given), given=given.shown(right))
