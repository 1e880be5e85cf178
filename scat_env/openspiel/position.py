"""A hand's whole history, with each card of the deal and each draw as a move of chance."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import comb
from typing import Any, NamedTuple

import pyspiel

from ..cards import DRAW_STOCK, HAND_SIZE, KNOCK, NUM_CARDS, PASS, TAKE_DISCARD, THROW_DOWN, card_text
from ..rules import Rules, turn_order
from ..runtime.game import Game
from ..runtime.view import Move

CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_CARD_TEXTS = tuple(map(card_text, range(NUM_CARDS)))
_MOVE_WORDS = {
    DRAW_STOCK: "draws",
    TAKE_DISCARD: "takes",
    KNOCK: "knocks",
    THROW_DOWN: "throws down",
    PASS: "passes",
}


class Position(NamedTuple):
    """All that has happened. It never changes, so OpenSpiel's many clones can share one."""

    rules: Rules
    dealer: int | None
    player: int = CHANCE
    dealt: tuple[int, ...] = ()  # seat by seat, each hand in rising order; then the upcard
    game: Game | None = None  # once the deal is complete
    moves: tuple[Move, ...] = ()  # a draw has its card here, once chance has picked it
    restocks: tuple[tuple[int, tuple[int, ...]], ...] = ()  # after how many moves, and the new stock

    def __deepcopy__(self, memo: Any) -> "Position":
        return self

    def chances(self) -> dict[int, float]:
        """Each hand is dealt from its lowest card up, so that the tree has it once and not six times."""
        if self.dealer is None:
            return _evenly(range(self.rules.num_players))
        if self.game:
            return _evenly(self.game.stock)
        rest = [card for card in self.rules.deck if card not in self.dealt]
        if len(self.dealt) == HAND_SIZE * self.rules.num_players:
            return _evenly(rest)
        held = len(self.dealt) % HAND_SIZE
        higher = [card for card in rest if not held or card > self.dealt[-1]]
        wanted = HAND_SIZE - held
        ways = {card: comb(len(higher) - place - 1, wanted - 1) for place, card in enumerate(higher)}
        return {card: count / comb(len(higher), wanted) for card, count in ways.items() if count}

    def after(self, action: int) -> "Position":
        if self.player == CHANCE:
            return self._after_chance(action)
        assert self.game
        move = Move(self.player, action, None)
        if action == DRAW_STOCK and action in self.game.legal_actions:
            return self._replace(player=CHANCE, moves=(*self.moves, move))
        game, restocks = self.game.copy(), self.restocks
        game.step(action)
        if self.rules.stock_out == "reshuffle" and game.stock and not self.game.stock:
            restocks = (*restocks, (len(self.moves) + 1, game.stock))
        return self._replace(player=_player(game), game=game, moves=(*self.moves, move), restocks=restocks)

    def _after_chance(self, outcome: int) -> "Position":
        if outcome not in self.chances():
            raise ValueError(f"chance cannot pick {outcome} here; its outcomes are {list(self.chances())}")
        if self.dealer is None:
            return self._replace(dealer=outcome)
        if self.game:
            game = self.game.copy()
            game.draw_next(outcome)
            game.step(DRAW_STOCK)
            draw = Move(self.moves[-1].seat, DRAW_STOCK, outcome)
            return self._replace(player=draw.seat, game=game, moves=(*self.moves[:-1], draw))
        players = self.rules.num_players
        if len(self.dealt) < HAND_SIZE * players:
            return self._replace(dealt=(*self.dealt, outcome))
        hands = [self.dealt_to(seat) for seat in turn_order(players, self.dealer)]
        deck = [*(card for lap in zip(*hands, strict=True) for card in lap), outcome]
        game = Game(self.rules, 0, {"deck": deck, "dealer": self.dealer})
        return self._replace(player=_player(game), dealt=(*self.dealt, outcome), game=game)

    def dealt_to(self, seat: int) -> tuple[int, ...]:
        return self.dealt[HAND_SIZE * seat : HAND_SIZE * (seat + 1)]

    @property
    def blind_moves(self) -> int:
        """How many moves are made before the players look at their cards."""
        return self.rules.num_players if self.rules.throw_down else 0

    def seen_in_deal(self, seat: int) -> tuple[int, ...]:
        blind = len(self.moves) < self.blind_moves and self.player != TERMINAL
        return () if blind else self.dealt_to(seat)

    def seen_in_private(self, seat: int) -> tuple[int, ...]:
        drawn = (card for mover, _, card in self.moves if mover == seat and card is not None)
        return (*self.seen_in_deal(seat), *drawn)

    def story(self, seats: Iterable[int]) -> str:
        """All that these seats have seen, in order."""
        seats = list(seats)
        parts = [
            f"dealer {self.dealer}",
            *(f"{seat} gets {cards_text(self.seen_in_deal(seat))}" for seat in seats),
        ]
        if self.game:
            parts.append(f"upcard {cards_text(self.dealt[-1:])}")
        for seat, action, card in self.moves:
            drawn = f" {cards_text([card])}" if card is not None and seat in seats else ""
            parts.append(f"{seat} {_move_text(action)}{drawn}")
        if self.game and self.player == TERMINAL:
            parts += [f"{seat} shows {cards_text(cards)}" for seat, cards in enumerate(self.game.cards)]
        return "; ".join(parts)


