import os
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, load, random_matrix, refused, run

HAMA = "org.apache.hama.commons.io.VectorWritable"
SYNC = bytes(range(16))
CODECS = ["zlib", "gzip", "bzip2", "snappy", "lz4", "zstd"]


def short_text(text):
    return bytes([len(text)]) + text.encode()


def sequence_file(records, key="IntWritable", value=HAMA, codec=None):
    """A second writer, for plain and record-compressed files."""
    flags = b"\1\0" + short_text(f"org.apache.hadoop.io.compress.{codec}") if codec else b"\0\0"
    header = b"SEQ\6" + short_text(f"org.apache.hadoop.io.{key}") + short_text(value) + flags + bytes(4) + SYNC
    return header + b"".join(struct.pack(">ii", len(k) + len(v), len(k)) + k + v for k, v in records)


def row(key, *values):
    return struct.pack(">i", key), struct.pack(f">i{len(values)}dB", len(values), *values, 0)


def write_parts(*parts, success=True):
    shutil.rmtree("job", ignore_errors=True)
    Path("job/logs").mkdir(parents=True)
    Path("job/stderr.txt").write_text("a log")
    if success:
        Path("job/_SUCCESS").touch()
    for number, rows in parts:
        Path(f"job/part-r-{number:05}").write_bytes(sequence_file(rows))


def test_a_job_directory_is_one_matrix():
    write_parts((0, [row(2, 5, 6), row(0, 1, 2)]), (1, []), (2, [row(1, 3, 4)]))
    result = run("bsp cat job")
    assert result.stdout == "1 2\n3 4\n5 6\n"
    assert "only its part-* files are read" in result.stderr
    write_parts((0, [row(0, 1)]), success=False)
    assert "has no _SUCCESS" in run("bsp cat job").stderr
    write_parts((0, [row(0, 1)]), (2, [row(1, 1)]), success=False)
    refused("bsp cat job", saying="part 1 is missing")


