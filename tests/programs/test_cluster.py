"""Jobs on several hosts. scripts/cluster-test builds them, and runs this file on their head."""

import contextlib
import json
import os
import platform
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from chaos import working_in
from cluster import LAUNCHERS, ODD, SAME, computing, filter_packets, finished, last_job, logged, on, submitted
from support import BUILD, package, run, until

pytestmark = pytest.mark.usefixtures("whole_cluster")

PYTHON_APP = """
import os, pathlib, signal
import numpy as np
import bsp

x = np.arange(300_000.0).reshape(-1, 3)

def add_rows(peer):
    total = np.zeros(3)
    for number in peer.rounds(4, total=total):
        if (peer.index, number) == (1, 2) and peer.config("die") and not pathlib.Path("died").exists():
            pathlib.Path("died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        total += peer.all_reduce(peer.split(x).sum(axis=0))
    return peer.host, total.tolist()

found = bsp.run(add_rows, checkpoint_dir="work", checkpoint_interval=1)
assert found == [(f"node{number}", (4 * x.sum(axis=0)).tolist()) for number in (1, 2, 3)], found
"""


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_python_script_runs_and_recovers(launcher):
    package()
    Path(f"{ODD}.py").write_text(PYTHON_APP)
    restarts = launcher != "external"
    with submitted(launcher, f"{ODD}.py", *(["-Ddie=1"] if restarts else [])) as job:
        assert ("from the checkpoint of round 2" in finished(job)) == restarts
    assert not Path("output").exists()


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_outputs_equal_those_of_a_local_run(launcher):
    folder = Path(ODD).resolve()
    folder.mkdir()
    run("bsp generate --rows 90 --cols 9000 --seq-codec lz4", folder / "a.seq")
    run("bsp generate --rows 9000 --cols 400 --values digits", folder / "b.csv")
    run("bsp generate --rows 500 --cols 7", folder / "small.csv")
    run("bsp generate --rows 500 --cols 7 --dtype f32", folder / "floats.npy")
    entries = "".join(f"{row} {row} 4\n{row} {row // 2 + 1} -1\n" for row in range(1, 41))
    (folder / "sparse.mtx").write_text(f"%%MatrixMarket matrix coordinate real symmetric\n40 40 80\n{entries}")
    run("bsp generate --rows 40 --cols 1", folder / "side.csv")
    (folder / "libexec/bsp").mkdir(parents=True)
    (folder / "lib").symlink_to(BUILD / "lib")
    program = shutil.copy(BUILD / "libexec/bsp/matmul", folder / "libexec/bsp/mat=mul")
    jobs = [
        [program, "-a", folder / "a.seq", "-b", folder / "b.csv", "-Dbsp.transport.compression=zstd"],
        ["kmeans", "-i", folder / "b.csv", "-k", "4", "--iterations", "5"],
        ["kmeans", "-i", folder / "small.csv", "-k", "4", "--iterations", "5", "--read-mode", "read"],
        ["kmeans", "-i", folder / "floats.npy", "-k", "3", "--iterations", "5", "--init", "kmeans++"],
        ["knn", "-i", folder / "floats.npy", "-k", "3"],
        ["gram", "-i", folder / "floats.npy", "--kind", "correlation"],
        ["pca", "-i", folder / "floats.npy", "-k", "3"],
        ["lstsq", "-a", folder / "floats.npy", "-b", folder / "small.csv"],
        ["cg", "-a", folder / "sparse.mtx", "-b", folder / "side.csv"],
    ]
    for words in jobs:
        run("bsp-submit", *words, *SAME, "-o", "local.rows")
        with submitted(launcher, *words, "-o", folder / "c.rows") as job:
            finished(job)
        assert (folder / "c.rows").read_bytes() == Path("local.rows").read_bytes()
        assert [peer["host"] for peer in last_job()["peers"]] == ["node1", "node2", "node3"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernels are named for x86 processors")
@pytest.mark.parametrize("launcher", ["ssh", "mpirun"])
def test_the_users_choice_of_openblas_kernels_reaches_every_host(launcher, monkeypatch):
    run("bsp generate --rows 500 --cols 7 a.npy")
    run("bsp generate --rows 500 --cols 2 b.npy")
    words = ["lstsq", "-a", "a.npy", "-b", "b.npy"]
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)
    run("bsp-submit", *words, *SAME, "-o", "usual.rows")
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Prescott")
    run("bsp-submit", *words, *SAME, "-o", "chosen.rows")
    with submitted(launcher, *words, "-o", "x.rows") as job:
        finished(job)
    assert Path("x.rows").read_bytes() == Path("chosen.rows").read_bytes() != Path("usual.rows").read_bytes()


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_logs_failures_and_restarts_are_as_on_one_host(launcher):
    with submitted(launcher, "hello", "-Dbsp.test.kill.peer=1", "-Dbsp.test.kill.superstep=1") as job:
        log = finished(job, 1 if launcher == "external" else 0)
    assert "peer 1 was killed by SIGKILL (by a user, or by the kernel for lack of memory) in superstep 1" in log
    assert "[peer 1] hello from 0" in log


