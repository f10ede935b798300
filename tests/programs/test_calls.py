"""Programs that run more than one job."""

import os
import shutil

import pytest
from support import BUILD, run

MPIRUN = "--launcher=mpirun"
needs_mpirun = pytest.mark.skipif(not shutil.which("mpirun"), reason="Open MPI is not installed")
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"} if os.geteuid() == 0 else {}


@pytest.mark.parametrize(
    "flags",
    [
        "",
        pytest.param(f"--inner={MPIRUN}", marks=needs_mpirun),
        pytest.param(MPIRUN, marks=needs_mpirun),
        pytest.param(f"{MPIRUN} --inner={MPIRUN}", marks=needs_mpirun),
    ],
)
def test_a_peer_starts_a_job_of_its_own(flags):
    result = run("", BUILD / "tests/nested_job", "--peers=2", *flags.split(), env=AS_ROOT)
    assert sorted(result.stdout.splitlines()) == ["[peer 0] 3 inner messages", "[peer 1] 3 inner messages"]


@pytest.mark.parametrize(
    ("second", "printed"), [("function", "first of 1"), ("repeat", "first of 1"), ("captures", "1")]
)
def test_a_second_run_that_would_repeat_the_first_is_refused(second, printed):
    result = run("", BUILD / "tests/two_runs", "--peers=1", env={"SECOND": second}, status=1)
    assert result.stdout == f"[peer 0] {printed}\n"
    assert "bsp::run was called a second time" in result.stderr


@pytest.mark.parametrize("second", ["arguments", "class"])
def test_the_same_app_can_be_run_again_with_other_arguments(second):
    result = run("", BUILD / "tests/two_runs", "--peers=1", env={"SECOND": second})
    assert sorted(result.stdout.splitlines()) == ["[peer 0] first of 1", "[peer 0] first of 2", "[peer 1] first of 2"]


def test_an_unknown_key_fails_a_test_but_only_warns_a_user():
    job = "bsp-submit hello -D bsp.transport.shared.memory=false"
    assert "is not a key of bsp" in run(job, status=2).stderr
    assert "had no effect" in run(job, env={"BSP_STRICT_KEYS": ""}).stderr
