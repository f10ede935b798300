"""Kills and stops the peers and the master of real jobs at random moments. Every job must still end in the right
bytes, with no hang and nothing left over. Run it as: python tests/programs/chaos.py FIRST_SEED COUNT
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from support import BUILD, run

JOBS = {
    "matmul": "matmul -a ../a.rows -b ../b.rows -o out.rows --memory 16M",
    "kmeans": "kmeans -i ../points.rows -k 12 --iterations 30 -o out.rows --labels labels.rows",
    "cg": "cg --size 90 -o out.rows",
}
SETTINGS = (
    "--peers 3 --threads 1 --scratch-dir scratch --checkpoint-dir kept --resume "
    "-Dbsp.tasks.max.attempts=50 -Dbsp.heartbeat.timeout.seconds=0.6"
)
FAULTS = [
    "kill a peer",
    "kill two peers",
    "stop a peer",
    "pause a peer",
    "kill the master",
    "end the master",
    "pause the master",
]


def children(pid):
    with contextlib.suppress(OSError):
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return []


def working_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if link.readlink() == folder:
                found.append(link.parent.name)
    return found


def inflict(fault, master, dice):
    """Returns False if there was nobody to hit."""
    peers = children(master.pid)
    victims = [master.pid] if "master" in fault else dice.sample(peers, min(len(peers), 2 if "two" in fault else 1))
    action = fault.split()[0]
    with contextlib.suppress(ProcessLookupError):
        for victim in victims:
            os.kill(victim, {"kill": signal.SIGKILL, "end": signal.SIGTERM}.get(action, signal.SIGSTOP))
            if action == "pause":
                time.sleep(dice.uniform(0, 0.1))
                os.kill(victim, signal.SIGCONT)
    return bool(victims)


class Arena:
    """The inputs, and what each job gives when nothing disturbs it."""

    def __init__(self, folder):
        self.folder = folder.resolve()
        for name, shape in [("a", "1500 --cols 700"), ("b", "700 --cols 1300"), ("points", "40000 --cols 8")]:
            run("", BUILD / "bin/bsp", "generate", folder / f"{name}.rows", "--rows", *shape.split())
        self.expected, self.seconds = {}, {}
        for app in JOBS:
            with self.workplace() as here:
                start = time.monotonic()
                assert self.start(app, here, 10).wait() == 0
                self.seconds[app] = time.monotonic() - start
                self.expected[app] = self.outputs(here)

    @contextlib.contextmanager
    def workplace(self):
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            Path(name, "scratch").mkdir()
            yield Path(name)

    def start(self, app, here, interval):
        words = f"{JOBS[app]} {SETTINGS} -Dbsp.checkpoint.interval={interval} -Dbsp.jobs.dir=../jobs".split()
        with (here / "log").open("a") as log:
            return subprocess.Popen([BUILD / "bin/bsp-submit", *words], cwd=here, stdout=log, stderr=log)

    @staticmethod
    def outputs(here):
        return {path.name: path.read_bytes() for path in here.glob("*.rows")}

    def play(self, seed):
        """Returns the faults that hit."""
        dice = random.Random(seed)
        app = list(JOBS)[seed % len(JOBS)]
        interval = dice.choice(["3", "10", "20ms"])
        hit = []
        with self.workplace() as here:
            master = self.start(app, here, interval)
            try:
                for fault in dice.choices(FAULTS, k=dice.randint(1, 3)):
                    time.sleep(dice.uniform(0, 0.8 * self.seconds[app]))
                    if master.poll() is None and inflict(fault, master, dice):
                        hit.append(fault)
                        if fault in ["kill the master", "end the master"] and master.wait(60) != 0:
                            master = self.start(app, here, interval)
                status = master.wait(120)
            finally:
                master.kill()
            story = f"seed {seed}, {app}, {hit}:\n{(here / 'log').read_text()}"
            assert status == 0, story
            assert self.outputs(here) == self.expected[app], story
            deadline = time.monotonic() + 60
            while working_in(here):
                assert time.monotonic() < deadline, f"a process outlived {story}"
            left = {str(path.relative_to(here)) for path in here.rglob("*")}
            assert left == {"log", "scratch", "kept", *self.expected[app]}, f"{left} after {story}"
        return hit


def main():
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        arena = Arena(Path(folder))
        faults = Counter(fault for seed in range(first, first + count) for fault in arena.play(seed))
    print(f"{count} jobs ended right, through {faults.total()} faults: {dict(faults)}")


if __name__ == "__main__":
    main()
