"""A file as people save it gives the same numbers as a clean one, or a message that names the cause."""

import bz2
import gzip
import io
import re
import resource
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from lsi_audit import UsageError, audit
from lsi_audit.files.market import PIECE, _plain_lines
from lsi_audit.files.matrices import read_matrix

A = [[3, 0.5], [0, 2], [1, 0]]
BANNER = "%%MatrixMarket matrix "
MARKET = BANNER + "coordinate real general\n3 2 4\n1 1 3\n1 2 0.5\n2 2 2\n3 1 1\n"


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_matrix(tmp_path / name, **options).values.toarray().tolist()

    return read


def saved(save, *arguments, **arrays):
    stream = io.BytesIO()
    save(stream, *arguments, **arrays)
    return stream.getvalue()


SAME = {
    "plain.csv": "3,0.5\n0,2\n1,0",
    "pandas.csv": ",d1,d2\na,3,0.5\nb,0,2\nc,1,0\n",
    "pandas-numbered.csv": ",0,1\n0,3,0.5\n1,0,2\n2,1,0\n",
    "r.csv": '"","V1","V2"\n"1",3,0.5\n"2",0,2\n"3",1,0\n',
    "r-csv2.csv": '"";"V1";"V2"\n"a";3;0,5\n"b";0;2\n"c";1;0\n',
    "r-table.txt": '"d 1" "d 2"\n"a, b" 3 0.5\n"b" 0 2\n"c; d" 1 0\n',
    "header.tsv": "d1\td2\n3\t0.5\n0\t2\n1\t0\n",
    "terms.csv": "a,3,0.5\nnull,0,2\nc,1,0\n",
    "numeric-terms.csv": "term,d1,d2\n1990,3,0.5\nb,0,2\nc,1,0\n",
    "excel.csv": '\ufeffterm,d1,d2,,\r\n\r\na,3,"0,5",,\r\nb,0,2,,\r\n,,,,\r\nc,1,0,,\r\n',
    "savetxt.txt": "# counts\n3.0e+00 5.0e-01\n0.0e+00   2.0e+00\n 1.0e+00 0.0e+00\n",
    "a.csv.gz": gzip.compress(b"3,0.5\n0,2\n1,0"),
    "r-numeric-names.txt": '"2020" "2019"\n"7" 3 0.5\n"3" 0 2\n"5" 1 0\n',
    "r-unquoted-names.txt": "2020 2019\na 3 0.5\nb 0 2\nc 1 0\n",
    "r-no-row-names.csv": '"2020","2019"\n3,0.5\n0,2\n1,0\n',
    "falling.csv": ",9,4\n812,3,0.5\n407,0,2\n951,1,0\n",
    "hashes.csv": "# a note\n,d1,d2\n# a,3,0.5\n#B,0,2\n#c,1,0\n",
    "semicolon-term.csv": ",d1,d2\na,3,0.5\nb,0,2\nc;d,1,0\n",
    "long-with-notes.csv": "term,doc,n,note\na,1,3,x\nb,2,2,\nc,1,1,y\na,2,0.5,z\n",
    "hash.txt": "# 3 0.5\n#b 0 2\nc 1 0\n",
    "wrapped.csv": 'term,"first\ndocument",d2\na,3,0.5\nb,0,2\nc,1,0\n',
    "long.csv": "term,document,count\na,1,3\nb,2,2\nc,1,1\na,2,0.5\n",
    "tidytext.csv": '"","document","word","n"\n"1","x","a",3\n"2","y","a",0.5\n"3","y","b",2\n"4","x","c",1\n',
    "long-unnamed.tsv": "a\tx\t3\na\ty\t0.5\nb\ty\t2\nc\tx\t1\n",
    "a.mm.bz2": bz2.compress(MARKET.encode()),
    "a.mtx": MARKET,
    "windows.mtx": "\ufeff" + MARKET.replace("\n", "\r\n\r\n"),
    "duplicates.mm": MARKET.replace("3 2 4\n1 1 3", "% note\n3 2 5\n1 1 1\n1 1 2"),
    "array.mtx": BANNER + "array real general\n3 2\n3\n0\n1\n0.5\n2\n0\n",
    "a.mtx.gz": gzip.compress(MARKET.encode()),
    "a.npy": saved(np.save, A),
    "dense.npz": saved(np.savez, counts=A),
    "sparse.npz": saved(sparse.save_npz, sparse.csc_array(A)),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_numbers(read, name):
    assert read(name, SAME[name]) == A


@pytest.mark.parametrize("layout", [np.array, sparse.coo_array])
@pytest.mark.parametrize(
    ("symmetry", "matrix"),
    [("symmetric", [[1, 2, 4], [2, 0, 5], [4, 5, 3]]), ("skew-symmetric", [[0, -1, -2], [1, 0, -3], [2, 3, 0]])],
)
def test_symmetric_files_as_scipy_writes_them(read, layout, symmetry, matrix):
    assert read("a.mtx", saved(scipy.io.mmwrite, layout(matrix), symmetry=symmetry)) == matrix


def test_patterns_rows_and_labels(read):
    assert read("a.mtx", BANNER + "coordinate pattern general\n1 2 1\n1 2\n", rows="documents") == [[0], [1]]
    assert read("a.csv", "0,1\n5,3\n", labels="none") == [[0, 1], [5, 3]]
    assert read("a.csv", "0,1\n5,3\n", labels="columns") == [[5, 3]]
    assert read("a.csv", "1,2,3\n4,5,6\n") == [[1, 2, 3], [4, 5, 6]]


TRIPLES = [[i, j, 1 + i * j % 3] for j in range(1, 6) for i in (4, 1, 3, 2) if i != j]
REFUSED = {
    "title.csv": ("Counts\n,d1,d2\na,3,1\n", "title"),
    "padded-title.csv": ("Counts,,\n,d1,d2\na,3,1\nb,1,1\n", "title"),
    "totals.csv": (",d1,d2\na,3,1\nb,0,1\nTotal,3,2\n", "sums of the others"),
    "cut.csv": ("3,1,1\n0,2,1\n1,0", "cut off"),
    "missing.csv": ("3,1\n0,\n1,0\n", "line 2, column 2"),
    "missing-first.csv": (",1\n5,2\n1,0\n", "--labels"),
    "na.csv": ("NA,1\nNA,2\n", "line 1, column 1"),
    "stray.csv": ("3,x,1\n0,2,1\n", "line 1, column 2"),
    "numbered-header.csv": ("0,1,2\n3,1,1\n", "--labels"),
    "years.csv": ("term,2001,2002\na,3,1\nb,0,1\n", "--labels"),
    "ids.csv": ("id,d1,d2\n1,3,1\n2,0,1\n", "--labels"),
    "falling-years.csv": ("term,2024,2023\na,3,1\nb,0,1\n", "--labels"),
    "any-corner.csv": ("mot,17,4,9,12\na,3,1,1,0\nb,0,1,0,0\n", "--labels"),
    "repeated-years.csv": ("mot,2020,2020,1999\na,3,1,1\nb,0,1,0\n", "--labels"),
    "shuffled-ids.csv": ("doc_id,a,b,c\n8,3,1,0\n4,0,1,0\n9,1,1,1\n", "--labels"),
    "bare-ids.csv": ("812,3,1,0\n407,0,1,0\n951,1,1,1\n", "--labels"),
    "last-ids.csv": ("a,b,c,doc_id\n3,1,0,8\n0,1,0,4\n1,1,1,9\n", "holds ids"),
    "triplets.csv": ("1,1,3\n1,2,1\n2,2,2\n3,1,1\n", "--labels long"),
    "savetxt-triples.txt": (saved(np.savetxt, TRIPLES), "--labels long"),
    "repeated-pair.txt": (saved(np.savetxt, [*TRIPLES, TRIPLES[3]], fmt="%d"), "--labels long"),
    "triples-on-their-side.txt": (saved(np.savetxt, np.transpose(TRIPLES)), "--labels long"),
    "fractional-index.mtx": (MARKET.replace("1 1 3", "1.7 1 3"), "malformed"),
    "long-other-names.csv": ("mot,texte,fois\na,1,3\na,2,1\nb,2,2\n", "--labels long"),
    "long-total.csv": (SAME["long.csv"] + "Total,1,6.5\n", "sum of the others"),
    "long-na.csv": ("term,doc,n\n" + "".join(f"a,{j},1\n" for j in [1, 2, 3, 4, "NA"]), "among numbers"),
    "long-case.csv": ("term,doc,n\n" + "".join(f"{t},1,1\n" for t in "abcdA"), "only in case"),
    "two-counts.csv": ("term,doc,n,tf_idf\n1,1,3,0.5\n1,2,1,0.1\n", "keep a term, a document and a count"),
    "stacked.csv": (
        ",level_0,level_1,0\n" + "".join(f"{i},{i // 2},{i % 2},{i % 3}\n" for i in range(6)),
        "--labels long",
    ),
    "repeated-id.csv": ("doc_id,a,b,c\n7,3,1,0\n7,0,1,0\n3,1,1,1\n", "--labels"),
    "large-last.csv": ("a,b,c,nr\n" + "".join(f"1,0,{i % 2},{1001 + i}\n" for i in range(5)), "last column"),
    "more.mtx": (MARKET + "3 2 1\n", "holds more"),
    "grouped.csv": ("1.234;5\n6;7\n", "grouped digits"),
    "grouped-commas.csv": ('"1,234",5\n6,7\n', "grouped digits"),
    "mixed.tsv": ("1,5\t2.5\n", "mixes"),
    "spaces-and-commas.txt": ("1,5 2,5\n3,5 4,5\n", "decimal mark"),
    "utf16.csv": ("1,2\n".encode("utf-16"), "UTF-8"),
    "empty.csv": ("\n", "empty"),
    "comma.mtx": (MARKET.replace("0.5", "0,5"), "decimal comma"),
    "cut.mtx": (MARKET[:-6], "cut off"),
    "nan.mtx": (MARKET.replace("0.5", "nan"), "NaN"),
    "from-zero.mtx": (MARKET.replace("1 1 3", "0 1 3"), "count from 1"),
    "both-sides.mtx": (BANNER + "coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "both sides"),
    "complex.mtx": (BANNER + "coordinate complex general\n1 1 1\n1 1 1 1\n", "complex"),
    "cut.mtx.gz": (gzip.compress(MARKET.encode())[:-12], "ended before"),
    "cut.npy": (SAME["a.npy"][:-8], "cut off"),
    "cut.npz": (SAME["sparse.npz"][:-30], "zip"),
    "objects.npy": (saved(np.save, np.array([[None]])), "pickled"),
    "two.npz": (saved(np.savez, a=A, b=A), "one matrix"),
    "stray.npz": (saved(np.savez, format="csr", shape=[1, 1], data=[1], indices=[7], indptr=[0, 1]), "must be < 1"),
    "model.pkl": (b"", "never read"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_message_that_names_the_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(UsageError, match=f"{name}.*{cause}"):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("entries.mtx", BANNER + "coordinate real general\n9 9 5000000000\n"),
        ("fewer.mtx", BANNER + "coordinate real general\n90000 90000 900000000\n1 1 1\n"),
        ("rows.mtx", BANNER + "coordinate real general\n5000000000 9 1\n1 1 1\n"),
        ("array.mtx", BANNER + "array real general\n90000 90000\n"),
        ("header.npy", SAME["a.npy"].replace(b"(3, 2), }         ", b"(90000, 90000), } ").decode("latin-1")),
    ],
)
def test_a_boastful_header_is_refused_under_a_memory_cap(cli, tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode("latin-1"))
    done = cli("certify", name, "index.npz", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31,) * 2))
    assert (done.returncode, "declares" in done.stderr) == (2, True)


