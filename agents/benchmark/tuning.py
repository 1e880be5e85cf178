"""The protocol that tunes every algorithm: successive halving, and then the best few on new seeds."""

import dataclasses
import functools
import importlib.util
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scat_env.checks import whole_number

from ..learners.checks import device_named, parameters_of
from ..registry import parse_settings
from ..reports.table import Cell, Column, Estimate, Table
from ..utils.files import write_atomically
from ..utils.interrupts import deferred_interrupt
from ..utils.jobs import Backend, Job, JsonObject, Outcomes, Output, Watcher, claimed, run_jobs
from . import statistics
from .algorithms import Algorithm, Settings
from .plan import FEWEST_STEPS, Plan, up_to_date
from .runs import Record
from .suite import PLAIN, Model, Task, budget_text
from .sweep import raising_failures

STUDY_FILE, STUDY_FORMAT = "tuning.json", 1
TRIALS, FINAL_SEEDS = 24, 3
TUNED_ON = {"equilibrium": "small", "full-game": "heads-up-hand", "best-response": "versus-hand"}
_KEPT = 3  # one trial in so many goes on to the next round
# Which has so many times the steps. A shorter first round favours settings that stop exploring too soon.
_LONGER = 2
_ROUNDS = 3
_BATCH = 8  # trials that are proposed together, so that the number of workers changes none
_FIRST_SEED = 1_000  # far below the reported ones. Each round has seeds of its own
_MOST_TRIALS, _MOST_SEEDS = 10_000, 100
_RANGE = re.compile(r"(log:)?\s*([-+\d.e_]+?)\s*\.\.\s*([-+\d.e_]+)", re.IGNORECASE)


class Trial(Model):
    """One choice of settings. The first is the algorithm as it was given.

    Attributes:
        values: For each round that it reached, its figure with each seed.
        failure: Why one of its runs gave no figure, or left the plain class. It then goes no further.
    """

    number: int
    settings: dict[str, Any]
    values: list[list[float]] = []
    failure: str | None = None


class Study(Model):
    """What tuning.json holds. `trials` are in order of merit, and `best` is None until the end."""

    format: int = STUDY_FORMAT
    algorithm: str
    task: str
    exact: bool
    steps: list[int]  # of a run in each round
    space: dict[str, str]
    trials: list[Trial]
    best: str | None  # the algorithm's spec with the best settings

    def table(self) -> Table:
        def figure(trial: Trial, place: int) -> Estimate | None:
            return statistics.mean(trial.values[place], self.exact) if place < len(trial.values) else None

        style, better = (".4f", "lower") if self.exact else ("+.3f", "higher")
        columns = [Column("trial"), *(Column(f"{steps:,} steps", style) for steps in self.steps)]
        rows: list[list[Cell]] = [
            [str(trial.number), *(figure(trial, place) for place in range(_ROUNDS)), _described(trial)]
            for trial in self.trials
        ]
        title = f"{self.algorithm} on {self.task}, for {budget_text(self.steps[-1])}; {better} is better"
        return Table([*columns, Column("settings")], rows, title)


