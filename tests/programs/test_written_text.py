"""Random tables and graphs, as other programs write them. Each must be read exactly or refused.

BSP_WRITTEN_FILES sets how many of each kind are tried.
"""

import csv
import os
import random
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import run

COUNT = int(os.environ.get("BSP_WRITTEN_FILES", "150"))
ODD_LABELS = ["##ing", "#", "a b", "lab, 0", 'say "hi"', "x;y", "p|q", "7", "nan", "-", "é", "run 12", "%", "1e5x"]


def random_values(rng, with_nan):
    rows, cols = rng.choice([2, 3, 5, 9, 300]), rng.randint(1, 5)
    scale, digits = rng.choice([1, 1000, 1e-6]), rng.choice([1, 3, 17])
    values = np.array([[scale * round(rng.gauss(0, 3), digits) for _ in range(cols)] for _ in range(rows)])
    if with_nan and rows > 3:
        # One row stays whole, since a column with no value at all may as well be the end of each line.
        for row in rng.sample(range(rows - 1), 2):
            values[row, rng.choice([rng.randrange(cols), slice(None)])] = np.nan
    return values


def random_labels(rng, count):
    """Most are plain words, since a column of nothing but numbers under a name is data."""
    odd = [label for label in ODD_LABELS if count > 2 or label != "7"]
    return [rng.choice(odd) if row % 3 == 1 else f"{rng.choice(['w', '#w', 'w '])}{row}" for row in range(count)]


def through_pandas(rng):
    values = random_values(rng, rng.random() < 0.4)
    rows, cols = values.shape
    frame = pd.DataFrame(values)
    options = {}
    if rng.random() < 0.7:
        options = {
            "sep": rng.choice(",,;\t| "),
            "header": rng.random() < 0.8,
            "index": rng.random() < 0.6,
            "na_rep": rng.choice(["", "", "NA", "NaN", "NULL", "?"]),
            "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
            "lineterminator": rng.choice(["\n", "\r\n"]),
        }
    # Numbers that name the rows or the columns can be told from data only by the empty corner between them.
    has_corner = options.get("header", True) and options.get("index", True)
    index = rng.choice(["counted", "shuffled", "words", "named", "two levels"] if has_corner else ["words", "named"])
    if index == "shuffled":
        frame.index = rng.sample(range(1000), rows)
    if index in ["words", "named"]:
        frame.index = pd.Index(random_labels(rng, rows), name="token" if index == "named" else None)
    if index == "two levels":
        frame.index = pd.MultiIndex.from_arrays([[row // 2 for row in range(rows)], random_labels(rng, rows)])
    if not has_corner or index == "named" or rng.random() < 0.6:
        frame.columns = [
            rng.choice(["x", "size ", "a,b", "#"] if col else ["x", "size "]) + str(col) for col in range(cols)
        ]
    name = "table.tsv" if options.get("sep") == "\t" and rng.random() < 0.5 else rng.choice(["table.csv", "table.txt"])
    frame.to_csv(name, **options)
    return name, values, not options


def through_numpy(rng):
    values = random_values(rng, rng.random() < 0.3)
    options = {}
    if rng.random() < 0.7:
        options = {
            "delimiter": rng.choice([" ", ",", "\t", ";", ", "]),
            "fmt": rng.choice(["%.18e", "%.17g", "%26.17e", "%+.17e"]),
            "header": rng.choice(["", "x y z", "made in 2024\nwith 3 seeds"]),
            "footer": rng.choice(["", "the end"]),
        }
    np.savetxt("table.txt", values, **options)
    return "table.txt", values, not options


def through_the_csv_module(rng):
    values = random_values(rng, False)
    dialect = rng.choice(["excel", "excel", "excel-tab", "unix"])
    place = rng.choice([None, 0, values.shape[1]])
    with Path("table.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[f"c{col}" for col in range(values.shape[1])], *values.tolist()]
        for number, row in enumerate(rows):
            if place is not None:
                row.insert(place, rng.choice(["red", "sea green", "a,b", "#fff"]) if number else "colour")
        csv.writer(file, dialect).writerows(rows)
    return "table.csv", values, dialect == "excel"


@pytest.mark.parametrize("write", [through_pandas, through_numpy, through_the_csv_module])
def test_a_table_is_read_exactly_or_refused(write):
    faults = []
    for seed in range(COUNT):
        name, values, is_default = write(random.Random(seed))
        result = run("bsp cat", name, status=None)
        found = [[float(word) for word in line.split()] for line in result.stdout.splitlines()]
        is_exact = result.returncode == 0 and np.array_equal(found, values, equal_nan=True)
        if not is_exact and (is_default or result.returncode != 2):
            faults.append(f"seed {seed}: {Path(name).read_text()[:200]!r}\n  {result.stderr}")
    assert not faults, f"{len(faults)} faults\n" + "\n".join(faults[:12])


def write_graph(graph, rng):
    """Returns whether the options were the writer's defaults."""
    writer = rng.choice(["edgelist", "weighted", "pandas", "numpy"])
    separator = rng.choice([None, None, ",", "\t", ";", " "])
    if writer in ["edgelist", "weighted"]:
        write = nx.write_edgelist if writer == "edgelist" else nx.write_weighted_edgelist
        write(graph, "graph.txt", delimiter=separator or " ")
    elif writer == "pandas":
        frame = nx.to_pandas_edgelist(graph).assign(year=2020, road="Long Acre")
        columns = ["source", "target", "weight", *rng.sample(["year", "road"], rng.randint(0, 2))]
        options = {"sep": separator, "index": rng.random() < 0.5} if separator else {}
        frame[rng.sample(columns, len(columns))].to_csv("graph.txt", **options)
    else:
        np.savetxt("graph.txt", list(graph.edges(data="weight")), delimiter=separator or " ")
    return separator is None


def test_a_graph_is_read_exactly_or_refused():
    faults = []
    for seed in range(COUNT // 2):
        rng = random.Random(seed)
        graph = nx.gnm_random_graph(rng.randint(4, 12), rng.randint(4, 12), seed, directed=True)
        graph.remove_nodes_from(list(nx.isolates(graph)))
        nx.set_edge_attributes(graph, {edge: rng.randint(1, 40) / 4 for edge in graph.edges}, "weight")
        is_default = write_graph(graph, rng)
        source = next(iter(graph.edges))[0]
        result = run(f"bsp-submit sssp --edges graph.txt --source {source} --peers 2 -o found.txt", status=None)
        expected = dict.fromkeys(graph, np.inf) | nx.single_source_dijkstra_path_length(graph, source)
        is_exact = result.returncode == 0 and dict(np.loadtxt("found.txt").tolist()) == expected
        if not is_exact and (is_default or result.returncode != 2):
            faults.append(f"seed {seed}: {Path('graph.txt').read_text()[:200]!r}\n  {result.stderr}")
    assert not faults, f"{len(faults)} faults\n" + "\n".join(faults[:12])
