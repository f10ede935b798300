"""What is particular to Parquet: its columns, nulls, encodings, parts and edge lists."""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from containers import columns_of, list_column, save_parquet_parts
from support import assert_same, load, load_as_stored, needs_plugin, random_matrix, refused, run

needs_plugin("parquet")


def save(columns, path="t.parquet", **options):
    pq.write_table(pa.table(columns), path, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"compression": codec} for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
    ] + [
        {"data_page_version": "2.0", "data_page_size": 500, "row_group_size": 700},
        {"use_dictionary": False, "use_byte_stream_split": True},
        {"dictionary_pagesize_limit": 1000, "write_page_index": True, "use_compliant_nested_type": False},
    ],
    ids=str,
)  # fmt: skip
def test_any_codec_and_encoding(options):
    x = random_matrix(3000, 37)
    pq.write_table(columns_of(x), "columns.parquet", **options)
    save({"id": range(len(x)), "v": list_column(x)}, **options)
    assert_same(load("columns.parquet"), x)
    assert_same(load("t.parquet"), x)


def test_one_large_row_group_is_decoded_in_pieces():
    tall = np.arange(2_200_003 * 2, dtype=np.int32).reshape(-1, 2)
    pq.write_table(columns_of(tall), "tall.parquet", row_group_size=len(tall))
    assert_same(load_as_stored("tall.parquet"), tall)
    x = np.arange(35_001 * 1001.0).reshape(-1, 1001)
    save({"v": list_column(x)}, compression="none", use_dictionary=False)
    assert_same(load("t.parquet"), x)
    # The two rows lie on both sides of the cut between the pieces, and the total is right.
    offsets = np.arange(len(x) + 1, dtype=np.int32) * 1001
    offsets[17_501] += 1
    save({"v": pa.ListArray.from_arrays(offsets, x.ravel())}, compression="none", use_dictionary=False)
    assert "row 17500 has 1002 values" in run("bsp info t.parquet", status=2).stderr


def test_columns_are_chosen_as_in_text():
    frame = pd.DataFrame({"name": ["a", "b"], "x": [1.5, 2.5], "n": [3, 4], "flag": [True, False]}, index=[7, 3])
    frame["day"] = datetime.date(2020, 1, 1)
    frame.to_parquet("t.parquet")
    assert 'left out "name" (text or bytes), "day" (dates or times)' in run("bsp cat t.parquet").stderr
    for flags, columns in [
        ([], ["x", "n", "flag"]),
        (["--columns=n,x"], ["n", "x"]),
        (["--columns=^n"], ["x", "flag"]),
    ]:
        assert_same(load_as_stored("t.parquet", *flags), frame[columns].to_numpy(float))
    assert_same(load_as_stored("t.parquet", "--columns=3-4"), frame[["n", "flag"]].to_numpy(np.int64))
    assert_same(load_as_stored("t.parquet:n"), frame[["n"]].to_numpy())
    refused("bsp cat t.parquet --columns x,name", saying='"name" holds text')
    refused("bsp cat t.parquet:day", saying="dates or times")
    refused("bsp cat t.parquet --columns X", saying='there is no column "X"')


def test_one_file_gives_both_sides_of_a_fit():
    x = random_matrix(40, 3)
    pq.write_table(columns_of(x).append_column("y", [x @ [1, 2, 3]]), "t.parquet")
    run("bsp-submit lstsq -a t.parquet -b t.parquet:y --columns t.parquet=^y -o fit.npy --peers 2")
    np.testing.assert_allclose(np.load("fit.npy"), [1, 2, 3])


@pytest.mark.parametrize("as_integers", [False, True])
def test_decimals_are_numbers(as_integers):
    values = ["-1234.56", "0.10", "0.07"]
    types = {"short": pa.decimal128(7, 2), "long": pa.decimal128(15, 4), "wide": pa.decimal128(38, 10)}
    save(
        {name: pa.array(map(Decimal, values), kind) for name, kind in types.items()},
        store_decimal_as_integer=as_integers,
    )
    assert_same(load("t.parquet"), np.array([[float(value)] * 3 for value in values]))


def test_an_integer_is_not_rounded_in_silence():
    save({"id": [2**53 + 1], "x": [0.5]})
    assert 'the integer 9007199254740993 in the column "id" is rounded' in run("bsp cat t.parquet").stderr
    save({"a": pa.array([2**53 + 1], "int64"), "b": pa.array([2**32 - 1], "uint32")})
    assert_same(load_as_stored("t.parquet"), np.array([[2**53 + 1, 2**32 - 1]]))


@pytest.mark.parametrize(
    ("rows", "saying"),
    [
        ([[1.0, 2.0]] * 5 + [[1.0, None]], "has a null in row 5, at element 1"),
        ([[1.0, 2.0]] * 5 + [None], "has a null or an empty list in row 5"),
        ([[1.0]] * 4 + [[], [1.0]], "has a null or an empty list in row 4"),
        ([[1.0, 2.0]] * 4 + [[1.0], [1.0, 2.0, 3.0]], "ragged: row 4 has 1 values, and row 0 has 2"),
        ([[1.0, 2.0]] * 4 + [[1.0, 2.0, 3.0]] * 2, "ragged: row 4 has 3 values, and row 0 has 2"),
        ([[1.0], [1.0, 2.0, 3.0]], "ragged: row 1 has 3 values, and row 0 has 1"),
        ([[[1.0]]], "lists of lists"),
        ([1.0] * 5 + [None], "has a null in row 5; --empty-cells nan"),
    ],
)
def test_a_fault_is_refused_with_its_place(rows, saying):
    save({"v": rows}, row_group_size=2)
    refused("bsp convert t.parquet out.npy", saying=saying)
    refused("bsp-submit gram -i t.parquet -o out.npy --peers 2", saying=saying)


