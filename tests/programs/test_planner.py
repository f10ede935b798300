import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import counters, load, random_matrix, refused, run


def planned(flags):
    text = run(f"bsp-submit matmul --plan {flags}").stdout
    grid = tuple(map(int, re.search(r"Grid +(\d+) x (\d+) x (\d+)", text).groups()))
    return grid, np.array([line.split()[-5:] for line in text.splitlines() if line[0].isdigit()], int), text


@pytest.mark.parametrize(
    ("arguments", "grid"),
    [
        ("2 4096 4096 4096 4096", (2, 1, 1)),
        ("16 32768 32768 32768 32768", (4, 4, 1)),
        ("2 256 200000 200000 256", (1, 1, 2)),
        ("7 200000 256 256 256", (7, 1, 1)),
        ("4 64 4096 4096 100000", (1, 4, 1)),
    ],
)
def test_the_grid_follows_the_shapes(arguments, grid):
    assert planned(f"{arguments} false")[0] == grid


def test_a_plan_runs_and_writes_nothing():
    _, peers, text = planned("--size 1000000 --peers 4096 --threads 8 --memory 8G")
    assert re.search(r"^(\d+-)?4095 ", text, re.MULTILINE)
    assert peers[:, 3].max() < 8 << 30
    assert "Predicted" in text
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("m", "k", "n", "peers"), [(3000, 700, 900, 3), (64, 60000, 64, 2), (20, 3000, 9000, 4), (600, 9000, 600, 8)]
)
@pytest.mark.parametrize("parts", ["", "--output-parts"])
def test_any_grid_gives_the_product(m, k, n, peers, parts):
    a, b = random_matrix(m, k), random_matrix(k, n, seed=1)
    np.save("a.npy", a)
    np.save("b.npy", b)
    assert (
        "Verify PASSED!"
        in run(f"bsp-submit matmul -a a.npy -b b.npy -o c.rows --peers {peers} --memory 16M {parts}").stdout
    )
    np.testing.assert_allclose(load("c.rows"), a @ b, atol=1e-9)


@pytest.mark.parametrize(("m", "k", "n"), [(9000, 1000, 200), (24, 400000, 48)])
def test_the_plan_agrees_with_the_counters(m, k, n):
    run(f"bsp generate a.npy --rows {m} --cols {k}")
    run(f"bsp generate b.npy --rows {k} --cols {n}")
    flags = "-a a.npy -b b.npy -o c.npy --peers 2"
    counted = counters(f"bsp-submit matmul {flags}")
    read, sent, written = planned(flags)[1].sum(axis=0)[:3]
    assert counted["bsp.bytes.mapped"] == pytest.approx(read, rel=0.05)
    first, second = (peer["bytes_to"] for peer in json.loads(Path("counted.json").read_text())["by_peer"])
    assert first["1"] + second["0"] == pytest.approx(sent, rel=0.06)
    assert counted["bsp.bytes.written"] == written


def test_parts_are_replaced_as_a_whole_and_only_parts_are():
    matmul = "bsp-submit matmul --size 50 --output-parts -o c"
    run(f"{matmul} --peers 3 -Dbsp.test.kill.peer=0 -Dbsp.test.kill.superstep=0")
    earlier = load("c")
    run(f"{matmul} --peers 2")
    assert sorted(path.name for path in Path("c").iterdir()) == ["_SUCCESS", "part-00000.rows", "part-00001.rows"]
    assert np.array_equal(load("c"), earlier)
    assert sorted(path.name for path in Path().iterdir()) == ["c", "output"]
    Path("c/part-00001.rows").unlink()
    refused("bsp cat c", saying="no part holds rows 25 to 49")
    Path("c/notes.txt").touch()
    refused(matmul, saying="is not a directory of parts")


@pytest.mark.parametrize("k", [100_000, 200_000, 400_000])
def test_private_memory_does_not_grow_with_the_inner_size(k):
    run(f"bsp generate a.rows --rows 64 --cols {k}")
    run(f"bsp generate b.rows --rows {k} --cols 64")
    peak = counters("bsp-submit matmul -a a.rows -b b.rows -o c.npy --peers 2 --memory 32M")["bsp.memory.peak"]
    assert 0 < peak <= 32 << 20


@pytest.mark.parametrize(("memory", "levels"), [("1G", 1), ("16M", 0)])
def test_strassen_takes_odd_shapes_within_the_memory(memory, levels):
    a, b = random_matrix(5101, 1027), random_matrix(1027, 1031, seed=1)
    a[0] *= 1e-12  # Its error is bounded in norm only, so this row is far off in proportion.
    np.save("a.npy", a)
    np.save("b.npy", b)
    strassen = (
        f"bsp-submit matmul -a a.npy -b b.npy -o c.npy --peers 2 --algorithm strassen --backend cpu --memory {memory}"
    )
    summary = run(strassen).stdout
    assert f"under {levels} levels of Strassen" in summary
    assert "Verify PASSED!" in summary
    np.testing.assert_allclose(np.load("c.npy"), a @ b, rtol=0, atol=1e-11)
    a[5, 5] = np.nan
    np.save("a.npy", a)
    run(strassen)
    assert np.array_equal(np.isnan(np.load("c.npy")), np.isnan(a @ b))
