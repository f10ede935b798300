"""The shipped jobs on the rows of a matrix. docs/linalg.md has their methods, their checks and their limits."""

import operator
from pathlib import Path
from typing import Any, Literal, SupportsIndex, Unpack, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bsp._arrays import empty, is_sparse, matrix_of, type_name
from bsp._errors import InputError
from bsp._job import run_job
from bsp._loans import Loans, is_path
from bsp._options import DeviceOptions, JobOptions, PathLike, require_known
from bsp._results import Clusters, Components, Fit, Neighbours, Solution


class CheckedOptions(JobOptions, total=False):
    """The keywords of a job whose result is checked."""

    verify: Literal["fast", "full", "off"] | None


class LinalgOptions(CheckedOptions, DeviceOptions, total=False):
    """The keywords of a job whose result is checked, and that can use GPUs."""


def result_type(dtype: DTypeLike | None) -> str:
    """Returns the value of --dtype."""
    if dtype is None or (isinstance(dtype, str) and dtype == "auto"):
        return "auto"
    if (name := type_name(dtype)) not in ("f32", "f64"):
        raise InputError(f"`dtype` must be float32 or float64, and not {name}")
    return name


def knn(
    x: object,
    k: SupportsIndex,
    queries: object = None,
    *,
    metric: Literal["l2", "cosine", "dot"] = "l2",
    out: PathLike | None = None,
    distances: PathLike | None = None,
    dtype: DTypeLike | None = None,
    **options: Unpack[LinalgOptions],
) -> Neighbours:
    """Returns the ids of the `k` rows of `x` that are nearest to each query, and their distances.

    The order is exactly that of float64. With no `queries`, each row of `x` is one, and is not its own neighbour. A
    vector is a single query. `out` and `distances` are paths for the two results, which are otherwise arrays.
    """
    require_known(options, LinalgOptions, "knn")
    asked = queries if queries is None or is_path(queries) else matrix_of(queries, "queries")
    with Loans() as loans:
        base = x if is_path(x) else matrix_of(x, "x")
        # If the base is a vector too, each of its entries is a point, and so is each of the queries'.
        is_one_query = getattr(asked, "ndim", 2) == 1 and getattr(base, "shape", (0, 0))[1:] not in [(), (1,)]
        own = {
            "output": loans.output(out, "ids"),
            "distances": loans.output(distances, "distances"),
            "input": loans.matrix(base, "x"),
            "queries": None if asked is None else loans.matrix(asked[None] if is_one_query else asked, "queries"),  # type: ignore[index]
        }
        run_job(
            "bsp/knn",
            own | {"neighbours": operator.index(k), "metric": metric, "dtype": result_type(dtype)} | options,
            loans,
        )
        return Neighbours(loans.array(str(own["output"])), loans.array(str(own["distances"])))


def kmeans(
    x: object,
    k: SupportsIndex | None = None,
    *,
    start: object = None,
    init: Literal["spaced", "kmeans++"] | None = None,
    seed: int | None = None,
    restarts: int | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    metric: Literal["l2", "cosine"] = "l2",
    out: PathLike | None = None,
    labels: PathLike | None = None,
    dtype: DTypeLike | None = None,
    **options: Unpack[LinalgOptions],
) -> Clusters:
    """Clusters the rows of `x` with Lloyd's iterations, until no point changes its cluster.

    It starts from `k` evenly spaced rows, or from the centres in `start`. With `seed` or `restarts` it draws its start
    by kmeans++, and keeps the best of the restarts. It also stops after `iterations`, which is 300 by default, or once
    the centres move by no more than `tolerance` times the mean variance. `out` and `labels` are paths for the centres
    and the labels, which are otherwise arrays.
    """
    require_known(options, LinalgOptions, "kmeans")
    if (k is None) == (start is None):
        raise InputError("give one of `k` and `start`")
    with Loans() as loans:
        centres, assigned = loans.output(out, "centres"), loans.output(labels, "labels")
        own = {"input": loans.matrix(x, "x"), "start": None if start is None else loans.matrix(start, "start")}
        method = {"clusters": k, "init": init, "seed": seed, "restarts": restarts, "iterations": iterations}
        results = {"output": centres, "labels": assigned, "dtype": result_type(dtype), "integer_labels": True}
        keywords = own | method | {"tolerance": tolerance, "metric": metric} | results | options
        figures = run_job("bsp/kmeans", keywords, loans).figures
        (inertia,), (steps,), (converged,) = figures["inertia"], figures["iterations"], figures["converged"]
        return Clusters(loans.array(centres), loans.array(assigned), inertia, int(steps), bool(converged))


