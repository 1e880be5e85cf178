"""What `adaptive` made of the person that it played."""

from collections.abc import Iterator

import numpy as np

from scat_env import KNOCK, TAKE_DISCARD, AllSeatsEnv, View, observation_layout
from scat_env.arrays import Array
from scat_env.observation import LAST_HAND
from scat_env.rules import MAX_SCORE

from ...zoo.adaptive import AdaptiveAgent, adapts_in

_TABLES, _MOVES = 512, 16  # of the sample positions
_SURE_AFTER = 10  # hands
_AT = observation_layout(2, LAST_HAND.name)


def impression(agent: AdaptiveAgent, view: View) -> Iterator[str]:
    """Lines of text. `view` is that of the seat after the person's, when play has stopped."""
    if not adapts_in(view.rules):
        yield "adaptive adapts only in a heads-up match or series, under the standard rules."
        return
    if not view.hands:
        yield "adaptive learned nothing of you, as no hand was finished."
        return
    observation = view.observation(LAST_HAND.name)
    hands = f"{view.hands} hand" + "s" * (view.hands > 1)
    yield f"What adaptive learned of you in {hands}" + (
        ", too few to be sure:" if view.hands < _SURE_AFTER else ":"
    )
    yield from (f"  {line}" for line in _habits(observation))
    yield from (f"  {line}" for line in _changes(agent, observation[: LAST_HAND.past_size(2)], view))


def _habits(observation: Array) -> Iterator[str]:
    def habit(name: str) -> float:
        return observation[_AT[f"seat_1.{name}"]].item()

    if habit("knocks"):
        mean, lowest = (round(habit(name) * MAX_SCORE) for name in ("mean_knock", "lowest_knock"))
        yield f"You knocked in {habit('knock_rate'):.0%} of the hands."
        yield f"You knocked with about {mean} points, and never under {lowest}."
        yield f"{habit('failed_knock_rate'):.0%} of your knocks failed."
    else:
        yield "You never knocked."
    yield f"{habit('take_rate'):.0%} of your new cards came from the discard pile."


def _changes(agent: AdaptiveAgent, past: Array, view: View) -> Iterator[str]:
    """Its moves in the same sample positions, with this past and with none."""
    positions = _sample_positions(agent, view)
    now, at_first = (agent.logits_with_past(each, positions).argmax(axis=1) for each in (past, 0 * past))
    for move, words in ((KNOCK, "knocks"), (TAKE_DISCARD, "takes the discard")):
        yield (
            f"It now {words} on {np.mean(now == move):.0%} of typical turns "
            f"({np.mean(at_first == move):.0%} against a stranger)."
        )


def _sample_positions(agent: AdaptiveAgent, view: View) -> Array:
    """Turns of self-play on which knocking is allowed."""
    envs = AllSeatsEnv(_TABLES, rules=view.rules, memory=True)
    turns, positions = envs.reset(seed=0), []
    for _ in range(_MOVES):
        positions.append(turns.observations[turns.masks[:, KNOCK].astype(bool)])
        turns = envs.step(agent.generalist.act_batch(envs.views()))
    return np.vstack(positions)
