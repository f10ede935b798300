"""What all apps over the linear algebra library have in common."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, charts, files_here, random_matrix, run

JOBS = {
    "knn": "knn -i x.npy -k 3",
    "kmeans": "kmeans -i x.npy -k 9 --init kmeans++",
    "gram": "gram -i x.npy --kind covariance",
    "pca": "pca -i x.npy -k 3",
    "randomised": "pca -i x.npy -k 3 --method randomised",
    "lstsq": "lstsq -a x.npy -b y.npy --intercept",
    "cg": "cg -a square.npy -b side.npy",
    "poisson": "cg --size 30",
}
every_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)


@pytest.fixture(autouse=True)
def inputs():
    x = random_matrix(2000, 40)
    for name, values in {"x": x, "y": random_matrix(2000, 2), "square": x[:60].T @ x[:60], "side": x[0]}.items():
        np.save(name, values)


@every_job
def test_a_plan_writes_nothing(job):
    before = files_here()
    printed = run(f"bsp-submit {job} --plan --peers 5 --threads 1").stdout
    assert re.search(r"Method +\w.*\nPeers +5, each with 1 thread .*\nPasses +\d.*\nPredicted +\d", printed)
    assert files_here() == before


@every_job
def test_the_report_has_a_chart(job):
    assert all(len(series[0]) > 1 for series in charts(f"bsp-submit {job} -o out.npy").values() or [[[]]])


@pytest.mark.parametrize("killed_round", [5, 13])
@pytest.mark.parametrize("name", ["kmeans", "gram", "pca", "randomised", "lstsq", "cg"])
def test_a_job_restarts_and_resumes_with_the_same_bits(name, killed_round):
    killed_round = min(killed_round, 7) if name == "gram" else killed_round
    job = f"bsp-submit {JOBS[name]} --peers 3 --quiet -o out.npy"
    expected = run(job).stdout, Path("out.npy").read_bytes()
    kill = f"-Dbsp.checkpoint.interval=2 -Dbsp.test.kill.peer=0 -Dbsp.test.kill.round={killed_round}"
    restarted = run(f"{job} {kill}")
    assert f"from the checkpoint of round {killed_round - 1}" in restarted.stderr
    assert (restarted.stdout, Path("out.npy").read_bytes()) == expected
    Path("out.npy").unlink()
    run(f"{job} {kill} --checkpoint-dir kept -Dbsp.tasks.max.attempts=1", status=1)
    resumed = run(f"{job} --checkpoint-dir kept --resume")
    assert f"from the checkpoint of round {killed_round - 1}" in resumed.stderr
    assert (resumed.stdout, Path("out.npy").read_bytes()) == expected


@pytest.mark.full
def test_the_page_on_embeddings_gives_what_it_shows():
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/embeddings.md").read_text(), re.DOTALL)
    *steps, (_, shown) = blocks
    printed = [
        run("", *{"python": [sys.executable], "sh": ["sh", "-e"]}[kind], "-c", text).stdout for kind, text in steps
    ]
    assert printed[-1] == shown
    assert Path("map.png").exists()
