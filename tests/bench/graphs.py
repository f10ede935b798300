"""Vertex programs, on a Kronecker graph of scale 20 and edge factor 16 unless a row says otherwise."""

import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import BSP, BUILD, HERE, SUBMIT, Timer, alternate, in_turns, printed, run, whole_process
from results import Figure, Row

LOOPS = BUILD / "tests/bench/bench_graph_loops"


def kronecker(folder: Path, scale: int) -> Path:
    run(BSP, "generate", folder / "edges.txt", "--graph", "kronecker", "--scale", scale)
    return folder / "edges.txt"


def job(app: str, edges: Path, *flags: object) -> list[object]:
    return [SUBMIT, app, "--edges", edges, "-o", edges.with_name("values.txt"), "--peers", 2, "--quiet", *flags]


def report(app: str, edges: Path, *flags: object) -> dict[str, Any]:
    run(*job(app, edges, *flags, "--report", edges.with_name("report.json")))
    return dict(json.loads(edges.with_name("report.json").read_text()))


def iterations(folder: Path, runs: int) -> Iterator[Row]:
    edges = kronecker(folder, 20)

    def iteration() -> float:
        """The mean of the last 15 whole supersteps."""
        steps = report("pagerank", edges)["by_peer"][0]["supersteps"]
        return float(steps[-2]["start"] - steps[-17]["start"]) / 15

    times = alternate(iteration, printed(LOOPS, "pagerank", edges), min(runs, 5))
    first_rank = float(edges.with_name("values.txt").read_text().split(maxsplit=2)[1])
    assert abs(first_rank / float(run(LOOPS, "pagerank", edges).split()[1]) - 1) < 1e-9
    yield Row("a PageRank iteration", "a pull loop on two threads", *times)

    side = 1000
    edges.write_text(
        "".join(
            f"{at} {to}\n"
            for at in range(side**2)
            for to in [at + 1, at + side]
            if to < side**2 and (to % side or to > at + 1)
        )
    )

    def search(*flags: str) -> Timer:
        return lambda: (
            report("bfs", edges, "--source", 0, "--undirected", *flags)["counters"]["graph.run.microseconds"] / 1e6
        )

    zmq, shm, queue = in_turns([search(), search("--transport", "shm"), printed(LOOPS, "bfs", edges)], runs)
    yield Row("BFS on a 1000 x 1000 grid", "a queue on one thread", zmq, queue)
    yield Row("the same with `--transport shm`", "a queue on one thread", shm, queue)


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


def scales(folder: Path, _runs: int) -> Iterator[Figure]:
    for scale in [20, 23]:
        edges, count = kronecker(folder, scale), 16 << scale
        with edges.open() as lines:
            source = lines.readline().split()[0]
        for app, counted in [("pagerank", count), ("wcc", 2 * count), ("sssp", count)]:
            result = report(app, edges, *["--source", source] * (app == "sssp"))
            memory = sum(peer["peak_memory"] for peer in result["by_peer"])
            yield Figure(
                f"`{app}` at scale {scale}, for each edge",
                f"{memory / counted:.1f} bytes, {1e9 * result['seconds'] / count:.0f} ns",
            )
