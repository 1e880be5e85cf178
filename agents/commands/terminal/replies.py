"""From what a person types to an action or a request."""

import re
import unicodedata

from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, THROW_DOWN, View, card_text, parse_card
from scat_env.cards import NUM_CARDS

HINT, HELP, QUIT = "hint", "help", "quit"

_REQUESTS = {"h": HINT, "hint": HINT, "?": HELP, "help": HELP, "q": QUIT, "quit": QUIT, "exit": QUIT}
_MOVES = {
    **dict.fromkeys(("d", "draw", "s", "stock", "draw stock", "draw from stock"), DRAW_STOCK),
    **dict.fromkeys(("t", "take", "pile", "take discard", "take top discard"), TAKE_DISCARD),
    **dict.fromkeys(("k", "knock"), KNOCK),
    **dict.fromkeys(("throw", "throw down", "throwdown"), THROW_DOWN),
    **dict.fromkeys(("p", "pass"), PASS),
}
_FILLERS = ("the", "of")
_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CARD_WORDS = {
    **{"ace": "a", "jack": "j", "queen": "q", "king": "k"},
    **{word: str(pips) for pips, word in enumerate(_NUMBERS, 2)},
    **{suit + plural: suit[0] for suit in ("spade", "heart", "diamond", "club") for plural in ("", "s")},
}


def understand(typed: str, view: View) -> int | str:
    """A legal action or a request. Anything else raises ValueError, which says what is wrong with it."""
    plain = unicodedata.normalize("NFKC", typed).lower()
    words = [word for word in re.findall(r"[^\s\ufeff,.!'\"\[\]_-]+", plain) if word not in _FILLERS]
    text = " ".join(words)
    if view.phase == "discard" and text == "q" and any(card_text(card)[0] == "Q" for card in view.hand):
        raise ValueError("For a queen give its suit too; to leave, type quit.")
    if text in _REQUESTS:
        return _REQUESTS[text]
    if view.phase == "throw_down" and text == "t":
        return THROW_DOWN
    if text in _MOVES:
        return _legal(_MOVES[text], view)
    verb = words[0] if words and words[0] in ("take", "discard", "throw") else None
    try:
        card = parse_card("".join(_CARD_WORDS.get(word, word) for word in words[bool(verb) :]))
    except ValueError:
        raise ValueError(f"{typed.strip()[:40]!r} is not a move or a card. Type ? for help.") from None
    if verb == "take" or (verb is None and view.phase == "draw" and card == view.top):
        if card != view.top and view.phase == "draw":
            raise ValueError(f"{card_text(card)} is not the top discard.")
        return _legal(TAKE_DISCARD, view)
    return _legal(card, view)


def _legal(action: int, view: View) -> int:
    if action not in view.legal_actions:
        raise ValueError(_objection(action, view))
    return action


def _objection(action: int, view: View) -> str:
    if view.phase == "throw_down":
        return "First throw down or pass, without looking at your cards."
    if view.phase == "discard":
        if action >= NUM_CARDS:
            return "You hold four cards, so name one to discard, with its rank and suit."
        if action in view.hand:
            return f"You just took {card_text(action)}, so you must discard another card."
        return f"You do not hold {card_text(action)}."
    if action < NUM_CARDS:
        return "Draw or take a card before you discard."
    if action == KNOCK and view.knocker is not None:
        return "Somebody has knocked already."
    return {
        KNOCK: f"You need {view.rules.min_knock} to knock.",
        DRAW_STOCK: "The stock is empty.",
        THROW_DOWN: "You have seen your cards, so you cannot throw down.",
        PASS: "You cannot pass now.",
    }[action]
