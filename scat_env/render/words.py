"""What happened, in words that text, pictures and the terminal share.

All is in the past tense, which fits "you" as well as a name.
"""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from ..cards import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, THROW_DOWN, card_text
from ..runtime.history import Move
from ..runtime.view import HandResult, View

Phrase: TypeAlias = tuple[str | int, ...]  # words and card numbers, to be set with spaces between

_DEEDS = {
    DRAW_STOCK: "drew",
    TAKE_DISCARD: "took",
    KNOCK: "knocked",
    THROW_DOWN: "threw down",
    PASS: "passed",
}
_ENDINGS = {
    "stock_out": "the stock ran out",
    "max_turns": "the turn limit was reached",
    "redeal": "the stock ran out, so the hand is void",
}


def seat_names(players: Sequence[str]) -> tuple[str, ...]:
    """Names that are safe to print, with the seat added to any that several players share."""
    names = ["".join(char if char.isprintable() else "?" for char in name).strip() for name in players]
    uses = Counter(names)
    return tuple(
        name if name and uses[name] == 1 else f"{name or 'seat'} {seat}" for seat, name in enumerate(names)
    )


def phrase_text(phrase: Phrase) -> str:
    return " ".join(part if isinstance(part, str) else card_text(part) for part in phrase)


def deed(move: Move) -> Phrase:
    verb = _DEEDS.get(move.action, "discarded")
    return (verb,) if move.card is None else (verb, move.card)


def turns(moves: Sequence[Move]) -> list[tuple[int, Phrase]]:
    """Each turn's seat and what it did: a draw and its discard are told together."""
    told: list[tuple[int, Phrase]] = []
    for place, move in enumerate(moves):
        if place and moves[place - 1].action in (DRAW_STOCK, TAKE_DISCARD):
            told[-1] = (move.seat, (*told[-1][1], "and", *deed(move)))
        else:
            told.append((move.seat, deed(move)))
    return told


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def pennies_text(view: View, seat: int) -> str:
    if not view.in_game[seat]:
        return "out"
    if view.rules.episode == "series":  # its pennies never move
        return loss_text(view.lives_lost[seat])
    return counted(view.lives[seat], "penny", "pennies") if view.lives[seat] else "on the county"


def ending_text(result: HandResult, names: Sequence[str]) -> str:
    if result.reason == "thirty_one":
        return (
            " and ".join(names[seat] for seat, score in enumerate(result.scores) if score == 31) + " had 31"
        )
    if result.reason in _ENDINGS or result.knocker is None:
        return _ENDINGS[result.reason]
    return f"{names[result.knocker]} {_DEEDS[KNOCK if result.reason == 'knock' else THROW_DOWN]}"


def loss_text(loss: int) -> str:
    return f"lost {counted(loss, 'life', 'lives')}"


def losers_text(result: HandResult, names: Sequence[str]) -> str:
    """Those who lose in one hand all lose the same."""
    losers = [name for name, loss in zip(names, result.losses, strict=True) if loss]
    if not losers:
        return "nobody lost a life"
    who = " and ".join(losers) if len(losers) <= 2 else f"{len(losers)} players"
    return f"{who} {loss_text(max(result.losses))}{' each' if len(losers) > 1 else ''}"


def winner(view: View) -> int | None:
    return view.in_game.index(True) if view.rules.episode == "match" and sum(view.in_game) == 1 else None


def showdown_phrases(view: View, names: Sequence[str]) -> list[Phrase]:
    """How the latest hand ended, a line for each seat that was in it, and who won if the match is over."""
    result = view.last_hand
    if result is None:
        return []
    lines: list[Phrase] = [(f"hand {view.hands} ended: {ending_text(result, names)}",)]
    for seat, (cards, score, loss) in enumerate(zip(result.cards, result.scores, result.losses, strict=True)):
        if cards:
            fate = f", {loss_text(loss)}{'' if view.in_game[seat] else ' and went out'}" if loss else ""
            lines.append((f"  {names[seat]:<{max(map(len, names))}} ", *cards, f" scored {score}{fate}"))
    if not any(result.losses):
        lines.append((f"  {losers_text(result, names)}",))
    if (last_in := winner(view)) is not None:
        lines.append((f"{names[last_in]} won the match",))
    if view.hands == view.rules.hands:
        totals = (f"{name} {loss_text(lost)}" for name, lost in zip(names, view.lives_lost, strict=True))
        lines.append((f"the series is over: {', '.join(totals)}",))
    return lines
