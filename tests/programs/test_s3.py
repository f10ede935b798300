"""Reading from a real object store, and reaching it through a proxy that makes it misbehave."""

import concurrent.futures
import contextlib
import io
import itertools
import json
import os
import ssl
import threading
from pathlib import Path

import boto3
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from containers import PLUGINS, SAVERS, list_column, save_zarr
from object_store import KEY_ID, SECRET, Fault, Proxy, error_body
from support import (
    assert_same,
    counters,
    load,
    load_as_stored,
    needs_plugin,
    package,
    random_matrix,
    refused,
    run,
)

needs_plugin("s3", "http", *PLUGINS)


@pytest.fixture(scope="module")
def x():
    return random_matrix(60_000, 100).astype(np.float32)


def npy_bytes(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def every(nth, applies, fault):
    """Spoils the first of the requests that `applies` to, and each `nth` after it. It spoils none twice."""
    counter, spoilt = itertools.count(), set()

    def meddle(request):
        which = (request.method, request.path, request.headers.get("range"))
        if applies(request) and which not in spoilt and next(counter) % nth == 0:
            spoilt.add(which)
            return fault

    return meddle


@pytest.mark.parametrize("name", SAVERS)
def test_a_pass_fetches_each_byte_once(name, x, bucket, proxy):
    SAVERS[name](name, x)
    url = bucket.upload(name, f"odd name+=%/{name}")
    size = sum(file.stat().st_size for file in [Path(name), *Path(name).rglob("*")] if file.is_file())
    run("bsp-submit gram --peers 3 --memory 32M -o g.npy -i", url)
    np.testing.assert_allclose(np.load("g.npy"), x.T.astype(float) @ x, atol=1e-2, rtol=1e-5)
    assert 0.95 * size <= proxy.bytes_read() <= 1.05 * size
    assert all("if-match" in request.headers for request in proxy.requests if request.is_range)


@pytest.mark.parametrize("name", ["x.npy", "x.rows", "list.parquet", "v2.zarr"])
def test_each_host_fetches_only_the_rows_of_its_peers(name, bucket, proxy):
    x = np.tile(random_matrix(30_000, 100), (4, 1)) + np.arange(120_000)[:, None]
    np.save("x.npy", x)
    run("bsp convert x.npy x.rows") if name == "x.rows" else SAVERS[name](name, x)
    counted = counters(f"bsp-submit gram --peers 4 -Dbsp.test.hosts=2 -o g.npy -i {bucket.upload(name)}")
    np.testing.assert_allclose(np.load("g.npy"), x.T @ x, rtol=1e-9)
    # The two hosts both need the chunk in the middle.
    assert 0.7 * x.nbytes < counted["bsp.bytes.fetched"] <= proxy.bytes_read() < 1.15 * x.nbytes


def test_a_part_of_a_file_costs_only_that_part(x, bucket, proxy):
    for name in ["columns.parquet", "x.safetensors", "x.npz"]:
        SAVERS[name](name, x)
        bucket.upload(name)
    assert_same(load_as_stored(f"{bucket.url}/columns.parquet:f7"), x[:, 7:8])
    assert_same(load_as_stored(f"{bucket.url}/x.safetensors:bias").ravel(), x[0])
    assert_same(load_as_stored(f"{bucket.url}/x.npz:labels"), x[:, :1])
    assert "60000 x 100" in run(f"bsp info --quick {bucket.url}/x.safetensors").stdout
    assert proxy.bytes_read() < x.nbytes / 6


def test_text_and_records_work_from_a_store(bucket, proxy):
    words = [f"w{number % 997}" for number in range(300_000)]
    Path("text.txt").write_bytes(b"title\r\n" + "\r\n".join(words).encode())
    run("bsp-submit wordcount -i text.txt -o local.txt --skip-lines 1")
    text = bucket.upload("text.txt")
    run(f"bsp-submit wordcount -i {text} -o {bucket.url}/out.txt --skip-lines {text}=1 --peers 3 -Dbsp.test.hosts=3")
    assert bucket.get("out.txt") == Path("local.txt").read_bytes()
    assert proxy.bytes_read() < 1.5 * Path("text.txt").stat().st_size
    run(f"bsp-submit wordcount -i {text} -Dbsp.output.dir={bucket.url}/job --skip-lines 1 -o {bucket.url}/out.rows")
    assert run(f"bsp cat {bucket.url}/out.rows").stdout == Path("local.txt").read_text()

    bucket.put("table.csv", b"a,b\n1,2\n3,4\n")
    bucket.put("edges.txt", b"1 2\n3 4\n")
    run(f"bsp-submit gram -i {bucket.url}/table.csv -o g.npy --peers 2 -Dbsp.test.hosts=2")
    assert np.load("g.npy").tolist() == [[10, 14], [14, 20]]
    run(f"bsp-submit wcc --edges {bucket.url}/edges.txt -Dbsp.output.dir={bucket.url}/job --peers 2")
    assert bucket.get(next(key for key in bucket.listing() if key.startswith("job/"))) == b"1 1\n2 1\n3 3\n4 3\n"


def test_a_prefix_of_over_a_thousand_parts(bucket, proxy):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bucket.put(f"many/day_{n}.npy", npy_bytes([[n, 1.0]])), range(1010)))
    bucket.put("many/", b"")
    bucket.put("many.other/day_0.npy", b"not a part")
    assert load(f"{bucket.url}/many").tolist() == [[n, 1] for n in range(1010)]
    assert sum("continuation-token" in request.path for request in proxy.requests) == 1