class Tuner:
    """Tunes an algorithm on one task. The same arguments give the same trials, however often it is stopped.

    Every trial is run at a quarter of the steps, and the best third again at half. The best third of those,
    and the untuned trial, are then run at the whole budget with new seeds, and the best mean wins.

    Args:
        algorithm: Its settings are those of the untuned trial. A baseline's earlier tuning is left out.
        space: By key, `LOW..HIGH`, `log:LOW..HIGH` or choices such as `32,64`. A baseline has its own.
        task: Its runs are measured on deals that no report uses.
        steps: The budget to tune for.
        trials: How many settings to try, the untuned ones included.
        seeds: For each trial of the last round.
        network_class: `plain` or `open`.

    Raises:
        ValueError: For bad input, before any work.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        space: Mapping[str, str],
        task: Task,
        steps: int,
        trials: int,
        seeds: int,
        network_class: str,
    ) -> None:
        if importlib.util.find_spec("optuna") is None:
            raise ValueError('scat tune needs Optuna, an optional extra: pip install ".[tuning]"')
        if baseline := algorithm.baseline:
            algorithm = dataclasses.replace(algorithm, baseline=baseline.model_copy(update={"tuned": {}}))
        self._algorithm, self._task, self._class = algorithm, task, network_class
        self._space = dict(space or (baseline.space if baseline else {}))
        if not self._space:
            raise ValueError(f"say what to tune in {algorithm.name}, as in --space lr=log:1e-4..1e-2")
        self._count = whole_number("--trials", trials, 1, _MOST_TRIALS)
        self._seeds = [1] * (_ROUNDS - 1) + [whole_number("--seeds", seeds, 1, _MOST_SEEDS)]
        whole_number("--steps", steps, FEWEST_STEPS * _LONGER ** (_ROUNDS - 1))
        self._steps = [steps // _LONGER**power for power in reversed(range(_ROUNDS))]
        self._jobs(Trial(number=0, settings={}), 0)  # raises if it cannot play the task
        self._untuned = {key: self._untuned_value(key) for key in self._space}
        self._ranges = {
            key: _distribution(key, text, self._untuned[key]) for key, text in self._space.items()
        }
        for key, own in self._ranges.items():  # and these for an unknown key, or an end that is not allowed
            for value in getattr(own, "choices", None) or (own.low, own.high):
                self._jobs(Trial(number=0, settings=self._settings({key: value})), 0)
        self._trials: list[Trial] = []
        self._stay_plain = False  # whether the untuned trial has been found plain

    def run(self, folder: Path, backend: Backend, watch: Watcher, show: Callable[[Study], None]) -> Study:
        """Run what the folder lacks. However it ends, the study so far is written there and shown."""
        if not backend.ray:
            device_named(self._algorithm.config.device)
        watch = raising_failures(watch)  # a lost worker is no result, and must not decide the trials to come
        play, ended = functools.partial(self._play, folder=folder, backend=backend, watch=watch), False
        with claimed(folder, "tuning"):
            try:
                self._sample(play)
                for place in range(1, _ROUNDS):
                    living = [
                        each for each in self._by_merit() if len(each.values) == place and not each.failure
                    ]
                    kept = living[: math.ceil(self._count / _KEPT**place)]
                    untuned = [self._trials[0]] if self._trials[0] not in kept else []
                    play([*kept, *untuned], place)
                ended = True
            finally:
                if any(trial.values for trial in self._trials):
                    with deferred_interrupt():
                        study = self._study(ended)
                        try:
                            write_atomically(folder / STUDY_FILE, study.model_dump_json(indent=1) + "\n")
                        finally:  # the disk may be full
                            show(study)
        return study

    def _sample(self, play: Callable[[Sequence[Trial], int], None]) -> None:
        """The first round. The first batch is random, and TPE proposes each later one from all before it."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study()
        known = {key: _nearest(own, self._untuned[key]) for key, own in self._ranges.items()}
        study.enqueue_trial({key: value for key, value in known.items() if value is not None})
        for first in range(0, self._count, _BATCH):
            study.sampler = optuna.samplers.TPESampler(seed=first, n_startup_trials=_BATCH)
            asked = [study.ask(self._ranges) for _ in range(min(_BATCH, self._count - first))]
            for each in asked:
                settings = self._settings(each.params) if each.number else {}
                self._trials.append(Trial(number=each.number, settings=settings))
            play(self._trials[first:], 0)
            for each in asked:
                study.tell(each, self._loss(self._trials[each.number]))

    def _play(
        self, trials: Sequence[Trial], place: int, folder: Path, backend: Backend, watch: Watcher
    ) -> None:
        jobs = {trial.number: self._jobs(trial, place) for trial in trials}
        outcomes: Outcomes = {}
        try:
            everything = [job for own in jobs.values() for job in own]
            run_jobs(everything, folder, backend, watch, into=outcomes, revise=up_to_date)
        finally:
            for number, own in jobs.items():
                records = [record for job in own if isinstance(record := outcomes.get(job.place), dict)]
                if len(records) == len(own):
                    self._stay_plain |= not number and records[0]["class"] == PLAIN
                    self._trials[number] = _with_round(self._trials[number], records, self._stay_plain)

    def _jobs(self, trial: Trial, place: int) -> list[Job]:
        """The trials of a round share its seeds, so that luck tells between them less."""
        variant = self._algorithm.with_settings(trial.settings)
        seeds = range(_FIRST_SEED + place, _FIRST_SEED + place + self._seeds[place])
        plan = Plan([variant], [self._task], self._steps[place], seeds, self._class, self._task.games)
        return [
            dataclasses.replace(
                run.job,
                title=f"trial {trial.number} with {plan.steps:,} steps and seed {run.seed}",
                place=f"trials/{trial.number}/seed-{run.seed}",
                work=functools.partial(_run_trial, work=run.job.work, untuned=not trial.number),
            )
            for run in plan.runs
        ]

    def _untuned_value(self, key: str) -> Any:
        """From the config, or else the default in the algorithm's signature. None if it has neither."""
        from ..learners.registry import learner_class  # loads torch

        config = self._algorithm.config_for(self._task, self._class, self._steps[-1], 0)
        *sections, name = self._algorithm.source.key(key).split(".")
        section = functools.reduce(lambda table, part: table.get(part, {}), sections, config.model_dump())
        learner = learner_class(config, self._algorithm.source.code)
        parameter = parameters_of(getattr(learner, "function", learner), 1).get(name)
        default = None if not parameter or parameter.default is parameter.empty else parameter.default
        return section.get(name, default)

    def _settings(self, sampled: Settings) -> dict[str, Any]:
        """Rounded to three digits. A `[start, end]` setting gets that start, and an end in proportion."""
        settings = {}
        for key, value in sampled.items():
            if _RANGE.fullmatch(self._space[key].strip()):
                value = _rounded(value)
                if isinstance(ramp := self._untuned[key], list | tuple) and len(ramp) == 2 and ramp[0]:
                    value = [value, _rounded(value * ramp[1] / ramp[0])]
            settings[key] = value
        return settings

    def _loss(self, trial: Trial) -> float:
        if trial.failure or not trial.values:
            return math.inf
        value = statistics.mean(trial.values[-1], self._task.exact).value
        return value if self._task.exact else -value

    def _by_merit(self) -> list[Trial]:
        return sorted(
            self._trials, key=lambda each: (bool(each.failure), -len(each.values), self._loss(each))
        )

    def _study(self, ended: bool) -> Study:
        trials, algorithm = self._by_merit(), self._algorithm
        # The untuned values are spelt out, or a baseline's name would bring back its earlier tuning.
        untuned = {key: own for key, own in self._untuned.items() if algorithm.baseline and own is not None}
        return Study(
            algorithm=algorithm.spec,
            task=self._task.name,
            exact=self._task.exact,
            steps=self._steps,
            space=self._space,
            trials=trials,
            best=algorithm.with_settings(untuned | trials[0].settings).spec if ended else None,
        )


