"""Measures speed and memory beside the peers, and writes the figures into docs/speed.md.

It needs the `peers` extra, and a machine that is doing nothing else.
"""

import argparse
import importlib.util
import os

os.environ["OMP_NUM_THREADS"] = "1"
os.environ["JAX_PLATFORMS"] = "cpu"

from measuring import Stopwatch
from pages import publish
from sections import SECTIONS

USUAL = tuple(name for name in SECTIONS if name != "many_threads")  # which is for a larger machine
PEERS = ("pgx", "pyspiel", "rlcard")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tuple(SECTIONS), default=USUAL)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=7, help="(default: %(default)s)")
    arguments = parser.parse_args()
    if not (arguments.seconds > 0 and arguments.repeats > 0):
        parser.error("--seconds and --repeats must be above 0")
    missing = [name for name in PEERS if not importlib.util.find_spec(name)]
    if missing and "peers" in arguments.only:
        parser.error(f'{", ".join(missing)} not found: run pip install -e ".[peers]"')
    for name in arguments.only:
        text = SECTIONS[name](Stopwatch(arguments.seconds, arguments.repeats))
        if name in USUAL:
            publish("speed.md", name, text)
        else:
            print(text)


if __name__ == "__main__":
    main()
