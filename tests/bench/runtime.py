"""Starting, messages, supersteps and restarts."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import (
    HERE,
    MPI_OVER_TCP,
    PROGRAMS,
    SUBMIT,
    Timer,
    alternate,
    in_turns,
    mpirun,
    printed,
    run,
    whole_process,
)
from results import Figure, Row, shown


def start(folder: Path, runs: int) -> Iterator[Row]:
    run("mpicc", "-O2", HERE / "empty_mpi.c", "-o", folder / "empty_mpi")
    empty = PROGRAMS / "bench_empty"
    timers = [whole_process(SUBMIT, empty, "--peers", 2), printed(PROGRAMS / "bench_start", empty)]
    yield Row(
        "an empty job, start to exit",
        "`mpirun -np 2`",
        *alternate(timers[0], whole_process(*mpirun(), folder / "empty_mpi"), runs),
    )
    yield Row("an empty job, `bsp::start` to its result", "`bsp-submit`", *alternate(timers[1], timers[0], 7 * runs))


def messages(_folder: Path, runs: int) -> Iterator[Row]:
    lines = [line.split() for line in run(PROGRAMS / "bench_messages", "--peers", 2, "--runs", runs + 1).splitlines()]
    single, packed = ([float(seconds) for way, seconds, _ in lines[2:] if way == name] for name in ["single", "packed"])
    allocations = max(int(count) for way, _, count in lines if way == "single")
    yield Row(
        f"10 million 8-byte messages each way ({allocations} allocations)",
        "one vector, packed by hand",
        single,
        packed,
    )


def superstep(words: int, steps: int, *flags: object, peers: int = 2) -> Timer:
    return printed(
        PROGRAMS / "bench_superstep", "--peers", peers, "--words", words, "--steps", steps, "--quiet", *flags
    )


def supersteps(folder: Path, runs: int) -> Iterator[Row]:
    run("mpicc", "-O3", HERE / "superstep_mpi.c", "-o", folder / "mpi")

    def mpi(words: int, steps: int, buffers: str, *flags: object) -> Timer:
        return printed(*mpirun(), *flags, folder / "mpi", words, steps, buffers)

    large = 8 << 20
    encrypted = ["-Dbsp.transport.force.tcp=true", "-Dbsp.transport.shared.arrays=false"]
    plain = [*encrypted, "-Dbsp.transport.encrypt=false"]
    small_mpi, small_tcp = mpi(1, 300_000, "reused"), mpi(1, 5000, "reused", *MPI_OVER_TCP)
    large_tcp = mpi(large, 10, "reused", *MPI_OVER_TCP)
    bare = printed(PROGRAMS / "bench_superstep_zmq", folder / "socket", 5000)
    for work, ours, beside, theirs in [
        ("8 bytes", superstep(1, 5000), "Open MPI", small_mpi),
        ("8 bytes", superstep(1, 5000), "a bare ZeroMQ exchange", bare),
        ("8 bytes, `--transport shm`", superstep(1, 300_000, "--transport", "shm"), "Open MPI", small_mpi),
        ("64 MiB from `allocate`", superstep(large, 15), "Open MPI, reused buffers", mpi(large, 15, "reused")),
        (
            "64 MiB from a fresh vector",
            superstep(large, 10, "--fresh"),
            "Open MPI, fresh buffers",
            mpi(large, 10, "fresh"),
        ),
        ("8 bytes, encrypted TCP", superstep(1, 5000, *encrypted), "Open MPI, plain TCP", small_tcp),
        ("64 MiB, encrypted TCP", superstep(large, 10, *encrypted), "Open MPI, plain TCP", large_tcp),
        ("64 MiB, encrypted TCP", superstep(large, 10, *encrypted), "plain TCP", superstep(large, 10, *plain)),
        ("64 MiB, plain TCP", superstep(large, 10, *plain), "Open MPI, plain TCP", large_tcp),
    ]:
        yield Row(f"a superstep of {work}", beside, *alternate(ours, theirs, runs))


def peers(_folder: Path, runs: int) -> Iterator[Figure]:
    for count, steps in [(2, 5000), (8, 1000), (32, 200), (128, 30)]:
        timers = [superstep(1, steps, "--transport", transport, peers=count) for transport in ["zmq", "shm"]]
        zmq, shm = map(shown, in_turns(timers, min(runs, 3)))
        yield Figure(f"a superstep of 8 bytes on {count} peers", f"{zmq}, or {shm} with `--transport shm`")
    seconds = whole_process("prlimit", "--nofile=1024:", SUBMIT, "hello", "--peers", 256, "--quiet")()
    yield Figure("`hello` on 256 peers, with a soft limit of 1024 descriptors", f"{seconds:.3g} s")


def restart(folder: Path, runs: int) -> Iterator[Figure]:
    def once() -> float:
        """From the kill to the first line that a peer of the next attempt writes at the end of a superstep."""
        words = [
            "cg",
            "--size=64",
            "--tolerance=0",
            "--peers=2",
            "--debug",
            "-Dbsp.checkpoint.interval=50",
            f"-Dbsp.output.dir={folder}",
        ]
        log = folder / "logs/peer-0.log"
        log.unlink(missing_ok=True)

        def await_supersteps(attempt: int, count: int) -> None:
            while True:
                with contextlib.suppress(FileNotFoundError, IndexError):
                    if log.read_text().split(" is process ")[attempt].count("sync()") >= count:
                        return
                time.sleep(0.001)

        with subprocess.Popen([SUBMIT, *words], stderr=subprocess.DEVNULL) as job:
            try:
                await_supersteps(1, 60)
                killed = time.perf_counter()
                os.kill(int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()[1]), signal.SIGKILL)
                await_supersteps(2, 1)
                return time.perf_counter() - killed
            finally:
                job.terminate()

    yield Figure(
        "from a peer's SIGKILL to computing again",
        shown([once() for _ in range(runs)]),
    )
