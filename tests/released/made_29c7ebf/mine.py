"""A user's file: functions, a learner class and a loss."""

import copy

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from scat_agents import Agent, Mixture, PolicyAgent, load
from scat_agents.learners import Learner
from scat_agents.learners.table_ppo import TablePPO


class Last(Agent):
    def act_batch(self, views):
        return 56 - views.masks()[:, ::-1].argmax(axis=1)


def spend(task, steps):
    if task.self_play:
        envs = task.all_seats(64)
        turns = envs.reset()
        while task.steps_taken < steps:
            turns = envs.step(turns.masks.argmax(axis=1))
        return turns.observations.shape[1]
    envs = task.make_vec(64)
    observations, info = envs.reset()
    while task.steps_taken < steps:
        *_, info = envs.step(info["action_mask"].argmax(axis=1))
    return observations.shape[1]


def train(task, steps, seed, report, kind: str = "torch"):
    inputs = spend(task, steps)
    network = torch.nn.Sequential(torch.nn.Linear(inputs, 4), torch.nn.Tanh(), torch.nn.Linear(4, 57))
    if kind == "torch":
        return PolicyAgent(lambda observations: network(torch.as_tensor(observations)), memory=task.memory)
    if kind == "mixture":
        return Mixture([load("expert:bluff=0.2"), load("greedy:knock_at=22"), Last()], [1, 2, 3])
    if kind == "sb3":
        return MaskablePPO("MlpPolicy", task.make(), n_steps=64, policy_kwargs={"net_arch": [4]}, seed=seed)
    return load(kind)


class Tally(Learner):
    def __init__(self, task):
        super().__init__(task)
        self.logits, self.past = np.zeros(57), []
        self.envs = task.make_vec(16)
        self.envs.reset()

    def advance(self):
        for _ in range(8):
            noisy = self.logits + self.task.rng.gumbel(size=(16, 57))
            actions = np.where(self.envs.action_masks(), noisy, -np.inf).argmax(axis=1)
            np.add.at(self.logits, actions, 0.1 * self.envs.step(actions)[1])
        self.past.append(self.agent())

    def agent(self):
        logits = self.logits.copy()
        return PolicyAgent(lambda observations: np.tile(logits, (len(observations), 1)))

    def save(self):
        return self.logits, self.past

    def restore(self, state):
        self.logits, self.past = state


class Anchored(TablePPO):
    def __init__(self, task):
        super().__init__(task)
        self.anchor = copy.deepcopy(self.policy)

    def loss(self, batch):
        now, then = batch.log_probs(), batch.log_probs(self.anchor)
        return super().loss(batch) + 0.1 * (now.exp() * (now - then)).sum(dim=1)
