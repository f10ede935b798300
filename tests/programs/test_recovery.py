import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from chaos import Arena, children
from support import ROOT, counters, load, random_matrix, refused, run, until


def test_chaos(tmp_path):
    arena = Arena(tmp_path)
    assert [fault for seed in range(9) for fault in arena.play(seed)]


@pytest.mark.parametrize("app", ["cg --size 40", "kmeans -i points.npy -k 5"])
def test_an_iterative_app_restarts_from_its_checkpoint(app):
    np.save("points.npy", random_matrix(3000, 4))
    expected = run(f"bsp-submit {app} --peers 3 -o expected.npy").stdout
    kill = "-Dbsp.checkpoint.interval=3 -Dbsp.test.kill.peer=1 -Dbsp.test.kill.round=7"
    result = run(f"bsp-submit {app} --peers 3 -o found.npy {kill}")
    assert "restarting from the checkpoint of round 6 (attempt 2 of 3)" in result.stderr
    assert result.stdout == expected
    assert Path("found.npy").read_bytes() == Path("expected.npy").read_bytes()


@pytest.mark.parametrize("shape", [(3000, 60, 700), (1100, 12000, 600)])
@pytest.mark.parametrize("types", ["", "--dtype f32", "--dtype f32 --precision f64"])
def test_matmul_recomputes_only_what_the_master_lacks(shape, types):
    run("bsp generate a.npy --rows", shape[0], "--cols", shape[1])
    run("bsp generate b.npy --rows", shape[1], "--cols", shape[2])
    matmul = f"bsp-submit matmul -a a.npy -b b.npy --peers 2 --memory 16M {types}"
    whole = counters(f"{matmul} -o expected.rows")
    kill = f"-Dbsp.test.kill.peer=1 -Dbsp.test.kill.superstep={whole['bsp.supersteps']}"
    run(f"{matmul} -o found.rows {kill} -Dbsp.tasks.max.attempts=1 --checkpoint-dir kept", status=1)
    resumed = counters(f"{matmul} -o found.rows --checkpoint-dir kept --resume --threads 5")
    assert resumed["matmul.tiles"] < whole["matmul.tiles"]
    assert Path("found.rows").read_bytes() == Path("expected.rows").read_bytes()


def test_a_resumed_job_says_that_it_keeps_its_memory():
    cg = "bsp-submit cg --size 40 --peers 2 -o x.npy --checkpoint-dir kept --resume -Dbsp.checkpoint.interval=3"
    run(f"{cg} -Dbsp.test.kill.peer=1 -Dbsp.test.kill.round=7 -Dbsp.tasks.max.attempts=1", status=1)
    assert "keeps the --threads and --memory of its first run" in run(f"{cg} --memory 17M").stderr


def test_a_checkpoint_of_version_1_resumes():
    shutil.copytree(ROOT / "tests/fixtures/checkpoint-v1", "kept/bsp-checkpoint")
    cg = "bsp-submit cg --size 6 --peers 2 --backend cpu"
    assert "from the checkpoint of round 4" in run(f"{cg} -o x.npy --checkpoint-dir kept --resume").stderr
    run(f"{cg} -o expected.npy")
    np.testing.assert_allclose(load("x.npy"), load("expected.npy"), atol=1e-12)


@pytest.fixture
def jobs_of_version_1():
    """Unfinished jobs and their inputs, as the first release left them."""
    shutil.copytree(ROOT / "tests/fixtures/jobs-v1", ".", dirs_exist_ok=True)


def test_a_matmul_journal_of_version_1_resumes(jobs_of_version_1):
    matmul = "bsp-submit matmul -a a.npy -b b.npy -o c.npy --peers 2 --backend cpu"
    assert counters(f"{matmul} --checkpoint-dir matmul --resume")["matmul.tiles"] == 1
    assert np.array_equal(np.load("c.npy"), np.load("a.npy") @ np.load("b.npy"))


def test_parts_of_version_1_open(jobs_of_version_1):
    assert np.array_equal(load("parts"), np.load("a.npy") @ np.load("b.npy"))


@pytest.mark.parametrize(
    ("app", "output", "saved_round"),
    [("kmeans -i points.npy -k 4 --backend cpu", "centres.npy", 2), ("pagerank --edges edges.txt", "ranks.txt", 4)],
)
def test_an_iterative_app_of_version_1_resumes(jobs_of_version_1, app, output, saved_round):
    job = f"bsp-submit {app} -o {output} --peers 2"
    resumed = run(f"{job} --checkpoint-dir {app.split()[0]} --resume")
    assert f"from the checkpoint of round {saved_round}" in resumed.stderr
    found = load(output)
    run(job)
    np.testing.assert_allclose(found, load(output), rtol=1e-12)


@pytest.fixture
def endless():
    """Starts jobs that run until they are killed, and returns each once its peers have."""
    jobs = []

    def start(*flags):
        words = ["bsp-submit", "pi", "--samples", "1e15", "--peers", "2", *flags]
        jobs.append(job := subprocess.Popen(words, stderr=subprocess.PIPE, text=True))
        until(lambda: len(children(job.pid)) == 2)
        return job

    yield start
    for job in jobs:
        job.kill()
        job.communicate()


