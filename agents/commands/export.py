"""Write a trained network as safetensors, which loads without pickle."""

import argparse
from pathlib import Path

from ..registry import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", help="a run folder or a model file")
    parser.add_argument("file", type=Path, help="a new file ending in .safetensors")
    parser.add_argument("--temperature", type=float, help="0 plays the likeliest move; 1 samples as trained")


def run(arguments: argparse.Namespace) -> int:
    from ..networks.exports import weights_of  # loads torch
    from ..networks.weights import with_changes, write_weights

    if arguments.file.suffix.lower() != ".safetensors":
        raise ValueError(f"{arguments.file} must end in .safetensors")
    if arguments.file.exists():
        raise ValueError(f"{arguments.file} already exists and is never overwritten")
    agent = load(arguments.agent)
    try:
        weights = weights_of(agent)
    except ValueError as error:
        raise ValueError(f"{arguments.agent} cannot be exported: {error}") from None
    if arguments.temperature is not None:
        weights = with_changes(weights, temperature=arguments.temperature)
    write_weights(weights, arguments.file)
    return 0
