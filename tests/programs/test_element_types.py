"""Matrices in every element type, with NumPy and ml_dtypes as the oracle."""

import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import scipy.io
from support import load, random_matrix, refused, run
from test_files import decode_rows

TYPES = {"f64": "f8", "f32": "f4", "f16": "f2", "bf16": ml_dtypes.bfloat16}
TYPES |= {f"{sign}{8 * size}": f"{sign}{size}" for sign in "iu" for size in [1, 2, 4, 8]}
LARGE = 2**53 + 1


def extremes(name):
    """A 3 x 3 matrix, whose bytes are no multiple of eight in the narrow types."""
    limits = np.iinfo(TYPES[name]) if name[0] in "iu" else ml_dtypes.finfo(TYPES[name])
    return np.array([[limits.min, limits.max, 0], [1, 2, 3], [4, 5, 100]], TYPES[name])


@pytest.mark.parametrize("name", TYPES)
def test_every_type_passes_through_rows_and_npy_unchanged(name):
    matrix = extremes(name)
    np.save("m.npy", matrix)
    run("bsp convert m.npy m.rows --dtype auto")
    header, (block,) = decode_rows(Path("m.rows").read_bytes(), version=1 if name == "f64" else 2)
    assert header == (1, 3, 3, 3)
    assert block == matrix.tobytes() + bytes(-matrix.nbytes % 8)
    assert {f"type        {name}", "read        mapped in place"} <= set(run("bsp info m.rows").stdout.splitlines())
    run(f"bsp convert m.rows back.npy --dtype {name.upper()}")
    assert Path("back.npy").read_bytes() == Path("m.npy").read_bytes()
    run("bsp convert m.rows turned.npy --transpose --dtype auto")
    assert np.load("turned.npy").tobytes() == matrix.T.tobytes()


@pytest.mark.parametrize("name", ["f32", "f16", "bf16"])
def test_narrowing_rounds_to_the_nearest_even(name):
    halves = np.arange(65536, dtype=np.uint16).view(TYPES["bf16" if name == "bf16" else "f16"])
    with np.errstate(invalid="ignore"):
        exact = np.unique(halves.astype(np.float64))
    exact = exact[np.isfinite(exact)]
    ties = ((exact[1:] + exact[:-1]) / 2).astype(np.float32)
    values = np.concatenate([exact, ties, np.nextafter(ties, 1e38), np.nextafter(ties, -1e38), [np.inf, -0.0, 1e-300]])
    np.save("m.npy", values)
    run(f"bsp convert m.npy narrow.npy --dtype {name}")
    assert np.load("narrow.npy").tobytes() == values.astype(TYPES[name]).tobytes()


def test_a_double_is_rounded_to_a_half_only_once():
    np.save("m.npy", [1 + 2**-11 + 2**-40, np.nan])
    run("bsp convert m.npy half.npy --dtype f16")
    assert np.array_equal(np.load("half.npy")[:, 0], [1 + 2**-10, np.nan], equal_nan=True)


@pytest.mark.parametrize(
    ("value", "name"),
    [(1e39, "f32"), (65520, "f16"), (128, "i8"), (-1, "u64"), (0.5, "i32"), (np.nan, "i64"), (2.0**63, "i64")],
)
@pytest.mark.parametrize("output", ["out.rows", "out.csv"])
def test_a_value_that_does_not_fit_is_refused_with_its_place(value, name, output):
    np.save("m.npy", [[0, 0, 0], [0, 0, value]])
    result = refused(f"bsp convert m.npy {output} --dtype {name}", saying=f"which {name} cannot hold")
    assert "row 1, column 2 holds" in result.stderr


