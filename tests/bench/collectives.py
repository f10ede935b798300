"""Collectives on one host, beside Open MPI."""

from collections.abc import Iterator
from pathlib import Path

from harness import HERE, MPI_OVER_TCP, PROGRAMS, Timer, alternate, in_turns, mpirun, printed, run
from results import Row
from runtime import superstep

LARGE = 8 << 20


def command(call: str, peers: int, words: int, steps: int, *flags: object) -> list[object]:
    sizes = [f"--peers={peers}", f"--words={words}", f"--steps={steps}"]
    return [PROGRAMS / "bench_collective", "--quiet", f"--call={call}", *sizes, *flags]


def mpi_program(folder: Path) -> Path:
    program = folder / "collective_mpi"
    if not program.exists():
        run("mpicc", "-O3", HERE / "collective_mpi.c", "-o", program)
    return program


def mpi(folder: Path, call: str, peers: int, words: int, steps: int, *flags: object) -> Timer:
    return printed(*mpirun(peers), *flags, mpi_program(folder), call, words, steps)


def numbers(folder: Path, runs: int) -> Iterator[Row]:
    for peers, steps in [(2, 500_000), (8, 10_000)]:
        case = ("all_reduce", peers, 1, steps)
        times = alternate(printed(*command(*case, "--transport=shm")), mpi(folder, *case), runs)
        yield Row(f"`all_reduce` of one number, {peers} peers, `--transport shm`", "Open MPI", *times)
    case = ("all_reduce", 2, 1, 10_000)
    timers = [printed(*command(*case)), superstep(1, 10_000), mpi(folder, *case, *MPI_OVER_TCP)]
    ours, one_superstep, theirs = in_turns(timers, runs)
    yield Row("`all_reduce` of one number, 2 peers", "a superstep of 8 bytes", ours, one_superstep)
    yield Row("`all_reduce` of one number, 2 peers", "Open MPI, plain TCP", ours, theirs)


def sums(folder: Path, runs: int) -> Iterator[Row]:
    for call, peers, steps in [("all_reduce", 2, 15), ("all_reduce", 8, 5), ("all_reduce", 32, 3), ("in_place", 8, 5)]:
        case = (call, peers, LARGE, steps)
        peak = int(run(*command(*case)).split()[1]) >> 20
        times = alternate(printed(*command(*case)), mpi(folder, *case), runs if peers < 32 else min(runs, 3))
        what = "a 64 MiB vector" if call == "all_reduce" else "64 MiB in place"
        yield Row(f"`all_reduce` of {what}, {peers} peers, with a peak of {peak} MiB", "Open MPI", *times)


def moves(folder: Path, runs: int) -> Iterator[Row]:
    for call, steps in [("broadcast", 15), ("all_gather", 15), ("all_to_all", 50)]:
        case = (call, 8, LARGE, steps)
        timers = [printed(*command(*case)), printed(*command(*case, "--arrays")), mpi(folder, *case)]
        vectors, arrays, theirs = in_turns(timers, runs)
        yield Row(f"`{call}` of 64 MiB in vectors, 8 peers", "Open MPI", vectors, theirs)
        yield Row(f"`{call}` of 64 MiB in Arrays, 8 peers", "Open MPI", arrays, theirs)
