import re
from pathlib import Path

import numpy as np
import pytest
from hard_data import HARD_DATA, keys_between
from sklearn.cluster import KMeans
from support import PEER_COUNTS, charts, counters, random_matrix, refused, run

on_awkward_peers = pytest.mark.parametrize("peers", PEER_COUNTS)
FILES = "-i points.npy -o centres.npy --labels labels.npy"


def blobs(rows, cols, count, spread=6):
    truth = np.arange(rows) * count // rows
    return random_matrix(rows, cols) + spread * random_matrix(count, cols, seed=1)[truth], truth


def inertia_of(flags):
    return float(run(f"bsp-submit kmeans {FILES} {flags}").stdout.split()[-1])


def results():
    return Path("centres.npy").read_bytes(), Path("labels.npy").read_bytes()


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


@pytest.mark.parametrize("metric", ["l2", "cosine"])
@pytest.mark.parametrize("kind", HARD_DATA)
def test_each_iteration_is_exactly_lloyds(kind, metric):
    points = HARD_DATA[kind](900, 24)
    np.save("points.npy", points)
    job = f"bsp-submit kmeans {FILES} -k 40 --metric {metric} --peers 2 --verify full --iterations"
    run(job, 2)
    labels = np.load("labels.npy")[:, 0].astype(int)
    keys = keys_between(points, np.load("centres.npy"), metric)
    # The centres are means, so rounding decides between two that are equally near on paper.
    np.testing.assert_allclose(
        keys[np.arange(900), labels],
        keys.min(axis=1),
        rtol=1e-6 if metric == "cosine" else 1e-14,
        atol=1e-30 * (metric == "cosine"),
    )
    run(job, 3)
    wide = points.astype(float)
    added = wide / np.linalg.norm(wide, axis=1, keepdims=True) if metric == "cosine" else wide
    for cluster in np.unique(labels):
        total = added[labels == cluster].sum(axis=0)
        mean = total / (np.linalg.norm(total) if metric == "cosine" else (labels == cluster).sum())
        np.testing.assert_allclose(
            np.load("centres.npy")[cluster], mean, rtol=0, atol=1e-13 * np.abs(added[labels == cluster]).max()
        )


def test_neither_the_screen_nor_threads_nor_memory_change_a_bit():
    np.save("points.npy", blobs(400_000, 3, 30, spread=2)[0].astype(np.float32))
    job = f"bsp-submit kmeans {FILES} -k 30 --peers 1 --iterations 6"
    screened = counters(job)
    assert screened["search.computed"] < screened["search.pairs"] / 10
    expected = results()
    for flags in ["-Dbsp.search.screen=false", "--threads 3", "-Dbsp.cpu.kernel=openblas", "--memory 16M"]:
        peak = counters(f"{job} {flags}")["bsp.memory.peak"]
        assert results() == expected, flags
    assert peak < 16 << 20
    assert "no room for the labels" in run(f"{job} --memory 16M --plan").stdout


def test_convergence_is_seen_without_room_for_the_labels():
    np.save("points.npy", blobs(400_000, 2, 3)[0])
    job = f"bsp-submit kmeans {FILES} -k 3 --peers 1"
    expected = run(job).stdout, results()
    assert expected[0].startswith("Converged")
    assert (run(f"{job} --memory 16M").stdout, results()) == expected


def test_with_dtype_auto_the_labels_index_the_centres():
    points = blobs(500, 4, 5)[0].astype(np.float32)
    np.save("points.npy", points)
    inertia = inertia_of("-k 5 --dtype auto")
    centres, labels = np.load("centres.npy"), np.load("labels.npy")
    assert (centres.dtype, labels.dtype, labels.shape) == (np.float32, np.int64, (500,))
    assert ((points - centres[labels]) ** 2).sum() == pytest.approx(inertia, rel=1e-5)
    inertia_of("-k 5")
    assert (np.load("centres.npy").dtype, np.load("labels.npy").dtype, np.load("labels.npy").shape) == (
        float,
        float,
        (500, 1),
    )


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_kmeans_plus_plus_finds_small_far_clusters_whatever_the_peers(metric):
    points, truth = blobs(6000, 20, 40, spread=30)
    kept = (truth < 2) | (np.arange(6000) % 150 < 10)
    np.save("points.npy", points[kept])
    flags = f"-k 40 --metric {metric} --dtype auto"
    assert inertia_of(flags) > 5 * inertia_of(f"{flags} --init kmeans++ --peers 1")
    labels = np.load("labels.npy")
    assert len(set(zip(labels, truth[kept], strict=True))) == len(set(labels)) == 40
    for peers in [2, 7]:
        inertia_of(f"{flags} --init kmeans++ --peers {peers}")
        assert np.array_equal(np.load("labels.npy"), labels)
    inertia_of(f"{flags} --seed 1")
    assert not np.array_equal(np.load("labels.npy"), labels)


