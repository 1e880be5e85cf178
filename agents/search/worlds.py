"""Whole games that fit a view, weighted if asked by how a model would have played the rivals' cards."""

from typing import Any

import numpy as np

from scat_env import Game, View, ViewBatch
from scat_env.arrays import Array
from scat_env.checks import whole_number
from scat_env.contracts import GivesBatchProbabilities
from scat_env.runtime.game import game_at
from scat_env.runtime.seating import agent_name, check_can_play, resolve_agent
from scat_env.surface import VIEW, log_row_of

from .guessing import Guesser
from .tables import find_legal_moves, tables_with

_SURPRISE = 0.02  # the chance allowed for any move, as a rival need not play like the model
_MOVES_WEIGHED = 8  # a rival's latest; the cards have mostly changed since earlier ones
_FEWEST_GUESSES = 512
_REDRAWS = 30


def sample_state(view: View, rng: np.random.Generator, model: Any = None) -> Game:
    """Deal at random the cards that a seat cannot see.

    Args:
        view: What the seat knows.
        rng: The source of chance.
        model: An agent or its name. A deal is then about as likely as that agent would have been to make
            the rivals' moves with it. Without one, every deal that the rules allow is equally likely.

    Returns:
        A game that gives the seat exactly this view, and can be played on.
    """
    return sample_states(view, rng, 1, model)[0]


def sample_states(view: View, rng: np.random.Generator, count: int, model: Any = None) -> list[Game]:
    """Return `count` games as `sample_state(view, rng, model)` would, for little more than one costs."""
    if model is not None:
        model = batched_agent(model)
        check_can_play(model, view.rules)
    tables, logs = sample_tables(view, rng, whole_number("count", count, 1), model)
    return [game_at(view.rules, tables, logs, row) for row in range(count)]


def batched_agent(spec: Any) -> Any:
    agent = resolve_agent(spec)
    if not isinstance(agent, GivesBatchProbabilities):
        raise ValueError(f"{agent_name(agent)} is not a scat_agents.Agent, so it cannot be asked in batches")
    return agent


def sample_tables(view: View, rng: np.random.Generator, count: int, model: Any) -> tuple[Array, Array]:
    if view.to_move is None:
        raise ValueError("the game is over, so no cards are hidden")
    guesser = Guesser(view)
    if model is None:
        return tables_with(view, guesser.guess(count, rng)[:, :, -1].copy(), rng)
    guesses = guesser.guess(max(count, _FEWEST_GUESSES), rng)
    weights = {seat: _likelihoods(guesser, guesses[:, seat], seat, model) for seat in guesser.seats}
    return tables_with(view, _resample(guesses[:, :, -1], weights, count, rng), rng)


def _likelihoods(guesser: Guesser, held: Array, seat: int, model: Any) -> Array:
    """For each guess at one rival's cards, the chance of the moves that it made; scaled to sum to 1."""
    view, weights = guesser.view, np.ones(len(held))
    for move in np.flatnonzero(guesser.movers == seat)[-_MOVES_WEIGHED:]:
        hands, places = np.unique(held[:, move], return_inverse=True)
        structs = np.zeros(len(hands), VIEW)
        structs["public"], structs["seat"], structs["hand"] = guesser.past[move], seat, hands
        find_legal_moves(structs)
        logs = np.broadcast_to(log_row_of(view), (len(hands), len(log_row_of(view))))
        chances = model.action_probabilities_batch(ViewBatch(view.rules, structs, logs))
        weights *= chances[places, guesser.actions[move]] + _SURPRISE
    return weights / weights.sum()


def _resample(hands: Array, weights: dict[int, Array], count: int, rng: np.random.Generator) -> Array:
    """Each rival's hand is drawn by its own weights: at a full table no one guess would fit them all."""
    together = np.prod(list(weights.values()), axis=0)
    whole = hands[rng.choice(len(hands), count, p=together / together.sum())]
    mixed, dealt, stuck = whole.copy(), np.zeros(count, np.int64), np.zeros(count, bool)
    for seat, own_weights in weights.items():
        clashing = np.arange(count)
        for _ in range(_REDRAWS):
            mixed[clashing, seat] = rng.choice(hands[:, seat], len(clashing), p=own_weights)
            clashing = clashing[mixed[clashing, seat] & dealt[clashing] != 0]
            if not len(clashing):
                break
        stuck[clashing] = True
        dealt |= mixed[:, seat]
    return np.where(stuck[:, None], whole, mixed)
