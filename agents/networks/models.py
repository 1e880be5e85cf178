"""SB3 models as agents: live ones, and those in zip files."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.policies import BasePolicy

from scat_env import Rules
from scat_env.checks import flag, whole_number

from ..utils.files import require_format
from .agent import PolicyPlayer, StoredNetwork, agent_for
from .compiled.network import SuitWeights
from .files import MODEL_FORMAT, ModelFile, weights_file
from .inference import SUIT_POLICIES, evaluating, inputs_of, is_overridden
from .inputs import Inputs, known_layout, require_features, trial_views
from .policy import suit_parameters
from .q_policy import SuitQPolicy
from .serialization import copied, read_model
from .weights import Weights, write_weights
from .wrappers import Statistics, frames_in, trained_inputs


def agent_for_model(
    model: Any, /, vecnormalize: Statistics = None, frames: int | None = None, masked: bool | None = None
) -> PolicyPlayer:
    """The agent that plays a live model's policy, and so follows its further training."""
    policy = next(each for each in model.policy.modules() if isinstance(each, BasePolicy))  # if compiled
    name, env = type(model).__name__, model.get_env()
    inputs = _inputs(policy, name, vars(model), env, vecnormalize, frames, masked)
    if masked is None and not inputs.masked and _predicts_legal_moves(model, policy, inputs):
        inputs = _inputs(policy, name, vars(model), env, vecnormalize, frames, True)
    # It may have been given another env since it recorded any rules, so only a file's are believed.
    return agent_for(policy, name, None, inputs)


def agent_for_file(
    file: ModelFile, /, vecnormalize: Statistics = None, frames: int | None = None, masked: bool | None = None
) -> PolicyPlayer:
    """The agent of an SB3 zip. Nothing else holds its policy, so a suit network is compiled."""
    policy, data = read_model(file)
    inputs = _inputs(policy, file.name, data, Path(file.name), vecnormalize, frames, masked)
    details = data.get("scat") or {}
    with _refusing(file.name):
        rules = Rules(**details["rules"]) if details else None
    agent = agent_for(frozen(policy), file.name, rules, inputs)
    agent.temperature = details.get("temperature") or 0.0
    return agent


def frozen(policy: Any) -> Any:
    """A copy of a stock suit policy's weights as they are now, to play compiled; any other policy itself."""
    parameters = suit_parameters(policy)
    if parameters is None:
        return policy
    arrays = {name: each.detach().numpy().copy() for name, each in parameters.items()}
    weights = SuitWeights(arrays, isinstance(policy, SuitQPolicy))
    sound = weights.packing and all(np.isfinite(array).all() for array in arrays.values())
    return StoredNetwork(weights, functools.partial(copied, copied(policy))) if sound else policy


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
