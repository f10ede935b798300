import bz2
import gzip
import pickle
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
        ("1.5,2,-3,\n4,5.25,6,\n", "left out the empty column 4"),
        (",,1.5,2,-3\n,,4,5.25,6\n", "left out the empty columns 1, 2"),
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
        ("n,x,y,z\n##ing,1.5,2,-3\n# a remark\nb,4,5.25,6\n", "column 1 as labels"),
        ("#f00,1.5,2,-3\n#0f0,4,5.25,6\n", "column 1 as labels"),
        ("1.5,2,-3\n#7,8,9\n4,5.25,6\n", "skipped 1 comments that look like rows"),
        ("x,colour,y,z,kept\n1.5,tan,2,-3,True\n4,teal,5.25,6,False\n", "columns 2, 5 as labels"),
        (",,x,y,z\n2020,1,1.5,2,-3\n2020,2,4,5.25,6\n", "columns 1, 2 as labels"),
        (",0.1,0.2,0.7\n0,1.5,2,-3\n1,4,5.25,6\n", "as the header, and column 1 as labels"),
        ("\tx\ty\tz\nrun 7\t1.5\t2\t-3\nrun, 8\t4\t5.25\t6\n", "column 1 as labels"),
        ("2 3\nelk 1.5 2 -3\n# 4 5.25 6\n", 'line 1 ("2 3") as a title'),
        ("site,x,y,z\nnorth,1.5,2,-3\nTOTAL,4,5.25,6\n", 'the last row is labelled "TOTAL"'),
        ("Yield,,,\na,1.5,2,-3\nb,4,5.25,6\n", "as a title"),
        ('"x\n(cm)",y,z\n1.5,2,-3\n4,5.25,6\n', "as the header"),
        ("# Created by Octave\n# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 1.5 2 -3\n 4 5.25 6\n\n", ""),
        ("1 1:1.5 2:2 3:-3\n0 qid:4 1:4 2:5.25 3:6 # doc\n", "LIBSVM"),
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
        (" x y z\n7 1.5 2 -3\n3 4 5.25 6\n", "--label-column yes", PLAIN),
        (",0.1,0.2,0.7\n7,1.5,2,-3\n3,4,5.25,6\n", "--header-row yes", PLAIN),
        ("1.5,2,-3,tan\n4,5.25,6,teal\n", "--columns ^4", PLAIN),
        ("2 2\n1.5 2.5\n3.5 4.5\n", "--skip-lines 1", [[1.5, 2.5], [3.5, 4.5]]),
        ("1.5,2.5\n,\n3.5,4.5\n", "--empty-cells skip", [[1.5, 2.5], [3.5, 4.5]]),
        ("1.5 2.5\n \n3.5 4.5\n", "--empty-cells skip", [[1.5, 2.5], [3.5, 4.5]]),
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


@pytest.mark.parametrize(
    ("text", "flags", "printed"),
    [
        ("p,q\n7.0,0.5\n,\n1.5,2.5\n,\n", "", "7 0.5/nan nan/1.5 2.5/nan nan"),
        (",p,q\nfirst,,\nnext,1.5,2.5\n", "", "nan nan/1.5 2.5"),
        ('"NaN"\n1.5\n2.5\n', "", "nan/1.5/2.5"),
        ("token,p\n#a,0.5\n7,1.5\n#b,2.5\n", "", "0.5/1.5/2.5"),
        ("#a\t0.5\nnan\t1.5\n", "", "0.5/1.5"),
        ("p #1 #2\n0.5 1 2 #first\n1.5 3 4\n", "--columns #2", "2/4"),
        ("NULL,None\n1.5,2.5\n", "", "nan nan/1.5 2.5"),
        ("0.5,7,\n1.5,8,\n", "--empty-cells nan", "0.5 7 nan/1.5 8 nan"),
        ("0.5  7\n 1.5 8\n", "--empty-cells nan", "0.5 nan 7/nan 1.5 8"),
        (" 0.5 17.0\n11.5  8.0\n", "", "0.5 17/11.5 8"),
        ("1.25+100 -3.5-200\n1D2 4\n", "", "1.25e+100 -3.5e-200/100 4"),
        ("id,p,q,r\n7,1,2,3\n8,4,5,6\n", "--columns r,p", "3 1/6 4"),
        ("id,p,q,r\n7,1,2,3\n8,4,5,6\n", "--columns ^id,^3", "1 3/4 6"),
        ("7,1,2,3\n8,4,5,6\n", "--columns 3-", "2 3/5 6"),
        ("# name: S\n# type: sparse matrix\n# nnz: 2\n# rows: 2\n# columns: 3\n2 1 7\n1 3 -1\n", "", "0 0 -1/7 0 0"),
        ("# name: D\n# type: diagonal matrix\n# rows: 2\n# columns: 3\n7\n9\n", "", "7 0 0/0 9 0"),
        ("1\n-1 0:5 2:7\n", "", "0 0 0/5 0 7"),
    ],
)
def test_nothing_that_is_data_is_lost(text, flags, printed):
    Path("m.txt").write_text(text)
    assert "/".join(run(f"bsp cat m.txt {flags}").stdout.splitlines()) == printed


