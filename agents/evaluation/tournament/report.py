"""A tournament's figures, and their forms for a terminal, a browser, a spreadsheet and a program."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from scat_env import Rules

from ...reports.page import Block, Heading, Note, Page
from ...reports.table import Cell, Column, Estimate, Table
from ...reports.text import message_text
from ...utils.games import game_text
from ...utils.jobs import Failure, Outcomes
from ..players import Entrant
from ..report import reward_unit
from .pairings import Tournament, names_in
from .ratings import Margins, clear_wins, cycles, ratings, upsets

REPORT_FORMAT = 1
_CSV_COLUMNS = ("figure", "agent", "against", "games", "seed", "value", "note")
_MOST_TOLD = 5  # cycles or upsets; report.json has them all


@dataclass(frozen=True)
class Pairing:
    """The mean reward of `agent` at a table of `against`."""

    agent: str
    against: str
    seed: int
    games: int
    value: float
    ci95: tuple[float, float]

    def mirrored(self) -> "Pairing":
        low, high = self.ci95
        return Pairing(self.against, self.agent, self.seed, self.games, 0 - self.value, (0 - high, 0 - low))


@dataclass(frozen=True)
class Fault:
    """A pairing that failed; or with no rival and no seed, an agent that could not be entered."""

    agent: str
    against: str | None
    seed: int | None
    at_fault: str | None
    message: str


@dataclass(frozen=True)
class Rating:
    agent: str
    value: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Upset:
    winner: str
    loser: str


@dataclass(frozen=True)
class Report:
    """The fields are the keys of report.json, which docs/evaluation.md defines."""

    format: int
    rules: Rules
    unit: str
    games: int
    seed: int
    agents: list[Entrant]
    results: list[Pairing]
    failures: list[Fault]
    unplayed: int
    unrated: list[str]
    ratings: list[Rating]
    transitive: bool | None
    cycles: list[list[str]]
    upsets: list[Upset]

    @classmethod
    def of(cls, tournament: Tournament, outcomes: Outcomes) -> Self:
        """From the pairings that have ended. Only agents who have all played each other are rated."""
        rules, entrants = tournament.rules, sorted(tournament.entrants, key=lambda each: each.name)
        failures = [
            Fault(spec, None, None, spec, message_text(why)) for spec, why in tournament.absent.items()
        ]
        results, unplayed = [], []
        for job in tournament.jobs():
            outcome, (agent, rival), seed = outcomes.get(job.place), names_in(job), job.settings["seed"]
            if outcome is None:
                unplayed.append({agent, rival})
            elif isinstance(outcome, Failure):
                failures.append(Fault(agent, rival, seed, outcome.agent, message_text(outcome.message)))
            else:
                results.append(
                    Pairing(agent, rival, seed, outcome["games"], outcome["value"], outcome["ci95"])
                )
        unrated = _unrated(failures, unplayed)
        names = [entrant.name for entrant in entrants if entrant.name not in unrated]
        deals = -(-tournament.games // rules.num_players)
        rated, circles, surprises = _standings(names, _cells(results, rules), rules, deals)
        return cls(
            format=REPORT_FORMAT,
            rules=rules,
            unit=reward_unit(rules),
            games=deals * rules.num_players,
            seed=tournament.seed,
            agents=entrants,
            results=results,
            failures=failures,
            unplayed=len(unplayed),
            unrated=unrated,
            ratings=rated,
            transitive=not circles if rated else None,
            cycles=circles,
            upsets=surprises,
        )

    def json(self) -> str:
        return json.dumps(asdict(self), indent=1, allow_nan=False) + "\n"

    def csv(self) -> str:
        def row(figure: str, **cells: Cell) -> list[Cell]:
            return [figure, *map(cells.get, _CSV_COLUMNS[1:])]

        rows = [row("rating", agent=each.agent, value=_estimate(each)) for each in self.ratings]
        rows += [
            row(
                "mean_reward",
                agent=agent,
                against=rival,
                games=each.games,
                seed=each.seed,
                value=_estimate(each),
            )
            for (agent, rival), each in sorted(_cells(self.results, self.rules).items())
        ]
        rows += [row("cycle", note=_cycle_text(cycle)) for cycle in self.cycles]
        rows += [row("upset", agent=each.winner, against=each.loser) for each in self.upsets]
        rows += [
            row("failure", agent=each.agent, against=each.against, seed=each.seed, note=each.message)
            for each in self.failures
        ]
        return Table(list(map(Column, _CSV_COLUMNS)), rows).csv(self.format)

    def page(self) -> Page:
        setting = f"{game_text(self.rules)}; {self.games:,} games a pairing; seed {self.seed}; {self.unit}"
        blocks: list[Block] = [Note(setting)]
        if self.ratings:
            rows: list[list[Cell]] = [
                [f"{place}. {each.agent}", _estimate(each)] for place, each in enumerate(self.ratings, 1)
            ]
            blocks += [
                Heading("Ratings"),
                Table([Column("agent"), Column("rating (95% interval)", "+.3f", bars=True)], rows),
                Note(
                    "A rating is the agent's mean margin over this field. The line marks 0, the average.",
                    "help",
                ),
            ]
        ranked = [rating.agent for rating in self.ratings]
        ranked += [entrant.name for entrant in self.agents if entrant.name not in ranked]
        cells = {pair: _estimate(each) for pair, each in _cells(self.results, self.rules).items()}
        seats = ", who fills all the other seats" if self.rules.num_players > 2 else ""
        legend = (
            f"What the agent of the row wins from the agent of the column{seats}. Blue is a gain, orange a "
            "loss. A figure is bold where its 95% interval excludes 0; point at it to see the interval."
        )
        blocks += [*self._remarks(), Heading("Cross table"), Note(legend, "help"), Table.cross(ranked, cells)]
        return Page("Scat tournament", self.format, [*blocks, *self._faults()])

    def _remarks(self) -> list[Note]:
        notes = []
        if self.unrated:
            unplayed = f" Pairings not played: {self.unplayed}." if self.unplayed else ""
            notes.append(Note(f"Not rated: {', '.join(self.unrated)}.{unplayed}", "notice"))
        if self.cycles:
            told = _some(list(map(_cycle_text, self.cycles)))
            notes.append(Note(f"The results are not transitive, so no ranking fits them: {told}.", "notice"))
        elif len(self.ratings) > 2:
            notes.append(Note("The clear wins are transitive: they form no cycle."))
        if self.upsets:
            told = _some([f"{upset.winner} beats {upset.loser}" for upset in self.upsets])
            notes.append(Note(f"Against the order of the ratings: {told}."))
        return notes

    def _faults(self) -> list[Block]:
        """One note for each agent at fault, however many pairings it spoilt."""
        by_culprit: dict[str, list[Fault]] = {}
        for fault in self.failures:
            by_culprit.setdefault(fault.at_fault or f"{fault.agent} against {fault.against}", []).append(
                fault
            )
        notes = []
        for culprit, (first, *others) in by_culprit.items():
            what = "could not be entered" if first.against is None else "failed"
            times = f" in {len(others) + 1} pairings, first" if others else ""
            notes.append(Note(f"{culprit} {what}{times}: {first.message}", "failure"))
        return [Heading("Failures"), *notes] if notes else []


def _estimate(figure: Pairing | Rating) -> Estimate:
    return Estimate.of(figure.value, figure.ci95)


def _some(texts: Sequence[str]) -> str:
    more = [f"and report.json lists {len(texts) - _MOST_TOLD} more"] if len(texts) > _MOST_TOLD else []
    return "; ".join([*texts[:_MOST_TOLD], *more])


def _cycle_text(cycle: list[str]) -> str:
    return f"{cycle[0]} beats " + ", which beats ".join([*cycle[1:], cycle[0]])


def _cells(results: Sequence[Pairing], rules: Rules) -> dict[tuple[str, str], Pairing]:
    """The cross table by agent and rival, with the mirror image of each heads-up result."""
    mirrored = [result.mirrored() for result in results] if rules.num_players == 2 else []
    return {(result.agent, result.against): result for result in (*results, *mirrored)}


def _unrated(failures: Sequence[Fault], unplayed: Sequence[set[str]]) -> list[str]:
    """The agents to leave out so that the rest have a full cross table."""
    failed = [{fault.agent, fault.against or fault.agent} for fault in failures]
    left_out = {fault.at_fault for fault in failures if fault.at_fault} & set().union(*failed)

    def most_often_in(pairs: Sequence[set[str]]) -> list[str]:
        counts = Counter(name for pair in pairs if not pair & left_out for name in pair)
        return sorted(name for name, count in counts.items() if count == max(counts.values()))

    while suspects := most_often_in(failed):  # where no fault has a name, as when a process ends
        left_out.update(suspects)
    while suspects := most_often_in(unplayed):
        left_out.add(suspects[-1])
    return sorted(left_out)


def _standings(
    names: Sequence[str], cells: dict[tuple[str, str], Pairing], rules: Rules, deals: int
) -> tuple[list[Rating], list[list[str]], list[Upset]]:
    """The ratings, best first; the cycles; and the upsets."""
    if len(names) < 2:
        return [], [], []
    means, lows, highs = np.zeros((3, len(names), len(names)))
    for (agent, rival), cell in cells.items():
        if agent in names and rival in names:
            place = names.index(agent), names.index(rival)
            means[place], (lows[place], highs[place]) = cell.value, cell.ci95
    margins = Margins.of(means, lows, highs, deals, mirrored=rules.num_players == 2)
    figures, wins = np.column_stack(ratings(margins)), clear_wins(margins)
    rated = [
        Rating(name, value, (low, high))
        for name, (value, low, high) in zip(names, figures.tolist(), strict=True)
    ]
    return (
        sorted(rated, key=lambda rating: -rating.value),
        [[names[place] for place in cycle] for cycle in cycles(wins)],
        [Upset(names[winner], names[loser]) for winner, loser in upsets(wins, figures[:, 0])],
    )
