"""The apps gram and pca."""

import itertools

import numpy as np
import pytest
from sklearn.decomposition import PCA
from support import PEER_COUNTS, charts, counters, random_matrix, refused, run

GRAM = "bsp-submit gram -i x.npy -o g.npy"
PCA_JOB = "bsp-submit pca -i x.npy -o scores.npy --components components.npy --variances variances.npy --mean mean.npy"


def exact_products(x, kind):
    x = x.astype(np.longdouble)
    if kind == "gram":
        return x.T @ x
    x = x - x[0]
    x = x - x.mean(axis=0)
    products = x.T @ x / (len(x) - 1)
    return products if kind == "covariance" else products / np.sqrt(np.outer(np.diag(products), np.diag(products)))


def expect_products(x, kind, tolerance=1e-14):
    found, expected = np.load("g.npy"), exact_products(x, kind)
    assert np.array_equal(found, found.T)
    assert np.abs((found - expected) / np.sqrt(np.outer(np.diag(expected), np.diag(expected)))).max() < tolerance


@pytest.mark.parametrize("peers", PEER_COUNTS)
@pytest.mark.parametrize("kind", ["gram", "covariance", "correlation"])
@pytest.mark.parametrize(("shape", "offset"), [((3000, 37), 0), ((3000, 37), 1e9), ((5, 130), 3), ((2, 1), 0)])
def test_gram_keeps_its_digits(shape, offset, kind, peers):
    x = (random_matrix(*shape) + offset) * np.logspace(-20, 20, shape[1])
    np.save("x.npy", x)
    run(f"{GRAM} --kind {kind} --peers {peers}")
    expect_products(x, kind)


@pytest.mark.parametrize("engine", ["--threads 3", "-Dbsp.cpu.kernel=openblas", "--backend openmp --device host"])
def test_floats_are_summed_in_doubles_on_every_engine(engine):
    x = (random_matrix(20000, 70) + 1000).astype(np.float32)
    np.save("x.npy", np.asfortranarray(x))
    run(f"{GRAM} --kind covariance --dtype f64 --peers 1 {engine}")
    expect_products(x, "covariance")
    run(f"{GRAM} --kind covariance --peers 1 {engine}")
    assert np.load("g.npy").dtype == np.float32
    expect_products(x, "covariance", 1e-7)


def test_a_result_larger_than_the_memory_comes_in_bands():
    x = random_matrix(60, 1500) + 50
    np.save("x.npy", x)
    assert "in 5 bands" in run(f"{GRAM} --memory 16M --plan").stdout
    assert counters(f"{GRAM} --kind correlation --memory 16M --peers 2")["bsp.memory.peak"] < 16 << 20
    expect_products(x, "correlation")


def test_a_constant_column_has_no_variance_and_no_correlation():
    x = random_matrix(999, 3)
    x[:, 1] = 0.1
    np.save("x.npy", x)
    run(f"{GRAM} --kind covariance")
    assert not np.load("g.npy")[1].any()
    assert "column 1" in run(f"{GRAM} --kind correlation").stderr
    assert np.isnan(np.load("g.npy")).tolist() == [[False, True, False], [True] * 3, [False, True, False]]


@pytest.mark.parametrize(
    "job", [GRAM, f"{GRAM} --kind correlation", f"{PCA_JOB} -k 2", f"{PCA_JOB} -k 2 --method randomised"]
)
@pytest.mark.parametrize("value", [np.nan, np.inf, -1e200])
def test_a_value_with_no_answer_is_named(job, value):
    x = random_matrix(5000, 30)
    x[4321, 29] = value
    np.save("x.npy", x)
    refused(job, saying=f"x.npy: row 4321 holds {value}")


