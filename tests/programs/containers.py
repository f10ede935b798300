"""Saves and opens matrices with each format's own Python library."""

from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import zarr

PLUGINS = ["hdf5", "npz", "parquet", "zarr"]


def list_column(x):
    return pa.FixedSizeListArray.from_arrays(pa.array(x.ravel()), x.shape[1])


def columns_of(x):
    return pa.table({f"f{number}": column for number, column in enumerate(x.T)})


def save_hdf5(path, x, name="x", **options):
    with h5py.File(path, "a") as file:
        file.create_dataset(name, data=x, **options)


def save_zarr(path, x, **options):
    zarr.create_array(path, shape=x.shape, dtype=x.dtype, **options)[...] = x


def save_vecs(path, x):
    counts = np.full((len(x), 1), x.shape[1], "<i4")
    np.hstack([counts.view("u1"), x.view("u1")]).tofile(path)


def save_parquet_parts(path, x):
    Path(path).mkdir()
    for number, part in enumerate(np.array_split(x, 5)):
        pq.write_table(pa.table({"v": list_column(part)}), f"{path}/part-{number:05}.parquet")
    Path(path, "_SUCCESS").touch()


def tenth(x):
    return len(x) // 10 + 1


# Each way to save a float32 matrix, by the name of its file.
SAVERS = {
    "list.parquet": lambda path, x: pq.write_table(pa.table({"v": list_column(x)}), path, row_group_size=tenth(x)),
    "columns.parquet": lambda path, x: pq.write_table(columns_of(x), path, row_group_size=tenth(x)),
    "parts": save_parquet_parts,
    "plain.h5": save_hdf5,
    "gzip.h5": lambda path, x: save_hdf5(path, x, compression="gzip", compression_opts=1, shuffle=True),
    "v3.zarr": lambda path, x: save_zarr(path, x, chunks=(tenth(x), x.shape[1] // 2 + 1)),
    "v2.zarr": lambda path, x: save_zarr(path, x, chunks=(tenth(x), x.shape[1]), zarr_format=2),
    "shards.zarr": lambda path, x: save_zarr(path, x, chunks=(tenth(x), 16), shards=(4 * tenth(x), 32)),
    "x.safetensors": lambda path, x: safetensors.numpy.save_file({"x": x, "bias": x[0]}, path),
    "x.npz": lambda path, x: np.savez(path, x=x, labels=x[:, 0]),
    "x.fvecs": save_vecs,
    "x.npy": np.save,
}


def opened(path, name="data"):
    """What the format's own library finds in a file that bsp has written."""
    extension = Path(path).suffix
    if extension == ".parquet":
        table = pq.read_table(path, page_checksum_verification=True)
        return np.column_stack([column.to_numpy() for column in table.columns])
    if extension == ".zarr":
        return zarr.open_array(path, mode="r")[...]
    if extension == ".safetensors":
        return safetensors.numpy.load_file(path)[name]
    if extension == ".npy":
        return np.load(path)
    with h5py.File(path) as file:
        return file[name][...]
