"""The arrays that a batch of tables writes for its caller, and the copies from which it can be restored."""

import copyreg
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from ..engine.batch import Feedback, Observed
from ..engine.single import copy_spans, longest_logs
from ..engine.state import used_spans
from ..rules import Rules

__all__ = ["Feedback", "Observed", "Snapshot", "handed_out", "require_memory", "writable"]

Arrays = TypeVar("Arrays", Observed, Feedback)

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_SURELY_FITS = 2**27
_GIB = 2**30


def handed_out(arrays: Arrays) -> Arrays:
    """Views of arrays that will be written again, so that a caller who reshapes them does no harm."""
    return type(arrays)(*map(np.ndarray.view, arrays))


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
    _spans: Array = field(repr=False)
    _packed: Array = field(repr=False)  # a row of bytes for each table

    @classmethod
    def of(cls, rules: Rules, tables: Array, logs: Array, rows: Array) -> "Snapshot":
        spans = used_spans(rules, *longest_logs(tables, logs, rows))
        packed = np.empty((len(rows), sum(spans[:, 1].tolist())), np.uint8)
        copy_spans(tables, logs, rows, spans, packed, False)
        return cls(rules, spans, packed)

    def copy_to(self, tables: Array, logs: Array, rows: Array) -> None:
        copy_spans(tables, logs, rows, writable(self._spans), writable(self._packed), True)

    def __len__(self) -> int:
        return len(self._packed)
