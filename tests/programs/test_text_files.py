import gzip
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from support import load, random_matrix, refused, run

PLAIN = [[1.5, 2, -3], [4, 5.25, 6]]


def cat(text, *flags):
    Path("m.csv").write_bytes(text.encode())
    result = run("bsp cat m.csv", *flags)
    return [[float(word) for word in line.split()] for line in result.stdout.splitlines()], result.stderr


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("1.5,2,-3\n4,5.25,6", ""),
        ("\ufeff1.5, +2, -3\r\n\r\n4 ,5.25,6\r\n", ""),
        ("1.5\t2\t-3\r4\t5.25\t6\r", ""),
        ("# weights\n  1.5   2  -3  # first\n  4  5.25   6\n", ""),
        ("1,5;2;-3\n4;5,25;6\n", ""),
        ("1,5 2 -3\n4 5,25 6\n", ""),
        ('"1,5",2,-3\n4,"5,25",6\n', ""),
        ('"1.5","2","-3"\n"4","5.25","6"\n', ""),
        ("1.5,2,-3,\n4,5.25,6,\n", ""),
        (",,1.5,2,-3\n,,4,5.25,6\n", ""),
        ("1.5,2,-3\n,,\n4,5.25,6\n", "skipped 1 rows"),
        ("x,y,z\n1.5,2,-3\n4,5.25,6\n", 'line 1 ("x,y,z") as the header'),
        ("Run 7\n\n1.5 2 -3\n4 5.25 6\n", 'line 1 ("Run 7") as a title'),
        ("Results;;\nx;y;z\n1,5;2;-3\n4;5,25;6\n", 'as a title, and line 2 ("x;y;z") as the header'),
        ("2024\nx,y,z\n1.5,2,-3\n4,5.25,6\n", "as a title"),
        (",0,1,2\n0,1.5,2,-3\n1,4,5.25,6\n", "as the header, and column 1 as labels"),
        ('name,x,y,z\n"a, ""b""",1.5,2,-3\nc d,4,5.25,6\n', "column 1 as labels"),
        ('"V1" "V2" "V3"\n"1" 1.5 2 -3\n"2" 4 5.25 6\n', "as the header, and column 1 as labels"),
        ("a,1.5,2,-3\nb,4,5.25,6\n", "took column 1 as labels"),
        ('"400","450","7"\n1.5,2,-3\n4,5.25,6\n', "as the header"),
        ("n,x,y,z\na,1.5,2,-3\n#2,7,8,9\nb,4,5.25,6\n", "skipped 1 rows that start with #"),
        ("1.500;2.000;-3.000\n4.000;5.250;6.000\n", ""),
    ],
)
def test_a_table_as_people_save_it(text, note):
    values, notes = cat(text)
    assert values == PLAIN
    assert note in notes if note else notes == ""


def test_missing_values_are_nan():
    values, notes = cat("1,,3\nNA,5,#N/A\n")
    assert np.array_equal(values, [[1, np.nan, 3], [np.nan, 5, np.nan]], equal_nan=True)
    assert "1 empty cells as NaN" in notes


