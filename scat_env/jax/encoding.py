"""What a seat may know, as the vectors that `scat_env.observation` lays out, in both encodings.

Pieces are joined as one-byte counts and scaled in a single pass, which is far faster than joining floats.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from ..cards import HAND_SIZE, NUM_ACTIONS, NUM_CARDS, NUM_PLACES, NUM_RANKS, RANK_POINTS, RANKS
from ..engine.state import DISCARDING, HALVES_PER_POINT, NO_CARD, NOBODY, OVER, THROWING
from ..observation import (
    COUNT_SCALE,
    FRACTION,
    LAP_STEPS,
    LIFE_STEPS,
    LIVES_SCALE,
    LOWEST_SCORE_STEP,
    PASSED,
    PLAYING_PHASES,
    SCORE_STEPS,
    SHARE_STEPS,
    THREW,
    TOOK,
    Layout,
    Piece,
)
from ..rules import STOCK_OUTS, Rules
from .cards import (
    Tree,
    best_points,
    by_suit,
    fixed_set,
    flags,
    once,
    only,
    pick,
    points_of,
    rank_of,
    scores,
    set_of,
    suit_of,
    total_points,
)
from .game import Public, Seats, Table, next_seat

# Each piece's whole counts of its unit, by name. A seat's piece has a row for each seat, from the observer's.
Counts = dict[str, Array]

_BYTES = np.arange(0, 32, 8, dtype=np.uint32)  # where each of a word's lies


class View(NamedTuple):
    """Common knowledge, and one seat's own cards and moves. The encoder is handed nothing else."""

    public: Public
    seat: Array
    cards: Array  # four, of which the last is NO_CARD unless it is about to discard
    legal: Array


class Observation(NamedTuple):
    vector: Array
    mask: Array
    cards: Array  # in the sorted encoding, the card in each place


def _all_cards(table: Table, seat: Array) -> Array:
    return jnp.append(
        pick(table.hands, seat), jnp.where(seat == table.public.to_move, table.picked_up, NO_CARD)
    )


def view_of(table: Table, seat: Array) -> View:
    cards = jnp.where(table.public.phase == THROWING, NO_CARD, _all_cards(table, seat))
    return View(table.public, seat, once(cards), table.legal * (seat == table.public.to_move))


def _seats_from(rules: Rules, seat: Array) -> Array:
    seats = seat + np.arange(rules.num_players, dtype=np.int32)
    return jnp.where(seats < rules.num_players, seats, seats - rules.num_players)


def _of_seats(by_seat: Array, seats: Array) -> Array:
    return jax.vmap(pick, (None, 0))(by_seat, seats)


def _scores_without_each(rules: Rules, cards: Array, fourth: Array) -> Array:
    """For each of the first three cards and then a fourth, what the other three score."""
    return scores(rules, jnp.where(np.eye(NUM_PLACES, HAND_SIZE, dtype=bool), fourth, cards[:HAND_SIZE]))


def _score_counts(rules: Rules, public: Public, cards: Array) -> Counts:
    without = _scores_without_each(rules, cards, cards[-1])
    score = jnp.where((cards == public.just_taken) & (cards != NO_CARD), 0, without).max()
    may_take = (cards[-1] == NO_CARD) & (cards[0] != NO_CARD) & (public.top != NO_CARD)
    return {
        "score_without": without * (cards != NO_CARD),
        "score": score,
        "score_with_top": may_take * _scores_without_each(rules, cards, public.top)[:-1].max(),
        "score_steps": score >= HALVES_PER_POINT * (LOWEST_SCORE_STEP + np.arange(SCORE_STEPS)),
    }


def _suit_words(rules: Rules, view: View, known: Seats) -> Counts:
    """The pieces with a number for each suit, as words of four bytes."""
    public, held = view.public, once(set_of(view.cards))
    unseen = fixed_set(rules.deck) & ~(held | only(public.top) | public.buried | sum(public.seats.took))
    words = {
        "suit_totals": by_suit(total_points, held),
        "suit_counts": by_suit(lax.population_count, held),
        "suit_best": by_suit(best_points, held),
        "suit_tens": by_suit(lambda ranks: ranks >> RANKS.index("10"), held),
        "top_suit": _suit_flag(public.top),
        "unseen_totals": by_suit(total_points, unseen),
        "unseen_best": by_suit(best_points, unseen),
        "took_totals": by_suit(total_points, known.took),
        "threw_best": by_suit(best_points, known.threw),
        "passed_best": by_suit(best_points, known.passed),
    }
    return once(words)


