"""One process of a job, as the function of bsp.run() sees it."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from bsp import _keys
from bsp._channels import Channel, CombinedChannel, KeyedChannel, SortedChannel
from bsp._group import Collectives, Group, Sliceable
from bsp._native import Session

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from bsp._bindings import Bindings
    from bsp._state import LoopState

# A loop that assigns to its state nearly always does so in its first rounds. Later, only checkpoints look.
_WATCHED_ROUNDS = 3


def _index_of_peer(to: Any) -> int:
    try:
        return operator.index(to)
    except TypeError:
        raise TypeError(
            f"send() takes the index of a peer first and the value second, but got {type(to).__name__} first"
        ) from None


def _require_folding(channel: object) -> None:
    if not isinstance(channel, KeyedChannel | CombinedChannel):
        raise TypeError(f"a channel is a str or one of bsp's channels, and not {type(channel).__name__}")


class Counters:
    """A peer's counters, which start at 0. The caller gets their sums over all peers."""

    __iter__ = None  # They cannot be listed.

    def __init__(self, session: Session) -> None:
        self._session = session

    def __getitem__(self, name: str) -> int:
        return self._session.add_to_counter(name, 0)

    def __setitem__(self, name: str, value: int) -> None:
        self._session.add_to_counter(name, operator.index(value) - self[name])


