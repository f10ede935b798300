"""How a Python app fails, and how it recovers."""

import array
import collections
import dataclasses
import os
import pickle
import random
import shutil
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from support import package, run, write_conf

bsp = package()
run_app, Kill = bsp.testing.run, bsp.testing.Kill


def test_an_exception_comes_with_its_peer_its_superstep_and_its_traceback(capsys):
    def divide(index):
        return 1 / (index - 2)

    def app(peer):
        peer.sync()
        peer.write_line("lines", "never published")
        divide(peer.index)
        peer.sync()

    with pytest.raises(bsp.JobError) as failure:
        bsp.run(app, peers=3, outputs={"lines": bsp.Lines("lines.txt")})
    error = pickle.loads(pickle.dumps(failure.value))
    assert (error.peer, error.superstep) == (2, 1)
    assert error.message == "peer 2 failed in superstep 1: ZeroDivisionError: division by zero"
    assert f'File "{__file__}"' in error.traceback
    assert "return 1 / (index - 2)" in error.traceback
    assert error.traceback in f"{error}\n"
    assert "_peer_main" not in error.traceback
    assert capsys.readouterr().err == ""
    assert [*Path().iterdir()] == []


def swallow(call):
    try:
        call()
    except Exception:
        return


@pytest.mark.parametrize(
    ("app", "cause"),
    [
        (lambda peer: peer.send(2, "x"), "the peers are 0 to 1"),
        (lambda peer: peer.send(0, "x"), "no sync"),
        (lambda peer: peer.send(0, threading.Lock()), "cannot pickle"),
        (lambda peer: peer, "belongs to its process"),
        (lambda peer: peer.index or peer.sync(), "sync"),
        (lambda peer: peer.all_reduce(1, ["min", "max"][peer.index]), "folds with min and another with max"),
        (lambda peer: peer.all_reduce(1, "mean"), 'a fold is "sum"'),
        (lambda peer: peer.all_reduce(np.ones(1 + peer.index)), r"shapes \(1,\) and \(2,\)"),
        (lambda peer: peer.all_reduce(np.ones([(200, 300), (300, 200)][peer.index])), "cannot fold arrays"),
        (lambda peer: peer.all_reduce(1, lambda left, right: {}["key"]), "KeyError"),
        (lambda peer: peer.all_reduce(1, lambda left, right: peer.sync()), "from a fold"),
        (lambda peer: peer.all_to_all([1]), "a value for each"),
        (lambda peer: peer.scatter({"a": 1, "b": 2}), "must be a sequence"),
        (lambda peer: peer.send([1.5], 0), "the index of a peer first"),
        (lambda peer: peer.send(0, 1, 7), "a channel is a str"),
        (lambda peer: [peer.send(0, 1, "c"), peer.send(0, 1, bsp.SortedChannel("c"))], '"c" is used as two kinds'),
        (lambda peer: peer.owner([1]), "a key is None"),
        (lambda peer: peer.matrix("x"), "no input 'x'"),
        (lambda peer: [*peer.rounds(3, total=0)], "cannot restore total"),
        (lambda peer: [*peer.rounds(3), *peer.rounds(3)], "at most one"),
        (lambda peer: (yield), "`yield`"),
        (lambda peer: sys.exit(3), "SystemExit: 3"),
        (lambda peer: os._exit(0), "before its work was done"),
    ],
)
def test_a_mistake_fails_the_job_and_is_named(app, cause):
    with pytest.raises(bsp.JobError, match=cause):
        run_app(app)


def test_a_fold_that_raises_fails_the_job_even_if_that_is_caught():
    with pytest.raises(bsp.JobError, match="ZeroDivisionError"):
        run_app(lambda peer: swallow(lambda: peer.all_reduce(1, lambda left, right: 1 / 0)))


