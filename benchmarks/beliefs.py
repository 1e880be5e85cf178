"""The figures of docs/beliefs.md: calibration, what search gains, and what the exploiter finds on `small`."""

import argparse
import math
import os
import time

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

from scat_agents import load
from scat_agents.beliefs import RivalModel, belief, endgame
from scat_agents.evaluation.exploiters.measuring import BUDGET, Measurement, best_prior, responder
from scat_agents.evaluation.statistics import Interval
from scat_agents.exact import exploitability
from scat_agents.utils.seeds import first_stream
from scat_env import SMALL_GAMES, Game, Rules
from scat_env.runtime.threads import available_cores

BANDS = (0, 0.01, 0.03, 0.1, 0.3, 0.7, 1)


def _with_margin(mean: float, ci95: Interval) -> str:
    low, high = ci95
    assert low is not None and high is not None
    return f"{mean:+.4f} ± {(high - low) / 2:.4f}"


def _measure(measurement: Measurement, arguments: argparse.Namespace) -> str:
    started = time.process_time()
    measurement.play(arguments.games / 2, arguments.seconds, arguments.threads)
    result, spent = measurement.result(), time.process_time() - started
    return (
        f"{_with_margin(result.mean_reward, result.ci95)} from {result.games:,} hands "
        f"(as played {_with_margin(result.played_mean_reward, result.played_ci95)}; "
        f"prior {result.prior}; {spent:.0f} s of CPU)"
    )


def search(arguments: argparse.Namespace) -> None:
    """What each searching agent wins from its own prior, heads-up."""
    for spec in arguments.agents or ["search:method=beliefs"]:
        agent = load(spec)
        target = RivalModel(agent.prior, noise=0)
        measurement = Measurement(spec, agent.response, target, Rules(episode="hand"), arguments.seed)
        print(f"{spec}: {_measure(measurement, arguments)}", flush=True)


def small(arguments: argparse.Namespace) -> None:
    """What `scat exploit --method beliefs` finds, beside the exact figure."""
    rules = SMALL_GAMES["small"]
    if arguments.rollouts_only:
        endgame.MOST_OUTCOMES = 0
    for spec in arguments.agents or ["greedy", "expert"]:
        target = RivalModel(spec, noise=0)
        response = responder(target, best_prior(target.agent, rules, arguments.seed), BUDGET)
        found = _measure(Measurement("exploiter", response, target, rules, arguments.seed), arguments)
        print(f"{spec}: exact {exploitability(target.agent, rules):.4f}, found {found}", flush=True)


def calibration(arguments: argparse.Namespace) -> None:
    """How often a rival holds a card, by the chance that it was given, at one moment of each hand."""
    for spec in arguments.agents or ["expert"]:
        model, said, held = RivalModel(spec), [], []
        for deal in range(arguments.games):
            game, moments = Game(Rules(episode="hand"), first_stream("evaluation", arguments.seed) + deal), []
            while game.to_move is not None:
                moments.append((view := game.view(game.to_move), game.cards[1 - view.seat]))
                game.step(model.agent.act(view))
                if len(moments) == 10:  # a fixed moment, as the last ones would tell how the hand went on
                    view, cards = moments[-1]
                    hidden = np.setdiff1d(range(52), [*view.hand, *view.buried, *view.known[1 - view.seat]])
                    said += belief(view, model).cards()[hidden].tolist()
                    held += np.isin(hidden, cards).tolist()
                    break
        bands = np.digitize(said, BANDS[1:-1])
        print(f"{spec}: {len(said):,} cards")
        for band in np.unique(bands):
            chances, truths = np.array(said)[bands == band], np.array(held)[bands == band]
            figures = f"said {chances.mean():.4f}, held {truths.mean():.4f}"
            print(f"  from {BANDS[band]}: {len(truths):,} cards, {figures}")


def main() -> None:
    parts = {part.__name__: part for part in (calibration, search, small)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=tuple(parts))
    parser.add_argument("--agents", nargs="+")
    parser.add_argument("--games", type=int, default=1_000)
    parser.add_argument("--seconds", type=float, default=math.inf)
    parser.add_argument("--seed", type=int, default=31)
    parser.add_argument("--threads", type=int, default=available_cores())
    parser.add_argument("--rollouts-only", action="store_true", help="on small, enumerate nothing")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
