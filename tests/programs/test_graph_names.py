"""Graphs whose vertices are text or negative numbers, and the formats that count their vertices."""

from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_support import multigraph, random_edges, table, values, write_edges
from support import needs_plugin, refused, run

ROADS = {"Ulm": 0, "Kiel": 0.5, "Jena": 2.5}


def distances(flags, source="Ulm"):
    return values(f"sssp --peers 3 {flags}", f"--source={source}", key=str, kind=float)


@pytest.mark.parametrize(
    "text",
    [
        "Ulm Kiel 0.5\nKiel Jena 2\n",
        "# roads\nUlm\tKiel\t0.5\n\nKiel\tJena\t2",
        "\ufeffSource,Target,Weight\r\nUlm, Kiel, 0.5\r\nKiel,Jena,2,\r\n,,\r\n",
        'Roads of 2020\n"from";"to";"km"\n"Ulm";"Kiel";0,5\nKiel;Jena;2\n',
        "Roads\nUlm,Kiel,0.5\nKiel,Jena,2\n",
        "My road map\nfrom to weight\nUlm Kiel 0.5\nKiel Jena 2\n",
        "start,end,km\nUlm,Kiel,0.5\nKiel,Jena,2\n",
        ",0,1,2\n0,Ulm,Kiel,0.5\n1,Kiel,Jena,2\n",
        "target_type,target,weight,source,source_type\ncity,Kiel,0.5,Ulm,town\ncity,Jena,2,Kiel,city\n",
        "#source,target,weight\nUlm,Kiel,0.5\nKiel,Jena,2\n",
        "Ulm Kiel {'weight': 0.5}\nKiel Jena {'weight': 2}\n",
        '"V1" "V2" "V3"\n"1" "Ulm" "Kiel" 0.5\n"2" "Kiel" "Jena" 2\n',
        "Ulm|Kiel|0.5\nKiel|Jena|2\n",
    ],
)
def test_names_as_people_save_them(text):
    Path("g.txt").write_text(text)
    assert distances("--edges g.txt") == ROADS


@pytest.mark.parametrize(
    ("text", "cause", "advice", "vertices"),
    [
        ("one,other\na,b\nb,c\n", "may be a header or an edge", "--header-row yes", "a b c"),
        ("a,knows,b\nb,knows,c\n", "more than two columns hold text", "--columns 1,3 --header-row no", "a b c"),
        ("id,who,whom\n1,a,b\n2,b,c\n", "names no source and target", "--columns who,whom", "a b c"),
        ("1 2\n2 3\n3 x\n", '"x" is not a vertex id', "--ids text", "1 2 3 x"),
        ("a b\nb c\n#d a\n", "may be a comment", "--ids text", "#d a b c"),
        ("#a #b\n#b #c\n", "may be a comment", "--ids text", "#a #b #c"),
        ("TP53 MYC\nSRC DST\nTP53 SRC\n", "may be a header or an edge", "--header-row no", "DST MYC SRC TP53"),
        ("from to\nto be\n", "may be a header or an edge", "--header-row no", "be from to"),
        ("3 3\n2 3\n1 3\n1 2\n", "may be METIS", "--metis", "1 2 3"),
    ],
)
def test_a_doubt_is_refused_with_a_way_out(text, cause, advice, vertices):
    Path("g.txt").write_text(text)
    refusal = refused("bsp-submit wcc --edges g.txt --quiet -o out.txt --peers 2", saying=cause)
    assert advice.split()[0] in refusal.stderr
    assert list(values(f"wcc --edges g.txt {advice}", key=str, kind=str)) == vertices.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("from,to\na,b\nfrom,to\nb,c\n", "g.txt:3: the header stands here again"),
        ("from,to\na,b\n,c\n", "g.txt:3: a field is empty"),
        ("a,b\nb,c\nc\nc,d\nd,a\n", "g.txt:3: a vertex is missing"),
        ("New York Boston {}\nBoston New York {}\n", "a name seems to have a blank"),
        ("Ann Room 7 {}\nBob Room 7 {}\n", "a name seems to have a blank"),
        ("a b\nb c\nSan Jose c\n", "g.txt:3: it has 3 fields"),
        ("-1 2\n3 18446744073709551615\n", "beside negative ones"),
        ("-1 2\n2 3\n3 x\n", 'g.txt:3: "x" is not a vertex id'),
        ("1 \u22122\n\u22122 3\n", "is not a vertex id"),
        ("p sp 2 2\na 1 2 5\n", "1 entries fewer"),
        ("p sp 2 1\na 1 3 5\n", "g.txt:2: the edge leaves the vertices 1 to 2"),
        ("p sp 2 1\ne 1 2 5\n", 'an edge starts with "a"'),
        ("p cnf 2 1\n1 -2 0\n", 'the DIMACS problem "cnf"'),
    ],
)
def test_a_bad_file_is_refused(text, cause):
    Path("g.txt").write_text(text)
    refused("bsp-submit wcc --edges g.txt --quiet -o out.txt --peers 2", saying=cause)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("one other\na b\n", "--header-row yes"),
        ("u,v\n", "--header-row yes"),
        ("water 1,2-diol\nwater 1,3-diol\nwine 1,2-diol\n", "--separator"),
        ("edge_id,node1,node2\n1,5,6\n2,6,7\n", 'took the column "edge_id" as the sources'),
        ("Source,Target,Type,Weight\n1,2,Undirected,2.0\n", "only --undirected"),
        ("+4420 4420\n", '"+4420" is the same vertex as "4420"'),
        ("12e4 7\n", '"12e4" is the same vertex as "120000"'),
        ('"from","to"\n"a",NA\n', "not as a missing value"),
    ],
)
def test_a_guess_draws_a_warning(text, warning):
    Path("g.txt").write_text(text)
    assert warning in run("bsp-submit bfs --edges g.txt --quiet -o out.txt --source 0", status=None).stderr


