import os
import pty
import resource
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import PEER_COUNTS, load, random_matrix, refused, run

MULTIPLY = "bsp-submit apps/matmul -a a.npy -b b.npy -o c.npy"


def multiply(a, b, *options):
    np.save("a.npy", a)
    np.save("b.npy", b)
    result = run(MULTIPLY, *options)
    return np.load("c.npy"), result


def assert_product(c, a, b):
    assert c.shape == (a.shape[0], b.shape[1])
    assert np.all(np.abs(c - a @ b) <= a.shape[1] * np.finfo(float).eps * (np.abs(a) @ np.abs(b)))


def test_the_example_gives_the_known_answers():
    result = run("bsp-submit apps/matmul --peers 2")
    (path,) = Path("output").glob("matmul-*/C.rows")
    assert str(path) in result.stdout
    assert "1024 rows of C x" in result.stdout
    assert result.stdout.endswith("Verify PASSED!\n")
    c = load(path)
    assert (c[0, 0], c[17, 900], c.sum()) == (25040, 26100, 26839415298)


def test_the_six_arguments_of_the_example():
    result = run("bsp-submit matmul 3 4 4 4 4 true -D bsp.output.dir=job")
    for first_row in ["A =\n 9 4 1 9\n", "B =\n 2 1 6 5\n", "C =\n 111  78 131 154\n"]:
        assert first_row in result.stdout
    assert "writing row 3" in Path("job/logs/peer-2.log").read_text()
    run("bsp-submit matmul 2 5 7 7 3 FALSE -D bsp.output.dir=plain")
    assert sorted(path.name for path in Path("plain").iterdir()) == ["A.rows", "B.rows", "C.rows"]
    assert np.array_equal(load("plain/C.rows"), load("plain/A.rows") @ load("plain/B.rows"))


def test_the_example_can_be_checked_in_full_and_run_in_floats():
    summary = run("bsp-submit matmul --size 300 --verify full --dtype f32 -D bsp.output.dir=job").stdout
    assert "90000 entries computed again" in summary
    assert summary.count("(f32)") == 3
    assert np.array_equal(load("job/C.rows"), load("job/A.rows") @ load("job/B.rows"))


def test_the_keys_of_the_hama_example():
    np.save("a.npy", [[1.0, 2.0]])
    np.save("b.npy", [[3.0], [4.0]])
    prefix = "-D matrixmultiplication.bsp.gpu"
    result = run(f"bsp-submit matmul -D bsp.input.dir=a.npy {prefix}.B.path=b.npy {prefix}.debug=true")
    assert "C =\n 11\n" in result.stdout
    assert "warning" not in result.stderr


@pytest.mark.parametrize("peers", PEER_COUNTS)
@pytest.mark.parametrize("shape", [(37, 101, 53), (1, 1, 1), (3, 2, 900), (0, 4, 5), (4, 0, 5), (4, 5, 0)], ids=str)
def test_any_shape_on_any_peers(shape, peers):
    a, b = random_matrix(*shape[:2]), random_matrix(*shape[1:], seed=1)
    c, result = multiply(a, b, "--peers", peers)
    assert_product(c, a, b)
    assert result.stdout.endswith("Verify PASSED!\n")


def test_small_tiles_and_every_transport_give_one_file():
    a, b = random_matrix(1300, 50), random_matrix(50, 2500, seed=1)
    np.save("a.npy", np.asfortranarray(a))
    np.save("b.npy", b)
    files = set()
    for setting in ["shared.arrays=true", "shared.arrays=false", "force.tcp=true"]:
        run(f"bsp-submit matmul -a a.npy -b b.npy -o c.rows --peers 2 --memory 16M -D bsp.transport.{setting}")
        files.add(Path("c.rows").read_bytes())
    assert len(files) == 1
    assert_product(load("c.rows"), a, b)


def test_the_output_may_replace_an_input():
    a = random_matrix(20, 20)
    np.save("a b$'.npy", a)
    run("bsp-submit matmul --peers 2 --threads 3", "-a", "a b$'.npy", "-b", "a b$'.npy", "-o", "a b$'.npy")
    assert_product(np.load("a b$'.npy"), a, a)


