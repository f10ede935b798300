"""What is particular to HDF5 and Zarr: chunks, their codecs, and what stands for those that are absent."""

import json
from pathlib import Path

import h5py
import numcodecs
import numpy as np
import pytest
import zarr
from containers import opened, save_hdf5, save_zarr
from support import assert_same, load, load_as_stored, needs_plugin, random_matrix, refused, run
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, GzipCodec, ShardingCodec, TransposeCodec, ZstdCodec

needs_plugin("hdf5", "zarr")

X = random_matrix(101, 23)


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<f2", ">i2", "u1", ">u8", "?"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chunks": (16, 5)},
        {"chunks": (16, 5), "compression": "gzip", "shuffle": True},
        {"chunks": (101, 23), "compression": "gzip", "fletcher32": True},
    ],
    ids=str,
)
def test_hdf5_types_and_filters(dtype, options):
    x = (abs(X) * 50).astype(dtype)
    save_hdf5("x.h5", x, **options)
    assert_same(load_as_stored("x.h5"), x.astype("u1" if dtype == "?" else x.dtype.newbyteorder("=")))


@pytest.mark.parametrize("options", [{}, {"chunks": (7, 9), "compression": "gzip"}], ids=str)
def test_matlab_shows_the_transpose(options):
    with h5py.File("x.mat", "w", userblock_size=512) as file:
        for name, kind, data in [
            ("A", "double", X.T),
            ("title", "char", np.ones((5, 1), "u2")),
            ("#refs#/a", "double", X),
        ]:
            dataset = file.create_dataset(name, data=data, **(options if name == "A" else {}))
            dataset.attrs["MATLAB_class"] = np.bytes_(kind)
    with Path("x.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert_same(load("x.mat"), X)
    refused("bsp cat x.mat:title", saying="1 x 5, text")
    with h5py.File("x.mat", "a") as file:
        file.create_group("S").attrs["MATLAB_sparse"] = 3
    refused("bsp cat x.mat", saying="holds 2 matrices")
    refused("bsp cat x.mat:S", saying="sparse matrix")


def test_hdf5_chunks_that_are_absent_unfiltered_or_of_a_registered_compressor():
    tile = X[:10, :4].copy()
    with h5py.File("x.h5", "w", libver=("v110", "v110")) as file:
        holes = file.create_dataset("holes", (30, 4), "f8", chunks=(10, 4), compression="gzip", fillvalue=-1)
        holes[:10] = tile
        holes.id.write_direct_chunk((20, 0), tile.tobytes(), filter_mask=1)
        file.create_dataset("unwritten", (2, 2), "i4", fillvalue=7)
        for name, number, codec in [("blosc", 32001, numcodecs.Blosc()), ("zstd", 32015, numcodecs.Zstd())]:
            packed = file.create_dataset(
                name, (10, 4), "f8", chunks=(10, 4), compression=number, allow_unknown_filter=True
            )
            packed.id.write_direct_chunk((0, 0), codec.encode(tile))
        file.create_dataset("long", data=tile.astype(np.longdouble))
        file["alias"] = h5py.SoftLink("/zstd")
    assert_same(load("x.h5:holes"), np.vstack([tile, np.full((10, 4), -1), tile]))
    assert_same(load("x.h5:unwritten"), np.full((2, 2), 7.0))
    for name in ["blosc", "zstd", "long", "alias"]:
        assert_same(load(f"x.h5:{name}"), tile)


def test_hdf5_refuses_what_it_would_misread():
    save_hdf5("other.h5", X)
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=2 * X)
        file.create_dataset("lzf", data=X, compression="lzf")
        file.create_dataset("complex", data=X + 1j)
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[:] = h5py.VirtualSource("other.h5", "x", X.shape)
        file.create_virtual_dataset("virtual", layout)
        file["link"] = h5py.ExternalLink("other.h5", "x")
        damaged = file.create_dataset("damaged", data=X, chunks=(50, 23), compression="gzip")
        damaged.id.write_direct_chunk((50, 0), b"not deflate")
        file["x"].attrs["scale_factor"] = 0.5
    for name, saying in [
        ("lzf", "uses the filter lzf (number 32000)"),
        ("complex", "complex numbers"),
        ("virtual", "has its values in other files"),
        ("link", "link to another file"),
        ("damaged", "at row 50, column 0 is damaged"),
    ]:
        refused("bsp convert", f"x.h5:{name}", "out.npy", saying=saying)
    assert "without their scale_factor" in run("bsp cat x.h5:x").stderr


