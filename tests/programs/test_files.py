import io
import struct
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, load, random_matrix, refused, run
from xxhash import xxh3_64_intdigest as checksum


def decode_rows(data, version=1):
    """A second reader, written from docs/rows-format.md. Returns the header's fields and the blocks."""
    magic, found_version, layout, rows, cols, header_bytes = struct.unpack_from("<8sIIQQI", data)
    index_offset, blocks, records, header_sum, footer_sum, end = struct.unpack("<5Q8s", data[-48:])
    assert (magic, found_version, end) == (b"\x89ROWS\r\n\x1a", version, b"ROWS-END")
    assert checksum(data[:header_bytes]) == header_sum
    assert checksum(data[index_offset:-16]) == footer_sum
    index = list(struct.iter_unpack("<4Q", data[index_offset:-48]))
    assert len(index) == blocks
    assert all(checksum(data[offset : offset + size]) == expected for offset, size, _, expected in index)
    return (layout, rows, cols, records), [data[offset : offset + size] for offset, size, _, _ in index]


def test_rows_files_follow_their_specification():
    matrix = random_matrix(500, 301)
    np.save("m.npy", matrix)
    run("bsp convert m.npy m.rows")
    assert decode_rows(Path("m.rows").read_bytes()) == (
        (1, 500, 301, 500),
        [matrix.tobytes()[: 1 << 20], matrix.tobytes()[1 << 20 :]],
    )
    header, (block,) = decode_rows((ROOT / "tests/fixtures/records-v1.rows").read_bytes())
    assert header == (2, 0, 0, 4)
    assert block.startswith(struct.pack("<Q8sq", 3 | 8 << 24, b"\x02be", 2))


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f2", "g", "i1", ">i2", "<i4", "<i8", "u1", ">u8", "?"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_of_any_real_type_and_order(dtype, order):
    matrix = (np.abs(random_matrix(70, 131)) * 20).astype(dtype, order=order)
    np.save("m.npy", matrix)
    assert np.array_equal(load("m.npy"), matrix.astype(float))


def test_every_half_precision_number():
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    np.save("m.npy", halves)
    assert np.array_equal(load("m.npy")[:, 0], halves, equal_nan=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_is_written_as_numpy_writes_it(version):
    matrix = np.array([[0.1, -0.0, np.inf], [np.nan, 5e-324, 1e308]])
    with Path("misnamed.dat").open("wb") as file:
        np.lib.format.write_array(file, matrix, version)
    run("bsp convert misnamed.dat m.rows")
    run("bsp convert m.rows m.npy")
    np.save("expected.npy", matrix)
    assert Path("m.npy").read_bytes() == Path("expected.npy").read_bytes()
    assert run("bsp cat m.rows").stdout == "0.1 -0 inf\nnan 5e-324 1e+308\n"


def npy_bytes(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (npy_bytes(np.ones((2, 2)))[:-1], "is cut short"),
        (npy_bytes(np.ones((2, 2)))[:40], "is cut short inside its .npy header"),
        (npy_bytes(np.ones((2, 2))) * 2, "holds more than one array"),
        (npy_bytes(np.ones((2, 2), complex)), "holds complex numbers"),
        (npy_bytes(np.ones((2, 2), object)), "holds pickled Python objects"),
        (npy_bytes(np.ones(2, "f8,i4")), "holds a structured array"),
        (npy_bytes(np.ones((2, 2, 2))), "holds an array of 3 dimensions"),
        (npy_bytes(np.ones((2, 2))).replace(b"shape", b"shope"), "has a corrupt .npy header"),
        (npy_bytes(np.ones((0, 0))).replace(b"(0, 0), }" + b" " * 17, b"(4294967296, 536870912), }"), "4294967296 x"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_npy_is_refused(data, cause):
    Path("bad.npy").write_bytes(data)
    for command in ["bsp convert bad.npy out.rows", "bsp info bad.npy", "bsp cat bad.npy"]:
        refused(command, saying=f"bad.npy: {cause}")


def test_info_describes_a_file_and_checks_it():
    run("bsp generate m.rows --rows 3 --cols 5")
    assert {"shape       3 x 5", "checksums   all match"} <= set(run("bsp info m.rows").stdout.splitlines())
    data = bytearray(Path("m.rows").read_bytes())
    data[4100] ^= 1
    Path("m.rows").write_bytes(data)
    refused("bsp info m.rows", saying="block 0")
    refused("bsp convert m.rows m.npy", saying="block 0")
    assert "checksums   not read" in run("bsp info --quick m.rows").stdout


def test_cat_prints_records():
    assert run("bsp cat -n 2", ROOT / "tests/fixtures/records-v1.rows").stdout == "be\t2\nnot\t1\n"


def test_generate_follows_java():
    run("bsp generate m.npy --rows 1 --cols 2")
    # The first two results of new java.util.Random(42).nextDouble().
    assert np.load("m.npy").tolist() == [[2 * 0.7275636800328681 - 1, 2 * 0.6832234717598454 - 1]]
    run("bsp generate tall.npy --rows 300000 --cols 1 --values digits --seed 1337")
    run("bsp generate wide.npy --rows 2 --cols 150000 --values digits --seed 1337")
    assert np.load("tall.npy")[:4, 0].tolist() == [2, 1, 6, 5]
    assert np.array_equal(np.load("tall.npy").ravel(), np.load("wide.npy").ravel())
