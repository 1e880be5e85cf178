"""Networks on disk: SB3's zip files, run folders, and safetensors weights. Importing this loads no torch."""

import functools
from pathlib import Path
from typing import Any

from ..mixture import Mixture
from ..scripted import RandomAgent
from ..utils.sources import note_source
from .agent import agent_for
from .archives import plain_suit_agent
from .compiled.network import suit_weights
from .run_files import FINAL_MODEL as FINAL_MODEL
from .run_files import newest_model
from .stored import StoredNetwork
from .weights import MixedWeights, Suits, Weights, read_weights


def load_network(path: Path, /, vecnormalize: Any = None, frames: int | None = None) -> Any:
    """The agent for a model file, or for the newest in a run folder. docs/agents.md explains the settings."""
    file = newest_model(path) if path.is_dir() else path
    note_source(file)
    agent: Any
    if file.suffix.lower() == ".safetensors":
        if vecnormalize is not None or frames is not None:
            raise ValueError(f"{file} records its own inputs, so it takes neither vecnormalize nor frames")
        agent = agent_from_weights(read_weights(file), str(file))
    elif vecnormalize is not None or frames is not None or (agent := plain_suit_agent(file)) is None:
        from .models import load_model

        agent = load_model(file, vecnormalize, frames)
    agent.name = str(path)
    return agent


def agent_from_weights(weights: Weights | MixedWeights, name: str) -> Any:
    if isinstance(weights, MixedWeights):
        members = [agent_from_weights(each, name) if each else RandomAgent() for each in weights.members]
        return Mixture(members, weights.shares, name)
    if isinstance(weights.network, Suits):
        policy = StoredNetwork(suit_weights(weights.arrays), functools.partial(_policy_from, weights))
    else:
        policy = _policy_from(weights)
    agent = agent_for(policy, name, weights.rules, weights.inputs)
    agent.temperature = weights.temperature
    return agent


def _policy_from(weights: Weights) -> Any:
    from .exports import policy_from_weights

    return policy_from_weights(weights)


def load_packaged(file: Path, name: str) -> Any:
    """The agent for a weights file that is part of this package."""
    return agent_from_weights(read_weights(file), name)