def hard_inputs():
    random = np.random.default_rng(5)
    a, b = random_matrix(60, 400), random_matrix(400, 70, seed=1)
    yield pytest.param(a * 10.0 ** random.integers(-140, 140, a.shape), b * 10.0 ** random.integers(-140, 140, b.shape))
    yield pytest.param(np.hstack([a, -a]) * 1e15, np.vstack([b, b + 1e-14]))
    yield pytest.param(a * 1e-170, b * 1e-150)
    yield pytest.param(a * 1e300, b * 1e-320)
    yield pytest.param(a * 1e-320, b * 1e300)
    yield pytest.param(a * 0, b)


@pytest.mark.parametrize("mode", ["fast", "full"])
@pytest.mark.parametrize(("a", "b"), list(hard_inputs()))
def test_a_right_result_never_fails(a, b, mode):
    _, result = multiply(a, b, "--peers", 3, "--verify", mode)
    assert result.stdout.endswith("Verify PASSED!\n")
    assert result.stderr == ""


@pytest.mark.parametrize("mode", ["fast", "full"])
@pytest.mark.parametrize(("scale_a", "scale_b"), [(1, 1), (1e-42, 1e30), (1e30, 1e-50), (1e-25, 1e-20)])
def test_a_right_result_in_single_precision_never_fails(scale_a, scale_b, mode):
    a, b = random_matrix(60, 400) * scale_a, random_matrix(400, 70, seed=1) * scale_b
    _, result = multiply(a, b, "--peers", 3, "--verify", mode, "--precision", "f32")
    assert result.stdout.endswith("Verify PASSED!\n")


def hard_floats():
    """Inputs whose rounding errors do not average out, or whose sizes test the range of the check's own floats."""
    random = np.random.default_rng(7)
    a, b = random_matrix(60, 5000), random_matrix(5000, 70, seed=1)
    yield pytest.param(np.full(a.shape, 0.1), np.full(b.shape, 0.7), id="constant")
    yield pytest.param(np.hstack([np.ones((60, 1)), np.full((60, 4999), 5.9e-8)]), np.ones(b.shape), id="absorbed")
    yield pytest.param(a + 1000, b + 1000, id="far from zero")
    yield pytest.param(np.hstack([a, -a]) * 1e6, np.vstack([b, b + 1e-6]), id="cancelling")
    yield pytest.param(a * 10.0 ** random.integers(-15, 15, a.shape), b * 10.0 ** random.integers(-15, 15, b.shape))
    yield pytest.param(a * 1e-30, b * 5e37, id="near overflow")
    yield pytest.param(a * (random.random(a.shape) < 1e-3), b * (random.random(b.shape) < 1e-2), id="sparse")


@pytest.mark.parametrize("flags", ["", "--peers 2", "-Dbsp.cpu.kernel=openblas", "--backend openmp --device host"])
@pytest.mark.parametrize(("a", "b"), list(hard_floats()))
def test_a_right_result_in_floats_never_fails(a, b, flags):
    _, result = multiply(a.astype("f4"), b.astype("f4"), "--dtype", "f32", *flags.split())
    assert result.stdout.endswith("Verify PASSED!\n")
    assert result.stderr == ""


@pytest.mark.parametrize("dtype", ["f64", "f32"])
@pytest.mark.parametrize("values", ["normal", "constant", "tiny", "huge"])
def test_a_right_result_of_strassen_never_fails(values, dtype):
    scale = {"tiny": np.finfo(f"float{dtype[1:]}").tiny ** 0.7, "huge": np.finfo(f"float{dtype[1:]}").max ** 0.45}
    a = np.full((1001, 1001), 0.1) if values == "constant" else random_matrix(1001, 1001) * scale.get(values, 1)
    b = random_matrix(1001, 1001, seed=1) if values == "tiny" else a
    c, result = multiply(a, b, "--dtype", dtype, "--algorithm", "strassen", "--backend", "cpu")
    assert result.stdout.endswith("Verify PASSED!\n")
    assert np.abs(c - a @ b).max() <= 200 * np.finfo(c.dtype).eps * np.abs(a @ b).max()


