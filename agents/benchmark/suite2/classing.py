"""Tells a plain agent from an open one by the network that it really plays with."""

import copy
import dataclasses
import inspect
from typing import Any

import numpy as np
from torch import nn

from scat_env import NUM_ACTIONS, Game, ViewBatch
from scat_env.observation import layout_for

from ...base import PolicyAgent
from ...networks.agent import NetworkAgent, agent_from_weights
from ...networks.exports import weights_of
from ...networks.inputs import Inputs
from ...networks.weights import MixedWeights, Mlp, Weights, networks_in, with_changes
from .tasks import PLAIN_DEPTH, PLAIN_WIDTH, Task

_HIDDEN = [PLAIN_WIDTH] * (PLAIN_DEPTH + 1)
_TRIAL_GAMES = 50
_ROUNDING = 1e-4


def as_scored(agent: Any, task: Task) -> Any:
    """An actor-critic samples where it faces a best response, and elsewhere plays its likeliest move."""
    if isinstance(agent, NetworkAgent) and agent.has_critic:
        agent = copy.copy(agent)
        agent.temperature = float(task.exact)
    return agent


def exported(agent: Any, task: Task) -> Weights | MixedWeights | None:
    """Weights that play as the agent does, if there are such."""
    try:
        weights = _of_function(agent, task) if type(agent) is PolicyAgent else weights_of(agent)
    except ValueError:
        return None
    return weights and with_changes(weights, rules=task.rules)


def is_plain(weights: Weights | MixedWeights, task: Task) -> bool:
    """The critic may be anything, as it has no part in play. A mixture is plain if its networks are."""
    return all(
        isinstance(each.network, Mlp)
        and (each.network.activation, each.network.actor) == ("relu", _HIDDEN)
        and each.inputs == _inputs(task)
        for each in networks_in(weights)
    )


def _inputs(task: Task) -> Inputs:
    return Inputs(layout_for(task.memory), task.rules.num_players)


def _of_function(agent: PolicyAgent, task: Task) -> Weights | None:
    """The plain MLP within a torch module that the agent's function uses, if the two play alike."""
    sampling = copy.copy(agent)
    sampling.temperature = 1.0  # which shows every logit
    for weights in filter(None, (_plain_layers(module, task) for module in _modules_of(agent.function))):
        views, alone = _trial_views(task), agent_from_weights(weights, agent.name)
        ours, theirs = (each.action_probabilities_batch(views) for each in (alone, sampling))
        if np.allclose(ours, theirs, atol=_ROUNDING):
            return dataclasses.replace(weights, temperature=agent.temperature)
    return None


def _modules_of(function: Any) -> list[nn.Module]:
    named = [function, getattr(function, "__self__", None)]
    if inspect.isfunction(function):
        variables = inspect.getclosurevars(function)
        named += [*variables.nonlocals.values(), *variables.globals.values()]
    return [each for each in named if isinstance(each, nn.Module)]


def _plain_layers(module: nn.Module, task: Task) -> Weights | None:
    """Its first linear layers that have the plain MLP's shapes, in order."""
    network, inputs = Mlp("relu", _HIDDEN, None), _inputs(task)
    layers = (layer for layer in module.modules() if isinstance(layer, nn.Linear))
    names, arrays = iter(network.shapes(inputs)), {}
    for shape in zip([*_HIDDEN, NUM_ACTIONS], [inputs.size, *_HIDDEN], strict=True):
        layer = next((layer for layer in layers if layer.weight.shape == shape), None)
        if layer is None or layer.bias is None:
            return None
        for tensor in (layer.weight, layer.bias):
            arrays[next(names)] = tensor.detach().float().cpu().contiguous().numpy()
    return Weights(network, arrays, inputs, task.rules, 1.0)


def _trial_views(task: Task) -> ViewBatch:
    rng, views = np.random.default_rng(0), []
    for seed in range(_TRIAL_GAMES):
        game = Game(task.rules, seed)
        while game.to_move is not None:
            views.append(game.view(game.to_move))
            game.step(rng.choice(views[-1].legal_actions))
    return ViewBatch.of(views)