def _suit_flag(card: Array) -> Array:
    return np.uint32(1) << 8 * suit_of(card).astype(jnp.uint32)


def _unpacked(words: Tree, order: ArrayLike = _BYTES) -> Tree:
    """Each word's four bytes, from these shifts."""
    return jax.tree.map(lambda word: (word[..., None] >> order & 0xFF).astype(jnp.int32), words)


def _table_counts(rules: Rules, public: Public, seats: Array, known: Seats) -> Counts:
    """The other pieces that the encodings share."""
    players = (public.lives_to_lose > 0).sum()
    options = {
        "match": rules.episode == "match",
        "pays_win": rules.reward == "win",
        "three_of_a_kind": (None, 30, 30.5).index(rules.three_of_a_kind),
        "straight_flush": rules.straight_flush,
        "min_knock": HALVES_PER_POINT * rules.min_knock,
        "stand_pat": rules.stand_pat,
        "stock_out": STOCK_OUTS.index(rules.stock_out),
    }
    return jax.tree.map(jnp.asarray, options) | {
        "top_points": points_of(public.top),
        "knocked": public.knocker != NOBODY,
        "lap_steps": public.turn >= players * (1 + np.arange(LAP_STEPS)),
        "stock": public.stock_size,
        "players": players,
        "life_steps": _of_seats(public.lives_to_lose, seats)[:, None] > np.arange(LIFE_STEPS),
        "dealer": seats == public.dealer,
        "knocker": seats == public.knocker,
        "draws": jnp.minimum(known.draws, COUNT_SCALE),
        "takes": jnp.minimum(known.takes, COUNT_SCALE),
        "took_last": known.took_last,
        "threw_last": points_of(known.threw_last),
    }


def _cards_counts(rules: Rules, view: View, seats: Array, known: Seats) -> Counts:
    """The rest of the `"cards"` encoding, with each FRACTION as a float."""
    public, counts = (
        view.public,
        _unpacked(_suit_words(rules, view, known)) | _score_counts(rules, view.public, view.cards),
    )
    playing, in_game = public.phase != OVER, public.lives_to_lose > 0
    lives, laps_limit = _of_seats(public.lives_to_lose, seats), COUNT_SCALE * in_game.sum()
    pennies = jnp.maximum(lives - rules.free_ride, 0)
    # From the knocker up to the seat to move, going round.
    had_turn = (seats >= public.knocker) ^ (seats >= public.to_move) ^ (public.knocker > public.to_move)
    shown = jnp.where(flags(known.threw), round(THREW / PASSED), flags(known.passed))
    without = zip(view.cards, counts["score_without"], strict=True)
    limits = jnp.hstack([rules.max_turns, laps_limit, pennies + LIVES_SCALE])
    fractions = jnp.hstack([jnp.minimum(public.turn, limits[:2]), pennies]) / limits
    return counts | {
        "hand": flags(set_of(view.cards)),
        "score_without": jnp.asarray(sum(left * (np.arange(NUM_CARDS) == card) for card, left in without)),
        "top_rank": rank_of(public.top) == np.arange(NUM_RANKS),
        "phase": public.phase == np.arange(PLAYING_PHASES),
        "turn": fractions[0],
        "laps": fractions[1],
        "knock_penalty": jnp.float32(1 - 1 / rules.knock_penalty),
        "buried": flags(public.buried | ~fixed_set(rules.deck)),
        "pennies": fractions[2:],
        "to_move": playing & (seats == public.to_move),
        "plays_next": seats == next_seat(in_game, view.seat),
        "finished": playing & (public.knocker != NOBODY) & (lives > 0) & had_turn,
        "cards": jnp.where(flags(known.took), round(TOOK / PASSED), shown),
        "action_mask": flags(view.legal, NUM_ACTIONS),
    }


def _ranks_count(rules: Rules) -> bool:
    return bool(rules.three_of_a_kind or rules.straight_flush)


def _packed(numbers: Array) -> Array:
    return (numbers.astype(jnp.uint32) << _BYTES).sum(dtype=jnp.uint32)


def _places(keys: list[Array]) -> Array:
    """A word with each byte's place, highest first, by these words in turn. Ties keep their order.

    Bytes are below 128, so one subtraction compares all four with their neighbours.
    """
    ones, places = np.uint32(0x01010101), jnp.uint32(0)
    for shift in _BYTES[1:]:
        behind = ones << 32 - shift
        for key in reversed(keys):
            neighbours = key >> shift | key << 32 - shift
            behind = (neighbours + 127 * ones + behind - key) >> 7 & ones
        places += behind
    return once(places)