def test_nulls_are_nan_on_request():
    x = random_matrix(9000, 3).round()
    x[x > 0.5] = np.nan
    pd.DataFrame(x, columns=["a", "b", "c"]).astype({"b": "Int32", "c": "float32"}).to_parquet("t.parquet")
    assert_same(load_as_stored("t.parquet", "--empty-cells=nan"), x)


def test_a_damaged_page_is_refused_if_it_has_a_checksum():
    run("bsp generate t.parquet --rows 5000 --cols 2")
    damaged = bytearray(Path("t.parquet").read_bytes())
    damaged[20_000] ^= 1
    Path("t.parquet").write_bytes(damaged)
    refused("bsp convert t.parquet out.npy", saying="CRC")


def test_parts_may_be_empty_but_must_agree():
    x = random_matrix(3, 4)
    save_parquet_parts("parts", x)
    assert_same(load("parts:v"), x)
    save({"v": list_column(random_matrix(1, 5))}, "parts/part-00005.parquet")
    refused("bsp cat parts", saying="part-00005.parquet: has 5 columns")
    Path("tables").mkdir()
    save({"a": [1], "b": [2]}, "tables/1.parquet")
    save({"b": [2], "a": [1]}, "tables/2.parquet")
    refused("bsp cat tables", saying="has the columns")
    Path("tables/_delta_log").mkdir()
    refused("bsp cat tables", saying="is a Delta table")


SOURCES, TARGETS, WEIGHTS = [10, 10, 20], [20, 30, 30], [1.5, 9.0, 2.0]


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        ({"src": SOURCES, "dst": TARGETS, "weight": WEIGHTS}, ""),
        ({"cost": WEIGHTS, "label": list("abc"), "To": TARGETS, "year": [1, 2, 3], "From": SOURCES}, ""),
        ({"u": SOURCES, "v": TARGETS, "w": WEIGHTS}, ""),
        ({"w": WEIGHTS, "source": TARGETS, "target": SOURCES}, "--columns target,source,w"),
    ],
)
def test_edges_are_found_by_their_names_or_their_order(columns, flags):
    Path("edges").mkdir()
    save(columns, "edges/all.parquet", row_group_size=2)
    for path in ["edges", "edges/all.parquet"]:
        run(f"bsp-submit sssp --edges {path} --source 10 -o d.txt --peers 2 {flags}")
        assert np.loadtxt("d.txt").tolist() == [[10, 0], [20, 1.5], [30, 3.5]]


@pytest.mark.parametrize(
    "columns",
    [
        {"kind": list("abc"), "year": SOURCES, "count": TARGETS},
        {"weight": [1, 2, 3], "u": SOURCES, "v": TARGETS},
        {"id": [1, 2, 3], "src": SOURCES, "other": TARGETS},
        {"id": [1, 2, 3], "u": SOURCES, "v": TARGETS},
        {"src": SOURCES, "dst": TARGETS, "years": [[2019, 2020]] * 3},
    ],
)
def test_edges_are_not_guessed(columns):
    save(columns)
    result = run("bsp-submit wcc --edges t.parquet -o out.txt", status=2)
    assert "name the source, the target and any weight with --columns" in result.stderr


def test_numbers_beside_a_list_are_named_in_a_note():
    save({"x": [1.0], "y": [2.0], "tags": [[3, 4]]})
    assert 'took the lists in "tags", and left out "x, y"' in run("bsp cat t.parquet").stderr
    assert run("bsp cat t.parquet:tags").stderr == ""


def test_a_list_is_not_stacked_on_columns():
    Path("parts").mkdir()
    save({"v": [[1.0, 2.0]]}, "parts/0.parquet")
    save({"a": [1.0], "b": [2.0]}, "parts/1.parquet")
    refused("bsp cat parts", saying="the parts must agree")


@pytest.mark.parametrize("sources", [range(3), SOURCES])
def test_edges_are_not_guessed_beside_a_named_index(sources):
    frame = pd.DataFrame({"u": sources, "v": TARGETS, "n": [9, 9, 9]})
    frame.set_index("u").to_parquet("t.parquet")
    refusal = run("bsp-submit wcc --edges t.parquet -o out.txt", status=2).stderr
    assert "the header names no source and target; name the source, the target and any weight with --columns" in refusal
    frame.iloc[[2, 0, 1]].to_parquet("t.parquet")
    run("bsp-submit wcc --edges t.parquet -o out.txt")


def test_durations_periods_and_intervals_are_no_numbers():
    times = {"t": pd.to_timedelta([1, 2], unit="s"), "m": pd.period_range("2020-01", periods=2, freq="M")}
    pd.DataFrame({"x": [1.0, 2.0], "band": pd.interval_range(0, 2), **times}).to_parquet("t.parquet")
    assert load("t.parquet").tolist() == [[1], [2]]
    note = run("bsp cat t.parquet").stderr
    assert all(kind in note for kind in ["durations", "periods", "intervals"])


def test_large_ids_go_with_weights_apart():
    save({"src": [2**60 + 1], "dst": [2**60 + 2], "weight": [0.5]})
    job = f"bsp-submit sssp --edges t.parquet --source {2**60 + 1} -o d.txt"
    assert "--edge-weights" in run(job, status=2).stderr
    run(f"{job} --columns src,dst --edge-weights t.parquet:weight")
    assert Path("d.txt").read_text().split()[2:] == [str(2**60 + 2), "0.5"]


def test_a_column_does_not_replace_its_table():
    save({"a": [1.0], "b": [2.0]})
    refused("bsp convert t.parquet:a t.parquet", saying="would be lost")
