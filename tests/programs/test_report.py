import html
import itertools
import json
import re
import shutil
from pathlib import Path

import pytest
from support import BUILD, refused, run

KINDS = ["computing", "communicating", "waiting"]
CG = "bsp-submit cg --size 30 --peers 3"


needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium")


def drawn(path):
    """The page's document, once its script has run."""
    offline = "--headless --no-sandbox --disable-gpu --disable-background-networking --user-data-dir=profile"
    return run(
        f"chromium {offline}", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", Path(path).resolve()
    ).stdout


def test_the_report_accounts_for_every_superstep_and_peer():
    run(f"{CG} --report r.json --trace t.json")
    report = json.loads(Path("r.json").read_text())
    assert len(report["by_peer"]) == 3
    for index, peer in enumerate(report["by_peer"]):
        steps = peer["supersteps"]
        assert [step["first"] for step in steps] == list(range(report["counters"]["bsp.supersteps"] + 1))
        assert all(step[kind] >= 0 for step in steps for kind in KINDS)
        assert sum(step[kind] for step in steps[:-1] for kind in KINDS) == pytest.approx(steps[-1]["start"])
        assert sum(step["bytes_sent"] for step in steps) == sum(
            size for to, size in peer["bytes_to"].items() if to != "3"
        )
        assert peer["bytes_to"][str([1, 2, 1][index])] > 30 * 8 * (len(steps) - 1)
        assert peer["peak_memory"] > 0

    events = [event for event in json.loads(Path("t.json").read_text())["traceEvents"] if event["ph"] == "X"]
    for thread in [1, 2, 3]:
        slices = [(event["ts"], event["ts"] + event["dur"]) for event in events if event["tid"] == thread]
        assert slices
        assert all(end <= begin for (_, end), (begin, _) in itertools.pairwise(slices))


def test_device_statistics_are_reported():
    run("bsp-submit matmul --size 200 --peers 2 --report r.json")
    peers = json.loads(Path("r.json").read_text())["by_peer"]
    assert [peer["device"]["operations.millions"] for peer in peers] == [8, 8]
    refused("bsp-submit hello --report r.txt", saying="must end in .json or .html")


def test_a_million_supersteps_make_a_bounded_report():
    run("", BUILD / "tests/bench/bench_superstep", "--steps=1000000", "--peers=1", "--report=r.json")
    (peer,) = json.loads(Path("r.json").read_text())["by_peer"]
    assert len(peer["supersteps"]) <= 4096
    assert sum(step["count"] for step in peer["supersteps"]) == 1_200_001
    assert peer["peak_memory"] < 16 << 20


@needs_chromium
@pytest.mark.parametrize(
    ("flags", "status"), [("", 0), ("-Dbsp.test.kill.peer=1 -Dbsp.test.kill.round=1 -Dbsp.tasks.max.attempts=1", 1)]
)
def test_the_page_draws_itself_and_keeps_text_as_text(flags, status):
    name = '</script><img src=x onerror="document.body.remove()"><!--'
    run(f"{CG} {flags} --report r.html", f"-Dbsp.job.name={name}", "-o", "<b>x.npy", status=status)
    assert not re.search(r"(src|href)=\"?http", Path("r.html").read_text())
    page = drawn("r.html")
    shown = page[: page.index("<script")]
    assert 'data-ready="yes"' in shown
    assert f'<h1 id="job">{html.escape(name, quote=False)}</h1>' in shown
    if status == 0:
        assert "The largest cost is " in shown
        assert "<td>world</td><td>0, 1, 2</td><td>all_reduce</td>" in shown
        assert "&lt;b&gt;x.npy" in shown
        assert re.search(r'<h2>Residual</h2><canvas id="chart-0" [^>]*width="980"', shown)
        number, unit = re.search(r"<td>All</td>.*?<td>([\d.]+) (\w+)</td></tr>", shown).groups()
        data = json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])
        last = [peer["supersteps"][-1] for peer in data["by_peer"]]
        end = max(step["start"] + step["computing"] + step["communicating"] + step["waiting"] for step in last)
        assert float(number) * {"s": 1, "ms": 1e-3}[unit] == pytest.approx(end, rel=0.01)
    else:
        assert "peer 1 was killed by SIGKILL" in shown


SUPERSTEPS = [BUILD / "tests/bench/bench_superstep", "--steps=5000", "--peers=2"]
EVERY_COLLECTIVE = BUILD / "tests/every_collective"


@needs_chromium
@pytest.mark.parametrize(
    ("command", "headline", "draws_shares"),
    [
        (SUPERSTEPS, r"the latency of barriers, at \d+% of the peers' time. There were 6,001 barriers", True),
        (
            [EVERY_COLLECTIVE, "--peers=4", "--sleeper=2"],
            r"waiting for slower peers, at \d+% of the peers' time. Peer 2 on",
            False,
        ),
    ],
)
def test_the_headline_names_the_largest_cost(command, headline, draws_shares):
    run("", *command, "--report=r.html")
    page = drawn("r.html")
    assert re.search(f"The largest cost is {headline}", page)
    assert ('<p id="shares" class="quiet">' in page) == draws_shares


def test_a_job_that_barriers_bound_is_told_of_shared_memory():
    advice = r"bsp: \d+% of this job's time went to 6001 barriers and small collectives; --transport shm would help\n"
    assert re.fullmatch(advice, run("", *SUPERSTEPS).stderr)
    for flag in ["--transport=shm", "--quiet"]:
        assert run("", *SUPERSTEPS, flag).stderr == ""
    assert run("", EVERY_COLLECTIVE, "--peers=2", "--sleeper=1", "--repeat=10", "--transport=zmq").stderr == ""


def test_groups_appear_in_the_report_and_the_trace():
    run("", EVERY_COLLECTIVE, "--peers=6", "--groups=2", "--repeat=2", "--report=r.json", "--trace=t.json")
    report = json.loads(Path("r.json").read_text())
    groups = {group["name"]: group for group in report["groups"]}
    assert {name: group["peers"] for name, group in groups.items()} == {
        "world": [0, 1, 2, 3, 4, 5],
        "column[0]": [4, 2, 0],
        "column[1]": [5, 3, 1],
    }
    assert groups["column[1]"]["collectives"]["scan"]["calls"] == 2
    whole = sum(step[kind] for peer in report["by_peer"] for step in peer["supersteps"] for kind in KINDS)
    assert sum(report["time_by_cause"].values()) == pytest.approx(whole / 6)
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    assert sum(event["name"] == "all_to_all of column[1]" for event in events) == 3 * 2


def test_bench_sync_gives_the_parameters():
    lines = run("bsp bench sync --peers 2 --transport shm --words 1000").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["p", "r", "g", "l"]
    assert float(lines[3].split()[2]) > 0


@pytest.mark.parametrize("transport", ["zmq", "shm"])
def test_256_peers_run_under_a_soft_limit_of_1024_descriptors(transport):
    assert (
        run(f"prlimit --nofile=1024: bsp-submit hello --peers 256 --transport {transport}").stderr.count("hello from")
        == 256
    )


def test_a_report_that_cannot_be_written_does_not_hide_the_failure():
    limited = "prlimit --fsize=2000 bsp-submit cg --size 4 --iterations 1 --peers 1 -o x.txt --report report.html"
    lines = run(limited, status=1).stderr.splitlines()
    assert "the report was not written" in lines[-2]
    assert "the residual is still" in lines[-1]
