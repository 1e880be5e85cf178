"""PPO self-play on `AllSeatsEnv` in one file of plain PyTorch.

The other examples train this file's `Network` and report through its `train_and_measure`.
"""

import argparse
import sys
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from scat_agents import PolicyAgent
from scat_agents.evaluation import Result, evaluate
from scat_env import AllSeatsEnv, Rules, observation_layout

PLAYERS = 2
MASK = observation_layout(PLAYERS, encoding="sorted")["action_mask"]  # the end of the vector
ILLEGAL_LOGIT = -1e9  # not -inf, as a seat that is not to move has no legal action at all

TABLES, ROLLOUT_STEPS = 64, 32
EPOCHS, BATCH_SIZE, LEARNING_RATE = 4, 512, 0.005
GAE_LAMBDA, CLIP, VALUE_WEIGHT, ENTROPY_WEIGHT = 0.8, 0.2, 0.5, 0.02

GAMES = 20_000
# Lives a hand against greedy. Always sending action 0 gets -0.2.
PASS_MARK = -0.1


class Network(nn.Module):
    """A plain MLP, from the sorted encoding's vectors to masked logits and values."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(MASK.stop, width), nn.ReLU())
        self.logits, self.value = nn.Linear(width, MASK.stop - MASK.start), nn.Linear(width, 1)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(vectors)
        logits = self.logits(hidden).masked_fill(vectors[..., MASK] == 0, ILLEGAL_LOGIT)
        return logits, self.value(hidden).squeeze(-1)


class Rollout(NamedTuple):
    """Each field is indexed by step and table; `rewards` also by seat."""

    seats: Tensor
    vectors: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor
    ended: Tensor


def advantages_by_seat(rollout: Rollout) -> tuple[Tensor, Tensor]:
    """GAE along each seat's own moves, and which moves have an outcome yet.

    A move earns all that its seat is paid before it moves again, whoever's move brought the payment.
    """
    tables = torch.arange(rollout.seats.shape[1])
    advantages, settled = torch.zeros_like(rollout.values), torch.zeros_like(rollout.ended)
    future = torch.full_like(rollout.rewards[0], torch.nan)  # each seat's λ-return, unknown at first
    for step in reversed(range(len(rollout.seats))):
        future[rollout.ended[step]] = 0
        future += rollout.rewards[step]
        movers, values = (tables, rollout.seats[step]), rollout.values[step]
        settled[step] = ~future[movers].isnan()
        advantages[step] = (future[movers] - values).nan_to_num(0)
        future[movers] = values + GAE_LAMBDA * advantages[step]
    return advantages, settled


def improve(network: Network, optimizer: torch.optim.Optimizer, rollout: Rollout) -> None:
    advantages, settled = advantages_by_seat(rollout)
    returns = advantages + rollout.values
    advantages /= advantages[settled].std()
    moves = [field[settled] for field in (rollout.vectors, rollout.actions, rollout.log_probs)]
    moves += [advantages[settled], returns[settled]]
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(moves[0])).split(BATCH_SIZE):
            vectors, actions, old_log_probs, advantage, target = (field[rows] for field in moves)
            logits, values = network(vectors)
            policy = Categorical(logits=logits, validate_args=False)
            ratio = (policy.log_prob(actions) - old_log_probs).exp()
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
            loss = VALUE_WEIGHT * (values - target) ** 2 - gain - ENTROPY_WEIGHT * policy.entropy()
            optimizer.zero_grad()
            loss.mean().backward()
            optimizer.step()


def train(network: Network, steps: int, seed: int) -> None:
    env = AllSeatsEnv(TABLES, num_players=PLAYERS, episode="hand", encoding="sorted")
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    turns = env.reset(seed=seed * TABLES)  # table i gets this seed + i
    for _ in range(0, steps, TABLES * ROLLOUT_STEPS):
        moves = []
        for _ in range(ROLLOUT_STEPS):
            seats, vectors = torch.from_numpy(turns.seats).long(), torch.from_numpy(turns.observations)
            with torch.no_grad():
                logits, values = network(vectors)
            policy = Categorical(logits=logits, validate_args=False)
            actions = policy.sample()
            turns = env.step(actions.numpy())
            rewards, ended = torch.from_numpy(turns.rewards).float(), torch.from_numpy(turns.terminated)
            moves.append((seats, vectors, actions, policy.log_prob(actions), values, rewards, ended))
        improve(network, optimizer, Rollout(*map(torch.stack, zip(*moves, strict=True))))


def measure(agent: object, when: str) -> dict[str, Result]:
    rules = Rules(num_players=PLAYERS, episode="hand")
    results = {rival: evaluate(agent, rival, rules, games=GAMES) for rival in ("random", "greedy")}
    for rival, result in results.items():
        low, high = result.ci95
        print(
            f"{when} training, against {rival}: {result.mean_reward:+.3f} lives a hand "
            f"(95% interval {low:+.3f} to {high:+.3f}, {result.games:,} games)",
            flush=True,
        )
    return results


def has_learned(before: dict[str, Result], after: dict[str, Result], pass_mark: float = PASS_MARK) -> bool:
    """Beating random proves little by itself, as merely giving up knocking does that."""
    low, high = after["greedy"].ci95
    return after["random"].ci95[0] > 0 and low > before["greedy"].ci95[1] and high > pass_mark


def train_and_measure(
    train: Callable[[Network, int, int], None], steps: int, pass_mark: float = PASS_MARK
) -> None:
    """Exits with status 1 unless `train(network, steps, seed)` teaches the network to play."""
    parser = argparse.ArgumentParser(description="Train by self-play, and measure before and after.")
    parser.add_argument("--steps", type=int, default=steps, help="moves to train on (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="for training; evaluation deals its own cards")
    options = parser.parse_args()
    if min(options.steps, options.seed) < 0:
        parser.error("--steps and --seed must be at least 0")
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.manual_seed(options.seed)
    network = Network()
    agent = PolicyAgent(lambda seen: network(torch.from_numpy(seen))[0], temperature=0, encoding="sorted")
    before = measure(agent, "before")
    train(network, options.steps, options.seed)
    after = measure(agent, "after")
    if not has_learned(before, after, pass_mark):
        sys.exit(f"not learned: it must beat random, and against greedy improve and reach {pass_mark}")


if __name__ == "__main__":
    train_and_measure(train, steps=200_000)
