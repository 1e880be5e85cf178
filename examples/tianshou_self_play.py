"""Tianshou's PPO on the PettingZoo env, with one policy in every seat."""

import logging
from typing import Any

import numpy as np
import torch
from pytorch_self_play import PLAYERS, Network, train_and_measure
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, ReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OnPolicyTrainerParams
from torch import Tensor, nn
from torch.distributions import Categorical

from scat_env import Rules, scat_v1

TABLES, HANDS_PER_UPDATE = 16, 160
LONGEST_HAND = 2 * (Rules().max_turns + PLAYERS)  # in moves: a turn is a draw and a discard


class Actor(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Batch, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        logits, _ = self.network(torch.from_numpy(observations.obs))
        return logits, state


class Critic(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Batch) -> Tensor:
        _, values = self.network(torch.from_numpy(observations.obs))
        return values


class SelfPlayPPO(PPO):
    """Learns from each seat's moves in a hand as from an episode of their own.

    Tianshou's MultiAgentOnPolicyAlgorithm would credit a move only with the reward of the same step.
    A knock is paid on a rival's move, so it would never earn anything.
    """

    def _preprocess_batch(self, batch: Batch, buffer: ReplayBuffer, indices: np.ndarray) -> Batch:
        hands = np.cumsum(batch.done) - batch.done
        seats = np.array([int(agent.removeprefix("player_")) for agent in batch.obs.agent_id])
        payoffs = batch.rew[batch.done][hands, seats]  # a hand pays only at its end
        episodes = hands * PLAYERS + seats
        order = np.argsort(episodes, kind="stable")
        last = np.diff(episodes[order], append=-1) != 0
        observations = Batch(obs=batch.obs.obs[order])
        regrouped = ReplayBuffer.from_data(
            obs=observations,
            act=batch.act[order],
            rew=payoffs[order] * last,
            terminated=last,
            truncated=np.zeros_like(last),
            done=last,
            obs_next=Batch(obs=np.roll(observations.obs, -1, axis=0)),
        )
        rows = np.arange(len(regrouped))
        return super()._preprocess_batch(regrouped[rows], regrouped, rows)


def train(network: Network, steps: int, seed: int) -> None:
    logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)  # it warns of each vector of rewards
    np.random.seed(seed)  # Tianshou shuffles with NumPy's global generator
    envs = DummyVectorEnv(
        [lambda: PettingZooEnv(scat_v1.raw_env(num_players=PLAYERS, episode="hand"))] * TABLES
    )
    envs.seed(seed * TABLES)
    policy = ProbabilisticActorPolicy(
        actor=Actor(network),
        dist_fn=lambda logits: Categorical(logits=logits),
        action_space=envs.action_space[0],
        action_scaling=False,
    )
    optimizer = AdamOptimizerFactory(lr=0.005)
    ppo = SelfPlayPPO(
        policy=policy, critic=Critic(network), optim=optimizer, gamma=1.0, gae_lambda=0.8, ent_coef=0.02
    )
    buffer = VectorReplayBuffer(HANDS_PER_UPDATE * LONGEST_HAND, TABLES)
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(ppo, envs, buffer),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=None,
            collection_step_num_episodes=HANDS_PER_UPDATE,  # whole hands, as SelfPlayPPO needs
            update_step_num_repetitions=4,
            batch_size=256,
            verbose=False,
            show_progress=False,
        )
    )


if __name__ == "__main__":
    train_and_measure(train, steps=30_000)
