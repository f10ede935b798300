"""Jobs on hosts that share no files with the master. scripts/cluster-test runs this file."""

import contextlib
import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import boto3
import numpy as np
import pandas as pd
import pytest
from cluster import CLUSTER, SAME, computing, filter_packets, finished, last_job, logged, submitted
from containers import SAVERS
from object_store import KEY_ID, SECRET
from support import BUILD, ROOT, load, package, random_matrix, run, until

pytestmark = pytest.mark.usefixtures("whole_cluster")

NODES = ["node1", "node2", "node3"]


def on_files_of(node, *words):
    slurmd = Path(CLUSTER, f"{node}.pid").read_text().strip()
    return run(f"nsenter --mount --target {slurmd}", *words)


@contextlib.contextmanager
def hidden(nodes, folders, files=()):
    """Gives each of the nodes empty folders and files of its own in place of these."""
    mounts = [(["-t", "tmpfs", "none"], folder) for folder in folders] + [(["--bind", "/dev/null"], f) for f in files]
    with contextlib.ExitStack() as undo:
        for node in nodes:
            for words, place in mounts:
                on_files_of(node, "mount", *words, place)
                undo.callback(on_files_of, node, "umount", "--lazy", place)
        yield


@pytest.fixture
def bare_hosts():
    """No node has the checkout, the test's folder, or the libraries that bsp needs."""
    listed = re.findall(r"=> (.*)", run("/sbin/ldconfig -p").stdout)
    names = r"lib(zmq|boost_|openblas|fmt|pugixml|snappy|hdf5|blosc)"
    libraries = {os.path.realpath(path) for path in listed if re.match(names, Path(path).name)}
    assert Path.cwd().is_relative_to("/tmp")
    folders = {Path("/tmp"), ROOT, BUILD}
    with hidden(NODES, [folder for folder in folders if folders.isdisjoint(folder.parents)], libraries):
        yield


def shipped(what):
    """The hosts and the mebibytes that the job says it has shipped."""
    found = [re.search(r"for (.*): ([\d.]+) MiB", line).groups() for line in logged(f"shipped {what} for")]
    return [(hosts.split(", "), float(size)) for hosts, size in found]


@pytest.mark.parametrize("launcher", ["ssh", "mpirun", "slurm"])
def test_bare_hosts_get_the_app_and_their_rows_once(launcher, bare_hosts):
    a, b = random_matrix(48_000, 100), random_matrix(100, 60)
    SAVERS["list.parquet"]("it's a.parquet", a)
    np.savetxt("b.csv", b, delimiter=",")
    words = ["matmul", "-a", "it's a.parquet", "-b", "b.csv", "-o", "c.rows"]
    common = ["--peers=6", "--threads=1"] if launcher != "slurm" else SAME
    with submitted(launcher, *words, hosts="node1:2\nnode2:2\nnode3:2\n", common=common) as job:
        finished(job)
    np.testing.assert_allclose(load("c.rows"), a @ b, atol=1e-11)
    [(hosts, _)] = shipped("the app")
    assert hosts == NODES
    [(hosts, size)] = shipped("it's a.parquet")
    assert hosts == NODES
    # Two of the ten row groups are needed by two hosts each.
    assert size * 2**20 == pytest.approx(1.2 * Path("it's a.parquet").stat().st_size, rel=0.03)
    assert shipped("b.csv") == [(NODES, 0.1)]

    with submitted(launcher, *words[:-1], "parts", "--output-parts") as job:
        finished(job)
    assert shipped("the app") == []
    np.testing.assert_allclose(load("parts"), a @ b, atol=1e-11)


