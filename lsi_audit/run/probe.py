"""Read what a subject does not claim, from its answers to a few easy cases."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from time import monotonic
from typing import Any

import numpy as np

from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.services import topics_case
from lsi_audit.cases.truth import solve
from lsi_audit.core.case import Case, Step, lengths
from lsi_audit.core.errors import Broken, Malformed, Refusal, Unrecognised, Unsupported, UsageError
from lsi_audit.core.stages import Stage
from lsi_audit.model.convention import OF_CODE
from lsi_audit.model.inference import DAMAGED
from lsi_audit.model.members import ARRAYS, METHODS, by_role, members, method, role_of, unread_notes
from lsi_audit.model.subject import PROBE, UNKNOWN, Subject
from lsi_audit.model.updates import Update
from lsi_audit.records.report import Scaling
from lsi_audit.run.recognising import (
    best_convention,
    has_single_errors,
    probe_reading,
    recognised_weighting,
    scores_the_raw_query,
    with_common_words,
)
from lsi_audit.run.updating import kind_of_update
from lsi_audit.trial.answer import Answer
from lsi_audit.trial.reader import judged_members
from lsi_audit.trial.trial import Trial, called, trial_for
from lsi_audit.trial.vocabulary import query_words
from oracles import disjoint_topics

OTHERS = [step / 20 for step in range(-20, 41)]
COUNTS = [[40, 1, 20, 0], [30, 2, 9, 1], [1, 9, 0, 6], [0, 5, 1, 7], [9, 3, 6, 1]]
WORDS = [
    [4, 1, 2, 0, 0, 1],
    [3, 0, 9, 1, 0, 0],
    [1, 5, 0, 2, 0, 0],
    [0, 2, 1, 7, 1, 0],
    [0, 0, 0, 1, 3, 2],
    [2, 0, 0, 0, 1, 0],
]
STOPPED = (Refusal, Malformed, Broken, Unsupported)


class Probe:
    """Several calls, because some faults show only in some."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.notes: list[str] = []
        self.source = Scaling.ASSUMED if subject.scaling is None else Scaling.CLAIMED
        self.trials: list[Trial] = []
        self.stages: list[Stage] = []  # those that it shows
        self.answered = False  # some fit returned
        self.raised = False  # Python code did, which may want texts
        self.unrecognised: Unrecognised | None = None  # what some fit returned
        self.warm_at = 0.0  # the time when its first calls had returned

    @np.errstate(all="ignore")
    def read(self) -> dict[str, Any]:
        """The claims that it adds."""
        before = self.subject
        self._try(before)
        if self.raised and not self.trials and before.input == "matrix":
            as_texts = replace(before, input="texts")
            self._try(as_texts)
            if self.trials or self._on_topics(as_texts):
                self._set(input="texts")
                self.notes.append("It takes texts and no matrix, so --input texts was assumed.")
        self.warm_at = monotonic()
        sample = self.trials[0] if self.trials else self._on_topics(self.subject)
        if not sample and self.unrecognised:
            raise UsageError(f"{self.unrecognised}. Give yours those names: in a class, `search = find` does that")
        is_to_be_probed = before.weighting in (None, PROBE) and self.subject.weights
        if sample:
            self.stages = sample.answer.stages
            with suppress(*STOPPED):
                self.notes += unread_notes(sample.model)
            if self.subject.input == "texts":
                with suppress(*STOPPED):
                    self._set(query_words=query_words(self.subject))
        if is_to_be_probed:
            self._weighting(sample)
        if self.trials:
            self._convention()
            self._precision()
            self._updates()
        self._set(scaling=float(self.subject.scaling or 0))
        return {name: value for name, value in vars(self.subject).items() if value is not getattr(before, name)}

    def _on_topics(self, subject: Subject) -> Trial | None:
        """A service that prunes its words may refuse a toy corpus."""
        if subject.input != "texts":
            return None
        for k in (4, 12):
            case = topics_case(disjoint_topics(k))
            with suppress(*STOPPED):
                trial = self._without_namesakes(trial_for(replace(subject, scaling=0), case, solve(case)[0]))
                self._note(trial)
                if isinstance(trial.outcome, Answer):
                    return trial
        return None

    def _try(self, subject: Subject) -> None:
        for corner in range(5):
            matrix = np.array(WORDS if subject.weights else COUNTS, float)
            matrix[0, 0] += corner
            queries = np.vstack([np.resize([1.0, 0, 2, 0, 1], len(matrix)), *matrix.T[: 2 * subject.weights]])
            case = Case(matrix, 2, queries)
            with suppress(*STOPPED):
                trial = trial_for(replace(subject, scaling=0), case, solve(case, quick=True)[0])
                self.raised |= isinstance(trial.outcome, Refusal) and not trial.remote
                self._note(trial)
                trial = self._without_namesakes(trial)
                if isinstance(trial.outcome, Answer):
                    self.trials.append(trial)
            if self.trials and subject.scaling is not None and not subject.weights:
                break

    def _note(self, trial: Trial) -> None:
        self.answered |= bool(trial.fitted)
        if isinstance(trial.outcome, Unrecognised):
            self.unrecognised = trial.outcome

    def _without_namesakes(self, trial: Trial) -> Trial:
        """Without the members that have one of our names and another meaning."""
        odd = _of_other_shapes(trial) or _taking_no_texts(trial)
        if not odd:
            return trial
        if not self.subject.ignored:
            self.notes += [f"Its {name} is not checked, as {why}." for name, why in odd.items()]
            self._set(ignored=tuple(odd))
        return Trial.of_model(replace(trial.subject, ignored=tuple(odd)), trial.case, trial.truth, trial.model)

    def _weighting(self, sample: Trial | None) -> None:
        """Named only if it explains all that we can ask. Where the subject shows its matrix, that is the standard."""
        self._set(weighting=recognised_weighting(self.subject, self.trials) or UNKNOWN)
        with suppress(*STOPPED):
            if sample and sample.shows("vectorize"):
                self._set(vectorizes=True)
        if self.subject.vectorizes or self.subject.has_a_named_weighting:
            self.trials = list(islice(self._again(), None if self.subject.has_a_named_weighting else 2))
            return
        self.trials = []
        self.notes.append(
            "We cannot tell how it weights or prunes its words, so it is judged by its hits alone. "
            "To have it judged in full and its mistakes named, give the model a method vectorize(texts), "
            "or state Subject(..., weighting=f)."
        )
        if trial := self._on_topics(self.subject):
            self._by_its_hits(trial)

    def _again(self) -> Iterator[Trial]:
        """Under the weighting that is now known. Its own matrix needs a corpus that no pruning empties."""
        subject = replace(self.subject, scaling=0)
        cases = [trial.case.source for trial in self.trials]
        if not subject.has_a_named_weighting:
            cases = [with_common_words(seed) for seed in range(2)]
            # For one that these leave with too few terms, as character n-grams may
            cases += [FAMILIES[family].sample(0, index) for index in range(6) for family in ("articles", "snippets")]
        for case in cases:
            with suppress(*STOPPED):
                trial = trial_for(subject, case, solve(case, compare=False, quick=True)[0])
                if isinstance(trial.outcome, Answer):
                    yield trial

    def _by_its_hits(self, trial: Trial) -> None:
        """What can be read without its matrix: a query's topic scores below 1 if scores are those of the raw query."""
        answer = trial.answer
        if answer.documents is not None and np.allclose(lengths(answer.documents), 1, 1e-3):
            self._set(ignored=(*self.subject.ignored, judged_members(trial.model, self.subject)[1]["documents"]))
        if trial.scores and 0.05 < np.nan_to_num(trial.scores.rows).max() < 0.5:
            self._set(raw_query=True)

    def _convention(self) -> None:
        readings = [probe_reading(trial) for trial in self.trials]
        if any(map(scores_the_raw_query, readings)):
            self._set(raw_query=True)
        claimed = self.subject.scaling
        usual = best_convention(readings, OF_CODE.scalings if claimed is None else [claimed])
        if usual is None:
            self.source = Scaling.NONE if claimed is None else self.source
            return
        answer = self.trials[0].answer
        if usual.convention.normalised and usual.misfit < DAMAGED:
            self._normalised(answer)
            if self.subject.ignored:
                usual = (
                    best_convention([replace(reading, documents=None) for reading in readings], OF_CODE.scalings)
                    or usual
                )
        if claimed is not None:
            return
        has_only_factors = answer.documents is None and answer.stages[-1].place < Stage.PROJECT.place
        if answer.documents is None and answer.vt is not None and not has_only_factors:
            # Vᵀ says nothing about the scaling of its queries.
            readings = [replace(reading, documents=None) for reading in readings]
            usual = best_convention(readings, OF_CODE.scalings) or usual
        self._set(scaling=usual.convention.scaling)
        self.source = Scaling.NONE if has_only_factors and not usual.convention.scaling else Scaling.PROBED
        if usual.misfit > 1e-3:
            other = best_convention(readings[:1], OTHERS)
            if other and other.misfit < 1e-5:
                self.notes.append(
                    f"It seems to have scaling {other.convention.scaling:g}, which is none of 0, ½ and 1. "
                    "If that is meant, claim it."
                )

    def _normalised(self, answer: Answer) -> None:
        """Each length can be restored from U. If there are scores, those show whether the vectors are right."""
        if answer.u is not None and answer.s is not None and not self.trials[0].scores:
            self._set(normalised=True)
            return
        names = judged_members(self.trials[0].model, self.subject)[1]
        self.notes.append("Its documents are normalised, so they are judged only through its scores.")
        self._set(ignored=(*self.subject.ignored, names.get("documents") or names["vt"]))

    def _precision(self) -> None:
        """Most stores of vectors hold float32, so a text service may too, unless it claims otherwise."""
        subject = self.subject
        if subject.input != "texts" or subject.precision or subject.similarity_precision:
            return
        with suppress(*STOPPED):
            trials = [Trial.of_model(subject, trial.case, trial.truth, trial.model) for trial in self.trials[:2]]
            if has_single_errors(trials):
                self._set(precision="float32")

    def _updates(self) -> None:
        """The kind of update that it is nearest to, for `add_documents` and for `merge`."""
        subject = self.subject
        if subject.update is not None or not subject.has_a_named_weighting:
            return
        for step, claim in ((Step.ADD, "update"), (Step.MERGE, "merges")):
            if method(self.trials[0].model, step):
                kind = kind_of_update(subject, step, np.array(WORDS, float))
                self._set(**{claim: Update(kind or self.subject.update or Update.REFIT).value})

    def _set(self, **claims: Any) -> None:
        self.subject = replace(self.subject, **claims)


