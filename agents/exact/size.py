"""How large a game is, and which games the exact method takes."""

from collections import defaultdict
from math import comb

from scat_env import Rules
from scat_env.cards import HAND_SIZE

PLAYERS = 2
MAX_INFORMATION_STATES = 100_000_000
MAX_CARDS = 24  # one table has an entry for every set of cards
_BEYOND_COUNTING = 1e200
_USE_THE_EXPLOITER = "`scat exploit AGENT` trains an exploiter, which gives a lower bound in any game"


def count_information_states(rules: Rules) -> float:
    """The pairs of a public history and a hand for the seat to move, in one heads-up hand with one dealer.

    It counts without building the tree, so it includes the few pairs that a 31 or `min_knock` rules out.
    """
    cards, total = len(rules.deck), 0.0
    # Histories by the stock's size, and how many cards the mover and the other are known to hold.
    histories = {(cards - PLAYERS * HAND_SIZE - 1, 0, 0): float(cards)}
    for _ in range(rules.max_turns):
        later: dict[tuple[int, int, int], float] = defaultdict(float)
        for (stock, own, other), count in histories.items():
            unseen = stock + PLAYERS * HAND_SIZE - own - other
            for known in (own, other):  # this turn, and the other's last one after a knock
                total += count * (2 * comb(unseen, HAND_SIZE - known) + comb(unseen, HAND_SIZE + 1 - known))
            for left, taken in ((stock - 1, 0), (stock, 1)):
                if left and own + taken <= HAND_SIZE:
                    later[left, other, own + taken] += count * unseen
                if left and own:
                    later[left, other, own + taken - 1] += count * own
        histories = later
        if total > _BEYOND_COUNTING:
            break
    return total


def require_solvable(rules: Rules) -> None:
    """Refuse, at once, a game that the exact method cannot do."""
    obstacle = _obstacle(rules)
    if obstacle:
        raise ValueError(f"{obstacle}; {_USE_THE_EXPLOITER}")


def _obstacle(rules: Rules) -> str | None:
    states = count_information_states(rules)
    size = f"over {_BEYOND_COUNTING:.0e}" if states > _BEYOND_COUNTING else f"about {states:.1e}"
    if states > MAX_INFORMATION_STATES or len(rules.deck) > MAX_CARDS:
        return (
            f"this game is too large for the exact method: one heads-up hand has {size} information states "
            f"and {len(rules.deck)} cards, and the limits are {MAX_INFORMATION_STATES:.0e} and {MAX_CARDS} "
            "(the games tiny, small and medium fit)"
        )
    unsupported = {
        "num_players": rules.num_players != PLAYERS,
        "episode": rules.episode != "hand",
        "stock_out": rules.stock_out == "reshuffle",
        "throw_down": rules.throw_down,
    }
    named = [f"{name}={getattr(rules, name)!r}" for name, refused in unsupported.items() if refused]
    return f"the exact method does not support {' or '.join(named)}" if named else None
