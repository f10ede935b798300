"""The Python package as a person meets it: in a script, a terminal, a notebook, `bsp-submit` and the manual."""

import contextlib
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from chaos import working_in
from support import ROOT, package, refused, run, until

bsp = package()


def test_importing_loads_nothing_heavy_and_every_name_has_its_documentation():
    loaded = "import sys, bsp; print(bsp.run(lambda peer: 'numpy' in sys.modules, peers=1), 'numpy' in sys.modules)"
    assert run("python -c", loaded).stdout == "[False] False\n"
    typed = re.findall(r"from bsp\.\w+ import (\w+) as", Path(bsp.__file__).read_text())
    assert sorted(typed) == bsp.__all__
    for owner in [bsp, bsp.Peer, bsp.Group, bsp.testing]:
        members = [getattr(owner, name) for name in getattr(owner, "__all__", dir(owner)) if not name.startswith("_")]
        assert [member for member in members if not member.__doc__] == []
    assert f"bsp {bsp.__version__}\n" == run("bsp --version").stdout


def test_a_job_leaves_the_callers_signal_handlers_alone():
    def caught():
        return re.search(r"SigCgt:.*", Path("/proc/self/status").read_text())[0]

    bsp.write("x.npy", [[1.0]])
    before = caught()
    bsp.matmul(bsp.read("x.npy"), "x.npy")
    bsp.run(lambda peer: None)
    assert caught() == before


SCRIPT = """
import dataclasses, enum, sys
import bsp

class Colour(enum.Enum):
    RED = 1

@dataclasses.dataclass
class Point:
    x: int
    def scaled(self):
        return self.x * factor

def main(peer):
    peer.send(0, (Point(peer.index), Colour.RED))
    peer.sync()
    return [value for _, value in peer.messages()]

factor = 2
found = bsp.run(main, peers=2)[0]
factor = 3
assert found[:2] == [(Point(0), Colour.RED), (Point(1), Colour.RED)]
print(len(found), found[1][0].scaled(), sys.argv[1:])
"""


def test_a_script_needs_no_guard_and_gets_its_own_classes_back():
    Path("app.py").write_text(SCRIPT)
    assert run("python app.py").stdout == "2 3 []\n"
    assert run("python", input=SCRIPT).stdout == "2 3 []\n"
    assert run("python -i", input=SCRIPT).stdout == "2 3 []\n"
    assert run("bsp-submit app.py --peers 3 -- --peers x").stdout == "3 3 ['--peers', 'x']\n"


def test_submit_runs_main_and_has_the_statuses_of_any_job():
    Path("code").mkdir()
    Path("code/helper.py").write_text("def share(peer): return 6 // int(peer.config('parts'))")
    Path("code/app.py").write_text("import helper\ndef main(peer):\n    return peer.all_reduce(helper.share(peer))")
    assert run("bsp-submit code/app.py --peers 2 -Dparts=3").stdout == "[peer 0] 4\n[peer 1] 4\n"
    failed = run("bsp-submit code/app.py --peers 1 -Dparts=0", status=1).stderr
    assert 'helper.py", line 1, in share' in failed
    assert failed.splitlines()[-1].startswith("bsp: error: peer 0 failed in superstep 0: ZeroDivisionError")
    assert "--checkpoint-dir" in run("bsp-submit code/app.py --help").stdout
    Path("idle.py").write_text("def main(argv=None): pass")
    refused("bsp-submit code/app.py --size 3", saying="the script's own arguments go after --")
    refused("bsp-submit code/app.py --peers 0", saying="from 1 to")
    refused("bsp-submit idle.py", saying="has no function main(peer)")
    refused("bsp-submit absent.py", saying="no such script")
    refused("bsp-submit idle.py", saying="BSP_PYTHON", env={"BSP_PYTHON": "absent"})


def test_each_job_of_a_submitted_script_gets_the_flags_that_suit_it():
    Path("app.py").write_text(
        "import bsp, os\nprint(bsp.wcc([(1, 2)]).values)\n"
        "def app(peer):\n    for number in peer.rounds(4):\n        print(number, peer.device[0])\n"
        "        if number == 2 and not os.path.exists('mended'): raise OSError\n"
        "bsp.run(app)"
    )
    command = "bsp-submit app.py --peers 1 --backend cpu --checkpoint-dir work --resume -Dbsp.checkpoint.interval=1"
    run(command, status=1)
    Path("mended").touch()
    assert run(command).stdout == "[1 1]\n[peer 0] 2 cpu\n[peer 0] 3 cpu\n"