def _of_other_shapes(trial: Trial) -> dict[str, str]:
    """A member under another spelling, such as `Vt`, may be the whole factor or something else. Its shape tells."""
    if not (isinstance(trial.outcome, Malformed) and trial.fitted):
        return {}
    found = called(members, trial.model)
    m, n = trial.case.matrix.shape
    k = trial.case.k
    shapes: dict[str, list[Any]] = {
        "u": [(m, k)],
        "s": [(k,)],
        "vt": [(k, n), (n, k)],
        "documents": [(k, n), (n, k)],
    }
    odd = [
        name
        for name, value in found.items()
        if name != role_of(name) and getattr(value, "shape", None) not in shapes.get(role_of(name) or "", [None])
    ]
    if not set(by_role({name: None for name in found if name not in odd})) & {*ARRAYS, *METHODS}:
        return {}
    return {name: f"it does not have the shape of our {role_of(name)}" for name in odd}


def _taking_no_texts(trial: Trial) -> dict[str, str]:
    """A step that refuses every text, while `search` answers them all, takes the vector that `search` makes."""
    answer = trial.outcome
    if trial.subject.input != "texts" or not isinstance(answer, Answer) or not answer.hits:
        return {}
    if any(refusal.stage is Stage.SEARCH for _, refusal in answer.refusals):
        return {}
    names = judged_members(trial.model, trial.subject)[1]
    steps = {"project": answer.projections, "similarities": answer.similarities}
    return {
        names[role]: "it takes no text" for role, replies in steps.items() if replies and not replies.answered.any()
    }
