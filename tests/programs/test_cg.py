from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
from support import PEER_COUNTS, charts, needs_a_card, random_matrix, refused, run

on_awkward_peers = pytest.mark.parametrize("peers", PEER_COUNTS)
JOB = "bsp-submit cg -a a.mtx -b b.npy -o x.npy"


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


def save_system(size=400, symmetry="symmetric"):
    """Its rows differ in scale by a factor of 10^4, which only a preconditioner undoes."""
    links = scipy.sparse.random(size, size, min(1, 5 / size), random_state=1)
    links = links + links.T
    scales = scipy.sparse.diags(np.logspace(-1, 1, size))
    a = scales @ (scipy.sparse.diags(np.ravel(links.sum(axis=1)) + 0.1) - links) @ scales
    a = ((a + a.T) / 2).tocoo()
    b = random_matrix(size, 1)[:, 0]
    scipy.io.mmwrite("a.mtx", a, symmetry=symmetry, precision=17)
    np.save("b.npy", b)
    return a.tocsc(), b


def relative_residual(a, b):
    return np.linalg.norm(b - a @ np.load("x.npy").astype(float)) / np.linalg.norm(b)


@on_awkward_peers
@pytest.mark.parametrize(("size", "symmetry"), [(400, "symmetric"), (400, "general"), (3, "symmetric")])
def test_a_sparse_system_is_solved_with_the_residual_that_is_printed(size, symmetry, peers):
    a, b = save_system(size, symmetry)
    words = run(f"{JOB} --peers {peers}").stdout.split()
    np.testing.assert_allclose(np.load("x.npy"), scipy.sparse.linalg.spsolve(a, b), rtol=1e-6)
    assert relative_residual(a, b) <= 1e-10
    assert float(words[-1]) == pytest.approx(relative_residual(a, b), rel=0.01, abs=1e-13)
    steps = []
    scipy.sparse.linalg.cg(a, b, rtol=1e-10, M=scipy.sparse.diags(1 / a.diagonal()), callback=steps.append)
    assert abs(int(words[2]) - len(steps)) <= 2


def test_other_forms_of_the_same_system():
    a, b = save_system(60)
    run(JOB)
    expected = np.load("x.npy")
    np.save("a.npy", a.toarray())
    np.savetxt("row.csv", b[None], delimiter=",")
    halves = "".join(f"{row + 1}  {col + 1}\t{value / 2:.17g}\r\n" * 2 for (row, col), value in a.todok().items())
    Path("halves.mtx").write_text(
        f"%%matrixmarket matrix coordinate real general\n% twice\n60 60 {2 * a.nnz}\n{halves}\n"
    )
    run("gzip -k a.mtx")
    for files in ["-a a.npy -b row.csv", "-a halves.mtx -b b.npy", "-a a.mtx.gz -b b.npy"]:
        run(f"bsp-submit cg {files} -o other.npy --peers 3")
        assert np.load("other.npy").ndim == (2 if "csv" in files else 1)
        np.testing.assert_allclose(np.load("other.npy").ravel(), expected, rtol=1e-7)


@pytest.mark.parametrize("factor", [0, 1e-200, 1e200])
def test_the_size_of_b_does_not_matter(factor):
    a, b = save_system(50)
    np.save("b.npy", factor * b)
    run(JOB)
    np.testing.assert_allclose(np.load("x.npy"), factor * scipy.sparse.linalg.spsolve(a, b), rtol=1e-6)


def test_floats_in_the_file_are_what_the_residual_is_of():
    a, b = save_system()
    result = run(f"{JOB} --dtype f32")
    assert np.load("x.npy").dtype == np.float32
    assert "rounding the solution for its file raises the residual" in result.stderr
    assert float(result.stdout.split()[-1]) == pytest.approx(relative_residual(a, b), rel=0.01)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--iterations 5", "after 5 iterations"),
        ("--tolerance 1e-16", "cannot be reached"),
        ("--tolerance 0", "cannot be reached"),
    ],
)
def test_a_tolerance_that_is_not_met_publishes_nothing(flags, cause):
    save_system()
    assert cause in run(f"{JOB} {flags}", status=1).stderr
    assert not Path("x.npy").exists()


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[2, 0], [0, -1]], "not positive definite: row 2 (counted from 1) has -1 on the diagonal"),
        ([[0, 1], [1, 2]], "row 1 (counted from 1) has 0 on the diagonal"),
        ([[1, 3], [3, 1]], "not positive definite: iteration"),
        ([[1, -1], [-1, 1]], "not positive definite: iteration"),
        ([[2, 0], [1, 2]], "not symmetric: row 1, column 2 (counted from 1) differs by 1"),
        ([[2, np.nan], [0, 2]], "row 1, column 2 (counted from 1) holds nan"),
        ([[1, 0, 0], [0, 1, 0]], "is 2 x 3, and not square"),
        (np.eye(3), "A needs a vector of 3"),
    ],
)
def test_a_matrix_that_does_not_suit_is_refused(matrix, cause):
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_matrix(np.array(matrix, float)), symmetry="general")
    np.save("b.npy", [1.0, 0])
    refused(f"{JOB} --peers 2", saying=cause)


def test_bad_files_and_flags_are_refused():
    save_system(20)
    refused("bsp-submit cg -a a.mtx", saying="-a and -b go together")
    refused(f"{JOB} --size 9", saying="--size is for the Poisson problem")
    np.save("b.npy", [1.0] * 19 + [np.inf])
    refused(JOB, saying="b.npy: row 19 holds inf")
    Path("a.mtx").write_text("".join(Path("a.mtx").read_text().splitlines(keepends=True)[:-1]))
    refused(JOB, saying="is cut short")


def test_the_report_has_the_residuals_of_a_long_solve():
    size = 5000
    scipy.io.mmwrite("a.mtx", scipy.sparse.diags([-1.0, 2, -1], [-1, 0, 1], (size, size)).tocoo())
    np.save("b.npy", np.ones(size))
    (points,) = charts(f"{JOB} --peers 1 --tolerance 1e-6")["Residual"]
    assert 500 <= len(points) <= 1000
    assert points[0].tolist() == [0, 1]
    assert points[-1, 0] == size / 2
    assert len(set(np.diff(points[:-1, 0]))) == 1


def test_a_system_that_overflows_ends():
    scipy.io.mmwrite("a.mtx", 1e-306 * scipy.sparse.diags([-1.0, 2, -1], [-1, 0, 1], (1000, 1000)).tocoo())
    np.save("b.npy", np.full(1000, 1e-300))
    refused(f"{JOB} --iterations 100", saying="is singular or badly scaled")


def test_a_tolerance_that_zero_meets():
    save_system(20)
    assert run(f"{JOB} --tolerance 1e6").stdout == "Converged after 0 iterations, with residual 1.00e+00\n"
