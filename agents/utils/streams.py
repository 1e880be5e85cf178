"""Standard output and error that cannot end a command before it has written its files."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

# A pipe that has been closed, as Unix and as Windows report it, and a terminal that has been.
_READER_LEFT = (errno.EPIPE, errno.EINVAL, errno.ECONNRESET, errno.EIO)


class _LastingStream:
    """Once a write has failed, all that follows is thrown away."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._outlasting_failure():
            try:
                self._stream.write(text)
            except UnicodeEncodeError:
                encoding = self._stream.encoding
                self._stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        with self._outlasting_failure():
            self._stream.flush()

    @contextlib.contextmanager
    def _outlasting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error
            # Or Python would fail again when it flushes at exit. A stream need not have a descriptor.
            with contextlib.suppress(OSError, AttributeError), open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextlib.contextmanager
def lasting_streams() -> Iterator[None]:
    """Printing within this never raises. Output lost to a full disk is raised as OSError at the end."""
    with open(os.devnull, "w") as nowhere:  # Python has None for a stream that was closed from the start
        output, errors = (_LastingStream(stream or nowhere) for stream in (sys.stdout, sys.stderr))
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
            try:
                yield
            finally:
                output.flush()
                errors.flush()
    if output.failure and output.failure.errno not in _READER_LEFT:
        raise OSError(f"the output could not be printed: {output.failure}")


def output_is_lost() -> bool:
    """Whether printing has become pointless, for a command that has nothing else to do."""
    return isinstance(sys.stdout, _LastingStream) and sys.stdout.failure is not None
