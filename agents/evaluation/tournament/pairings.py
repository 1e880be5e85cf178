"""Who takes part, who plays whom on which deals, and which stored results still stand."""

import contextlib
import functools
import hashlib
import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from scat_env import Rules
from scat_env.checks import whole_number
from scat_env.runtime.seating import AGENT_FAULTS, agent_name, check_can_play

from ...registry import load_with_sources
from ...utils.games import find_game
from ...utils.imports import files_digest
from ...utils.jobs import (
    Backend,
    Failure,
    Job,
    JsonObject,
    Outcomes,
    Output,
    Stored,
    Watcher,
    folder_name,
    run_jobs,
)
from ..players import Entrant, enter
from ..results import MAX_GAMES, evaluate
from ..statistics import reward_limits
from .clock import Clock

FEWEST_GAMES = 100  # with fewer, the intervals are not to be trusted
MOVE_SECONDS = 60.0
SIDES = ("agent", "against")
_SEED_BYTES = 4
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Tournament:
    """Each pairing has `games` games. `absent` gives the cause for each spec that could not be entered."""

    entrants: Sequence[Entrant]
    rules: Rules
    games: int
    seed: int
    move_seconds: float = MOVE_SECONDS
    absent: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        specs: Sequence[str],
        game_for: Callable[[Sequence[object]], Rules],
        games: int,
        seed: int,
        move_seconds: float = MOVE_SECONDS,
    ) -> Self:
        """Enter all who can be loaded, and can play the game that `game_for` finds for the loaded agents.

        Raises:
            ValueError: If fewer than two are left, or a number is out of range.
        """
        whole_number("--games", games, FEWEST_GAMES, MAX_GAMES)
        whole_number("--seed", seed, 0)
        if not 0 < move_seconds <= 1e6:
            raise ValueError(f"--move-seconds must be above 0 and at most a million, not {move_seconds:g}")
        agents, sources, absent = {}, {}, {}
        clock = _loading_clock(move_seconds)

        @contextlib.contextmanager
        def left_out_at_a_fault(spec: str) -> Iterator[None]:
            try:
                with clock.running():
                    yield
            except AGENT_FAULTS as error:
                absent[spec] = str(error) if isinstance(error, ValueError | OSError) else repr(error)

        for spec in specs:
            with left_out_at_a_fault(spec):
                agent, sources[spec] = clock.call(spec, load_with_sources, spec)
                # What it declares may be at fault too.
                find_game([agent])
                agent_name(agent)
                agents[spec] = agent
        rules = game_for(list(agents.values()))
        for spec, agent in agents.items():
            with left_out_at_a_fault(spec):
                clock.call(spec, check_can_play, agent, rules)
        able = [spec for spec in specs if spec not in absent]
        if len(able) < 2:
            raise ValueError("; ".join(["a tournament needs at least two agents", *absent.values()]))
        entrants = enter(able, [agents[spec] for spec in able], [sources[spec] for spec in able])
        return cls(entrants, rules, games, seed, move_seconds, absent)

    def jobs(self) -> list[Job]:
        """Heads-up, one pairing answers for both agents. At a larger table each has to sit alone in turn."""
        pairs = itertools.combinations if self.rules.num_players == 2 else itertools.permutations
        by_name = sorted(self.entrants, key=lambda entrant: entrant.name)
        return [self._pairing(agent, rival) for agent, rival in pairs(by_name, 2)]

    def play(self, folder: Path, backend: Backend, watch: Watcher, outcomes: Outcomes) -> None:
        """Play the pairings that the claimed `folder` has no result for. `outcomes` fills as they end."""

        def has_silent_agent(job: Job) -> bool:
            """Each further pairing of an agent that gave no answer would cost the limit again."""
            silent = {
                each.agent for each in outcomes.values() if isinstance(each, Failure) and each.timed_out
            }
            return not silent.isdisjoint(names_in(job))

        run_jobs(
            self.jobs(), folder, backend, watch, into=outcomes, revise=self._standing, skip=has_silent_agent
        )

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
        place = f"pairings/{folder_name(agent.name)}/{folder_name(rival.name)}"
        work = functools.partial(_play_pairing, self.move_seconds)
        return Job(f"{agent.name} against {rival.name}", place, work, settings)

    def _standing(self, job: Job, stored: Stored) -> Stored | None:
        """None if an entrant has changed. Other games, seeds or rules are left for the store to refuse."""
        current = Stored(stored.settings | {side: job.settings[side] for side in SIDES}, stored.record)
        if any(stored.settings.get(key) != job.settings[key] for key in ("games", "tournament_seed")):
            return current
        if Rules(**stored.settings["rules"]) != self.rules:
            return current
        unchanged = all(_is_same(stored.settings[side], Entrant(**job.settings[side])) for side in SIDES)
        # The first release could store an interval with no width, or past what the rules pay.
        (low, high), (least, most) = stored.record["ci95"], reward_limits(self.rules)
        return current if unchanged and high - low > _ROUNDING and least <= low and high <= most else None


def names_in(job: Job) -> tuple[str, str]:
    """Those of a pairing's agent and rival."""
    return job.settings["agent"]["name"], job.settings["against"]["name"]


def _is_same(stored: JsonObject, entrant: Entrant) -> bool:
    if stored["spec"] != entrant.spec or stored["file_digest"] == entrant.file_digest:
        return stored["spec"] == entrant.spec
    # The first release took one digest of all a run's models. It holds if only the final one is loaded.
    run = Path(entrant.spec).expanduser()
    models = sorted([*run.glob("*.zip"), *run.glob("checkpoints/*.zip")])
    if run / "model.zip" not in models or files_digest([run / "model.zip"]) != entrant.file_digest:
        return False
    return hashlib.sha256(b"".join(map(Path.read_bytes, models))).hexdigest()[:16] == stored["file_digest"]


def _loading_clock(move_seconds: float) -> Clock:
    return Clock(max(move_seconds, MOVE_SECONDS))  # torch alone takes seconds to import


def _play_pairing(move_seconds: float, settings: JsonObject, scratch: Path) -> Output:
    entrants = [Entrant(**settings[side]) for side in SIDES]
    loading, clock = _loading_clock(move_seconds), Clock(move_seconds)
    with loading.running():
        agent, rival = (clock.timed(loading.call(each.name, each.load), each.name) for each in entrants)
    with clock.running():
        result = evaluate(
            agent, rival, Rules(**settings["rules"]), games=settings["games"], seed=settings["seed"]
        )
    return Output({"games": result.games, "value": result.mean_reward, "ci95": result.ci95})