@pytest.mark.parametrize(
    ("text", "vertices"),
    [
        ("source,target\na?q;x,b\nb?q;y,b\n", ["a?q;x", "b", "b?q;y"]),
        ('"a;x","b"\n"c;y","b"\n', ["a;x", "b", "c;y"]),
        ("Paris,_Texas Texas {}\nAustin,_Texas Texas {}\n", ["Austin,_Texas", "Paris,_Texas", "Texas"]),
    ],
)
def test_a_name_may_hold_another_separator(text, vertices):
    Path("g.txt").write_text(text)
    assert list(values("wcc --edges g.txt", key=str, kind=str)) == vertices


@pytest.mark.parametrize("empty", ["u,v\n", "u v\n", "#comment\n", "%comment here\n"])
def test_an_empty_part_does_not_turn_numbers_into_names(empty):
    Path("a.txt").write_text(empty)
    Path("b.txt").write_text("u,v\n9,10\n")
    assert values("wcc --edges a.txt --edges b.txt") == {9: 9, 10: 9}


def test_a_doubtful_list_of_vertices_is_not_taken_in_silence():
    Path("g.csv").write_text("source,target\nAnn Lee,Bob\n")
    command = "bsp-submit pagerank --edges g.csv --quiet -o out.txt"
    Path("v.csv").write_text("person\nCy\n")
    assert 'read "person" as a vertex' in run(f"{command} --vertices v.csv").stderr
    Path("v.csv").write_text("id,name\n1,Bob\n2,Cy\n")
    refused(f"{command} --vertices v.csv", saying="--columns FILE=N")
    assert list(values("wcc --edges g.csv --vertices v.csv --columns v.csv=2", key=str, kind=str)) == [
        "Ann Lee",
        "Bob",
        "Cy",
    ]
    Path("p.txt").write_text("Ann Lee\n")
    assert values("pagerank --edges g.csv --personalize p.txt --damping 0", key=str, kind=float) == {
        "Ann Lee": 1,
        "Bob": 0,
    }


