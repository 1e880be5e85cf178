"""An algorithm's config for one task: the suite's settings for a baseline, and what the task sets."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...learners.settings import POOL, SELF
from ...training.config import Config
from ...utils.files import require_format
from ...utils.jobs import JsonObject
from ..plan import Algorithm, run_settings
from .tasks import PLAIN, PLAIN_DEPTH, PLAIN_WIDTH, Task

SETTINGS_FILE, SETTINGS_FORMAT = Path(__file__).with_name("settings.toml"), 1
_PLAIN_NETWORK = {"kind": "mlp", "width": PLAIN_WIDTH, "depth": PLAIN_DEPTH}
_BASELINES_OPEN_NETWORK = {"kind": "suits", "width": 96, "depth": 1}


def baseline_settings() -> JsonObject:
    """By baseline, its `changes` to the packaged config; by track, any `tuned` ones and their `trials`."""
    stored = tomllib.loads(SETTINGS_FILE.read_text("utf-8"))
    require_format(SETTINGS_FILE, stored.pop("format"), SETTINGS_FORMAT)
    return stored


def _own_settings(algorithm: Algorithm) -> JsonObject | None:
    """Only a baseline that is asked for by its bare name has any: a file is taken as it is."""
    return None if os.path.isfile(algorithm.spec) else baseline_settings().get(algorithm.spec.lower())


def tuning_trials(algorithm: Algorithm, task: Task) -> int | None:
    """None for a user's algorithm, whose tuning is not known."""
    own = _own_settings(algorithm)
    return None if own is None else own.get(task.track, {}).get("trials", 0)


def config_for(
    algorithm: Algorithm,
    task: Task,
    network_class: str,
    steps: int,
    seed: int,
    trial: Mapping[str, Any] | None = None,
) -> Config:
    """`trial` takes the place of a baseline's tuned settings. Raises ValueError if the two do not fit."""
    own, changes = _own_settings(algorithm), {}
    if own is not None:
        changes = own["changes"] | dict(own.get(task.track, {}).get("tuned", {}) if trial is None else trial)
    network = _PLAIN_NETWORK if network_class == PLAIN else {} if own is None else _BASELINES_OPEN_NETWORK
    changes |= {f"network.{key}": value for key, value in network.items()}
    changes |= run_settings(task.rules, task.memory, steps, seed)
    if not task.self_play:
        changes["opponents"] = list(task.rivals)
    elif not _plays_only_itself(algorithm.config):
        changes["opponents"] = SELF
    changes["evaluation"] = {"every": steps // task.curve_points, "exploitability": task.exact}
    return algorithm.source.read(changes | {"device": algorithm.config.device})


def _plays_only_itself(config: Config) -> bool:
    return SELF in config.opponents and config.opponents.keys() <= {SELF, POOL}


def changes_made(algorithm: Algorithm, tasks: list[Task], network_class: str) -> Iterator[str]:
    """What a user's config asks for, and its runs on these tasks do not do."""
    if _own_settings(algorithm) is not None:
        return
    config = algorithm.config
    asked = config.network.model_dump(exclude_unset=True)
    if network_class == PLAIN and any(asked.get(key, own) != own for key, own in _PLAIN_NETWORK.items()):
        yield "the plain class sets [network] in place of its config's; --class open keeps its own"
    if others := [task.name for task in tasks if asked.get("memory", task.memory) != task.memory]:
        yield f"it had the task's observation, and not its config's network.memory, on {', '.join(others)}"
    if "opponents" in config.model_fields_set:
        if any(task.self_play for task in tasks) and not _plays_only_itself(config):
            yield "on the tracks of self-play it played only itself, and not its config's opponents"
        if any(not task.self_play and set(task.rivals) != config.opponents.keys() for task in tasks):
            track = next(task.track for task in tasks if not task.self_play)
            yield f"on the {track} track it played the task's rival, and not its config's opponents"
    if config.extra_games:
        yield "it trained on each task's game alone, without the extra_games of its config"
