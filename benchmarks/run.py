"""Measures speed and memory beside the peers, and writes the figures into docs/speed.md.

It needs the `peers` extra, and a machine that is doing nothing else.
"""

import argparse
import importlib.util
import os
import re
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"
os.environ["JAX_PLATFORMS"] = "cpu"

from measuring import Stopwatch
from sections import SECTIONS

DOCS = Path(__file__).resolve().parent.parent / "docs"
PEERS = ("pgx", "pyspiel", "rlcard")


def write_section(page: Path, name: str, text: str) -> None:
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    updated = marked.sub(lambda old: f"{old[1]}{text}\n{old[2]}", page.read_text(encoding="utf-8"))
    page.write_text(updated, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tuple(SECTIONS), default=tuple(SECTIONS))
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=7, help="(default: %(default)s)")
    arguments = parser.parse_args()
    if not (arguments.seconds > 0 and arguments.repeats > 0):
        parser.error("--seconds and --repeats must be above 0")
    missing = [name for name in PEERS if not importlib.util.find_spec(name)]
    if missing and "peers" in arguments.only:
        parser.error(f'{", ".join(missing)} not found: run pip install -e ".[peers]"')
    for name in arguments.only:
        text = SECTIONS[name](Stopwatch(arguments.seconds, arguments.repeats), DOCS)
        print(f"{name}\n{text}\n", flush=True)
        write_section(DOCS / "speed.md", name, text)


if __name__ == "__main__":
    main()
