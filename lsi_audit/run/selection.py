"""What a run covers: which results, on which cases, and whether the oracles agree about them."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import Any

import numpy as np

from lsi_audit.cases.families import FAMILIES
from lsi_audit.cases.recipes import PROFILES, Audience
from lsi_audit.checks import CORE, Check, checks_for
from lsi_audit.core.case import Case
from lsi_audit.model.subject import UNKNOWN
from lsi_audit.records.report import FOUND, Agreement, FamilyRecord
from lsi_audit.run.climb import rung
from lsi_audit.run.tasks import Solved
from lsi_audit.trial.weighting import MAX_WORDS
from oracles import Comparison

FINDINGS = "What `--explore` found, in this run or when the baseline was taken."
WORDS = 200_000  # of one numeric family, written out for a text service. More find nothing new outside its solver
Cases = dict[str, list[Solved]]  # by family


@dataclass(frozen=True)
class Selection:
    only: Sequence[str] = ()
    skip: Sequence[str] = ()

    @classmethod
    def of(cls, *both: Sequence[str]) -> "Selection":
        return cls(*([patterns] if isinstance(patterns, str) else list(patterns) for patterns in both))

    def includes(self, check: str, family: str) -> bool:
        # A finding may come from any family, so it gets each check that is selected for one.
        families = [FOUND, *FAMILIES] if family == FOUND else [family]
        return (not self.only or _matches(self.only, check, families)) and not self.skips(check, family)

    def skips(self, check: str, family: str) -> bool:
        return _matches(self.skip, check, [family])

    def checks(self, routes: Iterable[str], family: str) -> list[str]:
        """The selected checks that apply to a family. A given matrix may be of any kind."""
        one_fit = family in FAMILIES and FAMILIES[family].one_fit
        applying = [c for c in checks_for(routes) if applies(c, family) and (c in CORE or c.families or not one_fit)]
        if family in FAMILIES and FAMILIES[family].own_checks:
            is_of_services = FAMILIES[family].audience is not Audience.ALL
            applying = [
                c for c in checks_for([]) if family in (c.families or ()) or (is_of_services and c.on_any_texts)
            ]
        return [check.name for check in applying if self.includes(check.name, family)]


def applies(check: Check, family: str) -> bool:
    return check.families is None or family in check.families or family not in FAMILIES


def families_for(claims: Mapping[str, Any]) -> list[str]:
    takes_texts = claims["input"] == "texts"
    is_approximate = claims["accuracy"] is not None
    has_a_matrix = claims["weighting"] != UNKNOWN or claims["vectorizes"]
    gets = {
        Audience.ALL: True,
        Audience.SPARSE: claims["input"] == "sparse",
        Audience.TEXTS: takes_texts,
        Audience.APPROXIMATE: is_approximate and has_a_matrix,
        Audience.SERVICES: takes_texts or is_approximate or claims["threadsafe"],
    }
    names = [name for name, family in FAMILIES.items() if gets[family.audience]]
    if takes_texts and not has_a_matrix:  # its own ladder is that of topics
        names.remove("ladder")
    elif takes_texts and not is_approximate:  # the other ladder judges it in full
        names.remove("library")
    return names


def _matches(patterns: Sequence[str], check: str, families: list[str]) -> bool:
    """Globs in which brackets stand for themselves, as they do in a result's name."""
    names = (check, *(f"{check}[{family}]" for family in families))
    return any(fnmatchcase(name, pattern.replace("[", "[[]")) for pattern in patterns for name in names)


def family_records(cases: Cases) -> list[FamilyRecord]:
    return [
        FamilyRecord(
            name,
            FAMILIES[name].description if name in FAMILIES else FINDINGS if name == FOUND else _given(solved[0].case),
            len(solved),
            sorted({item.truth.source for item in solved}),
            hashlib.sha256(" ".join(item.case.digest for item in solved).encode()).hexdigest()[:16],
        )
        for name, solved in cases.items()
    ]


def agreement(cases: Cases) -> list[Agreement]:
    groups: dict[str, list[Comparison]] = {}
    for solved in cases.values():
        for item in solved:
            for comparison in item.comparisons:
                groups.setdefault(comparison.name, []).append(comparison)
    return [
        Agreement(
            name, len(group), max(c.difference for c in group), group[0].allowed, sum(not c.agrees for c in group)
        )
        for name, group in sorted(groups.items())
    ]


def _given(case: Case) -> str:
    files = "".join(f" SHA-256 of the {name} file: {digest}." for name, digest in (case.files or {}).items())
    m, n = case.matrix.shape
    what = f"The texts given: {n:,} documents" if case.written else f"The matrix given: {m:,} terms × {n:,} documents"
    return f"{what}, k = {case.k}.{files}"


def share_of(cases: Cases, claims: Mapping[str, Any], profile: str) -> Cases:
    """The generated cases that one subject gets."""
    takes_texts = claims["input"] == "texts"
    names = [name for name in families_for(claims) if name in cases]
    share = {name: cases[name][: FAMILIES[name].size(profile, takes_texts)] for name in names}
    if not takes_texts:
        return share
    if "ladder" in share and "library" in families_for(
        claims
    ):  # which has as many documents, in a quarter of the words
        share["ladder"] = [solved for solved in share["ladder"] if rung(solved.case)[0].noun != "documents"]
    for name in names:
        if FAMILIES[name].audience is Audience.ALL and not FAMILIES[name].rungs:
            share[name] = _within(share[name], WORDS * PROFILES[profile])
    return share


@np.errstate(over="ignore")
def _within(cases: list[Solved], words: float) -> list[Solved]:
    """The first ones, up to that which reaches so many words. One that cannot be written out has none."""
    sizes = [abs(solved.case.entries).sum() for solved in cases]
    so_far = accumulate((size if size <= MAX_WORDS else 0 for size in sizes[:-1]), initial=0)
    return [solved for solved, before in zip(cases, so_far, strict=True) if before < words]
