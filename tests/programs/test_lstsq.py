import re

import numpy as np
import pytest
import scipy.linalg
from sklearn.linear_model import LinearRegression, Ridge
from support import PEER_COUNTS, ROOT, charts, counters, random_matrix, refused, run

JOB = "bsp-submit lstsq -a a.npy -b b.npy -o x.npy"
# NIST's certified coefficients, with the constant first, and its residual sums of squares.
CERTIFIED = {
    "longley": (
        [
            -3482258.63459582,
            15.0618722713733,
            -0.0358191792925910,
            -2.02022980381683,
            -1.03322686717359,
            -0.0511041056535807,
            1829.15146461355,
        ],
        836424.055505915,
    ),
    "filip": (
        [
            -1467.48961422980,
            -2772.17959193342,
            -2316.37108160893,
            -1127.97394098372,
            -354.478233703349,
            -75.1242017393757,
            -10.8753180355343,
            -1.06221498588947,
            -0.670191154593408e-1,
            -0.246781078275479e-2,
            -0.402962525080404e-4,
        ],
        0.795851382172941e-3,
    ),
}


def solve(a, b, flags=""):
    """Returns the solution, the rank, the condition, the residuals and the warnings."""
    np.save("a.npy", a)
    np.save("b.npy", b)
    result = run(f"{JOB} --quiet {flags}")
    rank, condition, residuals = re.fullmatch(
        r"Rank (\d+) of \d+, condition (\S+), residual (.*)\n", result.stdout
    ).groups()
    return np.load("x.npy"), int(rank), float(condition), np.array(residuals.split(), float), result.stderr


@pytest.mark.parametrize("flags", [*(f"--peers {peers}" for peers in PEER_COUNTS), "--peers 1 --threads 3"])
@pytest.mark.parametrize(("rows", "cols", "sides"), [(5000, 40, 3), (5, 5, 1), (1, 1, 2)])
def test_it_agrees_with_numpy(rows, cols, sides, flags):
    a, b = random_matrix(rows, cols), random_matrix(rows, sides, seed=1)
    x, rank, condition, residuals, warnings = solve(a, b, flags)
    np.testing.assert_allclose(x, np.linalg.lstsq(a, b)[0], atol=1e-12)
    np.testing.assert_allclose(residuals, np.linalg.norm(b - a @ x, axis=0), atol=1e-12, rtol=1e-9)
    assert (rank, warnings) == (cols, "")
    assert condition == pytest.approx(np.linalg.cond(a), rel=1e-3)


@pytest.mark.parametrize("peers", PEER_COUNTS)
@pytest.mark.parametrize("name", CERTIFIED)
def test_nists_certified_values_are_met_as_closely_as_by_lapack(name, peers):
    table = np.loadtxt(ROOT / f"tests/fixtures/nist/{name}.csv", delimiter=",", skiprows=1)
    b = table[:, 0]
    a = np.c_[np.ones(16), table[:, 1:]] if name == "longley" else table[:, 1:] ** np.arange(11)
    certified, squares = CERTIFIED[name]

    def digits(x):
        return -np.log10(np.abs(x / certified - 1).max())

    # LAPACK's own digits differ by one or two with its driver and with the order of the rows.
    orders = [np.random.default_rng(seed).permutation(len(b)) for seed in range(9)]
    lapacks = [digits(scipy.linalg.lstsq(a[order], b[order], cond=1e-20, lapack_driver="gelsy")[0]) for order in orders]
    x, rank, _, residuals, _ = solve(a, b, f"--peers {peers}")
    assert rank == len(certified)
    assert digits(x) > np.median(lapacks) - 1 > 5
    assert residuals[0] ** 2 == pytest.approx(squares, rel=1e-7)
    assert digits(np.roll(solve(a[:, 1:], b, f"--intercept --peers {peers}")[0], 1)) > np.median(lapacks) - 1


