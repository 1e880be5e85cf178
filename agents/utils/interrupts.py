"""One way of stopping: Ctrl-C and SIGTERM both raise KeyboardInterrupt, which work may put off."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def _handling(numbers: tuple[int, ...], handler: Callable[..., Any]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only it gets signals
        numbers = ()
    usual = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, before in usual.items():
            signal.signal(number, before)


def sigterm_as_interrupt() -> contextlib.AbstractContextManager[None]:
    """Within this, SIGTERM raises KeyboardInterrupt. It is for commands, not for library functions."""
    return _handling((signal.SIGTERM,), signal.default_int_handler)


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Puts off KeyboardInterrupt until the block ends, so that work can reach a point where it can be saved.

    Gives an event that the first signal sets. A second signal interrupts at once.
    """
    requested = threading.Event()

    def request(*_: Any) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    interrupting = tuple(each for each in _SIGNALS if signal.getsignal(each) is signal.default_int_handler)
    with _handling(interrupting, request):
        yield requested
    if requested.is_set():
        raise KeyboardInterrupt
