"""The arrays that a batch of tables writes for its caller, and the copies from which it can be restored."""

import copyreg
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from ..engine.batch import Feedback, Observed
from ..engine.state import PAST, TABLE, TALLY, log_width, past_start, used_bytes
from ..rules import Rules

__all__ = ["Feedback", "Observed", "Snapshot", "handed_out", "require_memory", "writable"]

Arrays = TypeVar("Arrays", Observed, Feedback)

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_SURELY_FITS = 2**27
_GIB = 2**30


def handed_out(arrays: Arrays) -> Arrays:
    """Views of arrays that will be written again, so that a caller who reshapes them does no harm."""
    return arrays._make(map(np.ndarray.view, arrays))


def writable(array: Array) -> Array:
    """Joblib and Ray unpickle arrays as read-only shared memory, and the batch loop writes without asking."""
    return array if array.flags.writeable else np.array(array)


def _unpickled(group: Any, *arrays: Array) -> Any:
    return group(*map(writable, arrays))


def _pickled(arrays: Any) -> tuple[Any, ...]:
    return _unpickled, (type(arrays), *arrays)


copyreg.pickle(Observed, _pickled)
copyreg.pickle(Feedback, _pickled)


def require_memory(count: int, bytes_each: int) -> None:
    """Refuse a batch that cannot fit, before the system kills the process for it."""
    needed = count * bytes_each
    if needed < _SURELY_FITS:
        return
    import psutil  # slow to import, and rarely needed

    available = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        available = min(available, int(limit))
    if needed > available:
        raise ValueError(
            f"num_envs={count:,} would need {needed / _GIB:,.1f} GiB of memory, "
            f"but {available / _GIB:,.1f} GiB is available"
        )


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Copies of some tables, for `AllSeatsEnv.restore`. It knows every card. `len` counts its tables.

    Attributes:
        rules: The game that they play.
    """

    rules: Rules
    # Of the tables' structs and of their logs, the parts in use: each one's first byte, and its rows.
    _parts: tuple[list[tuple[int, Array]], ...] = field(repr=False)

    @classmethod
    def of(cls, rules: Rules, tables: Array, logs: Array, rows: Array | slice) -> "Snapshot":
        actions = [slice(0, tables["public"]["logged"][rows].max(initial=0))]
        if rules.episode != "hand":
            start = past_start(rules)
            last = start + PAST.itemsize + rules.num_players * TALLY.itemsize
            logged = logs[:, start : start + PAST.itemsize].view(PAST)["logged"][rows].max(initial=0)
            actions += [slice(start, last + logged), slice(last + start, log_width(rules))]
        wanted = (_bytes_of(tables), used_bytes(rules.num_players)), (logs, actions)
        return cls(
            rules,
            tuple([(span.start, np.array(whole[rows, span])) for span in spans] for whole, spans in wanted),
        )

    def copy_to(self, tables: Array, logs: Array, rows: Array | slice) -> None:
        for whole, parts in zip((_bytes_of(tables), logs), self._parts, strict=True):
            for start, part in parts:
                whole[rows, start : start + part.shape[1]] = part

    def __len__(self) -> int:
        return len(self._parts[0][0][1])


def _bytes_of(tables: Array) -> Array:
    """NumPy would copy structs field by field."""
    return tables.view(np.uint8).reshape(len(tables), TABLE.itemsize)
