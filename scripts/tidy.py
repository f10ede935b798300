"""Runs clang-tidy on every translation unit of a finished Ninja build, unless it passed before and has not changed.

Sources that the build compiles as a batch are checked as one, since most of the time goes into their shared headers.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "bsp" / "tidy"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    """The source and headers that the compiler read for each object file."""
    inputs = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        title, *paths = record.splitlines()
        inputs[title.split(": #deps")[0]] = [build / path.strip() for path in paths]
    return inputs


def settings_for(entry: dict[str, str]) -> list[Path]:
    """The .clang-tidy files above a source, or above the sources of a batch. The nearest comes first."""
    source = Path(entry["file"])
    if source.parent.name == "Unity":
        source = Path(os.path.commonpath(re.findall(r'#include "(.+)"', source.read_text())))
    folders = [folder for folder in [source, *source.parents] if folder.is_relative_to(ROOT)]
    return [folder / ".clang-tidy" for folder in folders if (folder / ".clang-tidy").exists()]


def stamp_for(entry: dict[str, str], inputs: list[Path], version: str) -> Path:
    """Names everything that the verdict depends on."""
    parts = [version, entry["command"].replace(str(ROOT), "")]
    parts += [digest(path) for path in settings_for(entry) + inputs if path.exists()]
    return CACHE / hashlib.sha256("\n".join(parts).encode()).hexdigest()


def database_for_clang(build: Path, entries: list[dict[str, str]]) -> Path:
    """Writes the commands without GCC's offloading flags, which clang refuses, and returns their folder."""
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(re.sub(r" -foffload\S*", "", json.dumps(entries)))
    return folder


def check(database: Path, entry: dict[str, str], stamp: Path) -> bool:
    # The compiler's warnings are GCC's to give.
    command = [TIDY, "--quiet", "-p", str(database), "--extra-arg=-w", f"--config-file={settings_for(entry)[0]}"]
    command.append(entry["file"])
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build = parser.parse_args().build.resolve()

    CACHE.mkdir(parents=True, exist_ok=True)
    version = output_of(TIDY, "--version").splitlines()[0]
    inputs = inputs_by_object(build)
    compiled = json.loads((build / "compile_commands.json").read_text())
    # A file that two targets compile is checked once.
    entries = list({entry["file"]: entry for entry in compiled if entry["file"].endswith((".cpp", ".cxx"))}.values())
    stamps = [stamp_for(entry, inputs[entry["command"].split(" -o ")[1].split()[0]], version) for entry in entries]
    due = [(entry, stamp) for entry, stamp in zip(entries, stamps, strict=True) if not stamp.exists()]
    database = database_for_clang(build, entries)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: check(database, *unit), due))
    print(f"clang-tidy: {len(entries)} units, {len(due)} checked afresh, {verdicts.count(False)} with findings")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
