"""One training run, from its config to its final model."""

import contextlib
import dataclasses
import json
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.logger import TensorBoardOutputFormat

from scat_env.contracts import is_agent
from scat_env.runtime.seating import AGENT_FAULTS, AgentError, check_can_play

from ..evaluation import Result, evaluate
from ..evaluation.report import results_json, reward_unit
from ..exact import exploitability
from ..exact.tree import require_solvable
from ..learners import Task
from ..learners.contract import Diverged, Misconduct
from ..learners.registry import learner_class, make_learner
from ..learners.settings import BUILT_IN
from ..networks.run_files import FINAL_MODEL
from ..registry import load
from ..specs import file_and_member
from ..utils.files import write_atomically
from ..utils.pickles import why_not_saved
from .allocator import keep_freed_memory
from .checkpoints import Progress, find_start, finished_steps, restore, save_checkpoint
from .config import Config
from .config_file import read_config
from .curve import draw_curve, steps_between_points, write_curve
from .folder import CONFIG_FILE, EVALUATION_FILE, claimed, describe_run, require_unused

BEST_RESPONSE = "best response"  # on the curve: the negative of the exact exploitability

_MOST_IDLE_CALLS = 1_000  # of `advance` in a row, without a step

# Told of the progress between updates; returns whether to go on.
Watcher = Callable[[Progress], bool]
# Given the agent whenever a point of the curve falls due, in place of the config's evaluation.
Observer = Callable[[Any, Progress], None]


def train(
    config: Config, folder: Path, resume: bool = False, watch: Watcher = lambda progress: True
) -> list[Result] | None:
    """Train, and return the final evaluation; or None if `watch` stopped the run at a checkpoint."""
    resume = resume and (folder / CONFIG_FILE).is_file()
    if not resume:
        require_unused(folder)
    run = Run(config, folder, resume, watch)  # bad settings fail here, before anything is written
    if resume and config.steps < min(run.progress.steps, read_config(folder / CONFIG_FILE).steps):
        raise ValueError(
            f"{folder} is already at step {run.progress.steps:,}, so steps cannot be lowered so far"
        )
    with claimed(folder):
        if not resume:
            require_unused(folder)  # another run may have started and ended meanwhile
        describe_run(folder, config)
        return run.final_evaluation() if run.learn() else None


