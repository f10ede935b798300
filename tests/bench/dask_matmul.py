"""The file-to-file job as a Dask user would write it, on two worker processes: dask_matmul.py A B C.

It prints its seconds, without those of starting and stopping the workers.
"""

import sys
import time

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster


def main() -> None:
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster):
        start = time.perf_counter()
        a, b = (da.from_array(np.load(path, mmap_mode="r"), chunks=2048, name=False) for path in sys.argv[1:3])
        np.save(sys.argv[3], (a @ b).compute())
        print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
