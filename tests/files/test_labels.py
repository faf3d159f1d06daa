"""Labelled files are lined up by their labels, and messages use them."""

import json
from zipfile import ZipFile

import numpy as np
import pytest

from lsi_audit import UsageError, certify
from lsi_audit.files.factors import read_factors
from lsi_audit.files.matrices import as_queries, read_matrix

TERMS, DOCUMENTS = ["cat", "ant", "dog", "bee"], ["x", "y", "z"]
A = np.array([[3.0, 0, 1], [1, 2, 0], [0, 1, 4], [1, 1, 0]])
U, S, VT = np.linalg.svd(A, full_matrices=False)


@pytest.fixture
def save(tmp_path):
    def save(name, values, rows=None, columns=None):
        lines = (
            [[*rows[i : i + 1], *map(repr, row)] for i, row in enumerate(np.asarray(values).tolist())] if rows else []
        )
        text = values if isinstance(values, str) else "\n".join(map(",".join, [["", *columns], *lines]))
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.fixture
def corpus(save):
    return read_matrix(save("a.csv", A, TERMS, DOCUMENTS))


@pytest.mark.parametrize(
    "text",
    [
        ",q\nant,1\nbee,0\ncat,2\ndog,0\n",
        ",0\ncat,2\nant,1\n",
        "term,0\nant,1\ncat,2\n",
        "dog,ant,cat\n0,1,2\n",
        "query,term,count\n1,ant,1\n1,cat,2\n",
        "0\n2\n1\n0\n0\n",
        "2\n1\n0\n0\n",
        ",0\n0,2\n1,1\n2,0\n3,0\n",
    ],
)
def test_a_query_in_any_order(save, corpus, text):
    assert as_queries(read_matrix(save("q.csv", text)), corpus, []).values.toarray().tolist() == [[2], [1], [0], [0]]


def test_terms_that_do_not_match_are_reported(save, corpus):
    notes = []
    assert as_queries(read_matrix(save("q.csv", ",q\nemu,5\ncat,2\n")), corpus, notes).values.sum() == 2
    assert "“emu”" in notes[0]
    with pytest.raises(UsageError, match="no label in common"):
        as_queries(read_matrix(save("q.csv", ",q\nCAT,1\nDOG,1\nANT,0\nBEE,0\n")), corpus, [])
    with pytest.raises(UsageError, match="lacks these terms of the matrix: “bee”"):
        certify(corpus, {"u": read_matrix_dense(save("u.csv", U[:3, :2], TERMS, "ab")), "s": S[:2]})


def read_matrix_dense(path):
    return read_factors([path, path], lambda _: None)["u"]


def test_factors_in_any_order_and_a_series_with_its_header(save, corpus):
    def judged(v):
        paths = [save("u.csv", U[::-1, :2], TERMS[::-1], "ab"), save("s.csv", f"0\n{S[0]}\n{S[1]}\n")]
        return certify(corpus, read_factors([*paths, save("v.csv", v[::-1], DOCUMENTS[::-1], "ab")], lambda _: None))

    assert judged(VT[:2].T).verdict == "exact"
    assert judged(VT[:2].T * [[1], [0], [1]]).cause == "the vector of document “y” is zero"


def test_a_gensim_corpus_whose_last_terms_are_unused(save):
    def written(name, matrix):
        entries = [f"{j + 1} {i + 1} {matrix[i, j]}" for j, i in zip(*np.nonzero(matrix.T), strict=True)]
        size = f"{matrix.shape[1]} {len(matrix)} {len(entries)}".ljust(50)
        text = "\n".join(["%%MatrixMarket matrix coordinate real general", size, *entries])
        return read_matrix(save(name, text), rows="documents")

    found = certify(
        written("a.mm", A), (np.vstack([U[:, :2], np.zeros((2, 2))]), S[:2]), queries=written("q.mm", A[:2])
    )
    assert (found.verdict, found.shape, found.rankings.queries, "unused" in found.notes[0]) == (
        "exact",
        (6, 3),
        3,
        True,
    )