def test_a_flag_for_all_inputs_may_not_spoil_a_second():
    Path("a.csv").write_text("901,0.5,2\n902,1,3.5\n")
    Path("b.csv").write_text("2,4.5\n1.5,8\n")
    command = "bsp-submit matmul -a a.csv -b b.csv -o c.npy --quiet --label-column"
    last_line = run(command, "yes", status=2).stderr.splitlines()[-1]
    assert "b.csv: --label-column would change" in last_line
    assert "--label-column a.csv=VALUE" in last_line
    refused(command, "typo.csv=yes", saying="typo.csv=yes")
    for flags in ["./a.csv=yes", "yes --label-column b.csv=no"]:
        run(f"{command} {flags}")
        assert np.load("c.npy").tolist() == [[4, 18.25], [7.25, 32.5]]


def test_parts_come_in_natural_order_and_must_have_one_header():
    Path("parts").mkdir()
    for number in range(12):
        Path(f"parts/day_{number}.csv").write_text(f"p,q\n{number},0.5\n")
    assert load("parts")[:, 0].tolist() == list(range(12))
    Path("parts/day_7.csv").write_text("q,p\n0.5,7\n")
    refused("bsp cat parts", saying='day_7.csv: has the columns "q,p", and parts/day_0.csv has "p,q"')


def test_a_gap_among_parts_needs_the_mark_of_success():
    Path("job").mkdir()
    for number in [0, 3]:
        Path(f"job/part-0000{number}.csv").write_text(f"{number}.5\n")
    refused("bsp cat job", saying="part 1 is missing")
    Path("job/_SUCCESS").touch()
    assert load("job").tolist() == [[0.5], [3.5]]


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"PAR1\x15\x04\x15", "Parquet"),
        (b"\x89HDF\r\n\x1a\n\0", "HDF5"),
        (pickle.dumps([1.5]), "pickle"),
        (bz2.compress(b"1,2\n"), "bzip2"),
        (b"\x40\0\0\0\0\0\0\0{", "safetensors"),
        (b"\x07\0\0\0", "binary data"),
    ],
)
def test_a_format_that_cannot_be_read_is_named(start, name):
    Path("data").write_bytes(start)
    refused("bsp cat data", saying=name)


def test_only_the_extension_tells_a_comma_after_a_label_from_a_decimal_comma():
    assert cat("a 1,5\nb 2,5\n")[0] == [[5], [5]]
    Path("m.csv").rename("m.txt")
    refused("bsp cat m.txt", saying="--separator , or --decimal ,")
    assert run("bsp cat m.txt --decimal ,").stdout == "1.5\n2.5\n"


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


@pytest.mark.parametrize("text", ["w,x\na,1.5\n#b,?\nc,2.5\n", "w,x\n#b,?\na,1.5\nc,2.5\n"])
def test_a_row_with_a_hash_label_and_an_unknown_mark_is_not_dropped(text):
    Path("m.csv").write_text(text)
    refused("bsp cat m.csv", saying="may be a comment or a row with a missing value")
    for advised, values in [
        (text.replace("?", "NA"), ["1.5", "2.5", "nan"]),
        (text.replace("#", "# "), ["1.5", "2.5"]),
    ]:
        Path("m.csv").write_text(advised)
        assert sorted(run("bsp cat m.csv").stdout.split()) == values


def test_the_read_mode_holds_for_gzipped_text():
    Path("m.csv.gz").write_bytes(gzip.compress(b"1.5,2\n" * 4_000_000, 1))
    assert "4000000 x 2" in run("bsp info m.csv.gz --read-mode read").stdout
    refused("bsp info m.csv.gz --read-mode read --memory 16M", saying="for its unpacked text")
    run("bsp info m.csv.gz --read-mode mmap --memory 16M")


BANNER = "%%MatrixMarket matrix "


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.csv", "1,2\n3,4,5\n6,7,8\n", "line 2 has 3 fields, and line 1 has 2"),
        ("m.csv", "1,2,3\n" * 200_000 + "4,x,6\n", 'line 200001, field 2: "x" is not a number'),
        ("m.csv", "1," * 100_000 + "1\n" + "2\n" * 100_000, "line 2 has 1 fields"),
        ("m.csv", "a,1,2\nb,3,4\nc,5", "line 3 has 2 fields, and line 1 has 3"),
        ("m.csv", "a,b\n", "holds no rows of numbers"),
        ("m.txt", "New York 1.5 2\nRome 3 4\nOslo 5 6\n", "line 1"),
        ("m.txt", "0.5  7\n 1.5 8\n", "--empty-cells nan or skip"),
        ("m.csv", "?,?\n1,2\n3,4\n", '"?" is not a number'),
        ("m.csv", "p,q\n" + "1,n.d.\n" * 300 + "2,7\n", "--columns ^2"),
        ("m.csv", ',p\na,1\n"b\nc",2\nd,3\n', "line 3 ends inside quotes"),
        ("m.txt", "# name: P\n# type: matrix\n# rows: 1\n1\n\n# name: Q\n2\n", '"P" and "Q"'),
        ("m.txt", "# name: Z\n# type: complex matrix\n# rows: 1\n(1,2)\n", "complex matrix"),
        ("m.txt", "1 1:2\n1 3:1 2:1\n", "LIBSVM, but line 2"),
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
