"""Rivals that are drawn afresh for each episode."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..engine.single import draw_for_one
from ..engine.state import CALLER, DRAW
from ..rules import Rules
from .game import Game
from .seating import Seating, agent_name, check_can_play, resolve_agent

MAX_MEMBERS = 1_000


class Population:
    """Agents of which each seat draws one for each episode, from its table's own random stream.

    Args:
        members: Agents and their weights, or a list of equally likely ones. An agent is anything that
            `scat_agents.load` accepts. One of weight 0 is left out, and a population gives its members.
        name: What results call it.

    Attributes:
        members: The agents.
        names: What each was given as, or else its name.
        weights: Their chances, which sum to 1.

    Raises:
        ValueError: If a member cannot be loaded, a weight is not a number of at least 0, or none is above 0.
    """

    def __init__(self, members: Mapping[Any, float] | Iterable[Any], name: str | None = None) -> None:
        self.members: list[Any] = []
        self.names: list[str] = []
        weights: list[float] = []
        for given, weight in _weighted(members):
            member = resolve_agent(given)
            if isinstance(member, Population):
                self.members += member.members
                self.names += member.names
                weights += list(weight * member.weights)
            else:
                self.members.append(member)
                self.names.append(given if isinstance(given, str) else agent_name(member))
                weights.append(weight)
        if not 1 <= len(weights) <= MAX_MEMBERS:
            raise ValueError(
                f"a population needs 1 to {MAX_MEMBERS:,} members with a weight above 0, not {len(weights):,}"
            )
        scaled = np.array(weights) / max(weights)
        self.weights: Array = scaled / scaled.sum()
        self.name = name or f"population of {len(weights)}"

    def check_rules(self, rules: Rules) -> None:
        for member in self.members:
            check_can_play(member, rules)

    def __repr__(self) -> str:
        return f"Population({dict(zip(self.names, self.weights.round(4).tolist(), strict=True))})"


def _weighted(members: Any) -> list[tuple[Any, float]]:
    if isinstance(members, Population):
        return [(members, 1.0)]
    if isinstance(members, str) or not isinstance(members, Iterable):
        raise ValueError(
            f"a population needs a list of agents, or a dict such as {{'greedy': 1, 'expert': 3}}, "
            f"not {members!r}"
        )
    pairs = list(members.items()) if isinstance(members, Mapping) else [(each, 1) for each in members]
    for member, weight in pairs:
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            who = member if isinstance(member, str) else agent_name(member)
            raise ValueError(f"the weight of {who!r} must be a number of at least 0, not {weight!r}")
    return [(member, float(weight)) for member, weight in pairs if weight]


def members_of(*agents: Any) -> list[Any]:
    """The agents, with each population's members in its place."""
    return [
        each for agent in agents for each in (agent.members if isinstance(agent, Population) else [agent])
    ]


class Cast(NamedTuple):
    """A seating whose populations are spelled out. An agent that is in none keeps its place in the list."""

    agents: list[Any]
    names: list[str]
    drawn: set[int]  # the places of the populations' members
    draws: Array  # their DRAW structs
    pools: Array  # `[table, seat]`, as the tables' structs hold them


def cast_of(seating: Seating) -> Cast:
    agents, names = list(seating.agents), list(map(agent_name, seating.agents))
    draws: list[tuple[float, int, int]] = []
    pools = np.zeros(len(agents) + 1, np.int64)  # CALLER finds the last
    for place, population in enumerate(seating.agents):
        if isinstance(population, Population):
            count = len(population.members)
            places = [place, *range(len(agents), len(agents) + count - 1)]
            pools[place] = 1 + len(draws)
            draws += zip(population.weights.cumsum().tolist(), places, [count] * count, strict=True)
            agents[place], names[place] = population.members[0], population.names[0]
            agents += population.members[1:]
            names += population.names[1:]
    return Cast(agents, names, {draw[1] for draw in draws}, np.array(draws, DRAW), pools[seating.plan])


def members_drawn(opponents: Sequence[Any], rules: Rules, seed: int) -> list[Any]:
    """Who has seats 1 and on in an env's first episode with this seed: for a population, a member."""
    cast = cast_of(Seating(opponents, np.arange(CALLER, len(opponents))[None]))
    if not cast.drawn:
        return cast.agents
    for agent in cast.agents:
        check_can_play(agent, rules)
    tables, seats = Game(rules, seed)._tables, slice(1, rules.num_players)
    tables["seats"]["agent"][0, seats], tables["seats"]["pool"][0, seats] = (
        range(len(opponents)),
        cast.pools[0, 1:],
    )
    draw_for_one(tables, cast.draws)
    return [cast.agents[place] for place in tables["seats"]["agent"][0, seats]]
