import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, ROOT, refused, run, write_conf

COMMANDS = re.findall(r'Entry\{"(\w+)"', (ROOT / "bsp/cli/main.cpp").read_text())
APPS = [path.name for path in sorted((ROOT / "apps").iterdir()) if (path / f"{path.name}.cpp").exists()]


@pytest.mark.parametrize(
    "program", ["bsp", "bsp-submit", *(f"bsp {c}" for c in COMMANDS), *(f"bsp-submit {a}" for a in APPS)]
)
def test_help_and_version_everywhere(program):
    assert run(program, "--help").stdout.startswith("Usage: ")
    assert re.fullmatch(r"bsp \d+\.\d+\.\d+\n", run(program, "--version").stdout)


def test_an_app_is_found_by_name_or_by_path():
    Path("my app").symlink_to(BUILD / "libexec/bsp/hello")
    Path("apps/hello").mkdir(parents=True)
    for app in ["hello", "apps/hello", "./apps/hello/", "my app"]:
        assert run("bsp-submit", app, "--peers", 1).stderr == "[peer 0] hello from 0\n"
    refused("bsp-submit helo", saying="helo is neither an executable file nor a shipped app")
    refused("bsp-submit --peers 2 hello", saying="name the app first")
    refused("bsp infp", saying="did you mean info?")


def test_no_library_is_loaded_from_the_current_folder():
    for name in ["libstdc++.so.6", "libzmq.so.5", "libz.so.1", "libgfortran.so.5"]:
        Path(name).write_text("no library")
    assert "Verify PASSED!" in run("bsp-submit matmul --size 8").stdout


def peers_of_hello(options=""):
    run(f"bsp-submit hello --report report.json {options}")
    return json.loads(Path("report.json").read_text())["peers"]


def test_each_layer_beats_the_one_before():
    write_conf(Path(os.environ["BSP_CONF_DIR"]) / "bsp-site.xml", {"bsp.peers.num": 3})
    write_conf("first.xml", {"bsp.peers.num": 4})
    write_conf("second.xml", {"bsp.peers.num": "${count}", "count": 5})
    assert peers_of_hello() == 3
    assert peers_of_hello("--conf first.xml") == 4
    assert peers_of_hello("--conf first.xml --conf second.xml") == 5
    assert peers_of_hello("-Dbsp.peers.num=6 --conf first.xml") == 6
    assert peers_of_hello("--peers 7 -D bsp.peers.num=6") == 7


def test_a_final_value_stays_and_says_so():
    write_conf("site.xml", {"bsp.peers.num": 1}, final=["bsp.peers.num"])
    assert run("bsp-submit hello --conf site.xml --peers 2").stderr == (
        "bsp: warning: bsp.peers.num is final in site.xml, so the value from --peers is ignored\n"
        "[peer 0] hello from 0\n"
    )


def test_an_old_hama_site_file_loads_without_complaint(monkeypatch):
    monkeypatch.delenv("BSP_STRICT_KEYS")
    old = {
        "bsp.master.address": "master.example:40000",
        "hama.zookeeper.quorum": "zk1,zk2",
        "bsp.local.dir": "${hama.tmp.dir}/bsp/local",
        "bsp.peers.num": 3,
        "bsp.job.name": "old job",
    }
    write_conf(Path(os.environ["BSP_CONF_DIR"]) / "hama-site.xml", old)
    assert run("bsp-submit hello --quiet --report report.json").stderr == ""
    assert json.loads(Path("report.json").read_text()).items() >= {"peers": 3, "job": "old job"}.items()
    assert "${hama.tmp.dir}/bsp/local (unresolved)" in run("bsp conf").stdout


def test_conf_shows_each_value_and_its_origin():
    write_conf("mine.xml", {"bsp.job.name": "${env.WHO}"}, final=["bsp.job.name"])
    shown = run("bsp conf --conf mine.xml -D bsp.peers.num=3", env={"WHO": "me"}).stdout
    assert re.search(r"^bsp\.job\.name += me +# mine\.xml, final$", shown, re.MULTILINE)
    assert re.search(r"^bsp\.peers\.num += 3 +# -D$", shown, re.MULTILINE)
    assert re.search(r"^bsp\.transport += zmq +# .*bsp-default\.xml$", shown, re.MULTILINE)
    assert run("bsp conf bsp.scratch.dir", env={"TMPDIR": "/somewhere"}).stdout == "/somewhere\n"
    refused("bsp conf bsp.peer.num", saying="did you mean bsp.peers.num?")


def test_a_scratch_path_too_long_for_a_socket_still_works():
    scratch = Path("s" * 120)
    scratch.mkdir()
    assert "hello from 1" in run("bsp-submit hello --peers 2 --scratch-dir", scratch).stderr


def test_a_result_that_cannot_be_printed_is_a_failure():
    with Path("/dev/full").open("w") as full:
        assert subprocess.run(["bsp-submit", "pi", "--samples", "10"], stdout=full).returncode == 1


@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_peers_run_under_valgrind():
    result = run("bsp-submit hello --peers 2 --wrap", "valgrind --error-exitcode=9")
    for peer in range(2):
        assert re.search(rf"\[peer {peer}\] ==\d+== ERROR SUMMARY: 0 errors", result.stderr)


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_a_peer_waits_for_the_debugger_command_that_it_prints():
    command = "bsp-submit hello --peers 2 --debug-peer 1 -D bsp.heartbeat.timeout.seconds=0.2"
    with subprocess.Popen(command.split(), stderr=subprocess.PIPE, text=True) as job:
        try:
            attach = re.fullmatch(r"\[peer 1\] waiting for a debugger.*run: (.*)\n", job.stderr.readline())[1]
            session = run(attach, "-batch", "-ex", "break bsp::Peer::sync", "-ex", "continue", "-ex", "backtrace")
            assert "in hello" in session.stdout
            assert job.wait(60) == 0
        finally:
            job.kill()


def test_one_signal_ends_a_job_whose_reader_has_stalled():
    Path("scratch").mkdir()
    Path("spam.sh").write_text('yes &\nexec "$@"\n')
    command = ["bsp-submit", "pi", "--samples", "1000000000000", "--wrap", "sh spam.sh", "--scratch-dir", "scratch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        job.stdout.read(1)
        job.terminate()
        assert job.wait(60) == 128 + 15


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ('<!DOCTYPE configuration [<!ENTITY site "north">]>\n<configuration/>', "ENTITY site"),
        ("<configuration/>\n<property><name>a</name></property>", "c.xml:2: is not valid XML: <property> stands after"),
        ("<configuration><property><name>a</name>\n<name>b</name></property></configuration>", "c.xml:2: a <property>"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(xml, cause):
    Path("c.xml").write_text(xml)
    refused("bsp conf --conf c.xml", saying=cause)
