"""Measures populations, the scripted agents' settings and the last-hand layout, for the manual."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from pages import publish, table

from scat_agents import Mixture, PolicyAgent, load
from scat_agents.evaluation import evaluate
from scat_env import Population, Rules, observation_layout

SEED = 15
TABLES, STEPS, ROUNDS = 4_096, 10, 5
GAMES = {
    "a series": {"episode": "series"},
    "single hands, `same_step`": {"episode": "hand", "autoreset_mode": "same_step"},
}
HANDS = 50
STYLES = (
    "expert:caution=-4",
    "expert:caution=4",
    "expert:knock_at=28",
    "expert:appetite=4",
    "expert:appetite=-4",
    "expert:counts_cards=false",
    "expert:starve=0",
    "expert:starve=-2",
    "expert:tell=1",
    "expert:mistakes=0.1",
    "expert:bluff=0.1",
    "expert:feint=0.5",
    "switcher",
    "counter",
)
TO_TELL_APART = (
    "greedy:knock_at=19",
    "greedy:knock_at=30",
    "expert",
    *STYLES[:2],
    *STYLES[3:5],
    STYLES[7],
    STYLES[10],
)


def _timer(opponents: Any, game: dict[str, Any]) -> Callable[[], float]:
    """Returns a function that replays some steps of `expert` against these, and gives the CPU time."""
    envs: Any = gym.make_vec("Scat-v0", TABLES, opponents=opponents, copy=False, **game)
    learner, actions = load("expert"), []
    envs.reset(seed=SEED)
    for _ in range(STEPS):
        actions.append(learner.act_batch(envs.views()))
        envs.step(actions[-1])

    def replay() -> float:
        envs.reset(seed=SEED)
        start = time.process_time()
        for each in actions:
            envs.step(each)
        return time.process_time() - start

    return replay


def speed() -> None:
    """A mixture is set against the mean time of its members as the one fixed rival, kind by kind."""
    kinds: dict[str, Callable[[int], Any]] = {
        "greedy": lambda number: load("greedy", knock_at=23 + (number + 2) % 5, appetite=-0.5 * (number % 2)),
        "expert": lambda number: load("expert", caution=(number - 20) / 10),
        "networks": lambda number: load("champion"),  # each has its own copy of the weights
        "batched": lambda number: PolicyAgent(lambda seen: seen[:, :57]),
        "stateful": lambda number: Mixture(["greedy", "expert"]),
    }
    mixes = {
        "40 styles of `greedy`": {"greedy": 40},
        "40 styles of `expert`": {"expert": 40},
        "32 experts, 8 networks": {"expert": 32, "networks": 8},
        "40 networks": {"networks": 40},
        "28 experts, 8 networks, 2 batched in Python, 2 with state in Python": {
            "expert": 28,
            "networks": 8,
            "batched": 2,
            "stateful": 2,
        },
    }
    rivals = {kind: make(20) for kind, make in kinds.items()}
    for name, mix in mixes.items():
        rivals[name] = Population([kinds[kind](each) for kind in mix for each in range(mix[kind])])
    rows = [[name] for name in mixes]
    for game in GAMES.values():
        timers = {name: _timer(rival, game) for name, rival in rivals.items()}
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
        for row, (name, mix) in zip(rows, mixes.items(), strict=True):
            shares = [sum(times[kind] * mix[kind] / 40 for kind in mix) / times[name] for times in rounds]
            row.append(f"{statistics.median(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})")
    publish("series.md", "speed", table(["members", *GAMES], rows))


def styles(series: int = 2_000) -> None:
    rows = []
    for style in ("expert", *STYLES):
        result = evaluate(style, "expert", Rules(episode="series", hands=HANDS), games=series, seed=SEED)
        low, high = result.ci95
        assert low is not None and high is not None
        reward = f"{result.mean_reward / HANDS:+.3f} ± {(high - low) / 2 / HANDS:.3f}"
        rows.append([f"`{style}`", reward, f"{result.knock_rate:.0%}", f"{result.knock_success:.0%}"])
    publish("opponents.md", "styles", table(["style", "lives a hand", "knocks", "safe knocks"], rows))


def _sights(seed: int, count: int, hands: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """`[hand, table]`: the past as `expert` first sees it after so many hands; and each table's rival."""
    envs: Any = gym.make_vec(
        "ScatSeries-v0",
        count,
        opponents=Population(TO_TELL_APART),
        name_opponents=True,
        autoreset_mode="disabled",
        copy=False,
    )
    (observations, info), learner = envs.reset(seed=seed), load("expert")
    width = observation_layout(2, "last-hand")["hand"].start
    seen, waiting = np.zeros((len(hands), count, width), np.float32), np.ones((len(hands), count), bool)
    while waiting.any():
        for place, hand in enumerate(hands):
            rows = waiting[place] & (info["hands"] >= hand)
            seen[place, rows], waiting[place, rows] = observations[rows, :width], False
        observations, *_, info = envs.step(learner.act_batch(envs.views()))
    return seen, info["opponent_ids"][:, 0]


def reading(hands: tuple[int, ...] = (1, 5, 10, 25, 49)) -> None:
    """Fits a small network to name the rival from one observation, and tests it on other series."""
    import torch

    torch.manual_seed(SEED)
    (seen, rivals), (new, truth) = _sights(SEED, 8_000, hands), _sights(10**6, 2_000, hands)
    inputs, labels = torch.tensor(seen).flatten(0, 1), torch.tensor(rivals).repeat(len(hands))
    layers = torch.nn.Linear(inputs.shape[1], 64), torch.nn.ReLU(), torch.nn.Linear(64, len(TO_TELL_APART))
    network = torch.nn.Sequential(*layers)
    optimizer = torch.optim.AdamW(network.parameters(), 0.003, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, 1_500)
    for rows in torch.randint(len(inputs), (1_500, 256)):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(inputs[rows]), labels[rows]).backward()
        optimizer.step()
        schedule.step()
    right = (network(torch.tensor(new)).argmax(dim=2).numpy() == truth).mean(axis=1)
    row = ["named correctly", *(f"{share:.0%}" for share in right)]
    publish("series.md", "reading", table(["hands seen", *map(str, hands)], [row]))


if __name__ == "__main__":
    sections: dict[str, Callable[[], None]] = {"speed": speed, "styles": styles, "reading": reading}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tuple(sections), default=list(sections))
    for section in parser.parse_args().only:
        sections[section]()
