"""Parquet, HDF5, Zarr, safetensors, .npz and .fvecs in commands and jobs, against each format's own library."""

import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse
from containers import PLUGINS, SAVERS, opened, save_hdf5, save_vecs
from support import (
    BUILD,
    assert_same,
    corpus_table,
    counters,
    load,
    load_as_stored,
    needs_plugin,
    package,
    random_matrix,
    refused,
    run,
)

needs_plugin(*PLUGINS)

WRITTEN = [".parquet", ".h5", ".zarr", ".safetensors"]
TYPES = ["f8", "f4", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
CAUSES = {
    "ambiguous": "so name one",
    "null": "null in row 3, at element 1",
    "ragged": "has 3 values, and row 0 has 4",
    "not-a-matrix": "2 x 3 x 4",
    "no-such-name": "has no array called",
    "truncated": "bsp: error: ",
}


def floats(rows, cols, seed=0):
    return random_matrix(rows, cols, seed).astype(np.float32)


def extremes(dtype):
    limits = np.iinfo(dtype) if np.dtype(dtype).kind in "iu" else np.finfo(dtype)
    return np.array([[limits.min, 0, 1], [7, limits.max, 100]], dtype)


@pytest.mark.parametrize("case", corpus_table("containers/CASES.tsv"), ids=lambda case: case["input"])
def test_the_corpus(case):
    path = case["folder"] / case["input"]
    if case["expected"] == "refuse":
        refused("bsp convert", path, "out.npy", saying=CAUSES[case["note"].split(":")[0]])
    else:
        np.testing.assert_array_equal(load(path), np.load(case["folder"] / case["expected"]))


@pytest.mark.parametrize("name", SAVERS)
def test_peers_read_every_format_within_their_memory(name):
    x, w = floats(60_000, 100), random_matrix(100, 3)
    SAVERS[name](name, x)
    np.save("w.npy", w)
    assert_same(load_as_stored(name), x)
    counted = counters(f"bsp-submit matmul -a {name} -b w.npy -o y.npy --peers 3 --memory 32M")
    np.testing.assert_allclose(np.load("y.npy"), x @ w, atol=1e-11)
    assert counted["bsp.memory.peak"] < 32 << 20
    in_place = name in ("plain.h5", "x.safetensors", "x.fvecs", "x.npy")
    assert ("mapped in place" in run("bsp info --quick", name).stdout) == in_place


@pytest.mark.parametrize("name", ["list.parquet", "gzip.h5", "v3.zarr"])
@pytest.mark.parametrize("flags", ["--read-mode=read", "-Dbsp.test.hosts=2"])
def test_every_app_gives_what_it_gives_for_npy(name, flags):
    x = floats(500, 12)
    SAVERS[name](name, x)
    np.save("x.npy", x)
    np.save("y.npy", x[:, 0])
    for job in ["pca -i {} -k 3", "knn -i {} -k 2", "kmeans -i {} -k 3", "gram -i {}", "lstsq -a {} -b y.npy"]:
        run(f"bsp-submit {job.format('x.npy')} --peers 2 -o expected.npy")
        run(f"bsp-submit {job.format(name)} --peers 2 -o found.npy {flags}")
        assert_same(np.load("found.npy"), np.load("expected.npy"))


@pytest.mark.parametrize("extension", WRITTEN)
def test_what_is_written_opens_in_its_own_library(extension):
    for x in [*map(extremes, TYPES), floats(300_000, 30), np.zeros((0, 4))]:
        np.save("x.npy", x)
        run(f"bsp convert x.npy x{extension} --dtype auto")
        assert_same(opened(f"x{extension}"), x)
        assert_same(load_as_stored(f"x{extension}"), x)
    assert sorted(path.name for path in Path().iterdir()) == sorted(["x.npy", f"x{extension}"])


@pytest.mark.parametrize("extension", WRITTEN)
def test_a_job_writes_it_and_bfloat16_survives(extension):
    run(f"bsp-submit matmul --size 300 --peers 3 -o c{extension}")
    run("bsp-submit matmul --size 300 --peers 3 -o c.npy")
    assert_same(opened(f"c{extension}"), np.load("c.npy"))
    run(f"bsp convert c.npy half{extension} --dtype bf16")
    assert_same(load(f"half{extension}"), np.load("c.npy").astype(ml_dtypes.bfloat16).astype(float))


def test_an_output_takes_a_name_and_destroys_no_other_array():
    x = floats(5, 3)
    np.save("x.npy", x)
    for _ in range(2):
        for name in ["x.parquet:embedding", "x.h5:/group/weights", "x.safetensors:head.weight"]:
            run("bsp convert x.npy --dtype auto", name)
    assert_same(np.stack(pd.read_parquet("x.parquet")["embedding"]), x)
    assert_same(opened("x.h5", "group/weights"), x)
    assert_same(opened("x.safetensors", "head.weight"), x)
    for name, held in [("x.parquet", "embedding"), ("x.h5", "group/weights"), ("x.safetensors", "head.weight")]:
        refused("bsp convert x.npy", f"{name}:other", saying=f"also holds {held}, which would be lost")
    refused("bsp-submit gram -i x.h5:group/weights -o x.h5", saying="is an input")
    refused("bsp convert x.npy x.zarr:name", saying="has no name")
    refused("bsp convert x.npy x.npz", saying="must end in one of")
    run("bsp convert x.npy columns.parquet")
    assert list(pd.read_parquet("columns.parquet")) == ["c1", "c2", "c3"]


@pytest.mark.parametrize("name", ["two.h5", "two.npz", "two.safetensors"])
def test_a_name_chooses_among_several_arrays(name):
    arrays = {"train": floats(6, 3), "test": floats(2, 3, seed=1), "bias": np.arange(4)}
    if name == "two.h5":
        for key, array in arrays.items():
            save_hdf5(name, array, key)
    else:
        np.savez(name, **arrays) if name == "two.npz" else safetensors.numpy.save_file(arrays, name)
    message = refused("bsp cat", name, saying="holds 2 matrices").stderr
    assert "train (6 x 3, f32)" in message
    assert "test (2 x 3, f32)" in message
    assert {"train: 6 x 3, f32", "test: 2 x 3, f32", "bias: 4, i64"} <= {
        line.removeprefix("array").strip() for line in run("bsp info", name).stdout.splitlines()
    }
    assert_same(load_as_stored(f"{name}:bias"), np.arange(4).reshape(4, 1))
    refused("bsp cat", f"{name}:Train", saying='has no array called "Train"')
    run(f"bsp-submit matmul -a {name}:train -b {name}:test --transpose-b -o c.npy --peers 2")
    np.testing.assert_allclose(np.load("c.npy"), arrays["train"] @ arrays["test"].T.astype(float))


def test_a_colon_may_be_part_of_a_name():
    x = floats(2, 2)
    Path("12:00").mkdir()
    save_hdf5("12:00/a:b.H5", x, "c:d")
    np.save("12:00/a:b.npy", x)
    for path in ["12:00/a:b.H5", "12:00/a:b.H5:c:d", "12:00/a:b.npy"]:
        assert_same(load_as_stored(path), x)
    refused("bsp cat 12:00/a:b.npy:x", saying="holds one matrix and no names")


def test_npz_takes_any_order_and_checks_its_checksum():
    x = floats(1500, 1000)
    np.savez_compressed("x.npz", turned=np.asfortranarray(x), swapped=x.astype(">f4"), other=np.zeros(2, "i4,f8"))
    assert_same(load_as_stored("x.npz:turned"), x)
    assert_same(load_as_stored("x.npz:swapped"), x)
    np.savez("x.npz", x)
    damaged = bytearray(Path("x.npz").read_bytes())
    damaged[100_000] ^= 1
    Path("x.npz").write_bytes(damaged)
    refused("bsp convert x.npz y.npy", saying="CRC")


@pytest.mark.parametrize(("extension", "dtype"), [("fvecs", "f4"), ("ivecs", "i4"), ("bvecs", "u1")])
def test_every_count_of_a_vecs_file_is_checked(extension, dtype):
    x = np.arange(3000 * 7).reshape(3000, 7).astype(dtype)
    name = Path(f"x.{extension}")
    save_vecs(name, x)
    assert_same(load_as_stored(name), x)
    whole = bytearray(name.read_bytes())
    name.write_bytes(whole[:-1])
    refused("bsp info", name, saying="row 2999 does not have 7 values")
    whole[len(whole) // 3000 * 2900] = 6
    name.write_bytes(whole)
    for job in [f"gram -i {name}", f"matmul -a {name} -b {name} --transpose-a --dtype f64"]:
        refused(f"bsp-submit {job} -o g.npy --peers 2", saying="row 2900 has 6 values")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_sparse_npz_works_where_matrix_market_does(layout):
    entries = scipy.sparse.random_array((60, 60), density=0.05, rng=1)
    a = (entries + entries.T + 5 * scipy.sparse.eye_array(60)).asformat(layout)
    b = random_matrix(60, 1)
    scipy.sparse.save_npz("a.npz", a)
    np.save("b.npy", b)
    assert_same(load("a.npz"), a.toarray())
    run("bsp-submit spmv -a a.npz -x b.npy -o y.npy --peers 3")
    np.testing.assert_allclose(np.load("y.npy"), a @ b)
    run("bsp-submit cg -a a.npz -b b.npy -o x.npy --peers 2 -Dbsp.test.hosts=2")
    np.testing.assert_allclose(a @ np.load("x.npy"), b, atol=1e-6)
    run("bsp-submit sssp --edges a.npz --source 0 -o d.txt --peers 2")
    found = np.loadtxt("d.txt")
    assert_same(found[:, 0], np.arange(60.0))
    np.testing.assert_allclose(found[:, 1], scipy.sparse.csgraph.dijkstra(a.tocsr(), indices=0))


def test_repeated_sparse_entries_add_up_and_other_layouts_are_refused():
    a = scipy.sparse.coo_array(([1, 2, 4], ([0, 0, 1], [1, 1, 2])), shape=(3, 4))
    scipy.sparse.save_npz("a.npz", a)
    assert_same(load("a.npz"), a.toarray().astype(float))
    scipy.sparse.save_npz("a.npz", a.tobsr())
    refused("bsp cat a.npz", saying="save it after tocsr()")
    scipy.io.savemat("old.mat", {"a": a.toarray()})
    refused("bsp cat old.mat", saying="save it with -v7.3")


@pytest.mark.parametrize("name", ["list.parquet", "gzip.h5", "shards.zarr", "x.safetensors", "x.npz"])
def test_a_file_that_is_cut_short_is_refused(name):
    SAVERS[name](name, floats(200, 40))
    file = Path(name, "c/0/0") if Path(name).is_dir() else Path(name)
    whole = file.read_bytes()
    for size in [0, 3, 100, len(whole) // 2, len(whole) - 1]:
        file.write_bytes(whole[:size])
        refused("bsp convert", name, "out.npy", saying=name)


def test_a_missing_plugin_is_named_with_the_way_to_get_it():
    for folder in ["bin", "lib", "share/bsp/conf"]:
        shutil.copytree(
            BUILD / folder, Path("tree") / folder, symlinks=True, ignore=shutil.ignore_patterns("io", "*.a")
        )
    SAVERS["columns.parquet"]("data.bin", floats(1, 1))
    save_hdf5("x.h5", floats(1, 1))
    np.save("x.npy", floats(1, 1))
    for words, saying in [
        ("cat data.bin", "needs the plugin parquet"),
        ("convert x.npy y.parquet", "bsp[parquet]"),
        ("cat x.h5", "libhdf5-dev"),
        ("convert x.npy y.zarr", "libblosc-dev"),
        ("cat s3://bucket/key", "scripts/plugins"),
    ]:
        assert saying in run(f"tree/bin/bsp {words}", status=2).stderr


def test_a_job_that_needs_no_plugin_loads_none():
    loaded = run("bsp-submit matmul --size 8 --peers 1 -o c.safetensors", env={"LD_DEBUG": "files"}).stderr
    assert "libbsp_io" in loaded
    assert [
        word for word in ["bsp/io/", "libarrow", "libhdf5", "libblosc", "libzip", "libcurl"] if word in loaded
    ] == []


def test_python_reads_and_writes_them():
    bsp = package()
    x = floats(50, 4)
    for name in ["x.parquet", "x.h5:deep/inside", "x.zarr", "x.safetensors"]:
        bsp.write(name, x)
        assert_same(bsp.read(name), x)
        np.testing.assert_allclose(bsp.gram(name, peers=2), x.T @ x, atol=1e-4)
        np.testing.assert_allclose(bsp.gram(bsp.read(name), peers=2), x.T @ x, atol=1e-4)
    for name in ["v.h5", "v.zarr", "v.safetensors"]:
        bsp.write(name, x[:, 0])
        assert_same(opened(name), x[:, 0])
        assert_same(bsp.read(name if name == "v.zarr" else f"{name}:data"), x[:, 0])
    with pytest.raises(FileNotFoundError):
        bsp.read("missing.h5:data")
