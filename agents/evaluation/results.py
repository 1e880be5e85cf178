"""An agent's results against its rivals, with intervals."""

import os
from collections.abc import Callable, Sequence
from dataclasses import InitVar, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scat_env import AgentError, Game, Rules
from scat_env.arrays import Array
from scat_env.checks import flag, whole_number
from scat_env.records.files import RecordFile
from scat_env.runtime.seating import Seating, resolve_agent
from scat_env.runtime.tables import Tables
from scat_env.small_games import game_rules

from ..utils.games import find_game
from ..utils.seeds import first_stream
from .aivat import LUCK, without_luck
from .arena import Duplicate
from .players import Player, load_players
from .statistics import Interval, known_interval, reward_interval, reward_limits, share_interval

MAX_GAMES = 200_000_000  # the tallies of each deal are kept in memory


@dataclass(frozen=True)
class Result:
    """One agent's results against its rivals.

    Attributes:
        agent: The agent's name.
        against: The rivals' names.
        games: The episodes played, which is `deals` times the number of players.
        deals: The different deals. Each is played once with the agent in each seat.
        mean_reward: The agent's mean reward per episode.
        ci95: Its 95% interval, or `(None, None)` after only one deal.
        win_rate: The share of matches won, or of hands with a positive reward.
        win_rate_ci95: Its 95% interval.
        knock_rate: The share of its hands in which the agent knocked or threw down.
        knock_success: The share of those in which it lost nothing, or None if it never knocked.
        thirty_one_rate: The share of its hands that it ended with 31.
        seed: The seed of the deals.
        rules: What was played.
        returns: An array of each deal's mean reward. Like the next two, it is no field of the dataclass.
        reduce_variance: Whether luck was taken out of `returns`, `mean_reward` and `ci95`.
        by_hand: For a series, the mean reward of each hand in turn, with no luck taken out. Otherwise None.
    """

    agent: str
    against: str
    games: int
    deals: int
    mean_reward: float
    ci95: Interval
    win_rate: float
    win_rate_ci95: Interval
    knock_rate: float
    knock_success: float | None
    thirty_one_rate: float
    seed: int
    rules: Rules
    if TYPE_CHECKING:
        returns: Array = field(default_factory=lambda: np.zeros(0))
        reduce_variance: bool = False
        by_hand: tuple[float, ...] | None = None
    else:  # no fields, so that `asdict` and `==` go by the figures above
        returns: InitVar[Array] = None
        reduce_variance: InitVar[bool] = False
        by_hand: InitVar[tuple[float, ...] | None] = None

        def __post_init__(self, returns, reduce_variance, by_hand):
            vars(self).update(returns=returns, reduce_variance=reduce_variance, by_hand=by_hand)


