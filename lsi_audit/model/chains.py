"""Models as libraries hold them: scikit-learn's pipelines and searches, and gensim's chains of models."""

from dataclasses import dataclass
from typing import Any, Self

from lsi_audit.model.members import library_factors


@dataclass(frozen=True, eq=False)
class Chain:
    """A library's fitted SVD, with the steps that come before and after it."""

    before: list[Any]
    svd: Any
    after: list[Any]

    @classmethod
    def of(cls, model: Any) -> Self | None:
        """None if it holds no such SVD. Of several, the last is the index."""
        parts = model if isinstance(model, tuple | list) else [model]
        steps = [step for part in parts for step in steps_of(part)]
        for at in reversed(range(len(steps))):
            if library_factors(steps[at]):
                return cls(steps[:at], steps[at], steps[at + 1 :])
        return None


def steps_of(model: Any) -> list[Any]:
    """Those of a pipeline, nested ones too. A search stands for its best estimator, and anything else is one step."""
    model = searched(model)
    if not hasattr(model, "named_steps"):
        return [model]
    return [inner for _, step in model.steps if step not in (None, "passthrough") for inner in steps_of(step)]


def searched(model: Any) -> Any:
    """The estimator that a search such as `GridSearchCV` chose, or the one that it would start from."""
    if hasattr(model, "best_estimator_"):
        return model.best_estimator_
    if hasattr(model, "estimator") and hasattr(model, "refit"):
        return model.estimator
    return model


def is_vectoriser(step: Any) -> bool:
    """Whether it turns texts or lists of words into counts."""
    return hasattr(step, "build_analyzer") or hasattr(step, "doc2bow")


def as_array(output: Any) -> Any:
    """What a step gave, without the frame that `set_output` may have put around it."""
    if hasattr(output, "sparse"):
        return output.sparse.to_coo().tocsr()
    return output.to_numpy() if hasattr(output, "to_numpy") else output
