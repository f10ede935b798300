"""The graph apps, on a Kronecker graph of scale 20 and edge factor 16 unless a row says otherwise."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from graph_algorithms import LIBRARIES, Edges
from harness import BSP, BUILD, HERE, SUBMIT, Timer, alternate, in_turns, printed, run, whole_process
from results import Figure, Row

LOOPS = BUILD / "tests/bench/bench_graph_loops"
APPS = ["pagerank", "bfs", "wcc", "sssp", "cdlp", "lcc", "triangles", "kcore", "louvain", "msf"]


def kronecker(folder: Path, scale: int) -> Path:
    run(BSP, "generate", folder / "edges.txt", "--graph", "kronecker", "--scale", scale)
    return folder / "edges.txt"


def grid_ends(side: int) -> Edges:
    at = np.arange(side**2).reshape(side, side)
    across, down = np.stack([at[:, :-1], at[:, 1:]], -1), np.stack([at[:-1], at[1:]], -1)
    return np.concatenate([across.reshape(-1, 2), down.reshape(-1, 2)])


def job(app: str, edges: Path, *flags: object, peers: int = 2) -> list[object]:
    return [SUBMIT, app, "--edges", edges, "-o", edges.with_name("values.txt"), "--peers", peers, "--quiet", *flags]


def report(app: str, edges: Path, *flags: object, peers: int = 2) -> dict[str, Any]:
    run(*job(app, edges, *flags, "--report", edges.with_name("report.json"), peers=peers))
    return dict(json.loads(edges.with_name("report.json").read_text()))


def phase(name: str, app: str, edges: Path, *flags: object, peers: int = 2) -> Timer:
    """Times the "load" or the "run" of a job."""
    return lambda: report(app, edges, *flags, peers=peers)["counters"][f"graph.{name}.microseconds"] / 1e6


@dataclass
class Workload:
    """A graph as arrays, with no gaps in its ids and with weights from 1 to 255. Searches start at its first edge."""

    name: str
    plain: Path
    weighted: Path
    source: int

    @staticmethod
    def of(name: str, folder: Path, ends: Edges) -> "Workload":
        ends = np.unique(ends, return_inverse=True)[1].reshape(-1, 2)
        np.save(folder / "plain.npy", ends)
        np.save(folder / "weighted.npy", np.column_stack([ends, np.random.default_rng(0).integers(1, 256, len(ends))]))
        return Workload(name, folder / "plain.npy", folder / "weighted.npy", int(ends[0, 0]))

    def timer(self, app: str, peers: int = 2) -> Timer:
        flags = ["--source", self.source] * (app in ["bfs", "sssp"]) + ["--undirected"] * (
            app in ["bfs", "sssp", "lcc"]
        )
        return phase("run", app, self.weighted if app in ["sssp", "msf"] else self.plain, *flags, peers=peers)


def kronecker_workload(folder: Path) -> Workload:
    run(BSP, "convert", kronecker(folder, 20), folder / "plain.npy", "--dtype", "i64")
    return Workload.of("", folder, np.load(folder / "plain.npy"))


def ask(library: "subprocess.Popen[str]", app: str) -> float:
    assert library.stdin
    assert library.stdout
    print(app, file=library.stdin, flush=True)
    return float(library.stdout.readline())


def beside_the_fastest(workload: Workload, runs: int) -> Iterator[Row]:
    """One run of each library chooses the one that bsp then alternates with."""
    with ExitStack() as stack:
        libraries = {}
        for name in LIBRARIES:
            command = [sys.executable, HERE / "graph_algorithms.py", name, workload.weighted, workload.source]
            library = subprocess.Popen([*map(str, command)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            libraries[name] = stack.enter_context(library)
            assert library.stdout
            assert library.stdout.readline() == "ready\n"
        for app in APPS:
            seconds, name = min((ask(library, app), name) for name, library in libraries.items())
            times = alternate(
                workload.timer(app), partial(ask, libraries[name], app), min(runs, 5 if seconds < 2 else 2)
            )
            yield Row(f"`{app}`{workload.name}", name, *times)


def algorithms(folder: Path, runs: int) -> Iterator[Row]:
    yield from beside_the_fastest(kronecker_workload(folder), runs)


def on_a_grid(folder: Path, runs: int) -> Iterator[Row]:
    yield from beside_the_fastest(Workload.of(" on the grid", folder, grid_ends(1000)), runs)


def plain_loops(folder: Path, runs: int) -> Iterator[Row]:
    edges = kronecker(folder, 20)

    def iteration() -> float:
        """The mean of the last 15 whole supersteps."""
        steps = report("pagerank", edges)["by_peer"][0]["supersteps"]
        return float(steps[-2]["start"] - steps[-17]["start"]) / 15

    times = alternate(iteration, printed(LOOPS, "pagerank", edges), min(runs, 5))
    first_rank = float(edges.with_name("values.txt").read_text().split(maxsplit=2)[1])
    assert abs(first_rank / float(run(LOOPS, "pagerank", edges).split()[1]) - 1) < 1e-9
    yield Row("a PageRank iteration", "a pull loop on two threads", *times)

    np.savetxt(edges, grid_ends(1000), "%d")
    search = partial(phase, "run", "bfs", edges, "--source", 0, "--undirected")
    zmq, shm, queue = in_turns([search(), search("--transport", "shm"), printed(LOOPS, "bfs", edges)], runs)
    yield Row("BFS on a 1000 x 1000 grid", "a queue on one thread", zmq, queue)
    yield Row("the same with `--transport shm`", "a queue on one thread", shm, queue)


def eight_peers(folder: Path, runs: int) -> Iterator[Row]:
    workload = kronecker_workload(folder)
    for app in APPS[:4]:
        yield Row(
            f"`{app}` with 8 peers", "2 peers", *alternate(workload.timer(app, 8), workload.timer(app), min(runs, 5))
        )


def loading(folder: Path, runs: int) -> Iterator[Row]:
    edges, stored = kronecker(folder, 20), folder / "graph.rows"
    run(BSP, "convert", edges, stored)
    times = alternate(phase("load", "pagerank", stored), phase("load", "pagerank", edges), min(runs, 5))
    yield Row("loading a stored graph", "loading its text", *times)
    # A job samples its memory ten times a second, so most runs miss its brief peak.
    quarter = max(peer["peak_memory"] for _ in range(25) for peer in report("pagerank", edges)["by_peer"]) // 4
    times = alternate(
        whole_process(*job("pagerank", edges, "--memory", quarter)),
        whole_process(*job("pagerank", edges)),
        min(runs, 5),
    )
    yield Row(f"`pagerank` with a quarter of its memory, {quarter >> 20} MiB", "all of it", *times)


def libraries(folder: Path, runs: int) -> Iterator[Row]:
    edges = kronecker(folder, 20)
    names = ["igraph", "NetworKit"]
    for app in ["pagerank", "wcc"]:
        others = [
            whole_process(sys.executable, HERE / "graph_libraries.py", name, app, edges, folder / "other.txt")
            for name in names
        ]
        ours, *theirs = in_turns([whole_process(*job(app, edges)), *others], min(runs, 2))
        name, times = min(zip(names, theirs, strict=True), key=lambda pair: statistics.median(pair[1]))
        yield Row(f"`{app}`, text to result", f"{name}, the faster library", ours, times)


def scales(folder: Path, runs: int) -> Iterator[Figure]:
    for scale in [20, 23]:
        edges, count = kronecker(folder, scale), 16 << scale
        with edges.open() as lines:
            source = lines.readline().split()[0]
        for app in APPS[:4]:
            results = [
                report(app, edges, *["--source", source] * (app in ["bfs", "sssp"])) for _ in range(min(runs, 3))
            ]
            memory = max(sum(peer["peak_memory"] for peer in result["by_peer"]) for result in results)
            seconds = statistics.median(result["seconds"] for result in results)
            yield Figure(
                f"`{app}` at scale {scale}, for each edge",
                f"{memory / count:.1f} bytes, {1e9 * seconds / count:.0f} ns",
            )