def test_shapes_with_no_answer_are_refused():
    np.save("x.npy", np.ones((1, 3)))
    refused(f"{GRAM} --kind covariance", saying="at least two rows")
    refused(f"{PCA_JOB} -k 1", saying="at least two rows")
    np.save("x.npy", random_matrix(4, 3000))
    refused(f"{PCA_JOB} -k 5", saying="has 1 to 4 components, not 5")
    refused(f"{PCA_JOB} -k 2 --method covariance --memory 16M", saying="raise --memory")


def decaying(rows, cols, power=1):
    rank = min(rows, cols)
    return (
        random_matrix(rows, rank)
        / np.arange(1, rank + 1) ** power
        @ np.linalg.qr(random_matrix(cols, rank, seed=1))[0].T
    )


def expect_scikit_learns(x, count, tolerance):
    expected = PCA(count, svd_solver="full").fit(x - x[0])
    np.testing.assert_allclose(np.load("components.npy"), expected.components_, atol=tolerance)
    np.testing.assert_allclose(np.load("variances.npy"), expected.explained_variance_, rtol=tolerance)
    np.testing.assert_allclose(np.load("mean.npy"), expected.mean_ + x[0], rtol=tolerance, atol=tolerance)
    # The mean is a double too, so the scores cannot be finer than the spacing of the data.
    np.testing.assert_allclose(
        np.load("scores.npy"), expected.transform(x - x[0]), atol=10 * tolerance + 4 * np.spacing(np.abs(x).max())
    )
    return expected


@pytest.mark.parametrize("peers", PEER_COUNTS)
@pytest.mark.parametrize(
    ("shape", "count", "offset"), [((2000, 40), 6, 0), ((2000, 40), 40, 1e8), ((6, 9), 5, 0), ((3, 1), 1, 0)]
)
def test_pca_agrees_with_scikit_learn(shape, count, offset, peers):
    x = decaying(*shape) + offset
    np.save("x.npy", x)
    printed = run(f"{PCA_JOB} -k {count} --peers {peers} --quiet").stdout
    expected = expect_scikit_learns(x, count, 1e-10)
    assert f" {100 * expected.explained_variance_ratio_.sum():.2f}% of the variance" in printed


def test_floats_stay_floats_and_the_report_shows_the_variances():
    x = (decaying(3000, 20) + 100).astype(np.float32)
    np.save("x.npy", x)
    (points,) = charts(f"{PCA_JOB} -k 4")["Explained variance, in percent"]
    assert {np.load(f"{name}.npy").dtype for name in ["scores", "components", "variances", "mean"]} == {
        np.dtype(np.float32)
    }
    expected = expect_scikit_learns(x.astype(float), 4, 2e-7)
    np.testing.assert_allclose(points[:, 1], 100 * expected.explained_variance_ratio_)


@pytest.mark.parametrize(
    ("shape", "power", "flags"),
    [((150, 6000), 1, "--peers 3"), ((150, 3000), 0.25, "--memory 16M"), ((900, 200), 0, "--method randomised")],
)
def test_wide_data_takes_the_randomised_method_which_reports_its_residual(shape, power, flags):
    x = decaying(*shape, power) + 1e4
    np.save("x.npy", x)
    printed = run(f"{PCA_JOB} -k 5 {flags}").stdout
    assert "randomised" in printed
    expect_scikit_learns(x, 5, 1e-4)
    components, variances, centred = np.load("components.npy"), np.load("variances.npy"), x - x.mean(axis=0)
    gaps = components @ centred.T @ centred / (len(x) - 1) - variances[:, None] * components
    residual = (np.linalg.norm(gaps, axis=1) / variances).max()
    assert residual <= 1e-6
    assert float(printed.split()[-1]) == pytest.approx(residual, rel=0.01, abs=1e-11)
    assert "the components are approximate" in run(f"{PCA_JOB} -k 5 {flags} --iterations 2").stderr