ENDLESS = ["cg", "--size=300", "--tolerance=0", "--iterations=1000000", "-o", "x.rows"]


@pytest.mark.parametrize("launcher", ["ssh", "mpirun", "slurm", "external"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_or_key_outlives_the_master(launcher, number):
    with submitted(launcher, *ENDLESS, "--scratch-dir", Path.cwd()) as job:
        until(computing)
        for line in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                assert b"bsp1x" not in line.read_bytes()
        job.send_signal(number)
        assert "bsp1x" not in finished(job, 130 if number == signal.SIGINT else -9)
        until(lambda: working_in(Path.cwd()) == [str(os.getpid())])
    # The master's own folder is for the next job on its host to reclaim.
    assert len(list(Path().glob("bsp-job-*"))) <= (number == signal.SIGKILL)


@pytest.mark.parametrize("launcher", ["ssh", "mpirun", "salloc", "external"])
def test_a_host_that_is_cut_off_is_left_out(launcher):
    words = [
        "cg",
        "--size=700",
        "--tolerance=1e-6",
        "--checkpoint-dir=kept",
        "--resume",
        "-Dbsp.checkpoint.interval=20",
    ]
    with submitted(launcher, *words, "-o", "x.rows", "-Dbsp.heartbeat.timeout.seconds=3") as job:
        until(computing)
        filter_packets("node2", "drop")
        log = finished(job, 1 if launcher == "external" else 0)
    assert "peer 1 froze" in log
    if launcher == "external":
        assert "--resume carries on" in log
        filter_packets("node2", "")
        with submitted(launcher, *words, "-o", "x.rows") as job:
            assert "resuming from the checkpoint" in finished(job)
    else:
        assert "leaving out node2" in log
        assert "restarting from the checkpoint" in log
        assert "node2" not in [peer["host"] for peer in last_job()["peers"]]
    run("bsp-submit", *words[:3], *SAME, "-o", "local.rows")
    assert Path("x.rows").read_bytes() == Path("local.rows").read_bytes()


def test_a_peer_that_cannot_be_reached_is_named_at_the_start():
    filter_packets("node3", "ip saddr 10.77.0.11 tcp flags == syn reject")
    with submitted("ssh", "hello") as job:
        assert "peer 0 on node1 cannot reach peer 2 on node3 at tcp://10.77.0.13:" in finished(job, 1)


def test_a_master_that_cannot_reach_a_peer_does_not_hang():
    filter_packets("node3", "ip saddr != { 10.77.0.11, 10.77.0.12 } tcp dport != 22 tcp flags == syn reject")
    with submitted("ssh", *ENDLESS, "--checkpoint-dir=kept", "-Dbsp.checkpoint.interval=2") as job:
        assert "the link between the master and peer 2 failed" in finished(job, 1)


def test_a_host_that_takes_no_login_at_a_restart_is_left_out():
    with submitted("ssh", *ENDLESS, "-Dbsp.tasks.max.attempts=4"):
        until(computing)
        filter_packets("node2", "tcp dport 22 tcp flags == syn reject")
        peer = next(
            pid for pid in working_in(Path.cwd()) if b"BSP_MASTER=" in Path(f"/proc/{pid}/environ").read_bytes()
        )
        os.kill(int(peer), signal.SIGKILL)
        until(lambda: logged("leaving out node2"))
        until(lambda: (status := computing()) and "node2" not in [peer["host"] for peer in status["peers"]])


def test_an_interface_or_a_subnet_can_be_chosen():
    with submitted("ssh", "hello", "--interface=10.77.0.0/24", "-Dbsp.transport.encrypt=false") as job:
        finished(job)
    with submitted("ssh", "hello", "--interface=decoy") as job:
        assert "cannot reach the master on head" in finished(job, 1)


@pytest.mark.parametrize("transport", ["zmq", "shm"])
def test_a_link_that_goes_silent_is_named_within_the_timeout(transport):
    words = [f"--transport={transport}", "-Dbsp.heartbeat.timeout.seconds=8", "-Dbsp.tasks.max.attempts=1"]
    with submitted("ssh", *ENDLESS, *words) as job:
        until(computing)
        filter_packets("node2", "ip saddr 10.77.0.11 drop")
        log = finished(job, 1)
    assert re.search(r"the link from peer [01] on node[12] to peer [01] on node[12] went silent .* for 6 s", log), log


def test_a_link_that_is_merely_slow_is_left_alone():
    """The one frame takes over four seconds, which is the timeout."""
    run("tc qdisc add dev to-node2 root tbf rate 500kbit burst 4kb latency 100ms")
    try:
        words = ["--words=32000", "--steps=1", "-Dbsp.heartbeat.timeout.seconds=4", "-Dbsp.tasks.max.attempts=1"]
        with submitted("ssh", BUILD / "tests/bench/bench_superstep", *words, common=["--peers=2"]) as job:
            finished(job)
    finally:
        run("tc qdisc del dev to-node2 root")


def received_by(node):
    return json.loads(run("", *on(node), "ip", "-json", "-statistics", "link", "show", "eth0").stdout)[0]["stats64"][
        "rx"
    ]["bytes"]


@pytest.mark.parametrize("transport", ["zmq", "shm"])
def test_a_host_gets_as_many_bytes_however_many_peers_it_has(transport):
    """The kernel's own count for the host in the middle of the chain, over three all_reduce calls of 8 MiB."""
    for peers in [6, 18]:
        before = received_by("node2")
        words = [BUILD / "tests/bench/bench_collective", f"--words={1 << 20}", "--steps=1", f"--transport={transport}"]
        with submitted("ssh", *words, hosts="node1\nnode2\nnode3\n", common=[f"--peers={peers}"]) as job:
            finished(job)
        assert (received_by("node2") - before) / (3 * 8 << 20) == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("launcher", ["ssh", "mpirun"])
def test_groups_span_hosts_that_use_shared_memory_inside(launcher):
    words = [BUILD / "tests/every_collective", "--groups=2", "--words=100000", "--report=r.json"]
    with submitted(launcher, *words, hosts="node1:4\nnode2:4\n", common=["--transport=shm"]) as job:
        finished(job)
    groups = {group["name"]: group for group in json.loads(Path("r.json").read_text())["groups"]}
    assert groups["column[1]"]["peers"] == [7, 5, 3, 1]
    assert groups["column[1]"]["collectives"]["all_reduce"]["counted"]["host_bytes"] == pytest.approx(800_000, rel=0.01)


@pytest.mark.parametrize("flags", [[], ["--interface=fd77::/64"], ["--transport=shm", "-Dbsp.transport.encrypt=false"]])
def test_hosts_that_have_only_ipv6_run_a_job(flags):
    for node in ["node1", "node2", "node3"]:
        filter_packets(node, "meta nfproto ipv4 tcp sport != 6817 tcp dport != 6818 drop")  # Slurm keeps its ports.
    words = ["cg", "--size=40"]
    with submitted(
        "ssh", *words, *flags, "-o", "x.rows", hosts="fd77::11\n[fd77::12]:1\nroot@fd77::13 slots=1\n"
    ) as job:
        finished(job)
    assert [peer["host"] for peer in last_job()["peers"]] == ["node1", "node2", "node3"]
    run("bsp-submit", *words, *SAME, "-o", "local.rows")
    assert Path("x.rows").read_bytes() == Path("local.rows").read_bytes()


def test_another_build_is_refused():
    swap = shlex.join(["mount", "--bind", str(BUILD / "libexec/bsp/pi"), str(BUILD / "libexec/bsp/hello")])
    with submitted("external", "hello", on_node2=f"{swap} &&") as job:
        assert "peer 1 on node2 runs another build" in finished(job, 2)


def test_the_sbatch_example():
    run("bsp generate a.npy --size 200")
    script = (BUILD / "share/bsp/conf/matmul.sbatch").read_text()
    Path("job.sbatch").write_text("".join(line for line in script.splitlines(True) if "--gpus" not in line))
    run("sbatch --wait --output=log job.sbatch a.npy a.npy c.npy")
    assert logged("Verify PASSED!")
    assert [peer["host"] for peer in last_job()["peers"]] == ["node1", "node2"]
