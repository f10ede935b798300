"""How the traffic of each collective grows with the peers, as they count it, and how well the model predicts it."""

import functools
import json
import math
from pathlib import Path

import pytest
from support import BUILD, run

PEERS = [4, 16, 64, 256]
MEGABYTE = 1 << 20
FOLDS = ["reduce", "all_reduce", "reduce_scatter"]
CHAINS = ["broadcast", "scan", "exclusive_scan"]
ONE_FOR_EACH = ["gather", "all_gather", "scatter", "all_to_all"]


@functools.cache
def traffic(peers, size, *, hosts):
    """Each collective's entry in the report, for values of `size` bytes in all."""
    flags = [f"--peers={peers}", f"--words={size // 8}", "--transport=shm", "--report=r.json", "--memory=256M"]
    run("", BUILD / "tests/every_collective", *flags, *([f"-Dbsp.test.hosts={hosts}"] if hosts > 1 else []))
    calls = json.loads(Path("r.json").read_text())["groups"][0]["collectives"]
    assert set(calls) == {"barrier", *FOLDS, *CHAINS, *ONE_FOR_EACH}
    return calls


@pytest.mark.parametrize("peers", PEERS)
def test_a_small_collective_takes_the_frames_of_one_barrier(peers):
    calls = traffic(peers, 8, hosts=1)
    assert 0 < calls["barrier"]["counted"]["frames"] <= math.log2(peers) + 4
    for name, call in calls.items():
        assert call["counted"]["frames"] == calls["barrier"]["counted"]["frames"], name
        growth = {"barrier": math.log2(peers), "broadcast": math.log2(peers), "all_to_all": peers * math.log2(peers)}
        assert call["counted"]["bytes"] <= 100 * growth.get(name, peers), name


@pytest.mark.parametrize("peers", PEERS)
def test_the_bytes_of_a_large_collective_do_not_grow_with_the_peers(peers):
    for name, call in traffic(peers, MEGABYTE, hosts=1).items():
        copies = 0 if name == "barrier" else 2 if name in ["broadcast", "reduce", "all_reduce"] else 1
        assert 0.7 * copies * MEGABYTE <= call["counted"]["bytes"] <= (copies + 0.05) * MEGABYTE, name
        frames_for_each_peer = 2 if name in FOLDS else 1 if name in ONE_FOR_EACH else 0
        assert call["counted"]["frames"] <= frames_for_each_peer * peers + math.log2(peers) + 8, name


@pytest.mark.parametrize("peers", PEERS)
def test_a_host_sends_as_many_small_frames_however_many_peers_it_has(peers):
    assert {call["host_frames"] for call in traffic(peers, 8, hosts=4).values()} == {2}


@pytest.mark.parametrize("peers", [*PEERS[:-1], pytest.param(PEERS[-1], marks=pytest.mark.full)])
def test_the_bytes_of_a_host_do_not_grow_with_its_peers(peers):
    calls = traffic(peers, MEGABYTE, hosts=4)
    for name in [*FOLDS, *CHAINS, *ONE_FOR_EACH]:
        # In an all_to_all each peer has its own megabyte, of which three quarters are for other hosts.
        copies = 0.75 * peers / 4 if name == "all_to_all" else 2 if name in FOLDS else 1
        assert 0.7 * MEGABYTE <= calls[name]["counted"]["host_bytes"] <= 1.01 * copies * MEGABYTE, name


@pytest.mark.parametrize(
    ("peers", "size", "hosts"),
    [(peers, *case) for peers in PEERS for case in [(8, 1), (8, 4), (MEGABYTE, 1)]]
    + [(peers, MEGABYTE, 4) for peers in PEERS[:-1]],
)
def test_the_model_predicts_what_was_counted(peers, size, hosts):
    for name, call in traffic(peers, size, hosts=hosts).items():
        for term, counted in call["counted"].items():
            assert 0.74 * call["modelled"][term] <= counted <= 1.15 * call["modelled"][term], (name, term)