def test_large_integers_stay_exact_or_draw_a_note():
    ids = np.array([[2**60, 7], [-LARGE, 8]])
    np.save("ids.npy", ids)
    assert f"row 1, column 0 holds -{LARGE}, which f64 holds only rounded" in run("bsp convert ids.npy f.npy").stderr
    assert np.array_equal(np.load("f.npy"), ids.astype(float))
    for name in ["ids.csv", "ids.mtx"]:
        assert run(f"bsp convert ids.npy {name} --dtype auto").stderr == ""
        assert f'holds "-{LARGE}", an integer above 2^53' in run(f"bsp convert {name} f.npy").stderr
        refused(f"bsp convert {name} i.npy --dtype i64", saying="an integer above 2^53")
    assert np.array_equal(np.loadtxt("ids.csv", np.int64, delimiter=","), ids)
    assert np.array_equal(scipy.io.mmread("ids.mtx"), ids)
    assert run("bsp cat ids.npy").stdout == f"{2**60} 7\n-{LARGE} 8\n"
    np.save("exact.npy", ids[:1])
    assert run("bsp convert exact.npy f.npy").stderr == ""


@pytest.mark.parametrize(
    ("text", "is_noted"),
    [
        (f"0.5,1\n2,{LARGE}\n", True),
        (f'a;b\n0,5;"{LARGE}"\n', True),
        (f"0.5 {LARGE}.0\n", True),
        (f"%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 {LARGE}\n2 2 1234567890123456\n", True),
        (f"0.5,{2**53}\n{2**70},1e300\n9.007199254740993e15,-inf\n", False),
    ],
)
def test_text_notes_only_integers_that_lose_digits(text, is_noted):
    Path("m.dat").write_text(text)
    assert ("above 2^53" in run("bsp convert m.dat m.npy").stderr) == is_noted


def test_generate_rounds_the_doubles_of_its_seed():
    run("bsp generate doubles.npy --rows 300 --cols 999")
    run("bsp generate halves.rows --rows 300 --cols 999 --dtype f16")
    assert np.array_equal(load("halves.rows"), np.load("doubles.npy").astype("f2"))
    refused("bsp generate i.npy --size 2 --dtype u8", saying="give --values digits")
    run("bsp generate i.npy --size 2 --dtype u8 --values digits")
    assert np.load("i.npy").tobytes() == bytes([9, 4, 1, 9])


def test_a_directory_of_parts_keeps_their_type():
    Path("parts").mkdir()
    ids = np.arange(12).reshape(6, 2) + LARGE
    np.save("parts/0.npy", ids[:4])
    np.save("parts/1.npy", np.asfortranarray(ids[4:]).astype(">i8"))
    run("bsp convert parts all.npy --dtype auto")
    assert np.array_equal(np.load("all.npy"), ids)
    np.save("parts/2.npy", np.ones((1, 2), "f4"))
    assert "holds only rounded" in run("bsp convert parts all.npy --dtype auto").stderr
    assert np.load("all.npy").dtype == np.float64


def multiply(a, b, *flags):
    np.save("a.npy", a)
    np.save("b.npy", b)
    result = run("bsp-submit matmul -a a.npy -b b.npy -o c.npy", *flags)
    assert result.stdout.endswith("Verify PASSED!\n")
    return np.load("c.npy"), result.stderr


@pytest.mark.parametrize(
    ("left", "right"),
    [("f32", "f32"), ("f16", "f16"), ("bf16", "f32"), ("f32", "f64"), ("i16", "f16"), ("u8", "f32"), ("i32", "f32")],
)
def test_auto_follows_numpy_with_halves_as_floats(left, right):
    a, b = np.abs(9 * random_matrix(70, 300)).astype(TYPES[left]), random_matrix(300, 45, seed=1).astype(TYPES[right])
    c, messages = multiply(a, b, "--dtype", "auto", "--peers", 3)
    assert c.dtype == np.result_type(a.dtype, b.dtype, np.float32)
    assert "as bfloat16" in messages if left == "bf16" else messages == ""
    a, b = a.astype(float), b.astype(float)
    assert np.all(np.abs(c - a @ b) <= 300 * np.finfo(c.dtype).eps * (np.abs(a) @ np.abs(b)))


