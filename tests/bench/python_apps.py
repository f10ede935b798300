"""The same three loops for bsp and for mpi4py. `python_apps.py bsp|mpi WORK [shm]` prints the seconds of a step."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float64]
STEPS = {"object": 50_000, "sum": 20, "heat": 20}
SIDE = 4096


def small_object(index: int) -> object:
    return {"from": index, "loss": 0.25, "name": "step"}


def relax(grid: Grid, following: Grid) -> None:
    """One Jacobi step of the heat equation, on rows with a halo above and below."""
    following[1:-1, 1:-1] = 0.25 * (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:])


def grids(index: int, count: int) -> list[Grid]:
    first = np.random.default_rng(index).random((SIDE // count + 2, SIDE))
    return [first, first.copy()]


def seconds_of(step: Callable[[], object], barrier: Callable[[], None], steps: int) -> float:
    for _ in range(steps // 10):
        step()
    barrier()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    barrier()
    return (time.perf_counter() - start) / steps


def with_bsp(peer: Any, work: str) -> float:
    index, count = peer.index, peer.count
    value = small_object(index)
    values, totals = (np.ones(8 << 20), np.empty(8 << 20)) if work == "sum" else (None, None)
    pair = grids(index, count) if work == "heat" else []

    def exchange() -> object:
        for to in range(count):
            peer.send(to, value)
        peer.sync()
        return peer.messages()

    def heat() -> None:
        grid = pair[0]
        if index > 0:
            peer.send(index - 1, grid[1])
        if index < count - 1:
            peer.send(index + 1, grid[-2])
        peer.sync()
        for sender, row in peer.messages():
            grid[0 if sender < index else -1] = row
        relax(*pair)
        pair.reverse()

    steps: dict[str, Callable[[], object]] = {
        "object": exchange,
        "sum": lambda: peer.all_reduce(values, out=totals),
        "heat": heat,
    }
    return seconds_of(steps[work], peer.barrier, STEPS[work])


def with_mpi(work: str) -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    index, count = world.rank, world.size
    objects = [small_object(index)] * count
    values, totals = (np.ones(8 << 20), np.empty(8 << 20)) if work == "sum" else (None, None)
    pair = grids(index, count) if work == "heat" else []
    above, below = (other if 0 <= other < count else MPI.PROC_NULL for other in (index - 1, index + 1))

    def heat() -> None:
        grid = pair[0]
        world.Sendrecv(grid[1], above, recvbuf=grid[-1], source=below)
        world.Sendrecv(grid[-2], below, recvbuf=grid[0], source=above)
        relax(*pair)
        pair.reverse()

    steps: dict[str, Callable[[], object]] = {
        "object": lambda: world.alltoall(objects),
        "sum": lambda: world.Allreduce(values, totals),
        "heat": heat,
    }
    seconds = seconds_of(steps[work], world.Barrier, STEPS[work])
    if index == 0:
        print(seconds)


if __name__ == "__main__":
    if sys.argv[1] == "mpi":
        with_mpi(sys.argv[2])
    else:
        import bsp

        print(bsp.run(with_bsp, sys.argv[2], peers=2, quiet=True, transport="shm" if "shm" in sys.argv else None)[0])
