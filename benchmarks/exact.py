"""Measures the figures in docs/solved.md. Times are CPU seconds, on one thread, after compiling."""

import argparse
import resource
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from scat_agents import Agent, load
from scat_agents.commands.arguments import count
from scat_agents.evaluation import evaluate
from scat_agents.exact import best_response, exploitability
from scat_agents.exact.nash import PACKAGED, packaged_solution
from scat_agents.exact.queries import CheckedPolicy
from scat_agents.exact.response import play_out
from scat_agents.exact.tree import PublicTree
from scat_agents.networks import NetworkAgent, SuitPolicy
from scat_env import DRAW_STOCK, KNOCK, NUM_ACTIONS, SMALL_GAMES, TAKE_DISCARD, ViewBatch
from scat_env.envs.spaces import action_space, unit_box
from scat_env.observation import observation_size

MIXED_BELOW = 0.9
RANDOM_NETWORK = "network"
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def random_network() -> NetworkAgent:
    """The default network with noise on its weights, so that it has opinions. It samples its moves."""
    torch.manual_seed(0)
    policy = SuitPolicy(unit_box(observation_size(2)), action_space(), lambda _: 0.0)
    with torch.no_grad():
        for weights in policy.parameters():
            weights.add_(0.05 * torch.randn_like(weights))
    return NetworkAgent(policy, "random network", temperature=1)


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


def size(game: str, agents: Sequence[Any], hands: int) -> None:
    """Counts the decisions that uniform play reaches. Suits are alike, so spade upcards stand for all."""
    rules, states = SMALL_GAMES[game], 0
    for upcard in rules.deck[: len(rules.ranks)]:
        tree = PublicTree(rules, 0, upcard)
        reach = play_out(tree, CheckedPolicy(load("random"), rules)).reach[tree.places]
        states += rules.suits * int(np.count_nonzero((reach > 0) & (tree.vectors.legal != 0)))
    print(f"{game}: {states:,} information states")


def respond(game: str, agents: Sequence[Any], hands: int) -> None:
    for agent in agents:
        response, seconds = timed(best_response, agent, game)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_PER_RSS_UNIT
        low, high = evaluate(response, agent, SMALL_GAMES[game], games=hands).ci95
        print(
            f"{game}, {agent.name}: {response.value:.6f} in {seconds:.2f} s, peak {peak / 1e9:.1f} GB; "
            f"over {hands:,} hands the response wins {low:+.4f} to {high:+.4f}",
            flush=True,
        )
        del response


def nash(game: str, agents: Sequence[Any], hands: int) -> None:
    solution, tallied = packaged_solution(game), Tallied(load("nash"))
    low, high = solution.bounds
    print(f"{game}: value {solution.value:+.5f}, between {low:+.5f} and {high:+.5f}")
    print(f"  exploitability {solution.exploitability:.6f} after {solution.iterations} iterations")
    evaluate(tallied, tallied, SMALL_GAMES[game], games=hands)
    starts = tallied.actions[[DRAW_STOCK, TAKE_DISCARD, KNOCK]]
    draws, takes, knocks = starts / starts.sum()
    print(f"  turns: {draws:.0%} draw, {takes:.0%} take, {knocks:.0%} knock")
    print(f"  decisions with no action at {MIXED_BELOW:.0%}: {tallied.mixed / tallied.actions.sum():.0%}")


def unmixed(game: str, agents: Sequence[Any], hands: int) -> None:
    for agent in agents:
        print(f"{game}, {agent.name}'s likeliest moves alone: {exploitability(Likeliest(agent), game):.6f}")


def openspiel(game: str, agents: Sequence[Any], hands: int) -> None:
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
    for agent in agents:
        rows = zip(views.items(), agent.action_probabilities_batch(batch), strict=True)
        table = {key: [(action, row[action]) for action in view.legal_actions] for (key, view), row in rows}
        ours, our_seconds = timed(exploitability, agent, game)
        reference, their_seconds = timed(pyspiel.exploitability, theirs, table)
        print(
            f"{game}, {agent.name}: {ours:.12f} in {our_seconds:.3f} s; OpenSpiel differs by "
            f"{abs(ours - reference):.1e} in {their_seconds:.1f} s, "
            f"{their_seconds / our_seconds:,.0f} times ours",
            flush=True,
        )


def main() -> None:
    parts = {part.__name__: part for part in (size, respond, nash, unmixed, openspiel)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("games", nargs="+", choices=SMALL_GAMES)
    parser.add_argument(
        "--agents",
        nargs="+",
        default=["random", "greedy", RANDOM_NETWORK],
        help=f"any that scat_agents.load takes, or {RANDOM_NETWORK!r} (default: %(default)s)",
    )
    parser.add_argument("--hands", type=count, default=400_000, help="played in the arena")
    arguments = parser.parse_args()
    if arguments.part == "openspiel" and arguments.games != ["tiny"]:
        parser.error("OpenSpiel can walk only tiny")
    if arguments.part == "nash" and not set(arguments.games) <= set(PACKAGED):
        parser.error(f"nash comes with {' and '.join(PACKAGED)} only")
    torch.set_num_threads(1)
    agents = [random_network() if name == RANDOM_NETWORK else load(name) for name in arguments.agents]
    for agent in agents:
        best_response(agent, "tiny")  # compiles
    for game in arguments.games:
        parts[arguments.part](game, agents, arguments.hands)


if __name__ == "__main__":
    main()
