"""Rows on which a careless search goes wrong, and the keys that a careful one must find."""

import numpy as np
from support import random_matrix


def near_duplicates(rows, cols):
    return (random_matrix(3, cols, seed=1)[np.arange(rows) % 3] + 1e-5 * random_matrix(rows, cols)).astype(np.float32)


def two_far_clouds(rows, cols):
    return random_matrix(rows, cols) + 1e9 * (-1) ** np.arange(rows)[:, None] * random_matrix(1, cols, seed=1)


def small_integers(rows, cols):
    """Most distances are ties, and many rows are there twice."""
    values = np.random.default_rng(0).integers(-1, 2, (rows // 2 + 1, cols), np.int8)
    values[:, 0] = 1
    return np.tile(values, (2, 1))[:rows]


def wild_lengths(rows, cols):
    return random_matrix(rows, cols) * 10.0 ** np.random.default_rng(1).uniform(-60, 60, (rows, 1))


HARD_DATA = {
    "plain": lambda rows, cols: random_matrix(rows, cols).astype(np.float32),
    "far from zero": lambda rows, cols: (random_matrix(rows, cols) + 1e4).astype(np.float32),
    "near duplicates": near_duplicates,
    "two far clouds": two_far_clouds,
    "uneven columns": lambda rows, cols: (random_matrix(rows, cols) * np.logspace(-4, 4, cols)).astype(np.float32),
    "small integers": small_integers,
    "wild lengths": wild_lengths,
    "tiny": lambda rows, cols: 1e-120 * random_matrix(rows, cols),
    "huge": lambda rows, cols: 1e120 * random_matrix(rows, cols),
    "sorted": lambda rows, cols: np.cumsum(np.abs(random_matrix(rows, cols)), axis=0).astype(np.float16),
}


def keys_between(queries, base, metric):
    """Returns the keys in long doubles, from the differences, so that no digits cancel."""
    queries, base = (np.asarray(rows, np.longdouble) for rows in (queries, base))
    if metric == "dot":
        return -queries @ base.T
    if metric == "cosine":
        queries, base = (rows / np.sqrt((rows**2).sum(axis=1, keepdims=True)) for rows in (queries, base))
    return np.array([((base - query) ** 2).sum(axis=1) for query in queries]) / (2 if metric == "cosine" else 1)
