"""A record as one line of JSON, and back."""

import functools
import json
import os
import re
from dataclasses import asdict
from typing import Any

from ..cards import NUM_CARDS, card_text
from ..rules import Rules
from ..runtime.history import Move
from .model import DISCARD, RECORD_FORMAT, VERBS, Record

_USUAL_LIMIT = "128"  # megabytes; a match of nine players with 1,000 lives each takes a few
_LIMIT_VARIABLE = "SCAT_MAX_RECORD_MB"
LIMIT_ADVICE = f"set {_LIMIT_VARIABLE} to raise it"

_CARD_TEXTS = tuple(map(card_text, range(NUM_CARDS)))
_OPENING = f'{{"format":{RECORD_FORMAT},"players":['  # of every line that we write
_HALF_A_VALUE = re.compile(r"[\w.+\\-]*")  # such as `tru`, `-` or `\u00`
_STRAY_BYTE = re.compile("[\udc80-\udcff]")  # as "surrogateescape" decodes one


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
            "cards": [[_CARD_TEXTS[card] for card in cards] for cards in hand.cards],
            "upcard": _CARD_TEXTS[hand.upcard],
            "moves": list(map(_move_fields, hand.moves)),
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


def move_text(move: Move) -> str:
    seat, *what = _move_fields(move)
    return f"seat {seat}: {' '.join(what)}"


@functools.lru_cache(maxsize=16)
def _rule_fields(rules: Rules) -> dict[str, Any]:
    fields = asdict(rules) | {"ranks": " ".join(rules.ranks)}
    if rules.hands is None:  # so that earlier releases read all but a series
        del fields["hands"]
    return fields


def _move_fields(move: Move) -> list[Any]:
    fields = [move.seat, VERBS.get(move.action, DISCARD)]
    return fields if move.card is None else [*fields, _CARD_TEXTS[move.card]]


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
