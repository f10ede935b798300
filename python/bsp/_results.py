"""What the shipped jobs return. A field for which the job was given a path holds that Path in place of an array."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# A type checker lets this be used as an array, which it is unless the caller has asked for a file.
Stored: TypeAlias = NDArray[Any] | Any


class Neighbours(NamedTuple):
    """The result of knn(), with a row for each query and the nearest neighbour first."""

    ids: Stored
    """The neighbours' row numbers, from 0."""
    distances: Stored
    """Their Euclidean distances, or one minus their cosines, or their inner products."""


class Clusters(NamedTuple):
    """The result of kmeans()."""

    centres: Stored
    labels: Stored
    """Each point's cluster, as an index into `centres`."""
    inertia: float
    """The sum of the squared distances from the points to their centres."""
    iterations: int
    converged: bool


class Components(NamedTuple):
    """The result of pca(), with the largest variance first."""

    scores: Stored
    """The centred data along the components, with a column for each."""
    components: Stored
    """A component of length 1 in each row."""
    variances: Stored
    mean: Stored
    total_variance: float
    """The sum over all columns, so `variances / total_variance` is the share that each component explains."""
    residual: float
    """How far the components are from being exact eigenvectors of the covariance matrix."""


class Fit(NamedTuple):
    """The result of lstsq()."""

    x: Stored
    """The coefficients. An intercept is the last row."""
    residual_norms: NDArray[np.float64]
    """The length of `b - a @ x` for each column of `b`. NumPy gives the squares of these."""
    rank: int
    singular_values: NDArray[np.float64]


class Solution(NamedTuple):
    """The result of cg()."""

    x: Stored
    iterations: int
    residual: float
    """The length of `b - a @ x`, as a share of that of `b`."""
