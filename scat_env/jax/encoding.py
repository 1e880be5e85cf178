"""The observation, as `scat_env.observation` lays it out, and the critic's state, in both encodings.

Pieces are joined as one-byte counts and scaled in a single pass, which is far faster than joining floats.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from ..cards import HAND_SIZE, NUM_ACTIONS, NUM_CARDS, NUM_PLACES, NUM_RANKS, NUM_SUITS, RANK_POINTS, RANKS
from ..engine.state import DISCARDING, HALVES_PER_POINT, NO_CARD, NOBODY, OVER, THIRTY_ONE, THROWING
from ..observation import (
    COUNT_SCALE,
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
Counts = dict[str, Any]

_BYTES = np.arange(0, 32, 8, dtype=np.uint32)  # the shift to each byte of a word
_SCORE_STEPS = HALVES_PER_POINT * (LOWEST_SCORE_STEP + np.arange(SCORE_STEPS))
_MOST_GAIN = HALVES_PER_POINT * max(RANK_POINTS)


class View(NamedTuple):
    """Common knowledge, and one seat's own cards and moves. The encoder is handed nothing else."""

    public: Public
    seat: Array
    cards: Array  # four, of which the last is NO_CARD unless it is about to discard
    legal: Array


def _all_cards(table: Table, seat: Array) -> Array:
    fourth = jnp.where(seat == table.public.to_move, table.picked_up, NO_CARD)
    return jnp.append(pick(table.hands, seat), fourth)


def view_of(table: Table, seat: Array) -> View:
    cards = jnp.where(table.public.phase == THROWING, NO_CARD, _all_cards(table, seat))
    return View(table.public, seat, once(cards), table.legal * (seat == table.public.to_move))


def _from_own_side(view: View) -> tuple[Array, Array, Seats]:
    """The seats from the observer's on, with the lives to lose and the moves of each."""
    players = len(view.public.lives_to_lose)
    seats = view.seat + np.arange(players, dtype=np.int32)
    seats = jnp.where(seats < players, seats, seats - players)
    by_seat = (view.public.lives_to_lose, view.public.seats)
    return seats, *jax.tree.map(lambda rows: jax.vmap(pick, (None, 0))(rows, seats), by_seat)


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
        "score_steps": score >= _SCORE_STEPS,
        "score_below": score < _SCORE_STEPS,
    }