@overload
def gram(
    x: object,
    kind: Literal["gram", "covariance", "correlation"] = "gram",
    *,
    out: None = None,
    dtype: DTypeLike | None = None,
    **options: Unpack[LinalgOptions],
) -> NDArray[Any]: ...
@overload
def gram(
    x: object,
    kind: Literal["gram", "covariance", "correlation"] = "gram",
    *,
    out: PathLike,
    dtype: DTypeLike | None = None,
    **options: Unpack[LinalgOptions],
) -> Path | str: ...
def gram(
    x: object,
    kind: Literal["gram", "covariance", "correlation"] = "gram",
    *,
    out: PathLike | None = None,
    dtype: DTypeLike | None = None,
    **options: Unpack[LinalgOptions],
) -> Any:
    """Returns `x.T @ x`, or the covariances or the correlations of the columns of `x`, with sums in float64.

    With `out`, the result goes to that file, and its Path is returned.
    """
    require_known(options, LinalgOptions, "gram")
    with Loans() as loans:
        result = loans.output(out, "result")
        own = {"input": loans.matrix(x, "x"), "output": result, "kind": kind, "dtype": result_type(dtype)}
        run_job("bsp/gram", own | options, loans)
        return loans.array(result)


def pca(
    x: object,
    k: SupportsIndex,
    *,
    method: Literal["auto", "covariance", "randomised"] = "auto",
    tolerance: float | None = None,
    iterations: int | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    components: PathLike | None = None,
    variances: PathLike | None = None,
    mean: PathLike | None = None,
    dtype: DTypeLike | None = None,
    **options: Unpack[LinalgOptions],
) -> Components:
    """Returns the first `k` principal components of the rows of `x`, and each row's scores along them.

    `tolerance`, `iterations` and `seed` are for the randomised method, which suits wide data. `out` is a path for the
    scores, and the next three are paths for the other results. Each is otherwise an array.
    """
    require_known(options, LinalgOptions, "pca")
    with Loans() as loans:
        paths = {"output": out, "components": components, "variances": variances, "mean": mean}
        results = {name: loans.output(path, name) for name, path in paths.items()}
        own = {"input": loans.matrix(x, "x"), "count": operator.index(k), "dtype": result_type(dtype)}
        steps = {"method": method, "tolerance": tolerance, "iterations": iterations, "seed": seed}
        figures = run_job("bsp/pca", own | steps | results | options, loans).figures
        scores, axes, spreads, means = map(loans.array, results.values())
        return Components(scores, axes, spreads, means, figures["total variance"][0], figures["residual"][0])


def lstsq(
    a: object,
    b: object,
    *,
    ridge: float = 0,
    intercept: bool = False,
    out: PathLike | None = None,
    dtype: DTypeLike | None = None,
    **options: Unpack[CheckedOptions],
) -> Fit:
    """Returns the `x` for which `a @ x` is nearest to `b`, by a QR factorisation in float64.

    `ridge` times the squared length of `x` is added to the squared residual. With `intercept` a constant is fitted too,
    as the last row of `x`, and the ridge spares it. `out` is a path for `x`, which is otherwise an array.
    """
    require_known(options, CheckedOptions, "lstsq")
    with Loans() as loans:
        x = loans.output(out, "x")
        own = {"matrix_a": loans.matrix(a, "a"), "matrix_b": loans.matrix(b, "b"), "output": x}
        problem = {"ridge": ridge, "intercept": intercept, "dtype": result_type(dtype)}
        figures = run_job("bsp/lstsq", own | problem | options, loans).figures
        residuals, values = np.array(figures["residuals"]), np.array(figures["singular values"])
        return Fit(loans.array(x), residuals, int(figures["rank"][0]), values)


def _triples_of(sparse: Any, b: object) -> NDArray[np.float64]:
    rows, cols = sparse.shape
    if rows != cols:
        raise InputError(f"a is {rows} x {cols}, and not square")
    if sparse.dtype.kind not in "biuf":
        raise InputError(f"a holds values of the dtype {sparse.dtype}, and not real numbers")
    if isinstance(b, np.ndarray) and b.size != rows:
        raise InputError(f"b has the shape {b.shape}, and a needs a vector of {rows}")
    entries = sparse.tocoo(copy=False)
    triples = empty((3, entries.nnz))
    triples[0], triples[1], triples[2] = entries.row, entries.col, entries.data
    return triples.T


def cg(
    a: object,
    b: object,
    *,
    tolerance: float | None = None,
    iterations: int | None = None,
    out: PathLike | None = None,
    dtype: DTypeLike = "float64",
    **options: Unpack[JobOptions],
) -> Solution:
    """Solves `a @ x = b` by conjugate gradients. `a` is symmetric and positive definite, and may be a sparse matrix.

    It stops once the residual has shrunk by the factor `tolerance`, and raises JobError if that takes more than
    `iterations`. `out` is a path for `x`, which is otherwise an array.
    """
    require_known(options, JobOptions, "cg")
    with Loans() as loans:
        x = loans.output(out, "x")
        side = b if is_path(b) else matrix_of(b, "b")
        matrix = loans.matrix(_triples_of(a, side) if is_sparse(a) else a, "a")
        own = {"matrix_a": matrix, "triples": is_sparse(a), "vector_b": loans.matrix(side, "b"), "output": x}
        limits = {"tolerance": tolerance, "iterations": iterations, "dtype": result_type(dtype)}
        figures = run_job("bsp/cg", own | limits | options, loans).figures
        return Solution(loans.array(x), int(figures["iterations"][0]), figures["residual"][0])
