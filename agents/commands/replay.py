"""Show recorded games as text or as a GIF, and find where a damaged record stops being legal."""

import argparse
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from scat_env.checks import whole_number
from scat_env.records import Record
from scat_env.records.files import parse_line, record_lines, whole_games
from scat_env.records.replay import check
from scat_env.render.replay import record_frames, record_phrases
from scat_env.render.text import counted, phrase_text, seat_names

from ..reports.text import printable
from ..utils.files import write_atomically
from .arguments import count
from .outputs import require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="written by the --record option of evaluate or play")
    add("--game", type=count, metavar="N", help="only the Nth game (default: all, or the first for a GIF)")
    add("--hands", type=_span, metavar="N[-M]", help="only this hand of a match, or these")
    add("--seat", type=count, metavar="N", help="only what this seat saw (default: every card)")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--gif", type=Path, metavar="FILE", help="make a GIF in place of the text")
    instead("--check", action="store_true", help="only check that the games are legal")


def _span(text: str) -> range:
    found = re.fullmatch(r"(\d+)(?:-(\d+))?", text.strip())
    span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
    if not span or span.start < 1:
        raise argparse.ArgumentTypeError(f"must look like 2 or 1-3, counting from 1, not {text!r}")
    return span


def run(arguments: argparse.Namespace) -> int:
    if arguments.gif:
        _make_gif(arguments)
    elif arguments.check:
        games = 0
        for _, record in _games(arguments.file, arguments.game):
            check(record)
            games += 1
        print(f"{counted(games, 'game', 'games')}, all legal")
    else:
        _tell(arguments)
    return 0


def _games(file: Path, only: int | None) -> Iterator[tuple[int, Record]]:
    games = whole_games(file) if only is None else _one_game(file, only)
    if first := next(games, None):
        return itertools.chain([first], games)
    raise ValueError(f"{file} holds 0 games")


def _one_game(file: Path, only: int) -> Iterator[tuple[int, Record]]:
    """The other lines are not parsed, so that the rest of a damaged file can be seen."""
    whole_number("--game", only, 1)
    number = 0
    for number, line in enumerate(record_lines(file), 1):
        if number == only:
            yield number, parse_line(*line)
            return
    raise ValueError(f"{file} holds {counted(number, 'game', 'games')}, so there is no game {only}")


def _hands(record: Record, arguments: argparse.Namespace) -> range:
    """Also checks the seat, as both depend on the game."""
    if arguments.seat is not None:
        whole_number("--seat", arguments.seat, 0, record.rules.num_players - 1)
    hands = arguments.hands or range(1, len(record.hands) + 1)
    if hands.start > len(record.hands):
        played = counted(len(record.hands), "hand", "hands")
        raise ValueError(f"{record.source} has {played}, so there is no hand {hands.start}")
    return hands


def _tell(arguments: argparse.Namespace) -> None:
    gap = ""
    for number, record in _games(arguments.file, arguments.game):
        phrases = record_phrases(record, arguments.seat, _hands(record, arguments))
        title = f"{gap}game {number}: {', '.join(seat_names(record.players))}"
        try:
            for line in itertools.chain([title], map(phrase_text, phrases)):
                print(line)
        finally:
            sys.stdout.flush()  # so that an error follows the last legal move
        gap = "\n"


def _make_gif(arguments: argparse.Namespace) -> None:
    from scat_env.render.replay import gif_chunks

    gif = arguments.gif
    if gif.suffix.lower() != ".gif" or gif.resolve() == arguments.file.resolve():
        raise ValueError(f"--gif needs a file of its own whose name ends in .gif, not {gif}")
    _, record = next(_games(arguments.file, arguments.game))
    frames = record_frames(check(record), arguments.seat, _hands(record, arguments))
    require_writable("--gif", gif, ".gif")
    write_atomically(gif, b"".join(gif_chunks(frames)))
    print(f"wrote {printable(str(gif))} ({gif.stat().st_size / 1000:,.0f} kB)")
