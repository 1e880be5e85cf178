"""The shipped populations. They are frozen: a change to a member, or to its play, needs a new `VERSION`."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from scat_env import Population
from scat_env.checks import unknown

from . import load_named

VERSION = 1

# Small suit networks. `python benchmarks train_population` trained them.
NETWORKS = ("ppo-early", "a2c", "selfplay", "nashpg", "ppo-late", "mmd")

FAMILIES = {
    "timing": (
        "greedy:knock_at=19",
        "greedy:knock_at=23",
        "greedy:knock_at=27",
        "greedy:knock_at=30",
        "greedy:knock_at=20,knock_drift=2",
        "reckless",
        "cautious",
        "expert:knock_at=26",
    ),
    "appetite": ("greedy:knock_at=25,appetite=2", "greedy:knock_at=22,appetite=-3", "expert:appetite=-4"),
    "counting": ("expert", "expert:counts_cards=false,caution=-2", "expert:counts_cards=false,knock_at=28"),
    "mistakes": ("greedy:knock_at=26,mistakes=0.05", "expert:mistakes=0.1", "cautious:mistakes=0.02"),
    "networks": (*(f"population:{name}" for name in NETWORKS[:4]), "champion"),
    "feeding": (
        "expert:starve=-2",
        "expert:starve=-1,knock_at=29",
        "expert:starve=0,knock_at=22",
        "expert:starve=4,caution=3",
    ),
    "tells": (
        "greedy:knock_at=21,tell=1",
        "greedy:knock_at=28,tell=-1",
        "expert:tell=1,caution=-3",
        "expert:tell=-0.5,caution=5",
    ),
    "bluffers": (
        "expert:bluff=0.1",
        "expert:feint=0.5",
        "greedy:knock_at=29,bluff=0.03",
        "greedy:knock_at=24,feint=0.5,bluff=0.05",
    ),
    "switchers": (
        "switcher:styles=['greedy:knock_at=19','champion'],every=[10,40]",
        "switcher:styles=['greedy:knock_at=29','greedy:knock_at=21'],every=25",
        "switcher:styles=['reckless','cautious'],every=5",
    ),
    "adapters": (
        "counter",
        "counter:styles=['cautious','reckless'],bounds=0.45",
        "counter:styles=['greedy:knock_at=22','greedy:knock_at=25','greedy:knock_at=28'],bounds=[0.4,0.6]",
    ),
}
TRAINING_FAMILIES = ("timing", "appetite", "counting", "mistakes", "networks")
TEST_FAMILIES = ("feeding", "tells", "bluffers", "switchers", "adapters")

# Of the training families, and like the test ones, never trained against.
NEW = (
    "greedy:knock_at=18,knock_drift=0.5",
    "greedy:knock_at=29",
    "greedy:knock_at=27,knock_drift=-0.5",
    "expert:caution=6.5",
    "greedy:knock_at=21,appetite=1.5",
    "expert:appetite=-2.5,caution=-4.5",
    "expert:counts_cards=false,knock_at=23",
    "greedy:knock_at=28,mistakes=0.03",
    *(f"population:{name}" for name in NETWORKS[4:]),
)


def wide() -> Iterator[str]:
    """A grid over the settings of the scripted training families."""
    for knock_at in range(15, 32):
        yield f"greedy:knock_at={knock_at}"
    for knock_at, drift in (*product((16, 18, 20, 22, 24, 26), (1, 2)), *product((24, 26, 28, 30), (-1, -2))):
        yield f"greedy:knock_at={knock_at},knock_drift={drift}"
    for caution in (-8, -6, -3, -2, -1, 1, 2, 3, 6, 8):
        yield f"expert:caution={caution}"
    for knock_at in range(17, 32):
        yield f"expert:knock_at={knock_at}"
    for knock_at, appetite in product(range(18, 31, 2), (-4, -2, 1)):
        yield f"greedy:knock_at={knock_at},appetite={appetite}"
    for caution, appetite in product((-3, 0, 3), (-3, 2)):
        yield f"expert:appetite={appetite},caution={caution}"
    for caution in (-6, -4, 0, 2, 4, 6):
        yield f"expert:counts_cards=false,caution={caution}"
    for knock_at in (18, 20, 22, 24, 25, 26, 27, 29, 30):
        yield f"expert:counts_cards=false,knock_at={knock_at}"
    for knock_at, mistakes in product((20, 23, 25, 27, 30), (0.02, 0.1)):
        yield f"greedy:knock_at={knock_at},mistakes={mistakes}"
    for caution, mistakes in product((-3, 0, 5), (0.05, 0.3)):
        yield f"expert:caution={caution},mistakes={mistakes}"


def _of_families(families: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(member for family in families for member in FAMILIES[family])


MEMBERS = {
    "train": _of_families(TRAINING_FAMILIES),
    "test": _of_families(TEST_FAMILIES),
    "new": NEW,
    "wide": tuple(
        dict.fromkeys(each for each in (*_of_families(TRAINING_FAMILIES), *wide()) if each not in NEW)
    ),
    **FAMILIES,
}


def shipped(name: str) -> Any:
    """What `population:NAME` stands for: a population, or one of the networks that they hold."""
    name = name.strip().lower()
    if name in MEMBERS:
        return Population(MEMBERS[name], f"population:{name}")
    if name in NETWORKS:
        return load_named(name, f"population:{name}")
    if not name:
        raise ValueError("name the population too, as in population:train or population:test")
    raise ValueError(unknown("population", name, [*MEMBERS, *NETWORKS]))
