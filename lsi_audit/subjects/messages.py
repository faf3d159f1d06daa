"""The messages of the `cmd:` protocol: one JSON request a line, one reply a line."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

Number = float | Literal["NaN", "Infinity", "-Infinity"] | None
Term = Annotated[int, Meta(ge=0, lt=2**31)]
Rows = list[list[Number]]


class Request(Struct, frozen=True, kw_only=True):
    """`matrix` has a row for each term and a column for each document. A request may gain keys."""

    matrix: list[list[float]] | UnsetType = UNSET
    texts: list[str] | UnsetType = UNSET  # in its place, with `--input texts`; the queries are then strings too
    k: int
    queries: list[list[float] | str]
    top: list[int] = []  # for each query, how many hits are wanted
    options: dict[str, Any] = {}


class Reply(Struct, frozen=True):
    """Either `error`, or any of the rest: u is m × k, vt and documents k × n, and the others a row a query."""

    u: Rows | None = None
    s: list[Number] | None = None
    vt: Rows | None = None
    documents: Rows | None = None
    projections: Rows | None = None
    similarities: Rows | None = None
    hits: list[list[tuple[int, Number]]] | None = None
    # What it decomposed, and its queries alike: for each text, pairs of a term's number and its weight
    vectors: list[list[tuple[Term, float]]] | None = None
    query_vectors: list[list[tuple[Term, float]]] | None = None
    error: str | None = None
