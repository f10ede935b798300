"""The file-to-file job on two Dask workers: dask_matmul.py A B C.

The workers read and write their own blocks, as Dask's manual advises. The script prints its seconds, without those of
starting and stopping the workers.
"""

import sys
import time
from typing import Any

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

CHUNK = 2048


def place_of(block_info: dict[Any, Any]) -> tuple[slice, ...]:
    return tuple(slice(*ends) for ends in block_info[None]["array-location"])


def load(path: str) -> Any:  # noqa: ANN401
    def read(block_info: dict[Any, Any]) -> np.ndarray:
        return np.array(np.load(path, mmap_mode="r")[place_of(block_info)])

    whole = np.load(path, mmap_mode="r")
    return da.map_blocks(read, chunks=da.core.normalize_chunks(CHUNK, whole.shape), meta=np.empty((0, 0), whole.dtype))


def save(path: str, matrix: Any) -> None:  # noqa: ANN401
    def write(block: np.ndarray, block_info: dict[Any, Any]) -> np.ndarray:
        np.load(path, mmap_mode="r+")[place_of(block_info)] = block
        return np.empty((0, 0))

    np.lib.format.open_memmap(path, "w+", matrix.dtype, matrix.shape)
    matrix.map_blocks(write, meta=np.empty((0, 0))).compute()


def main() -> None:
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster):
        start = time.perf_counter()
        save(sys.argv[3], load(sys.argv[1]) @ load(sys.argv[2]))
        print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
