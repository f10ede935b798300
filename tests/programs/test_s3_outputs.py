"""Outputs and checkpoints in a real object store, through jobs that fail, die and restart."""

import contextlib
import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from containers import PLUGINS, opened, save_zarr
from object_store import KEY_ID, SECRET, Fault
from support import (
    assert_same,
    load,
    needs_plugin,
    random_matrix,
    run,
    until,
)

needs_plugin("s3", "http", *PLUGINS)

# Its product has 19 MB, which is three parts of an upload.
MATMUL = "bsp-submit matmul 3 6000 16 16 400 false"
BY_PEERS = "-Dbsp.output.writer=peers"


def expected_product(command=MATMUL):
    run(command, "-o", "expected.npy")
    return np.load("expected.npy")


@contextlib.contextmanager
def held(proxy, applies, command):
    """Starts a job, and yields it once it has made such a request, which gets no answer until the end."""
    has_come, may_go = threading.Event(), threading.Event()

    def hold(request):
        if applies(request):
            has_come.set()
            may_go.wait()
            return Fault(400)

    proxy.meddle = hold
    with subprocess.Popen(command.split(), stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as job:
        try:
            until(lambda: has_come.is_set() or job.poll() is not None)
            assert job.poll() is None
            proxy.meddle = lambda request: None
            yield job
        finally:
            job.kill()
            may_go.set()


@pytest.mark.parametrize("extension", [".npy", ".rows", ".h5", ".safetensors", ".parquet", ".zarr", ".csv"])
@pytest.mark.parametrize("flags", ["", BY_PEERS])
def test_an_output_is_what_it_would_be_on_disk(extension, flags, bucket):
    command = MATMUL if extension != ".csv" else "bsp-submit matmul --size 30"
    expected = expected_product(command)
    run(f"{command} {flags} -o {bucket.url}/c{extension} --report {bucket.url}/report.json")
    name = bucket.download(f"c{extension}")
    assert_same(load(name) if extension in (".rows", ".csv") else opened(name), expected)
    assert list(json.loads(bucket.get("report.json"))["outputs"].values()) == [f"{bucket.url}/{name}"]
    assert {key.split("/")[0] for key in bucket.listing()} == {name, "report.json"}
    assert bucket.uploads(name, f".bsp-partial-{name}") == []


@pytest.mark.parametrize("shape", ["4 2000 8 8 2000", "4 50 64 64 65536", "2 1 1 1 1"])
def test_peers_upload_any_grid_and_the_master_gets_at_most_one_part(shape, bucket):
    command = f"bsp-submit matmul {shape} false"
    expected = expected_product(command)
    run(f"{command} {BY_PEERS} -Dbsp.test.hosts=2 -o {bucket.url}/c.rows --report r.json")
    assert_same(load(bucket.download("c.rows")), expected)
    peers = json.loads(Path("r.json").read_text())["by_peer"]
    assert sum(peer["bytes_to"].get(str(len(peers)), 0) for peer in peers) < 8.1 * 2**20


@pytest.mark.parametrize("flags", ["", BY_PEERS])
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_job_leaves_nothing_that_the_next_does_not_remove(flags, ending, bucket, proxy):
    bucket.put("c.npy", b"earlier")
    is_late = (lambda one: "x-amz-copy-source" in one.headers) if flags else (lambda one: one.is_completion)
    with held(proxy, is_late, f"{MATMUL} {flags} -o {bucket.url}/c.npy") as job:
        run(f"bsp generate {bucket.url}/other.npy --size 2")
        assert bucket.uploads("c.npy") == ["c.npy"]  # The upload of a job that lives is left alone.
        job.send_signal(ending)
        job.wait()
    run(f"bsp generate {bucket.url}/other.npy --size 2")
    assert (bucket.listing(), bucket.uploads("c.npy", ".bsp-partial-c.npy")) == (["c.npy", "other.npy"], [])
    assert bucket.get("c.npy") == b"earlier"
    assert list(Path(os.environ["TMPDIR"]).glob("bsp-upload-*")) == []


def test_an_upload_from_another_host_is_aborted_by_the_next_to_its_key(bucket):
    bucket.client.create_multipart_upload(Bucket=bucket.name, Key="c.npy")
    run(f"bsp generate {bucket.url}/c.npy --size 2")
    assert bucket.uploads("c.npy") == []


def test_a_restart_keeps_the_parts_that_peers_have_uploaded(bucket, proxy):
    command = "bsp-submit matmul 2 20000 16 16 400 false --memory 32M"
    expected = expected_product(command)
    killed = "-Dbsp.test.kill.peer=0 -Dbsp.test.kill.superstep=0"
    result = run(f"{command} {BY_PEERS} {killed} -o {bucket.url}/c.rows")
    assert "restarting" in result.stderr
    assert "Verify PASSED!" in result.stdout
    assert_same(load(bucket.download("c.rows")), expected)
    assert (bucket.listing(), bucket.uploads("c.rows", ".bsp-partial-c.rows")) == (["c.rows"], [])


@pytest.mark.parametrize(
    ("name", "flags", "marker"), [("c", "--output-parts", "_SUCCESS"), ("c.zarr", "", "zarr.json")]
)
def test_a_directory_is_replaced_whole_or_not_at_all(name, flags, marker, bucket, proxy):
    url = f"{bucket.url}/{name}"
    commands = [
        f"bsp-submit matmul {peers} {size} 4 4 {size} false {flags} -o {url}" for peers, size in [(3, 900), (2, 40)]
    ]
    run(commands[0])
    earlier, keys = load(url), bucket.listing()
    proxy.meddle = lambda request: Fault(403) if request.method == "PUT" else None
    run(commands[1], status=2)
    assert bucket.listing() == keys
    with held(proxy, lambda request: request.method == "PUT" and request.path.endswith(marker), commands[1]):
        assert len(bucket.listing()) > len(keys)
    assert_same(load(url), earlier)
    run(commands[1])
    assert load(url).shape == load(bucket.download(name)).shape == (40, 40)
    assert len(bucket.listing()) == (3 if flags else 2)
    bucket.put(f"{name}/notes.txt", b"")
    assert "it holds notes.txt" in run(commands[1], status=2).stderr


@pytest.mark.parametrize(("name", "flags"), [("c", "--output-parts"), ("c.zarr", "")])
def test_a_failing_job_leaves_what_another_has_published(name, flags, bucket, proxy):
    np.save("a.npy", a := random_matrix(60_000, 10))
    url = f"{bucket.url}/{name}"
    command = f"bsp-submit matmul -a {bucket.upload('a.npy')} -b a.npy --transpose-a {flags} -o {url}"
    with held(proxy, lambda request: request.is_range and "=0-" not in request.headers["range"], command) as slow:
        run(command)
        keys = bucket.listing()
        proxy.meddle = lambda request: Fault(403) if request.is_range else None
        slow.send_signal(signal.SIGINT)
        assert slow.wait() != 0
    proxy.meddle = lambda request: None
    assert bucket.listing() == keys
    np.testing.assert_allclose(load(url), a.T @ a)


def test_an_array_with_nan_among_its_attributes_stays_whole_until_it_is_replaced(bucket, proxy):
    save_zarr("c.zarr", earlier := random_matrix(40, 40), attributes={"missing": float("nan")})
    url = bucket.upload("c.zarr")
    with held(proxy, lambda request: request.method == "PUT" and "zarr.json" in request.path, f"{MATMUL} -o {url}"):
        assert_same(load(url), earlier)


def test_a_torn_journal_in_a_store_is_cut_and_never_lost(bucket, proxy):
    expected = expected_product()
    job = f"{MATMUL} -o c.npy --checkpoint-dir {bucket.url}/work"
    dies = "-Dbsp.test.kill.peer=0 -Dbsp.test.kill.superstep=0 -Dbsp.tasks.max.attempts=1"
    run(f"{job} {dies}", status=1)
    segments = [key for key in bucket.listing() if "journal-" in key]
    bucket.put(segments[-1], bucket.get(segments[-1]) + b"torn")
    proxy.meddle = lambda request: Fault(403) if request.method == "PUT" and "journal-" in request.path else None
    run(job, "--resume", status=2)
    assert set(segments) <= set(bucket.listing())
    proxy.meddle = lambda request: None
    run(f"{job} --resume {dies}", status=1)
    assert not any(b"torn" in bucket.get(key)[:4] + bucket.get(key)[-4:] for key in bucket.listing())
    assert "keeping what was written" in run(job, "--resume").stderr
    assert_same(np.load("c.npy"), expected)


def test_a_job_resumes_from_checkpoints_in_a_store(bucket, proxy):
    run("bsp generate edges.txt --graph kronecker --scale 8")
    job = f"bsp-submit pagerank --edges {bucket.upload('edges.txt')} --peers 2 --iterations 12"
    run(f"{job} -o expected.txt")
    job += f" -o ranks.txt --checkpoint-dir {bucket.url}/work -Dbsp.checkpoint.interval=3 --report report.html"
    dies = "-Dbsp.test.kill.peer=1 -Dbsp.test.kill.round=8 -Dbsp.tasks.max.attempts=1"
    printed = run(f"{job} {dies}", status=1).stderr
    assert f"{bucket.url}/work/bsp-checkpoint: holds the work" in run(job, status=2).stderr
    kept = [bucket.get(key) for key in bucket.listing()]
    kept += [
        file.read_bytes()
        for file in [*Path().iterdir(), *Path(os.environ["XDG_STATE_HOME"]).rglob("*")]
        if file.is_file()
    ]
    assert [text for text in [*kept, printed.encode()] if SECRET.encode() in text or KEY_ID.encode() in text] == []

    bucket.put("edges.txt", b"1 2\n")
    assert "belongs to another job" in run(f"{job} --resume", status=2).stderr
    bucket.upload("edges.txt")
    assert "resuming from the checkpoint of round 6" in run(f"{job} --resume").stderr
    assert Path("ranks.txt").read_text() == Path("expected.txt").read_text()
    assert bucket.listing() == ["edges.txt"]


def test_a_journal_in_a_store_keeps_the_blocks_of_a_failed_job(bucket):
    expected = expected_product()
    job = f"{MATMUL} -o c.npy --checkpoint-dir {bucket.url}/work"
    run(f"{job} -Dbsp.test.kill.peer=0 -Dbsp.test.kill.superstep=0 -Dbsp.tasks.max.attempts=1", status=1)
    assert "keeping what was written" in run(f"{job} --resume").stderr
    assert_same(np.load("c.npy"), expected)
