"""The fixed value function: what a seat would have after the hand, if `expert` played it out for all.

Values come from playouts. They are noisy but unbiased, which is all that a control variate needs.
"""

import math
from typing import NamedTuple

import numpy as np

from scat_env import DRAW_STOCK, Rules
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.surface import (
    Struct,
    as_int,
    call_address,
    count_bits,
    deal,
    gather_deck,
    has,
    lives_to_lose,
    new_tables,
    nth_member,
    play,
    random_below,
    random_word,
    rule,
    shared_rule,
    stack_card,
)

from ...beliefs.rollouts import stock_of
from ...scripted import ExpertAgent
from .imaginary_observations import imagine, new_pasts

_PLAYOUTS = 32  # of each move, at least
_DEALS = 64  # played out to value the start of a hand
_TURNS_SPREAD = 8  # the draws of so many turns are spread evenly over the stock; later ones are just random
# Counters under an episode's key, far from any that deals a card.
_MOVES_COUNTER, _DEALS_COUNTER = -(2**40), -(2**41)


class Room(NamedTuple):
    """What playouts work in."""

    policy: Array  # one POLICY
    tables: Array  # where each starts, and where it is played
    log: Array
    pasts: Array
    advantages: Array  # by legal action, in turn

    @classmethod
    def of(cls, rules: Rules) -> "Room":
        tables, logs = new_tables(rules, 2)
        return cls(
            ExpertAgent().compiled_policy().struct, tables, logs[0], new_pasts(), np.zeros(MAX_CHOICES)
        )


def plays_as_baseline(agent: object) -> bool:
    """Whether this is `expert` itself, with nothing about its play changed."""
    if type(agent) is not ExpertAgent:
        return False
    return {key: value for key, value in vars(agent).items() if key not in ("name", "_rng")} == vars(
        ExpertAgent()
    )


@shared_rule
def worth(table: Struct, seat: int) -> float:
    """Between hands: the lives won so far, or where only a win pays, a guess at the final reward."""
    public = table.public
    if not public.rules.pays_win:
        return table.seats[seat].unpaid
    total = 0.0
    for other in range(public.rules.num_players):
        total += lives_to_lose(public, other) ** 2
    chance = lives_to_lose(public, seat) ** 2 / total  # close to that of an even race, at the usual lives
    return chance - (1 - chance) / (public.rules.num_players - 1)


@rule
def _usual_move(room: Room, table: Struct) -> int:
    seat = as_int(table.public.to_move)
    return call_address(room.policy[0], (table.public, seat, table.seats[seat].hand, table.legal, 0.0))


@rule
def _key_for(table: Struct, counter: int) -> np.uint64:
    """The same in all the games of a deal, so that where they are played alike their noise cancels."""
    return random_word(random_word(table.episode_key, counter), as_int(table.steps))


@rule
def _spread_card(start: Struct, key: np.uint64, playout: int) -> int:
    """A random card of the starting stock. With one key, successive playouts go through all its places."""
    size = as_int(start.public.stock_size)
    stride = 1 + random_below(key, as_int(0), size)
    while math.gcd(stride, size) > 1:
        stride += 1
    return as_int(start.stock[(random_below(key, as_int(1), size) + playout * stride) % size])


@shared_rule
def _play_out(room: Room, key: np.uint64, playout: int, action: int, seat: int) -> float:
    """The worth after this action. In one playout, every action meets the same card at each turn."""
    room.tables[1] = room.tables[0]
    start, table = room.tables[0], room.tables[1]
    table.hand_key, draws = random_word(key, 2 * playout), 0
    while True:
        turn = as_int(table.public.turn - start.public.turn)
        draws += action == DRAW_STOCK
        # Not after a reshuffle, when it would favour the cards of the starting stock over the others.
        if action == DRAW_STOCK and turn < _TURNS_SPREAD and draws <= start.public.stock_size:
            card = _spread_card(start, random_word(key, -1 - turn), playout)
            if has(stock_of(table), card):
                stack_card(table, card)
        play(table, room.log, action)
        if table.public.hands > start.public.hands:
            return worth(table, seat)
        action = _usual_move(room, table)


@shared_rule
def worth_before_deal(room: Room, table: Struct, seat: int) -> float:
    """The worth to expect after the hand that is starting, over all the ways to deal it."""
    key, total = _key_for(table, as_int(_DEALS_COUNTER)), 0.0
    for playout in range(_DEALS):
        room.tables[1] = table
        other = room.tables[1]
        other.episode_key = random_word(key, playout)
        gather_deck(other)
        deal(other)
        while other.public.hands == table.public.hands:
            play(other, room.log, _usual_move(room, other))
        total += worth(other, seat)
    return total / _DEALS


@shared_rule
def find_advantages(room: Room, table: Struct, pasts: Array, wanted: int, seat: int) -> None:
    """Fill in the worth to `seat` that each of a set of actions gains over the baseline's own move."""
    usual = _usual_move(room, table)
    wanted &= ~(1 << usual)
    for slot in range(MAX_CHOICES):
        room.advantages[slot] = 0.0
    if not wanted:
        return
    room.tables[0] = table
    for other in range(table.public.rules.num_players):
        room.pasts[other] = pasts[other]
    key, size = _key_for(table, as_int(_MOVES_COUNTER)), max(as_int(table.public.stock_size), 1)
    playouts = -(-_PLAYOUTS // size) * size
    for playout in range(playouts):
        imagine(room.policy[0], room.tables[0], room.pasts, random_word(key, 2 * playout + 1))
        baseline = _play_out(room, key, playout, usual, seat)
        for slot in range(count_bits(table.legal)):
            action = nth_member(table.legal, slot)
            if has(wanted, action):
                room.advantages[slot] += (_play_out(room, key, playout, action, seat) - baseline) / playouts
