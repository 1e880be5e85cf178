"""Who plays whom, and on which deals."""

import hashlib
import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from scat_env import Rules
from scat_env.checks import whole_number

from ...utils.jobs import Job, JsonObject, Output
from ...utils.jobs.store import folder_name
from ..entrants import Entrant
from ..results import MAX_GAMES, evaluate

FEWEST_GAMES = 100  # with fewer, the intervals are not to be trusted
SIDES = ("agent", "against")
_SEED_BYTES = 4


@dataclass(frozen=True)
class Tournament:
    entrants: Sequence[Entrant]
    rules: Rules
    games: int
    seed: int

    def __post_init__(self) -> None:
        whole_number("--games", self.games, FEWEST_GAMES, MAX_GAMES)
        whole_number("--seed", self.seed, 0)

    def jobs(self) -> list[Job]:
        """Heads-up, one pairing answers for both agents. At a larger table each has to sit alone in turn."""
        pairs = itertools.combinations if self.rules.num_players == 2 else itertools.permutations
        by_name = sorted(self.entrants, key=lambda entrant: entrant.name)
        return [self._pairing(agent, rival) for agent, rival in pairs(by_name, 2)]

    def _pairing(self, agent: Entrant, rival: Entrant) -> Job:
        # Deals of its own make it independent of the others, and the same whoever else takes part.
        digest = hashlib.sha256(json.dumps([self.seed, agent.name, rival.name]).encode()).digest()
        settings = {
            "agent": asdict(agent),
            "against": asdict(rival),
            "rules": asdict(self.rules),
            "games": self.games,
            "tournament_seed": self.seed,
            "seed": int.from_bytes(digest[:_SEED_BYTES]),
        }
        title = f"{agent.name} against {rival.name}"
        return Job(title, f"pairings/{folder_name(agent.name)}/{folder_name(rival.name)}", play, settings)


def play(settings: JsonObject, scratch: Path) -> Output:
    agent, rival = (Entrant(**settings[side]).load() for side in SIDES)
    rules = Rules(**settings["rules"])
    result = evaluate(agent, rival, rules, games=settings["games"], seed=settings["seed"])
    return Output({"games": result.games, "value": result.mean_reward, "ci95": result.ci95})
