"""A review's figures, for report.json, the terminal and the top of the page."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

from scat_env import Rules, action_text, card_text
from scat_env.render.text import counted

from ...reports.page import Block, Note, Page
from ...reports.table import Cell, Column, Estimate, Table
from ...utils.games import game_text
from ..statistics import Interval, reward_limits
from .costs import KINDS, Decision, Review, cost_per_hand

REVIEW_FORMAT = 2
_BLUNDERS, _BLUNDERS_PRINTED = 20, 5
_COST = (
    "A decision's cost is what the best move is worth, less the move played, given what that seat could know."
)


@dataclass(frozen=True)
class Cost:
    total_cost: float
    cost_per_hand: float
    ci95: Interval


@dataclass(frozen=True)
class KindCost(Cost):
    decisions: int
    mistakes: int


@dataclass(frozen=True)
class Method:
    rules: Rules
    model: str
    budget: int | None  # None if it is exact


@dataclass(frozen=True)
class Entry:
    """One decision, in words."""

    game: int
    hand: int
    move: int
    seat: int
    kind: str
    cards: list[str]
    top: str | None
    played: str
    best: str
    cost: float
    values: dict[str, float]

    @classmethod
    def of(cls, decision: Decision) -> Self:
        view = decision.view
        return cls(
            *decision.place,
            seat=view.seat,
            kind=decision.kind,
            cards=list(map(card_text, view.hand)),
            top=None if view.top is None else card_text(view.top),
            played=action_text(decision.action),
            best=action_text(decision.best),
            cost=decision.cost,
            values=dict(
                zip(map(action_text, view.legal_actions), decision.values.lives.tolist(), strict=True)
            ),
        )


@dataclass(frozen=True)
class Report(Cost):
    """The fields are the keys of report.json, which docs/evaluation.md defines."""

    player: str
    games: int
    hands: int
    stopped: bool
    exact: bool
    judges: list[Method]
    seed: int
    mistakes: int
    behind_adviser: Cost | None
    by_kind: dict[str, KindCost]
    blunders: list[Entry]
    decisions: list[Entry]

    @classmethod
    def of(cls, review: Review, seed: int) -> Self:
        """From the finished hands, of which there must be one."""
        hands, decisions = review.finished()
        # An exact review goes upcard by upcard, so the hands of one that was stopped are no fair sample.
        fair = hands[-1].place == review.hands[len(hands) - 1].place
        judges = list(dict.fromkeys(hand.game.judge for hand in hands))
        one_hand = (replace(judge.rules, episode="hand", reward="lives", hands=None) for judge in judges)
        stake = max(most - least for least, most in map(reward_limits, one_hand))
        deals = {hand.place: hand.deal for hand in hands}
        dealt = dict.fromkeys(deals.values(), 0)
        for hand in hands:
            dealt[hand.deal] += hand.seats

        def cost(own: Sequence[Decision], figure: Callable[[Decision], float], least: float = 0) -> Cost:
            totals = dict.fromkeys(dealt, 0.0)
            for decision in own:
                totals[deals[decision.place[:2]]] += figure(decision)
            mean, ci95 = cost_per_hand(list(totals.values()), list(dealt.values()), (least, stake))
            return Cost(sum(totals.values()), mean, ci95 if fair else (None, None))

        def kind_cost(kind: str) -> KindCost:
            own = [decision for decision in decisions if decision.kind == kind]
            mistakes = sum(decision.cost > 0 for decision in own)
            return KindCost(**vars(cost(own, lambda each: each.cost)), decisions=len(own), mistakes=mistakes)

        entries = list(map(Entry.of, decisions))
        mistakes = [entry for entry in entries if entry.cost]
        searched = not any(judge.exact for judge in judges)
        return cls(
            **vars(cost(decisions, lambda each: each.cost)),
            player=review.subject.name,
            games=len({hand.game.number for hand in hands}),
            hands=sum(dealt.values()),
            stopped=len(hands) < len(review.hands),
            exact=all(judge.exact for judge in judges),
            judges=[
                Method(each.rules, each.model_name, None if each.exact else each.budget) for each in judges
            ],
            seed=seed,
            mistakes=len(mistakes),
            behind_adviser=cost(decisions, lambda each: each.behind_adviser, -stake) if searched else None,
            by_kind={kind: kind_cost(kind) for kind in KINDS},
            blunders=sorted(mistakes, key=lambda entry: -entry.cost)[:_BLUNDERS],
            decisions=entries,
        )

    def json(self) -> str:
        keys = {"format": REVIEW_FORMAT, "report": "review", **asdict(self)}
        return json.dumps(keys, indent=1, allow_nan=False) + "\n"

    def page(self) -> Page:
        """What was reviewed, how, and the costs."""
        played = (
            f"{self.player}: {counted(self.hands, 'hand', 'hands')} in {counted(self.games, 'game', 'games')}"
        )
        methods = [
            f"{game_text(each.rules)}: {'by search' if each.budget else 'exact'}, "
            f"against rivals who play like {each.model}"
            for each in self.judges
        ]
        rows: list[list[Cell]] = [
            [kind.replace("_", " "), each.decisions, each.mistakes, _estimate(each)]
            for kind, each in self.by_kind.items()
        ]
        rows.append(["all", len(self.decisions), self.mistakes, _estimate(self)])
        if self.behind_adviser:
            rows.append(["against grandmaster's moves", "", "", _estimate(self.behind_adviser)])
        counts = Column("made", ","), Column("not the best", ",")
        costs = Table(
            [Column("decision"), *counts, Column("cost in lives a hand (95% interval)", ".4f")], rows
        )
        blocks: list[Block] = [*map(Note, [played, *methods]), Note(_COST, "help"), costs]
        if self.stopped:
            unfair = " The hands that were done are too few, or no fair sample." * (None in self.ci95)
            blocks.append(Note(f"The review was stopped early.{unfair}", "notice"))
        return Page(f"Scat review: {self.player}", REVIEW_FORMAT, blocks)

    def blunder_table(self, most: int | None = None) -> Table:
        numbers = (Column(title, "d") for title in ("game", "hand", "move"))
        columns = [Column("cost", ".3f"), *numbers, *map(Column, ("held", "top", "played", "best"))]
        rows = [
            (
                each.cost,
                each.game,
                each.hand,
                each.move,
                " ".join(each.cards) or None,
                each.top,
                each.played,
                each.best,
            )
            for each in self.blunders[:most]
        ]
        return Table(columns, rows, "the worst blunders:")

    def text(self) -> str:
        worst = [self.blunder_table(_BLUNDERS_PRINTED).text()] if self.blunders else []
        return "\n\n".join([self.page().text(), *worst])


def _estimate(cost: Cost) -> Estimate:
    return Estimate.of(cost.cost_per_hand, cost.ci95)