@pytest.fixture
def scratch():
    """A job moves its sockets out of a scratch folder with a long path, as a test's own folder may have."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def test_the_next_job_reclaims_scratch_but_never_a_live_jobs(scratch, endless):
    endless("--scratch-dir", scratch)
    (live,) = scratch.iterdir()
    victim = endless("--scratch-dir", scratch)
    os.kill(victim.pid, signal.SIGSTOP)
    for pid in [*children(victim.pid), victim.pid]:
        os.kill(pid, signal.SIGKILL)
    victim.wait()
    assert len(list(scratch.iterdir())) == 2
    run("bsp-submit hello --scratch-dir", scratch)
    assert list(scratch.iterdir()) == [live]


def writes_a_part(pid):
    """A child that has just been forked still holds the master's folder, so only a file of an attempt counts."""
    with contextlib.suppress(OSError):
        return any(re.search(r"\.bsp-partial-.*/0/", str(fd.readlink())) for fd in Path(f"/proc/{pid}/fd").iterdir())
    return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_part_of_an_output_outlives_the_master(number):
    # One peer is stopped early in its long check, so the other finishes its part and the job does not.
    run("bsp generate a.npy --size 3000")
    words = "bsp-submit matmul -a a.npy -b a.npy -o c --output-parts --peers 2 --threads 1 --memory 16M --verify full"
    with subprocess.Popen(words.split(), stderr=subprocess.PIPE) as job:
        try:
            stopped = until(lambda: next(filter(writes_a_part, children(job.pid)), None))
            os.kill(stopped, signal.SIGSTOP)
            until(lambda: list(Path().glob(".bsp-partial-*/part-*")))
        finally:
            job.send_signal(number)
    until(lambda: not list(Path().glob(".bsp-partial-*/*")))
    assert not Path("c").exists()
    with contextlib.suppress(ProcessLookupError):
        os.kill(stopped, signal.SIGCONT)


def test_job_control(endless):
    run("bsp-submit hello --peers 2")
    run("bsp-submit cg --iterations 1 --size 9", status=1)
    killed, running = endless(), endless()
    killed.kill()
    killed.wait()

    def status():
        return json.loads(run("bsp job status 4 --json").stdout)

    until(lambda: [peer["state"] for peer in status()["peers"]] == ["computing"] * 2)
    jobs = json.loads(run("bsp job list --json").stdout)
    assert [(job["name"], job["state"]) for job in jobs] == [
        ("hello", "succeeded"),
        ("cg", "failed"),
        ("pi", "died"),
        ("pi", "running"),
    ]
    assert len(run("bsp job list").stdout.splitlines()) == 5
    assert "[peer 1] hello from 0\n" in run("bsp job logs 1").stdout
    assert "the residual is still" in json.loads(run("bsp job logs 2 --json").stdout)["log"]
    run("bsp job kill 4")
    assert running.wait() == 128 + signal.SIGTERM
    assert status()["failure"] == "stopped by SIGTERM"
    refused("bsp job kill 3", saying="is not running")
    refused("bsp job status 9", saying="there is no job 9")


def test_status_shows_whom_a_peer_waits_for():
    words = ["bsp-submit", "cg", "--size", "9", "--peers", "3", "--debug-peer", "1"]
    with subprocess.Popen(words, stderr=subprocess.PIPE) as job:
        try:
            job.stderr.readline()
            until(
                lambda: (
                    [line.split()[-1] for line in run("bsp job status 1").stdout.splitlines()[-3:]] == ["1", "-", "1"]
                )
            )
        finally:
            job.terminate()


@pytest.mark.skipif(
    subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0, reason="mounting takes root"
)
@pytest.mark.parametrize(
    ("place", "flags", "status", "cause"),
    [
        ("/dev/shm", "-o c.npy", 0, ""),
        ("small", "-o small/c.npy", 2, "small/c.npy: needs"),
        ("small", "-o small/c.csv", 1, "cannot write small/c.csv: No space"),
        ("small", "-o c.npy --scratch-dir small --memory 16M", 2, "a.seq: no room to decode"),
        ("small", "-o c.npy --checkpoint-dir small", 1, "journal: No space"),
    ],
)
def test_a_full_file_system_is_named_and_spares_the_earlier_output(place, flags, status, cause):
    run("bsp generate a.seq --size 1100")
    Path("small").mkdir()
    output = flags.split()[1]
    matmul = f"bsp-submit matmul -a a.seq -b a.seq --peers 2 --quiet {flags}"
    script = f"mount -t tmpfs -o size=1M none {place} && echo earlier >{output} && {matmul}"
    result = run(
        "unshare --mount sh -c", f"{script}; status=$?; head -c 7 {output} | tr -cd a-z; exit $status", status=status
    )
    assert cause in result.stderr
    assert (result.stdout == "earlier") == (status != 0)
