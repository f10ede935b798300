"""The channels that do more than deliver in order. A plain channel is only a name."""

from collections.abc import Callable
from typing import Any, TypeAlias

from bsp._folds import Fold, resolved


class SortedChannel:
    """Delivers `(sender, value)` in the order of the values, or of `key(value)` if there is a `key`.

    What is compared must be None, a number, a str, bytes or a tuple of those. Equal messages come in the order of their
    senders, and then of their sending.
    """

    def __init__(self, name: str, key: Callable[[Any], object] | None = None) -> None:
        self.name = name
        self.key = key


class KeyedChannel:
    """Carries `(key, value)`, and delivers each key once, with the fold of its values.

    Each sender folds its own values, and the receiver folds the results. Keys come in the order in which they first
    arrived. A key is None, a number, a str, bytes or a tuple of those.
    """

    def __init__(self, name: str, fold: Fold = "sum") -> None:
        self.name = name
        _, self.fold, self.prepare = resolved(fold)


class CombinedChannel:
    """Folds all values for one peer into one, which Peer.messages() returns. That is None if nothing was sent."""

    def __init__(self, name: str, fold: Fold = "sum") -> None:
        self.name = name
        _, self.fold, self.prepare = resolved(fold)


Channel: TypeAlias = str | SortedChannel | KeyedChannel | CombinedChannel