def _order(places: Array) -> Array:
    """The shifts that take a word's bytes by their places."""
    return _unpacked(once(sum(shift << 8 * (places >> shift & 0xFF) for shift in _BYTES))).astype(jnp.uint32)


def _sorted(rules: Rules, view: View, words: Counts) -> tuple[Array, Array]:
    """The order of the suits, and the card in each place, as `engine/sorting.py` has them."""
    by_seat = zip(words["took_totals"], words["threw_best"], words["passed_best"], strict=True)
    places = _places(
        [
            words["suit_totals"],
            words["suit_best"] << 2 | words["top_suit"] << 1 | _suit_flag(view.public.just_taken),
            *[words["suit_tens"]] * _ranks_count(rules),
            words["unseen_totals"],
            words["unseen_best"],
            *(word for seat in by_seat for word in seat),
        ]
    )
    cards = view.cards
    weakness = _unpacked(places, 8 * suit_of(cards).astype(jnp.uint32))
    below_ace = NUM_RANKS - rank_of(cards + NUM_RANKS - 1)
    order = _order(_places([once(_packed((weakness * NUM_RANKS + below_ace) * (cards != NO_CARD)))]))
    return _order(places), once(_unpacked(once(_packed(cards - NO_CARD)), order) + NO_CARD)


def _sorted_counts(rules: Rules, view: View, seats: Array, known: Seats) -> Counts:
    """The rest of the `"sorted"` encoding, and the sorted `cards`."""
    public, words = view.public, _suit_words(rules, view, known)
    (order, cards), lives = _sorted(rules, view, words), _of_seats(public.lives_to_lose, seats)
    counts = _score_counts(rules, public, cards) | _unpacked(words, order)
    may_discard = (public.phase == DISCARDING) & (view.seat == public.to_move) & (cards != public.just_taken)
    return counts | {
        "cards": cards,
        "points": points_of(cards),
        "ranks": (rank_of(cards) + 1) * _ranks_count(rules),
        "top_rank": (rank_of(public.top) + 1) * _ranks_count(rules),
        "top_gain": jnp.clip(
            counts["score_with_top"] - counts["score"], 0, HALVES_PER_POINT * max(RANK_POINTS)
        ),
        "turns_left": jnp.clip(rules.max_turns - public.turn, 0, COUNT_SCALE),
        "knock_penalty": jnp.int32(SHARE_STEPS * (rules.knock_penalty - 1) // rules.knock_penalty),
        "lives": lax.div(SHARE_STEPS * lives, lives + LIVES_SCALE),
        "action_mask": jnp.append(may_discard, flags(view.legal, NUM_ACTIONS)[NUM_CARDS:]),
    }


def _scaled(counts: Array, pieces: tuple[Piece, ...]) -> Array:
    """Counts times their units. Each unit is in two parts, so that the product is rounded only once."""
    units = np.repeat([piece.unit for piece in pieces], [piece.size for piece in pieces])
    coarse = units.astype(np.float16).astype(np.float32)
    return counts * coarse + counts * (units - coarse).astype(np.float32)


def encode(rules: Rules, layout: Layout, view: View) -> Observation:
    """The vector of a view, which equals the numba engine's to the bit, and what its actions mean."""
    players, seats = rules.num_players, _seats_from(rules, view.seat)
    known = jax.tree.map(lambda by_seat: _of_seats(by_seat, seats), view.public.seats)
    own_counts = _sorted_counts if layout.encoding == "sorted" else _cards_counts
    counts = _table_counts(rules, view.public, seats, known) | own_counts(rules, view, seats, known)

    mask = Piece("action_mask", layout.num_actions, "")
    as_bytes = {name: count.astype(jnp.uint8) for name, count in counts.items()}
    by_seat = jnp.column_stack([as_bytes[piece.name] for piece in layout.seat])
    joined = jnp.hstack(
        [*(as_bytes[piece.name] for piece in layout.common), by_seat.ravel(), as_bytes[mask.name]]
    )
    pieces = (*layout.pieces(players), mask)
    vector = _scaled(joined, pieces)
    starts = [place.start for place in layout.slices(players).values()]
    values = [counts[piece.name] for piece in layout.common]
    values += [counts[piece.name][place] for place in range(players) for piece in layout.seat]
    for piece, start, value in zip(pieces, starts, values, strict=False):
        if piece.unit == FRACTION:
            vector += value.astype(jnp.float32) * (np.arange(len(vector)) == start)
    return Observation(
        vector, counts[mask.name], counts["cards"] if layout.encoding == "sorted" else view.cards
    )