def _run_trial(settings: JsonObject, scratch: Path, work: Callable[..., Output], untuned: bool) -> Output:
    """That some settings fail is a result like any other. If the untuned ones do, the code is at fault."""
    try:
        record = work(settings, scratch, tuning=True).record
        if "skipped" in record:
            raise ValueError(f"it cannot be tuned on {settings['task']}: {record['skipped']}")
        if Record.model_validate(record).outside_steps:
            raise ValueError(
                "it took steps on an env or a Game that is not its task's, so it would not be ranked"
            )
    except ValueError as error:
        if untuned:
            raise
        return Output({"failure": str(error).replace(str(scratch), "SCRATCH")})
    return Output(record)


def _with_round(trial: Trial, records: list[JsonObject], stay_plain: bool) -> Trial:
    for record in records:
        if "failure" in record:
            return trial.model_copy(update={"failure": record["failure"]})
        if stay_plain and record["class"] != PLAIN:
            return trial.model_copy(update={"failure": record["notes"][-1]})  # which says why
    return trial.model_copy(update={"values": [*trial.values, [record["value"] for record in records]]})


def _distribution(key: str, text: str, untuned: object) -> Any:
    """Optuna's. A range is of whole numbers if its ends are, and the untuned value is no fraction."""
    from optuna import distributions

    try:
        if not (ends := _RANGE.fullmatch(text.strip())):
            choices = [parse_settings(f"choice={each}")["choice"] for each in text.split(",") if each.strip()]
            if len(choices) < 2 or re.search(r"\.\.|[\[({]", text):
                raise ValueError("give LOW..HIGH, log:LOW..HIGH, or choices such as 32,64,128")
            return distributions.CategoricalDistribution(choices)
        low, high = float(ends[2]), float(ends[3])
        whole = low.is_integer() and high.is_integer() and "." not in ends[2] + ends[3]
        if whole and isinstance(untuned, int | None):
            return distributions.IntDistribution(int(low), int(high), log=bool(ends[1]))
        return distributions.FloatDistribution(low, high, log=bool(ends[1]))
    except ValueError as error:
        raise ValueError(f"--space {key}={text}: {error}") from None


def _nearest(distribution: Any, untuned: Any) -> Any:
    """The untuned value as the sampler can be told of it: within the range, or None if it is no choice."""
    if hasattr(distribution, "choices"):
        return untuned if untuned in distribution.choices else None
    start = untuned[0] if isinstance(untuned, list | tuple) and untuned else untuned
    return min(max(start, distribution.low), distribution.high) if isinstance(start, int | float) else None


def _rounded(value: float) -> float:
    return value if isinstance(value, int) else float(f"{value:.3g}")


def _described(trial: Trial) -> str:
    text = ", ".join(f"{key}={json.dumps(value)}" for key, value in trial.settings.items()) or "untuned"
    return f"{text}; FAILED: {trial.failure}" if trial.failure else text
