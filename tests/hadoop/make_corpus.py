"""Writes tests/fixtures/corpus afresh with Hadoop, NumPy, SciPy, pandas and NetworkX.

It needs Java, and the packages of tests/requirements-full.txt.
"""

import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyspark
import scipy.io
import scipy.sparse

HERE = Path(__file__).resolve().parent
SOURCE, DAMPING, ITERATIONS = 3, 0.85, 60


def write_table(name: str, header: str, rows: Iterable[Sequence[object]]) -> None:
    Path(name).write_text("".join("\t".join(map(str, row)) + "\n" for row in [header.split(), *rows]))


def matrices_and_records() -> None:
    jars = Path(pyspark.__file__).parent / "jars/*"
    subprocess.run(["java", "-cp", jars, HERE / "WriteCorpus.java"], check=True)
    Path("records/text_long_block.expect.tsv").write_text(f"na\u00efve\t{-(2**63)}\ntwo words\t7\n")
    Path("records/vint_double_plain.expect.tsv").write_text("-113\t0.1\n70000\t-2e300\n")

    rows = np.arange(30)[:, None] + np.arange(5) / 4
    np.save("matrix/fortran_big_endian.npy", np.asfortranarray(rows.astype(">f4")))
    scipy.io.mmwrite("matrix/array.mtx", rows)
    scipy.io.mmwrite("matrix/coordinate.mtx", scipy.sparse.coo_array(rows))
    pd.DataFrame(rows, columns=list("abcde")).to_csv("matrix/pandas.csv.gz", sep=";", decimal=",")
    np.save("expect.npy", rows)
    files = sorted([*Path("matrix").iterdir(), *Path("records").glob("*.seq")])
    write_table("MANIFEST.tsv", "file", [[file] for file in files])


def bad_files() -> None:
    plain = Path("matrix/plain.seq").read_bytes()
    Path("bad/cut.seq").write_bytes(plain[:-3])
    Path("bad/version.seq").write_bytes(b"SEQ\7" + plain[4:])
    np.save("bad/complex.npy", np.ones((2, 2), complex))
    causes = {"cut.seq": "truncated", "version.seq": "unknown-version", "complex.npy": "complex"}
    write_table("bad/CASES.tsv", "file cause", causes.items())


def graph_cases(name: str, directed: bool) -> Iterable[list[object]]:
    """Writes a graph in Graphalytics' files, with NetworkX's answers."""
    graph = nx.gnm_random_graph(24, 26, seed=5, directed=directed)
    for number, edge in enumerate(graph.edges):
        graph.edges[edge]["weight"] = (number % 7 + 1) / 8
    Path(f"graph/{name}.v").write_text("".join(f"{vertex}\n" for vertex in graph))
    nx.write_weighted_edgelist(graph, f"graph/{name}.e")
    Path(f"graph/{name}.adj").write_text("\n".join(nx.generate_adjlist(graph)) + "\n")
    hops = nx.single_source_shortest_path_length(graph, SOURCE)
    distances = nx.single_source_dijkstra_path_length(graph, SOURCE)
    answers = {
        "BFS": {vertex: hops.get(vertex, 2**63 - 1) for vertex in graph},
        "SSSP": {vertex: distances.get(vertex, "Infinity") for vertex in graph},
        "PR": nx.pagerank(graph, DAMPING, weight=None, tol=1e-13, max_iter=1000),
        "WCC": {vertex: min(part) for part in nx.connected_components(graph.to_undirected()) for vertex in part},
    }
    for algorithm, values in answers.items():
        Path(f"graph/{name}-{algorithm}").write_text("".join(f"{vertex} {values[vertex]}\n" for vertex in graph))
        ranking = [DAMPING, ITERATIONS] if algorithm == "PR" else ["-", "-"]
        source = SOURCE if algorithm in ["BFS", "SSSP"] else "-"
        yield [name, algorithm, str(directed).lower(), source, *ranking, f"{name}-{algorithm}"]


def main() -> None:
    os.chdir(HERE.parent / "fixtures/corpus")
    matrices_and_records()
    bad_files()
    cases = [*graph_cases("directed", True), *graph_cases("undirected", False)]
    write_table("graph/CASES.tsv", "graph algorithm directed source damping iterations expected", cases)


if __name__ == "__main__":
    main()
