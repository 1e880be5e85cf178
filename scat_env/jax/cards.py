"""Cards in JAX: their scores, sets of them, and how random words become cards.

JAX has no 64-bit integers by default, so a set of cards or actions is two words of bits. Nothing here
indexes by a traced number, as XLA makes a slow loop of each such lookup on a CPU.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from ..cards import HAND_SIZE, NUM_CARDS, NUM_RANKS, RANK_POINTS
from ..engine.sets import STRAIGHT_FLUSH
from ..engine.state import HALVES_PER_POINT, NO_CARD
from ..rules import Rules

Tree = TypeVar("Tree")

WORDS = 2
NO_CARDS = np.zeros(WORDS, np.uint32)
_SPLIT = NUM_CARDS // WORDS  # two suits in each word, and the other actions at the end of the second
_STARTS = np.array([0, _SPLIT], np.int32)
_USED = np.array([2**_SPLIT - 1, 2**32 - 1], np.uint32)
_ACE, _KING = RANK_POINTS[0], RANK_POINTS[-1]
_STRIDE = np.uint32(0x9E3779B9)  # 2**32 over the golden ratio


def once(tree: Tree) -> Tree:
    """The same whole numbers or flags, computed only once.

    XLA repeats cheap arithmetic for each element that needs it, and on a CPU it ignores
    `optimization_barrier`. It never repeats a remainder, so this takes one that changes nothing.
    """

    def kept(values: Array) -> Array:
        numbers = values.astype(jnp.promote_types(values.dtype, jnp.uint8))
        return lax.rem(numbers, numbers.dtype.type(jnp.iinfo(numbers.dtype).max)).astype(values.dtype)

    return jax.tree.map(kept, tree)


def pick(rows: Array, index: Array) -> Array:
    """`rows[index]` for a few rows, where either the rows or the index are single numbers."""
    return lax.select_n(*jnp.broadcast_arrays(index, *rows))


def suit_of(card: Array) -> Array:
    """A card's suit, or −1 for NO_CARD."""
    return lax.div(card + NUM_RANKS, jnp.int32(NUM_RANKS)) - 1


def rank_of(card: Array) -> Array:
    """A card's rank, from 0 for an ace, or −1 for NO_CARD."""
    return lax.rem(card, jnp.int32(NUM_RANKS))


def points_of(card: Array) -> Array:
    rank = rank_of(card)
    return jnp.where(rank == 0, _ACE, jnp.minimum(rank + 1, _KING))


def scores(rules: Rules, hands: Array) -> Array:
    """What hands of three score, in half points. Any of their cards may be NO_CARD."""
    cards = jnp.unstack(hands, axis=-1)
    (a, b, c), (suit_a, suit_b, suit_c) = map(points_of, cards), map(suit_of, cards)
    with_first = a + b * (suit_b == suit_a) + c * (suit_c == suit_a)
    score = HALVES_PER_POINT * jnp.maximum(with_first, jnp.maximum(b + c * (suit_c == suit_b), c))
    lowest, highest = rank_of(hands).min(-1), rank_of(hands).max(-1)
    if rules.three_of_a_kind:
        triple = (lowest != NO_CARD) & (lowest == highest)
        score = jnp.where(triple, round(HALVES_PER_POINT * rules.three_of_a_kind), score)
    if rules.straight_flush:
        flush = (suit_a == suit_b) & (suit_a == suit_c)
        score = jnp.where(flush & (highest - lowest == HAND_SIZE - 1), STRAIGHT_FLUSH, score)
    return score


def fixed_set(members: Iterable[int]) -> np.ndarray:
    """A set that is known before tracing."""
    second, first = divmod(sum(1 << member for member in members), 1 << _SPLIT)
    return np.array([first, second], np.uint32)


def only(member: ArrayLike, condition: ArrayLike = True) -> Array:
    """The set of one member. It is empty for NO_CARD, and where the condition fails."""
    shifts = (jnp.expand_dims(member, -1) - _STARTS).astype(jnp.uint32)  # by 32 or more gives 0
    return (jnp.expand_dims(condition, -1).astype(jnp.uint32) << shifts) & _USED


def set_of(cards: Array) -> Array:
    """The set of some different cards."""
    words = [(np.uint32(1) << (cards - start).astype(jnp.uint32)).sum(dtype=jnp.uint32) for start in _STARTS]
    return jnp.stack(words) & _USED


def set_size(bits: Array) -> Array:
    return lax.population_count(bits).sum(dtype=jnp.int32)


def flags(bits: Array, length: int = NUM_CARDS) -> Array:
    """For each number below `length`, whether it is a member."""
    first, second = np.transpose([fixed_set([member]) for member in range(length)])
    return (bits[..., :1] & first) | (bits[..., 1:] & second) != 0


def by_suit(summary: Callable[[Array], Array], bits: Array) -> Array:
    """A word with a byte for each suit, spades lowest: the `summary` of the bits of its ranks."""
    halves = summary(bits & (2**NUM_RANKS - 1)) | summary(bits >> NUM_RANKS) << 8
    return halves[..., 0] | halves[..., 1] << 16


def total_points(ranks: Array) -> Array:
    """The points of a suit's ranks, added one binary digit at a time."""
    digits = range(_ACE.bit_length())
    having = [sum((points >> n & 1) << rank for rank, points in enumerate(RANK_POINTS)) for n in digits]
    return jnp.asarray(sum(lax.population_count(ranks & having[n]) << n for n in digits))


def best_points(ranks: Array) -> Array:
    """The points of the best of a suit's ranks, or 0."""
    return jnp.where(ranks & 1, _ACE, jnp.minimum(32 - lax.clz(ranks), _KING))


def _mix(word: Array) -> Array:
    """MurmurHash3's finaliser, a bijection."""
    word = (word ^ (word >> 16)) * np.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * np.uint32(0xC2B2AE35)
    return word ^ (word >> 16)


def random_words(seed: Array, step: Array, count: int) -> Array:
    """The 32-bit words for one step of the episode that this two-word seed names.

    A word becomes a card by `%`, which favours no card by more than 52 / 2**32.
    """
    counters = step.astype(jnp.uint32) * count + np.arange(count, dtype=np.uint32)
    return _mix(_mix(seed[0] + counters * _STRIDE) ^ seed[1])


def deal_places(words: Array, deck_size: int) -> Array:
    """A different place in the deck for each word, with every order as likely as any other.

    Word n picks among the places that are left once n are gone (a Lehmer code), so no deck is shuffled.
    """
    picks = (words % (deck_size - np.arange(len(words), dtype=np.uint32))).astype(jnp.int32)
    places = picks
    for earlier in reversed(range(len(words) - 1)):
        places += (np.arange(len(words)) > earlier) & (places >= picks[earlier])
    return once(places)


def draw_card(stock: Array, word: Array) -> Array:
    """The card of the set that a word picks, found by bisection."""
    place = word % jnp.maximum(set_size(stock), 1).astype(jnp.uint32)
    in_first = lax.population_count(stock[0])
    second = place >= in_first
    bits, place = jnp.where(second, stock[1], stock[0]), jnp.where(second, place - in_first, place)
    found = jnp.uint32(0)
    for width in (16, 8, 4, 2, 1):
        below = lax.population_count(bits & ((1 << (found + width)) - 1))
        found = jnp.where(below <= place, found + width, found)
    return found.astype(jnp.int32) + second * _SPLIT
