"""Card and action numbers, and their text."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .arrays import Array
from .checks import whole_number

SUITS = "SHDC"
SUIT_SIGNS = "♠♥♦♣"
RANKS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
RANK_POINTS = (11, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10)
"""The points of each rank, from the ace to the king."""
NUM_SUITS = len(SUITS)
"""How many suits a full deck has."""
NUM_RANKS = len(RANKS)
NUM_CARDS = NUM_SUITS * NUM_RANKS
HAND_SIZE = 3

DRAW_STOCK = NUM_CARDS
"""Action 52: draw from the stock. Each action below it discards the card of that number."""
TAKE_DISCARD = DRAW_STOCK + 1
"""Action 53: take the top discard."""
KNOCK = TAKE_DISCARD + 1
"""Action 54: knock."""
THROW_DOWN = KNOCK + 1
"""Action 55: call a showdown before seeing the cards, where the rules allow it."""
PASS = THROW_DOWN + 1
"""Action 56: decline to throw down, show a dealt 31, or keep the hand after a knock."""
NUM_ACTIONS = PASS + 1
"""How many actions there are: 57."""
MAX_CHOICES = HAND_SIZE + 1  # no position has more legal actions
NUM_PLACES = HAND_SIZE + 1  # of the sorted hand
NUM_SORTED_ACTIONS = NUM_PLACES + NUM_ACTIONS - NUM_CARDS  # a discard from each place, then the other moves
_MOVE_NAMES = ("draw from the stock", "take the top discard", "knock", "throw down", "pass")

_CARD_BY_TEXT = {
    rank_text + suit_text: NUM_RANKS * suit + rank
    for suit in range(NUM_SUITS)
    for suit_text in (SUITS[suit], SUIT_SIGNS[suit], "♤♡♢♧"[suit])
    for rank_text, rank in [*zip(RANKS, range(NUM_RANKS), strict=True), ("T", RANKS.index("10"))]
}
_EMOJI_STYLE = "\ufe0f"  # phones add it after a suit sign


def parse_card(card: int | str) -> int:
    """Return the number, from 0 to 51, of a `card` given as a number or as text: `AS`, `10h`, `TH` or `10♥`.

    Raises:
        ValueError: If it is no card.
    """
    if not isinstance(card, str):
        return whole_number("a card", card, 0, NUM_CARDS - 1)
    number = _CARD_BY_TEXT.get(card.replace(_EMOJI_STYLE, "").strip().upper())
    if number is None:
        raise ValueError(f"{card!r} is not a card; write a rank and then a suit, as in 'AS' or '10H'")
    return number


def parse_cards(name: str, cards: Iterable[int | str]) -> list[int]:
    """The numbers of several cards, which must all differ."""
    if isinstance(cards, str) or not isinstance(cards, Iterable):
        raise ValueError(f"{name} must be a list of cards, such as ['KS', '10S', '4H'], not {cards!r}")
    numbers: list[int] = []
    for card in map(parse_card, cards):
        if card in numbers:
            raise ValueError(f"{name} has {card_text(card)} twice")
        numbers.append(card)
    return numbers


def parse_action(action: Any, num_actions: int = NUM_ACTIONS) -> int:
    if type(action) is int and 0 <= action < num_actions:
        return action
    return whole_number("an action", action, 0, num_actions - 1)


def card_text(card: int) -> str:
    """Return a `card`'s number as text, such as `10H`."""
    suit, rank = divmod(parse_card(card), NUM_RANKS)
    return RANKS[rank] + SUITS[suit]


def action_text(action: int) -> str:
    """Return an `action`'s number in words, such as `discard 10H` or `knock`."""
    action = parse_action(action)
    return f"discard {card_text(action)}" if action < NUM_CARDS else _MOVE_NAMES[action - NUM_CARDS]


def illegal_move_text(action: int, legal: Iterable[int], num_actions: int = NUM_ACTIONS) -> str:
    def described(choice: int) -> str:
        if num_actions == NUM_SORTED_ACTIONS and choice < NUM_PLACES:
            return f"{choice} (discard from place {choice})"
        return f"{choice} ({action_text(choice + NUM_ACTIONS - num_actions)})"

    return f"illegal action {described(action)}; the legal ones are {', '.join(map(described, legal))}"


def replace_illegal(actions: Any, masks: Any) -> Array:
    """Replace illegal actions as the envs do: by a pass if that is legal, else by the lowest legal action.

    Args:
        actions: An action or an array of them, in either encoding.
        masks: The action mask of each, in the same encoding.

    Returns:
        An array of legal actions, of the shape of `actions`.
    """
    actions, masks = np.asarray(actions), np.asarray(masks, bool)
    if masks.shape not in ((*actions.shape, NUM_ACTIONS), (*actions.shape, NUM_SORTED_ACTIONS)):
        raise ValueError(f"actions of shape {actions.shape} need a mask each, not the shape {masks.shape}")
    passing = masks.shape[-1] - 1
    if actions.dtype.kind not in "iu" or ((actions < 0) | (actions > passing)).any():
        raise ValueError(f"actions must be whole numbers from 0 to {passing}, not {actions}")
    actions = actions.astype(np.int64)
    legal = np.take_along_axis(masks, actions[..., None], -1)[..., 0]
    return np.where(legal, actions, np.where(masks[..., passing], passing, masks.argmax(-1)))


def members(bits: int) -> tuple[int, ...]:
    """The cards or actions in a bit set, lowest first."""
    found = []
    while bits:
        lowest = bits & -bits
        found.append(lowest.bit_length() - 1)
        bits ^= lowest
    return tuple(found)
