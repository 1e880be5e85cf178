"""Deals afresh the cards that one seat has not seen, for searches such as ISMCTS."""

import random
from collections import defaultdict

from ..cards import HAND_SIZE, NUM_CARDS
from .position import TERMINAL, Position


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
