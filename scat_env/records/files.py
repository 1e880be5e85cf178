"""Reading a file of records, and adding to one."""

import collections
import io
import json
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from .lines import LIMIT_ADVICE, CutShort, games_in, longest_line, parse_line, record_line
from .model import Record
from .replaying import check

_MARK = "\ufeff"  # where saved files have been joined, it starts later lines too
_CHUNK = 1 << 20


def read_records(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Read a record file, and check each game against the rules.

    Args:
        path: The file. A game that was cut short as it was written is skipped, with a warning.

    Yields:
        Each game, in order.

    Raises:
        ValueError: On reaching a damaged game. It names the line and the move.
    """
    return (check(record) for _, record in whole_games(Path(path)))


def whole_games(path: Path) -> Iterator[tuple[int, Record]]:
    """Each game as it is written, and its number from 1. One that was cut short keeps its number."""
    for number, line in enumerate(record_lines(path), 1):
        try:
            yield number, parse_line(*line)
        except CutShort as cut:
            warnings.warn(f"{cut}, so it is skipped", stacklevel=2)


def record_lines(path: Path) -> Iterator[tuple[str, str]]:
    """The text of each game, and its line's name for errors. Of a line past the limit, only the start."""
    if not path.exists() or path.is_dir():
        raise ValueError(f"there is no record file at {path}")
    longest = longest_line()
    with path.open("rb") as raw, _as_text(raw) as file:
        for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
            source = f"{path}, line {number}"
            if len(line) > longest and not line.endswith("\n"):
                yield line, source
                while (rest := file.readline(_CHUNK)) and not rest.endswith("\n"):
                    pass
            else:
                yield from ((game, source) for game in games_in(line.lstrip(_MARK).rstrip()))


def _encoding(file: io.BufferedReader) -> str:
    return json.detect_encoding(file.peek(4)[:4])


def _as_text(file: io.BufferedReader) -> io.TextIOWrapper:
    encoding = _encoding(file)
    return io.TextIOWrapper(file, encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")


class RecordFile:
    """Adds games to the end of a file, so that nothing in it is ever changed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Fails now, before any game is played, if the file holds something else."""
        self.path, self.added = Path(path), 0
        self._longest = longest_line()
        if self.path.is_file() and self.path.stat().st_size:
            self._check_existing()

    def _check_existing(self) -> None:
        if not os.access(self.path, os.W_OK):
            raise ValueError(f"cannot add games to {self.path}, which is read-only")
        with self.path.open("rb") as file:
            if not _encoding(file).startswith("utf-8"):
                raise ValueError(f"cannot add games to {self.path}, which is not UTF-8 text")
        try:
            all(map(_cut_in, record_lines(self.path)))  # reads up to the first whole game
        except ValueError as error:
            raise ValueError(f"cannot add games to a file that is not a record: {error}") from None
        if self._ends_within_a_line():
            self._warn_of_a_cut_ending()

    def _warn_of_a_cut_ending(self) -> None:
        for line in collections.deque(record_lines(self.path), maxlen=1):
            try:
                cut = _cut_in(line)
            except ValueError:  # other damage is for a reader to report
                return
            if cut:
                warnings.warn(f"{cut}; it stays there, and readers skip it", stacklevel=4)

    def _ends_within_a_line(self) -> bool:
        if not self.path.is_file() or not self.path.stat().st_size:
            return False
        with self.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1) != b"\n"

    def add(self, records: Iterable[Record]) -> None:
        """A game that is too long to be read back is left out, with a warning."""
        lines = [line for line in map(record_line, records) if self._fits(line)]
        opening = "\n" * self._ends_within_a_line()
        try:
            with self.path.open("ab") as file:
                file.write("".join([opening, *lines]).encode())  # at once, so that Ctrl-C cuts no line
        except OSError as error:
            problem = f"{error.strerror}; the whole games in it can still be read and added to"
            raise OSError(error.errno, f"cannot add games to {self.path}: {problem}") from error
        self.added += len(lines)

    def _fits(self, line: str) -> bool:
        fits = len(line) - len("\n") <= self._longest
        if not fits:
            warnings.warn(
                f"a game is left out of {self.path}, as it takes {len(line) / 1e6:,.1f} MB and the limit is "
                f"{self._longest / 1e6:g} MB; {LIMIT_ADVICE}",
                stacklevel=2,
            )
        return fits


def _cut_in(line: tuple[str, str]) -> CutShort | None:
    """None for a whole game. Any other fault is raised."""
    try:
        parse_line(*line)
    except CutShort as cut:
        return cut
    return None
