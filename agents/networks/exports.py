"""The weights that play as an agent does. An MLP is found by watching it run, and checked move for move."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from scat_env import Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.runtime.seating import agent_name

from ..base import Mixture, PolicyAgent, plain_torch
from ..scripted import RandomAgent
from .agent import NetworkAgent, StackedAgent, agent_from_weights
from .compiled.network import SuitWeights
from .inference import ACTOR_CRITICS, SUIT_POLICIES, values_of
from .inputs import Inputs, trial_views
from .q_policy import SuitQPolicy
from .serialization import activation_named
from .standardizer import Standardizer
from .suit_network import SuitNetwork
from .weights import ACTIVATIONS, MixedWeights, Mlp, Weights

_ROUNDING = 1e-4
_CLOSE_CHOICES = 0.005  # the share of likeliest moves that rounding may change
_NO_CODE = "and a weights file holds no code"


class _Layer(NamedTuple):
    """One call of a linear layer."""

    inputs: Tensor
    weight: Tensor
    bias: Tensor
    outputs: Tensor


class _Chain(NamedTuple):
    layers: list[_Layer]
    activations: list[str]  # between them


def weights_of(agent: object, rules: Rules | None = None) -> Weights | MixedWeights:
    """Return weights that play as the agent does: those of a suit network, an MLP or a mixture of them.

    Args:
        agent: The agent of a model or a file, a `PolicyAgent` whose function uses torch, or a mixture.
        rules: The game that the weights are for. By default it is the agent's own, or one two-player hand.

    Raises:
        ValueError: With the reason, if there are none.
    """
    if type(agent) is Mixture:
        members = [None if type(each) is RandomAgent else _of_network(each, rules) for each in agent.members]
        return MixedWeights(members, agent.weights.tolist())
    return _of_network(agent, rules)


def _of_network(agent: Any, rules: Rules | None) -> Weights:
    if type(agent) not in (NetworkAgent, StackedAgent, PolicyAgent):
        raise ValueError(
            f"{agent_name(agent)} is neither a PolicyAgent nor a network of ours or of SB3's, or is recurrent"
        )
    rules = rules or getattr(agent, "trained_rules", Rules(episode="hand"))
    if type(agent) is PolicyAgent:
        return _of_mlp(agent, Inputs(agent.layout, rules.num_players), rules)
    suits = getattr(agent, "suit_weights", None)
    if suits is None and isinstance(agent.policy, SUIT_POLICIES):
        network = next((each for each in agent.policy.modules() if isinstance(each, SuitNetwork)), None)
        if network is None:
            raise ValueError(f"{type(agent.policy).__name__} has a network of its own, {_NO_CODE}")
        arrays = {name: each.float().cpu().numpy().copy() for name, each in network.state_dict().items()}
        suits = SuitWeights(arrays, isinstance(agent.policy, SuitQPolicy))
    if suits is None:
        return _of_mlp(agent, agent.inputs, rules)
    weights = Weights.of_suits(
        suits, replace(agent.inputs, num_players=rules.num_players), rules, agent.temperature
    )
    if agent.backend == "torch" and not _play_alike(weights, agent, trial_views(rules)):
        raise ValueError(f"it does not play as its suit network does, {_NO_CODE}")
    return weights


def _of_mlp(agent: Any, inputs: Inputs, rules: Rules) -> Weights:
    views, actions = trial_views(rules), inputs.layout.num_actions
    rows = inputs.stacked(np.pad(inputs.frame(views), ((0, 0), (inputs.size - inputs.frame_size, 0))))
    called, critic = _linear_calls(lambda: _play(agent, views, 1.0)), None
    if not called:
        raise ValueError("it calls no linear layer of torch's, so its weights cannot be read")
    policy = getattr(agent, "policy", None)
    scaler = next((each for each in policy.modules() if type(each) is Standardizer), None) if policy else None
    if isinstance(policy, ACTOR_CRITICS):
        valued = _unscaled(_linear_calls(lambda: values_of(policy, rows)), rows, scaler)
        critic = next(_chains(valued, rows, actions, outputs=1), None)
    reason = (
        "no chain of linear layers leads from its observation to its actions, with nothing between two "
        f"layers but one of {', '.join(ACTIVATIONS)}"
    )
    for actor in _chains(_unscaled(called, rows, scaler), rows, actions, outputs=actions):
        weights = Weights(*_arrays_of(actor, critic), inputs, rules, agent.temperature)
        if _play_alike(weights, agent, views):
            return weights
        reason = "it does not choose by the outputs of its layers alone"
    raise ValueError(f"{reason}, {_NO_CODE}")


def _play(agent: Any, views: ViewBatch, temperature: float) -> Array:
    """Its probabilities; or, for one that keeps state, its first moves."""
    agent = copy.copy(agent)
    agent.temperature = temperature
    if isinstance(agent, StackedAgent):
        return agent.act_with_states(views, [None] * len(views))[0][:, None]
    return agent.action_probabilities_batch(views)


def _play_alike(weights: Weights, agent: Any, views: ViewBatch) -> bool:
    alone = agent_from_weights(weights, agent.name)
    changed = [
        (abs(_play(alone, views, temperature) - _play(agent, views, temperature)) > _ROUNDING)
        .any(axis=1)
        .mean()
        for temperature in (1.0, 0.0)
    ]
    return changed[0] == 0 and changed[1] <= _CLOSE_CHOICES


def _linear_calls(run: Callable[[], object]) -> list[_Layer]:
    calls: list[_Layer] = []

    def note(input: Tensor, weight: Tensor, bias: Tensor | None = None, *, outputs: Tensor) -> None:
        parts = (
            input.flatten(1),
            weight,
            weight.new_zeros(len(weight)) if bias is None else bias,
            outputs.flatten(1),
        )
        calls.append(_Layer(*(part.detach().to("cpu", torch.float32, copy=True) for part in parts)))

    class Watch(TorchFunctionMode):
        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = func(*args, **(kwargs or {}))
            if func is torch.nn.functional.linear and result.ndim > 1:
                note(*args, **(kwargs or {}), outputs=result)
            return result

    with plain_torch(), Watch():
        run()
    return calls


def _unscaled(calls: list[_Layer], rows: Array, scaler: Standardizer | None) -> list[_Layer]:
    """With the scaler folded into each layer that reads it, which then reads the rows as they are."""
    if scaler is None:
        return calls
    mean, scale, seen = scaler.mean.cpu(), scaler.scale.cpu(), torch.from_numpy(rows)

    def folded(call: _Layer) -> _Layer:
        weight = call.weight * scale
        return _Layer(seen, weight, (call.bias - weight.double() @ mean.double()).float(), call.outputs)

    scaled = (seen - mean) * scale
    return [
        folded(call) if call.inputs.shape == scaled.shape and torch.allclose(call.inputs, scaled) else call
        for call in calls
    ]


def _chains(calls: list[_Layer], rows: Array, actions: int, outputs: int) -> Iterator[_Chain]:
    """Each run of the calls that starts at the `rows` and ends in so many `outputs`, the longest first."""
    chains: list[_Chain] = []
    for layer in calls:
        if (first := _reading(layer, torch.from_numpy(rows), actions)) is not None:
            chains.append(_Chain([first], []))
        for chain in list(chains):
            if name := _activation_between(chain.layers[-1].outputs, layer.inputs):
                chains.append(_Chain([*chain.layers, layer], [*chain.activations, name]))
                break
    for (*hidden, last), activations in reversed(chains):
        spare = len(last.bias) - outputs  # one layer may give the value too
        for start in {0, spare} if spare == 0 or (spare == 1 and outputs > 1) else ():
            kept = slice(start, start + outputs)
            yield _Chain(
                [*hidden, last._replace(weight=last.weight[kept], bias=last.bias[kept])], activations
            )


def _reading(layer: _Layer, rows: Tensor, actions: int) -> _Layer | None:
    """The layer as one that reads whole rows, if it reads them as they are, without the mask or with two."""
    whole = torch.arange(rows.shape[1])
    mask = whole[-actions:]
    for columns in (whole, whole[:-actions], torch.cat([mask, whole]), torch.cat([whole, mask])):
        if layer.inputs.shape == (len(rows), len(columns)) and torch.equal(layer.inputs, rows[:, columns]):
            weight = rows.new_zeros(len(layer.weight), len(whole)).index_add(1, columns, layer.weight)
            return layer._replace(weight=weight)
    return None


def _activation_between(before: Tensor, after: Tensor) -> str | None:
    if before.shape != after.shape:
        return None
    names, lowest = [*ACTIVATIONS, "gelu:tanh"], before.argmin()
    if (low := before.flatten()[lowest]) < 0:  # which shows a leak's slope, or the floor of an ELU
        out = after.flatten()[lowest]
        names += [f"leakyrelu:{out / low:.6g}", f"elu:{out / low.expm1():.6g}"]
    return next(
        (name for name in names if torch.allclose(activation_named(name)(before), after, 1e-5, 1e-6)), None
    )


def _arrays_of(actor: _Chain, critic: _Chain | None) -> tuple[Mlp, dict[str, Array]]:
    """The critic has no part in play, so it is left out unless it has the actor's one activation."""
    if critic and len({*actor.activations, *critic.activations}) > 1:
        critic = None
    chains = [actor, critic] if critic else [actor]
    used = [name for chain in chains for name in chain.activations] or ["relu"]
    hidden = [[len(layer.bias) for layer in chain.layers[:-1]] for chain in chains]
    network = Mlp(used if len(set(used)) > 1 else used[0], hidden[0], hidden[1] if critic else None)
    layers = (layer for chain in chains for layer in chain.layers)
    named = zip(network.layer_names(), layers, strict=True)
    return network, {
        f"{name}.{part}": getattr(layer, part).contiguous().numpy()
        for name, layer in named
        for part in ("weight", "bias")
    }
