"""What can be seen of launchers on one host. test_cluster.py has the real ones."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, refused, run, until, with_driver


def test_a_launcher_that_fails_ends_the_job_at_once():
    result = run(
        "bsp-submit hello --launcher slurm -Dbsp.launcher.command=false -Dbsp.start.timeout.seconds=0", status=1
    )
    assert "srun exited with status 1 before the peers had started" in result.stderr
    refused("bsp-submit hello --launcher ssh", saying="needs --hosts")
    for line, cause in [
        ("-oProxyCommand=x", "line 1"),
        ("a slots=0", "line 1"),
        ("# none", "names no host"),
        ("a:1", "too few"),
        ("[fd00::1]:1", "too few"),
        ("me@fd00::1 slots=1", "too few"),
        ("[fd00::1", "line 1"),
        ("-o@fd00::1", "line 1"),
        ("fd00:::1", "line 1"),
    ]:
        Path("hosts").write_text(line)
        refused("bsp-submit hello --launcher ssh --hosts hosts --peers 2 -Dbsp.launcher.command=false", saying=cause)
    Path("hosts").write_text("fd00::1")
    refused("bsp-submit hello --launcher mpirun --hosts hosts -Dbsp.launcher.command=false", saying="by its name")


def test_slurm_takes_peers_cpus_and_gpus_from_the_allocation():
    allocation = {"SLURM_NTASKS": "1", "SLURM_JOB_CPUS_PER_NODE": "16", "SLURM_GPUS_ON_NODE": "4"}
    words = run(
        "bsp-submit matmul --size 8 --launcher slurm -Dbsp.launcher.command=echo", env=allocation, status=1
    ).stderr.split()
    assert {"--ntasks=4", "--cpus-per-task=4", "--nodes=1"} <= set(words)
    allocation["SLURM_GPUS_PER_TASK"] = "4"
    words = run(
        "bsp-submit matmul --size 8 --launcher slurm -Dbsp.launcher.command=echo", env=allocation, status=1
    ).stderr.split()
    assert {"--ntasks=4", "--gpus-per-node=4"} <= set(words)


def test_srun_does_not_inherit_the_callers_binding():
    binding = {f"SLURM_CPU_BIND{suffix}": "x" for suffix in ["", "_LIST", "_TYPE", "_VERBOSE"]}
    result = run(
        "bsp-submit hello --launcher slurm",
        "-Dbsp.launcher.command=sh -c env",
        env={**binding, "SLURM_X": "1"},
        status=1,
    )
    assert "SLURM_X=1" in result.stderr + result.stdout
    assert "SLURM_CPU_BIND" not in result.stderr + result.stdout


@pytest.mark.parametrize(("driver", "cause"), [(803, "the GPU cannot be used"), (100, "No peer has a usable GPU")])
def test_a_peer_on_a_cluster_says_that_it_computes_on_the_cpu(driver, cause):
    words = ["bsp-submit", "matmul", "--size", "30", "--launcher", "external", "--peers", "1", "--interface", "lo"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as master:
        try:
            command = [master.stderr.readline() for _ in range(2)][1]
            run("sh -c", command, env=with_driver(INIT=driver))
            assert cause in master.stderr.read()
            assert master.wait() == 0
        finally:
            master.kill()


def test_external_peers_on_this_host():
    words = ["bsp-submit", "hello", "--launcher", "external", "--peers", "2", "--interface", "lo"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as master:
        try:
            commands = [master.stderr.readline() for _ in range(3)][1:]
            (ticket,) = Path("output").glob("*/ticket")
            assert ticket.stat().st_mode & 0o077 == 0
            assert [peer.wait() for peer in [subprocess.Popen(command, shell=True) for command in commands]] == [0, 0]
            assert "[peer 1] hello from 0" in master.stderr.read()
            assert master.wait() == 0
        finally:
            master.kill()
    assert list(Path().iterdir()) == []


EXTERNAL = "--launcher external --interface lo -Dbsp.launcher.ticket.file=ticket"


@contextlib.contextmanager
def started(command, **environment):
    with subprocess.Popen(command.split(), stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            yield process
        finally:
            process.kill()


def peer_of(app, index, **environment):
    return started(f"{BUILD}/libexec/bsp/{app}", BSP_TICKET_FILE="ticket", BSP_PEER_INDEX=str(index), **environment)


def test_external_peers_wait_for_their_master_even_past_a_stale_ticket():
    with started(f"bsp-submit hello --peers 1 {EXTERNAL}") as earlier:
        earlier.stderr.readline()
        shutil.copy("ticket", "stale")
        earlier.terminate()
        earlier.wait()
    with peer_of("hello", 0) as first:
        assert "waiting for a master to write its ticket to ticket; the file cannot be read" in first.stderr.readline()
        Path("stale").rename("ticket")
        assert "cannot reach the master" in first.stderr.readline()
        with peer_of("hello", 1) as second:
            assert "cannot reach the master" in second.stderr.readline()
            assert "[peer 1] hello from 0" in run(f"bsp-submit hello --peers 2 {EXTERNAL}").stderr
            assert [first.wait(), second.wait()] == [0, 0]


def test_an_external_peer_does_not_wait_for_ever():
    with peer_of("hello", 0, BSP_TICKET_WAIT_SECONDS="0.3") as peer:
        assert "no master has come in 0.3 s" in peer.stderr.readlines()[-1]
        assert peer.wait() == 2


def test_a_duplicate_peer_is_turned_away_and_the_job_goes_on():
    endless = "cg --size 300 --tolerance 0 --iterations 100000000 -o x.rows"
    with started(f"bsp-submit {endless} --peers 1 {EXTERNAL}") as master, peer_of("cg", 0):

        def rounds_done():
            (job,) = json.loads(run("bsp job list --json").stdout) or [{"peers": []}]
            assert master.poll() is None
            return sum(peer["round"] or 0 for peer in job["peers"])

        until(rounds_done)
        with peer_of("cg", 0) as duplicate:
            assert "peer 0 is already running" in duplicate.stderr.read()
            assert duplicate.wait() == 1
        reached = rounds_done()
        until(lambda: rounds_done() > reached)


def test_too_few_descriptors_are_named_before_any_peer_starts():
    command = "bsp-submit hello --peers 60"
    message = refused(f"prlimit --nofile=200 {command}", saying="and the hard limit is 200").stderr
    needed = re.search(r"need up to (\d+) file descriptors", message)[1]
    assert "warning" not in run(f"prlimit --nofile={needed} {command}").stderr
