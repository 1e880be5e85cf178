"""What an onlooker may see of a game, and the words for it that text, pictures and the terminal share.

Text and pictures are made from a `Sight`, never from the game. The past tense fits "you" as well as a name.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ..cards import DRAW_STOCK, HAND_SIZE, KNOCK, PASS, TAKE_DISCARD, THROW_DOWN, card_text
from ..rules import Rules
from ..runtime.game import Game, score
from ..runtime.view import HandResult, Move, View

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

Cards = tuple[int | None, ...]  # None lies face down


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
            " and ".join(names[seat] for seat, points in enumerate(result.scores) if points == 31) + " had 31"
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
    for seat, (cards, points, loss) in enumerate(
        zip(result.cards, result.scores, result.losses, strict=True)
    ):
        if cards:
            fate = f", {loss_text(loss)}{'' if view.in_game[seat] else ' and went out'}" if loss else ""
            lines.append((f"  {names[seat]:<{max(map(len, names))}} ", *cards, f" scored {points}{fate}"))
    if not any(result.losses):
        lines.append((f"  {losers_text(result, names)}",))
    if (last_in := winner(view)) is not None:
        lines.append((f"{names[last_in]} won the match",))
    if view.hands == view.rules.hands:
        totals = (f"{name} {loss_text(lost)}" for name, lost in zip(names, view.lives_lost, strict=True))
        lines.append((f"the series is over: {', '.join(totals)}",))
    return lines


class Sight(NamedTuple):
    view: View  # its seat is drawn nearest
    cards: tuple[Cards, ...]
    names: tuple[str, ...]

    def score(self, seat: int) -> float | None:
        """The score of a seat that holds three cards, all of them face up."""
        seen = [card for card in self.cards[seat] if card is not None]
        return score_under(self.view.rules, seen) if len(seen) == len(self.cards[seat]) == HAND_SIZE else None


def score_under(rules: Rules, cards: Sequence[int]) -> float:
    return score(cards, three_of_a_kind=rules.three_of_a_kind, straight_flush=rules.straight_flush)


def sight_of(game: Game, seat: int | None, players: Sequence[str] | None = None) -> Sight:
    """What one seat sees, or with None a spectator, who sees every hand."""
    names = seat_names(players or [f"player_{each}" for each in range(game.rules.num_players)])
    if seat is None:
        return Sight(game.view(0), game.cards, names)
    view = game.view(seat)
    return Sight(view, tuple(_cards_seen(view, holder) for holder in range(len(names))), names)


def _cards_seen(view: View, holder: int) -> Cards:
    if view.phase == "over" and view.last_hand is not None:
        return view.last_hand.cards[holder]
    if not view.in_game[holder]:
        return ()
    seen = view.hand if holder == view.seat else view.known[holder]
    held = HAND_SIZE + (view.phase == "discard" and view.to_move == holder)
    return (None,) * (held - len(seen)) + seen


def table_text(sight: Sight) -> str:
    view = sight.view
    top = "none" if view.top is None else card_text(view.top)
    lines = [f"turn {view.turn}, stock {view.stock_size}, top discard {top}"]
    roles = {"dealer": view.dealer, "knocked": view.knocker, "to move": view.to_move}
    for seat, name in enumerate(sight.names):
        cards = " ".join("??" if card is None else card_text(card) for card in sight.cards[seat])
        notes = [pennies_text(view, seat), *(role for role in roles if roles[role] == seat)]
        lines.append(f"{name}  {cards:<15} {', '.join(notes)}")
    lines += [f"last move: {sight.names[move.seat]} {phrase_text(deed(move))}" for move in view.history[-1:]]
    return "\n".join([*lines, *map(phrase_text, showdown_phrases(view, sight.names))])
