"""Sorting and counting more than fits in memory."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import SUBMIT, Timer, alternate, run, whole_process
from results import Figure, Row

RECORD_BYTES = 100
KEY_BYTES = 10


def records(path: Path, size: int) -> Path:
    """Writes lines of random letters: a key, a tab and a value."""
    generator = np.random.default_rng(1)
    at_once = 500_000
    with path.open("wb") as file:
        for _ in range(size // RECORD_BYTES // at_once):
            lines = generator.integers(ord("A"), ord("z") + 1, (at_once, RECORD_BYTES), dtype=np.uint8)
            lines[:, KEY_BYTES] = ord("\t")
            lines[:, -1] = ord("\n")
            file.write(lines.tobytes())
    return path


def ours(app: str, source: Path, memory: str, *flags: object) -> Timer:
    output = source.with_name("ours.txt")
    limits = ["--peers", 2, "--memory", memory, "--scratch-dir", source.parent, "--quiet"]
    return whole_process(SUBMIT, app, "-i", source, "-o", output, *limits, *flags, writes=output)


def sort(folder: Path, runs: int) -> Iterator[Row]:
    large, small = records(folder / "large.txt", 2 * 10**9), records(folder / "small.txt", 2 * 10**8)
    output = folder / "gnu.txt"
    # The budget of bsp is for each process, so GNU sort gets as much as both peers and the master together.
    gnu = ["env", "LC_ALL=C", "sort", "--parallel=2", "-S", "384M", "-T", folder, "-o", output, large]
    times = alternate(ours("sort", large, "128M"), whole_process(*gnu, writes=output), min(runs, 5))
    run("cmp", output, folder / "ours.txt")
    yield Row("`sort` of 2 GB with `--memory 128M`", "GNU sort", *times)
    times = alternate(ours("sort", large, "128M"), ours("sort", small, "128M"), min(runs, 5))
    yield Row("the same", "a tenth of the input", *times)


def budgets(folder: Path, _runs: int) -> Iterator[Figure]:
    source, report = records(folder / "records.txt", 5 * 10**8), folder / "report.json"
    for app in ["sort", "wordcount"]:
        seconds = ours(app, source, "32M", "--report", report)()
        peak = json.loads(report.read_text())["counters"]["bsp.memory.peak"]
        yield Figure(f"`{app}` of 500 MB with `--memory 32M`", f"{seconds:.3g} s, and a peak of {peak >> 20} MiB")