@pytest.mark.parametrize("unit", [b"0,", b"0,0,0,0\n", b"0\n"])
def test_a_small_file_that_unpacks_to_a_huge_table_is_refused_under_a_memory_cap(cli, tmp_path, unit):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(unit * (10**6 // len(unit))) * 450)
    done = cli("exact", "a.csv.gz", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31,) * 2))
    assert (done.returncode, "over the limit" in done.stderr) == (2, True)


def test_an_option_settles_what_is_in_doubt(read):
    assert read("a.csv", "term,2024,2023\na,3,0.5\nb,0,2\nc,1,0\n", labels="both") == A
    assert read("a.csv", "1,1,3\n1,2,0.5\n2,2,2\n3,1,1\n", labels="long") == A
    assert read("a.csv", SAME["long.csv"], rows="documents") == A
    assert read("a.txt", saved(np.savetxt, [[2, 2, 2], [1, 1, 3], [1, 2, 0.5], [3, 1, 1]]), labels="long") == A


@settings(max_examples=1500)
@given(st.lists(st.sampled_from([*"1122  ..e-+,E\nx"]), max_size=9), st.sampled_from(["", "1 ", "1 2 "]), st.booleans())
def test_the_quick_reading_of_matrix_market_takes_no_line_that_is_not_plain(characters, start, is_last):
    line = start + "".join(characters)
    lines = f"2 1 0.5\n{line}" if is_last else f"{line}\n2 1 0.5"
    plain = r"\d+ [-+]?\d+ [-+]?\d+(\.\d+)?([eE][-+]?\d+)?"
    is_plain = all(re.fullmatch(f"[-+]?{plain}", one) for one in lines.split("\n"))
    for piece in (1, 3, PIECE):
        with patch("lsi_audit.files.market.PIECE", piece):
            assert _plain_lines(f"\n{lines}\n".encode()) == (lines.count("\n") + 1 if is_plain else 0)


@pytest.mark.parametrize(
    "number",
    ["-0.1", "+3", "1e-320", "1e-400", "007", "0.1234567890123456789012345", "12345678901234567890123", "2E+3"],
)
def test_matrix_market_numbers_are_pythons(tmp_path, number):
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 2 {number}\n2 1 1\n")
    assert read_matrix(tmp_path / "a.mtx").values.toarray().tolist() == [[0, float(number)], [1, 0]]


@pytest.mark.parametrize("path", ["corpus.mtx", Path("corpus.jsonl")])
def test_a_path_in_place_of_a_corpus_is_refused_in_python(path):
    with pytest.raises(UsageError, match="is a path"):
        audit("reference", matrix=path)
