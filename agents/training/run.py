"""One training run, from its config to its final model."""

import contextlib
import ctypes
import dataclasses
import json
import platform
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.logger import TensorBoardOutputFormat

from scat_env.contracts import Method, abilities, is_agent
from scat_env.runtime.seating import AGENT_FAULTS, AgentError, check_can_play
from scat_env.runtime.steps import steps_told_to

from ..evaluation import Result, evaluate
from ..evaluation.report import results_json, reward_unit
from ..exact import exploitability
from ..exact.tree import require_solvable
from ..learners import Task
from ..learners.contract import AlgorithmError, AnyAgent, Diverged, Misconduct, SelfPlayRequired
from ..learners.function import FunctionLearner
from ..learners.opponents import STAND_IN
from ..learners.registry import learner_class, make_learner
from ..learners.settings import BUILT_IN
from ..networks.files import FINAL_MODEL
from ..networks.models import write_weights_beside
from ..registry import file_and_member, load
from ..utils.files import write_atomically
from ..utils.interrupts import deferred_interrupt
from ..utils.pickles import why_not_saved
from .checkpoints import Progress, find_start, finished_steps, restore, save_checkpoint
from .config import Config, config_text, read_config
from .curve import Point, Score, draw_curve, is_quick_to_solve, steps_between_points, write_curve
from .folder import CONFIG_FILE, EVALUATION_FILE, claimed, describe_run, require_unused
from .results import NotSaved, Summary, TrainingResult

_MOST_IDLE_CALLS = 1_000  # of `advance` in a row, without a step

# Told of the progress between updates; returns whether to go on.
Watcher = Callable[[Progress], bool]
# Given the agent whenever a point of the curve falls due, in place of the config's evaluation.
Measurer = Callable[[AnyAgent, Progress], Point | None]


def train(
    config: Config,
    folder: Path,
    resume: bool = False,
    watch: Watcher | None = None,
    code: Callable[..., Any] | None = None,
) -> TrainingResult | None:
    """Train in `folder`, and evaluate. Returns None if `watch` stopped the run at a checkpoint.

    `code` is the function or class that `config.algorithm` stands for, if that cannot be imported.
    """
    resume = resume and (folder / CONFIG_FILE).is_file()
    if not resume:
        require_unused(folder)
    with contextlib.ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        run = Run(config, folder, resume=resume, watch=watch, code=code)  # bad settings fail here
        if resume and config.steps < min(run.progress.steps, read_config(folder / CONFIG_FILE).steps):
            raise ValueError(
                f"{folder} is already at step {run.progress.steps:,}, so steps cannot be lowered so far"
            )
        stack.enter_context(claimed(folder))
        if not resume:
            require_unused(folder)  # another run may have started and ended meanwhile
        describe_run(folder, config)
        return run.conclude() if run.learn() else None


