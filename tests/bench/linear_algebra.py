"""knn, kmeans, pca and lstsq from file to file, with default settings unless a row says otherwise."""

import json
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from harness import HERE, SUBMIT, Timer, in_turns, printed, run, whole_process
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from results import Figure, Row
from safetensors.numpy import load_file

Floats = NDArray[np.float32]
LEAST_BUDGET = 16 << 20


def normal(rows: int, cols: int, seed: int = 0) -> Floats:
    return np.random.default_rng(seed).standard_normal((rows, cols), np.float32)


def saved(path: Path, values: NDArray[np.floating]) -> Path:
    np.save(path, values)
    return path


def compare(
    work: str, job: list[object], data: Path, rivals: dict[str, list[object]], runs: int
) -> Iterator[Row | Figure]:
    """Times the job beside the fastest of `rivals`, and beside itself in an eighth of the size of `data`.

    Our result goes to ours.npy beside `data`, and the rivals' to theirs.npy.
    """
    ours, theirs = data.with_name("ours.npy"), data.with_name("theirs.npy")
    budget = max(data.stat().st_size // 8, LEAST_BUDGET)
    command = [SUBMIT, *job, "--quiet", "-o", ours]
    timers: list[Timer] = [
        *(
            printed(sys.executable, HERE / "linalg_rivals.py", *words, theirs, writes=theirs)
            for words in rivals.values()
        ),
        whole_process(*command, "--memory", budget, writes=ours),
        whole_process(*command, writes=ours),
    ]
    *others, limited, unlimited = in_turns(timers, min(runs, 5))
    name, fastest = min(zip(rivals, others, strict=True), key=lambda rival: statistics.median(rival[1]))
    yield Row(work, name, unlimited, fastest)
    run(*command, "--memory", budget, "--report", data.with_name("report.json"))
    peak = json.loads(data.with_name("report.json").read_text())["counters"]["bsp.memory.peak"]
    yield Row(
        f"the same in a budget of {budget >> 20} MiB, of which it took {peak >> 20}",
        "itself with no limit",
        limited,
        unlimited,
    )


def neighbours(folder: Path, runs: int) -> Iterator[Row | Figure]:
    base, queries = (
        saved(folder / "base.npy", normal(200_000, 384)),
        saved(folder / "queries.npy", normal(10_000, 384, 1)),
    )
    job: list[object] = ["knn", "-i", base, "-q", queries, "-k", 10]
    yield from compare(
        "`knn`, 10,000 queries in 200,000 x 384, k=10",
        job,
        base,
        {"a bare product in NumPy": ["product", base, queries]},
        runs,
    )


def embeddings(folder: Path, runs: int) -> Iterator[Row | Figure]:
    weights = load_file(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors"))
    table = saved(folder / "table.npy", weights["embeddings.word_embeddings.weight"])
    rivals: dict[str, list[object]] = {"faiss's flat index": ["faiss", table], "scikit-learn": ["neighbours", table]}
    yield from compare(
        "`knn` of every row of all-MiniLM-L6-v2's 30,522 x 384", ["knn", "-i", table, "-k", 10], table, rivals, runs
    )
    same = (np.load(folder / "ours.npy") == np.load(folder / "theirs.npy")).mean()
    yield Figure("Ranks in that table on which scikit-learn and bsp agree", f"{100 * same:.3f}%")


HARD: dict[str, Callable[[Floats], Floats]] = {
    "far from zero": lambda noise: noise + np.float32(1e4),
    "near duplicates of four rows": lambda noise: (
        normal(4, noise.shape[1], 1)[np.arange(len(noise)) % 4] + noise / 10_000
    ),
    "near duplicates of twelve rows": lambda noise: (
        normal(12, noise.shape[1], 1)[np.arange(len(noise)) % 12] + noise / 10_000
    ),
    "columns from 1e-4 to 1e4": lambda noise: noise * np.logspace(-4, 4, noise.shape[1], dtype=np.float32),
}


def hard(folder: Path, runs: int) -> Iterator[Row]:
    for name, make in HARD.items():
        job = [
            SUBMIT,
            "knn",
            "-i",
            saved(folder / "base.npy", make(normal(20_000, 384))),
            "-k",
            10,
            "-o",
            folder / "ids.npy",
        ]
        screened, plain = in_turns(
            [whole_process(*job), whole_process(*job, "-Dbsp.search.screen=false")], min(runs, 5)
        )
        yield Row(f"`knn` of 20,000 x 384, {name}", "itself with `bsp.search.screen=false`", screened, plain)


def blobs() -> Floats:
    return normal(1_000_000, 128) + normal(1000, 128, 1)[np.random.default_rng(2).integers(0, 1000, 1_000_000)]


def mixed_columns() -> Floats:
    return normal(1_000_000, 384) @ (normal(384, 384, 1) / np.arange(1, 385, dtype=np.float32)[:, None])


def clusters(folder: Path, runs: int) -> Iterator[Row | Figure]:
    for name, values in {"1,000 overlapping blobs": blobs(), "pure noise": normal(1_000_000, 128)}.items():
        points, start = saved(folder / "points.npy", values), saved(folder / "start.npy", values[::3907])
        job: list[object] = [
            "kmeans",
            "-i",
            points,
            "--start",
            start,
            "--iterations",
            20,
            "--dtype",
            "auto",
            "--labels",
            folder / "labels.npy",
        ]
        yield from compare(
            f"`kmeans`, 1,000,000 x 128, k=256, 20 iterations, {name}",
            job,
            points,
            {"scikit-learn": ["kmeans", points, start]},
            min(runs, 3),
        )


def components(folder: Path, runs: int) -> Iterator[Row | Figure]:
    data = saved(folder / "data.npy", mixed_columns())
    yield from compare(
        "`pca`, 1,000,000 x 384 to 64",
        ["pca", "-i", data, "-k", 64],
        data,
        {"scikit-learn's `covariance_eigh`": ["pca", data]},
        runs,
    )
    assert np.abs(np.load(folder / "ours.npy")[:, :8] - np.load(folder / "theirs.npy")[:, :8]).max() < 0.01


def fits(folder: Path, runs: int) -> Iterator[Row | Figure]:
    values = np.random.default_rng(0).standard_normal((1_000_000, 200))
    a, b = saved(folder / "a.npy", values), saved(folder / "b.npy", values.sum(axis=1) + normal(len(values), 1)[:, 0])
    rivals: dict[str, list[object]] = {f"SciPy's `{driver}`": [driver, a, b] for driver in ["gelsd", "gelss", "gelsy"]}
    yield from compare("`lstsq`, 1,000,000 x 200, float64", ["lstsq", "-a", a, "-b", b], a, rivals, min(runs, 3))
    assert np.abs(np.load(folder / "ours.npy") - np.load(folder / "theirs.npy")).max() < 1e-12
