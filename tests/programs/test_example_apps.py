import math
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import KMeans
from support import PEER_COUNTS, counters, needs_a_card, random_matrix, refused, run

on_awkward_peers = pytest.mark.parametrize("peers", PEER_COUNTS)


@on_awkward_peers
def test_hello(peers):
    lines = run("bsp-submit hello --peers", peers).stderr.splitlines()
    assert sorted(lines) == [f"[peer {peer}] hello from {(peer - 1) % peers}" for peer in range(peers)]


@on_awkward_peers
def test_pi(peers):
    def halton(index, base):
        return 0 if index == 0 else (index % base + halton(index // base, base)) / base

    inside = sum(math.hypot(halton(point, 2), halton(point, 3)) < 1 for point in range(20000))
    estimate = float(run("bsp-submit pi --samples 20000 --peers", peers).stdout)
    assert estimate == 4 * inside / 20000
    assert float(run("bsp-submit pi --peers", peers).stdout) == pytest.approx(math.pi, abs=1e-4)


@on_awkward_peers
def test_wordcount(peers):
    choose = random.Random(1).choices
    words = [f"w{number}" for number in range(500)] + ["café", "Z", "a,b"]
    texts = [
        "\n".join([" \t", "\xa0"][line % 2].join(choose(words, k=line % 9)) for line in range(lines))
        for lines in [3000, 0, 40]
    ]
    Path("in").mkdir()
    for number, text in enumerate(texts):
        Path(f"in/{number}.txt").write_text(text)
    counts = Counter("\n".join([*texts, texts[2]]).split())
    expected = "".join(f"{word}\t{count}\n" for word, count in sorted(counts.items()))
    run("bsp-submit wordcount -i in -i in/2.txt -o counts.txt --peers", peers)
    assert Path("counts.txt").read_text() == expected
    run("bsp-submit wordcount -D bsp.input.dir=in,in/2.txt -o counts.rows --peers", peers)
    assert run("bsp cat counts.rows").stdout == expected


@on_awkward_peers
@pytest.mark.parametrize(("keys", "parse"), [("text", str), ("integer", int), ("real", float)])
def test_sort_is_stable(peers, keys, parse):
    choose = random.Random(2).randrange
    records = [(str(choose(-300, 300) + (0.5 if keys == "real" else 0)), f"line\t{n}") for n in range(5000)]
    Path("in.txt").write_text("".join(f"{key}\t{value}\n" for key, value in records))
    run(f"bsp-submit sort -i in.txt -o out.rows --keys {keys} --peers {peers}")
    run(f"bsp-submit sort -i out.rows -o out.txt --keys {keys} --peers {peers}")
    records.sort(key=lambda record: parse(record[0]))
    assert Path("out.txt").read_text() == "".join(f"{key}\t{value}\n" for key, value in records)


def test_sort_and_wordcount_take_far_more_than_their_memory():
    keys = np.random.default_rng(3).integers(0, 400_000, 600_000)
    records = [(f"key{key:07}", f"{number:090}") for number, key in enumerate(keys.tolist())]
    Path("in.txt").write_text("".join(f"{key}\t{value}\n" for key, value in records))
    counts = Counter(word for record in records for word in record)
    for app, expected in [("sort", sorted(records)), ("wordcount", sorted(counts.items()))]:
        counted = counters(f"bsp-submit {app} -i in.txt -o out.txt --peers 2 --memory 16M --scratch-dir /var/tmp")
        assert counted["bsp.memory.peak"] < 16 << 20
        assert Path("out.txt").read_text() == "".join(f"{key}\t{value}\n" for key, value in expected)
    failed = run("prlimit --fsize=2000000 bsp-submit sort -i in.txt -o lost.txt --memory 16M", status=1)
    assert "cannot spill" in failed.stderr.splitlines()[-1]
    assert not Path("lost.txt").exists()


def test_sort_of_nothing_and_of_bad_keys():
    Path("in.txt").write_text("")
    run("bsp-submit sort -i in.txt -o out.txt --peers 3")
    assert Path("out.txt").read_text() == ""
    Path("in.txt").write_text("1\ta\nnan\tb\n")
    refused("bsp-submit sort -i in.txt -o out.txt --keys integer", saying='in.txt:2: column 1: "nan" is not')
    refused("bsp-submit sort -i in.txt -o out.txt --keys real", saying="a key is NaN")


@on_awkward_peers
@pytest.mark.parametrize(("iterations", "offset"), [(300, 0), (3, 0), (300, 1e7)])
def test_kmeans_agrees_with_scikit_learn(peers, iterations, offset):
    points = random_matrix(2000, 5) + 2 * random_matrix(8, 5, seed=1).repeat(250, axis=0) + offset
    start = points[::333]
    np.save("points.npy", points)
    np.save("start.npy", start)
    files = "-i points.npy --start start.npy -o centres.npy --labels labels.npy"
    words = run(f"bsp-submit kmeans {files} --iterations {iterations} --peers {peers}").stdout.split()
    expected = KMeans(len(start), init=start, n_init=1, max_iter=iterations, tol=0, algorithm="lloyd").fit(points)
    assert np.array_equal(np.load("labels.npy")[:, 0], expected.labels_)
    np.testing.assert_allclose(np.load("centres.npy"), expected.cluster_centers_, rtol=1e-13, atol=1e-12)
    assert int(words[2]) == expected.n_iter_
    assert float(words[-1]) == pytest.approx(expected.inertia_, rel=1e-7)


def test_kmeans_from_spaced_rows_and_bad_input():
    np.save("points.npy", [[0.0], [1.0], [10.0], [11.0]])
    run("bsp-submit kmeans -i points.npy -k 2 -o centres.npy --peers 7")
    assert np.load("centres.npy").tolist() == [[0.5], [10.5]]
    refused("bsp-submit kmeans -i points.npy -k 5", saying="too few for 5 clusters")
    refused("bsp-submit kmeans -i points.npy", saying="give one of --clusters and --start")
    np.save("points.npy", [[0.0], [np.nan], [10.0]])
    refused("bsp-submit kmeans -i points.npy -k 1", saying="points.npy: row 1 holds nan")


@on_awkward_peers
@pytest.mark.parametrize("size", [1, 5, 61])
@pytest.mark.parametrize("backend", ["cpu", pytest.param("cuda", marks=needs_a_card)])
def test_cg_finds_the_known_solution(backend, size, peers):
    run(f"bsp-submit cg --size {size} --tolerance 1e-13 -o u.npy --peers {peers} --backend {backend}")
    x = np.arange(1, size + 1) / (size + 1)
    np.testing.assert_allclose(np.load("u.npy"), np.outer(x * (1 - x), x * (1 - x * x)), rtol=0, atol=1e-13)


def test_cg_publishes_nothing_unless_it_converges():
    assert "after 3 iterations" in run("bsp-submit cg --iterations 3 -o u.npy", status=1).stderr
    assert not Path("u.npy").exists()


def test_cg_reports_the_residual_of_its_solution():
    result = run("bsp-submit cg --size 20 --tolerance 1e-25 --peers 2 -o u.npy")
    assert "cannot be reached" in result.stderr
    assert 1e-16 < float(result.stdout.split("residual ")[1].split()[0]) < 1e-12


@pytest.mark.parametrize(
    ("points", "centres"),
    [
        ([0, 2, 3e9, 3e9 + 2, 3e9 + 8, 3e9 + 10], [1, 3e9 + 1, 3e9 + 9]),
        ([4, 9, 4, 4, 4, 20], [4, 9, 20]),
    ],
)
def test_kmeans_parts_clusters_that_lie_far_out_or_start_alike(points, centres):
    np.save("points.npy", np.array(points, float))
    run("bsp-submit kmeans -i points.npy -k 3 -o centres.npy --peers 2")
    assert sorted(np.load("centres.npy")[:, 0]) == centres


def test_kmeans_says_when_it_cannot_part_the_points():
    np.save("points.npy", [5.0, 5, 6, 6])
    assert "only 2 distinct points for 3" in run("bsp-submit kmeans -i points.npy -k 3 -o centres.npy").stderr
    np.save("points.npy", [1, 3e180, 2, -3e180])
    assert "would overflow" in run("bsp-submit kmeans -i points.npy -k 2 -o centres.npy", status=2).stderr
