"""What the tests of the graph apps share."""

import csv
import json
from pathlib import Path

import networkx as nx
import numpy as np
from support import run


def table(command, *more):
    """Runs a graph app, and returns the rows of its CSV without the header."""
    run(f"bsp-submit {command} -o table.csv", *more)
    with Path("table.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def values(command, *more, key=int, kind=int):
    return {key(vertex): kind(value) for vertex, value in table(command, *more)}


def figures(command, *more):
    run(f"bsp-submit {command} -o table.csv --report figures.json", *more)
    return json.loads(Path("figures.json").read_text())["figures"]


def groups(labels):
    members = {}
    for vertex, label in labels.items():
        members.setdefault(label, []).append(vertex)
    return sorted(members.values())


def write_edges(path, edges):
    Path(path).write_text("".join(" ".join(map(str, edge)) + "\n" for edge in edges))


def random_edges(shape, seed=0):
    """Returns triples with loops, repeats, equal weights and gaps in the ids.

    A peer knows every vertex of the "dense" graph and few of the others. The "skewed" one has hubs, and the "chain" has
    its vertices in a random order, so that nearly every step leads to another peer.
    """
    rng = np.random.default_rng(seed)
    if shape == "chain":
        order = rng.permutation(600)
        ends = np.delete(np.column_stack([order[:-1], order[1:]]), [200, 201], axis=0)
    elif shape == "skewed":
        ends = (900 * rng.random((4000, 2)) ** 3).astype(int)
    else:
        count, edges = {"dense": (60, 4000), "sparse": (1500, 1700)}[shape]
        ends = rng.integers(0, count, (edges, 2))
    weights = rng.integers(0, 40, len(ends)) / (10 if shape == "skewed" else 4)
    return [(3 * a + 1, 3 * b + 1, weight) for (a, b), weight in zip(ends.tolist(), weights.tolist(), strict=True)]


def multigraph(edges, directed):
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_weighted_edges_from(edges)
    return graph


def simple(edges, directed=False):
    graph = (nx.DiGraph if directed else nx.Graph)(edge[:2] for edge in edges)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph
