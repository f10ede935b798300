"""Times two systems in alternation, so that a noisy machine treats both alike."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("BSP_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))
SUBMIT = BUILD / "bin/bsp-submit"
BSP = BUILD / "bin/bsp"
HERE = Path(__file__).parent
MPIRUN = ["mpirun", "-np", "2", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]

Timer = Callable[[], float]


def shown(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


@dataclass
class Figure:
    """A result with no other system beside it."""

    work: str
    result: str

    def __str__(self) -> str:
        return f"| {self.work} | {self.result} | | | | |"


@dataclass
class Row:
    work: str
    beside: str
    ours: list[float]
    theirs: list[float]
    target: float

    HEADER = "| Work | bsp | Beside | Its time | Ratio | Target |\n|---|---|---|---|---|---|"

    def __str__(self) -> str:
        ours, theirs = statistics.median(self.ours), statistics.median(self.theirs)
        verdict = "" if ours / theirs <= self.target else ", missed"
        return (
            f"| {self.work} | {shown(ours)} | {self.beside} | {shown(theirs)} "
            f"| {ours / theirs:.2f} | {self.target:.2f}{verdict} |"
        )


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def processor() -> str:
    fields = dict(line.split(":", 1) for line in run("env", "LC_ALL=C", "lscpu").splitlines() if ":" in line)
    name, family, model = (fields.get(key, "unknown").strip() for key in ["Model name", "CPU family", "Model"])
    return f"{name}, family {family}, model {model}, {len(os.sched_getaffinity(0))} cores"


def whole_process(*command: object, writes: Path | None = None) -> Timer:
    """Times a command from start to exit. No run pays for deleting or flushing what an earlier one wrote."""

    def timer() -> float:
        if writes:
            writes.unlink(missing_ok=True)
            os.sync()
        start = time.perf_counter()
        run(*command)
        seconds = time.perf_counter() - start
        if writes:
            os.sync()
        return seconds

    return timer


def printed(*command: object) -> Timer:
    """For a command that times itself, and prints the seconds first."""
    return lambda: float(run(*command).split()[0])


def in_process(work: Callable[[], object]) -> Timer:
    def timer() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return timer


def peak_memory(*command: object) -> int:
    """The most bytes that were resident in any one of the command's processes, mapped files included."""
    words = ["/usr/bin/time", "--format=%M", *map(str, command)]
    return 1024 * int(subprocess.run(words, check=True, capture_output=True, text=True).stderr.split()[-1])


def generated(path: Path, rows: int, cols: int, seed: int = 1, dtype: str = "f64") -> Path:
    run(BSP, "generate", path, "--rows", rows, "--cols", cols, "--seed", seed, "--dtype", dtype)
    return path


def in_turns(timers: list[Timer], runs: int) -> list[list[float]]:
    """The first turn only warms the caches."""
    turns = [[timer() for timer in timers] for _ in range(runs + 1)][1:]
    return [list(times) for times in zip(*turns, strict=True)]


def alternate(ours: Timer, theirs: Timer, runs: int) -> tuple[list[float], list[float]]:
    first, second = in_turns([ours, theirs], runs)
    return first, second
