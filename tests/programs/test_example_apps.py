import math
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import PEER_COUNTS, counters, refused, run

on_awkward_peers = pytest.mark.parametrize("peers", PEER_COUNTS)


@on_awkward_peers
def test_hello(peers):
    lines = run("bsp-submit hello --peers", peers).stderr.splitlines()
    assert sorted(lines) == [f"[peer {peer}] hello from {(peer - 1) % peers}" for peer in range(peers)]


@on_awkward_peers
def test_pi(peers):
    def halton(index, base):
        return 0 if index == 0 else (index % base + halton(index // base, base)) / base

    inside = sum(math.hypot(halton(point, 2), halton(point, 3)) < 1 for point in range(20000))
    estimate = float(run("bsp-submit pi --samples 20000 --peers", peers).stdout)
    assert estimate == 4 * inside / 20000
    assert float(run("bsp-submit pi --peers", peers).stdout) == pytest.approx(math.pi, abs=1e-4)


@on_awkward_peers
def test_wordcount(peers):
    choose = random.Random(1).choices
    words = [f"w{number}" for number in range(500)] + ["café", "Z", "a,b"]
    texts = [
        "\n".join([" \t", "\xa0"][line % 2].join(choose(words, k=line % 9)) for line in range(lines))
        for lines in [3000, 0, 40]
    ]
    Path("in").mkdir()
    for number, text in enumerate(texts):
        Path(f"in/{number}.txt").write_text(text)
    counts = Counter("\n".join([*texts, texts[2]]).split())
    expected = "".join(f"{word}\t{count}\n" for word, count in sorted(counts.items()))
    run("bsp-submit wordcount -i in -i in/2.txt -o counts.txt --peers", peers)
    assert Path("counts.txt").read_text() == expected
    run("bsp-submit wordcount -D bsp.input.dir=in,in/2.txt -o counts.rows --peers", peers)
    assert run("bsp cat counts.rows").stdout == expected


@on_awkward_peers
@pytest.mark.parametrize(("keys", "parse"), [("text", str), ("integer", int), ("real", float)])
def test_sort_is_stable(peers, keys, parse):
    choose = random.Random(2).randrange
    records = [(str(choose(-300, 300) + (0.5 if keys == "real" else 0)), f"line\t{n}") for n in range(5000)]
    Path("in.txt").write_text("".join(f"{key}\t{value}\n" for key, value in records))
    run(f"bsp-submit sort -i in.txt -o out.rows --keys {keys} --peers {peers}")
    run(f"bsp-submit sort -i out.rows -o out.txt --keys {keys} --peers {peers}")
    records.sort(key=lambda record: parse(record[0]))
    assert Path("out.txt").read_text() == "".join(f"{key}\t{value}\n" for key, value in records)


def test_sort_and_wordcount_take_far_more_than_their_memory():
    keys = np.random.default_rng(3).integers(0, 400_000, 600_000)
    records = [(f"key{key:07}", f"{number:090}") for number, key in enumerate(keys.tolist())]
    Path("in.txt").write_text("".join(f"{key}\t{value}\n" for key, value in records))
    counts = Counter(word for record in records for word in record)
    for app, expected in [("sort", sorted(records)), ("wordcount", sorted(counts.items()))]:
        counted = counters(f"bsp-submit {app} -i in.txt -o out.txt --peers 2 --memory 16M --scratch-dir /var/tmp")
        assert counted["bsp.memory.peak"] < 16 << 20
        assert Path("out.txt").read_text() == "".join(f"{key}\t{value}\n" for key, value in expected)
    failed = run("prlimit --fsize=2000000 bsp-submit sort -i in.txt -o lost.txt --memory 16M", status=1)
    assert "cannot spill" in failed.stderr.splitlines()[-1]
    assert not Path("lost.txt").exists()


def test_sort_of_nothing_and_of_bad_keys():
    Path("in.txt").write_text("")
    run("bsp-submit sort -i in.txt -o out.txt --peers 3")
    assert Path("out.txt").read_text() == ""
    Path("in.txt").write_text("1\ta\nnan\tb\n")
    refused("bsp-submit sort -i in.txt -o out.txt --keys integer", saying='in.txt:2: column 1: "nan" is not')
    refused("bsp-submit sort -i in.txt -o out.txt --keys real", saying="a key is NaN")
