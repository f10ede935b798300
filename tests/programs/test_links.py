"""What a job does when the network between two of its peers misbehaves."""

import pytest
from support import BUILD, run

# Each superstep sends 13 pieces, so the fifth frame has a large payload and another follows it at once.
JOB = [BUILD / "tests/bench/bench_superstep", "--peers=2", "--words=400000", "--steps=3", "-Dbsp.test.hosts=2"]


def tampered(how, *flags, status, frame=5):
    environment = f"env LD_PRELOAD={BUILD}/tests/tampering.so TAMPERING={how} FRAME={frame}"
    return run(environment, *JOB, "-Dbsp.tasks.max.attempts=1", *flags, status=status).stderr


def test_the_stand_in_for_the_network_does_no_harm_by_itself():
    tampered("nothing", status=0)


@pytest.mark.parametrize("transport", ["zmq", "shm"])
@pytest.mark.parametrize("how", ["alter_payload", "alter_header", "cut_short", "replay", "reorder"])
def test_a_frame_that_was_tampered_with_fails_the_job(how, transport):
    log = tampered(how, f"--transport={transport}", status=1)
    assert "the link between peer 1 and peer 0 failed: a frame was altered, replayed or out of order" in log


def test_a_frame_that_no_longer_looks_like_ours_fails_the_job():
    assert "a frame for peer 1 was altered on its way" in tampered("alter_version", status=1)


def test_without_encryption_the_same_change_reaches_the_app():
    assert "messages were lost or changed" in tampered("alter_payload", "-Dbsp.transport.encrypt=false", status=1)


@pytest.mark.parametrize("transport", ["zmq", "shm"])
def test_a_link_that_goes_silent_is_named(transport):
    log = tampered("drop_from_then_on", f"--transport={transport}", "-Dbsp.heartbeat.timeout.seconds=3", status=1)
    assert "the link from peer 0 on " in log
    assert "-1 went silent in superstep 0, though both still reach the master" in log
