"""The commands `bsp` and `bsp-submit` as a wheel installs them, and `bsp-submit SCRIPT.py` for every installation."""

import os
import signal
import sys
import types
from pathlib import Path
from typing import NoReturn


def _become(program: str) -> NoReturn:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = Path(__file__).parent / "_tree/bin" / program
    os.execve(path, [str(path), *sys.argv[1:]], {**os.environ, "BSP_PYTHON": sys.executable})


def tool() -> NoReturn:
    _become("bsp")


def submit() -> NoReturn:
    _become("bsp-submit")


def _refuse(cause: str, status: int = 2) -> NoReturn:
    print(f"bsp: error: {cause}", file=sys.stderr)
    sys.exit(status)


def _require_job_flags(flags: list[str]) -> None:
    """Has the master parse the flags before the script does any work. It ends there for --help and --version."""
    from bsp import _job, _native, _run

    result = (job := _native.start(str(_job.TREE / "libexec" / _run.MASTER), [*flags, "--version"], {}, {}, b"")).wait()
    if result.failure is not None:
        _refuse(f"{result.failure[0].removesuffix('; see --help').rstrip('?')}; the script's own arguments go after --")
    if {"-h", "--help", "--version"} & set(flags):
        sys.stdout.buffer.write(job.out(0))
        sys.exit(0)


def _execute(script: Path) -> types.ModuleType:
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = str(script)
    sys.path.insert(0, str(script.resolve().parent))
    exec(compile(script.read_bytes(), script.absolute(), "exec", dont_inherit=True), vars(module))
    return module


def _run_main(script: types.ModuleType) -> None:
    import inspect

    import bsp

    main = getattr(script, "main", None)
    if not callable(main) or [*inspect.signature(main).parameters][:1] != ["peer"]:
        if "multiprocessing" in sys.modules:
            return  # Its jobs may have run in other processes.
        _refuse(f"{script.__file__} has started no job, and has no function main(peer)")
    for index, result in enumerate(bsp.run(main, config={"bsp.job.name": Path(str(script.__file__)).stem})):
        if result is not None:
            print(f"[peer {index}] {result}")


def submit_script() -> None:
    """Runs the script that sys.argv names, and gives its jobs the flags that follow it."""
    import argparse

    from bsp import InputError, JobError, _job

    script, *words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    _require_job_flags(words[:end])
    parser = argparse.ArgumentParser(allow_abbrev=False, add_help=False, argument_default=argparse.SUPPRESS)
    for flag in ["--checkpoint-dir", "--backend", "--device"]:
        parser.add_argument(flag)
    own, _job.submitted_flags[:] = parser.parse_known_args(words[:end])
    _job.submitted_keywords.update(vars(own))
    sys.argv[:] = [script, *words[end + 1 :]]
    try:
        module = _execute(Path(script))
        if _job.jobs_started == 0:
            _run_main(module)
    except JobError as error:
        print(error.traceback or "", end="", file=sys.stderr)
        _refuse(error.message, 1)
    except InputError as error:
        _refuse(str(error))
    except KeyboardInterrupt:
        _refuse("stopped by SIGINT", 128 + signal.SIGINT)
