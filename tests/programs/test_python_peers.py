"""What a peer can do in Python. Each function is local to its test, so that the peers need not import this file."""

import collections
import functools
import itertools
import operator
import random
import threading
from pathlib import Path

import numpy as np
import pytest
from support import PEER_COUNTS, package, random_matrix, run

bsp = package()
run_app = bsp.testing.run


@pytest.mark.parametrize("transport", ["zmq", "shm"])
@pytest.mark.parametrize("peers", PEER_COUNTS)
def test_the_ring(peers, transport):
    def ring(peer):
        peer.send((peer.index + 1) % peer.count, np.arange(3) * peer.index)
        peer.sync()
        for sender, values in peer.messages():
            return sender, peer.all_reduce(values.sum()), peer.superstep

    expected = [((index - 1) % peers, 3 * sum(range(peers)), 1) for index in range(peers)]
    assert bsp.run(ring, peers=peers, transport=transport) == expected


def samples():
    large = random_matrix(300, 400)
    arrays = [large, large.T, large[::3, ::-2], np.zeros((0, 3)), np.array(5), np.arange(4, dtype=">i2")]
    arrays += [np.array(["a", "bc"]), np.array(["2020-01-01"], "M8[D]"), np.ones(3, [("x", "f4"), ("y", "i1")])]
    loop = []
    loop.append(loop)
    objects = [None, True, 2**80, -0.0, "é\udcff", b"\0", (1, [2.5, {"k": None}]), [*range(1000)], {3}, 1j]
    return arrays, [*objects, collections.OrderedDict(a=1), bytearray(b"ab"), np.float32(2), [np.int8(1)]], loop


@pytest.mark.parametrize("config", [{}, {"bsp.test.hosts": 2}])
def test_values_arrive_as_they_were_at_the_call(config):
    arrays, objects, loop = samples()

    def app(peer):
        own = np.arange(100_000.0)
        for value in [own, {"nested": own}, *arrays]:
            peer.send(1 - peer.index, value, "arrays")
        own[:] = -1
        for value in objects:
            peer.send(1 - peer.index, value, "objects")
        peer.send(1 - peer.index, (loop, lambda: "called"))
        peer.sync()
        first, nested, *rest = (value for _, value in peer.messages("arrays"))
        ((_, (looped, function)),) = peer.messages()
        assert looped[0] is looped
        assert function() == "called"
        assert peer.message_count == 3 + len(arrays) + len(objects)
        kept = [value for _, value in peer.messages("objects")]
        peer.sync()
        assert peer.messages("objects") == []
        for array in [first, nested["nested"], *rest]:
            assert not array.flags.writeable
            assert not array.flags.owndata
        with pytest.raises(ValueError, match="WRITEABLE"):
            first.flags.writeable = True
        return [first, nested["nested"], *rest], kept

    for found, kept in run_app(app, config=config):
        for ours, theirs in zip(found, 2 * [np.arange(100_000.0)] + arrays, strict=True):
            assert ours.dtype.name == theirs.dtype.name
            assert np.array_equal(ours, theirs)
        assert repr(kept) == repr(objects)


def test_the_arrays_of_a_model_arrive_as_its_own():
    def app(peer):
        model, (plain,) = peer.broadcast(bsp.State(weights=np.zeros(200_000))), peer.broadcast([np.zeros(200_000)])
        model.weights += 1 + peer.index
        peer.barrier()
        return model.weights[0], plain.flags.writeable

    assert run_app(app) == [(1, False), (2, False)]


def test_peers_draw_their_own_random_numbers_and_cannot_write_to_a_mapping_in_vain():
    draw, draw_with_numpy = random.random, np.random.rand
    mapped = [np.memmap("raw", mode="w+", shape=3)[1:], bsp.empty(3), bsp.matmul([[1.0]], [[1.0]])]
    first, second = run_app(lambda peer: (draw(), draw_with_numpy(), [array.flags.writeable for array in mapped]))
    assert first[0] != second[0]
    assert first[1] != second[1]
    assert first[2] == [False, False, True]


def test_an_array_is_not_pickled_and_a_returned_one_is_writable():
    def app(peer):
        from bsp._packing import pack

        values = np.arange(10_000)
        return [len(pack(value)[0]) for value in [values, values[::2], {"inside": values}]], values

    sizes, values = run_app(app, peers=1)[0]
    assert max(sizes) < 300
    values += 1


