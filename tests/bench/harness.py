"""Times two systems in alternation, so that a noisy machine treats both alike."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

BUILD = Path(os.environ.get("BSP_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))
SUBMIT = BUILD / "bin/bsp-submit"
BSP = BUILD / "bin/bsp"
HERE = Path(__file__).parent
PROGRAMS = BUILD / "tests/bench"
MPI_OVER_TCP = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "lo"]

Timer = Callable[[], float]


def mpirun(ranks: int = 2) -> list[str]:
    """Each rank is bound to one of this process's cores. If they are too few, the ranks share them and yield."""
    cores = sorted(os.sched_getaffinity(0))
    bound = ["--use-hwthread-cpus", "--cpu-list", ",".join(map(str, cores)), "--bind-to", "cpu-list:ordered"]
    sharing = ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    return ["mpirun", "-np", str(ranks), *(bound if ranks <= len(cores) else sharing), *as_root]


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def processor() -> str:
    fields = dict(line.split(":", 1) for line in run("env", "LC_ALL=C", "lscpu").splitlines() if ":" in line)
    name, family, model = (fields.get(key, "unknown").strip() for key in ["Model name", "CPU family", "Model"])
    return f"{len(os.sched_getaffinity(0))} cores of an {name} (family {family}, model {model})"


def flushed(timer: Timer, writes: Path | None) -> Timer:
    """No run pays for deleting or flushing the file that an earlier one wrote."""

    def without_leftovers() -> float:
        if writes:
            writes.unlink(missing_ok=True)
            os.sync()
        seconds = timer()
        if writes:
            os.sync()
        return seconds

    return without_leftovers


def whole_process(*command: object, writes: Path | None = None) -> Timer:
    """Times a command from start to exit."""
    return flushed(in_process(lambda: run(*command)), writes)


def printed(*command: object, writes: Path | None = None) -> Timer:
    """For a command that times itself, and prints the seconds first."""
    return flushed(lambda: float(run(*command).split()[0]), writes)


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
