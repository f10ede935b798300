"""Files from the real writers. They lie beside the checkout, in ../shared, and without them these tests skip."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import SHARED, load, refused, run

CORPUS = SHARED / "corpus"
pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no corpus in ../shared")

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


def table(name):
    if not CORPUS.is_dir():
        return []
    with (CORPUS / name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def listed(folder):
    return [row["file"] for row in table("MANIFEST.tsv") if row["file"].startswith(folder)]


@pytest.mark.parametrize("name", listed("matrix/"))
def test_a_matrix_reads_exactly(name):
    found, expected = load(CORPUS / name), np.load(CORPUS / f"{name}.expect.npy")
    assert np.array_equal(found, expected, equal_nan=True)
    assert ".mtx" in name or np.array_equal(np.signbit(found[found == 0]), np.signbit(expected[expected == 0]))


def comparable(line, name):
    """Doubles as numbers, and no column for NullWritable."""
    fields = line.split("\t")
    for index, kind in enumerate(Path(name).name.split("_")[:2]):
        if kind == "double":
            fields[index] = repr(float(fields[index]))
    return fields[1:] if "/null_" in name and len(fields) == 2 else fields[:1] if "_null_" in name else fields


@pytest.mark.parametrize("name", listed("records/"))
def test_records_read_exactly(name):
    expected = (CORPUS / name).with_suffix(".expect.tsv").read_text()
    found = run("bsp cat", CORPUS / name).stdout
    assert [comparable(line, name) for line in found.split("\n")[:-1]] == [
        comparable(line, name) for line in expected.split("\n")[:-1]
    ]


@pytest.mark.parametrize("case", table("bad/CASES.tsv"), ids=lambda case: case["file"])
def test_a_bad_file_is_refused(case):
    path = CORPUS / "bad" / case["file"]
    for command in [("bsp convert", path, "out.npy"), ("bsp-submit matmul -o out.npy -a", path, "-b", path)]:
        assert case["file"] in refused(*command, saying=CAUSES[case["cause"]]).stderr


def test_matmul_takes_sequence_files():
    a, b = (CORPUS / f"matrix/mul_{name}.seq" for name in "AB")
    run("bsp-submit matmul --peers 3 -o c.seq -a", a, "-b", b)
    assert np.array_equal(load("c.seq"), np.load(f"{a}.expect.npy") @ np.load(f"{b}.expect.npy"))