def test_text_parts_are_stacked():
    Path("job").mkdir()
    for number, text in enumerate(["x,y\n1.5,2\n", "", "x,y\n3.5,4\n"]):
        Path(f"job/part-0000{number}-c000.csv").write_text(text)
    assert load("job").tolist() == [[1.5, 2], [3.5, 4]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (sequence_file([row(0, 1), row(0, 2)]), "in the record at byte 126: key 0 comes twice"),
        (sequence_file([row(1, 1), row(2, 2)]), "key 0 is missing"),
        (sequence_file([row(0, 1), row(1, 2, 3)]), "row 1 has 2 values"),
        (sequence_file([row(0, 1)])[:-1], "at byte 101: it is cut short"),
        (sequence_file([(bytes(4), struct.pack(">i", 2**31 - 1))]), "cut short"),
        (sequence_file([], value="com.example.Mystery"), "unknown value class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_sequence_file_is_refused(data, cause):
    Path("bad.seq").write_bytes(data)
    refused("bsp convert bad.seq out.npy", saying=cause)


def test_a_value_that_inflates_without_end_is_refused_in_little_memory():
    Path("bomb.seq").write_bytes(sequence_file([(bytes(4), zlib.compress(bytes(1 << 24)) * 500)], codec="DefaultCodec"))
    refused("prlimit --data=100000000 bsp info bomb.seq", saying="inflates past the 268435456 bytes")


def test_checksums_beside_a_file_are_checked_and_replaced_with_it():
    data = sequence_file([row(0, 1)])
    Path("m.seq").write_bytes(data)
    Path(".m.seq.crc").write_bytes(b"crc\0" + struct.pack(">iI", 512, zlib.crc32(data)))
    assert load("m.seq").tolist() == [[1]]
    Path("m.seq").write_bytes(sequence_file([row(0, 2)]))
    refused("bsp cat m.seq", saying=".m.seq.crc")
    run("bsp generate m.seq --size 2")
    assert not Path(".m.seq.crc").exists()


def test_apps_read_and_write_records():
    lines = [(struct.pack(">q", 0), short_text(line)) for line in ["to be or", "not to be"]]
    Path("in.seq").write_bytes(sequence_file(lines, key="LongWritable", value="org.apache.hadoop.io.Text"))
    run("bsp-submit wordcount -i in.seq -o counts.seq --peers 3 --seq-codec zstd")
    assert run("bsp cat counts.seq").stdout == "be\t2\nnot\t1\nor\t1\nto\t2\n"
    pairs = [(struct.pack(">i", key), short_text(text)) for key, text in [(7, "b"), (-1, "a")]]
    Path("in.seq").write_bytes(sequence_file(pairs, value="org.apache.hadoop.io.Text"))
    run("bsp-submit sort -i in.seq -o sorted.txt --keys integer --peers 2")
    assert Path("sorted.txt").read_text() == "-1\ta\n7\tb\n"
    refused("bsp-submit sort -i counts.seq -o out.txt", saying="holds records of string and i64")


@pytest.mark.parametrize("flags", ["", "--memory 16M", "--read-mode read --lock-memory", "--read-mode direct"])
def test_matmul_across_formats_and_read_modes(flags):
    a, b = random_matrix(900, 700), random_matrix(700, 1100, seed=1)
    np.save("a.npy", a)
    np.save("b.npy", b)
    run("bsp convert a.npy at.seq --transpose --seq-class mahout --seq-codec lz4")
    run("bsp convert b.npy bt.rows --transpose")
    result = run(
        f"bsp-submit matmul -a at.seq -b bt.rows --transpose-a --transpose-b -o c.mtx --peers 2 {flags}", status=None
    )
    for lacking in ["has no O_DIRECT", "a process may lock"]:
        if lacking in result.stderr:
            pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    np.testing.assert_allclose(load("c.mtx"), a @ b, atol=1e-11)


def test_limits_on_memory_are_explained():
    run("bsp generate m.npy --size 1500")
    refused("bsp info m.npy --read-mode read --memory 16M", saying="needs 18000128 bytes of memory")
    unprivileged = "setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock " if os.geteuid() == 0 else ""
    refused(f"{unprivileged}prlimit --memlock=65536 bsp info m.npy --lock-memory", saying="may lock 65536 in all")


def test_bench_io_has_a_line_for_each_way():
    run("bsp generate m.npy --size 100")
    lines = [line.split() for line in run("bsp bench io m.npy").stdout.splitlines()[1:]]
    assert len({tuple(line[:3]) for line in lines}) == 12
    assert float(lines[0][-1]) > 0


@pytest.fixture
def pyspark():
    if not shutil.which("java"):
        pytest.skip("there is no Java")
    return pytest.importorskip("pyspark")


@pytest.mark.full
def test_hadoop_reads_a_matrix(pyspark):
    matrix = random_matrix(300, 500)
    np.save("m.npy", matrix)
    # Hadoop reads Zstandard only through a native library that PySpark does not bring.
    ways = [("none", "block"), *((codec, unit) for codec in CODECS[:-1] for unit in ["block", "record"])]
    for codec, unit in ways:
        run(f"bsp convert m.npy {codec}-{unit}.seq --seq-codec {codec} --seq-unit {unit}")
    jars = Path(pyspark.__file__).parent / "jars/*"
    dump = run("java -cp", jars, ROOT / "tests/hadoop/PrintRows.java", *Path().glob("*.seq")).stdout
    assert np.array_equal(np.loadtxt(dump.splitlines()), np.tile(np.c_[np.arange(300), matrix], (len(ways), 1)))


@pytest.mark.full
def test_spark_reads_a_word_count(pyspark):
    run("bsp-submit wordcount --peers 2 --seq-codec snappy -o counts.seq -i", ROOT / "docs/api.md")
    run("bsp-submit wordcount --peers 2 -o counts.txt -i", ROOT / "docs/api.md")
    settings = pyspark.SparkConf().setAll([("spark.ui.enabled", "false"), ("spark.driver.host", "127.0.0.1")])
    with pyspark.SparkContext("local[1]", conf=settings) as spark:
        counts = spark.sequenceFile(str(Path("counts.seq").resolve())).collect()
    assert "".join(f"{word}\t{count}\n" for word, count in counts) == Path("counts.txt").read_text()