@pytest.mark.parametrize(
    "fault",
    [Fault(503, error_body("SlowDown")), Fault(500), Fault(502), Fault(cuts_body=True), Fault(loses_answer=True)],
    ids=["503", "500", "502", "cut", "lost"],
)
def test_passing_faults_change_nothing(fault, x, bucket, proxy):
    np.save("x.npy", x)
    url = bucket.upload("x.npy")
    # If the answer to the start of an upload is lost, only the next job to that key can abort it.
    proxy.meddle = every(2, lambda request: fault.status or not request.path.endswith("?uploads="), fault)
    run(f"bsp convert {url} {bucket.url}/y.npy --dtype auto")
    assert bucket.get("y.npy") == Path("x.npy").read_bytes()
    assert bucket.uploads("y.npy") == []


@pytest.mark.parametrize("body", [b"  \n" + error_body("InvalidPart"), b"   "], ids=["error", "nothing"])
def test_a_completion_that_fails_with_status_200_fails_the_job(body, bucket, proxy):
    bucket.put("c.npy", b"earlier")
    proxy.meddle = lambda request: Fault(200, body) if request.is_completion else None
    result = run(f"bsp-submit matmul --size 20 -o {bucket.url}/c.npy", status=None)
    assert result.returncode != 0
    assert "c.npy: cannot write" in result.stderr
    assert (bucket.get("c.npy"), bucket.uploads("c.npy")) == (b"earlier", [])
    proxy.meddle = every(9, lambda request: request.is_completion, Fault(200, b" " + error_body("InternalError")))
    run(f"bsp-submit matmul --size 20 -o {bucket.url}/c.npy")
    assert np.load(bucket.download("c.npy")).shape == (20, 20)


def test_an_object_that_changes_fails_the_job(x, bucket, proxy):
    bucket.put("x.npy", npy_bytes(x))
    once = threading.Lock()

    def replace_after_the_header(request):
        if request.is_range and not request.headers["range"].startswith("bytes=0-"):
            with once:
                if not Path("replaced").exists():
                    bucket.put("x.npy", npy_bytes(2 * x))
                    Path("replaced").touch()

    proxy.meddle = replace_after_the_header
    result = run(f"bsp-submit gram -i {bucket.url}/x.npy -o {bucket.url}/g.npy --peers 2", status=2)
    assert "x.npy: has changed while it was being read" in result.stderr
    assert (bucket.listing(), bucket.uploads("g.npy")) == (["x.npy"], [])


