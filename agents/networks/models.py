"""SB3 models as agents: live ones, and those in zip files."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.policies import BasePolicy

from scat_env import Rules
from scat_env.checks import flag, whole_number
from scat_env.envs.spaces import recorded_rules
from scat_env.rules import changed_options, rules_from

from ..utils.files import require_format
from .agent import PolicyPlayer, agent_for, frozen
from .files import MODEL_FORMAT, ModelFile, weights_file
from .inference import SUIT_POLICIES, evaluating, inputs_of, is_overridden
from .inputs import Inputs, known_layout, require_features, trial_views
from .probes import layers_of
from .serialization import read_model
from .weights import Weights, write_weights
from .wrappers import Statistics, could_be_of, frames_in, trained_inputs


def agent_for_model(
    model: Any, /, vecnormalize: Statistics = None, frames: int | None = None, masked: bool | None = None
) -> PolicyPlayer:
    """The agent that plays a live model's policy, and so follows its further training."""
    policy = next(each for each in model.policy.modules() if isinstance(each, BasePolicy))  # if compiled
    name, env = type(model).__name__, model.get_env()
    inputs = _inputs(policy, name, vars(model), env, vecnormalize, frames, masked)
    if masked is None and not inputs.masked and _predicts_legal_moves(model, policy, inputs):
        inputs = _inputs(policy, name, vars(model), env, vecnormalize, frames, True)
    return agent_for(policy, name, _rules(name, vars(model), env, inputs), inputs)


def agent_for_file(
    file: ModelFile, /, vecnormalize: Statistics = None, frames: int | None = None, masked: bool | None = None
) -> PolicyPlayer:
    """The agent of an SB3 zip. Nothing else holds its policy, so a suit network is compiled."""
    policy, data = read_model(file)
    inputs = _inputs(policy, file.name, data, Path(file.name), vecnormalize, frames, masked)
    agent = agent_for(frozen(policy), file.name, _rules(file.name, data, None, inputs), inputs)
    agent.temperature = (data.get("scat") or {}).get("temperature") or 0.0
    return agent


def write_weights_beside(model: Path) -> None:
    """If a model file holds a stock suit network, write its weights too, so that it loads without torch."""
    file = ModelFile.read(model)
    weights_file(model).unlink(missing_ok=True)
    if "scat" in file.data and file.data["policy_class"].get("__module__", "").startswith(__package__):
        agent: Any = agent_for_file(file)
        if suits := getattr(agent, "suit_weights", None):
            weights = Weights.of_suits(suits, agent.inputs, agent.trained_rules, agent.temperature)
            write_weights(weights, weights_file(model), made_from=file.digest)


def _inputs(
    policy: Any,
    name: str,
    attributes: dict[str, Any],
    origin: Any,
    vecnormalize: Statistics,
    frames: int | None,
    masked: bool | None,
) -> Inputs:
    masked = None if masked is None else flag("masked", masked)
    frames = None if frames is None else whole_number("frames", frames, 1)
    details, layout = attributes.get("scat"), None
    if details is not None:  # our own runs write these, and never play an illegal move
        require_format(name, details["format"], MODEL_FORMAT)
        with _refusing(name):
            if isinstance(policy, SUIT_POLICIES):
                require_features(details.get("features"))
            layout, masked = known_layout(details["layout"]) if "layout" in details else None, True
    inputs = inputs_of(policy, name, layout, frames or frames_in(origin), masked)
    with _refusing(name):
        return trained_inputs(inputs, attributes, origin, vecnormalize, frames)


def _rules(name: str, attributes: dict[str, Any], env: Any, inputs: Inputs) -> Rules | None:
    """The game of the model's env; or without one, that which its run or its first env recorded."""
    with _refusing(name):
        if env is None and attributes.get("scat"):
            return Rules(**attributes["scat"]["rules"])
        spaces = [layer.action_space for layer in layers_of(env)] if env else [attributes["action_space"]]
        rules = next(filter(None, map(recorded_rules, spaces)), None)
    if rules is None or (env is None and not could_be_of(rules, attributes, inputs)):
        return None
    if inputs.layout.encoding == "cards":  # a model of a -v0 env is measured in hands, whatever its episode
        return rules_from(changed_options(rules, {"episode": "hand"}))
    return rules


def _predicts_legal_moves(model: Any, policy: Any, inputs: Inputs) -> bool:
    """Whether a user's algorithm masks in its own `predict`, where its policy does not."""
    if not is_overridden(model, "predict"):
        return False
    views = trial_views(Rules(num_players=inputs.num_players, episode="hand"))
    rows = inputs.stacked(np.tile(inputs.frame(views), inputs.frames))
    with evaluating(policy), contextlib.suppress(Exception):  # it may want more arguments
        actions = model.predict(rows, deterministic=True)[0]
        return bool(views.masks(inputs.layout.encoding)[np.arange(len(views)), actions].all())
    return False


@contextlib.contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name} cannot be played: {error}") from error
