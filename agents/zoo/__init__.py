"""The networks and populations that come with the package."""

from pathlib import Path
from typing import Any


def load_named(file: str, name: str | None = None) -> Any:
    """The agent for the weights `file`.safetensors in this folder. It goes by `name`, or else by `file`."""
    from ..networks.agent import agent_from_weights
    from ..networks.weights import read_weights

    agent: Any = agent_from_weights(
        read_weights(Path(__file__).with_name(f"{file}.safetensors")), name or file
    )
    agent.plays_any_game = True  # so it has no say in `find_game`
    return agent
