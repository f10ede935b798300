"""Runs a job in processes of its own, follows it, and turns its end into a result or an exception."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bsp import _display, _native
from bsp._errors import InputError, JobError, warn
from bsp._loans import Loans
from bsp._options import flags_for

PACKAGE = Path(__file__).parent
TREE = PACKAGE / "_tree"

_BAD_INPUT = 2
_PAUSE_MILLISECONDS = 50
_WARNING = re.compile(r"bsp: warning: (.*)\n")
# The peers of a shipped job warn too. Those of an app print what they like.
_WARNING_OF_PEER = re.compile(r"\[peer \d+\] (.*?: |)warning: (.*)\n")

submitted_flags: list[str] = []
"""What `bsp-submit SCRIPT` adds to every job of the script, where it overrules the keywords."""
submitted_keywords: dict[str, str] = {}
"""Those of its flags that cannot go to every job as they are."""
jobs_started = 0

_USES_DEVICE = re.compile("matmul|knn|kmeans|gram|pca|cg|python")


def keeps_work(keywords: Mapping[str, Any]) -> bool:
    return bool(keywords.get("checkpoint_dir") or submitted_keywords.get("checkpoint_dir"))


def _submitted_for(app: str) -> dict[str, str]:
    """Each job after the first has a folder of its own, so that a rerun of the script finds the work of each."""
    keywords = dict(submitted_keywords)
    if "checkpoint_dir" in keywords and jobs_started > 0:
        keywords["checkpoint_dir"] += f"/job-{jobs_started + 1}"
    return (
        keywords
        if _USES_DEVICE.search(app)
        else {name: keywords[name] for name in keywords.keys() - {"backend", "device"}}
    )


class _Lines:
    """The whole lines of one of a job's streams that have not been taken yet."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._taken = 0

    def take(self) -> Iterator[str]:
        text = self._read(self._taken)
        text = text[: text.rfind(b"\n") + 1]
        self._taken += len(text)
        return (line.decode(errors="backslashreplace") + "\n" for line in text.split(b"\n")[:-1])


def _follow(job: _native.JobHandle, is_app: bool, quiet: bool | None) -> None:
    """Passes on what the job prints, through sys.stdout and sys.stderr so that a notebook shows it."""
    bar = _display.ProgressBar(not quiet)
    out, err = _Lines(job.out), _Lines(job.err)
    try:
        has_ended = False
        while not has_ended:
            has_ended = job.wait_for(_PAUSE_MILLISECONDS)
            if (is_app or quiet is False) and (text := "".join(out.take())):
                bar.make_way()
                print(text, end="", flush=True)
            for line in err.take():
                bar.make_way()
                if found := _WARNING.fullmatch(line) or (not is_app and _WARNING_OF_PEER.fullmatch(line)):
                    warn("".join(found.groups()))
                elif not line.startswith("bsp: error: "):
                    print(line, end="", file=sys.stderr, flush=True)
            if not has_ended:
                bar.show(*job.progress())
    finally:
        bar.remove()


def _page_for_notebook(options: dict[str, Any], cleanup: ExitStack) -> Path | None:
    """Returns the path of the report if a notebook should show it. For `report=True` it chooses that path."""
    report = options.get("report")
    if report is False:
        del options["report"]
    elif report is True:
        if not _display.is_notebook():
            raise InputError('outside a notebook, `report` needs a path, such as "report.html"')
        import tempfile

        options["report"] = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "report.html"
    path = Path(options.get("report") or "").expanduser()
    return path if path.suffix.lower() == ".html" and _display.is_notebook() else None


def _version_of(page: Path | None) -> int | None:
    return page.stat().st_ino if page is not None and page.exists() else None


def run_job(
    app: str, keywords: Mapping[str, Any], loans: Loans, words: Sequence[str] = (), plan: bytes = b""
) -> _native.JobResult:
    """Runs a shipped app, or with a `plan` the master of a Python app. Whatever interrupts it also ends the job."""
    global jobs_started
    options = {**keywords, **_submitted_for(app)}
    quiet = options.get("quiet")
    if not plan and quiet is None:
        options["quiet"] = True
    page = _page_for_notebook(options, loans)
    earlier_page = _version_of(page)
    arguments = [*flags_for(options), *words, *submitted_flags]
    job = None
    try:
        jobs_started += 1
        job = _native.start(str(TREE / "libexec" / app), arguments, loans.matrices, loans.outputs, plan)
        _follow(job, bool(plan), True if "--quiet" in submitted_flags else quiet)
    except BaseException:
        if job is not None:
            job.cancel()
            job.wait()
        raise
    result = job.wait()
    if page is not None and _version_of(page) != earlier_page:
        _display.show_report(page)
    if result.failure is None:
        return result
    message, peer, superstep, traceback = result.failure
    if result.status == _BAD_INPUT:
        raise InputError(re.sub(r"^--(neighbours|clusters|count):", "k:", message))
    if plan and "SIGSEGV" in message:
        message += "; if a library writes to an array that is read-only, give it a copy"
    raise JobError(message, peer, superstep, traceback or None)
