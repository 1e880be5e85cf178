"""SB3 models as agents: live ones, and those in zip files."""

import contextlib
import io
import itertools
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.save_util import load_from_zip_file

from scat_env import Rules

from ..utils.files import require_format
from .agent import agent_for
from .details import MODEL_FORMAT, recorded_layout_of
from .inputs import FEATURES_KEY, require_features
from .live import frozen
from .player import PolicyPlayer, inputs_of_policy
from .reading import STOCK_POLICIES, SUIT_POLICIES
from .recurrent_policy import MaskedLstmPolicy
from .wrappers import Statistics, trained_inputs


def agent_for_model(
    model: Any, /, vecnormalize: Statistics = None, frames: int | None = None
) -> PolicyPlayer:
    """The agent that plays a live model's policy, and so follows its further training."""
    return _agent(model.policy, type(model).__name__, vars(model), model.get_env(), vecnormalize, frames)


def load_model(file: Path, vecnormalize: Statistics, frames: int | None) -> PolicyPlayer:
    if not zipfile.is_zipfile(file):
        raise ValueError(f"{file} is not a whole model file: it is cut short, or is no SB3 zip")
    policy, data = read_model(file, str(file))
    agent = _agent(policy, str(file), data, file, vecnormalize, frames)
    agent.policy = frozen(policy)
    return agent


def read_model(file: Path | io.BytesIO, name: str) -> tuple[Any, dict[str, Any]]:
    """The policy in an SB3 zip, and the model's attributes."""
    try:
        data, parameters, _ = load_from_zip_file(file, device="cpu")
        assert data is not None, "it holds no SB3 model"
        kind, settings = data["policy_class"], data["policy_kwargs"]
        if kind in STOCK_POLICIES:
            _require_honest_size(kind, settings, parameters["policy"])
        if issubclass(kind, SUIT_POLICIES):
            require_features(vars(data["observation_space"]).get(FEATURES_KEY))
        with torch.random.fork_rng(devices=[]):  # the global generator belongs to the caller
            policy = kind(data["observation_space"], data["action_space"], lambda _: 0.0, **settings)
        policy.load_state_dict(parameters["policy"])
    except Exception as error:  # a damaged archive can fail in any of the libraries that read it
        raise ValueError(f"{name} could not be read as an SB3 model: {error}") from error
    policy.set_training_mode(False)
    return policy, data


def _require_honest_size(kind: type, settings: dict[str, Any], weights: Any) -> None:
    """Before a network of the claimed size is built: it may be no larger than what the file holds."""
    sized_by_width = issubclass(kind, (*SUIT_POLICIES, MaskedLstmPolicy))  # these ignore `net_arch`
    arch: Any = [] if sized_by_width else settings.get("net_arch") or []
    stacks = [arch.get("pi", []), arch.get("vf", [])] if isinstance(arch, dict) else [arch]
    stacks = [[size for size in stack if isinstance(size, int)] for stack in stacks]
    stacks.append([settings.get("width", 0)] * (1 + min(settings.get("depth", 0), len(weights))))
    held = sum(tensor.numel() for tensor in weights.values())
    longest = max(max(tensor.shape, default=0) for tensor in weights.values())
    for stack in stacks:
        claimed = sum(left * right for left, right in itertools.pairwise(stack))
        if len(stack) > len(weights) or max(stack, default=0) > longest or claimed > held:
            raise ValueError(f"it claims a wider or deeper network than its {held:,} weights make")


def _agent(
    policy: Any,
    name: str,
    attributes: dict[str, Any],
    origin: Any,
    vecnormalize: Statistics,
    frames: int | None,
) -> PolicyPlayer:
    details, rules, layout = attributes.get("scat"), None, None
    if details is not None:
        require_format(name, details["format"], MODEL_FORMAT)
        with _refusing(name):
            # A live model may have been given another env since, so only a file's rules are believed.
            rules = Rules(**details["rules"]) if isinstance(origin, Path) else None
            layout = recorded_layout_of(details, isinstance(policy, SUIT_POLICIES))
    inputs = inputs_of_policy(policy, name, layout)
    with _refusing(name):
        inputs = trained_inputs(inputs, attributes, origin, vecnormalize, frames)
    return agent_for(policy, name, rules, inputs)


@contextlib.contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name} cannot be played: {error}") from error
