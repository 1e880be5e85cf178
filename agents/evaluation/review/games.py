"""The games to review: played now by an agent, or read from a record file."""

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scat_env import AgentError, Population, Rules
from scat_env.checks import unknown, whole_number
from scat_env.records import Record
from scat_env.records.files import whole_games
from scat_env.records.replaying import check
from scat_env.runtime.seating import agent_name, check_can_play

from ...beliefs import RivalModel
from ...utils.seeds import first_stream
from ..arena import Duplicate
from .judge import Judge, is_solvable, model_of

GAMES = 200
MAX_GAMES = 100_000  # every decision is kept in memory


class ReviewedGame(NamedTuple):
    number: int  # from 1, as `scat replay --game` counts a file's
    record: Record
    seats: tuple[int, ...]  # whose moves are judged
    judge: Judge


@dataclass
class Subject:
    """Whose play is reviewed."""

    name: str
    games: list[ReviewedGame]
    agent: Any = None  # if it is at hand
    notes: list[str] = field(default_factory=list)


class _Kept(list[Record]):
    def add(self, records: Iterable[Record]) -> None:
        self.extend(records)


def played_by(
    agent: Any, rival: Any, rules: Rules, model: Any, games: int, budget: int, seed: int
) -> Subject:
    """Duplicate games, on the deals that `evaluate` has for this seed."""
    players, records = rules.num_players, _Kept()
    deals = -(-whole_number("games", games, 1, MAX_GAMES) // players)
    for seated in (agent, rival):
        check_can_play(seated, rules)
    judge = Judge(rules, _model_for(rival, rules) if model is None else model, budget, seed)
    lineup = [agent] + [rival] * (players - 1)
    Duplicate(lineup, rules, deals, first_stream("evaluation", seed), record=records.add).play()
    played = [ReviewedGame(row + 1, record, (row % players,), judge) for row, record in enumerate(records)]
    return Subject(agent_name(agent), played, agent)


def _model_for(rival: Any, rules: Rules) -> Any:
    if not is_solvable(rules):
        return model_of([], rules)
    with contextlib.suppress(AgentError):
        if not isinstance(rival, Population):
            RivalModel(rival).player(rules)
            return rival
    model = model_of([], rules)
    warnings.warn(
        f"the play of {agent_name(rival)} does not follow from its view alone, so it is taken to play like "
        f"{agent_name(model)}; --model names another",
        stacklevel=3,
    )
    return model


def recorded_in(path: Path, player: str | None, model: Any, games: int, budget: int, seed: int) -> Subject:
    """The first `games` games of the file that have this player, by default whoever has its first seat."""
    games, every_game = whole_number("games", games, 1, MAX_GAMES), whole_games(path)
    first = next(every_game, None)
    if first is None:
        raise ValueError(f"{path} holds no games")
    name, others = first[1].players[0] if player is None else player, dict[str, None]()
    judges: dict[tuple[Rules, frozenset[str]], Judge] = {}
    subject = Subject(name, [])
    for number, record in itertools.chain([first], every_game):
        seats = tuple(seat for seat, seated in enumerate(record.players) if seated == name)
        others |= {seated: None for seated in record.players if seated != name}
        if not seats:
            continue
        if len(subject.games) == games:
            subject.notes.append(f"the file has more games than the {games:,} reviewed; --games takes more")
            break
        rivals = [seated for seat, seated in enumerate(record.players) if seat != seats[0]]
        key = record.rules, frozenset(rivals if model is None else ())
        if key not in judges:
            judges[key] = _judge_among(list(judges.values()), record.rules, rivals, model, budget, seed)
        subject.games.append(ReviewedGame(number, check(record), seats, judges[key]))
    if not subject.games:
        raise ValueError(f"{path}: {unknown('player', name, others)}")
    if player is None and others:
        subject.notes.append(f"--player reviews another, such as {next(iter(others))}")
    return subject


def _judge_among(
    made: Sequence[Judge], rules: Rules, rivals: Sequence[str], model: Any, budget: int, seed: int
) -> Judge:
    """Many rivals may come to one model, and its work is then shared."""
    model = model_of(rivals, rules) if model is None else model
    same = (judge for judge in made if (judge.rules, judge.model_name) == (rules, agent_name(model)))
    return next(same, None) or Judge(rules, model, budget, seed)