def evaluate(
    agent: object,
    against: object = "greedy",
    rules: Rules | str | None = None,
    *,
    games: int = 10_000,
    seed: int = 0,
    threads: int = 1,
    purpose: str = "evaluation",
    record: RecordFile | str | os.PathLike[str] | None = None,
    reduce_variance: bool = False,
    on_stop: Callable[[Result], object] | None = None,
) -> Result:
    """Measure an agent by duplicate play: each deal is played once with the agent in each seat.

    Args:
        agent: An agent, or anything that `load` takes, such as a name, a run folder or an SB3 model.
        against: One rival or population for all the other seats, or a list of one for each, clockwise.
        rules: A `Rules` or a small game's name. The default is the game that the agents were trained for,
            or else one two-player hand.
        games: The episodes to play, rounded up to whole deals.
        seed: Fixes the deals.
        threads: How many threads share the games. They change no result.
        purpose: `"tuning"` deals other cards for the same seed. Use it for figures that steer a choice.
        record: A file to which every game is added, in order.
        reduce_variance: Take luck out of `returns`, `mean_reward` and `ci95`, with no bias. It plays the
            same games and asks the agents nothing more, but costs about a millisecond a hand.
        on_stop: If Ctrl-C or an error ends play early, it is given the result of the finished deals, if any.

    Returns:
        The mean reward with its 95% interval, and the other figures.

    Raises:
        AgentError: If an agent raises an error or moves illegally.
        ValueError: If no rules are given, and the agents were trained for different games.
    """
    reduce_variance = flag("reduce_variance", reduce_variance)
    rules = None if rules is None else game_rules(rules)
    player, *others = load_players([agent, *(against if isinstance(against, list | tuple) else [against])])
    game = find_game([each.agent for each in (player, *others)], rules)
    seats = game.num_players - 1
    rivals = others if isinstance(against, list | tuple) else others * seats
    if len(rivals) != seats:
        raise ValueError(f"a table of {seats + 1} needs {seats} rivals, one for each seat, not {len(rivals)}")
    deals = -(-whole_number("games", games, 1, MAX_GAMES) // game.num_players)
    stream, records = first_stream(purpose, seed), _record_file(record)
    add = records.add if records else None
    played = Duplicate([player, *rivals], game, deals, stream, threads, add, reduce_variance)
    try:
        tallies = played.play()
    except BaseException as error:
        if isinstance(error, AgentError):
            error.args = (f"{error}, in the {purpose} with seed {seed}",)
        if on_stop and played.finished:
            on_stop(_result(played.tallies(), player, others, game, seed))
        raise
    return _result(tallies, player, others, game, seed)


def _result(
    tallies: dict[str, Array], player: Player, rivals: Sequence[Player], rules: Rules, seed: int
) -> Result:
    deals, reduce_variance = len(tallies["reward"]), LUCK[0] in tallies
    rewards, wins = tallies["reward"], tallies["won"]
    if reduce_variance:
        rewards = without_luck(rewards, np.stack([tallies[kind] for kind in LUCK], axis=1))
    hands, knocks = tallies["hands"].sum(), tallies["knocks"].sum()
    ci95, win_rate_ci95 = reward_interval(rewards, rules), share_interval(wins)
    if all(rival.agent is player.agent for rival in rivals):  # by symmetry, nobody gains from playing itself
        ci95 = known_interval(rewards, 0.0) or ci95
        if rules.episode == "match":
            win_rate_ci95 = known_interval(wins, 1 / rules.num_players) or win_rate_ci95
    return Result(
        agent=player.name,
        against=" + ".join(rival.name for rival in rivals),
        games=deals * rules.num_players,
        deals=deals,
        mean_reward=float(rewards.mean().clip(*reward_limits(rules))),  # a sum's rounding may pass them
        ci95=ci95,
        win_rate=float(wins.mean()),
        win_rate_ci95=win_rate_ci95,
        knock_rate=float(knocks / hands),
        knock_success=float(tallies["safe_knocks"].sum() / knocks) if knocks else None,
        thirty_one_rate=float(tallies["thirty_ones"].sum() / hands),
        seed=int(seed),
        rules=rules,
        returns=rewards,
        reduce_variance=reduce_variance,
        by_hand=tuple(tallies["by_hand"].tolist()) if rules.hands else None,
    )


def replay_game(seats: Sequence[object], rules: Rules | str, seed: int) -> Game:
    """Play again the one game that an AgentError names.

    Args:
        seats: An agent for each seat.
        rules: A `Rules` or a small game's name.
        seed: The error's `seed`.

    Returns:
        The finished game, unless the same error is raised again.
    """
    rules = game_rules(rules)
    if isinstance(seats, str) or len(seats) != rules.num_players:
        raise ValueError(f"seats must list an agent for each of the {rules.num_players} seats, not {seats!r}")
    tables = Tables(rules, 1, Seating(list(map(resolve_agent, seats)), np.arange(len(seats))[None]))
    tables.seed(whole_number("seed", seed, 0))
    tables.reset()
    return tables.game(0)


def _record_file(record: object) -> RecordFile | None:
    if isinstance(record, RecordFile | None):
        return record
    if not isinstance(record, str | os.PathLike):
        raise ValueError(f'record must be the path of a file, such as "games.jsonl", not {record!r}')
    path = Path(record).expanduser()
    if path.is_dir():
        raise ValueError(f"record needs a file, and {path} is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    return RecordFile(path)
