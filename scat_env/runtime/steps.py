"""Lets a trainer count the steps that its algorithm takes on any env or Game, whoever made it."""

from collections.abc import Callable
from contextvars import ContextVar

StepListener = Callable[[int], None]
_listener: ContextVar[StepListener | None] = ContextVar("step_listener", default=None)


def note_steps(count: int) -> None:
    """Tell the listener, if there is one, that a caller is making `count` moves."""
    if listener := _listener.get():
        listener(count)


class steps_told_to:
    """Within this context, and on this thread, `listener` is told of every step. None tells nobody."""

    def __init__(self, listener: StepListener | None) -> None:
        self._listener = listener

    def __enter__(self) -> None:
        self._before = _listener.set(self._listener)

    def __exit__(self, *error: object) -> None:
        _listener.reset(self._before)