def test_refusals_name_their_cause(bucket, proxy, monkeypatch):
    SAVERS["v3.zarr"]("v3.zarr", random_matrix(20, 4))
    url = bucket.upload("v3.zarr")
    refused(f"bsp cat {bucket.url}/missing.npy", saying="there is no such object")
    refused("bsp cat s3://no-such-bucket/x.npy", saying="NoSuchBucket")
    refused("bsp generate s3://no-such-bucket/x.npy --size 2", saying="cannot write: NoSuchBucket")
    refused("bsp cat gs://bucket/x.npy", saying="not gs://")
    refused("bsp generate https://127.0.0.1/x.npy --size 2", saying="serves only as an input")
    refused(f"bsp cat {url}", saying="check the credentials", env={"AWS_SECRET_ACCESS_KEY": "wrong"})
    refused(f"bsp cat {url}", saying="no such profile", env={"AWS_PROFILE": "missing"})
    proxy.meddle = lambda request: Fault(403) if request.path.endswith("/c/1/0") else None
    refused(f"bsp convert {url} out.npy", saying="c/1/0: cannot read: access is denied")
    proxy.meddle = lambda request: None
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    refused(f"bsp cat {url}", saying="no credentials were found")
    allowed = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": f"arn:aws:s3:::{bucket.name}*"}
    bucket.client.put_bucket_policy(
        Bucket=bucket.name, Policy=json.dumps({"Version": "2012-10-17", "Statement": [allowed]})
    )
    assert_same(load(url), random_matrix(20, 4))


def test_profiles_and_certificates_are_the_standard_ones(minio, bucket, monkeypatch):
    bucket.put("x.npy", npy_bytes([[1.0]]))
    run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem",
        "-addext", "subjectAltName=IP:127.0.0.1")  # fmt: skip
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with contextlib.closing(Proxy(minio.address, tls)) as secure:
        Path("credentials").write_text(f"[work]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n")
        Path("config").write_text(f"[profile work]\nendpoint_url = {secure.endpoint}\nca_bundle = cert.pem\n")
        for name in ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "ENDPOINT_URL"]:
            monkeypatch.delenv(f"AWS_{name}")
        files = {"AWS_PROFILE": "work", "AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "credentials"}
        assert run(f"bsp cat {bucket.url}/x.npy", env=files).stdout == "1\n"
        assert secure.requests

        signed = minio.client.generate_presigned_url("get_object", {"Bucket": bucket.name, "Key": "x.npy"})
        unsigned = signed.replace(minio.endpoint, secure.endpoint)
        refused("bsp cat", unsigned, saying="certificate")
        refused("bsp cat", unsigned, saying="status 403", env={"CURL_CA_BUNDLE": "cert.pem"})


def test_only_the_named_array_of_a_group_is_listed(bucket, proxy):
    group = zarr.create_group("g.zarr")
    for name, number in [("a", 1.0), ("deep/b", 2.0)]:
        group.create_array(name, data=np.full((3, 2), number))
    assert_same(load(bucket.upload("g.zarr") + ":deep/b"), np.full((3, 2), 2.0))
    assert all("deep" in request.path for request in proxy.requests if "list-type" in request.path)


def test_one_object_serves_as_both_operands(bucket):
    save_zarr("x.zarr", x := random_matrix(40_000, 60).round(), chunks=(2000, 60), compressors=None)
    url = bucket.upload("x.zarr")
    run(f"bsp-submit matmul -a {url} -b {url} --transpose-a --peers 4 -o g.npy")
    assert_same(np.load("g.npy"), x.T @ x)


@pytest.mark.parametrize("url", ["s3a://KEY:hush/hush@bucket/x.npy", "ftp://me:hush@127.0.0.1/x.npy"])
def test_a_password_in_any_address_is_left_out(url):
    assert "hush" not in run("bsp cat", url, status=2).stderr


def test_a_signed_web_address_is_read_and_its_signature_is_kept_secret(minio, x, bucket, proxy):
    SAVERS["gzip.h5"]("gzip.h5", x)
    bucket.upload("gzip.h5")
    signer = boto3.client("s3", config=minio.client.meta.config)
    url = signer.generate_presigned_url("get_object", {"Bucket": bucket.name, "Key": "gzip.h5"})
    proxy.meddle = every(3, lambda request: True, Fault(cuts_body=True))
    assert_same(load_as_stored(f"{url}:x"), x)
    proxy.meddle = every(3, lambda request: True, Fault(503))
    result = run("bsp-submit gram -o g.npy --peers 2 --report r.json --checkpoint-dir work -i", url)
    failure = run("bsp-submit gram -o g.npy -i", f"{url}:other", status=2)
    shown = [
        result.stdout,
        result.stderr,
        failure.stderr,
        Path("r.json").read_text(),
        run("bsp job list --json").stdout,
    ]
    assert "gzip.h5" in result.stdout
    assert [text for text in shown if "Signature" in text or KEY_ID in text] == []


def test_a_web_server_must_send_ranges_of_one_version(x, bucket, proxy):
    allowed = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": "s3:GetObject",
        "Resource": f"arn:aws:s3:::{bucket.name}/*",
    }
    bucket.client.put_bucket_policy(
        Bucket=bucket.name, Policy=json.dumps({"Version": "2012-10-17", "Statement": [allowed]})
    )
    bucket.put("x.npy", npy_bytes(x[:2000]))
    url = f"{proxy.endpoint}/{bucket.name}/x.npy"
    proxy.meddle = lambda request: Fault(dropped_headers=["range"])
    refused("bsp convert", url, "out.npy", saying="does not send ranges")

    def replace_after_the_header(request):
        if not request.headers["range"].startswith("bytes=0-"):
            bucket.put("x.npy", npy_bytes(2 * x[:2000]))

    proxy.meddle = replace_after_the_header
    refused("bsp convert", url, "out.npy", saying="has changed")
    refused("bsp cat", f"{url}.missing", saying="no such object")


