"""Measures the figures in docs/solved.md. Times are CPU seconds, on one thread, after compiling."""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from scat_agents import Agent, load
from scat_agents.evaluation import evaluate
from scat_agents.exact import best_response, exploitability
from scat_agents.networks import NetworkAgent, SuitPolicy
from scat_env import DRAW_STOCK, KNOCK, NUM_ACTIONS, SMALL_GAMES, TAKE_DISCARD, ViewBatch
from scat_env.fronts.spaces import action_space, unit_box
from scat_env.observation import observation_size

SCRIPTED = ("random", "greedy", "expert", "cautious", "reckless")
ARENA_HANDS = 1_000_000
MIXED_BELOW = 0.9


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def random_network(temperature: float) -> NetworkAgent:
    """The default network, untrained. Its small output layers are scaled up, so that it has opinions."""
    torch.manual_seed(0)
    policy = SuitPolicy(unit_box(observation_size(2)), action_space(), lambda _: 0.0)
    with torch.no_grad():
        for weights in policy.parameters():
            weights.add_(0.05 * torch.randn_like(weights))
    return NetworkAgent(policy, f"random network, temperature {temperature:g}", temperature)


class Likeliest(Agent):
    """Another agent without its mixing."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def act_batch(self, views: ViewBatch) -> np.ndarray:
        return self.agent.action_probabilities_batch(views).argmax(axis=1)


class Tallied(Agent):
    """Another agent, with a count of what it does."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.actions, self.mixed = agent, np.zeros(NUM_ACTIONS), 0

    def act_batch(self, views: ViewBatch) -> np.ndarray:
        probabilities = self.agent.action_probabilities_batch(views)
        self.actions += probabilities.sum(axis=0)
        self.mixed += int((probabilities.max(axis=1) < MIXED_BELOW).sum())
        return self.agent.act_batch(views)


def count_views(game: str) -> None:
    """The uniform policy reaches every information state, and is asked once at each."""
    sizes, uniform = [], type(load("random"))
    ask = uniform.action_probabilities_batch

    def counting(agent: Agent, views: ViewBatch) -> np.ndarray:
        sizes.append(len(views))
        return ask(agent, views)

    with patch.object(uniform, "action_probabilities_batch", counting):
        respond("random", game)
    print(f"{game}: {sum(sizes):,} information states")


def respond(agent: Any, game: str) -> None:
    response, seconds = timed(best_response, agent, game)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    games = ARENA_HANDS if isinstance(agent, str) else ARENA_HANDS // 10
    low, high = evaluate(response, agent, SMALL_GAMES[game], games=games).ci95
    print(
        f"{game}, {load(agent).name}: {response.value:.6f} in {seconds:.1f} s, peak {peak:.1f} GiB; "
        f"over {games:,} hands the response wins {low:+.4f} to {high:+.4f}",
        flush=True,
    )


def scripted(game: str) -> None:
    count_views(game)
    for name in SCRIPTED[1:]:
        respond(name, game)


def network(game: str) -> None:
    for temperature in (0, 1):
        respond(random_network(temperature), game)


def nash(game: str) -> None:
    respond("nash", game)
    tallied = Tallied(load("nash"))
    evaluate(tallied, tallied, SMALL_GAMES[game], games=ARENA_HANDS // 5)
    starts = tallied.actions[[DRAW_STOCK, TAKE_DISCARD, KNOCK]]
    draws, takes, knocks = starts / starts.sum()
    print(f"  turns: {draws:.0%} draw, {takes:.0%} take, {knocks:.0%} knock")
    print(f"  decisions with no action at {MIXED_BELOW:.0%}: {tallied.mixed / tallied.actions.sum():.0%}")
    print(f"  its likeliest moves alone: {exploitability(Likeliest(tallied.agent), game):.4f}")


def openspiel(game: str) -> None:
    """OpenSpiel's C++ routine gets each policy as a ready table; our time includes asking the agent."""
    import pyspiel

    import scat_env.openspiel  # noqa: F401

    theirs = pyspiel.load_game(f"scat_{game}")
    views, waiting = {}, [theirs.new_initial_state()]
    while waiting:
        state = waiting.pop()
        if state.is_player_node() and (key := state.information_state_string()) not in views:
            views[key] = state.view()
        waiting += map(state.child, state.legal_actions())
    batch = ViewBatch.of(views.values())
    for agent in (load("random"), load("greedy"), random_network(1)):
        rows = zip(views.items(), agent.action_probabilities_batch(batch), strict=True)
        table = {key: [(action, row[action]) for action in view.legal_actions] for (key, view), row in rows}
        exploitability(agent, game)
        ours, our_seconds = timed(exploitability, agent, game)
        reference, their_seconds = timed(pyspiel.exploitability, theirs, table)
        print(
            f"{game}, {agent.name}: {ours:.12f} in {our_seconds:.3f} s; OpenSpiel differs by "
            f"{abs(ours - reference):.1e} in {their_seconds:.1f} s, "
            f"{their_seconds / our_seconds:,.0f} times ours",
            flush=True,
        )


PARTS = {part.__name__: part for part in (scripted, network, nash, openspiel)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("games", nargs="+", choices=SMALL_GAMES)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for warm_up in (*SCRIPTED, random_network(1)):
        exploitability(warm_up, "tiny")
    for name in arguments.games:
        PARTS[arguments.part](name)
