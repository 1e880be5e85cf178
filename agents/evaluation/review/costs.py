"""What each decision cost, and the cost a hand with its interval."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scat_env import KNOCK, THROW_DOWN, View
from scat_env.records import decisions
from scat_env.surface import log_of

from ..statistics import Interval, Limits, mean_interval
from .games import ReviewedGame, Subject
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


class ReviewedHand(NamedTuple):
    game: ReviewedGame
    number: int  # from 1

    @property
    def place(self) -> tuple[int, int]:
        return self.game.number, self.number

    @property
    def seats(self) -> int:
        """It counts once for each seat that is judged."""
        return self.game.hands[self.number - 1]

    @property
    def deal(self) -> object:
        """The dealer and the cards. Duplicate games share them, so their hands are not independent."""
        return self.game.record.hands[self.number - 1][:3]


class Review:
    """Judges each of the subject's moves that had an alternative. It may be stopped at any time."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.hands = [
            ReviewedHand(game, number)
            for game in subject.games
            for number, seats in enumerate(game.hands, 1)
            if seats
        ]
        self._judged: list[Decision] = []
        self._moves: dict[Judge, list[tuple[ReviewedGame, View, int]]] = {}
        self._counts: Counter[tuple[int, int]] = Counter()  # of moves, by the hand's place
        for game in subject.games:
            for view, action in decisions(game.record, game.seats[0] if len(game.seats) == 1 else None):
                if view.hands >= len(game.hands):
                    break
                if view.seat in game.seats and len(view.legal_actions) > 1:
                    self._moves.setdefault(game.judge, []).append((game, view, action))
                    self._counts[game.number, view.hands + 1] += 1

    def judge(self, progress: Callable[[int, int], object] = lambda done, total: None) -> None:
        """`progress` is told how many decisions are done, and of how many."""
        total = self._counts.total()
        for judge, moves in self._moves.items():
            _, views, played = zip(*moves, strict=True)
            for place, values in judge.values(views, played):
                self._judged.append(Decision(*moves[place], values))
                progress(len(self._judged), total)

    def finished(self) -> tuple[list[ReviewedHand], list[Decision]]:
        """The hands that are judged whole, and their decisions, in order."""
        done = Counter(decision.place[:2] for decision in self._judged)
        left = self._counts - done
        # A hand with no decision counts only once its turn has come, or there would be too many of them.
        last = max(done, default=(0, 0)) if left else self.hands[-1].place
        hands = [hand for hand in self.hands if hand.place <= last and hand.place not in left]
        whole = (decision for decision in self._judged if decision.place[:2] not in left)
        return hands, sorted(whole, key=lambda decision: decision.place)


def cost_per_hand(costs: Sequence[float], hands: Sequence[int], limits: Limits) -> tuple[float, Interval]:
    """The mean and its interval, from each deal's total cost and its number of hands."""
    mean = sum(costs) / sum(hands)
    samples = mean + (np.array(costs) - mean * np.array(hands)) / np.mean(hands)  # a ratio, made linear
    # A search charges a missed move turn after turn, so its mean may pass what a hand can pay.
    return mean, mean_interval(samples, (min(limits[0], 2 * mean), max(limits[1], 2 * mean)), sum(hands))