def _suit_words(rules: Rules, view: View) -> Counts:
    """The pieces with a number for each suit, as words of four bytes."""
    public, held, (_, _, known) = view.public, once(set_of(view.cards)), _from_own_side(view)
    unseen = fixed_set(rules.deck) & ~(held | only(public.top) | public.buried | sum(public.seats.took))
    words = {
        "suit_totals": by_suit(total_points, held),
        "suit_counts": by_suit(lax.population_count, held),
        "suit_best": by_suit(best_points, held),
        "suit_tens": by_suit(lambda ranks: ranks >> RANKS.index("10"), held),
        "top_suit": _suit_flag(public.top),
        "top": _suit_flag(public.top) * points_of(public.top).astype(jnp.uint32),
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


def _shared_counts(view: View) -> Counts:
    """The other pieces that both encodings have."""
    public, (seats, lives, known) = view.public, _from_own_side(view)
    return {
        "top_points": points_of(public.top),
        "lap_steps": public.turn >= (lives > 0).sum() * (1 + np.arange(LAP_STEPS)),
        "stock": public.stock_size,
        "dealer": seats == public.dealer,
        "knocker": seats == public.knocker,
        "draws": jnp.minimum(known.draws, COUNT_SCALE),
        "takes": jnp.minimum(known.takes, COUNT_SCALE),
        "threw_last": points_of(known.threw_last),
    }


def _cards_counts(rules: Rules, view: View) -> Counts:
    """The rest of the `"cards"` encoding. A piece that is no count of a unit is a float."""
    public, (seats, lives, known) = view.public, _from_own_side(view)
    counts = _unpacked(_suit_words(rules, view)) | _score_counts(rules, public, view.cards)
    playing, players = public.phase != OVER, (lives > 0).sum()
    # From the knocker up to the seat to move, going round.
    had_turn = (seats >= public.knocker) ^ (seats >= public.to_move) ^ (public.knocker > public.to_move)
    shown = jnp.where(flags(known.threw), round(THREW / PASSED), flags(known.passed))
    without = zip(view.cards, counts["score_without"], strict=True)
    # One division, as XLA would turn that by a constant into a product, which rounds otherwise.
    pennies = jnp.maximum(lives - rules.free_ride, 0)
    limits = jnp.hstack([rules.max_turns, COUNT_SCALE * players, pennies + LIVES_SCALE])
    fractions = jnp.hstack([jnp.minimum(public.turn, limits[:2]), pennies]) / limits
    names = ["turn", "laps", *(f"seat_{place}.pennies" for place in range(len(seats)))]
    counts |= dict(zip(names, fractions, strict=True))
    return counts | {
        "hand": flags(set_of(view.cards)),
        "score_without": sum(left * (np.arange(NUM_CARDS) == card) for card, left in without),
        "top_rank": rank_of(public.top) == np.arange(NUM_RANKS),
        "phase": public.phase == np.arange(PLAYING_PHASES),
        "knocked": public.knocker != NOBODY,
        "players": players,
        "match": rules.episode == "match",
        "pays_win": rules.reward == "win",
        "three_of_a_kind": (None, 30, 30.5).index(rules.three_of_a_kind),
        "straight_flush": rules.straight_flush,
        "min_knock": HALVES_PER_POINT * rules.min_knock,
        "knock_penalty": 1 - 1 / rules.knock_penalty,
        "stand_pat": rules.stand_pat,
        "stock_out": STOCK_OUTS.index(rules.stock_out),
        "buried": flags(public.buried | ~fixed_set(rules.deck)),
        "life_steps": lives[:, None] > np.arange(LIFE_STEPS),
        "pennies": 0 * pennies,
        "to_move": playing & (seats == public.to_move),
        "plays_next": seats == next_seat(public.lives_to_lose > 0, view.seat),
        "finished": playing & (public.knocker != NOBODY) & (lives > 0) & had_turn,
        "took_last": known.took_last,
        "cards": jnp.where(flags(known.took), round(TOOK / PASSED), shown),
        "action_mask": flags(view.legal, NUM_ACTIONS),
    }


def _ranks_count(rules: Rules) -> bool:
    return bool(rules.three_of_a_kind or rules.straight_flush)


def _packed(numbers: Array) -> Array:
    return once((numbers.astype(jnp.uint32) << _BYTES).sum(dtype=jnp.uint32))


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
    word = jnp.asarray(sum(shift << 8 * (places >> shift & 0xFF) for shift in _BYTES))
    return _unpacked(once(word)).astype(jnp.uint32)


def _suit_keys(rules: Rules, view: View, words: Counts) -> list[Array]:
    """What makes a suit stronger, in the order in which the numba engine's `rank_suits` compares it."""
    by_seat = zip(words["took_totals"], words["threw_best"], words["passed_best"], strict=True)
    return [
        words["suit_totals"],
        words["suit_best"] << 2 | words["top_suit"] << 1 | _suit_flag(view.public.just_taken),
        words["suit_tens"] * _ranks_count(rules),
        words["unseen_totals"],
        words["unseen_best"],
        *(word for seat in by_seat for word in seat),
    ]


def _sorted_cards(cards: Array, suit_places: Array) -> Array:
    """Four cards from the lowest of the weakest suit, with each ace above its king and NO_CARD last."""
    weakness = _unpacked(suit_places, 8 * suit_of(cards).astype(jnp.uint32))
    below_ace = NUM_RANKS - rank_of(cards + NUM_RANKS - 1)
    order = _order(_places([_packed((weakness * NUM_RANKS + below_ace) * (cards != NO_CARD))]))
    return once(_unpacked(_packed(cards - NO_CARD), order) + NO_CARD)


def _sorted_counts(rules: Rules, view: View) -> Counts:
    """The rest of the `"sorted"` encoding, and the `places` of the sorted hand."""
    public, words, (_, lives, _) = view.public, _suit_words(rules, view), _from_own_side(view)
    suit_places = _places(_suit_keys(rules, view, words))
    cards = _sorted_cards(view.cards, suit_places)
    counts = _score_counts(rules, public, cards) | _unpacked(words, _order(suit_places))
    may_discard = (public.phase == DISCARDING) & (view.seat == public.to_move) & (cards != public.just_taken)
    return counts | {
        "places": cards,
        "points": points_of(cards),
        "ranks": (rank_of(cards) + 1) * _ranks_count(rules),
        "top_rank": (rank_of(public.top) + 1) * _ranks_count(rules),
        "top_gain": jnp.clip(counts["score_with_top"] - counts["score"], 0, _MOST_GAIN),
        "laps": jnp.minimum(public.turn // (lives > 0).sum(), COUNT_SCALE),
        "turns_left": jnp.clip(rules.max_turns - public.turn, 0, COUNT_SCALE),
        "lives": lax.div(SHARE_STEPS * lives, lives + LIVES_SCALE),
        "action_mask": jnp.append(may_discard, flags(view.legal, NUM_ACTIONS)[NUM_CARDS:]),
    }


def _scaled(counts: Array, units: np.ndarray) -> Array:
    """Each unit is in two parts, so that the product is rounded once, as in the numba engine."""
    coarse = units.astype(np.float16).astype(np.float32)
    return counts * coarse + counts * (units - coarse).astype(np.float32)


def encode(rules: Rules, layout: Layout, view: View) -> tuple[Array, Array, Array | None]:
    """A view's vector and action mask, and in the sorted encoding the card in each place of the hand."""
    own_counts = _sorted_counts if layout.encoding == "sorted" else _cards_counts
    counts = jax.tree.map(jnp.asarray, _shared_counts(view) | own_counts(rules, view))
    common = [counts[piece.name].astype(jnp.uint8) for piece in layout.common]
    by_seat = jnp.column_stack([counts[piece.name].astype(jnp.uint8) for piece in layout.seat])
    units = [piece.unit for piece in layout.pieces(rules.num_players) for _ in range(piece.size)]
    joined = jnp.hstack([*common, by_seat.ravel(), counts["action_mask"]])
    vector = _scaled(joined, np.append(units, np.ones(layout.num_actions)))
    for name, where in layout.slices(rules.num_players).items():
        if name in counts and jnp.issubdtype(counts[name].dtype, jnp.floating):
            vector += counts[name].astype(jnp.float32) * (np.arange(len(vector)) == where.start)
    return vector, counts["action_mask"], counts.get("places")


def encode_state(rules: Rules, layout: Layout, table: Table) -> Array:
    """Each seat's cards from the seat to move on, the stock's, and the other seats' scores."""
    view = view_of(table, table.public.to_move)
    hands = jax.vmap(_all_cards, (None, 0))(table, _from_own_side(view)[0])
    sets = jnp.vstack([jax.vmap(set_of)(hands), table.stock])
    planes = flags(sets).reshape(-1, NUM_SUITS, NUM_RANKS)
    if layout.encoding == "sorted":
        # Suits that tie in the observation are told apart by these sets, from their kings down.
        high, low = by_suit(lambda ranks: ranks >> 7, sets), by_suit(lambda ranks: ranks & 0x7F, sets)
        keys = [*_suit_keys(rules, view, _suit_words(rules, view)), *jnp.column_stack([high, low]).ravel()]
        planes = planes[:, _order(_places(keys)) // 8]
    shown = _scaled(scores(rules, hands[1:, :HAND_SIZE]).astype(jnp.uint8), np.array(1 / THIRTY_ONE))
    return jnp.append(planes, shown)