class Run:
    """Drives a learner, and does what falls between its updates: the rivals, evaluation and checkpoints.

    Making one checks the settings, and writes nothing.
    """

    def __init__(
        self,
        config: Config,
        folder: Path,
        *,
        resume: bool = False,
        watch: Watcher | None = None,
        measure: Measurer | None = None,
        code: Callable[..., Any] | None = None,
    ) -> None:
        self.config, self.folder, self.rules = config, folder, config.all_rules[0]
        self._watch, self._measure = watch, measure
        self._stopped, self._interrupted = False, threading.Event()
        self._board: Any = None
        self._unlogged: list[Mapping[str, Any]] = []  # from before the folder is made
        self._write_error: OSError | None = None
        _prepare_process()
        kind = learner_class(config, code)
        config_text(config)  # which refuses what a file cannot hold
        self.is_function = issubclass(kind, FunctionLearner)  # it has no state, and chooses its own points
        if resume and self.is_function:
            raise ValueError(f"{config.algorithm} cannot be resumed, as it saves no state; start a new run")
        if config.evaluation.exploitability:
            require_solvable(self.rules)
            if kind.recurrent:
                raise ValueError(
                    f"evaluation.exploitability needs a stateless agent, and {config.algorithm} is recurrent"
                )
        self._every = config.evaluation.every if measure else steps_between_points(config)
        start = find_start(folder) if resume else None
        self.progress = start.progress if start else Progress()
        self.task = Task(config, self.progress.steps, self)
        self.task.meter.outside_steps = self.progress.outside_steps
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
        return self.learner.finished or (self.task.steps_taken >= self.config.steps and not self.is_function)

    def learn(self) -> bool:
        """Train until the budget is spent or the watcher says no. Returns whether the run reached its end.

        Ctrl-C raises KeyboardInterrupt once a checkpoint has been written: after the present update, or for
        a function at once.
        """
        with contextlib.ExitStack() as stack:
            if not self.is_function:
                self._interrupted = stack.enter_context(deferred_interrupt())
            stack.enter_context(self._logging())
            try:
                with self._blamed("failed in learn"):
                    self._drive()
            except BaseException:
                if self.is_function:  # its last agent is all that can be kept
                    with contextlib.suppress(Exception):
                        self._store()
                raise
            self._store()
            if self._write_error and not self.finished:
                raise self._write_error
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
            with self.task.meter.counting_outside():
                self.learner.advance()
            idle = idle + 1 if self.task.steps_taken == before else 0
            if idle > _MOST_IDLE_CALLS:
                raise Misconduct(f"{self.config.algorithm} takes no steps on its task's envs")

    @contextlib.contextmanager
    def _blamed(self, failed: str, passing: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """Turns what a user's algorithm raises into an AlgorithmError that says it in one line."""
        name = self.config.algorithm
        try:
            yield
        except (AgentError, Diverged, Misconduct, SelfPlayRequired):  # these say whose fault it is
            raise
        except passing:
            raise
        except AGENT_FAULTS as error:
            if hasattr(self, "learner"):
                self.learner.require_sound()
            if name in BUILT_IN:
                raise
            where = _users_line(error, name)
            raise AlgorithmError(f"{name} {failed}: {type(error).__name__}: {error}{where}") from error

    # What the task calls, from within the learner.

    def pause(self) -> bool:
        """Account for the last update, and do what has fallen due. Returns whether to go on."""
        self._catch_up()
        before, steps = self._paused_at, self.progress.steps
        self._paused_at = steps

        def due(every: int) -> bool:
            return steps // every > before // every

        scheduled = due(self._every) and not self.is_function
        if scheduled or (self.finished and (self.learner.finished or self._measured_at != steps)):
            self._extend_curve()
        self.task.rivals.refresh(due(self.config.pool.snapshot_every))
        self._resumed_at = time.monotonic()
        return self.tick() and not self.finished

    def tick(self) -> bool:
        """Show the progress, and write a checkpoint if one is due. Returns whether the run is wanted."""
        self._catch_up()
        if self._watch and not self._watch(self.progress):
            self._stopped = True
        if time.monotonic() - self._saved_at >= self.config.checkpoint_seconds:
            self._save()
        self._resumed_at = time.monotonic()
        return not (self._stopped or self._interrupted.is_set())

    def report(self) -> Point:
        """A function has a new agent: save it at once, as it may never call again, and measure it."""
        self._catch_up()
        if not self._measure:  # which may skip most reports, so that saving would be most of their cost
            self._save()
        point = self._extend_curve()
        self._resumed_at = time.monotonic()
        self.pause()
        return point

    def log(self, figures: Mapping[str, Any]) -> None:
        if self._board is None:
            self._unlogged.append(figures)
            return
        with self._writing():
            self._board.write(dict(figures), dict.fromkeys(figures), self.task.steps_taken)

    def _catch_up(self) -> None:
        now = time.monotonic()
        self.progress.steps, self.progress.outside_steps = (
            self.task.steps_taken,
            self.task.meter.outside_steps,
        )
        self.progress.seconds += now - self._resumed_at
        self._resumed_at = now

    # Measuring.

    def agent(self) -> AnyAgent:
        """The learner's agent as it plays now."""
        agent = self.learner.agent()
        if agent is None or not is_agent(agent):
            raise Misconduct(f"{self.config.algorithm} gave no agent, but {agent!r}")
        return agent

    def _extend_curve(self) -> Point:
        self.learner.require_sound()
        progress = self.progress
        with steps_told_to(None):
            point = (self._measure or self._evaluate_point)(self.agent(), progress)
        self._measured_at = progress.steps
        if point is None:
            return Point(progress.steps, round(progress.seconds, 2))
        progress.curve = [*(each for each in progress.curve if each.steps < point.steps), point]
        self.log(point.figures())
        with self._writing():
            write_curve(self.folder, progress.curve)
        return point

    def _evaluate_point(self, agent: AnyAgent, progress: Progress) -> Point:
        settings, point = self.config.evaluation, Point(progress.steps, round(progress.seconds, 2))
        if settings.exploitability:
            point.exploitability = exploitability(agent, self.rules)
        elif settings.exploitability is None and self.is_function and is_quick_to_solve(self.rules):
            with contextlib.suppress(ValueError):  # nobody asked, and this agent has no exact figure
                if abilities(agent).moves_by is Method.BATCHED:
                    point.exploitability = exploitability(agent, self.rules)
        for name in settings.against:
            result = self._evaluate(agent, name, settings.games, "tuning")
            point.against[name] = Score(result.games, result.mean_reward, result.ci95)
        return point

    def _evaluate(self, agent: AnyAgent, name: str, games: int, purpose: str) -> Result:
        rival, seed, threads = self.rivals[name], self.config.seed, self.task.threads
        result = evaluate(agent, rival, self.rules, games=games, seed=seed, threads=threads, purpose=purpose)
        return dataclasses.replace(result, agent=str(self.folder))

    def summary(self) -> Summary:
        """What has really run."""
        meter, rivals, notes = self.task.meter, self.task.rivals, []
        if unmet := [name for name in rivals.shares if name not in rivals.seated]:
            notes.append(f"it never played {', '.join(unmet)}, as it used no env that seats them")
        if rivals.met_stand_in and not rivals.met_itself:
            notes.append(f"it played {STAND_IN} in place of itself, as it reported no agent while it trained")
        if meter.outside_steps:
            notes.append(f"it took {meter.outside_steps:,} steps on envs or games that are not its task's")
        if (model := self.folder / FINAL_MODEL).exists() and (reason := why_not_saved(model)):
            notes.append(reason)
        return Summary(
            steps=meter.steps,
            outside_steps=meter.outside_steps,
            budget=self.config.steps,
            opponents=[name for name in rivals.shares if name in rivals.seated],
            device=str(self.task.device),
            route=self.learner.route,
            used_states=meter.used_states,
            used_branching=meter.used_branching,
            notes=notes,
        )

    def conclude(self) -> TrainingResult:
        """Evaluate the finished agent and store that. Raises NotSaved if a last file could not be written."""
        settings, agent, summary = self.config.evaluation, self.agent(), self.summary()
        for note in summary.notes:
            warnings.warn(f"{self.config.algorithm}: {note}", stacklevel=2)
        results = [
            self._evaluate(agent, name, settings.final_games, "evaluation") for name in settings.final_against
        ]
        content = json.loads(results_json(results)) | {"training": dataclasses.asdict(summary)}
        with self._writing():
            write_atomically(self.folder / EVALUATION_FILE, json.dumps(content, indent=1) + "\n")
        result = TrainingResult(agent, results, self.progress.curve, summary, self.config, self.folder)
        if self._write_error:
            raise NotSaved(result, self._write_error) from self._write_error
        return result

    # Writing.

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """A full disk does not end the training, as there may be room again by the next checkpoint."""
        try:
            yield
        except OSError as error:
            if not self._write_error:
                warnings.warn(f"cannot write in {self.folder}: {error}", stacklevel=3)
            self._write_error = error

    @contextlib.contextmanager
    def _logging(self) -> Iterator[None]:
        self._board = board = TensorBoardOutputFormat(str(self.folder / "tensorboard"))
        try:
            while self._unlogged:
                self.log(self._unlogged.pop(0))
            yield
        finally:
            self._board = None
            with contextlib.suppress(OSError):
                board.close()

    def _save(self) -> None:
        if self.is_function and self.learner.agent() is None:
            return
        self.learner.require_sound()
        self.progress.steps = self.task.steps_taken
        with self._writing():
            save_checkpoint(self.folder, self.learner, self.progress)
        self._saved_at = time.monotonic()

    def _store(self) -> None:
        """The last writes, which alone decide whether the run's files are whole."""
        progress, self._write_error = self.progress, None
        self._save()
        if self.finished and (self.learner.finished or finished_steps(self.folder) != progress.steps):
            with self._writing():
                write_atomically(self.folder / FINAL_MODEL, self.learner.model_file())
                write_weights_beside(self.folder / FINAL_MODEL)
        if progress.curve:
            with self._writing():
                write_curve(self.folder, progress.curve)
                draw_curve(self.folder, progress.curve, reward_unit(self.rules))


def _prepare_process() -> None:
    # Torch's own threads gain nothing on layers this small, and stall on a busy machine.
    torch.set_num_threads(1)
    # By default glibc returns each batch's tensors to the system, and the next faults them in again.
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, mib = -1, -3, 2**20
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * mib)
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * mib)


def _users_line(error: BaseException, algorithm: str) -> str:
    """The last line of the user's file that the error came through, as a command shows no traceback."""
    source = file_and_member(algorithm)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if source and frame.filename == str(source[0].resolve())]
    return f" (line {lines[-1]})" if lines else ""
