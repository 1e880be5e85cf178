"""A record as one line of JSON, and the files of such lines."""

import collections
import functools
import io
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..rules import Rules
from .record import CARD_TEXTS, RECORD_FORMAT, Record, move_fields
from .replay import check

_USUAL_LIMIT = "128"  # megabytes; a match of nine players with 1,000 lives each takes a few
_LIMIT_VARIABLE = "SCAT_MAX_RECORD_MB"
LIMIT_ADVICE = f"set {_LIMIT_VARIABLE} to raise it"

_OPENING = f'{{"format":{RECORD_FORMAT},"players":['  # of every line that we write
_HALF_A_VALUE = re.compile(r"[\w.+\\-]*")  # such as `tru`, `-` or `\u00`
_STRAY_BYTE = re.compile("[\udc80-\udcff]")  # as "surrogateescape" decodes one

_MARK = "\ufeff"  # where saved files have been joined, it starts later lines too
_CHUNK = 1 << 20


class CutShort(ValueError):
    """A line that we began to write, and that stops before its game does."""


def longest_line() -> int:
    """In characters, which are bytes in the files that we write."""
    megabytes = os.environ.get(_LIMIT_VARIABLE, "").strip() or _USUAL_LIMIT
    if not re.fullmatch(r"\d{1,9}(\.\d+)?", megabytes):
        raise ValueError(f"{_LIMIT_VARIABLE} must be a number of megabytes, not {megabytes!r}")
    return round(float(megabytes) * 1e6)


def record_line(record: Record) -> str:
    hands = [
        {
            "dealer": hand.dealer,
            "cards": [[CARD_TEXTS[card] for card in cards] for cards in hand.cards],
            "upcard": CARD_TEXTS[hand.upcard],
            "moves": list(map(move_fields, hand.moves)),
            "losses": hand.losses,
        }
        for hand in record.hands
    ]
    game = {
        "format": RECORD_FORMAT,
        "players": record.players,
        "finished": record.finished,
        "returns": record.returns,
        "rules": _rule_fields(record.rules),
        "hands": hands,
        **({"player_origins": record.origins} if any(record.origins) else {}),
    }
    return json.dumps(game, separators=(",", ":")) + "\n"


@functools.lru_cache(maxsize=16)
def _rule_fields(rules: Rules) -> dict[str, Any]:
    fields = asdict(rules) | {"ranks": " ".join(rules.ranks)}
    if rules.hands is None:  # so that earlier releases read all but a series
        del fields["hands"]
    return fields


def games_in(line: str) -> list[str]:
    """As a rule one. But another process, or `cat`, may have put a game straight after a cut one."""
    if line.find(_OPENING, 1) < 0 or _is_json(line):
        return [line] if line else []
    first, *others = line.split(_OPENING)
    return [game for game in (first, *(_OPENING + rest for rest in others)) if game.strip()]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def parse_line(line: str, source: str) -> Record:
    """The record as it is written, whether or not its moves are legal."""
    if len(line) > (longest := longest_line()):
        raise ValueError(f"{source}: longer than the limit of {longest / 1e6:g} MB a game; {LIMIT_ADVICE}")
    if not line.isascii() and _STRAY_BYTE.search(line):
        raise ValueError(f"{source}: not UTF-8 text; if it is a game record, save it as UTF-8")
    line = line.rstrip("\0") or line  # a crash can leave zeros where the rest was to go
    try:
        game = json.loads(line, object_pairs_hook=_fields)
    except json.JSONDecodeError as error:
        if _is_cut(line, error):
            raise CutShort(f"{source}: this game was cut short, as by a full disk or a kill") from None
        problem = f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"
        raise ValueError(f"{source}: not JSON ({problem}); each line must hold one whole game") from None
    except RecursionError:
        raise ValueError(f"{source}: not a game record, as it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
    from .schema import record_from  # pydantic is slow to import, and most commands read no record

    return record_from(game, source)


def _is_cut(line: str, error: json.JSONDecodeError) -> bool:
    """It starts as our lines do, and nothing is wrong with it but that it ends."""
    ours = _OPENING.startswith(line[: len(_OPENING)])
    return ours and bool(error.msg.startswith("Unterminated") or _HALF_A_VALUE.fullmatch(line, error.pos))


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if (name := key.strip().lower()) in fields:
            raise ValueError(f"{key!r} is given twice")
        fields[name] = value
    return fields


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
