"""Matrices that the peers write themselves, and products whose peers share the reading of their inputs."""

import json
import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, load, needs_plugin, package, random_matrix, run

BY_PEERS = "-Dbsp.output.writer=peers"
DIES_AT_ITS_END = "-Dbsp.test.kill.peer=0 -Dbsp.test.kill.superstep=0"


def reported(command):
    result = run(command, "--report", "report.json")
    return result, json.loads(Path("report.json").read_text())


def bytes_to(report, receivers):
    return sum(peer["bytes_to"].get(str(to), 0) for peer in report["by_peer"] for to in receivers)


@pytest.mark.parametrize("extension", [".rows", ".npy", ".safetensors", ".h5"])
@pytest.mark.parametrize("shape", ["3 1001 9 9 703", "4 30 64 64 20001", "2 64 4100 4100 64"])
def test_peers_write_the_very_file_that_the_master_would(extension, shape):
    if extension == ".h5":
        needs_plugin("hdf5")
    matmul = f"bsp-submit matmul {shape} false"
    run(f"{matmul} -o by-master{extension}")
    _, report = reported(f"{matmul} -o by-peers{extension} {BY_PEERS}")
    assert Path(f"by-peers{extension}").read_bytes() == Path(f"by-master{extension}").read_bytes()
    assert bytes_to(report, [len(report["by_peer"])]) < 20_000
    assert list(Path().glob(".bsp-partial-*")) == []


@pytest.mark.parametrize("flags", [BY_PEERS, "--output-parts"])
def test_a_restart_keeps_what_is_on_disk(flags):
    matmul = "bsp-submit matmul 2 6000 16 16 400 false --memory 16M"
    _, whole = reported(f"{matmul} -o expected.npy")
    result, again = reported(f"{matmul} -o c.rows {flags} {DIES_AT_ITS_END} -Dbsp.output.commit.size=700K")
    assert "keeping what was written" in result.stderr
    assert "Verify PASSED!" in result.stdout
    assert again["counters"]["matmul.tiles"] < whole["counters"]["matmul.tiles"]
    assert_same(load("c.rows"), np.load("expected.npy"))


@pytest.fixture(params=["file", "store"])
def output(request):
    """A matrix of 3000 x 1000 that the peers write, and the keywords for its job."""
    bsp = package()
    path = f"{request.getfixturevalue('bucket').url}/c.rows" if request.param == "store" else "c.rows"
    matrix = bsp.Matrix((3000, 1000), path=path)
    config = {"bsp.output.writer": "peers", "bsp.output.commit.size": "1M"}
    return bsp, path, {"outputs": {"c": matrix}, "config": config, "peers": 2}


def test_what_a_later_attempt_writes_replaces_the_earlier(output):
    bsp, path, keywords = output

    def write(peer):
        value = 2.0 if Path("died").exists() else 1.0
        first = peer.index * 1500
        # The second attempt cuts its blocks elsewhere, so that they overlap the kept ones in part.
        for row in range(first, first + 1500, step := 300 if value == 1 else 500):
            peer.write_block("c", np.full((step, 1000), value), row=row)
        peer.sync()
        if value == 1 and peer.index == 0:
            Path("died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    bsp.run(write, **keywords)
    assert_same(bsp.read(path), np.full((3000, 1000), 2.0))


@pytest.mark.parametrize(
    ("second_row", "saying"), [(1499, "written twice: row 1499"), (1501, "never written: row 1500")]
)
def test_the_master_still_checks_the_coverage(output, second_row, saying):
    bsp, path, keywords = output

    def write(peer):
        rows = range(1500) if peer.index == 0 else range(second_row, 3000)
        peer.write_block("c", np.ones((len(rows), 1000)), row=rows.start)

    with pytest.raises(bsp.JobError, match=saying):
        bsp.run(write, **keywords)
    with pytest.raises((bsp.InputError, FileNotFoundError)):
        bsp.read(path)
    assert list(Path().glob(".bsp-partial-*")) == []


def planned(flags):
    text = run(f"bsp-submit matmul --plan {flags}").stdout
    rows = [line.split()[-5:-2] for line in text.splitlines() if line[0].isdigit()]
    return np.array(rows, int).sum(axis=0), text


@pytest.mark.parametrize(("m", "k", "n", "peers"), [(1500, 1000, 1400, 4), (701, 4200, 650, 8)])
def test_peers_share_their_reading_when_that_is_faster(m, k, n, peers, bucket, proxy):
    a, b = random_matrix(m, k), random_matrix(k, n, seed=1).astype(np.float32)
    np.save("a.npy", a)
    np.save("b.npy", b)
    flags = f"--peers {peers} -Dbsp.test.hosts={peers} -o c.npy {BY_PEERS}"
    slow_store = "-Dmatmul.rate.file.system=1e6"
    assert "shared" not in planned(f"-a a.npy -b b.npy {flags}")[1]
    (read, sent, written), text = planned(f"-a a.npy -b b.npy {flags} {slow_store}")
    assert "B is read once and shared" in text
    assert read == a.nbytes + b.nbytes
    for left, right in [("a.npy", "b.npy"), (bucket.upload("a.npy"), bucket.upload("b.npy"))]:
        _, report = reported(f"bsp-submit matmul -a {left} -b {right} {flags} {slow_store}")
        np.testing.assert_allclose(np.load("c.npy"), a @ b, atol=1e-10)
        assert bytes_to(report, range(peers)) == pytest.approx(sent, rel=0.05)
        assert report["counters"]["bsp.bytes.written"] == written
    # A store is asked for whole rows if the gaps between the parts of rows are short, as they are here.
    grid = [int(size) for size in re.search(r"Grid +(\d+) x (\d+) x (\d+)", text).groups()]
    assert proxy.bytes_read() == pytest.approx(a.nbytes * grid[2] + b.nbytes * grid[1], rel=0.1)


@pytest.mark.parametrize(("peers", "least"), [(256, 85), (4096, 60)])
def test_the_plan_scales_past_the_one_writer(peers, least):
    def efficiency(more=""):
        flags = f"--size 65536 --threads 1 --memory 8G --peers {peers} --launcher external {more}"
        return int(re.search(r"(\d+)% efficient", planned(flags)[1])[1])

    assert efficiency() >= least > efficiency("-o c.csv")
    assert efficiency("--checkpoint-dir work") == efficiency("-o c.csv")