@pytest.mark.parametrize(
    ("flags", "dtype", "least", "most"),
    [
        ("", "f8", 0, 1e-12),
        ("--precision f32", "f8", 1e-6, 1e-3),
        ("--dtype f32", "f4", 5e-6, 1e-3),
        ("--dtype f32 --precision f64", "f4", 1e-7, 4e-6),
    ],
)
def test_float_inputs_give_doubles_unless_asked(flags, dtype, least, most):
    a, b = random_matrix(70, 300).astype("f4"), random_matrix(300, 45, seed=1).astype("f4")
    c, messages = multiply(a, b, *flags.split())
    assert c.dtype == dtype
    assert least <= np.abs(c - a.astype(float) @ b.astype(float)).max() <= most
    assert len(messages.splitlines()) == ("--dtype f32" in messages) == ("--dtype" not in flags)


@pytest.mark.parametrize("layout", ["fortran", "big-endian", "transposed", "unaligned"])
def test_any_layout_is_multiplied_in_place(layout):
    """The limit on the size of a file, which also binds shared memory, leaves no room for a decoded copy."""
    a, b = np.round(random_matrix(2500, 2100)).astype("f4"), np.round(random_matrix(2100, 40, seed=1)).astype("f4")
    stored = {"fortran": np.asfortranarray(a), "big-endian": a.astype(">f4"), "transposed": a.T.copy()}.get(layout, a)
    np.save("a.npy", stored)
    np.save("b.npy", b)
    if layout == "unaligned":
        data = Path("a.npy").read_bytes()
        Path("a.npy").write_bytes(data[:8] + struct.pack("<H", 117) + data[10:126] + data[127:])
    flags = ["--transpose-a"] if layout == "transposed" else []
    run(
        "prlimit --fsize=8000000 bsp-submit matmul -a a.npy -b b.npy -o c.npy --dtype f32 --peers 2 --memory 16M",
        *flags,
    )
    assert np.array_equal(np.load("c.npy"), a @ b)


@pytest.mark.parametrize("output", ["c.rows", "c.csv", "c.seq", "c --output-parts"])
@pytest.mark.parametrize("shape", [(701, 30, 903), (20, 9000, 30)], ids=["rows shared", "inner size shared"])
def test_floats_reach_every_kind_of_output(output, shape):
    a, b = np.round(random_matrix(*shape[:2])), np.round(random_matrix(*shape[1:], seed=1))
    np.save("a.npy", a.astype("f2"))
    np.save("b.npy", b.astype("i1"))
    run(f"bsp-submit matmul -a a.npy -b b.npy --dtype f32 --peers 2 -o {output}")
    assert np.array_equal(load(output.split()[0]), a @ b)


def test_matmul_says_when_integers_may_be_rounded():
    small = np.arange(6).reshape(2, 3)
    c, messages = multiply(small, small.T, "--dtype", "auto")
    assert (c.dtype, c.tolist(), messages) == (np.float64, (small @ small.T).tolist(), "")
    assert "may pass 2^53" in multiply(small << 25, small.T << 25)[1]
    assert "may pass 2^24" in multiply(small << 10, small.T << 10, "--dtype", "f32")[1]
    assert (
        f"in B, row 1, column 0 holds {LARGE}" in multiply(np.ones((1, 2)), np.array([[0], [LARGE]]), "--peers", 2)[1]
    )


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_a_product_past_the_range_of_a_float_is_not_written(precision):
    np.save("a.npy", np.full((20, 20), 1e30, "f4"))
    result = run(f"bsp-submit matmul -a a.npy -b a.npy -o c.npy --dtype f32 --precision {precision}", status=1)
    assert {"f32": "pass the range of a float", "f64": "which f32 cannot hold"}[precision] in result.stderr
    assert not Path("c.npy").exists()