def test_kmeans_plus_plus_is_as_good_as_scikit_learns():
    points = blobs(3000, 6, 60, spread=2)[0]
    np.save("points.npy", points)
    ours = np.mean([inertia_of(f"-k 50 --seed {seed}") for seed in range(8)])
    assert ours < 1.01 * np.mean(
        [KMeans(50, n_init=1, tol=0, random_state=seed).fit(points).inertia_ for seed in range(8)]
    )


def test_restarts_keep_the_best_run_and_survive_a_crash():
    np.save("points.npy", random_matrix(1500, 3))
    single = {inertia_of(f"-k 12 --peers 2 --seed {seed}"): results() for seed in [5, 6, 7]}
    assert len(single) == 3
    flags = "-k 12 --peers 2 --seed 5 --restarts 3"
    assert (inertia_of(flags), results()) == min(single.items())
    series = charts(f"bsp-submit kmeans {FILES} {flags}")["Inertia"]
    assert len(series) == 3
    assert all(np.all(np.diff(points[:, 1]) <= 0) for points in series)
    kill = f"-Dbsp.checkpoint.interval=2 -Dbsp.test.kill.peer=1 -Dbsp.test.kill.round={len(series[0]) + 5}"
    again = charts(f"bsp-submit kmeans {FILES} {flags} {kill}")["Inertia"]
    assert results() == min(single.items())[1]
    assert all(np.array_equal(*pair) for pair in zip(series, again, strict=True))


@pytest.mark.parametrize("tolerance", [1e-4, 1e-2])
def test_the_tolerance_is_scikit_learns(tolerance):
    points = 7 * random_matrix(4000, 3) + 1000
    np.save("points.npy", points)
    np.save("start.npy", points[:9])
    printed = run(f"bsp-submit kmeans {FILES} --start start.npy --tolerance {tolerance} --peers 3").stdout
    expected = KMeans(9, init=points[:9], n_init=1, tol=tolerance).fit(points)
    assert re.match(f"Converged after {expected.n_iter_} iterations", printed)
    assert np.array_equal(np.load("labels.npy")[:, 0], expected.labels_)


def test_empty_and_coinciding_clusters_are_reported():
    np.save("points.npy", [5.0, 5, 6, 6])
    warnings = run(f"bsp-submit kmeans {FILES} -k 4 --init kmeans++").stderr
    assert "2 clusters have no points" in warnings
    assert "2 centres coincide with another" in warnings
    np.save("start.npy", [5.0, 100])
    warnings = run(f"bsp-submit kmeans {FILES} --start start.npy").stderr
    assert "1 cluster has no points" in warnings
    assert "coincide" not in warnings


def test_flags_and_points_that_have_no_answer():
    np.save("points.npy", [[1.0, 2], [3, 4], [0, 0]])
    job = "bsp-submit kmeans -i points.npy -o centres.npy"
    refused(f"{job} -k 2 --init spaced --restarts 2", saying="always gives the same start")
    refused(f"{job} --start points.npy --seed 1", saying="--start gives the centres")
    for flags in ["-k 1", "-k 1 --seed 3", "--start points.npy"]:
        refused(f"{job} {flags} --metric cosine", saying="points.npy: row 2 is zero")


def test_centres_beyond_the_budget_draw_a_warning():
    np.save("points.npy", random_matrix(200, 2048))
    assert "the centres must be held whole" in run(f"bsp-submit kmeans {FILES} -k 200 --memory 16M").stderr