def test_bad_records_and_incomplete_outputs_are_refused():
    Path("pairs").write_text("1\t2\n3\tfour\n")
    with pytest.raises(ValueError, match="pairs:2: column 2"):
        run_app(lambda peer: [*peer.records("in")], inputs={"in": bsp.Records(int, int, "pairs")})
    with pytest.raises(FileNotFoundError):
        run_app(print, inputs={"in": bsp.Lines("absent")})
    with pytest.raises(bsp.JobError, match="expected an int of 64 bits"):
        run_app(lambda peer: peer.write_record("out", 1, 1.5), outputs={"out": bsp.Records(int, int)})
    with pytest.raises(bsp.JobError, match="never written"):
        run_app(lambda peer: peer.write_block("out", [1], peer.index), outputs={"out": bsp.Matrix(3)})
    with pytest.raises(TypeError, match="cannot pickle"):
        run_app(print, threading.Lock())


def test_a_peer_is_of_no_use_once_its_function_has_returned(capsys):
    def app(peer):
        import atexit

        atexit.register(peer.sync)
        atexit.register(print, "the interpreter has ended in order")

    run_app(app, peers=1)
    printed = capsys.readouterr()
    assert "after its function has returned" in printed.err
    assert "ended in order" in printed.out


def test_a_crash_shows_its_line_and_the_job_restarts(capsys):
    def app(peer):
        if peer.index == 1 and not Path("crashed").exists():
            Path("crashed").touch()
            signal.raise_signal(signal.SIGSEGV)
        return peer.all_reduce(1)

    assert bsp.run(app, peers=3) == [3, 3, 3]
    printed = capsys.readouterr().err
    assert "restarting" in printed
    assert f'[peer 1]   File "{__file__}"' in printed


@pytest.mark.parametrize("kill", [Kill(1, round=4), Kill(0, superstep=5)], ids=str)
def test_every_kind_of_state_survives_a_killed_peer(kill):
    Path("text").write_text("".join(f"{number}\n" for number in range(100)))

    def app(peer):
        @dataclasses.dataclass
        class Model:
            weights: np.ndarray
            steps: int = 0

        grid = np.zeros((4, 3), order="F")
        inner = grid[1:-1]
        start = np.ones(3)
        state = bsp.State(x=start, front=np.zeros(2), back=np.ones(2), total=0, scale=lambda value: 2 * value)
        front = state.front[:1]
        model, seen, recent = Model(np.zeros(2)), collections.Counter(), collections.deque(maxlen=3)
        weights = model.weights
        generators = np.random.default_rng(peer.index), random.Random(1), np.random.RandomState(2)
        lines = peer.lines("text")
        for number in peer.rounds(8, state, grid=grid, model=model, seen=seen, recent=recent, more=[generators]):
            with Path(f"rounds-{peer.index}").open("a") as visited:
                print(number, file=visited)
            inner += sum(generator.random() for generator in generators)
            state.x = state.x + start
            state.front, state.back = state.back, state.front
            front += 1
            weights += number
            model.steps += 1
            seen[number % 3] += 1
            recent.append(next(lines))
            state.total += sum(int(values.sum()) for _, values in peer.messages())
            peer.counters["rounds"] += 1
            peer.write_line("log", f"{peer.index} {number}")
            peer.send(1 - peer.index, np.full(2000, state.scale(number)))
            peer.sync()
        arrays = [grid, start, state.x, state.front, state.back, model.weights]
        return [values.tolist() for values in arrays], state.total, model.steps, seen, [*recent]

    keywords = {"inputs": {"text": bsp.Lines("text")}, "outputs": {"log": bsp.Lines()}}
    recovered = run_app(app, kill=kill, **keywords)
    assert Path("rounds-0").read_text().split().count("0") == 1
    whole = run_app(app, **keywords)
    assert (recovered, recovered.outputs, recovered.counters["rounds"]) == (whole, whole.outputs, 16)


