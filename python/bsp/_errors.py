import sys
import warnings


class InputError(ValueError):
    """A file, an array or a keyword cannot be used. The text names it and gives the cause."""

    __module__ = "bsp"


class JobError(RuntimeError):
    """A job has failed, and has written no result.

    `peer` is the index of the peer at fault and `superstep` is the one that it was in. `traceback` is that peer's
    Python traceback, as text. Each is None if the failure has none.
    """

    __module__ = "bsp"

    def __init__(
        self, message: str, peer: int | None = None, superstep: int | None = None, traceback: str | None = None
    ) -> None:
        super().__init__(message, peer, superstep, traceback)
        self.message = message
        self.peer = peer
        self.superstep = superstep
        self.traceback = traceback

    def __str__(self) -> str:
        return f"{self.message}\n\n{self.traceback.rstrip()}" if self.traceback else self.message


class JobWarning(UserWarning):
    """A job has a result, but there is something that you should know about it."""

    __module__ = "bsp"


def warn(text: str) -> None:
    """Gives a JobWarning, and blames the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == "bsp":
        frame, level = frame.f_back, level + 1
    warnings.warn(text, JobWarning, stacklevel=level)