@pytest.mark.parametrize("method", ["covariance", "randomised"])
@pytest.mark.parametrize("rank", [0, 2])
def test_more_components_than_the_data_has_directions(method, rank):
    x = np.zeros((50, 80)) + 7
    x[:, :rank] = random_matrix(50, rank)
    np.save("x.npy", x)
    assert run(f"{PCA_JOB} -k 6 --method {method} --quiet").stderr == ""
    components = np.load("components.npy")
    np.testing.assert_allclose(components @ components.T, np.eye(6), atol=1e-12)
    np.testing.assert_allclose(np.load("scores.npy") @ components + np.load("mean.npy"), x, atol=1e-12)
    assert np.all(np.load("variances.npy")[rank:] < 1e-14)


@pytest.mark.parametrize("method", ["covariance", "randomised"])
@pytest.mark.parametrize(("width", "count"), [(30, 2), (100, 3), (100, 5), (200, 7)])
def test_equal_variances(width, count, method):
    np.save("x.npy", np.eye(width)[np.arange(50 * width) % width])
    run(f"{PCA_JOB} -k {count} --method {method}")
    np.testing.assert_allclose(np.load("variances.npy"), 50 / (50 * width - 1), rtol=1e-12)


@pytest.mark.parametrize("offset", [1.7e12, 1.7e15])
def test_the_randomised_method_on_time_stamps(offset):
    x = decaying(500, 60)
    x[:, 0] = 30 * random_matrix(500, 1, seed=2)[:, 0] + offset
    np.save("x.npy", x)
    run(f"{PCA_JOB} -k 3 --method randomised")
    np.testing.assert_allclose(
        np.load("variances.npy"), PCA(3, svd_solver="full").fit(x - x[0]).explained_variance_, rtol=1e-10
    )


@pytest.mark.parametrize("scale", [1e-161, 1e-170])
def test_a_correlation_that_would_underflow_is_refused(scale):
    np.save("x.npy", random_matrix(100, 2) * [1, scale])
    refused(f"{GRAM} --kind correlation", saying="x.npy: column 1 varies so little")


@pytest.mark.parametrize(
    ("spans", "method"),
    [
        *itertools.product([[1e5], [3e7], [3e10], [3e16]], ["covariance", "randomised"]),
        ([3e16, 3e10, 1e5], "covariance"),
    ],
)
def test_a_column_with_a_huge_variance_does_not_spoil_the_others(spans, method):
    huge, rest = np.random.default_rng(3).random((400, len(spans))) * spans, decaying(400, 150, 0.3)
    np.save("x.npy", np.c_[rest[:, :7], 50 * np.array(spans) + huge, rest[:, 7:]])
    result = run(f"{PCA_JOB} -k {len(spans) + 3} --method {method} --quiet")
    assert result.stderr == ""
    # The later components are those of what the huge columns leave unexplained.
    basis = np.linalg.qr(np.c_[np.ones(400), huge / spans])[0]
    expected = PCA(3, svd_solver="full").fit(rest - basis @ (basis.T @ rest)).explained_variance_
    np.testing.assert_allclose(np.load("variances.npy")[-3:], expected, rtol=1e-7)
    np.testing.assert_allclose(np.load("scores.npy").var(axis=0, ddof=1), np.load("variances.npy"), rtol=1e-7)


@pytest.mark.parametrize("method", ["covariance", "randomised"])
def test_components_that_rounding_hides_draw_a_warning(method):
    start = 1e10 * random_matrix(400, 1, seed=1)
    np.save("x.npy", np.c_[start, start + 30 * random_matrix(400, 1, seed=2), random_matrix(400, 50)])
    assert "the components after the first 1 are lost in rounding" in run(f"{PCA_JOB} -k 4 --method {method}").stderr


def test_a_result_too_large_for_floats_names_the_cure():
    np.save("x.npy", np.full((4, 2), 1e25, np.float32))
    refused(GRAM, saying="f32 cannot hold; give --dtype f64")


def test_an_output_does_not_replace_the_input():
    np.save("x.npy", random_matrix(9, 2))
    refused("bsp-submit pca -i x.npy -k 1 -o ./x.npy", saying="is an input, which the result would replace")
