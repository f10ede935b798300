"""A MinIO server on loopback, and a proxy in front of it that records requests and can spoil them."""

import contextlib
import http.client
import http.server
import os
import secrets
import socket
import subprocess
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import boto3
import botocore.config

KEY_ID = "bsp-test-key"
# A message that quotes it is easy to find.
SECRET = "bsp-test-secret-" + secrets.token_hex(8)


def environment_for(endpoint):
    """All that a client needs. It leaves it no file, no proxy and no metadata service to turn to."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "*",
        "no_proxy": "*",
    }


def is_foreign_variable(name):
    return name.startswith("AWS_") or name.lower().endswith("_proxy")


class Minio:
    def __init__(self, folder, address="127.0.0.1"):
        with socket.create_server((address, 0)) as free:
            self.address = free.getsockname()
        self.endpoint = "http://{}:{}".format(*self.address)
        settings = {"ROOT_USER": KEY_ID, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
        environment = {f"MINIO_{name}": value for name, value in settings.items()}
        with (Path(folder) / "log").open("w") as log:
            self._process = subprocess.Popen(
                ["minio", "server", "--quiet", "--address", "{}:{}".format(*self.address), f"{folder}/data"],
                env=environment | {"PATH": os.environ["PATH"], "HOME": str(folder)},
                stdout=log,
                stderr=log,
            )
        while not self._is_ready():
            assert self._process.poll() is None, (Path(folder) / "log").read_text()
            time.sleep(0.05)
        self.client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            region_name="us-east-1",
            config=botocore.config.Config(proxies={}, signature_version="s3v4", max_pool_connections=16),
        )

    def _is_ready(self):
        with contextlib.suppress(OSError), contextlib.closing(http.client.HTTPConnection(*self.address)) as server:
            server.request("GET", "/minio/health/cluster")
            return server.getresponse().status == 200

    def close(self):
        self._process.kill()
        self._process.wait()


class Bucket:
    """A new bucket, as boto3 sees it."""

    def __init__(self, minio):
        self.client, self.name = minio.client, "b" + secrets.token_hex(6)
        self.client.create_bucket(Bucket=self.name)
        self.url = f"s3://{self.name}"

    def upload(self, path, key=None):
        """Takes a file or a directory, and returns its URL."""
        path, key = Path(path), key or Path(path).name
        for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
            self.put(str(key / file.relative_to(path)), file.read_bytes())
        return f"{self.url}/{key}"

    def put(self, key, contents):
        self.client.put_object(Bucket=self.name, Key=key, Body=contents)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def download(self, key):
        """Saves an object, or all below a prefix, under the same name here, and returns that."""
        for found in self.listing():
            if found == key or found.startswith(f"{key}/"):
                Path(found).parent.mkdir(parents=True, exist_ok=True)
                Path(found).write_bytes(self.get(found))
        return key

    def listing(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def uploads(self, *keys):
        """MinIO lists unfinished uploads only by their exact keys."""
        listed = (self.client.list_multipart_uploads(Bucket=self.name, Prefix=key) for key in keys)
        return [upload["Key"] for answer in listed for upload in answer.get("Uploads", [])]


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    client: str
    bytes_sent: int = 0
    bytes_received: int = 0

    @property
    def is_range(self):
        return self.method == "GET" and "range" in self.headers

    @property
    def is_part(self):
        return self.method == "PUT" and "partNumber=" in self.path and "x-amz-copy-source" not in self.headers

    @property
    def is_completion(self):
        return self.method == "POST" and "uploadId=" in self.path


@dataclass
class Fault:
    """An answer with a `status` is the proxy's own. Otherwise the server's is passed on, perhaps spoilt."""

    status: int | None = None
    body: bytes = b""
    cuts_body: bool = False
    loses_answer: bool = False
    dropped_headers: list = field(default_factory=list)


def error_body(code):
    return f"<?xml version='1.0'?>\n<Error><Code>{code}</Code><Message>from the proxy</Message></Error>".encode()


class Proxy(http.server.ThreadingHTTPServer):
    """`meddle` sees each request first. It may block, and returns a Fault or None."""

    request_queue_size = 128

    def __init__(self, upstream, tls=None):
        super().__init__((upstream[0], 0), Relay)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.upstream, self.requests, self.meddle = upstream, [], lambda request: None
        self.endpoint = "{}://{}:{}".format("https" if tls else "http", *self.server_address)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients that a test kills break their connections."""

    def bytes_read(self, client=None):
        return sum(one.bytes_received for one in self.requests if one.is_range and client in (None, one.client))

    def close(self):
        self.shutdown()
        self.server_close()


class Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.client_address[0], len(body))
        self.server.requests.append(request)
        fault = self.server.meddle(request) or Fault()
        if fault.status:
            return self.answer(fault.status, [("Content-Length", len(fault.body))], fault.body)
        with contextlib.closing(http.client.HTTPConnection(*self.server.upstream)) as server:
            passed = {name: value for name, value in headers.items() if name not in fault.dropped_headers}
            server.request(self.command, self.path, body or None, passed)
            response = server.getresponse()
            contents = response.read()
        kept = [pair for pair in response.getheaders() if pair[0].lower() not in ("transfer-encoding", "connection")]
        if response.getheader("Content-Length") is None:
            kept.append(("Content-Length", len(contents)))
        request.bytes_received = len(contents)
        self.close_connection = fault.cuts_body or fault.loses_answer
        if not fault.loses_answer:
            self.answer(response.status, kept, contents[: len(contents) // 2] if fault.cuts_body else contents)

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay
