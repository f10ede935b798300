"""Files that Hadoop, NumPy, SciPy and other programs have written."""

from pathlib import Path

import numpy as np
import pytest
from support import CORPORA, corpus_table, load, refused, run

CAUSES = {
    "complex": "complex numbers",
    "corrupt": "corrupt",
    "duplicate-key": "comes twice",
    "truncated": "cut short",
    "unknown-version": "version 7",
    "index-range": "lies outside rows",
    "missing-key": "key 4 is missing",
    "negative-key": "key -1 is negative",
    "object": "Python objects",
    "ragged": ", and ",
    "not-a-matrix": "not a matrix",
    "unknown-codec": "MysteryCodec",
    "unknown-class": "MysteryWritable",
    "not-a-number": 'line 3, field 2: "abc" is not a number',
}


def listed(kind):
    rows = [row for row in corpus_table("MANIFEST.tsv") if row["file"].startswith(kind)]
    return [pytest.param(row["folder"] / row["file"], id=row["file"]) for row in rows]


def expected_matrix(path):
    own = Path(f"{path}.expect.npy")
    return np.load(own if own.exists() else path.parents[1] / "expect.npy")


@pytest.mark.parametrize("path", listed("matrix/"))
def test_a_matrix_reads_exactly(path):
    found, expected = load(path), expected_matrix(path)
    assert np.array_equal(found, expected, equal_nan=True)
    assert ".mtx" in path.name or np.array_equal(np.signbit(found[found == 0]), np.signbit(expected[expected == 0]))


def comparable(line, name):
    """Doubles as numbers, and no column for NullWritable."""
    fields = line.split("\t")
    for index, kind in enumerate(Path(name).name.split("_")[:2]):
        if kind == "double":
            fields[index] = repr(float(fields[index]))
    return fields[1:] if "/null_" in name and len(fields) == 2 else fields[:1] if "_null_" in name else fields


@pytest.mark.parametrize("path", listed("records/"))
def test_records_read_exactly(path):
    name = f"/{path.name}"
    expected = path.with_suffix(".expect.tsv").read_text()
    found = run("bsp cat", path).stdout
    assert [comparable(line, name) for line in found.split("\n")[:-1]] == [
        comparable(line, name) for line in expected.split("\n")[:-1]
    ]


@pytest.mark.parametrize("case", corpus_table("bad/CASES.tsv"), ids=lambda case: case["file"])
def test_a_bad_file_is_refused(case):
    path = case["folder"] / case["file"]
    for command in [("bsp convert", path, "out.npy"), ("bsp-submit matmul -o out.npy -a", path, "-b", path)]:
        assert case["file"] in refused(*command, saying=CAUSES[case["cause"]]).stderr


def test_matmul_takes_sequence_files():
    a, b = (CORPORA[0] / "matrix" / name for name in ["block_lz4.seq", "record_gzip.seq"])
    run("bsp-submit matmul --peers 3 --transpose-b -o c.seq -a", a, "-b", b)
    assert np.array_equal(load("c.seq"), expected_matrix(a) @ expected_matrix(b).T)
