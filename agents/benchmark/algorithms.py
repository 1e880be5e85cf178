"""An algorithm as it enters the benchmark: its name, its config for a task, and what tells it from others."""

import dataclasses
import functools
import hashlib
import inspect
import io
import itertools
import json
import os
import pickle
import sysconfig
import tomllib
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from scat_env.observation import layout_for

from ..learners.settings import POOL, SELF
from ..registry import import_source
from ..reports.text import message_text, printable
from ..training.config import Config, Source, as_changes, config_text
from ..utils.imports import with_neighbours
from .suite import BUDGETS, MOST_PLAIN_WEIGHTS, OPEN, PLAIN, Model, Task

BASELINES_FILE = Path(__file__).with_name("baselines.toml")
Settings = Mapping[str, Any]  # changes to a config, by key
Spec = str | os.PathLike[str] | Callable[..., Any]

_USUAL_MLP = {"network.kind": "mlp", "network.width": 128, "network.depth": 1}
_BASELINES_NETWORKS = {
    PLAIN: _USUAL_MLP | {"network.encoding": "sorted", "network.standardize": True},
    OPEN: _USUAL_MLP
    | {
        "network.kind": "suits",
        "network.width": 96,
        "network.encoding": "cards",
        "network.standardize": False,
    },
}
_NEVER = 1e9  # seconds to a checkpoint: a resumed run would get other deals, so one that is cut off restarts
_SET_BY_THE_SUITE = (
    "algorithm game extra_games steps seed threads checkpoint_seconds evaluation network.memory"
)
_OURS = ("scat_env", "scat_agents")
_INSTALLED = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]


class Tuned(Model):
    """The best of so many `trials`."""

    trials: int = 0
    settings: dict[str, Any] = {}
    long: dict[str, Any] = {}  # further changes, past the standard budget


class Baseline(Model):
    """A table of baselines.toml."""

    mlp_only: bool = False  # so it has no runs in the open class
    changes: dict[str, Any] = {}
    space: dict[str, str] = {}
    tuned: dict[str, Tuned] = {}  # by track


@functools.cache
def baselines() -> dict[str, Baseline]:
    return {
        name: Baseline(**table) for name, table in tomllib.loads(BASELINES_FILE.read_text("utf-8")).items()
    }


@dataclass(frozen=True)
class Algorithm:
    """A config, a function or a class, with the settings that the user gave it."""

    name: str  # of its row
    source: Source
    config: Config  # with those settings, and before a task has set anything
    digest: str | None  # of the user's code
    baseline: Baseline | None  # only if it was asked for by its bare name: a file is taken as it is

    @classmethod
    def read(cls, spec: Spec, settings: Settings, device: str | None = None) -> "Algorithm":
        """The spec's own settings win over `settings`. Raises ValueError if it cannot enter at all."""
        source = Source.of(spec if callable(spec) else os.fspath(spec))
        config = source.read({"device": device} if device else {})
        digest = _object_digest(source.code) if source.code else file_digest(config.algorithm)
        baseline = (
            None if source.code or os.path.isfile(source.target) else baselines().get(source.target.lower())
        )
        common = {
            key: value
            for key, value in as_changes(settings).items()
            if source.key(key) not in map(source.key, source.settings)
        }
        return cls("", source, config, digest, baseline).with_settings(common)

    def with_settings(self, settings: Settings) -> "Algorithm":
        """A variant, which has a row of its own. Raises ValueError for a setting that is the suite's."""
        changed = set(map(self.source.key, settings))
        kept = {
            key: value for key, value in self.source.settings.items() if self.source.key(key) not in changed
        }
        source = dataclasses.replace(self.source, settings={**kept, **settings})
        for key in map(source.key, source.settings):
            if not {key, key.partition(".")[0]}.isdisjoint(_SET_BY_THE_SUITE.split()):
                raise ValueError(f"{source.name}: the suite sets {key}, so it cannot be a setting")
        config = source.read({"device": self.config.device} if "device" not in changed else {})
        config_text(config)  # which refuses what a file cannot hold
        if config.network.start_from:
            raise ValueError(f"{source} has network.start_from, but a benchmark's runs start from nothing")
        return dataclasses.replace(self, name=printable(source.label), source=source, config=config)

    @property
    def spec(self) -> str:
        """As a command would name it, with its settings."""
        return self.source.target + self.source.label.removeprefix(self.source.name)

    def trials(self, task: Task) -> int | None:
        """How many settings a baseline's tuning tried. None where the settings are the user's."""
        if not self.baseline or self.source.settings:
            return None
        return self.baseline.tuned.get(task.track, Tuned()).trials

    def fingerprint(self, network_class: str) -> str:
        """The same only for the same code and settings, wherever the files lie."""
        config = self.config.model_dump(mode="json", exclude={"device"})
        config["algorithm"] = self.config.algorithm.rpartition(":")[2]
        suites_own = self.baseline and self.baseline.model_dump(exclude={"space", "mlp_only"})
        given = sorted(map(self.source.key, self.source.settings))  # these win over what the class sets
        parts = [config, given, self.digest, suites_own, network_class]
        return _short_digest(json.dumps(parts, sort_keys=True).encode())

    def config_for(self, task: Task, network_class: str, steps: int, seed: int) -> Config:
        """Raises ValueError if the two do not fit."""
        changes = dict(self._network(task, network_class))
        if self.baseline:
            tuned = self.baseline.tuned.get(task.track, Tuned())
            changes |= self.baseline.changes | tuned.settings
            changes |= tuned.long if steps > BUDGETS["standard"] else {}
        changes |= {self.source.key(key): value for key, value in self.source.settings.items()}
        changes |= {"game": asdict(task.rules), "extra_games": [], "network.memory": task.memory}
        changes |= {"steps": steps, "seed": seed, "threads": 1, "checkpoint_seconds": _NEVER}
        changes |= {"evaluation": {"every": steps // task.curve_points, "exploitability": task.exact}}
        if not task.self_play:
            changes["opponents"] = list(task.rivals)
        elif not self._plays_only_itself:
            changes["opponents"] = SELF
        return self.source.read(changes | {"device": self.config.device})

    def reason_to_skip(self, task: Task, network_class: str, steps: int) -> str | None:
        """Why it cannot play the task, mostly in its learner's own words."""
        from ..learners.registry import learner_class  # loads torch

        try:
            learner = learner_class(self.config_for(task, network_class, steps, 0), self.source.code)
        except ValueError as error:
            return message_text(str(error).removeprefix(f"{self.source}: "))
        if task.exact and learner.recurrent:
            return "it is recurrent, and an exact best response needs an agent without state"
        return None

    def changes_made(self, task: Task, network_class: str) -> Iterator[str]:
        """What a user asks for, and the runs on this task do not do."""
        config, given = self.config, set(map(self.source.key, self.source.settings))
        if not self.baseline:
            asked = {
                f"network.{key}": own for key, own in config.network.model_dump(exclude_unset=True).items()
            }
            imposed = self._network(task, network_class)
            if any(asked.get(key, own) != own for key, own in imposed.items() if key not in given):
                yield (
                    f"its [network] is no MLP of at most {MOST_PLAIN_WEIGHTS:,} weights, so the plain class "
                    "gave it the usual one; --class open keeps its own"
                )
            if asked.get("network.memory", task.memory) != task.memory:
                yield f"on {task.name} it had the task's observation, and not its config's network.memory"
            if config.extra_games:
                yield "it trained on each task's game alone, without the extra_games of its config"
        if "opponents" in (given if self.baseline else config.model_fields_set):
            if task.self_play and not self._plays_only_itself:
                yield "on the tracks of self-play it played only itself, and not its config's opponents"
            if not task.self_play and set(task.rivals) != config.opponents.keys():
                yield f"on the {task.track} track it played the task's rival, and not its config's opponents"

    def _network(self, task: Task, network_class: str) -> Settings:
        """What the class sets. A user's config keeps an MLP that is plain, and in the open class anything."""
        if self.baseline or network_class != PLAIN:
            return _BASELINES_NETWORKS[network_class] if self.baseline else {}
        own = self.config.network
        layout = layout_for(task.memory, own.encoding)
        sizes = [layout.size(task.rules.num_players), *[own.width] * (own.depth + 1), layout.num_actions]
        weights = sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))
        return {} if own.kind == "mlp" and weights <= MOST_PLAIN_WEIGHTS else _USUAL_MLP

    @property
    def _plays_only_itself(self) -> bool:
        return SELF in self.config.opponents and self.config.opponents.keys() <= {SELF, POOL}


