"""The tracks, their tasks and the budgets. A change to a task, a rival or a scale needs a new suite."""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scat_env import SMALL_GAMES, Rules
from scat_env.checks import one_of
from scat_env.observation import Memory

from ...utils.files import require_format
from ...utils.jobs import JsonObject

SUITE = 2
EQUILIBRIUM, FULL_GAME, BEST_RESPONSE = TRACKS = ("equilibrium", "full-game", "best-response")
ADAPTATION = "adaptation"  # a track with its own version and report, in the package of that name
PLAIN, OPEN = CLASSES = ("plain", "open")
PLAIN_WIDTH, PLAIN_DEPTH = 128, 1
BUDGETS = {"quick": 100_000, "standard": 1_000_000, "long": 10_000_000}
FIRST_SEED = 32_000  # tuning stays below it
ZERO, NEVER_KNOCKS = "greedy", "greedy:knock_at=31"  # a hand of 31 ends the deal before any knock
SCALES_FILE, SCALES_FORMAT = Path(__file__).with_name("scales.json"), 1


@dataclass(frozen=True)
class Task:
    name: str
    track: str
    rules: Rules
    rivals: tuple[str, ...] = ()  # that it is scored against; none: by exact exploitability
    memory: Memory = True
    curve_points: int = 10
    quick: bool = False
    on_request: bool = False

    @property
    def exact(self) -> bool:
        return not self.rivals

    @property
    def self_play(self) -> bool:
        return self.track in (EQUILIBRIUM, FULL_GAME)

    @property
    def games(self) -> int:
        """Against each rival, for a trained agent."""
        return 20_000 if self.rules.episode == "hand" else 6_000

    @property
    def curve_games(self) -> int:
        return self.games // 20


_HAND = Rules(episode="hand")
_VARIANT = Rules(episode="hand", three_of_a_kind=30.5, straight_flush=True, min_knock=21)
# With the usual penalty, never knocking is as good as `greedy` at a table this large.
_TABLE = Rules(num_players=6, reward="lives", knock_penalty=1)
_STRANGERS = ("champion", "expert", "cautious")
_TASKS = (
    Task("tiny", EQUILIBRIUM, SMALL_GAMES["tiny"], quick=True),
    Task("tiny-recall", EQUILIBRIUM, SMALL_GAMES["tiny"], memory="recall", on_request=True),
    # A network that samples takes many seconds to measure on `small`, and minutes on `medium`.
    Task("small", EQUILIBRIUM, SMALL_GAMES["small"], curve_points=3),
    Task("small-recall", EQUILIBRIUM, SMALL_GAMES["small"], memory="recall", curve_points=3, on_request=True),
    Task("medium", EQUILIBRIUM, SMALL_GAMES["medium"], curve_points=1, on_request=True),
    Task("medium-recall", EQUILIBRIUM, SMALL_GAMES["medium"], (), "recall", 1, on_request=True),
    Task("heads-up-hand", FULL_GAME, _HAND, _STRANGERS, quick=True),
    Task("four-player-match", FULL_GAME, Rules(num_players=4), _STRANGERS),
    Task("variant", FULL_GAME, _VARIANT, _STRANGERS),
    Task("versus-hand", BEST_RESPONSE, _HAND, ("champion",), quick=True),
    Task("versus-no-memory", BEST_RESPONSE, _HAND, ("champion",), memory=False),
    # These pay in lives: a beginner almost never wins a match from such rivals, and so would learn nothing.
    Task("versus-match", BEST_RESPONSE, Rules(reward="lives"), ("champion",)),
    Task("versus-table", BEST_RESPONSE, _TABLE, ("cautious",)),  # five champions are slow
)
TASKS = {task.name: task for task in _TASKS}


def chosen_tasks(tracks: Sequence[str] = (), names: Sequence[str] = (), quick: bool = False) -> list[Task]:
    """The named tasks, or else the usual ones of the tracks. Raises ValueError if the two disagree."""
    tracks = [one_of("track", track, (*TRACKS, ADAPTATION)) for track in tracks or TRACKS]
    if not names:
        return [
            task for task in _TASKS if task.track in tracks and (task.quick if quick else not task.on_request)
        ]
    named = {one_of("task", name, tuple(TASKS)) for name in names}
    tasks = [task for task in _TASKS if task.name in named]
    for task in tasks:
        if task.track not in tracks:
            raise ValueError(f"the task {task.name} is on the track {task.track}, which --track leaves out")
    return tasks


def budget_text(steps: int) -> str:
    name = next((name for name, own in BUDGETS.items() if own == steps), None)
    return f"{steps:,} steps a run" + (f" (the {name} budget)" if name else "")


@functools.cache
def _scales() -> JsonObject:
    stored = json.loads(SCALES_FILE.read_bytes())
    require_format(SCALES_FILE, stored["format"], SCALES_FORMAT)
    return stored["tasks"]


def references(task: Task) -> JsonObject:
    """By agent, the frozen `value` and `ci95` that tools/measure_scales.py found. `medium` has none."""
    return _scales().get(task.name, {})


def best_known(task: Task) -> str:
    """The reference whose result is a score of 1."""
    known = references(task)
    return max(known, key=lambda name: known[name]["value"])


def score(task: Task, value: float) -> float:
    zero, one = (references(task)[name]["value"] for name in (ZERO, best_known(task)))
    return (value - zero) / (one - zero)