@pytest.mark.parametrize("app", ["wcc", "pagerank", "triangles", "cdlp", "louvain", "msf", "wcc --iterations 99"])
@pytest.mark.parametrize(
    "rename", [lambda vertex: f"v{vertex:05}", lambda vertex: vertex - 2000], ids=["text", "signed"]
)
def test_other_ids_in_the_same_order_change_only_the_ids(app, rename):
    edges = [(a, b, round(4 * weight)) for a, b, weight in random_edges("skewed")]
    write_edges("numbers.txt", edges)
    write_edges("names.txt", ((rename(a), rename(b), weight) for a, b, weight in edges))
    expected = table(f"{app} --edges numbers.txt --peers 1")
    ids = 1 if app in ["pagerank", "triangles"] else 2
    for peers in [1, 3]:
        found = table(f"{app} --edges names.txt --peers {peers}")
        assert [row[:ids] for row in found] == [[str(rename(int(cell))) for cell in row[:ids]] for row in expected]
        assert [float(row[-1]) for row in found if ids == 1] == pytest.approx(
            [float(row[-1]) for row in expected if ids == 1]
        )


AWKWARD = ["New York", 'say "hi"', "a,b", "NA", "007", "7", "#tag", "Zürich", "東京", " padded ", "1e5", "{x}", "50%"]


@pytest.mark.parametrize("output", ["csv", "parquet", "txt"])
@pytest.mark.parametrize("source", ["csv", "parquet"])
def test_names_come_back_as_they_came(source, output):
    if "parquet" in (source, output):
        needs_plugin("parquet")
    frame = pd.DataFrame({"source": AWKWARD[:-1], "target": AWKWARD[1:]})
    frame.to_csv("g.csv", index=False, quoting=1) if source == "csv" else frame.to_parquet("g.parquet")
    run(f"bsp-submit bfs --edges g.{source} -o hops.{output} --peers 3", "--source", AWKWARD[0])
    text = {"dtype": {"vertex": str}, "keep_default_na": False} | (
        {"sep": " ", "names": ["vertex", "hops"]} if output == "txt" else {}
    )
    found = pd.read_parquet("hops.parquet") if output == "parquet" else pd.read_csv(f"hops.{output}", **text)
    assert list(found.columns) == ["vertex", "hops"]
    assert found.to_numpy().tolist() == sorted([name, hops] for hops, name in enumerate(AWKWARD))


def test_a_name_does_not_become_a_formula_or_steer_the_terminal():
    Path("g.csv").write_text("from,to\n=1+1,\x1b[2Jb\n")
    result = run("bsp-submit pagerank --edges g.csv -o out.csv --top 2")
    assert "\n'=1+1," in Path("out.csv").read_text()
    assert "like a formula" in result.stderr
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize("listed", ["Ulm\nBad Ems\n", "name\nBad Ems\n", "Towns\nid,people\nBad Ems,9\nUlm,120\n"])
def test_vertices_may_have_names(listed):
    Path("g.csv").write_text("Ulm,Kiel,0.5\nKiel,Jena,2\n")
    Path("v.txt").write_text(listed)
    assert distances("--edges g.csv --vertices v.txt") == ROADS | {"Bad Ems": np.inf}
    refused(
        "bsp-submit bfs --edges g.csv --quiet -o out.txt --source Ems", saying='--source: the graph has no vertex "Ems"'
    )


def test_one_file_of_names_makes_all_ids_text():
    Path("a.txt").write_text("1 02\n")
    Path("b.txt").write_text("x 02\nx y\n")
    assert values("wcc --edges a.txt --edges b.txt", key=str, kind=str) == dict.fromkeys(["02", "1", "x", "y"], "02")


@pytest.mark.parametrize("text", ["Ulm\nKiel\nJena\n", "Ulm Kiel\na;b c\nd;e f\n", "{}\n{a}\tb\n{c}\td\n"])
def test_a_first_line_without_two_ends_is_refused(text):
    Path("g.txt").write_text(text)
    result = run("bsp-submit wcc --edges g.txt --peers 1 -o values.txt", status=2)
    assert "bsp: error: g.txt:" in result.stderr
    assert not Path("values.txt").exists()


