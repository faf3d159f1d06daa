"""Every family of cases. The docstring of each recipe goes into the reports and the manual."""

from lsi_audit.cases import corpora, histories, ladder, services, small
from lsi_audit.cases.recipes import Audience, Family

CLIMB = "Up the ladder of sizes, past 2¹⁶ terms or documents, 1,000 of both, 2²⁰ entries, k = 300 and 200 queries."
HISTORIES = "Documents are added, some with new terms, models are merged and reloaded, and queries come in between."
LIBRARY = "Disjoint topics up the ladder, past 2¹⁶ documents and 300 components."
VOCABULARY = "Disjoint topics beside a text of rare words, up the ladder, past 2¹⁶ of those."
VAST = "Past 2³² cells, for a subject that takes sparse input."

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in [
        *small.FAMILIES,
        *corpora.FAMILIES,
        Family("histories", HISTORIES, histories.history, 48, one_fit=True, own_checks=True),
        Family("ladder", CLIMB, ladder.rung, 10, one_fit=True, rungs=ladder.rungs(ladder.DENSE)),
        Family("vast", VAST, ladder.rung, 2, one_fit=True, rungs=ladder.rungs(ladder.SPARSE), audience=Audience.SPARSE),
        *services.FAMILIES,
        Family(
            "library",
            LIBRARY,
            ladder.rung,
            4,
            one_fit=True,
            own_checks=True,
            rungs=ladder.rungs(ladder.OF_TOPICS),
            audience=Audience.TEXTS,
        ),
        Family(
            "vocabulary",
            VOCABULARY,
            ladder.rung,
            2,
            one_fit=True,
            own_checks=True,
            rungs=ladder.rungs(ladder.OF_WORDS),
            audience=Audience.TEXTS,
        ),
    ]
}
