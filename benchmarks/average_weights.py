"""Write the mean of some networks' weights. One must have been trained from the other."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from scat_agents import load
from scat_agents.networks.exports import weights_of
from scat_agents.networks.weights import networks_in, write_weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="+", help="run folders or model files, of one shape")
    parser.add_argument("--out", type=Path, required=True, help="a new file ending in .safetensors")
    parser.add_argument("--temperature", type=float, default=0.0)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} already exists")
    networks = [each for spec in arguments.agents for each in networks_in(weights_of(load(spec)))]
    first = networks[0]
    if any((each.network, each.inputs) != (first.network, first.inputs) for each in networks):
        parser.error("the networks differ in shape")
    arrays = {name: np.mean([each.arrays[name] for each in networks], axis=0) for name in first.arrays}
    write_weights(replace(first, arrays=arrays, temperature=arguments.temperature), arguments.out)


if __name__ == "__main__":
    main()