def test_python_takes_urls(bucket):
    bsp = package()
    x = random_matrix(30, 4)
    bsp.write(f"{bucket.url}/x.parquet", x)
    assert_same(bsp.read(Path(f"{bucket.url}/x.parquet")), x)
    result = bsp.matmul(f"{bucket.url}/x.parquet", x.T, f"{bucket.url}/c.zarr", peers=2)
    assert result == f"{bucket.url}/c.zarr"
    np.testing.assert_allclose(bsp.read(result), x @ x.T)


@pytest.mark.parametrize("name", ["x.npy", "list.parquet", "gzip.h5", "v2.zarr"])
def test_a_pass_needs_no_room_for_its_input(name, bucket):
    """The scratch directory is a file system of 60 MiB, and the matrix has 160."""
    namespace = "unshare --mount" if os.geteuid() == 0 else "unshare --mount --map-root-user"
    if run(namespace, "true", status=None).returncode != 0:
        pytest.skip("a small file system needs a mount namespace")
    x = np.tile(random_matrix(1000, 100).round(), (210, 1)) + np.arange(210_000)[:, None] % 977
    np.save("w.npy", w := random_matrix(100, 2))
    if name == "list.parquet":
        pq.write_table(pa.table({"v": list_column(x)}), name, row_group_size=5000)
    else:
        save_zarr(name, x, chunks=(5000, 100), zarr_format=2) if name == "v2.zarr" else SAVERS[name](name, x)
    Path("small").mkdir()
    url, flags = bucket.upload(name), "--peers 2 --threads 1 --memory 32M --scratch-dir small"
    script = f"""
        mount -t tmpfs -o size=60M none small
        bsp-submit gram -i {url} -o g.npy {flags}
        bsp-submit matmul -a {url} -b w.npy -o y.npy {flags}
        bsp-submit kmeans -i {url} -k 2 --iterations 2 -o centres.npy {flags}
        ! bsp-submit gram -i {url} -o g.npy {flags} --cache-size 1G
    """
    assert "see --scratch-dir" in run(namespace, "sh", "-ec", script).stderr
    assert_same(np.load("g.npy"), x.T @ x)
    np.testing.assert_allclose(np.load("y.npy"), x @ w, atol=1e-9)
    np.save("local.npy", x)
    run(f"bsp-submit kmeans -i local.npy -k 2 --iterations 2 -o expected.npy {flags}")
    assert_same(np.load("centres.npy"), np.load("expected.npy"))


def test_an_address_without_a_bucket_is_refused(bucket):
    refused("bsp cat s3://", saying="names no bucket")


def test_a_graph_is_read_stored_and_answered_in_a_store(bucket):
    pd.DataFrame({"src": ["a", "b", "x"], "dst": ["b", "c", "y"]}).to_parquet("g.parquet")
    edges = bucket.upload("g.parquet")
    run(f"bsp convert {edges} {bucket.url}/g.rows --graph")
    for number, graph in enumerate([edges, f"{bucket.url}/g.rows"]):
        run(f"bsp-submit wcc --edges {graph} -o {bucket.url}/{number}.csv --peers 3 -Dbsp.test.hosts=3")
        assert bucket.get(f"{number}.csv") == b"vertex,component\na,a\nb,a\nc,a\nx,x\ny,x\n"
