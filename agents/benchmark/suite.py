"""The tasks. Any change here, or in how their opponents play, needs a new SUITE_VERSION."""

from dataclasses import dataclass

from scat_env import SMALL_GAMES, Rules

SUITE_VERSION = 1
# Every task measures against these. A score of 0 is the first one's result, and 1 the last one's.
LADDER = ("random", "greedy", "expert")


@dataclass(frozen=True)
class Task:
    name: str
    rules: Rules
    trains_against: tuple[str, ...] = ("greedy", "expert")
    scored_against: tuple[str, ...] = ("expert",)  # none: by exact exploitability
    memory: bool = True

    @property
    def exact(self) -> bool:
        return not self.scored_against

    @property
    def rivals(self) -> list[str]:
        return list(dict.fromkeys(LADDER + self.scored_against))

    @property
    def games(self) -> int:
        """Against each rival, for a trained agent."""
        return 10_000 if self.rules.episode == "hand" else 2_000

    @property
    def curve_points(self) -> int:
        return 5 if self.exact else 10  # each best response takes a second

    @property
    def curve_games(self) -> int:
        return self.games // 10

    @property
    def reference_games(self) -> int:
        """Enough that the ends of the scale can be taken as known."""
        return self.games * 20


_HAND = Rules(episode="hand")
_TASKS = (
    Task("heads-up-hand", _HAND),
    Task("heads-up-match", Rules()),
    Task("four-player-hand", Rules(num_players=4, episode="hand")),
    Task("four-player-match", Rules(num_players=4)),
    Task("no-memory", _HAND, memory=False),
    Task("variant", Rules(episode="hand", three_of_a_kind=30.5, straight_flush=True, min_knock=21)),
    Task("held-out", _HAND, trains_against=("greedy",), scored_against=("cautious", "reckless")),
    Task("exploitability", SMALL_GAMES["small"], trains_against=LADDER, scored_against=()),
)
SUITE = {task.name: task for task in _TASKS}