def test_every_kind_of_input_reaches_a_bare_host(bare_hosts):
    x = random_matrix(3000, 40).astype(np.float32)
    for name in ["shards.zarr", "gzip.h5", "parts", "x.npz", "x.safetensors"]:
        SAVERS[name](name, x)
    run("bsp generate edges.txt --graph kronecker --scale 10")
    Path("words").mkdir()
    for name in ["1.txt", "2.txt"]:
        shutil.copy("edges.txt", f"words/{name}")
    run("gzip words/2.txt")
    jobs = [["pca", "-k", "3", "-i", name] for name in ["shards.zarr", "gzip.h5:x", "parts", "x.npz", "x.safetensors"]]
    for words in [*jobs, ["pagerank", "--edges", "edges.txt"], ["wordcount", "-i", "words"]]:
        run("bsp-submit", *words, *SAME, "-o", "local.rows")
        with submitted("ssh", *words, "-o", "found.rows") as job:
            finished(job)
        assert Path("found.rows").read_bytes() == Path("local.rows").read_bytes()


@pytest.mark.parametrize("launcher", ["ssh", "mpirun", "salloc"])
def test_a_restart_on_other_hosts_gets_its_checkpoint_from_the_master(launcher, bare_hosts):
    words = ["cg", "--size=500", "--tolerance=1e-6", "--checkpoint-dir=kept", "-Dbsp.checkpoint.interval=20"]
    with submitted(launcher, *words, "-o", "x.rows", "-Dbsp.heartbeat.timeout.seconds=3") as job:
        until(computing)
        for line in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                assert not re.search(rb"bsp1x|password=", line.read_bytes())
        filter_packets("node2", "drop")
        log = finished(job)
    assert "restarting from the checkpoint" in log
    assert "node2" not in [peer["host"] for peer in last_job()["peers"]]
    assert [hosts for hosts, _ in shipped("the checkpoints")] == [NODES, ["node1", "node3"]]
    run("bsp-submit", *words[:3], *SAME, "-o", "local.rows")
    assert Path("x.rows").read_bytes() == Path("local.rows").read_bytes()


def test_bare_hosts_work_on_a_store_with_the_masters_credentials(bare_hosts, bucket, proxy, monkeypatch):
    a, b = random_matrix(60_000, 50), random_matrix(50, 120)
    np.save("a.npy", a)
    np.save("b.npy", b)
    Path("credentials").write_text(f"[default]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(Path("credentials").resolve()))
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "TMPDIR"]:
        monkeypatch.delenv(name)
    command_lines = []

    def look_at_command_lines(request):
        for line in Path("/proc").glob("[0-9]*/cmdline") if request.is_part else []:
            with contextlib.suppress(OSError):
                command_lines.append(line.read_bytes())

    proxy.meddle = look_at_command_lines
    words = ["matmul", "-a", bucket.upload("a.npy"), "-b", bucket.upload("b.npy"), "-o", f"{bucket.url}/c.npy"]
    with submitted("ssh", *words, common=["--peers=3"]) as job:
        log = finished(job)
    np.testing.assert_allclose(np.load(bucket.download("c.npy")), a @ b, atol=1e-11)
    assert not any(SECRET.encode() in text for text in [log.encode(), *command_lines])
    for address in ["10.77.0.11", "10.77.0.12", "10.77.0.13"]:
        assert proxy.bytes_read(address) == pytest.approx(a.nbytes / 3 + b.nbytes, rel=0.05)
        assert any(request.is_part and request.client == address for request in proxy.requests)
    assert sum(request.is_part and request.client == "10.77.0.1" for request in proxy.requests) == 1


def test_a_signed_address_is_on_no_peers_command_line(minio, bucket, proxy):
    np.save("x.npy", x := random_matrix(60_000, 20))
    bucket.upload("x.npy")
    signer = boto3.client("s3", config=minio.client.meta.config)
    url = signer.generate_presigned_url("get_object", {"Bucket": bucket.name, "Key": "x.npy"})
    peers = []

    def look_at_peers(request):
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if b"BSP_PEER_INDEX=" in (process / "environ").read_bytes():
                    peers.append((process / "cmdline").read_bytes())

    proxy.meddle = look_at_peers
    with submitted("ssh", "gram", "-i", url, "-o", "g.npy", common=["--peers=3"]) as job:
        finished(job)
    np.testing.assert_allclose(np.load("g.npy"), x.T @ x, atol=1e-8)
    assert any(b"x.npy" in line for line in peers)
    assert not any(b"Signature" in line for line in peers)


