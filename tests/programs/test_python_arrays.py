"""How arrays, frames and files reach a job from Python, and how its result comes back. matmul serves as the job."""

import gc
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from support import corpus_table, package, random_matrix, run

bsp = package()
pytestmark = pytest.mark.filterwarnings("error::bsp.JobWarning")

WHOLE = np.random.default_rng(0).integers(-9, 10, (40, 30)).astype(float)
LAYOUTS = {
    "C": lambda x: x,
    "transposed": lambda x: x.T,
    "some rows": lambda x: x[3:17],
    "some columns": lambda x: x[:, 5:11],
    "some columns, transposed": lambda x: x[2:, 5:11].T,
    "every other row": lambda x: x[::2],
    "every other column": lambda x: x[:, ::2],
    "reversed": lambda x: x[::-1, ::-1],
    "one column": lambda x: x[:, 7:8],
    "one row": lambda x: x[7:8, ::3],
    "broadcast": lambda x: np.broadcast_to(x[0], (4, 30)),
    "windows that overlap": lambda x: np.lib.stride_tricks.sliding_window_view(x[0], 5),
}


def in_shared_memory(values):
    shared = bsp.empty(values.shape, values.dtype)
    shared[...] = values
    return shared


def in_a_file(values):
    mapped = np.memmap("raw", values.dtype, "w+", offset=4099, shape=values.shape)
    mapped[...] = values
    return mapped


def through_a_job(value, **options):
    columns = np.shape(value)[1]
    return bsp.matmul(value, np.eye(columns), **options)


@pytest.mark.parametrize("place", [np.array, in_shared_memory, in_a_file])
@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<i2"])
def test_every_layout_gives_the_same_entries(place, dtype):
    whole = place(WHOLE.astype(dtype))
    for name, part in LAYOUTS.items():
        np.testing.assert_array_equal(through_a_job(part(whole)), part(WHOLE), err_msg=name)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_copy_of_many_pieces_is_whole(order):
    x = np.asarray(random_matrix(1201, 701), order=order)[:, 1:]
    np.testing.assert_array_equal(through_a_job(x, peers=2), x)


def peak_of_shared_memory(monkeypatch, work):
    """Returns the bytes that `work` has copied into memory files, and the most that NumPy has held meanwhile."""
    sizes = []
    for name in ["new_memory_file", "copy_to_memory_file"]:
        make = getattr(bsp._native, name)

        def counting(*arguments, make=make):
            memory, descriptor = make(*arguments)
            sizes.append(os.fstat(descriptor).st_size)
            return memory, descriptor

        monkeypatch.setattr(bsp._native, name, counting)
    tracemalloc.start()
    try:
        work()
        return sum(sizes), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_an_array_is_copied_once_at_most_and_a_result_never():
    x = random_matrix(2000, 500)
    np.save("x.npy", x)
    np.savetxt("x.csv", x, delimiter=",")
    identity = in_shared_memory(np.eye(500))
    bsp.matmul(identity, identity)
    once = [x, np.asfortranarray(x), x[::-1], pd.DataFrame(x), np.load("x.npy", mmap_mode="c")]
    never = [in_shared_memory(x), in_shared_memory(x.T).T, in_a_file(x)[5:], np.load("x.npy", mmap_mode="r")]
    never += [bsp.read("x.npy"), bsp.read("x.csv")]
    for expected, values in [(x.nbytes, once), (0, never)]:
        for value in values:
            with pytest.MonkeyPatch.context() as patch:
                copied, held = peak_of_shared_memory(patch, lambda value=value: bsp.matmul(value, identity))
            assert copied == expected
            assert held < x.nbytes / 4


def test_a_memmap_gives_what_it_holds_whatever_has_become_of_its_file():
    np.save("x.npy", WHOLE)
    changed = np.load("x.npy", mmap_mode="c")
    changed[0] = 77
    np.testing.assert_array_equal(through_a_job(changed), changed)
    mapped, read = np.load("x.npy", mmap_mode="r"), bsp.read("x.npy")
    bsp.write("x.npy", -WHOLE)
    np.testing.assert_array_equal(through_a_job(mapped), WHOLE)
    del mapped, changed
    np.testing.assert_array_equal(through_a_job(read), WHOLE)


def test_a_result_is_an_ordinary_array_and_nothing_else_stays():
    through_a_job(WHOLE)
    gc.collect()
    descriptors = len([*Path("/proc/self/fd").iterdir()])
    c = through_a_job(WHOLE)
    with pytest.raises(ValueError, match="do not match"):
        bsp.matmul(WHOLE, WHOLE)
    assert len([*Path("/proc/self/fd").iterdir()]) == descriptors
    assert [*Path().iterdir()] == []
    assert type(c) is np.ndarray
    c += 1
    np.testing.assert_array_equal(through_a_job(c), WHOLE + 1)
    forked = (
        "import bsp, os; c = bsp.matmul([[2.0]], [[3.0]])\nif not os.fork(): c += 1; os._exit(0)\nos.wait(); print(c)"
    )
    assert run("python -c", forked).stdout == "[[6.]]\n"