def test_a_condition_that_the_normal_equations_could_not_bear():
    a = np.linalg.qr(random_matrix(3000, 12))[0] * np.logspace(0, -10, 12) @ np.linalg.qr(random_matrix(12, 12))[0]
    x, rank, condition, _, _ = solve(a, a @ np.ones(12))
    np.testing.assert_allclose(x, np.ones(12), atol=1e-5)
    assert (rank, condition) == (12, pytest.approx(1e10, rel=1e-3))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("ridge", [0, 30])
@pytest.mark.parametrize("shape", [(800, 9), (6, 15)])
def test_ridge_and_intercept_are_scikit_learns(shape, ridge, intercept):
    a, b = random_matrix(*shape) + 3, random_matrix(shape[0], 2, seed=1) - 5
    x = solve(a, b, f"--ridge {ridge} {'--intercept' * intercept} --peers 3")[0]
    model = (Ridge(ridge, fit_intercept=intercept) if ridge else LinearRegression(fit_intercept=intercept)).fit(a, b)
    np.testing.assert_allclose(x, np.vstack([model.coef_.T, *[model.intercept_] * intercept]), atol=1e-11)


def test_an_intercept_keeps_the_digits_of_data_far_from_zero():
    a, noise = np.round(1024 * random_matrix(5000, 4)) / 1024, np.round(random_matrix(5000, 1, seed=1)[:, 0])
    b = a @ [1, -2, 3, 0] + noise
    x, rank, condition, _, _ = solve(a + 2.0**40, b + 2.0**41, "--intercept")
    np.testing.assert_allclose(x[:4], np.linalg.lstsq(np.c_[a, np.ones(5000)], b)[0][:4], atol=1e-13)
    assert rank == 4
    assert condition < 1.1


def test_the_units_of_a_column_do_not_count_as_dependence():
    a, b, units = random_matrix(500, 5), random_matrix(500, 1, seed=1), np.logspace(-60, 60, 5)
    x, rank, _, _, warnings = solve(a * units, b)
    np.testing.assert_allclose(x * units[:, None], np.linalg.lstsq(a, b)[0], rtol=1e-11)
    assert (rank, warnings) == (5, "")


@pytest.mark.parametrize("rows", [30, 200_000])
def test_dependent_columns_give_the_shortest_solution_and_a_warning(rows):
    a, b = random_matrix(rows, 4), random_matrix(rows, 1, seed=1)
    a = np.c_[a, 1000 * a[:, 0], np.zeros(rows), a[:, 1] - a[:, 2]]
    x, rank, condition, _, warnings = solve(a, b)
    np.testing.assert_allclose(x, np.linalg.lstsq(a, b)[0], atol=1e-11)
    assert (rank, condition) == (4, np.inf)
    assert "only 4 of the 7 columns of A are independent" in warnings
    assert "nearly dependent" in solve(a[:, [1, 2, 6]].astype(np.float32), b)[4]
    one_hot = np.eye(3)[np.arange(rows) % 3]
    assert solve(np.c_[one_hot, np.full(rows, 0.1)], b, "--intercept")[1] == 2
    assert not solve(np.zeros((rows, 2)), b)[0].any()


def test_the_solution_has_the_type_and_the_dimensions_that_numpy_gives():
    a, b = random_matrix(50, 3).astype(np.float32), random_matrix(50, 1).astype(np.float32)
    for side in [b, b[:, 0], b.astype(float)]:
        x, expected = solve(a, side)[0], np.linalg.lstsq(a, side)[0]
        assert (x.dtype, x.shape) == (expected.dtype, expected.shape)


def test_a_small_budget_and_the_report():
    a, b = random_matrix(40_000, 100), random_matrix(40_000, 2, seed=1)
    expected = solve(a, b, "--peers 2")[0]
    assert counters(f"{JOB} --peers 2 --memory 16M")["bsp.memory.peak"] < 16 << 20
    assert np.array_equal(np.load("x.npy"), expected)
    np.testing.assert_allclose(charts(JOB)["Singular values"][0][:, 1], scipy.linalg.svdvals(a))