@pytest.mark.parametrize(
    ("text", "flags", "values"),
    [
        ("0,1,2\n1.5,2,-3\n4,5.25,6\n", "--header-row yes", PLAIN),
        ("id,2020,2021,2022\na,1.5,2,-3\nb,4,5.25,6\n", "--header-row yes", PLAIN),
        ("x,7,z\n1.5,2,-3\n4,5.25,6\n", "", PLAIN),
        ("x,7,8\n1.5,2,-3\n4,5.25,6\n", "--header-row yes", PLAIN),
        ("x y z\n1 1.5 2 -3\n2 4 5.25 6\n", "--label-column yes", PLAIN),
        ("1,05\n2,5\n", "--decimal ,", [[1.05], [2.5]]),
        ("1,5\n2\n", "--decimal ,", [[1.5], [2]]),
        ("1,234\t5\n6\t7\n", "--decimal .", [[1234, 5], [6, 7]]),
        ("1.234,5;2\n3;4\n", "--decimal ,", [[1234.5, 2], [3, 4]]),
        ("1.234;2,5\n3;4\n", "--decimal ,", [[1234, 2.5], [3, 4]]),
        ("1.234;987\n12.500;3\n", "--decimal ,", [[1234, 987], [12500, 3]]),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it(text, flags, values):
    assert cat(text, *flags.split())[0] == values
    if flags:
        refused("bsp cat m.csv", saying=flags.split()[0])


def test_two_columns_of_whole_numbers_are_read_with_a_note():
    values, notes = cat("1,2\n3,4\n")
    assert values == [[1, 2], [3, 4]]
    assert "--decimal ," in notes


@pytest.mark.parametrize("text", ["2019,2020,2021\n1.5,2.5,3.5\n", "country,2000,2005\nA,1.5,2.5\n"])
def test_a_first_row_that_may_name_the_columns_draws_a_note(text):
    assert "--header-row yes" in cat(text)[1]


def test_parts_past_the_soft_limit_on_descriptors_and_one_that_is_only_a_header():
    Path("parts").mkdir()
    for part in range(100):
        Path(f"parts/part-{part:05}.csv.gz").write_bytes(gzip.compress(b"x,y\n" + b"1.5,2\n" * (part > 0)))
    assert run("prlimit --nofile=64: bsp cat parts").stdout.split() == ["1.5", "2"] * 99


BANNER = "%%MatrixMarket matrix "


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.csv", "1,2\n3,4,5\n6,7,8\n", "line 2 has 3 fields, and line 1 has 2"),
        ("m.csv", "1,2,3\n" * 200_000 + "4,x,6\n", 'line 200001, field 2: "x" is not a number'),
        ("m.csv", "1," * 100_000 + "1\n" + "2\n" * 100_000, "line 2 has 1 fields"),
        ("m.csv", "a,1,2\nb,3,4\nc,5", "line 3 has 2 fields, and line 1 has 3"),
        ("m.csv", "a,b\n", "holds no rows of numbers"),
        ("m.mtx", "1 2\n", "does not start like a .mtx file"),
        ("m.mtx", BANNER + "array real general\n1000000 1000000\n1\n", "is cut short"),
        ("m.mtx", BANNER + "coordinate real general\n9000000 9000000 1\n1 1 1\n", "no room to decode"),
        ("m.mtx", BANNER + "coordinate real general\n2 2 1\n1 0 1\n", "line 3: column 0 lies outside"),
        ("m.mtx", BANNER + "coordinate real symmetric\n2 3 0\n", "must be square"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_text_is_refused(name, text, cause):
    Path(name).write_text(text)
    refused("bsp convert", name, "out.npy", saying=cause)


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("stored", [np.asarray, scipy.sparse.coo_array])
def test_matrix_market_as_scipy_writes_it(symmetry, stored):
    matrix = random_matrix(500, 500)
    matrix = {"general": matrix[:, :300], "symmetric": matrix + matrix.T, "skew-symmetric": matrix - matrix.T}[symmetry]
    scipy.io.mmwrite("m.mtx", stored(matrix), symmetry=symmetry)
    Path("m.mtx.gz").write_bytes(gzip.compress(Path("m.mtx").read_bytes(), 1))
    assert np.array_equal(load("m.mtx"), matrix)
    assert np.array_equal(load("m.mtx.gz"), matrix)


def test_others_read_what_is_written():
    matrix = random_matrix(700, 201)
    matrix[0, :5] = [-0.0, np.inf, 5e-324, 1e22, 3]
    np.save("m.npy", matrix)
    for name in ["m.mtx", "m.csv", "m.txt"]:
        run("bsp convert m.npy", name)
    assert np.array_equal(scipy.io.mmread("m.mtx"), matrix)
    assert np.loadtxt("m.csv", delimiter=",").tobytes() == np.loadtxt("m.txt").tobytes() == matrix.tobytes()


def test_bad_gzip_is_refused():
    Path("cut.csv.gz").write_bytes(gzip.compress(b"1,2,3\n" * 9)[:-5])
    refused("bsp info cut.csv.gz", saying="cut short")
    Path("zeros.csv.gz").write_bytes(gzip.compress(bytes(1 << 24)) * 1000)
    refused("bsp info zeros.csv.gz", saying="not UTF-8 text")
