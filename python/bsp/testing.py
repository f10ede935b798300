"""Runs an app on real peers from a test, and kills one of them to prove that the app recovers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import bsp

__all__ = ["Kill", "run"]

T = TypeVar("T")


@dataclass(frozen=True)
class Kill:
    """Kills one peer once, at the top of a `round` or at the end of a `superstep`."""

    peer: int
    round: int | None = None
    superstep: int | None = None


def run(function: Callable[..., T], /, *arguments: object, kill: Kill | None = None, **keywords: Any) -> bsp.Results[T]:
    """Does what bsp.run() does, on two peers by default, but does not let a restart hide a crash.

    With `kill`, the job takes a checkpoint in every round, so state that Peer.rounds() lacks shows as another result.
    It raises AssertionError if the job never comes to the point that `kill` names.
    """
    config: dict[str, object] = {"bsp.tasks.max.attempts": 2 if kill else 1}
    if kill:
        config |= {f"bsp.test.kill.{name}": value for name, value in vars(kill).items() if value is not None}
        keywords.setdefault("checkpoint_interval", 1)
    keywords.setdefault("peers", 2)
    keywords["config"] = config | dict(keywords.get("config") or {})
    results = bsp.run(function, *arguments, **keywords)
    if kill and results.counters["bsp.attempts"] == 1:
        raise AssertionError(f"the job never came to the point of {kill}")
    return results
