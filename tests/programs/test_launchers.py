"""What can be seen of launchers on one host. test_cluster.py has the real ones."""

import subprocess
from pathlib import Path

import pytest
from support import refused, run, with_driver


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
    ]:
        Path("hosts").write_text(line)
        refused("bsp-submit hello --launcher ssh --hosts hosts --peers 2 -Dbsp.launcher.command=false", saying=cause)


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