def _player(game: Game) -> int:
    seat = game.to_move
    return TERMINAL if seat is None else seat


def _evenly(outcomes: Sequence[int]) -> dict[int, float]:
    return dict.fromkeys(outcomes, 1 / len(outcomes))


def cards_text(cards: Iterable[int]) -> str:
    return " ".join(_CARD_TEXTS[card] for card in cards)


def _move_text(action: int) -> str:
    return f"discards {_CARD_TEXTS[action]}" if action < NUM_CARDS else _MOVE_WORDS[action]


def other_cards(position: Position, observer: int, rng: random.Random) -> list[int]:
    """The cards dealt and drawn, in order, with those that the observer did not see picked afresh.

    A card that a rival shows came from any one of its unseen deals or draws out of the right stock.
    """
    cards = list(position.dealt)
    stock_of = dict.fromkeys(position.rules.deck, 0)  # for each card not yet placed, the stock that it was in
    unseen: dict[tuple[int, int], list[int]] = defaultdict(list)  # places in `cards`, by seat and stock

    def show(seat: int, card: int) -> None:
        if card in stock_of:
            places = unseen[seat, stock_of.pop(card)]
            cards[places.pop(rng.randrange(len(places)))] = card

    for place, card in enumerate(position.dealt):
        seat = place // HAND_SIZE
        if seat == position.rules.num_players or card in position.seen_in_deal(observer):
            del stock_of[card]
        else:
            unseen[seat, 0].append(place)
    restocks, stock = dict(position.restocks), 0
    for number, (seat, action, drawn) in enumerate(position.moves):
        if number in restocks:
            stock += 1
            stock_of |= dict.fromkeys(restocks[number], stock)
        if action < NUM_CARDS:
            show(seat, action)
        elif drawn is not None:
            cards.append(drawn)
            if seat == observer:
                del stock_of[drawn]
            else:
                unseen[seat, stock].append(len(cards) - 1)
    if position.game and position.player == TERMINAL:
        for seat, hand in enumerate(position.game.cards):
            for card in hand:
                show(seat, card)
    for (seat, stock), places in unseen.items():
        for card in rng.sample([card for card, its in stock_of.items() if its == stock], len(places)):
            show(seat, card)
    for start in range(0, min(len(position.dealt), HAND_SIZE * position.rules.num_players), HAND_SIZE):
        stop = min(start + HAND_SIZE, len(position.dealt))
        cards[start:stop] = sorted(cards[start:stop])
    return cards
