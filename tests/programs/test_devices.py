import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import BUILD, ROOT, counters, needs_a_card, random_matrix, refused, run, with_driver

with_cuda = pytest.mark.skipif(not (BUILD / "lib/bsp/cuda.so").exists(), reason="built without CUDA")


def test_without_a_card_auto_is_silent_and_cuda_is_an_error():
    result = run("bsp-submit matmul --size 8", env=with_driver(INIT=100))
    assert "Back end  cpu" in result.stdout
    assert result.stderr == ""
    refused("bsp-submit matmul --backend CUDA", saying="reports no visible device", env=with_driver(INIT=100))


@pytest.mark.parametrize(
    ("driver", "cause"), [({"INIT": 803}, "error 803"), ({"CARDS": 2}, "Mock card 0 is here, but")]
)
def test_a_card_that_cannot_be_used_draws_a_warning(driver, cause):
    result = run("bsp-submit matmul --size 8", env=with_driver(**driver))
    assert "the GPU cannot be used" in result.stderr
    assert cause in result.stderr
    assert "Back end  cpu" in result.stdout
    refused("bsp-submit matmul --backend cuda", saying=cause, env=with_driver(**driver))


def test_cublas_is_not_loaded_without_a_card():
    loaded = run("bsp-submit matmul --size 8", env={**with_driver(INIT=100), "LD_DEBUG": "files"}).stderr
    assert "libopenblas" in loaded
    assert "libcublas" not in loaded


def test_openblas_is_loaded_only_for_a_product_that_takes_it():
    result = run("bsp-submit matmul --size 128 --threads 1 --backend cpu", env={"LD_DEBUG": "files"})
    assert ("libopenblas" in result.stderr) == ("OpenBLAS" in result.stdout)
    assert "for small products" not in result.stdout


@pytest.mark.parametrize(("kernel", "flag", "shown"), [("avx512", "avx512f", "AVX-512"), ("AVX2", "avx2", "AVX2")])
def test_a_setting_chooses_the_kernels(kernel, flag, shown):
    job = f"bsp-submit matmul --size 100 --backend cpu -Dbsp.cpu.kernel={kernel}"
    if flag in Path("/proc/cpuinfo").read_text().split():
        assert f"({shown} kernels)" in run(job).stdout
    else:
        refused(job, saying="this processor cannot run")


