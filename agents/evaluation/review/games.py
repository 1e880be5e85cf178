"""The games to review: played now by an agent, or read from a record file."""

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from scat_env import AgentError, Population, Rules
from scat_env.checks import unknown, whole_number
from scat_env.records import Record
from scat_env.records.files import whole_games
from scat_env.records.replay import check
from scat_env.runtime.seating import agent_name, check_can_play

from ...beliefs import RivalModel
from ...utils.seeds import first_stream
from ..arena import Duplicate
from ..players import Player
from .judge import BUDGET, Judge, is_solvable, model_of

HANDS = 200
MAX_HANDS = 100_000  # every decision is kept in memory
_DEALS_AT_ONCE = 16


@dataclass(frozen=True)
class Settings:
    """A review takes the first `games` games, and of those the first `hands` hands.

    With neither it takes HANDS hands. `model`, `budget` and `seed` are those of a `Judge`.
    """

    hands: int | None = None
    games: int | None = None
    model: object = None
    budget: int = BUDGET
    seed: int = 0

    def __post_init__(self) -> None:
        for option, number in (("--size", self.hands), ("--games", self.games)):
            if number is not None:
                whole_number(option, number, 1, MAX_HANDS)

    @property
    def most_hands(self) -> int:
        return self.hands or (MAX_HANDS if self.games else HANDS)


class ReviewedGame(NamedTuple):
    number: int  # from 1, as `scat replay --game` counts a file's
    record: Record
    seats: tuple[int, ...]  # whose moves are judged
    judge: Judge
    hands: tuple[int, ...] = ()  # for each hand that is judged, how many of those seats it was dealt to


@dataclass
class Subject:
    """Whose play is reviewed."""

    name: str
    agent: object = None  # if it is at hand
    games: list[ReviewedGame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fault: AgentError | None = None  # what ended its games early

    def take(self, games: Iterable[ReviewedGame], settings: Settings) -> None:
        """Add games until the review has its size. The last may be judged only in part."""
        left = settings.most_hands
        for game in itertools.islice(games, settings.games):
            hands = []
            for hand in game.record.hands:
                if left > 0:
                    hands.append(sum(bool(hand.cards[seat]) for seat in game.seats))
                    left -= hands[-1]
            self.games.append(game._replace(hands=tuple(hands)))
            if left <= 0:
                if settings.most_hands == MAX_HANDS and not settings.hands:
                    self.notes.append(f"a review stops at its limit of {MAX_HANDS:,} hands")
                return


def played_by(player: Player, rival: Player, rules: Rules, settings: Settings) -> Subject:
    """Duplicate games, on the deals that `evaluate` has for this seed."""
    if not settings.hands and (settings.games or 0) * (rules.hands or 1) > MAX_HANDS:
        raise ValueError(f"{settings.games:,} such series would pass a review's limit of {MAX_HANDS:,} hands")
    for seated in (player, rival):
        check_can_play(seated.agent, rules)
    model = _model_for(rival.agent, rules) if settings.model is None else settings.model
    judge, seats = Judge(rules, model, settings.budget, settings.seed), rules.num_players
    records: list[Record] = []
    deals = -(-min(settings.games or MAX_HANDS, -(-settings.most_hands // (rules.hands or 1))) // seats)
    stream = first_stream("evaluation", settings.seed)
    duplicate = Duplicate([player, *[rival] * (seats - 1)], rules, deals, stream, record=records.extend)

    def games() -> Iterator[ReviewedGame]:
        """They are played as they are needed, since nobody knows how many hands a match will have."""
        for row in range(deals * seats):
            if row == len(records):
                duplicate.play(min(deals, duplicate.finished + _DEALS_AT_ONCE))
            yield ReviewedGame(row + 1, records[row], (row % seats,), judge)

    subject = Subject(player.name, player.agent)
    try:
        subject.take(games(), settings)
    except AgentError as error:
        if not subject.games:
            raise
        subject.fault = error
    return subject


def _model_for(rival: object, rules: Rules) -> object:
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


class _Seated(NamedTuple):
    """Who had a seat in a record. Namesakes differ in their origins."""

    name: str
    origin: str | None


def recorded_in(path: Path, player: str | None, settings: Settings) -> Subject:
    """The file's games of the first `player` with this name or origin; by default, of its first seat."""
    subject = Subject("")
    met: dict[_Seated, None] = {}
    chosen: _Seated | None = None
    judges: dict[tuple[Rules, frozenset[str]], Judge] = {}

    def games() -> Iterator[ReviewedGame]:
        nonlocal chosen
        for number, record in whole_games(path):
            table = list(itertools.starmap(_Seated, itertools.zip_longest(record.players, record.origins)))
            met.update(dict.fromkeys(table))
            chosen = chosen or next((each for each in table if player is None or player in each), None)
            if seats := tuple(seat for seat, each in enumerate(table) if each == chosen):
                rivals = [each.origin or each.name for seat, each in enumerate(table) if seat != seats[0]]
                key = record.rules, frozenset(rivals if settings.model is None else ())
                if key not in judges:
                    judges[key] = _judge_among(list(judges.values()), record.rules, rivals, settings)
                yield ReviewedGame(number, check(record), seats, judges[key])

    subject.take(unread := games(), settings)
    if chosen is None:
        names = [name for each in met for name in each if name is not None]
        raise ValueError(f"{path}: {unknown('player', player, names)}" if met else f"{path} holds no games")
    with contextlib.suppress(ValueError):  # a game that is not reviewed may be damaged
        if next(unread, None) or len(subject.games[-1].hands) < len(subject.games[-1].record.hands):
            subject.notes.append("the file has more hands than were reviewed; --size takes more")
    others = sorted((each for each in met if each != chosen), key=lambda each: each.name != chosen.name)
    has_namesake = bool(others) and others[0].name == chosen.name
    subject.name = (has_namesake and chosen.origin) or chosen.name
    if has_namesake or (others and player is None):
        other = (has_namesake and others[0].origin) or others[0].name
        subject.notes.append(f"--player reviews another, such as {other}")
    return subject


def _judge_among(made: Sequence[Judge], rules: Rules, rivals: Sequence[str], settings: Settings) -> Judge:
    """Many rivals may come to one model, and its work is then shared."""
    model = model_of(rivals, rules) if settings.model is None else settings.model
    same = (judge for judge in made if (judge.rules, judge.model_name) == (rules, agent_name(model)))
    return next(same, None) or Judge(rules, model, settings.budget, settings.seed)
