"""The rules, as pure functions of one table. Chance comes in as random words.

Under `vmap` every branch runs, so a move is worked out once, with conditions in place of branches.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..cards import DRAW_STOCK, HAND_SIZE, KNOCK, NUM_CARDS, PASS, TAKE_DISCARD, THROW_DOWN
from ..engine.state import (
    DISCARDING,
    DRAWING,
    HALVES_PER_POINT,
    NO_CARD,
    NOBODY,
    OVER,
    SHOWING,
    THIRTY_ONE,
    THROWING,
)
from ..rules import Rules
from .cards import (
    NO_CARDS,
    WORDS,
    Tree,
    deal_places,
    draw_card,
    fixed_set,
    once,
    only,
    pick,
    scores,
    set_of,
    set_size,
)


class Seats(NamedTuple):
    """What all have seen each seat do in this hand. The first three are sets of cards."""

    took: Array  # taken from the pile and still held
    threw: Array
    passed: Array
    draws: Array
    takes: Array
    took_last: Array
    threw_last: Array


class Public(NamedTuple):
    """All that is common knowledge."""

    phase: Array
    to_move: Array  # at the end, the seat that moved last
    dealer: Array
    knocker: Array
    turn: Array
    top: Array
    under_top: Array
    just_taken: Array  # the discard that the seat to move has picked up, and so must keep
    buried: Array  # the set of cards under the top discard
    stock_size: Array
    lives_to_lose: Array  # by seat: the losses that would put it out, and 0 once it is out
    seats: Seats


class Table(NamedTuple):
    hands: Array  # three cards for each seat; NO_CARD for a seat that was not dealt in
    picked_up: Array  # the fourth card of a seat that is about to discard
    stock: Array  # a set: its order is settled only as cards are drawn
    legal: Array  # the set of actions open to the seat to move
    public: Public


def choose(condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    """One of two trees of the same structure, in the types of the second."""
    return jax.tree.map(lambda new, old: jnp.where(condition, new, old).astype(old.dtype), if_true, if_false)


def next_seat(among: Array, seat: Array) -> Array:
    """The first seat to the left of this one that is marked in `among`."""
    players = len(among)
    seats = np.arange(players, dtype=np.int32)
    place = jnp.where(among, jnp.where(seats > seat, seats, seats + players), 2 * players - 1).min()
    return jnp.where(place < players, place, place - players)


def _with_legal_moves(rules: Rules, table: Table) -> Table:
    public, hand = table.public, pick(table.hands, table.public.to_move)
    throwing, showing, drawing = (public.phase == phase for phase in (THROWING, SHOWING, DRAWING))
    knocked, in_stock = public.knocker != NOBODY, public.stock_size > 0
    high_enough = rules.min_knock == 0 or scores(rules, hand) >= HALVES_PER_POINT * rules.min_knock
    return table._replace(
        legal=only(hand, public.phase == DISCARDING).sum(0, jnp.uint32)
        | only(table.picked_up, table.picked_up != public.just_taken)
        | only(DRAW_STOCK, drawing & in_stock)
        | only(TAKE_DISCARD, drawing)
        | only(KNOCK, drawing & ~knocked & high_enough)
        | only(THROW_DOWN, throwing)
        | only(PASS, throwing | showing | (drawing & knocked & (rules.stand_pat | ~in_stock)))
    )


def _look_at_cards(rules: Rules, hands: Array, public: Public) -> Public:
    """Play starts left of the dealer, unless somebody has a dealt 31 to show."""
    thirty_ones = scores(rules, hands) == THIRTY_ONE
    showing = thirty_ones.any()
    return public._replace(
        phase=jnp.where(showing, SHOWING, jnp.int32(DRAWING)),
        to_move=next_seat(jnp.where(showing, thirty_ones, public.lives_to_lose > 0), public.dealer),
    )


def words_needed(rules: Rules) -> int:
    """Random words for a step: one for the upcard or a draw, three for each seat, one for the dealer."""
    return 1 + HAND_SIZE * rules.num_players + 1


def _deal(rules: Rules, dealer: Array, lives_to_lose: Array, words: Array) -> Table:
    """A new hand. The cards picked for a seat that is out stay in the stock."""
    players, in_game = rules.num_players, lives_to_lose > 0
    cards = deal_places(words[:-1], len(rules.deck))
    if len(rules.deck) < NUM_CARDS:
        cards = jnp.array(rules.deck, jnp.int32)[cards]
    top, hands = cards[0], jnp.where(in_game[:, None], cards[1:].reshape(players, HAND_SIZE), NO_CARD)
    stock = fixed_set(rules.deck) - only(top) - set_of(hands.ravel())
    no_cards, zeros = jnp.zeros((players, WORDS), jnp.uint32), jnp.zeros(players, jnp.int32)
    public = Public(
        phase=jnp.int32(THROWING),
        to_move=next_seat(in_game, dealer),
        dealer=dealer,
        knocker=jnp.int32(NOBODY),
        turn=jnp.int32(0),
        top=top,
        under_top=jnp.int32(NO_CARD),
        just_taken=jnp.int32(NO_CARD),
        buried=NO_CARDS,
        stock_size=len(rules.deck) - 1 - HAND_SIZE * in_game.sum(dtype=jnp.int32),
        lives_to_lose=lives_to_lose,
        seats=Seats(no_cards, no_cards, no_cards, zeros, zeros, zeros > 0, zeros + NO_CARD),
    )
    if not rules.throw_down:
        public = _look_at_cards(rules, hands, public)
    return Table(hands, jnp.int32(NO_CARD), stock, NO_CARDS, public)


def start(rules: Rules, words: Array) -> Table:
    """The table at the start of an episode."""
    dealer = (words[-1] % rules.num_players).astype(jnp.int32)
    lives_to_lose = jnp.full(rules.num_players, rules.lives + rules.free_ride, jnp.int32)
    return _with_legal_moves(rules, _deal(rules, dealer, lives_to_lose, words))


def _move_cards(table: Table, action: Array, drawn: Array) -> Table:
    """Draw, take or discard, and note what the others see of it."""
    public, seats = table.public, table.public.seats
    mover = jnp.arange(len(table.hands)) == public.to_move
    draws, takes, discards = action == DRAW_STOCK, action == TAKE_DISCARD, action < NUM_CARDS
    thrown = only(action, mover & discards)
    seats = Seats(
        took=(seats.took & ~thrown) | only(public.top, mover & takes),
        threw=seats.threw | thrown,
        passed=seats.passed | only(public.top, mover & (public.phase == DRAWING) & ~takes),
        draws=seats.draws + (mover & draws),
        takes=seats.takes + (mover & takes),
        took_last=jnp.where(mover & (draws | takes), takes, seats.took_last),
        threw_last=jnp.where(mover & discards, action, seats.threw_last),
    )
    return table._replace(
        hands=jnp.where(table.hands == action, table.picked_up, table.hands),
        picked_up=jnp.where(draws, drawn, jnp.where(takes, public.top, NO_CARD)),
        stock=table.stock & ~only(drawn, draws),
        public=public._replace(
            top=jnp.where(discards, action, jnp.where(takes, public.under_top, public.top)),
            under_top=jnp.where(discards, public.top, public.under_top),
            just_taken=jnp.where(takes, public.top, NO_CARD),
            buried=(public.buried & ~only(public.under_top, takes)) | only(public.top, discards),
            stock_size=public.stock_size - draws,
            seats=seats,
        ),
    )


def _pass_the_move(rules: Rules, table: Table, action: Array) -> Public:
    """Whose move is next, and in which phase, if the hand goes on."""
    public, seat = table.public, table.public.to_move
    picks_up = table.picked_up != NO_CARD
    ends_turn = (public.phase == DISCARDING) | ((public.phase == DRAWING) & ~picks_up)
    all_passed = (public.phase == THROWING) & (seat == public.dealer)
    public = public._replace(
        phase=jnp.where(picks_up, DISCARDING, jnp.where(ends_turn, DRAWING, public.phase)),
        to_move=jnp.where(picks_up, seat, next_seat(public.lives_to_lose > 0, seat)),
        knocker=jnp.where((action == KNOCK) | (action == THROW_DOWN), seat, public.knocker),
        turn=public.turn + ends_turn,
    )
    return (
        choose(all_passed, _look_at_cards(rules, table.hands, public), public) if rules.throw_down else public
    )


def _losses(rules: Rules, public: Public, shown: Array) -> Array:
    """The lives that each seat loses when these scores are shown."""
    in_game, thirty_ones = public.lives_to_lose > 0, shown == THIRTY_ONE
    lowest = shown == jnp.where(in_game, shown, THIRTY_ONE).min()
    knocker = jnp.arange(rules.num_players) == public.knocker
    losses = lowest * jnp.where(knocker, rules.knock_penalty * (lowest.sum() == 1), 1)
    losses = jnp.where(thirty_ones.any(), in_game & ~thirty_ones, losses)
    return losses * (losses < public.lives_to_lose).any()  # unless that would put everyone out


def _rewards(rules: Rules, lives_to_lose: Array, losses: Array) -> Array:
    in_game, stays_in = lives_to_lose > 0, lives_to_lose > losses
    if rules.reward == "win":
        return (stays_in & (stays_in.sum() == 1)) - (in_game & ~stays_in) / (rules.num_players - 1)
    return jnp.where(in_game, (losses.sum() - in_game.sum() * losses) / (in_game.sum() - 1), 0)


def _reshuffled(table: Table) -> Table:
    pile = table.public.buried
    public = table.public._replace(buried=NO_CARDS, under_top=NO_CARD, stock_size=set_size(pile))
    return table._replace(stock=pile, public=public)


def stopped(table: Table) -> Table:
    """The table with its episode over."""
    return table._replace(legal=NO_CARDS, public=table.public._replace(phase=jnp.int32(OVER)))


def play(rules: Rules, table: Table, action: Array, words: Array) -> tuple[Table, Array]:
    """The table after a legal action, and each seat's reward. A move may draw or deal, never both."""
    before = table.public
    table = _move_cards(table, action, once(draw_card(table.stock, words[0])))
    table = table._replace(hands=once(table.hands))
    public, shown = _pass_the_move(rules, table, action), once(scores(rules, table.hands))
    table = table._replace(public=public)

    ends_turn, thirty_one = public.turn > before.turn, (shown == THIRTY_ONE).any()
    unknocked, no_stock = public.knocker == NOBODY, public.stock_size == 0
    stock_out = unknocked & no_stock & (rules.stock_out != "reshuffle")
    out_of_turns = unknocked & (public.turn >= rules.max_turns)
    ends_hand = ends_turn & (thirty_one | (public.to_move == public.knocker) | stock_out | out_of_turns)
    ends_hand = once(ends_hand | (before.phase == SHOWING) | (action == THROW_DOWN))
    redeal = stock_out & ~thirty_one & (rules.stock_out == "redeal")
    losses = once(_losses(rules, public, shown) * (ends_hand & ~redeal))

    left = jnp.maximum(public.lives_to_lose - losses, 0).astype(jnp.int32)
    after_hand = stopped(table._replace(public=public._replace(to_move=before.to_move, lives_to_lose=left)))
    if rules.episode == "match":
        next_hand = _deal(rules, next_seat(left > 0, public.dealer), left, words)
        after_hand = choose((left > 0).sum() < 2, after_hand, next_hand)
    if rules.stock_out == "reshuffle":
        table = choose(ends_turn & no_stock, _reshuffled(table), table)
    table = _with_legal_moves(rules, choose(ends_hand, after_hand, table))
    return table, _rewards(rules, public.lives_to_lose, losses).astype(jnp.float32)