class Peer(Collectives):
    """One process of a job. It is what MPI calls a rank.

    Its `index`, its `count` and its collectives, such as all_reduce(), are those of the group of all peers. Only one
    thread at a time may call it, and other threads run while it waits.
    """

    __module__ = "bsp"

    world: Group
    """The group of all peers, from which Group.split() makes smaller ones."""
    hosts: list[str]
    """The name of each peer's host."""
    local_peers: list[int]
    """The indices of the peers on this host, in order."""
    threads: int
    """This peer's share of the host's cores. BLAS and OpenMP have been told to use as many."""
    memory: int
    """This process's budget in bytes, against which the runtime's own buffers count."""
    working_memory: int
    """The part of `memory` that the runtime never takes."""
    counters: Counters
    """Use it as in `peer.counters["words"] += 1`."""

    def __init__(self, session: Session, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> None:
        super().__init__(session, 0)
        vars(self).update(session.describe())
        self.world = Group(session, 0)
        self.counters = Counters(session)
        self._declared = {"input": inputs, "output": outputs}

    def __repr__(self) -> str:
        return f"<peer {self.index} of {self.count} on {self.host}>"

    # Who and where.

    @property
    def superstep(self) -> int:
        """The number of sync() calls so far."""
        return self._session.superstep()

    @property
    def host(self) -> str:
        """The name of this peer's host."""
        return self.hosts[self.index]

    @property
    def local_index(self) -> int:
        """This peer's position in `local_peers`."""
        return self.local_peers.index(self.index)

    def config(self, key: str, default: str | None = None) -> str | None:
        """Returns the value of a configuration key, or `default` if it has none."""
        return self._session.setting(key) or default

    @overload
    def split(self, whole: Sliceable) -> Sliceable: ...  # type: ignore[overload-overlap]
    @overload
    def split(self, whole: SupportsIndex) -> range: ...
    def split(self, whole: Any) -> Any:
        """Returns this peer's slice of a sequence or an array, or of `range(whole)` for a number.

        The slices are in the order of the peers, and their lengths differ by one at most.
        """
        return self._part(whole, self.index)

    def owner(self, key: object) -> int:
        """Returns the peer that a hash of `key` chooses, which is the same in every process and in every run."""
        return Session.owner(_keys.encoded(key), self.count)

    # Messages.

    def send(self, to: int, value: Any, channel: Channel = "") -> None:
        """Sends a copy of `value` to peer `to`, which sees it after the next sync() and until the one after that.

        `channel` is a name, or a SortedChannel, a KeyedChannel or a CombinedChannel.
        """
        if type(to) is not int:
            to = _index_of_peer(to)
        if isinstance(channel, str):
            self._session.send(to, value, channel)
        elif isinstance(channel, SortedChannel):
            order = _keys.encoded(value if channel.key is None else channel.key(value))
            self._session.send_sorted(to, value, channel.name, order)
        else:
            _require_folding(channel)
            key, term = value if isinstance(channel, KeyedChannel) else (None, value)
            term = channel.prepare(term)
            self._session.send_keyed(to, key, term, channel.name, _keys.encoded(key), channel.fold)

    def sync(self) -> None:
        """Ends the superstep. It blocks until every peer has called it and every message for this peer has arrived."""
        self._session.sync()

    @overload
    def messages(self, channel: str | SortedChannel = "") -> list[tuple[int, Any]]: ...
    @overload
    def messages(self, channel: KeyedChannel) -> list[tuple[Any, Any]]: ...
    @overload
    def messages(self, channel: CombinedChannel) -> Any: ...
    def messages(self, channel: Channel = "") -> Any:
        """Returns `(sender, value)` for what the last sync() delivered, by sender and then in the order of sending.

        Arrays are read-only views, which stay valid for as long as you keep them. The classes of the other channels say
        what they return.
        """
        if isinstance(channel, str):
            return self._session.messages(channel)
        if isinstance(channel, SortedChannel):
            return self._session.sorted_messages(channel.name, False)
        _require_folding(channel)
        folds = self._session.keyed_messages(channel.name, channel.fold, False)
        return folds if isinstance(channel, KeyedChannel) else folds[0][1] if folds else None

    def stream(self, channel: SortedChannel | KeyedChannel) -> Iterator[tuple[Any, Any]]:
        """Yields what messages() would return, within the budget of memory. It takes the messages from the inbox."""
        if isinstance(channel, SortedChannel):
            return iter(self._session.sorted_messages(channel.name, True), None)
        if not isinstance(channel, KeyedChannel):
            raise TypeError("stream() takes a SortedChannel or a KeyedChannel")
        return iter(self._session.keyed_messages(channel.name, channel.fold, True), None)

    @property
    def message_count(self) -> int:
        """The number of messages that the last sync() delivered on all channels."""
        return self._session.message_count()

    # Recovery.

    def rounds(self, limit: int, /, *state: object, **named_state: object) -> Iterator[int]:
        """Returns the job's one loop of at most `limit` rounds, at the tops of which checkpoints are taken.

        The state must hold all that one round leaves for the next. After a restart the code before the loop runs again,
        and entering the loop puts the saved contents back into these objects. So each is an array, a list, a dict, a
        set, a random generator or an object with attributes. Numbers, and variables that a round assigns to, go into a
        bsp.State. The inbox, the counters, the positions in the inputs and the outputs are saved without being named.

        Every peer must run the same rounds, and must call sync() after its last send() of a round.
        """
        from bsp._bindings import Bindings
        from bsp._state import LoopState

        named = {f"its argument {place + 2}": value for place, value in enumerate(state)} | named_state
        kept, bindings = LoopState(named), Bindings(sys._getframe(1), named)
        bindings.require_no_alias(kept.replaced)
        return self._loop(operator.index(limit), kept, bindings)

    def _loop(self, limit: int, kept: LoopState, bindings: Bindings) -> Iterator[int]:
        def save() -> bytes:
            bindings.require_unchanged()
            return kept.save()

        limit = max(0, min(limit, 2**31 - 1))
        first = number = self._session.enter_loop(limit, save, kept.restore)
        while number < limit:
            yield number
            if number < first + _WATCHED_ROUNDS:
                bindings.require_unchanged()
            number = self._session.next_round()

    # Inputs.

    def shape(self, name: str) -> tuple[int, int]:
        """Returns the rows and the columns of an input matrix, without reading it."""
        self._find("input", name, "matrix")
        return self._session.shape_of_input(name)

    def matrix(self, name: str) -> NDArray[Any]:
        """Returns all of an input matrix as a read-only array, which is mapped and not copied."""
        return self._mapped(name, only_own_rows=False)

    def rows(self, name: str) -> NDArray[Any]:
        """Returns this peer's split() of the rows of an input matrix. Only their checksums are verified."""
        return self._mapped(name, only_own_rows=True)

    def lines(self, name: str) -> Iterator[str]:
        """Yields the lines of this peer's split of an input, without their ends, from where the last call stopped."""
        return iter(functools.partial(self._session.read_next, self._records("input", name, "lines")), None)

    def records(self, name: str) -> Iterator[tuple[Any, Any]]:
        """Yields the `(key, value)` of this peer's split of an input, from where the last call stopped."""
        return iter(functools.partial(self._session.read_next, self._records("input", name, "records")), None)

    def reopen(self, name: str) -> None:
        """Makes lines() or records() start again at the beginning of this peer's split."""
        self._session.reopen(self._records("input", name, "lines", "records"))

    def partition(self, name: str, owner: Callable[[Any], int] | None = None) -> None:
        """A collective that moves each record of an input to the peer that `owner(key)` names, or else Peer.owner()."""
        self._session.partition(self._records("input", name, "records"), owner or self.owner)

    # Outputs.

    def write_block(self, name: str, values: ArrayLike, row: int = 0, col: int = 0) -> None:
        """Writes `values` to an output matrix, with their first entry at (`row`, `col`).

        An array of one dimension is one row of a matrix, or a run of a vector from `row` on. Values of another type
        than the output's are converted, and one that does not fit fails the job.
        """
        from bsp._arrays import described, matrix_of

        is_vector = self._find("output", name, "matrix").is_vector
        block = matrix_of(values, "the block")
        block, window = described(block[None] if block.ndim == 1 and not is_vector else block)
        self._session.write_block(name, window, row, col)

    def missing(self, name: str) -> list[tuple[slice, slice]]:
        """Returns the blocks of an output matrix that no earlier attempt has written. An app may skip the others."""
        self._find("output", name, "matrix")
        return self._session.missing(name)

    def write_line(self, name: str, line: str) -> None:
        """Adds a line, which must not hold a line end, to an output of Lines."""
        self._session.write_record(self._records("output", name, "lines"), None, line)

    def write_record(self, name: str, key: int | float | str, value: Any) -> None:
        """Adds a record to an output of Records, in any order."""
        self._session.write_record(self._records("output", name, "records"), key, value)

    def report(self, name: str, value: object) -> None:
        """Sends a copy of `value` to the caller, who finds it in `Results.reports[name]`."""
        if not name:
            raise ValueError("a report needs a name")
        self._session.report(name, value)

    # The device.

    @property
    def device(self) -> tuple[str, str]:
        """The back end and the name of this peer's processor or GPU, which is opened at its first use."""
        return self._session.describe_device()

    def gemm(
        self, a: ArrayLike, b: ArrayLike, out: NDArray[Any] | None = None, alpha: float = 1, beta: float = 0
    ) -> NDArray[Any]:
        """Returns `alpha * a @ b + beta * out` from this peer's device, in `out` if that is given.

        The result is float32 or float64. Unlike bsp.matmul(), it is not checked.
        """
        from bsp._device import gemm

        return gemm(self._session, a, b, out, alpha, beta)

    # Telling the user.

    def log(self, *words: object) -> None:
        """Prints a line on the caller's stderr, tagged with this peer, unless the job is quiet."""
        self._session.log(" ".join(map(str, words)), False)

    def debug(self, *words: object) -> None:
        """Appends a line to this peer's log file, if the job has `debug=True`."""
        self._session.log(" ".join(map(str, words)), True)

    def progress(self, done: int, total: int) -> None:
        """Sets this peer's part of the progress bar. All peers must count in the same unit."""
        self._session.progress(done, total)

    def _find(self, role: str, name: str, *kinds: str) -> Any:
        declared = self._declared[role]
        if name not in declared:
            raise KeyError(f"bsp.run() was given no {role} {name!r}; its {role}s are {[*declared]}")
        if declared[name].kind not in kinds:
            raise TypeError(f"the {role} {name!r} was declared as {declared[name].kind}, and not as {kinds[0]}")
        return declared[name]

    def _records(self, role: str, name: str, *kinds: str) -> Session.Records:
        found = self._find(role, name, *kinds)
        return Session.Records(name, found.key, found.value)

    def _mapped(self, name: str, only_own_rows: bool) -> NDArray[Any]:
        from bsp._arrays import view_of

        self._find("input", name, "matrix")
        return view_of(*self._session.matrix(name, only_own_rows))
