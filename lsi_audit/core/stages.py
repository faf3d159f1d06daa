"""LSI is a chain of stages. Each is judged against its own inputs, and the whole against the truth."""

from enum import StrEnum
from functools import cache


class Stage(StrEnum):
    """In the order in which a text passes through them."""

    VECTORIZE = "vectorize"
    FIT = "fit"
    DOCUMENTS = "documents"
    RECONSTRUCT = "reconstruct"
    PROJECT = "project"
    SIMILARITIES = "similarities"
    SEARCH = "search"
    ADD = "add_documents"
    MERGE = "merge"
    RELOAD = "reload"

    @property
    def place(self) -> int:
        return PLACES[self]


PLACES = {stage: place for place, stage in enumerate(Stage)}
WITH_THE_FACTORS = (Stage.DOCUMENTS, Stage.RECONSTRUCT)


@cache
def stage_of(role: str) -> Stage:
    """The stage whose result a member with that role holds or gives."""
    if role in ("u", "s"):
        return Stage.FIT
    if role == "vt":
        return Stage.DOCUMENTS
    if role == "reconstruction":
        return Stage.RECONSTRUCT
    return Stage(role)


def as_shown(stage: Stage, shown: list[Stage]) -> Stage:
    """A stage that is not shown is judged with the next one that is. V and UΣVᵀ go with the factors before them."""
    if stage in shown or stage.place > Stage.SEARCH.place:
        return stage
    earlier = [other for other in shown if other.place < stage.place]
    later = [other for other in shown if other.place > stage.place]
    if earlier and (stage in WITH_THE_FACTORS or not later):
        return earlier[-1]
    return later[0] if later else stage