def test_models_frames_views_and_iterators_survive_a_killed_peer():
    def app(peer):
        import abc

        import pandas as pd

        @dataclasses.dataclass(slots=True)
        class Slotted:
            count: int = 0

        class Guarded(abc.ABC):  # noqa: B024
            def __getstate__(self):
                return {"count": self.count}

        frame, slotted, guarded = pd.DataFrame({"x": [0.0]}), Slotted(), Guarded()
        guarded.count, guarded.lock = 0, threading.Lock()
        objects, buffers, queue, rng = np.array([0], object), np.zeros((2, 3)), [0], np.random.default_rng(0)
        visits = {guarded: 0}
        state = bsp.State(frame=frame, rest=[slotted, objects, visits], buffers=buffers, place=iter(queue), seen=[])
        for number in peer.rounds(8, state, queue=queue, rng=rng):
            if number == 0:
                state.own = np.zeros(4)
                state.views = buffers[1, ::-2], state.own[1:]
            for view in state.views:
                view += 1
            frame.loc[0, "x"] += 1
            with guarded.lock:
                slotted.count, guarded.count = slotted.count + 1, guarded.count + 1
            objects += 1
            visits[guarded] += 1
            queue.append(number + 1)
            state.seen += [next(state.place), rng.spawn(1)[0].integers(1000)]
        counts = [frame.x[0], slotted.count, guarded.count, objects[0], *visits.values(), buffers[1, 0], state.own[1]]
        return counts, state.seen

    recovered = run_app(app, peers=1, kill=Kill(0, round=4))
    assert recovered[0][0] == [8] * 7
    assert recovered == run_app(app, peers=1)


def test_variables_that_a_restart_would_leave_behind_are_refused():
    def aliases(peer):
        numbers = array.array("i", [0])
        for _ in peer.rounds(3, bsp.State(numbers=numbers)):
            numbers[0] += 1

    def shadows(peer):
        total = 0
        for _ in peer.rounds(3, bsp.State(total=total)):
            total += 2

    def assigns_to_an_attribute(peer):
        model = bsp.State(weights=np.zeros(2))
        for _ in peer.rounds(3, model.weights):
            model.weights = model.weights + 1

    def swaps(peer):
        front, back = np.zeros(2), np.ones(2)
        for _ in peer.rounds(4, front, back):
            front, back = back, front

    def is_right(peer):
        numbers, x, y = array.array("i", [0]), np.zeros(1), np.zeros(1)
        for scratch in (x, y):
            scratch += 1
        state = bsp.State(numbers=numbers, x=x)
        for _ in peer.rounds(3, state, y):
            scratch = x = state.x + 1
            state.x = x
            state.numbers[0] += 1
        return state.x[0], state.numbers[0]

    for app, name in [(aliases, "numbers"), (shadows, "total"), (assigns_to_an_attribute, "weights"), (swaps, "front")]:
        with pytest.raises(bsp.JobError, match=f"{name}, (of type array|so a checkpoint would miss)"):
            run_app(app, peers=1)
    assert run_app(is_right, peers=1, kill=Kill(0, round=2)) == [(4, 3)]


def test_a_lost_link_restarts_the_job_even_if_the_app_wraps_its_error():
    def app(peer):
        try:
            return [peer.sync() for _ in range(3)]
        except RuntimeError as error:
            raise KeyError("the step has failed") from error

    # The master then hears from the survivor before it sees the death, as it may on a cluster.
    Path("late").write_text('"$@"; status=$?; [ $status = 0 ] || sleep 0.5; exit $status')
    assert run_app(app, kill=Kill(1, superstep=1), wrap="sh late") == [[None] * 3] * 2


def test_state_that_a_checkpoint_would_miss_is_noticed():
    def rebinds(peer, when):
        x = np.zeros(2)
        for number in peer.rounds(9, x=x):
            x = x + 1 if number == when else x

    for when, keywords in [(0, {}), (6, {"checkpoint_interval": 4})]:
        with pytest.raises(bsp.JobError, match="a round has assigned to x"):
            run_app(rebinds, when, **keywords)
    with pytest.raises(AssertionError, match="never came"):
        run_app(lambda peer: None, kill=Kill(0, round=1))


