"""The shipped populations. They are frozen: a change to a member, or to its play, needs a new `VERSION`."""

from typing import Any

from scat_env import Population
from scat_env.checks import unknown

from . import load_named
from .members import FAMILIES, NETWORKS, NEW, TEST_FAMILIES, TRAINING_FAMILIES, wide

VERSION = 1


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
