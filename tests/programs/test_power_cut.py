"""A power cut after each step of taking a checkpoint and of publishing, which loses all that was not synced."""

import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import BUILD, random_matrix, run


def steps_of(log):
    """Yields, after each step, the folders as they are seen, the folders as last synced, and the files' synced bytes.

    A folder maps each of its names to the kind and the identity of what the name stands for.
    """
    synced_folders, synced_bytes = {}, {}
    for text in (log / "steps").read_text().split("step\t")[1:]:
        (_, synced, copy), (_, root, _, _), *entries = (line.split("\t") for line in text.splitlines())
        seen = {root: {}} | {identity: {} for kind, identity, _, _ in entries if kind == "folder"}
        for kind, identity, parent, name in entries:
            seen.get(parent, {})[name] = kind, identity
        if synced in seen:
            synced_folders[synced] = seen[synced]
        elif (log / copy).exists():
            synced_bytes[synced] = (log / copy).read_bytes()
        yield root, seen, synced_folders, synced_bytes


def disk_after(step, keeps_change):
    """Returns the files and folders that are left. `keeps_change` decides for each unsynced change of a name."""
    root, seen, synced_folders, synced_bytes = step

    def walk(folder, path):
        old = synced_folders.get(folder, {})
        new = seen.get(folder, old)
        for name in sorted(old.keys() | new.keys()):
            kind, identity = (new if keeps_change() else old).get(name, (None, None))
            if kind == "file":
                yield path / name, synced_bytes.get(identity, b"")
            elif kind == "folder":
                yield path / name, None
                yield from walk(identity, path / name)

    return tuple(walk(root, Path()))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def under(disk, name):
    return {path.relative_to(name): data for path, data in disk if path.is_relative_to(name) and data is not None}


def run_recorded(commands):
    """Runs the commands in the folder `disk`. Returns the steps of the last one, and its output's earlier contents."""
    disk, log = Path("disk").resolve(), Path("log").resolve()
    disk.mkdir()
    log.mkdir()
    recording = {"LD_PRELOAD": str(BUILD / "tests/power_cut.so"), "POWER_CUT_ROOT": disk, "POWER_CUT_LOG": log}
    run(commands[0], cwd=disk, env=recording)
    earlier = len(list(steps_of(log))), contents(disk / "out")
    run(commands[1], cwd=disk, env=recording)
    return log, *earlier


JOBS = {
    "checkpoints": ("kmeans -i ../a.npy --iterations 3 -D bsp.checkpoint.interval=1 -k", 2, 9),
    "journal": ("matmul -a ../a.npy -b", "../c.npy", "../b.npy"),
    "parts": ("matmul -a ../a.npy --output-parts -b", "../c.npy", "../b.npy"),
}


@pytest.mark.parametrize("kind", JOBS)
def test_an_output_is_old_or_whole_and_a_resumed_job_is_right(kind):
    for seed, name in enumerate("abc"):
        np.save(name, random_matrix(60, 60, seed))
    words, earlier_value, value = JOBS[kind]
    common = "--peers 2 -D bsp.output.dir=out --checkpoint-dir kept/here --resume"
    job = f"bsp-submit {words} {value} {common}"
    log, first_step, old = run_recorded([f"bsp-submit {words} {earlier_value} {common}", job])

    def outputs(files):
        return {path: data for path, data in files.items() if not path.parts[0].startswith(".bsp-partial-")}

    old, new = outputs(old), outputs(contents(Path("disk/out")))
    assert old and old.keys() == new.keys() and old != new

    chance = random.Random(1)
    disks, least = {}, None
    for number, step in enumerate(steps_of(log)):
        if number >= first_step:
            least = disk_after(step, lambda: False)
            disks[least] = "least"
            for keeps_change in [lambda: True, lambda: chance.random() < 0.5]:
                disks.setdefault(disk_after(step, keeps_change), "more")
    assert outputs(under(least, "out")) == new, "the job has reported success, so its output must be durable"

    resumed_rounds = set()
    for disk, survivors in disks.items():
        assert outputs(under(disk, "out")) in [old, new]
        shutil.rmtree("disk")
        Path("disk").mkdir()
        for path, data in disk:
            ("disk" / path).mkdir(0o700) if data is None else ("disk" / path).write_bytes(data)
        said = run(job, cwd="disk").stderr
        assert outputs(contents(Path("disk/out"))) == new
        if survivors == "least":
            resumed_rounds.update(re.findall(r"from the checkpoint of round (\d+)", said))
    assert kind != "checkpoints" or resumed_rounds >= {"1", "2"}, "a committed checkpoint must be durable"
