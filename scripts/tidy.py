"""Runs clang-tidy on every file of a finished Ninja build, but for those that passed before and have not changed."""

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


def stamp_for(entry: dict[str, str], inputs: list[Path], version: str) -> Path:
    """Names everything that the verdict depends on, but for the place of the checkout."""
    settings = [folder / ".clang-tidy" for folder in Path(entry["file"]).parents if folder.is_relative_to(ROOT)]
    parts = [version, entry["command"].replace(str(ROOT), "")]
    parts += [digest(path) for path in settings + inputs if path.exists()]
    return CACHE / hashlib.sha256("\n".join(parts).encode()).hexdigest()


def sources_of(entry: dict[str, str]) -> list[str]:
    """The file that a command compiles, or the files of a batch. clang-tidy must see each of those by itself."""
    if "/Unity/" not in entry["file"]:
        return [entry["file"]]
    return re.findall(r'#include "(.+)"', Path(entry["file"]).read_text())


def database_for_clang(build: Path, entries: list[dict[str, str]]) -> Path:
    """Writes the commands without GCC's offloading flags, which clang refuses, and returns their folder."""
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(re.sub(r" -foffload\S*", "", json.dumps(entries)))
    return folder


def check(database: Path, source: str, stamp: Path) -> bool:
    # The compiler's warnings are GCC's to give.
    command = [TIDY, "--quiet", "-p", str(database), "--extra-arg=-w", source]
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
    stamps, entries = {}, []
    for batch in json.loads((build / "compile_commands.json").read_text()):
        for source in sources_of(batch):
            if source.endswith(".cpp") and source not in stamps:
                entry = batch | {
                    "file": source,
                    "command": batch["command"].replace(f"-c {batch['file']}", f"-c {source}"),
                }
                read = inputs[batch["command"].split(" -o ")[1].split()[0]]
                stamps[source] = stamp_for(
                    entry, [Path(source), *(path for path in read if path.suffix not in {".cpp", ".cxx"})], version
                )
                entries.append(entry)

    due = {source: stamp for source, stamp in stamps.items() if not stamp.exists()}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(
            pool.map(functools.partial(check, database_for_clang(build, entries)), due.keys(), due.values())
        )
    print(f"clang-tidy: {len(stamps)} files, {len(due)} checked afresh, {verdicts.count(False)} with findings")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