def test_a_script_runs_under_a_launcher_with_its_arrays():
    Path("app.py").write_text(
        "import bsp, numpy as np\nx = np.ones((600, 300))\n"
        "print(bsp.matmul(x, x[0]).sum(), bsp.run(lambda peer: float(peer.split(x).sum())))"
    )
    launcher = "-Dbsp.launcher.command=mpirun --allow-run-as-root"
    printed = run("bsp-submit app.py --peers 2 --launcher mpirun --interface lo", launcher).stdout
    assert printed == "180000.0 [90000.0, 90000.0]\n"
    assert [*Path().iterdir()] == [Path("app.py")]


def test_a_new_app_passes_and_runs_by_the_printed_commands():
    printed = run("bsp new --python heat").stdout
    refused("bsp new --python my-app", saying="that Python can import")
    refused("bsp new --python numpy", saying="has a module called")
    change_folder, test, submit = (shlex.split(line) for line in re.findall(r"^  (.+)$", printed, re.MULTILINE))
    os.chdir(change_folder[1])
    assert "5 passed" in run(*test).stdout
    assert float(run(*submit).stdout) == pytest.approx(5.6348479)
    Path("heat.py").write_text(Path("heat.py").read_text().replace("steps, rod=rod", "steps"))
    assert "1 failed" in run(*test, status=1).stdout


WAITING = """
import pathlib, time, bsp

def wait(peer):
    peer.write_line("lines", "partial")
    peer.progress(1, 4)
    time.sleep(600)

try:
    bsp.run(wait, peers=2, outputs={"lines": bsp.Lines("lines.txt")}, scratch_dir="scratch")
except KeyboardInterrupt:
    print("interrupted", flush=True)
    input()
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_terminal_shows_a_bar_and_a_job_ends_with_its_caller(ending):
    Path("scratch").mkdir()
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(screen, 4096))
        return text in shown

    def others():
        return set(map(int, working_in(Path.cwd()))) - {os.getpid(), caller.pid}

    words = [sys.executable, "-c", "import signal; signal.signal(2, signal.default_int_handler)" + WAITING]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=terminal, stderr=terminal) as caller:
        try:
            until(lambda: shows(b"[#######.......................]  25%"))
            assert len(others()) == 3
            caller.send_signal(ending)
            if ending == signal.SIGINT:
                until(lambda: shows(b"\r\033[Kinterrupted"))
            else:
                until(lambda: not others())
            assert not others()
            assert [*Path().rglob("*")] == [Path("scratch")]
        finally:
            caller.kill()
            os.close(screen)
            os.close(terminal)


@pytest.mark.parametrize("page", ["docs/python.md", "docs/python-apps.md", "README.md"])
def test_the_examples_of_the_manual(page):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    Path("page.py").write_text("\n".join(blocks))
    run("python -W error page.py")


LAST_CELLS = [
    "import time\ndef slow(peer):\n    peer.progress(1, 2)\n    print('a line')\n    time.sleep(2)\nbsp.run(slow)",
    "def wrong(peer):\n    return {}['absent']",
    "try:\n    bsp.run(wrong)\nexcept bsp.JobError as error:\n    print(error)",
]


def test_the_notebook(monkeypatch, tmp_path_factory):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path_factory.mktemp("ipython")))
    notebook = nbformat.read(ROOT / "docs/python.ipynb", 4)
    notebook.cells += map(nbformat.v4.new_code_cell, LAST_CELLS)
    messages = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *more):
            messages.append(message["content"])
            return super().process_message(message, *more)

    Client(notebook, timeout=120).execute()
    printed = "".join(content.get("text", "") for content in messages)
    pages = "".join(content["data"].get("text/html", "") for content in messages if "data" in content)
    for text in ["100% of the neighbours", "component is 1.000", "[peer 0] a line", "return {}['absent']"]:
        assert text in printed
    assert '<progress value="0.500">' in pages
    assert re.search(r"<iframe .*srcdoc=.*Inertia", pages, re.DOTALL)
    assert [*Path().iterdir()] == []
