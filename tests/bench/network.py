"""Supersteps and collectives between two hosts of the test cluster, whose links are shaped to 1 Gbit/s.

The benchmark runs this file again on the cluster's head, where it prints each row as a line of JSON.
"""

import dataclasses
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from collectives import LARGE, command, mpi_program
from harness import HERE, PROGRAMS, Timer, alternate, in_turns, printed, run
from results import Figure, Row

NODES = ["node1", "node2"]


def shaped(folder: Path, runs: int) -> Iterator[Row | Figure]:
    if os.geteuid() != 0:
        yield Figure("the cluster with shaped links", "not measured, because building it takes root")
        return
    for line in run(HERE.parent / "cluster/hosts", sys.executable, __file__, folder.resolve(), runs).splitlines():
        yield Row(**json.loads(line))


def shape_links() -> None:
    limit = ["root", "tbf", "rate", "1gbit", "burst", "256kb", "latency", "20ms"]
    for node in NODES:
        run("tc", "qdisc", "add", "dev", f"to-{node}", *limit)
        run("tc", "-netns", node, "qdisc", "add", "dev", "eth0", *limit)


def measure(folder: Path, runs: int) -> Iterator[Row]:
    ssh = f"ssh -F {os.environ['BSP_CLUSTER']}/ssh_config"
    (folder / "hosts").write_text("\n".join(NODES))
    launched = ["--launcher=ssh", f"--hosts={folder / 'hosts'}", f"-Dbsp.launcher.command={ssh}"]

    def mpi(ranks: int, *words: object) -> Timer:
        settings = {
            "plm_rsh_agent": ssh,
            "oob_tcp_if_include": "10.77.0.0/24",
            "btl_tcp_if_include": "10.77.0.0/24",
            "pml": "ob1",
            "btl": "tcp,vader,self",
            "mpi_yield_when_idle": int(ranks > len(os.sched_getaffinity(0))),
        }
        hosts = ",".join(f"{node}:{ranks // len(NODES)}" for node in NODES)
        options = [word for name, value in settings.items() for word in ["--mca", name, value]]
        return printed("mpirun", "--allow-run-as-root", "--host", hosts, "--bind-to", "none", *options, *words)

    run("mpicc", "-O3", HERE / "superstep_mpi.c", "-o", folder / "superstep_mpi")
    superstep = [PROGRAMS / "bench_superstep", "--peers=2", f"--words={LARGE}", "--steps=5", *launched]
    timers = [printed(*superstep), printed(*superstep, "-Dbsp.transport.encrypt=false")]
    sealed, plain, theirs = in_turns([*timers, mpi(2, folder / "superstep_mpi", LARGE, 5, "reused")], runs)
    yield Row("a superstep of 64 MiB, 2 peers", "Open MPI", sealed, theirs)
    yield Row("a superstep of 64 MiB, 2 peers", "bsp without encryption", sealed, plain)

    cases = [("all_reduce", peers, words) for words in [1, LARGE] for peers in [2, 8]]
    for call, peers, words in cases + [(call, 8, LARGE) for call in ["broadcast", "all_gather", "all_to_all"]]:
        steps = 3000 if words == 1 else 2
        ours = printed(*command(call, peers, words, steps, *launched, *(["--transport=shm"] if peers > 2 else [])))
        times = alternate(ours, mpi(peers, mpi_program(folder), call, words, steps), runs)
        yield Row(f"`{call}` of {'one number' if words == 1 else '64 MiB'}, {peers} peers", "Open MPI", *times)


if __name__ == "__main__":
    shape_links()
    for row in measure(Path(sys.argv[1]), min(int(sys.argv[2]), 3)):
        print(json.dumps(dataclasses.asdict(row)), flush=True)