@pytest.mark.parametrize("name", ["g.txt", "g.npy", "floats.npy"])
def test_one_negative_id_anywhere_is_enough(name):
    edges = np.array([[at, at + 1] for at in range(3000)] + [[-(2**40), 0]])
    write_edges("g.txt", edges)
    np.save("g.npy", edges)
    np.save("floats.npy", edges.astype(float))
    found = values(f"bfs --edges {name} --peers 3 --source {-(2**40)}")
    assert list(found.items()) == [(-(2**40), 0), *((at, at + 1) for at in range(3001))]


@pytest.mark.parametrize(
    "write",
    [
        lambda graph: nx.write_edgelist(graph, "g.txt"),
        lambda graph: nx.write_weighted_edgelist(graph, "g.txt"),
        lambda graph: nx.write_adjlist(graph, "g.adjlist"),
        lambda graph: nx.to_pandas_edgelist(graph).to_csv("g.csv"),
        lambda graph: igraph.Graph.from_networkx(graph, "name").write_ncol("g.ncol"),
    ],
)
def test_what_the_libraries_write_by_default(write):
    write(graph := nx.les_miserables_graph())
    (path,) = Path().iterdir()
    expected = nx.shortest_path_length(graph, "Valjean", weight=None if path.suffix == ".adjlist" else "weight")
    assert distances(f"--edges {path} --undirected", "Valjean") == expected


def test_a_bipartite_graph_of_konect_keeps_its_sides_apart():
    Path("out.g").write_text("% bip unweighted\n% 3 2 2\n1 1\n2 1\n3 2\n")
    assert values("wcc --edges out.g", key=str, kind=str) == {
        **dict.fromkeys(["left:1", "left:2", "right:1"], "left:1"),
        **dict.fromkeys(["left:3", "right:2"], "left:3"),
    }


@pytest.mark.parametrize("code", ["", "1", "011 2", "110"])
@pytest.mark.parametrize("flags", ["--peers 1", "--peers 7 --undirected"])
def test_metis(code, flags):
    graph = nx.gnm_random_graph(300, 400, seed=1)
    has_weights = code in ["1", "011 2"]
    nx.set_edge_attributes(graph, {(a, b): (a + b) % 9 + 1 if has_weights else 1 for a, b in graph.edges}, "weight")
    lines = [
        "4 5 " * (code in ["011 2", "110"])
        + " ".join(f"{b + 1}" + f" {edge['weight']}" * has_weights for b, edge in graph[a].items())
        for a in graph
    ]
    lines.insert(100, "% the middle")
    Path("g.graph").write_text(f"% a mesh\n300 400 {code}\n" + "\n".join(lines) + "\n")
    expected = {a + 1: rank for a, rank in nx.pagerank(graph, tol=1e-14, max_iter=999).items()}
    assert values(f"pagerank --edges g.graph --weighted --tolerance 1e-12 {flags}", kind=float) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("problem", ["sp", "edge", "max"])
def test_dimacs(problem):
    edges = [(a, b, 1 if problem == "edge" else round(4 * weight)) for a, b, weight in random_edges("dense")[:300]]
    lines = [f"e {a} {b}" if problem == "edge" else f"a {a} {b} {weight}" for a, b, weight in edges]
    ends = "n 1 s\nn 4 t\n" * (problem == "max")
    Path("g.gr").write_text(f"c roads\nc\np {problem} 200 300\nc the arcs\n{ends}" + "\n".join(lines))
    expected = nx.shortest_path_length(multigraph(edges, problem != "edge"), 1, weight="weight")
    assert (
        values("sssp --edges g.gr --source 1 --peers 3", kind=float) == dict.fromkeys(range(1, 201), np.inf) | expected
    )


def test_row_numbers_without_a_header_draw_a_warning():
    pd.DataFrame({"source": [7, 8, 9], "target": [8, 9, 5]}).to_csv("g.csv", header=False)
    job = "wcc --edges g.csv"
    assert "may only number the rows" in run(f"bsp-submit {job} --quiet -o out.txt").stderr
    assert run(f"bsp-submit {job} --quiet -o out.txt --label-column no").stderr == ""
    assert values(f"{job} --label-column yes") == dict.fromkeys([5, 7, 8, 9], 5)