def test_labels_may_be_stated_for_one_file(cli, save):
    save("a.csv", "term,2024,2023\na,3,0\nb,0,2\n"), save("q.csv", "1\n0\n")
    done = cli("exact", "a.csv", "--labels", "a.csv=both", "--queries", "q.csv", "--rank", 2, "--digits", 3)
    assert "document “2024”: 1.000" in done.stdout
    assert json.loads(cli("exact", "a.csv", "--labels", "both", "--json").stdout)["shape"] == [2, 2]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
@pytest.mark.parametrize("layout", ["wide", "numbered", "long"])
def test_workbooks_and_parquet(tmp_path, suffix, layout):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(A, TERMS, ["2024", "1999", "2001"] if layout == "numbered" else DOCUMENTS)
    if layout == "long":
        frame = frame.stack().rename_axis(["term", "document"]).rename("count").reset_index()
    (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(tmp_path / f"a.{suffix}")
    table = read_matrix(tmp_path / f"a.{suffix}")
    assert (table.values.toarray().tolist(), table.rows.labels) == (A.tolist(), TERMS)


def test_a_long_table_beside_an_index_without_labels(save):
    def long(terms, order):
        lines = [f"{terms[i]},{j},{A[i, j]}" for i in order for j in range(3)]
        return read_matrix(save("a.csv", "\n".join(["term,doc,count", *lines])))

    assert certify(long([0, 1, 3, 4], [3, 2, 1, 0]), (np.insert(U[:, :2], 2, 0, axis=0), S[:2])).verdict == "exact"
    with pytest.raises(UsageError, match="no order"):
        certify(long(TERMS, [3, 2, 1, 0]), (U[:, :2], S[:2], VT[:2]))


def test_parquet_keeps_ids_that_run_evenly_and_its_float32(tmp_path):
    pandas = pytest.importorskip("pandas")
    vectors = VT.T.astype(np.float32)
    pandas.DataFrame(vectors, pandas.RangeIndex(102, 99, -1), list("abc")).to_parquet(tmp_path / "v.parquet")
    table = read_matrix_dense(tmp_path / "v.parquet")
    assert (table.rows.labels, table.values.dtype) == (["102", "101", "100"], np.float32)
    assert np.array_equal(table.values, vectors)


@pytest.mark.parametrize("layout", ["term column", "two levels", "filtered", "categories", "no labels"])
def test_parquet_as_frames_come(tmp_path, layout):
    pandas = pytest.importorskip("pandas")
    wide = pandas.DataFrame(A, TERMS, DOCUMENTS)
    long = wide.stack().rename_axis(["term", "document"]).rename("count")
    frame = {
        "term column": wide.rename_axis("term").reset_index(),
        "two levels": long.to_frame(),
        "filtered": long.reset_index().query("count > 0 or document == 'y'"),
        "categories": long.reset_index().astype({"term": "category", "count": "Int64"}),
        "no labels": wide.reset_index(drop=True),
    }[layout]
    frame.to_parquet(tmp_path / "a.parquet")
    table = read_matrix(tmp_path / "a.parquet")
    assert table.values.toarray().tolist() == A.tolist()
    assert table.rows.labels == (None if layout == "no labels" else TERMS)


def test_a_workbook_that_declares_too_small_a_size(tmp_path):
    pandas = pytest.importorskip("pandas")
    pandas.DataFrame(A, TERMS, DOCUMENTS).to_excel(tmp_path / "whole.xlsx")
    with ZipFile(tmp_path / "whole.xlsx") as whole, ZipFile(tmp_path / "a.xlsx", "w") as stale:
        assert b'ref="A1:D5"' in whole.read("xl/worksheets/sheet1.xml")
        for name in whole.namelist():
            stale.writestr(name, whole.read(name).replace(b'ref="A1:D5"', b'ref="A1:C3"'))
    assert read_matrix(tmp_path / "a.xlsx").values.toarray().tolist() == A.tolist()