@with_cuda
@pytest.mark.parametrize(("visible", "peers"), [(None, 3), ("2,0", 2), ("GPU-1", 1)])
def test_the_master_counts_cards_without_starting_cuda(visible, peers, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    environment = with_driver(MANAGED=3, CARDS=3, LOG=1) | ({"CUDA_VISIBLE_DEVICES": visible} if visible else {})
    result = run("bsp-submit matmul --size 30", env=environment)
    assert f"Peers     {peers}," in result.stdout
    assert "cuInit in a peer" in result.stderr
    assert "cuInit in the master" not in result.stderr
    assert "[peer 0] warning: computing on the CPU, since the GPU cannot be used" in result.stderr
    assert "unavailable" in run("bsp-submit matmul --size 30 --backend cuda", env=environment, status=1).stderr


@pytest.mark.parametrize("doubt", [{"MOCK_CUDA_PARTITIONED": "1"}, {"CUDA_VISIBLE_DEVICES": "MIG-7"}])
def test_in_doubt_the_master_asks_the_driver(doubt):
    result = run("bsp-submit matmul --size 30", env=with_driver(MANAGED=3, CARDS=3, LOG=1) | doubt)
    assert "cuInit in the master" in result.stderr


def test_over_budget_the_job_uploads_little_more_than_the_lower_bound():
    size, memory = 1536, 4 << 20
    job = f"bsp-submit matmul --size {size} --backend openmp --device host --dtype f32 -Dbsp.device.memory={memory}"
    lower_bound = 4 * (2 * size**3 / (memory / 4) ** 0.5)
    assert counters(job)["device.bytes.uploaded"] < 2.1 * lower_bound


def test_naming_a_card_never_falls_back():
    refused("bsp-submit matmul --device 0", saying="the cuda back end is unavailable", env=with_driver(INIT=100))
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    refused("bsp-submit matmul --backend openmp", saying="--device host runs it on the CPU", env=hidden)


def test_devices_lists_cards_and_says_what_is_unavailable():
    shown = run("bsp devices", env=with_driver(CARDS=2)).stdout
    assert re.search(r"^cpu +host +\d+\.\d GiB ", shown, re.MULTILINE)
    assert re.search(r"^cuda +1 +80\.0 GiB +9\.0 +Mock card 1$", shown, re.MULTILINE)
    assert re.search(r"^openmp +host ", shown, re.MULTILINE)
    assert "cuda has no usable GPU: Mock card 0 is here, but" in shown


ENGINES = [
    "cpu",
    "openmp --device host",
    "openmp --device host -D bsp.device.memory=400K --grid-size 14 --block-size 1024",
    pytest.param("cuda", marks=needs_a_card),
    pytest.param("cuda --kernel tiled -D bsp.device.memory=400K", marks=needs_a_card),
]


@pytest.mark.parametrize(("precision", "least", "most"), [("f64", 0, 1e-12), ("f32", 1e-7, 1e-3)])
@pytest.mark.parametrize("engine", ENGINES)
def test_matmul_on_every_back_end_in_both_precisions(engine, precision, least, most):
    a, b = random_matrix(211, 300), random_matrix(300, 190, seed=1)
    np.save("a.npy", a)
    np.save("b.npy", b)
    result = run(f"bsp-submit matmul -a a.npy -b b.npy -o c.npy --peers 2 --precision {precision} --backend {engine}")
    assert result.stdout.endswith("Verify PASSED!\n")
    assert least <= np.abs(np.load("c.npy") - a @ b).max() <= most


@pytest.mark.parametrize("shape", [(300, 700, 500), (40, 9000, 300)], ids=["rows shared", "inner size shared"])
@pytest.mark.parametrize("engine", ENGINES)
def test_floats_on_every_back_end(engine, shape):
    a, b = np.round(random_matrix(*shape[:2])), np.round(random_matrix(*shape[1:], seed=1))
    np.save("a.npy", a.astype("f2"))
    np.save("b.npy", np.asfortranarray(b, "f4"))
    run(f"bsp-submit matmul -a a.npy -b b.npy -o c.npy --peers 2 --dtype auto --backend {engine}")
    assert np.load("c.npy").tobytes() == (a @ b + 0.0).astype("f4").tobytes()


def test_each_peer_reports_its_statistics():
    keys = "-D matrixmultiplication.bsp.gridSize=14 -D matrixmultiplication.bsp.blockSize=1024"
    result = run(f"bsp-submit matmul --size 512 --peers 2 --threads 1 --backend openmp --device host {keys}")
    assert "OpenMP target regions, on the host" in result.stdout
    for peer in range(2):
        moved = rf"Peer {peer} +device host: upload [\d.]+ s for 3\.0 MiB, download [\d.]+ s for 1\.0 MiB\n"
        assert re.search(moved + r" +kernel [\d.]+ s at [\d.]+ TFLOP/s, in 14 blocks of 1 threads", result.stdout)
    assert re.search(r"^Time .* s: start [\d.]+, read ", result.stdout, re.MULTILINE)
    assert "no effect on the cpu back end" in run(f"bsp-submit matmul --size 8 --backend cpu {keys}").stderr


def test_kmeans_runs_on_another_back_end():
    np.save("points.npy", random_matrix(500, 3))
    for name, engine in [("cpu", "cpu"), ("openmp", "openmp --device host")]:
        run(f"bsp-submit kmeans -i points.npy -k 4 -o {name}.npy --peers 2 --backend {engine}")
    assert np.array_equal(np.load("cpu.npy"), np.load("openmp.npy"))


def nvcc_commands():
    return [
        entry for entry in json.loads((BUILD / "compile_commands.json").read_text()) if entry["file"].endswith(".cu")
    ]


@with_cuda
def test_every_kernel_is_built_for_three_generations_and_ptx():
    if "CMAKE_CUDA_ARCHITECTURES:STRING=75-real;80-real;90\n" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("the builder chose other architectures")
    sources = {path for folder in ["apps", "kernels"] for path in (ROOT / folder).rglob("*.cu")}
    assert {Path(entry["file"]) for entry in nvcc_commands()} == sources
    for entry in nvcc_commands():
        assert all(code in entry["command"] for code in ["[sm_75]", "[sm_80]", "[compute_90,sm_90]"])


@with_cuda
def test_the_tensor_core_kernel_uses_them_and_spills_no_registers():
    nvcc = nvcc_commands()[0]["command"].split()[0]
    report = run(
        f"{nvcc} -O3 -std=c++17 -arch=sm_90 -cubin --keep -Xptxas -v", f"-I{ROOT}", ROOT / "kernels/cuda/tiled.cu"
    )
    (frame,) = re.findall(r"Function properties for \w*tensor_gemm\w*\n +(.*)", report.stderr)
    assert frame == "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"
    assert "mma.sync.aligned.m16n8k4.row.col.f64" in Path("tiled.ptx").read_text()


def test_the_bundle_rehearses_with_the_systems_libraries_hidden():
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode != 0:
        pytest.skip("hiding libraries takes a mount namespace")
    run("", ROOT / "scripts/bundle", "--built", BUILD, Path("bundle.tar.gz").resolve())
    run("tar -xf bundle.tar.gz")
    bundle = Path("bsp-bundle").rename("moved here").resolve()
    carried = {path.name for path in (bundle / "lib/system").iterdir()}
    assert {"libzmq.so.5", "libopenblas.so.0"} <= carried
    assert not any(name.startswith("libcu") for name in carried)

    installed = re.findall(r"^\t(\S+) .*=> (\S+)$", run("/sbin/ldconfig -p").stdout, re.MULTILINE)
    installed += re.findall(r"^\t(\S+) => (/\S+) ", run("ldd", BUILD / "bin/bsp").stdout, re.MULTILINE)
    hidden = {Path(path).resolve() for name, path in installed if name in carried}
    Path("hide.sh").write_text("".join(f"mount --bind /dev/null {path}\n" for path in hidden) + 'exec "$@"\n')
    assert "error while loading" in run("unshare -rm sh -e hide.sh", bundle / "bin/bsp", "--help", status=127).stderr
    table = run("unshare -rm sh -e hide.sh", bundle / "scripts/gpu-check", "--rehearse", "my logs", status=3).stdout
    assert len(re.findall(r"^the main job.* passed ", table, re.MULTILINE)) == 6
    assert len(re.findall(r"^(knn|kmeans|pca), .* passed ", table, re.MULTILINE)) == 4
    assert re.search(r"^compute-sanitizer memcheck +skipped", table, re.MULTILINE)
    assert re.search(r"^INCOMPLETE: .* 0 failed", table, re.MULTILINE)
    assert table.index("== the main job") < table.index("== kernels, f32") < table.index("== cases")

    run("tar -xf", "my logs/gpu-check.tar.gz")
    assert Path("gpu-check/table.txt").read_text() in table
    assert "Verify PASSED!" in Path("gpu-check/01-the-main-job-peers-1.log").read_text()
    assert len(Path("gpu-check/timings.tsv").read_text().splitlines()) == 18

    # The driver reports no card, so the cases skip themselves and the job is refused. Neither may count as a pass.
    no_card = with_driver(INIT=100)
    assert (
        "INCOMPLETE" in run("", bundle / "scripts/gpu-check", "--only", "cases on cuda", env=no_card, status=3).stdout
    )
    assert "1 failed" in run("", bundle / "scripts/gpu-check", "--only", "job, --peers 1", env=no_card, status=1).stdout

    wheel = Path("site/nvidia/cu13/lib").resolve()
    wheel.mkdir(parents=True)
    (wheel / "libcublas.so.13").touch()
    run("", bundle / "scripts/gpu-check", "--only", "nothing", env={"PYTHONPATH": str(wheel.parents[2])}, status=3)
    assert f":{wheel}" in run("tar -xOf gpu-check.tar.gz gpu-check/00-machine.log").stdout