@pytest.mark.parametrize("blind", [[], ["node2"]])
def test_peers_write_the_one_output_and_a_host_that_cannot_see_it_sends_its_tiles(blind):
    Path("out").mkdir()
    words = ["matmul", "3", "6000", "16", "16", "600", "false"]
    run("bsp-submit", *words, *SAME, "-o", "local.rows")
    with hidden(blind, [Path("out").resolve()]), submitted("ssh", *words, "-o", "out/c.rows", "--report=r.json") as job:
        finished(job)
    assert Path("out/c.rows").read_bytes() == Path("local.rows").read_bytes()
    to_master = sum(peer["bytes_to"]["3"] for peer in json.loads(Path("r.json").read_text())["by_peer"])
    assert to_master == pytest.approx(len(blind) * 2000 * 600 * 8, abs=50_000)


@pytest.mark.parametrize("view", ["other", "empty", "copy", "damaged"])
def test_a_hosts_own_file_is_used_only_if_it_is_a_sound_copy(view):
    for folder in ["data", view]:
        Path(folder).mkdir()
    run("bsp generate data/a.rows --size 900")
    original = Path("data/a.rows")
    contents = bytearray(original.read_bytes())
    if view in ("other", "damaged"):
        contents[100_000] ^= 1  # No sample lies there, and it is not in this host's share of the checksums.
    if view != "empty":
        Path(view, "a.rows").write_bytes(contents)
    if view in ("copy", "damaged"):
        shutil.copystat(original, Path(view, "a.rows"))
    swap = shlex.join(["mount", "--bind", view, "data"])
    with submitted("external", "matmul", "-a", original, "-b", original, "-o", "c.npy", on_node2=f"{swap} &&") as job:
        log = finished(job, 2 if view == "damaged" else 0)
    if view == "damaged":
        assert "does not match its checksum" in log
    else:
        assert ("shipped data/a.rows for node2" in log) == (view != "copy")
        np.testing.assert_allclose(np.load("c.npy"), load(original) @ load(original), atol=1e-11)


@pytest.mark.skipif(
    any(Path(place).is_relative_to("/tmp") for place in [sys.executable, BUILD]),
    reason="the hosts need Python and the package, but the test hides /tmp",
)
def test_arrays_in_memory_reach_hosts_that_share_no_folder():
    package()
    Path("sums.py").write_text(
        "import numpy as np, bsp\n"
        "x = np.arange(900_000.0).reshape(-1, 3)\n"
        "sums = bsp.run(lambda peer: peer.all_reduce(peer.split(x).sum(axis=0)))\n"
        "assert sums[2].tolist() == x.sum(axis=0).tolist()\n"
    )
    with hidden(NODES, ["/tmp"]), submitted("ssh", "sums.py") as job:
        assert "shipped" in finished(job)
    assert not Path("output").exists()


@pytest.mark.parametrize("name", ["g.parquet", "g.rows"])
def test_bare_hosts_get_a_graph_with_names(name, bare_hosts):
    pd.DataFrame({"src": ["a", "b", "x"], "dst": ["b", "c", "y"]}).to_parquet("g.parquet")
    run("bsp convert g.parquet g.rows --graph")
    words = ["wcc", "--edges", name, "-o", "out.txt"]
    with submitted("ssh", *words, hosts="node1\nnode2\nnode3\n", common=["--peers=3"]) as job:
        finished(job)
    assert Path("out.txt").read_text() == "a a\nb a\nc a\nx x\ny x\n"