SCRIPT = """
import dataclasses, sys
import numpy as np
import bsp, helper

@dataclasses.dataclass
class Total:
    value: float = 0

WORDS = {"one", "two", "three", "four"}

def app(peer, values):
    total = Total()
    for number in peer.rounds(6, total):
        print("round", number)
        total.value += helper.weight() * values[number] + len(WORDS)
    return total

keywords = {"peers": 2, "checkpoint_dir": "work", "checkpoint_interval": 1, "resume": True}
if "die" in sys.argv:
    keywords["config"] = {"bsp.test.kill.peer": 1, "bsp.test.kill.round": 3, "bsp.tasks.max.attempts": 1}
assert bsp.run(app, np.arange(200_000), **keywords) == [Total(54)] * 2
"""


def test_a_script_resumes_its_work_unless_its_code_or_its_data_has_changed(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    helper = "def weight():\n    return 2\n"
    Path("helper.py").write_text(helper)
    Path("app.py").write_text(SCRIPT)
    assert "SIGKILL" in run("python app.py die", status=1).stderr
    for file, text in [
        ("app.py", SCRIPT.replace("+ len", "- len")),
        ("app.py", SCRIPT.replace('"four"', '"five"')),
        ("app.py", SCRIPT.replace("arange(", "ones(")),
        ("app.py", SCRIPT.replace("float = 0", "float = 1")),
        ("helper.py", helper.replace("2", "3")),
    ]:
        Path("app.py").write_text(SCRIPT)
        Path(file).write_text(text)
        assert "belongs to another job: the checksum of" in run("python app.py", status=1).stderr
    Path("helper.py").write_text(helper)
    Path("moved.py").write_text("# A comment changes nothing.\n" + SCRIPT)
    printed = run("python moved.py").stdout
    assert "round 5" in printed
    assert "round 1" not in printed


RESUMING = """
import functools, sys, typing, bsp
{imports}

class Box(typing.Generic[typing.TypeVar("T")]):
    pass

def app(peer):
    {inside}
    state = bsp.State(total=0, box=Box())
    for _ in peer.rounds(4, state):
        state.total += {call}
    return state.total

dying = {{"bsp.test.kill.peer": 0, "bsp.test.kill.round": 2, "bsp.tasks.max.attempts": 1}}
print(bsp.run(app, peers=1, checkpoint_interval=1, resume=True, config=dying if "die" in sys.argv else None))
"""


@pytest.mark.parametrize(
    ("imports", "inside", "call"),
    [
        ("import outer", "", "outer.step()"),
        ("import package.inner", "", "package.inner.step()"),
        ("", "import outer", "outer.step()"),
        ("from package.inner import step", "", "step()"),
        ("import outer\n@functools.cache\ndef step(n=1): return step(0) if n else outer.step()", "", "step()"),
    ],
)
def test_resume_sees_the_users_modules_however_they_are_reached(imports, inside, call, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    write_conf(Path(os.environ["BSP_CONF_DIR"]) / "bsp-site.xml", {"bsp.checkpoint.dir": Path("work").resolve()})
    inner = "import functools\n@functools.cache\ndef step(): return 1"
    Path("first/package").mkdir(parents=True)
    Path("first/package/inner.py").write_text(inner)
    Path("first/outer.py").write_text("from package.inner import step")
    Path("first/app.py").write_text(RESUMING.format(imports=imports, inside=inside, call=call))
    assert "SIGKILL" in run("python first/app.py die", status=1).stderr
    shutil.copytree("first", "second")
    Path("first/package/inner.py").write_text(inner.replace("return 1", "return 100"))
    assert "belongs to another job" in run("python first/app.py", status=1).stderr
    resumed = run("python second/app.py")
    assert resumed.stdout == "[4]\n"
    assert "resuming from the checkpoint of round 2" in resumed.stderr
