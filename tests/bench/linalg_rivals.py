"""Times another library's way to do one job, after its imports: linalg_rivals.py NAME INPUT... OUTPUT."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import faiss
import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

Matrix = NDArray[Any]


def product(base: Matrix, queries: Matrix) -> Matrix:
    """Forms every score in one reused block, and selects nothing."""
    block = np.empty((2000, 10_000), np.float32)
    for row in range(0, len(queries), len(block)):
        for col in range(0, len(base), block.shape[1]):
            np.matmul(queries[row : row + len(block)], base[col : col + block.shape[1]].T, out=block)
    return block[:1]


def flat_index(table: Matrix) -> Any:  # noqa: ANN401
    index = faiss.IndexFlatL2(table.shape[1])
    index.add(table)
    return index.search(table, 11)[1][:, 1:]


def least_squares(driver: str, a: Matrix, b: Matrix) -> Any:  # noqa: ANN401
    return scipy.linalg.lstsq(a, b, lapack_driver=driver, check_finite=False)[0]


JOBS: dict[str, Callable[..., Matrix]] = {
    "product": product,
    "faiss": flat_index,
    "neighbours": lambda table: NearestNeighbors(n_neighbors=10, algorithm="brute").fit(table).kneighbors()[1],
    "kmeans": lambda points, start: KMeans(len(start), init=start, n_init=1, max_iter=20, tol=0).fit(points).labels_,
    "pca": lambda data: PCA(64, svd_solver="covariance_eigh").fit_transform(data),
    **{driver: partial(least_squares, driver) for driver in ["gelsd", "gelss", "gelsy"]},
}


def main() -> None:
    name, *inputs, output = sys.argv[1:]
    start = time.perf_counter()
    np.save(output, JOBS[name](*(np.load(path, mmap_mode="r") for path in inputs)))
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
