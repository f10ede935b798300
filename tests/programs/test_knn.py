from pathlib import Path

import numpy as np
import pytest
from hard_data import HARD_DATA, keys_between
from sklearn.neighbors import NearestNeighbors
from support import PEER_COUNTS, charts, counters, load, needs_a_card, random_matrix, refused, run

JOB = "bsp-submit knn -i base.npy -o ids.npy --distances distances.npy"


def results():
    return Path("ids.npy").read_bytes(), Path("distances.npy").read_bytes()


def expected_ids(keys, k):
    return np.argsort(keys, axis=1, kind="stable")[:, :k]


@pytest.mark.parametrize("metric", ["l2", "cosine", "dot"])
@pytest.mark.parametrize("kind", HARD_DATA)
@pytest.mark.parametrize("backend", ["cpu", pytest.param("cuda", marks=needs_a_card)])
def test_the_neighbours_are_exact_on_hard_data(backend, kind, metric):
    base = HARD_DATA[kind](700, 70)
    np.save("base.npy", base)
    run(f"{JOB} -k 12 --metric {metric} --dtype f64 --verify full --threads 2 --backend {backend}")
    keys = keys_between(base, base, metric)
    np.fill_diagonal(keys, np.inf)
    ids, expected = np.load("ids.npy"), expected_ids(keys, 12)
    found, best = (np.take_along_axis(keys, each, axis=1).astype(float) for each in (ids, expected))
    # Doubles cannot rank some of this data as long doubles do. There the keys must agree to the digits that they have.
    if (kind, metric) in {("wild lengths", "l2"), ("two far clouds", "dot"), ("small integers", "cosine")}:
        np.testing.assert_allclose(found, best, rtol=1e-14, atol=1e-30 * (metric == "cosine"))
    elif (kind, metric) == ("two far clouds", "cosine"):
        np.testing.assert_allclose(found, best, rtol=1e-6)
    else:
        assert np.array_equal(ids, expected)
    distances = {"l2": np.sqrt(np.abs(found)), "cosine": found, "dot": -found}[metric]
    np.testing.assert_allclose(
        np.load("distances.npy"),
        distances,
        rtol=1e-6 if metric == "cosine" else 1e-12,
        atol=1e-30 * (metric == "cosine"),
    )


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_it_agrees_with_scikit_learn(metric):
    base, queries = random_matrix(3000, 33).astype(np.float32), random_matrix(100, 33, seed=1).astype(np.float32)
    np.save("base.npy", base)
    np.save("queries.npy", queries)
    run(f"{JOB} -q queries.npy -k 7 --metric {metric}")
    distances, ids = (
        NearestNeighbors(n_neighbors=7, metric=metric).fit(base.astype(float)).kneighbors(queries.astype(float))
    )
    assert (np.load("ids.npy").dtype, np.load("distances.npy").dtype) == (np.int64, np.float32)
    assert np.array_equal(np.load("ids.npy"), ids)
    np.testing.assert_allclose(np.load("distances.npy"), distances, rtol=1e-6)


@pytest.mark.parametrize("queries", [None, 1, 9, 2000])
@pytest.mark.parametrize("metric", ["l2", "cosine", "dot"])
def test_ties_go_to_the_lower_id_however_the_work_is_shared(queries, metric):
    base = HARD_DATA["small integers"](2500, 9)
    np.save("base.npy", base)
    np.save("queries.npy", base[::-1][:queries])
    job = f"{JOB} -k 20 --metric {metric} {'-q queries.npy' if queries else ''}"
    run(f"{job} --threads 1")
    expected = results()
    ids, distances = np.load("ids.npy"), np.load("distances.npy")
    ties = np.diff(distances) == 0
    assert ties.mean() > 0.5
    assert np.all(np.diff(ids)[ties] > 0) or metric == "cosine"
    if metric != "cosine":
        asked = np.load("queries.npy").astype(int) if queries else base.astype(int)
        keys = -asked @ base.T * (1 + (metric == "l2")) + (metric == "l2") * (base.astype(int) ** 2).sum(axis=1)
        if not queries:
            np.fill_diagonal(keys, 1000)
        assert np.array_equal(ids, expected_ids(keys, 20))
    ways = [f"--peers {peers}" for peers in PEER_COUNTS[1:]]
    for flags in [
        *ways,
        "--threads 5",
        "-Dbsp.search.screen=false",
        "-Dbsp.cpu.kernel=openblas",
        "--backend openmp --device host",
    ]:
        run(f"{job} {flags}")
        assert results() == expected, flags


def test_parallel_rows_tie_under_the_cosine():
    row = np.random.default_rng(0).integers(1, 100, 50)
    np.save("base.npy", np.outer([7, 3, 11, 1, 13, 5], row))
    run(f"{JOB} -k 5 --metric cosine")
    assert np.load("ids.npy")[2].tolist() == [0, 1, 3, 4, 5]
    assert not np.load("distances.npy").any()