def test_input_with_no_answer_is_refused():
    a = random_matrix(300, 3)
    np.save("a.npy", a)
    np.save("b.npy", np.ones((2, 300)))
    refused(JOB, saying="A has 300 rows and B has 2; each right-hand side must be a column")
    np.save("b.npy", [1.0] * 299 + [np.nan])
    refused(JOB, saying="b.npy: row 299 holds nan")
    refused(f"{JOB} --ridge -1", saying="--ridge")
    np.save("a.npy", np.ones((300, 5000), np.int8))
    refused(f"{JOB} --memory 64M", saying="raise --memory")


@pytest.mark.parametrize("peers", [1, 2])
@pytest.mark.parametrize("units", [(1e9, 1e9, 1), (1e9, 3e9, 1e-8), (1e18, 1e18, 1), (1e-12, 1e-12, 1e5)])
def test_the_shortest_solution_gives_up_no_fit_whatever_the_units(units, peers):
    t, u, noise = random_matrix(3, 2000)
    b = 2 * t + u + noise / 10
    (along_t, along_u), (squares,), _, _ = np.linalg.lstsq(np.c_[t, u], b)
    x, _, _, residuals, _ = solve(np.c_[t, t, u] * units, b, f"--peers {peers}")
    pair = np.array(units[:2])
    np.testing.assert_allclose(x, [*(along_t * pair / (pair @ pair)), along_u / units[2]], rtol=1e-10)
    assert residuals[0] == pytest.approx(np.sqrt(squares))


@pytest.mark.parametrize("digits", [6, 9])
@pytest.mark.parametrize("seed", range(6))
def test_a_wide_system_with_uneven_units_is_met_exactly(seed, digits):
    a = random_matrix(30, 67, seed) * 10.0 ** np.random.default_rng(seed).integers(-digits, digits, 67)
    b = random_matrix(30, 1, seed + 9)
    x, _, _, residuals, warnings = solve(a, b)
    assert residuals[0] < 1e-10
    assert "the shortest" in warnings
    longest_first = np.argsort(-np.linalg.norm(a, axis=0))
    q, r, order = scipy.linalg.qr(a[:, longest_first].T, mode="economic", pivoting=True)
    assert np.linalg.norm(x) == pytest.approx(np.linalg.norm(q @ np.linalg.solve(r.T, b[order])), rel=1e-6)


@pytest.mark.parametrize("intercept", [False, True])
def test_time_stamps_in_nanoseconds_that_depend_on_one_another(intercept):
    random = np.random.default_rng(0)
    start, duration = np.round(1.7e18 + random.random(1000) * 3e16), np.round(random.lognormal(25, 1, 1000))
    one_hot = np.eye(3)[random.integers(3, size=1000)]
    a, b = np.c_[start, start + duration, duration, one_hot], one_hot @ [1, 2, 3] + random.normal(size=1000)
    x, _, _, residuals, _ = solve(a, b, "--peers 2" + " --intercept" * intercept)
    best = np.sqrt(np.linalg.lstsq(np.c_[start / 1e18, duration / 1e11, one_hot], b)[1][0])
    assert residuals[0] == pytest.approx(best, rel=1e-3)
    assert np.linalg.norm(a @ x[:6] + x[6:].sum() - b) == pytest.approx(best, rel=1e-3)


def test_one_table_with_both_sides():
    table = random_matrix(30, 3)
    np.savetxt("houses.csv", table, delimiter=",", header="rooms,price,age", comments="")
    both = "bsp-submit lstsq -a houses.csv -b houses.csv -o x.npy"
    refused(both, saying="is both A and B")
    refused(f"{both} --columns houses.csv=^price --columns ./houses.csv=price", saying="--columns has two values")
    run("bsp convert houses.csv price.npy --columns price")
    run("bsp-submit lstsq -a houses.csv --columns houses.csv=^price -b price.npy -o x.npy")
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.lstsq(table[:, [0, 2]], table[:, [1]])[0])