def told_apart(algorithms: Sequence[Algorithm]) -> list[Algorithm]:
    """Many people call their function `train`. Those that share a name go by their specs, or are numbered."""
    times = Counter(each.name for each in algorithms)
    named = [
        dataclasses.replace(each, name=f"{each.name} #{place}" if each.source.code else printable(each.spec))
        if times[each.name] > 1
        else each
        for place, each in enumerate(algorithms, 1)
    ]
    for name, count in Counter(each.name for each in named).items():
        if count > 1:
            raise ValueError(f"{count} algorithms are called {name}; name each one once")
    return named


def file_digest(algorithm: str) -> str | None:
    """Of the file of `file.py:name` or `module:name`, and of what that imports from beside it."""
    source = algorithm.rpartition(":")[0]
    file = getattr(import_source(source), "__file__", None) if source else None
    return _short_digest(b"".join(map(Path.read_bytes, with_neighbours(Path(file))))) if file else None


def _object_digest(code: Callable[..., Any]) -> str:
    """Of a function or class given in Python, with the values and the modules' files that it uses."""
    pickler = _CodePickler(stream := io.BytesIO())
    try:
        pickler.dump(code)
    except (pickle.PicklingError, TypeError, RuntimeError):
        return uuid.uuid4().hex  # nothing can show that it is unchanged
    own = [file for file in pickler.files if not any(map(file.is_relative_to, _INSTALLED))]
    files = pickler.files.union(*map(with_neighbours, own))
    return _short_digest(b"".join([stream.getvalue(), *map(Path.read_bytes, sorted(files))]))


class _CodePickler(cloudpickle.Pickler):
    """Leaves out what differs each time that a notebook's cell is run. Its pickles cannot be loaded."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.files: set[Path] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):
            values = [
                sorted(map(repr, each)) if isinstance(each, frozenset) else each for each in thing.co_consts
            ]
            return list, ((thing.co_code, thing.co_names, values),)
        if isinstance(thing, type | FunctionType | ModuleType) and (module := inspect.getmodule(thing)):
            in_script, file = module.__name__ == "__main__", getattr(module, "__file__", None) or ""
            if not in_script and file.endswith(".py") and module.__name__.partition(".")[0] not in _OURS:
                self.files.add(Path(file).resolve())
            if in_script and isinstance(thing, type):
                own = [each for each in vars(thing).items() if each[0] not in ("_abc_impl", "__slotnames__")]
                return dict, (), None, None, iter([("bases", thing.__bases__), *own])
        return super().reducer_override(thing)


def _short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
