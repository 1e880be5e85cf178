"""Notices a match that goes nowhere. Some rules let hand after hand pass with nobody losing a life."""

from ..arrays import Array

# With a full deck, a dealt 31 alone costs a life once in 460 hands.
QUIET_HANDS = 10_000
STALEMATE = (
    f"the match may never end: nobody has lost a life in {QUIET_HANDS:,} hands. That happens when nobody "
    'knocks or makes 31 under stock_out="redeal", or when all hands tie; change the rules or the agents'
)


class StalemateWatch:
    """Counts the hands of all its tables together, so that a large batch takes no longer to tell."""

    def __init__(self) -> None:
        self._standing: tuple[int, ...] = ()
        self._hands = 0

    def is_stuck(self, tables: Array) -> bool:
        """Whether QUIET_HANDS have been played since a look that found the same lives on the tables."""
        public = tables["public"]
        if public["rules"]["hands"].any():  # a series always ends, and moves no pennies
            return False
        counts = tables["episodes"], public["in_game"], public["seats"]["lives"]
        standing, hands = tuple(int(count.sum()) for count in counts), int(public["hands"].sum())
        if standing != self._standing:
            self._standing, self._hands = standing, hands
        # One void hand at every table is no sign: a search's tables are all alike.
        return hands - self._hands >= max(QUIET_HANDS, 2 * len(tables))
