"""Each decision of the games under review, with what it cost."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from scat_env import KNOCK, THROW_DOWN, View
from scat_env.records import decisions
from scat_env.surface import log_of

from .games import ReviewedGame
from .judge import Judge, Values

KINDS = ("knock", "take_or_draw", "discard")
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Decision:
    game: ReviewedGame
    view: View
    action: int
    values: Values

    @property
    def place(self) -> tuple[int, int, int]:
        """The numbers of its game, hand and move, as `scat replay` gives them."""
        return self.game.number, self.view.hands + 1, len(log_of(self.view)) + 1

    @property
    def cost(self) -> float:
        gap = self._behind(self.values.best)
        return gap if gap > _ROUNDING else 0.0

    @property
    def behind_adviser(self) -> float:
        """Its cost against the move of the agent that the search plays on with. Noise cannot inflate it."""
        return 0.0 if self.values.advised is None else self._behind(self.values.advised)

    def _behind(self, slot: int) -> float:
        return float(self.values.lives[slot] - self.values.lives[self.view.legal_actions.index(self.action)])

    @property
    def best(self) -> int:
        return self.view.legal_actions[self.values.best] if self.cost else self.action

    @property
    def kind(self) -> str:
        """A knock that was missed counts as a knock, as does one that was wrong."""
        if self.view.phase == "discard":
            return "discard"
        return "knock" if {self.action, self.best} & {KNOCK, THROW_DOWN} else "take_or_draw"


def judged(games: Iterable[ReviewedGame], progress: Callable[[int, int], None]) -> list[Decision]:
    """Every move that had an alternative, in order. `progress` is told how many are done, and of how many."""
    waiting: dict[Judge, list[tuple[ReviewedGame, View, int]]] = {}
    for game in games:
        for view, action in decisions(game.record, game.seats[0] if len(game.seats) == 1 else None):
            if view.seat in game.seats and len(view.legal_actions) > 1:
                waiting.setdefault(game.judge, []).append((game, view, action))
    found, total = [], sum(map(len, waiting.values()))
    for judge, moves in waiting.items():
        _, views, played = zip(*moves, strict=True)
        for place, values in judge.values(views, played):
            found.append(Decision(*moves[place], values))
            progress(len(found), total)
    return sorted(found, key=lambda decision: decision.place)
