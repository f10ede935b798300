"""Reading containers beside their own libraries, and jobs whose inputs and outputs lie in a MinIO server."""

import contextlib
import importlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import zarr
from harness import HERE, SUBMIT, Timer, alternate, generated, in_process, run, whole_process
from results import Figure, Row

sys.path.append(str(HERE.parent / "programs"))
from containers import SAVERS, columns_of, list_column, save_hdf5, save_zarr
from object_store import Bucket, Minio, Proxy, environment_for, is_foreign_variable


def embeddings(rows: int) -> Any:
    return np.random.default_rng(1).standard_normal((rows, 384), np.float32)


def read_list(path: Path) -> Any:
    pieces = [chunk.flatten().to_numpy().reshape(len(chunk), -1) for chunk in pq.read_table(path)["v"].chunks]
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def read_columns(path: Path) -> Any:
    return np.stack([column.to_numpy() for column in pq.read_table(path).columns]).T


def read_hdf5(path: Path) -> Any:
    with h5py.File(path) as file:
        return file["x"][...]


def containers(folder: Path, runs: int) -> Iterator[Row]:
    bsp = importlib.import_module("bsp")
    x = embeddings(1_000_000)
    cases: list[tuple[str, str, Callable[[Path], object], Callable[[Path], Any]]] = [
        (
            "Parquet, a list",
            f"pyarrow {pa.__version__}",
            lambda to: pq.write_table(pa.table({"v": list_column(x)}), to),
            read_list,
        ),
        (
            "Parquet, 384 columns",
            f"pyarrow {pa.__version__}",
            lambda to: pq.write_table(columns_of(x), to),
            read_columns,
        ),
        ("HDF5, gzip", f"h5py {h5py.__version__}", lambda to: save_hdf5(to, x, compression="gzip"), read_hdf5),
        (
            "Zarr, Zstandard",
            f"zarr {zarr.__version__}",
            lambda to: save_zarr(to, x),
            lambda path: zarr.open_array(path)[...],
        ),
    ]
    for number, (work, library, save, read) in enumerate(cases):
        save(path := folder / str(number))
        os.sync()
        assert np.array_equal(bsp.read(path), x)
        yield Row(
            work,
            library,
            *alternate(in_process(partial(bsp.read, path)), in_process(partial(read, path)), min(runs, 5)),
        )


@contextlib.contextmanager
def served(folder: Path) -> Iterator[tuple[Any, Any]]:
    """Yields a bucket and a proxy for its server, and keeps bsp from looking for any other service."""
    with contextlib.closing(Minio(folder)) as minio, contextlib.closing(Proxy(minio.address)) as proxy:
        kept = {name: value for name, value in os.environ.items() if not is_foreign_variable(name)}
        with mock.patch.dict(os.environ, kept | environment_for(minio.endpoint), clear=True):
            yield Bucket(minio), proxy


def bucket(folder: Path, runs: int) -> Iterator[Row]:
    with served(folder) as (store, proxy):
        a, b = (store.upload(generated(folder / f"{seed}.npy", 8192, 8192, seed)) for seed in [1, 2])

        def with_boto3() -> None:
            def download(key: str) -> Any:
                store.client.download_file(store.name, key, folder / "downloaded" / key)
                return np.load(folder / "downloaded" / key, mmap_mode="r")

            np.save(folder / "downloaded/c.npy", download("1.npy") @ download("2.npy"))
            store.client.upload_file(folder / "downloaded/c.npy", store.name, "c.npy")

        def afresh(timer: Timer) -> Timer:
            def timed() -> float:
                shutil.rmtree(folder / "downloaded", ignore_errors=True)
                (folder / "downloaded").mkdir()
                store.client.delete_object(Bucket=store.name, Key="c.npy")
                os.sync()
                return timer()

            return timed

        job = [SUBMIT, "matmul", "-a", a, "-b", b, "-o", f"{store.url}/c.npy"]
        times = alternate(afresh(whole_process(*job)), afresh(in_process(with_boto3)), min(runs, 5))
        yield Row("matmul from a bucket to a bucket, n=8192", "boto3 and NumPy", *times)

        def delayed(seconds: float) -> Timer:
            def timed() -> float:
                proxy.meddle = lambda request: time.sleep(seconds)
                return whole_process("env", f"AWS_ENDPOINT_URL={proxy.endpoint}", *job)()

            return afresh(timed)

        times = alternate(delayed(0.03), delayed(0), min(runs, 5))
        yield Row("the same with 30 ms added to each request", "no delay", *times)


def one_pass(folder: Path, _runs: int) -> Iterator[Figure]:
    x = embeddings(400_000)
    with served(folder) as (store, proxy):
        for name, kind in [("x.npy", "`.npy`"), ("list.parquet", "Parquet"), ("gzip.h5", "HDF5"), ("v2.zarr", "Zarr")]:
            SAVERS[name](path := folder / name, x)
            size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
            shares = []
            for hosts in [1, 2]:
                proxy.requests.clear()
                job = [SUBMIT, "gram", "-i", store.upload(path), "-o", folder / "g.npy", "--peers=4"]
                run("env", f"AWS_ENDPOINT_URL={proxy.endpoint}", *job, f"-Dbsp.test.hosts={hosts}")
                shares.append(proxy.bytes_read() / size)
            yield Figure(
                f"Bytes that `gram` fetches of 400,000 rows in {kind}",
                "{:.3f} of the file on one host, {:.3f} on two".format(*shares),
            )
