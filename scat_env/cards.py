"""Card and action numbers, and their text."""

from collections.abc import Iterable
from typing import Any

from .checks import whole_number

SUITS = "SHDC"
SUIT_SIGNS = "♠♥♦♣"
RANKS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
RANK_POINTS = (11, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10)
NUM_SUITS = len(SUITS)
NUM_RANKS = len(RANKS)
NUM_CARDS = NUM_SUITS * NUM_RANKS
HAND_SIZE = 3

DRAW_STOCK, TAKE_DISCARD, KNOCK, THROW_DOWN, PASS = range(NUM_CARDS, NUM_CARDS + 5)
NUM_ACTIONS = PASS + 1
MAX_CHOICES = HAND_SIZE + 1  # no position has more legal actions
_MOVE_NAMES = ("draw from the stock", "take the top discard", "knock", "throw down", "pass")

_CARD_BY_TEXT = {
    rank_text + suit_text: NUM_RANKS * suit + rank
    for suit in range(NUM_SUITS)
    for suit_text in (SUITS[suit], SUIT_SIGNS[suit], "♤♡♢♧"[suit])
    for rank_text, rank in [*zip(RANKS, range(NUM_RANKS), strict=True), ("T", RANKS.index("10"))]
}
_EMOJI_STYLE = "\ufe0f"  # phones add it after a suit sign


def parse_card(card: int | str) -> int:
    """The number of a card given as a number or as text such as `AS`, `10h`, `TH` or `10♥`."""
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


def parse_action(action: Any) -> int:
    if type(action) is int and 0 <= action < NUM_ACTIONS:
        return action
    return whole_number("an action", action, 0, NUM_ACTIONS - 1)


def card_text(card: int) -> str:
    """A card's number as text, such as `10H`."""
    suit, rank = divmod(parse_card(card), NUM_RANKS)
    return RANKS[rank] + SUITS[suit]


def action_text(action: int) -> str:
    """An action's number in words, such as `discard 10H` or `knock`."""
    action = parse_action(action)
    return f"discard {card_text(action)}" if action < NUM_CARDS else _MOVE_NAMES[action - NUM_CARDS]


def illegal_move_text(action: int, legal: Iterable[int]) -> str:
    choices = ", ".join(f"{choice} ({action_text(choice)})" for choice in legal)
    return f"illegal action {action} ({action_text(action)}); the legal ones are {choices}"


def members(bits: int) -> tuple[int, ...]:
    """The cards or actions in a bit set, lowest first."""
    found = []
    while bits:
        lowest = bits & -bits
        found.append(lowest.bit_length() - 1)
        bits ^= lowest
    return tuple(found)