@pytest.mark.parametrize(
    "options",
    [
        {"compressors": None},
        {"compressors": [GzipCodec(), Crc32cCodec()], "serializer": BytesCodec(endian="big")},
        {"compressors": [Crc32cCodec(), ZstdCodec(checksum=True)], "filters": [TransposeCodec(order=(1, 0))]},
        {"compressors": BloscCodec(cname="zstd", shuffle="bitshuffle"), "chunk_key_encoding": {"name": "v2"}},
        {"shards": (48, 10)},
        {"compressors": None, "serializer": ShardingCodec(chunk_shape=(4, 5), index_location="start")},
        {"zarr_format": 2, "compressors": numcodecs.Blosc(), "order": "F"},
        {"zarr_format": 2, "compressors": numcodecs.LZ4(), "filters": [numcodecs.Shuffle(8)]},
        {"zarr_format": 2, "compressors": numcodecs.BZ2(), "chunk_key_encoding": {"name": "v2", "separator": "/"}},
        {"zarr_format": 2, "compressors": numcodecs.Zlib()},
    ],
    ids=range(10),
)
@pytest.mark.parametrize("fill", [np.nan, -2.5])
def test_zarr_codecs_and_absent_chunks(options, fill):
    x = X.copy()
    x[16:48] = fill
    save_zarr("x.zarr", x, chunks=(16, 5), fill_value=fill, attributes={"missing": np.nan}, **options)
    assert_same(load("x.zarr"), x)


def test_zarr_groups_and_fill_values():
    group = zarr.create_group("g.zarr")
    group.create_array("deep/big", shape=(2, 2), dtype="u8", fill_value=2**64 - 1)
    group.create_array("vector", shape=(3,), dtype="f4", chunks=(2,))[2] = 5
    assert_same(load_as_stored("g.zarr"), np.full((2, 2), 2**64 - 1, "u8"))
    assert_same(load_as_stored("g.zarr/deep/big/"), np.full((2, 2), 2**64 - 1, "u8"))
    description = Path("g.zarr/vector/zarr.json")
    description.write_text(json.dumps(json.loads(description.read_text()) | {"fill_value": "0x3fc00000"}))
    assert load("g.zarr:vector").ravel().tolist() == [1.5, 1.5, 5]
    np.save("x.npy", X)
    refused("bsp convert x.npy g.zarr", saying="is not a single array that could be replaced")


def test_zarr_names_an_unknown_codec_and_a_damaged_chunk():
    save_zarr("x.zarr", X, zarr_format=2, filters=[numcodecs.Delta("f8")])
    refused("bsp cat x.zarr", saying='.zarray: uses the codec "delta"')
    save_zarr("y.zarr", X, chunks=(50, 23), compressors=[Crc32cCodec()])
    Path("y.zarr/c/1/0").write_bytes(b"\1" + Path("y.zarr/c/1/0").read_bytes()[1:])
    refused("bsp convert y.zarr out.npy", saying="y.zarr/c/1/0: is a damaged chunk: it does not match its checksum")


def test_only_the_chunks_that_are_needed_are_decoded():
    x = np.arange(3_000_000.0).reshape(-1, 3)
    save_zarr("x.zarr", x, chunks=(200_000, 3))
    Path("x.zarr/c/4/0").write_bytes(b"damaged")
    assert run("bsp cat x.zarr -n 2").stdout.split() == list("012345")
    assert "c/4/0" in run("bsp info x.zarr", status=2).stderr


def test_a_zarr_output_replaces_an_earlier_array_whole():
    save_zarr("x.zarr", X, chunks=(3, 3), zarr_format=2)
    np.save("x.npy", X[:2])
    run("bsp convert x.npy x.zarr/")
    assert sorted(str(path) for path in Path("x.zarr").rglob("*") if path.is_file()) == [
        "x.zarr/c/0/0",
        "x.zarr/zarr.json",
    ]
    assert_same(opened("x.zarr"), X[:2])


def test_other_arrays_of_a_group_may_change_during_a_job():
    zarr.create_group("g.zarr").create_array("a", data=X)
    run("bsp-submit matmul -a g.zarr:a -b g.zarr:/a --transpose-a -o g.zarr/product --output-parts")
    np.testing.assert_allclose(load("g.zarr/product"), X.T @ X)


def test_a_directory_of_numbered_files_is_not_taken_for_an_array():
    np.save("x.npy", X)
    Path("mine.zarr/2023").mkdir(parents=True)
    Path("mine.zarr/2023/01.15").write_text("kept")
    refused("bsp convert x.npy mine.zarr", saying="it holds 2023/01.15")
    assert Path("mine.zarr/2023/01.15").read_text() == "kept"


def test_attributes_may_hold_nan_anywhere():
    save_zarr("x.zarr", X, attributes={"range": [float("-inf"), float("nan")], 'a "NaN\\': "NaN", "b": float("nan")})
    assert_same(load("x.zarr"), X)


def test_parts_must_hold_the_same_array():
    Path("parts").mkdir()
    for part, name in [(0, "train"), (1, "test")]:
        with h5py.File(f"parts/{part}.h5", "w") as file:
            file[name] = X
    refused("bsp cat parts", saying='1.h5: holds the array "test", and parts/0.h5 holds the array "train"')


def test_no_output_replaces_a_file_of_several_datasets():
    with h5py.File("two.h5", "w") as file:
        file["train"], file["test"] = X, X
    np.save("x.npy", X)
    for source in ["two.h5:train", "x.npy"]:
        refused(f"bsp convert {source} two.h5", saying="would be lost")
    assert_same(load("two.h5:test"), X)
    refused("bsp convert x.npy x.safetensors:__metadata__", saying="keeps the name")
