"""Starting and watching jobs on the hosts of scripts/cluster-test."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from support import run, until

CLUSTER = os.environ.get("BSP_CLUSTER")

SSH = f"ssh -F {CLUSTER}/ssh_config"
MPIRUN = (
    f"mpirun --allow-run-as-root --mca plm_rsh_agent '{SSH}' --mca oob_tcp_if_include 10.77.0.0/24 "
    "--mca routed direct --mca plm_rsh_no_tree_spawn 1"
)
LAUNCHERS = ["ssh", "mpirun", "slurm", "salloc", "external"]
SAME = ["--peers", "3", "--threads", "1", "--memory", "32M"]
HOSTS = "# the cluster\nnode1 slots=2\nnode2\n\nnode3:2\n"
ODD = 'it\'s $HOME `x` "y"'


def on(node):
    return ["nsenter", f"--net=/run/netns/{node}", f"--uts={CLUSTER}/{node}.uts"]


@contextlib.contextmanager
def submitted(launcher, app, *words, on_node2="", hosts=HOSTS, common=SAME):
    """Starts a job, with its stderr in the file `log`. `salloc` is Slurm inside an allocation."""
    Path("hosts").write_text(hosts)
    flags = {
        "ssh": ["--launcher=ssh", "--hosts=hosts", f"-Dbsp.launcher.command={SSH}"],
        "mpirun": ["--launcher=mpirun", "--hosts=hosts", f"-Dbsp.launcher.command={MPIRUN}"],
        "slurm": ["--launcher=slurm", "-Dbsp.launcher.command=srun --distribution=cyclic --ntasks-per-node=1"],
        "salloc": ["--launcher=slurm"],
        "external": ["--launcher=external"],
    }[launcher]
    allocation = ["salloc", "--quiet", "--nodes=3", "--exclusive", "--no-kill"] if launcher == "salloc" else []
    with Path("log").open("w") as log:
        started = [subprocess.Popen([*allocation, "bsp-submit", app, *words, *common, *flags], stderr=log)]
    try:
        if launcher == "external":
            for number, line in enumerate(until(lambda: len(lines := logged("BSP_TICKET_FILE")) == 3 and lines)):
                script = f"{on_node2 if number == 1 else ''} {line}"
                started.append(subprocess.Popen([*on(f"node{number + 1}"), "unshare", "--mount", "sh", "-c", script]))
        yield started[0]
    finally:
        for process in started:
            process.terminate()
        for process in started:
            process.wait()


def logged(text):
    return [line for line in Path("log").read_text().splitlines() if text in line]


def finished(job, status=0):
    assert job.wait(200) == status, Path("log").read_text()
    return Path("log").read_text()


def last_job():
    return json.loads(run("bsp job list --json").stdout)[-1]


def computing():
    """The job's status, once all its peers are past a checkpoint."""
    jobs = json.loads(run("bsp job list --json").stdout)
    running = jobs and jobs[-1]["state"] == "running" and jobs[-1]["peers"]
    return running and all((peer["round"] or 0) > 20 for peer in jobs[-1]["peers"]) and jobs[-1]


def filter_packets(node, rule):
    script = f"flush ruleset; table inet test {{ chain input {{ type filter hook input priority 0; {rule}; }}; }}"
    run("", *on(node), "nft", script if rule else "flush ruleset")


@pytest.fixture
def whole_cluster():
    if not CLUSTER:
        pytest.skip("it needs the hosts of scripts/cluster-test, and root")
    until(lambda: run("sinfo --noheader --format=%T:%D", status=None).stdout == "idle:3\n")
    yield
    for node in ["node1", "node2", "node3"]:
        filter_packets(node, "")
