"""A mixture of agents: one member is drawn for each hand, and plays all of it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from scat_env import Rules, View, ViewBatch
from scat_env.arrays import Array
from scat_env.contracts import Method, Trained, abilities
from scat_env.runtime.seating import agent_name, check_can_play, resolve_agent
from scat_env.surface import logs_of, structs_of

from .base import sample_actions

_NO_HAND = -1


class _Draw(NamedTuple):
    seed: int  # of one seat in one episode
    hand: int = _NO_HAND
    member: int = 0


class Mixture:
    """An agent that draws one of its members for each hand. No rival sees the draw.

    Args:
        members: Anything that `load` takes, if it decides in batches and keeps no state. A member that is
            a mixture gives its own members.
        weights: The members' relative chances, equal by default. A member of weight 0 is left out.
        name: What tables of results call it.

    Raises:
        ValueError: For weights that are not one number of at least 0 for each member, or are all 0.
    """

    def __init__(
        self, members: Iterable[Any], weights: Sequence[float] | Array | None = None, name: str = "mixture"
    ) -> None:
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise ValueError(f"a mixture needs a list of agents, not {members!r}")
        given = [resolve_agent(member) for member in members]
        self.name = name
        self.members: list[Any] = []
        shares: list[float] = []
        for member, share in zip(given, mixture_shares(weights, len(given)), strict=True):
            if share and isinstance(member, Mixture):
                self.members += member.members
                shares += list(share * member.weights)
            elif share:
                self.members.append(_batched(member))
                shares.append(share)
        self.weights: Array = np.array(shares)
        games = {member.trained_rules for member in self.members if isinstance(member, Trained)}
        if len(games) == 1:
            (self.trained_rules,) = games
        self._draw = _Draw(0)  # only for `act`

    def check_rules(self, rules: Rules) -> None:
        for member in self.members:
            check_can_play(member, rules)

    def initial_state(self, rng: np.random.Generator) -> _Draw:
        return _Draw(int(rng.integers(2**63)))

    def act_with_states(self, views: ViewBatch, states: list[_Draw]) -> tuple[Array, list[_Draw]]:
        hands = structs_of(views)["public"]["hands"].tolist()
        draws = [self._for_hand(hand, draw) for hand, draw in zip(hands, states, strict=True)]
        return moves_of(self.members, np.array([draw.member for draw in draws]), views), draws

    def reset(self, rng: np.random.Generator) -> None:
        """Call it before each episode that is played through `act`."""
        self._draw = self.initial_state(rng)

    def act(self, view: View) -> int:
        if not view.legal_actions:
            raise ValueError(f"seat {view.seat} is not to move, so it has no action to choose")
        actions, (self._draw,) = self.act_with_states(ViewBatch.of([view]), [self._draw])
        return int(actions[0])

    def _for_hand(self, hand: int, draw: _Draw) -> _Draw:
        if hand == draw.hand:
            return draw
        chance = np.random.default_rng((draw.seed, hand)).random(1)
        return _Draw(draw.seed, hand, int(sample_actions(self.weights[None], chance)[0]))


def moves_of(members: Sequence[Any], playing: Array, views: ViewBatch) -> Array:
    """For each view, the move of the member that `playing` gives the place of; 0 where that is negative."""
    actions = np.zeros(len(views), np.int64)
    for member in np.unique(playing[playing >= 0]):
        rows = np.flatnonzero(playing == member)
        own = ViewBatch(views.rules, structs_of(views)[rows], logs_of(views)[rows])
        actions[rows] = members[member].act_batch(own)
    return actions


def mixture_shares(weights: Any, count: int) -> Array:
    if not count:
        raise ValueError("a mixture needs at least one member")
    try:
        shares = np.ones(count) if weights is None else np.array(weights, float)
    except (TypeError, ValueError):
        shares = np.zeros(0)
    if shares.shape != (count,) or not (np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
        raise ValueError(
            f"a mixture of {count} needs {count} weights of at least 0, and not all 0; it got {weights!r}"
        )
    return shares / shares.sum()


def _batched(member: Any) -> Any:
    if abilities(member).moves_by is not Method.BATCHED:
        raise ValueError(
            f"a mixture's members must have act_batch and keep no state, and {agent_name(member)} does not"
        )
    return member