class Run:
    """Drives a learner, and does what falls between its updates: the rivals, evaluation and checkpoints."""

    def __init__(
        self, config: Config, folder: Path, resume: bool, watch: Watcher, observe: Observer | None = None
    ) -> None:
        self.config, self.folder, self.watch, self.observe = config, folder, watch, observe
        self.rules, self._stopped = config.all_rules[0], False
        self._board: Any = None
        # Torch's own threads gain nothing on layers this small, and stall on a busy machine.
        torch.set_num_threads(1)
        keep_freed_memory()
        kind = learner_class(config)
        if self.rules.hands and "memory" not in config.network.model_fields_set:
            warnings.warn(
                'in a series, the observation shows earlier hands only with network.memory = "last-hand"; '
                "set that, or true to train without them",
                stacklevel=2,
            )
        if resume and not kind.resumable:
            raise ValueError(f"{config.algorithm} cannot be resumed, as it saves no state; start a new run")
        if config.evaluation.exploitability:
            require_solvable(self.rules)
            if kind.recurrent:
                raise ValueError(
                    f"evaluation.exploitability needs a stateless agent, and {config.algorithm} is recurrent"
                )
        self._every = config.evaluation.every if observe else steps_between_points(config)
        start = find_start(folder) if resume else None
        self.progress = start.progress if start else Progress()
        self.task = Task(config, self.progress.steps, self)
        self.rivals = {
            name: load(name) for name in config.evaluation.against + config.evaluation.final_against
        }
        for rival in self.rivals.values():
            check_can_play(rival, self.rules)
        with self._blamed("could not be made", passing=(ValueError,)):
            self.learner = make_learner(kind, self.task)
        if start:
            restore(self.learner, start.file)
        elif config.network.start_from:
            self.learner.start_from(config.network.start_from)
        self._paused_at = self.progress.steps
        self._measured_at = self.progress.steps if start else None
        self._resumed_at = self._saved_at = time.monotonic()

    @property
    def finished(self) -> bool:
        spent = self.task.steps_taken >= self.config.steps and not self.learner.reports_itself
        return spent or self.learner.finished

    def learn(self) -> bool:
        """Returns whether the run reached its end."""
        with contextlib.closing(TensorBoardOutputFormat(str(self.folder / "tensorboard"))) as board:
            self._board = board
            try:
                with self._blamed("failed in learn"):
                    self._drive()
            except ValueError:
                if not self.learner.resumable:  # its last agent is all that can be kept
                    with contextlib.suppress(Exception):
                        self._save()
                raise
            finally:
                self._board = None
        if self.progress.curve:
            draw_curve(self.folder, self.progress.curve, reward_unit(self.rules))
        if self.finished and (self.learner.finished or finished_steps(self.folder) != self.progress.steps):
            write_atomically(self.folder / FINAL_MODEL, self.learner.model_file())
        return self.finished

    def _drive(self) -> None:
        if self.finished and self._measured_at is not None:
            return  # resumed at its end
        # A short run may be a single update. A user's learner may have no agent before its first.
        short = self._every < self.config.evaluation.every
        if short and self.progress.steps == 0 and self.config.algorithm in BUILT_IN:
            self._extend_curve()
        self._save()
        self._resumed_at, idle = time.monotonic(), 0
        while self.pause():
            before = self.task.steps_taken
            self.learner.advance()
            idle = idle + 1 if self.task.steps_taken == before else 0
            if idle > _MOST_IDLE_CALLS:
                raise Misconduct("takes no steps on its task's envs")
        self._save()

    @contextlib.contextmanager
    def _blamed(self, failed: str, passing: tuple[type, ...] = ()) -> Iterator[None]:
        """Words what goes wrong in a user's learner as a ValueError that names it."""
        name = self.config.algorithm
        try:
            yield
        except Misconduct as error:
            raise ValueError(f"{name} {error}") from error
        except AGENT_FAULTS as error:
            line = _users_line(error, name)
            if isinstance(error, (AgentError, Diverged)) or (
                isinstance(error, (OSError, *passing)) and not line
            ):
                raise
            if hasattr(self, "learner"):
                self.learner.require_sound()
            if name in BUILT_IN:
                raise
            hint = "; its policy must obey the mask that ends each observation" * ("illegal" in str(error))
            raise ValueError(f"{name} {failed}: {type(error).__name__}: {error}{line}{hint}") from error

    def pause(self) -> bool:
        """Account for the last update, and do what has fallen due. Returns whether to go on."""
        self._catch_up()
        before, steps = self._paused_at, self.progress.steps
        self._paused_at = steps

        def due(every: int) -> bool:
            return steps // every > before // every

        scheduled = due(self._every) and not self.learner.reports_itself
        if scheduled or (self.finished and (self.learner.finished or self._measured_at != steps)):
            self._extend_curve()
        going_on = self._watched() and not self.finished
        if not self.learner.reports_itself or self.learner.agent() is not None:
            self.task.rivals.refresh(due(self.config.pool.snapshot_every))
        if going_on and time.monotonic() - self._saved_at >= self.config.checkpoint_seconds:
            self._save()
        self._resumed_at = time.monotonic()
        return going_on

    def goes_on(self) -> bool:
        """Only show the progress, and say whether the run is still wanted."""
        self._catch_up()
        return self._watched()

    def report(self) -> None:
        self._catch_up()
        self._extend_curve()
        self._resumed_at = time.monotonic()
        self.pause()

    def log(self, figures: Mapping[str, Any]) -> None:
        if self._board:
            self._board.write(dict(figures), dict.fromkeys(figures), self.task.steps_taken)

    def _catch_up(self) -> None:
        now = time.monotonic()
        self.progress.steps = self.task.steps_taken
        self.progress.seconds += now - self._resumed_at
        self._resumed_at = now

    def _watched(self) -> bool:
        self._stopped = not self.watch(self.progress) or self._stopped
        return not self._stopped

    def agent(self) -> Any:
        agent = self.learner.agent()
        if not is_agent(agent):
            raise Misconduct(f"gave no agent, but {agent!r}")
        return agent

    def _extend_curve(self) -> None:
        self.learner.require_sound()
        agent, steps = self.agent(), self.progress.steps
        if self.observe:
            self.observe(agent, self.progress)
            self._measured_at = steps
            return
        points: list[dict[str, Any]] = []
        if self.config.evaluation.exploitability:
            figure = exploitability(agent, self.rules)
            self.log({"eval/exploitability": figure})
            exact = {"games": None, "mean_reward": -figure, "ci95": (-figure, -figure)}
            points.append({"against": BEST_RESPONSE, **exact})
        for name in self.config.evaluation.against:
            result = self._evaluate(agent, name, self.config.evaluation.games, "tuning")
            self.log({f"eval/{name}": result.mean_reward})
            figures = {"games": result.games, "mean_reward": result.mean_reward, "ci95": result.ci95}
            points.append({"against": name, **figures})
        when = {"steps": steps, "seconds": round(self.progress.seconds, 2)}
        earlier = [point for point in self.progress.curve if point["steps"] < steps]
        self.progress.curve, self._measured_at = earlier + [when | point for point in points], steps
        write_curve(self.folder, self.progress.curve)

    def _evaluate(self, agent: Any, name: str, games: int, purpose: str) -> Result:
        rival, seed, threads = self.rivals[name], self.config.seed, self.task.threads
        result = evaluate(agent, rival, self.rules, games=games, seed=seed, threads=threads, purpose=purpose)
        return dataclasses.replace(result, agent=str(self.folder))

    def _save(self) -> None:
        if self.learner.reports_itself and self.learner.agent() is None:
            return
        self.learner.require_sound()
        self.progress.steps = self.task.steps_taken
        save_checkpoint(self.folder, self.learner, self.progress)
        self._saved_at = time.monotonic()

    def final_evaluation(self) -> list[Result]:
        settings, agent = self.config.evaluation, self.agent()
        results = [
            self._evaluate(agent, name, settings.final_games, "evaluation") for name in settings.final_against
        ]
        content = json.loads(results_json(results)) | {"training": self.what_ran()}
        write_atomically(self.folder / EVALUATION_FILE, json.dumps(content, indent=1) + "\n")
        return results

    def what_ran(self) -> dict[str, Any]:
        opponents, seated = list(self.config.opponents), self.task.rivals.seated
        unmet = [name for name in opponents if name not in seated]
        notes = [f"it never played {', '.join(unmet)}, as it used no env that seats them"] if unmet else []
        if reason := why_not_saved(self.folder / FINAL_MODEL):
            notes.append(reason)
        for note in notes:
            warnings.warn(f"{self.config.algorithm}: {note}", stacklevel=2)
        return {
            "steps": self.progress.steps,
            "budget": self.config.steps,
            "opponents": [name for name in opponents if name in seated],
            "device": str(self.task.device),
            "notes": notes,
        }


def _users_line(error: BaseException, algorithm: str) -> str:
    """The last line of the user's file that the error came through, as no traceback is shown."""
    source = file_and_member(algorithm)
    frames = traceback.extract_tb(error.__traceback__) if source else ()
    lines = [frame.lineno for frame in frames if source and frame.filename == str(source[0].resolve())]
    return f" (line {lines[-1]})" if lines else ""
