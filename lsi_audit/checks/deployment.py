"""A model as it is served: loaded in another process, and asked from several threads."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from lsi_audit.checks.declaration import Holds, Measurements, at, check
from lsi_audit.checks.topics import ALLOWED, depth, spelling_of, text_of
from lsi_audit.core.errors import Refusal, Unsupported
from lsi_audit.core.measurement import Measurement, holds
from lsi_audit.core.stages import Stage
from lsi_audit.model.hits import Hits
from lsi_audit.trial.consulting import Service, are_alike
from lsi_audit.trial.elsewhere import hits_in_a_fresh_process
from lsi_audit.trial.trial import Trial, called, offered

SAME = 1e-4  # in a score, which may be computed in float32
SAVED = 0.01  # in one whose vectors may have been saved in fewer digits. `history.reload` judges those
THREADS = 8
ROUNDS = 12

when_served = partial(check, holds=Holds.ALWAYS, families=("topics",), standalone=True)


@when_served(
    "reload.process",
    f"{SAVED} for the reload, and 10⁻⁴ for the process",
    stage=Stage.RELOAD,
    symptom="a model answers differently in the process that loads it",
)
def fresh_process(trial: Trial) -> Measurements:
    """A model that is reloaded in a fresh process, with another hash seed, answers as before."""
    reload = offered(trial.subject.reload, "reload")
    spelling = spelling_of(trial)
    if trial.case.k != 12:  # one new process is enough
        return
    n = depth(spelling.topics.places)
    original = Service.of(trial.subject, trial.fit())
    before = [(query, original.hits(query, n)) for query in [*spelling.queries, spelling.mixed_query]]
    service = Service.of(trial.subject, called(reload, original.model))
    for query, hits in before:
        same = _same("the hits after a reload", hits, service.hits(query, n), SAVED)
        yield at(None, same, (f"model = reload(fit(texts, {trial.case.k}))",), asked=text_of(query))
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
        yield at(None, same, calls, asked=text_of(query))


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
        yield at(service.stage, same, asked=text_of(query))


@when_served(
    "aliasing.models",
    "10⁻⁴",
    stage=Stage.FIT,
    topic="shared state",
    symptom="a second model changes the first's answers",
)
def two_models(trial: Trial) -> Measurements:
    """A model answers as before once another has been fitted on other words."""
    spelling = spelling_of(trial)
    if trial.remote or trial.subject.input != "texts":
        raise Unsupported("the subject is a program, or takes no texts")
    if trial.case.k > 12:
        return
    n = depth(spelling.topics.places)
    first = Service.of(trial.subject, trial.fit())
    before = [first.hits(query, n) for query in spelling.queries]
    if not are_alike(before[0], first.hits(spelling.queries[0], n + 2).first(n), SAME):
        return  # its hits depend on n, whatever else is fitted
    replace(spelling, first=100_003).fitted(spelling.topics.places)
    calls = (f"model = fit(texts, {trial.case.k})", f"other = fit(other_texts, {trial.case.k})")
    for query, hits in zip(spelling.queries, before, strict=True):
        # Another n is another call to a cache.
        same = _same("the hits after another fit", hits, first.hits(query, n + 1).first(n))
        yield at(None, same, calls, asked=query)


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
