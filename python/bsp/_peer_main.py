"""The script that every peer of a Python app runs. The interpreter leaves this folder off sys.path."""

import faulthandler
import os
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bsp._native import Session

PACKAGE = os.path.dirname(__file__)  # noqa: PTH120 - importing pathlib would delay every job


def large_buffers(session: "Session", count: int) -> Iterator[Any]:
    for number in range(count):
        yield session.matrix(f"<<argument {number}>>", False)[0]


def call(session: "Session", pickled: bytes) -> None:
    """The pickle is as bsp._call makes it."""
    from bsp._peer import Peer

    sys.path[:], sys.argv[:], inputs, outputs, buffer_count, code = pickle.loads(pickled)
    # With the script's classes under their own names, plain pickle can send their instances, and the caller gets
    # instances of its own classes back.
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    (function, arguments), (definitions, sources) = pickle.loads(code, buffers=large_buffers(session, buffer_count))
    vars(script).update(definitions)
    if sources:
        import linecache

        linecache.cache.update(sources)
    try:
        result = function(Peer(session, inputs, outputs), *arguments)
    except SystemExit as ending:
        if ending.code not in (None, 0):
            raise
        result = None
    if isinstance(result, types.GeneratorType | types.CoroutineType):
        result.close()
        raise TypeError("the function has `yield` or `async`, so calling it did not run it")
    session.report("", result)


def describe(error: BaseException) -> tuple[str, str, str]:
    """Returns one line about the error, the texts of its causes and its own, and its traceback without bsp's frames."""
    import traceback

    found = traceback.TracebackException.from_exception(error)
    found.stack[:] = [frame for frame in found.stack if not frame.filename.startswith(PACKAGE + os.sep)]
    summary = f"{type(error).__name__}: {found}".removesuffix(": ").splitlines()[0]
    texts: list[str] = []
    cause = found
    while cause and len(texts) < 32:
        texts.append(str(cause))
        cause = cause.__cause__ or cause.__context__  # type: ignore[assignment]
    return summary, "\n".join(reversed(texts)), "".join(found.format())


def run(session: "Session", pickled: bytes) -> tuple[str, str, str] | None:
    try:
        call(session, pickled)
    except BaseException as error:
        return describe(error)
    return None


def main() -> None:
    faulthandler.enable()  # A crash in an extension then shows the Python line.
    sys.path.insert(0, os.path.dirname(PACKAGE))  # noqa: PTH120
    from bsp._native import serve

    # This module's functions need its globals after it has left sys.modules.
    _own_module = sys.modules[__name__]
    serve(run)


if __name__ == "__main__":
    main()