@pytest.mark.parametrize("peers", PEER_COUNTS)
def test_collectives_that_move_values(peers):
    def app(peer):
        root, me = peer.count - 1, peer.index
        peer.barrier()
        return (
            peer.broadcast(f"from {me}" if me == root else peer, root),
            peer.gather(me, root),
            [part.tolist() for part in peer.all_gather(np.arange(me))],
            peer.scatter(map(str, range(peer.count)) if me == root else None, root),
            peer.all_to_all((me, to) for to in range(peer.count)),
        )

    everyone = [*range(peers)]
    assert run_app(app, peers=peers) == [
        (
            f"from {peers - 1}",
            everyone if me == peers - 1 else [],
            [[*range(size)] for size in everyone],
            str(me),
            [(sender, me) for sender in everyone],
        )
        for me in everyone
    ]


@pytest.mark.parametrize("peers", [1, 3])
@pytest.mark.parametrize("size", [5, 50_000])
def test_folds_have_the_bits_of_a_loop_over_the_peers(peers, size):
    kinds = ["float64", "float32", "float16", "int8", "uint64", "complex128", ">f8"]
    values = {kind: (abs(random_matrix(peers, 2 * size)) * 30).astype(kind).reshape(peers, -1, 2) for kind in kinds}
    values["float64"][peers - 1, 0, 0] = np.nan
    folds = {"sum": np.add, "min": np.minimum, "max": np.maximum, np.hypot: np.hypot}
    cases = [(kind, fold) for kind in kinds for fold in folds if fold is not np.hypot or kind == "float32"]

    def app(peer):
        found = []
        for kind, fold in cases:
            mine = values[kind][peer.index]
            in_place = mine.copy()
            assert peer.all_reduce(in_place, fold, out=in_place) is in_place
            totals = [
                peer.all_reduce(mine.T, fold).T,
                in_place,
                peer.reduce(mine, fold),
                peer.reduce_scatter(mine, fold),
            ]
            assert totals[0].flags.writeable
            found.append([*totals, peer.scan(mine, fold), peer.exclusive_scan(mine, fold)])
        return found

    for me, found in enumerate(run_app(app, peers=peers)):
        for (kind, fold), results in zip(cases, found, strict=True):
            scans = [None, *itertools.accumulate(values[kind], folds[fold])]
            part = np.array_split(scans[-1], peers)[me]
            expected = [scans[-1], scans[-1], None if me else scans[-1], part, scans[me + 1], scans[me]]
            for ours, theirs in zip(results, expected, strict=True):
                np.testing.assert_array_equal(ours, theirs, err_msg=f"{kind} {fold}")


def test_folds_of_objects_are_pythons():
    def app(peer):
        me, large = peer.index, np.ones(50_000, np.float32)
        return (
            peer.all_reduce([0, 2**70, 1][me]),
            peer.all_reduce(str(me)),
            peer.all_reduce(collections.Counter("ab"[: me + 1]), sum),
            peer.all_reduce((-me % 3, me), min),
            peer.all_reduce(me + 1, operator.mul),
            peer.all_reduce(np.array([True, me == 0]), np.sum).tolist(),
            peer.all_reduce(np.True_),
            str(peer.all_reduce([1.0, float("nan"), 3.0][me], max)),
            set(peer.all_reduce([0, large, large.astype(float) / 4][me])),
            [peer.all_reduce([me, 1 - me], fold).tolist() for fold in (np.add, np.maximum)],
            peer.reduce_scatter([[me], [-me], "x", 1]),
        )

    common = (2**70 + 1, "012", {"a": 3, "b": 2}, (0, 0), 6, [3, 1], 3, "nan", {1.25}, [[3, 0], [2, 1]])
    parts = [[[0, 1, 2], [0, -1, -2]], ["xxx"], [3]]
    assert run_app(app, peers=3) == [(*common, part) for part in parts]