class OnlyDlpack:
    def __init__(self, array, device=(1, 0)):
        self.array, self.device = array, device

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.device


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return WHOLE


def test_protocols_frames_and_sparse_matrices_are_matrices():
    mixed = pd.DataFrame(WHOLE).astype({0: "int8", 1: "Int64", 2: "float32", 3: "Float64"})
    vectors = pd.Series([*WHOLE[:20], *WHOLE[20:].tolist()])
    sparse = [scipy.sparse.csc_array(WHOLE), scipy.sparse.coo_matrix(WHOLE)]
    for value in [OnlyDlpack(WHOLE), OnlyArray(), WHOLE.tolist(), memoryview(WHOLE), mixed, vectors, *sparse]:
        np.testing.assert_array_equal(bsp.matmul(value, np.eye(30)), WHOLE)
    np.testing.assert_array_equal(bsp.matmul(np.ma.array(WHOLE), pd.Series(WHOLE[0])), WHOLE @ WHOLE[0])
    np.testing.assert_array_equal(through_a_job(WHOLE.astype(np.longdouble)), WHOLE)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.ones((2, 2, 2)), "a is an array of 3 dimensions"),
        (None, "a is a single"),
        (np.ones((2, 2), complex), "complex128"),
        ([["1", "2"]], "not real numbers"),
        ([[1, 2], [3]], "a is not an array"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
        (OnlyDlpack(WHOLE, (2, 0)), "lies on a device"),
        (pd.DataFrame({"x": [1], "name": ["one"]}), "column 'name' of a"),
        (pd.DataFrame({"x": [1], "day": pd.to_datetime(["2020-01-01"])}), "column 'day' of a"),
        (pd.DataFrame({"x": [1, 2], "y": pd.array([1, None], "Int64")}), "'y' of a has a missing value in row 1"),
        (pd.Series([[1, 2], [3]]), "row 1 of a"),
        (np.ones((2, 3)), r"<a> \(2 x 3\) by <b> \(2 x 2\)"),
    ],
)
def test_what_is_no_matrix_is_refused_by_name(value, cause):
    with pytest.raises(ValueError, match=cause):
        bsp.matmul(value, np.eye(2))


def test_bad_paths_and_keywords_are_refused():
    for paths in [("absent.npy", WHOLE.T), (WHOLE, WHOLE.T, "absent/c.npy")]:
        with pytest.raises(FileNotFoundError, match="absent"):
            bsp.matmul(*paths)
    with pytest.raises(TypeError, match="'peer'; did you mean 'peers'"):
        through_a_job(WHOLE, peer=2)
    with pytest.raises(TypeError, match="a path or None"):
        through_a_job(WHOLE, out=WHOLE)
    for keywords, cause in [
        ({"peers": 0}, "from 1 to"),
        ({"memory": "lots"}, "a size such as"),
        ({"columns": [0]}, "applies to delimited text"),
        ({"dtype": "int32"}, "float32 or float64"),
        ({"report": True}, "needs a path"),
        ({"out": "c.xyz"}, "must end in one of"),
    ]:
        with pytest.raises(ValueError, match=cause):
            through_a_job(WHOLE, **keywords)
    with pytest.raises(ValueError, match="give it a path"):
        bsp.matmul(np.ones((2**21, 1)), np.ones((1, 2**21)))
    with pytest.raises(MemoryError):
        bsp.empty((2**21, 2**21))
    assert [*Path().iterdir()] == []


@pytest.mark.parametrize("left", ["bool", "int8", "uint16", "int64", "uint64", "float16", "float32", "float64"])
def test_the_dtype_follows_numpy(left):
    a, b = np.arange(12).reshape(3, 4) % 3, np.arange(8).reshape(4, 2) % 4
    for right in ["bool", "uint8", "int16", "uint32", "int64", "float16", "float32"]:
        expected = a.astype(left) @ b.astype(right)
        np.testing.assert_array_equal(bsp.matmul(a.astype(left), b.astype(right)), expected, strict=True)


def test_frames_of_booleans_and_of_long_integers():
    dummies = pd.get_dummies(pd.Series(["a"] * 300 + ["b"]))
    np.testing.assert_array_equal(bsp.matmul(dummies.T, dummies), np.eye(2, dtype=bool), strict=True)
    assert np.load(bsp.matmul(dummies.T, dummies, out="counts.npy")).tolist() == [[300, 0], [0, 1]]
    with pytest.warns(bsp.JobWarning, match="column 'a' of x holds integers past"):
        bsp.write("x.csv", pd.DataFrame({"a": [2**60 + 1], "b": [0.5]}))