def test_the_screen_and_the_symmetry_spare_work():
    np.save("base.npy", random_matrix(12000, 100).astype(np.float32) + 1000)
    counted = counters(f"{JOB} -k 10")
    assert counted["search.pairs"] == 12000 * 11999 // 2
    assert counted["search.computed"] < counted["search.pairs"] / 15
    assert 0 < counted["search.checked"] < counted["search.pairs"] / 100


def test_1024_neighbours_within_a_small_budget():
    base = random_matrix(5000, 16).astype(np.float32)
    np.save("base.npy", base)
    assert counters(f"{JOB} -k 1024 --memory 16M")["bsp.memory.peak"] < 16 << 20
    ids = (
        NearestNeighbors(n_neighbors=1024, algorithm="kd_tree")
        .fit(base.astype(float))
        .kneighbors(return_distance=False)
    )
    assert np.array_equal(np.load("ids.npy"), ids)


@pytest.mark.parametrize("shape", [(2, 1), (7, 3), (65, 17), (30, 20000)])
def test_all_other_rows_of_awkward_shapes(shape):
    base = random_matrix(*shape)
    np.save("base.npy", base)
    keys = keys_between(base, base, "l2")
    np.fill_diagonal(keys, np.inf)
    for peers in [1, 3]:
        run(f"{JOB} -k {shape[0] - 1} --peers {peers}")
        assert np.array_equal(np.load("ids.npy"), expected_ids(keys, shape[0] - 1))


def test_any_type_layout_and_format():
    base, queries = np.round(8 * random_matrix(400, 20)), random_matrix(30, 20, seed=1)
    expected = expected_ids(keys_between(queries, base, "l2"), 5)
    np.savetxt("queries.csv", queries, delimiter=",", header=",".join(f"x{col}" for col in range(20)), comments="")
    for stored in [base.astype(np.float16), base.astype(">f4"), base.astype(np.int64), np.asfortranarray(base)]:
        np.save("base.npy", stored)
        run("bsp-submit knn -i base.npy -q queries.csv -k 5 -o ids.csv")
        assert np.array_equal(load("ids.csv"), expected)


def test_zero_vectors_have_an_answer_except_under_the_cosine():
    base = random_matrix(300, 8)
    base[[17, 200]] = 0
    np.save("base.npy", base)
    run(f"{JOB} -k 3")
    assert np.load("ids.npy")[17, 0] == 200
    run(f"{JOB} -k 3 --metric dot")
    assert np.load("ids.npy")[17].tolist() == [0, 1, 2]
    refused(
        f"{JOB} -k 3 --metric cosine --peers 3",
        saying="base.npy: row 17 is zero, or too near it, so it has no direction",
    )


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e200])
@pytest.mark.parametrize("query_count", [1, 40])
@pytest.mark.parametrize("bad", ["base", "queries"])
def test_a_value_with_no_answer_is_named(value, query_count, bad):
    matrices = {"base": random_matrix(900, 40), "queries": random_matrix(query_count, 40)}
    matrices[bad][-1, 37] = value
    for name, matrix in matrices.items():
        np.save(name, matrix)
    refused(f"{JOB} -q queries.npy -k 2 --peers 2", saying=f"{bad}.npy: row {len(matrices[bad]) - 1} holds {value}")


def test_shapes_with_no_answer_are_refused():
    np.save("base.npy", random_matrix(5, 3))
    refused(f"{JOB} -k 5", saying="cannot find 5 neighbours among the 4 other rows")
    for queries, cause in [
        (np.ones((2, 4)), "the queries have 4 columns"),
        (np.ones(3), "a query is a row"),
        (np.ones((0, 3)), "holds no values"),
    ]:
        np.save("queries.npy", queries)
        refused(f"{JOB} -q queries.npy -k 1", saying=cause)


def test_the_report_shows_the_mean_distances():
    np.save("base.npy", random_matrix(1000, 5))
    (points,) = charts(f"{JOB} -k 4 --peers 3")["Mean distance"]
    np.testing.assert_allclose(points, np.c_[1:5, np.load("distances.npy").mean(axis=0)])


def test_a_resumed_search_skips_what_was_written():
    np.save("base.npy", random_matrix(3000, 8))
    job = f"{JOB} -k 400 --peers 2 --memory 16M"
    whole = counters(job)["search.pairs"]
    expected = results()
    run(
        f"{job} --checkpoint-dir kept -Dbsp.test.kill.peer=1 -Dbsp.test.kill.superstep=0 -Dbsp.tasks.max.attempts=1",
        status=1,
    )
    assert counters(f"{job} --checkpoint-dir kept --resume")["search.pairs"] < whole
    assert results() == expected