def test_it_says_what_nan_kept_it_from_checking():
    a, b = random_matrix(9, 5), random_matrix(5, 6)
    a[2, 2], a[7, 0] = np.nan, np.inf
    c, result = multiply(a, b, "--peers", 2)
    assert "could not check 2 of 9 rows" in result.stderr
    assert result.stdout.endswith("Verify PASSED!\n")
    np.testing.assert_allclose(c, a @ b, atol=1e-14)
    _, result = multiply(b.T * 1e200, b * 1e200)
    assert "could not check 6 of 6 rows" in result.stderr
    assert "PASSED" not in result.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-a gone.npy -b b.npy", "gone.npy: cannot read: No such file"),
        ("-a cut.rows -b b.npy", "cut.rows: is cut short"),
        ("-a corrupt.rows -b b.npy --peers 3", "corrupt.rows: is corrupt: block 0"),
        ("-a b.npy -b corrupt.rows --peers 7 --verify off", "corrupt.rows: is corrupt: block 0"),
        ("-a a.npy -b a.npy", "cannot multiply a.npy (3 x 4) by a.npy (3 x 4)"),
        ("-a a.npy", "-a and -b go together"),
        ("-a a.npy -b b.npy --size 4", "give only one of"),
        ("-a a.npy -b b.npy -o gone/c.npy", "gone/c.npy: cannot write"),
        ("-a a.npy -b b.npy -o c.xls", "must end in one of .rows, .npy"),
        ("--peer 2", "unknown option --peer; did you mean --peers?"),
        ("--peers 0", "--peers: it must be from 1 to 4096, not 0"),
        ("--peers two", '--peers: "two" is not a whole number'),
        ("--size 0", "--size: it must be at least 1"),
        ("--size 99999999999", "past the limit of 2^48 entries"),
        ("--memory 512", "--memory: 512 bytes is too little"),
        ("--verify maybe", "is not one of fast, full, off"),
        ("--debug-peer 2 --peers 2 -a a.npy -b b.npy", "the peers are 0 to 1"),
        ("--block-size 1025", "a block has 1 to 1024 threads, not 1025"),
        ("--grid-size 0", "a grid has at least 1 block"),
        ("--kernel cublas --block-size 64", "cuBLAS chooses its own"),
        ("--backend cpu --device 1", 'the cpu back end has no device "1"'),
        ("--dtype f16", "is not one of f64, f32, auto"),
        ("--backend cpu --precision tf32", "need the cuda back end and the cublas kernel"),
        ("--backend cpu --precision f64-emulated", "need the cuda back end and the cublas kernel"),
        ("-Dbsp.cpu.kernel=sse", "is not one of auto, avx512, avx2, openblas"),
        ("--scratch-dir gone", "is not a directory"),
        ("2 3 4 5 6 false", "4 columns do not match 5 rows"),
        ("0 3 4 4 6 false", "it must be from 1 to 4096, not 0"),
        ("2 3 4", "or the six arguments"),
    ],
)
def test_bad_input_gets_one_line_and_spares_the_output(options, cause):
    multiply(random_matrix(3, 4), random_matrix(4, 3))
    run("bsp convert a.npy a.rows")
    whole = Path("a.rows").read_bytes()
    Path("cut.rows").write_bytes(whole[:-9])
    Path("corrupt.rows").write_bytes(whole[:4100] + b"\xff\0" + whole[4102:])
    refused(f"bsp-submit matmul -o c.npy {options}", saying=cause)


def test_an_output_that_does_not_fit_is_refused_at_the_start():
    multiply(random_matrix(300, 1), random_matrix(1, 300))
    limit = (100_000, 100_000)
    refused(
        MULTIPLY, saying="c.npy: cannot reserve", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )


def test_jobs_at_once_get_folders_of_their_own():
    jobs = [subprocess.Popen(["bsp-submit", "matmul", "--size", "64", "--peers", "2", "--quiet"]) for _ in range(8)]
    assert [job.wait() for job in jobs] == [0] * 8
    assert len(list(Path("output").glob("*/C.rows"))) == 8


def test_a_terminal_shows_a_bar_and_erases_it_before_the_last_line():
    reader, writer = pty.openpty()

    def read_until(text):
        shown = b""
        while text not in shown:
            assert select.select([reader], [], [], 120)[0], shown
            shown += os.read(reader, 65536)
        return shown

    # The full check makes this job last for minutes, so it is still running when the bar appears.
    with subprocess.Popen(["bsp-submit", "matmul", "--size=6000", "--verify=full", "--peers=2"], stderr=writer) as job:
        try:
            read_until(b"%")
        finally:
            job.terminate()
    assert b"\r\x1b[Kbsp: error: stopped by SIGTERM" in read_until(b"SIGTERM")