def test_a_position_is_never_taken_for_the_name_of_a_column():
    pd.DataFrame([[10, 11, 12.5]]).to_csv("x.csv", index=False)
    assert bsp.read("x.csv", header_row=True, columns=[0, 1]).tolist() == [[10, 11]]
    assert bsp.gram("x.csv", header_row=True, columns=[0]).tolist() == [[100]]


def test_integers_are_exact_or_refused():
    small, large = np.full((2, 2), 100, np.int8), np.array([[2**31 + 1, 1]])
    for a, cause in [(small, "20000, which i8 cannot hold"), (large, "may be rounded")]:
        with pytest.raises(ValueError, match=cause):
            bsp.matmul(a, a.T)
    assert bsp.matmul(small, small, dtype=float)[0, 0] == 20000
    with pytest.warns(bsp.JobWarning, match="may be rounded") as warned:
        bsp.matmul(large, large.T, dtype="float64")
    assert warned[0].filename == __file__


def test_vectors_and_empty_matrices_have_numpys_shapes():
    for left, right in [
        ((4,), (4, 3)),
        ((3, 4), (4,)),
        ((4,), (4,)),
        ((1,), (1, 1)),
        ((0, 4), (4, 3)),
        ((3, 0), (0, 2)),
    ]:
        a, b = (np.arange(np.prod(shape), dtype=np.float32).reshape(shape) for shape in (left, right))
        np.testing.assert_array_equal(bsp.matmul(a, b), a @ b, strict=True)
        np.save("a.npy", a)
        np.testing.assert_array_equal(bsp.matmul("a.npy", b), a @ b, strict=True)


def test_paths_stay_paths_and_their_names_stay_text():
    odd = Path("<a> --peers=9 $HOME ${x},é\udcff.rows")
    bsp.write(odd, WHOLE.astype(np.float32))
    Path("-b.csv").write_text("x;y;z\n" + "1;2;3\n" * 30)
    assert bsp.matmul(odd, "-b.csv", out="C.npy", memory="16M", columns={"-b.csv": ["x", 2]}) == Path("C.npy")
    np.testing.assert_array_equal(np.load("C.npy"), WHOLE @ np.tile([1, 3], (30, 1)))
    np.testing.assert_array_equal(bsp.matmul(odd, odd, transpose_a=True), np.float32(WHOLE.T @ WHOLE), strict=True)


@pytest.mark.parametrize("extension", ["npy", "rows", "seq", "mtx", "csv", "tsv", "txt"])
def test_what_write_writes_reads_back(extension):
    path = f"x.{extension}"
    for x in [random_matrix(7, 5), np.float32(WHOLE).T, WHOLE[::-2].astype(">i4")]:
        bsp.write(path, x)
        found = bsp.read(path)
        np.testing.assert_array_equal(found, x)
        assert not found.flags.writeable
        assert found.dtype.name == (x.dtype.name if extension in ("npy", "rows") else "float64")
    with pytest.raises(ValueError, match="u8 cannot hold"):
        bsp.write(path, WHOLE, dtype=np.uint8)
    np.testing.assert_array_equal(bsp.read(path), x)


def test_read_maps_a_file_in_its_own_layout():
    for x in [np.asfortranarray(WHOLE), WHOLE.astype(">f2"), WHOLE[0], np.zeros((0, 3))]:
        np.save("x.npy", x)
        np.testing.assert_array_equal(bsp.read("x.npy"), x, strict=True)
    bsp.write("x.npy", WHOLE[:, 3])
    found = bsp.read("x.npy")
    np.load("x.npy", mmap_mode="r+")[0] = 99
    assert found.tolist() == [99, *WHOLE[1:, 3]]


def test_read_takes_the_layout_of_text_and_finds_damage(capsys):
    Path("x.csv").write_text("A title\nid;x;y\n7;1,5;2\n8;3;4,25\n")
    assert bsp.read("x.csv", skip_lines=1, columns=["y", 1]).shape == (2, 2)
    assert bsp.read("x.csv", columns="^id").tolist() == [[1.5, 2], [3, 4.25]]
    assert "bsp: note: x.csv" in capsys.readouterr().err
    bsp.write("x.rows", WHOLE)
    damaged = bytearray(Path("x.rows").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    Path("x.rows").write_bytes(damaged)
    with pytest.raises(ValueError, match=r"x\.rows"):
        bsp.read("x.rows")
    with pytest.raises(FileNotFoundError):
        bsp.read("absent.rows")


def test_read_agrees_with_the_command_on_the_corpus():
    paths = sorted({path for row in corpus_table("MANIFEST.tsv") for path in (row["folder"] / "matrix").iterdir()})
    assert paths
    for path in paths:
        if run("bsp convert", path, "x.npy", status=None).returncode == 0:
            expected = np.load("x.npy")
            np.testing.assert_array_equal(bsp.read(path).astype(float).reshape(expected.shape), expected, err_msg=path)