def test_groups_have_their_own_members_and_collectives():
    def app(peer):
        row = peer.world.split(peer.index // 3, -peer.index, "row")
        return row.name, row.index, row.peers, row.all_reduce(peer.index), row.part(4), row.part("abcd"), peer.split(7)

    assert run_app(app, peers=4) == [
        ("row[0]", 2, [2, 1, 0], 3, range(3, 4), "d", range(2)),
        ("row[0]", 1, [2, 1, 0], 3, range(2, 3), "c", range(2, 4)),
        ("row[0]", 0, [2, 1, 0], 3, range(2), "ab", range(4, 6)),
        ("row[1]", 0, [3], 3, range(4), "abcd", range(6, 7)),
    ]


def random_key(rng, kind):
    if kind == "number":
        whole = rng.choice([0, 2**53, -(2**63), 10**30]) + rng.randint(-3, 3)
        return rng.choice([whole, float(whole), rng.uniform(-3, 3), float("inf"), -0.0, True])
    if kind == "text":
        return "".join(rng.choices("a\0é\U0001f600\udcff", k=rng.randint(0, 3)))
    return tuple(random_key(rng, kind) for kind in ["text", "number", "text"][: rng.randint(0, 3)])


@pytest.mark.parametrize("kind", ["number", "text", "tuple"])
def test_keys_sort_and_compare_as_in_python(kind):
    rng = random.Random(0)
    keys = [random_key(rng, kind) for _ in range(2000)]
    ordered, counted = bsp.SortedChannel("ordered", operator.itemgetter(0)), bsp.KeyedChannel("counted")

    def app(peer):
        for place in peer.split(len(keys)):
            peer.send(0, (keys[place], place), ordered)
            peer.send(peer.owner(keys[place]), (keys[place], 1), counted)
        peer.sync()
        return [value for _, value in peer.messages(ordered)], peer.messages(counted)

    results = run_app(app, peers=3)
    assert results[0][0] == sorted(zip(keys, itertools.count()))
    counts = [entry for _, some in results for entry in some]
    assert sorted(counts) == sorted(collections.Counter(keys).items())


def test_streams_stay_within_the_budget_and_channels_combine():
    ordered, joined, largest = (
        bsp.SortedChannel("a"),
        bsp.KeyedChannel("b", operator.concat),
        bsp.CombinedChannel("c", max),
    )

    def app(peer):
        for number in peer.split(40_000):
            peer.send(0, (number * 7919 % 40_000, 100 * "x"), ordered)
            peer.send(0, (number % 20_000, [number]), joined)
            peer.send(0, number, largest)
        peer.sync()
        numbers = [value[0] for _, value in peer.stream(ordered)]
        return numbers, dict(peer.stream(joined)), peer.messages(largest)

    results = run_app(app, memory="16M")
    assert results == [([*range(40_000)], {key: [key, key + 20_000] for key in range(20_000)}, 39_999), ([], {}, None)]
    assert results.counters["bsp.bytes.spilled"] > 0


def test_inputs_are_split_and_outputs_are_ordered():
    x = random_matrix(11, 4).astype(np.float32)
    bsp.write("x.rows", x)
    Path("text").write_bytes(b"to be\r\nor not\n\nto \xff be\n")
    Path("pairs").write_text("".join(f"{number % 5}\t{number / 2}\n" for number in range(20)))

    def app(peer):
        rows = peer.split(peer.shape("file")[0])
        assert np.array_equal(peer.rows("file"), peer.matrix("array")[rows])
        assert not peer.matrix("array").flags.writeable
        assert peer.missing("doubled") == [(slice(0, 11), slice(0, 4))]
        peer.write_block("doubled", 2 * peer.rows("file")[:, :3], rows.start)
        for row in rows:
            peer.write_block("doubled", 2 * peer.matrix("file")[row, 3:], row, 3)
        peer.write_block("numbers", rows, rows.start)
        lines = [*peer.lines("text")]
        peer.reopen("text")
        for line in peer.lines("text"):
            peer.write_line("lines", line.upper())
            peer.counters["words"] += len(line.split())
        peer.partition("pairs", lambda key: key % peer.count)
        for key, pairs in itertools.groupby(sorted(peer.records("pairs")), operator.itemgetter(0)):
            peer.write_record("grouped", -key, values := [value for _, value in pairs])
            peer.write_record("sums", f"k{key}", sum(values))
        peer.report("lines", lines)

    results = run_app(
        app,
        peers=3,
        inputs={"file": "x.rows", "array": x, "text": bsp.Lines("text"), "pairs": bsp.Records(int, float, ["pairs"])},
        outputs={
            "doubled": bsp.Matrix(x.shape, x.dtype),
            "numbers": bsp.Matrix(11, np.uint8, "numbers.npy"),
            "lines": bsp.Lines(),
            "grouped": bsp.Records(int, list),
            "sums": bsp.Records(str, float, "sums.seq"),
        },
    )
    np.testing.assert_array_equal(results.outputs["doubled"], 2 * x, strict=True)
    np.testing.assert_array_equal(np.load(results.outputs["numbers"]), np.arange(11, dtype=np.uint8), strict=True)
    assert results.outputs["lines"] == ["TO BE", "OR NOT", "", "TO \udcff BE"]
    assert results.outputs["grouped"] == [
        (-key, [number / 2 for number in range(key, 20, 5)]) for key in range(4, -1, -1)
    ]
    keys, sums = bsp.read_records("sums.seq")
    assert (keys, sums.tolist()) == ([f"k{key}" for key in range(5)], [15 + 2 * key for key in range(5)])
    assert functools.reduce(operator.add, results.reports["lines"]) == ["to be", "or not", "", "to \udcff be"]
    assert (results, results.counters["words"]) == ([None] * 3, 7)


def test_large_arguments_are_shared_and_small_ones_are_copies():
    large, small = random_matrix(600, 300).reshape(2, 300, 300), np.zeros(3)
    np.save("large.npy", large)

    def app(peer, mapped, others):
        small[peer.index] = 1
        given = [large, mapped, *others]
        return small.tolist(), [array.flags.writeable for array in given], [array[1, 2, 3] for array in given]

    others = [np.asfortranarray(large), np.repeat(large, 2, axis=2)[:, :, ::2]]
    found = run_app(app, np.load("large.npy", mmap_mode="r"), others)
    assert found == [(own, [False] * 4, [large[1, 2, 3]] * 4) for own in ([1, 0, 0], [0, 1, 0])]


def test_the_device_multiplies():
    a, b = random_matrix(30, 20), random_matrix(20, 10, seed=1)

    def app(peer):
        out = np.ones((10, 30)).T
        assert peer.gemm(a, b, out, alpha=2, beta=3) is out
        return peer.device[0], peer.gemm(np.float32(a), np.float32(b)[::-1][::-1]), out

    for backend, single, scaled in run_app(app, backend="cpu"):
        assert (backend, single.dtype) == ("cpu", np.float32)
        np.testing.assert_allclose(single, a @ b, atol=1e-4)
        np.testing.assert_allclose(scaled, 2 * a @ b + 3)


def test_a_peer_knows_its_job_and_blas_has_its_share_of_the_cores(capsys, monkeypatch):
    def app(peer):
        import threadpoolctl

        np.ones((2, 2)) @ np.ones((2, 2))
        peer.log("logged", peer.index)
        print("printed", peer.index)
        pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        return pools, peer.threads, peer.config("my.key"), peer.config("absent", "default"), peer.local_index, hash("a")

    for name in ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"]:
        monkeypatch.delenv(name, raising=False)
    cores = int(run("nproc").stdout)
    results = run_app(app, peers=max(cores, 2), config={"my.key": 5})
    assert results == [({1}, 1, "5", "default", index, results[0][-1]) for index in range(max(cores, 2))]
    printed = capsys.readouterr()
    assert "[peer 1] printed 1\n" in printed.out
    assert "[peer 0] logged 0\n" in printed.err
    pools, threads, *_ = run_app(app, peers=1)[0]
    assert pools == {threads}


def test_other_threads_run_while_a_peer_waits_but_may_not_use_it():
    def app(peer):
        if peer.index == 1:
            while not Path("refused").exists():
                threading.Event().wait(0.01)
            return peer.sync()

        def intrude():
            while True:
                try:
                    peer.progress(0, 1)
                except RuntimeError as error:
                    return Path("refused").write_text(str(error))

        thread = threading.Thread(target=intrude)
        thread.start()
        peer.sync()
        return thread.join()

    run_app(app)
    assert "second thread" in Path("refused").read_text()
