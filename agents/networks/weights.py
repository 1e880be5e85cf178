"""Weights files: safetensors, which hold no pickle. They are read, checked and written with NumPy alone."""

import itertools
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from scat_env import Rules
from scat_env.arrays import Array
from scat_env.checks import flag, one_of, whole_number
from scat_env.observation import NO_MEMORY, layout_for

from ..base import checked_temperature, mixture_shares
from ..utils.files import require_format, write_atomically
from .compiled.network import SuitWeights
from .compiled.packing import suit_shapes
from .features import FEATURES, has_habits
from .inputs import MAX_FRAMES, FixedMoments, Inputs, Normaliser, known_layout, require_features

SUITS_FORMAT = 1  # a suit network with a critic
WEIGHTS_FORMAT = 3  # any `kind` of network, or a mixture. Format 2 had only masked MLPs of one activation
MAX_WIDTH, MAX_DEPTH = 16_384, 256
ACTIVATIONS = (
    *("relu", "tanh", "elu", "gelu", "leakyrelu", "mish", "selu", "sigmoid", "silu", "softplus"),
    *("hardswish", "hardtanh", "identity", "relu6", "softsign"),
)

Shapes = dict[str, tuple[int, ...]]

_MOMENTS = tuple(f"normaliser.{name}" for name in FixedMoments._fields)


@dataclass(frozen=True)
class Suits:
    """The size of a suit network. A `dueling` one is a Q-network."""

    width: int
    depth: int
    dueling: bool = False

    def __post_init__(self) -> None:
        whole_number("width", self.width, 1, MAX_WIDTH)
        whole_number("depth", self.depth, 0, MAX_DEPTH)

    @property
    def prefix(self) -> str:
        """Of its weights' names in the policy."""
        return "q_net.q_net.0.network." if self.dueling else "mlp_extractor."

    def own_arrays(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        """Named as in the network itself."""
        return {name.removeprefix(self.prefix): array for name, array in arrays.items()}

    def shapes(self, inputs: Inputs) -> Shapes:
        shapes = suit_shapes(self.width, self.depth, has_habits(inputs.size))
        return {self.prefix + name: shape for name, shape in shapes.items()}


@dataclass(frozen=True)
class Mlp:
    """The widths of an MLP's hidden layers. One without a `critic` is stored as SB3's Q-network is.

    There is one `activation`, or one for each of the actor's layers. Some take a setting: `"leakyrelu:0.2"`.
    """

    activation: str | list[str]
    actor: list[int]
    critic: list[int] | None

    def __post_init__(self) -> None:
        for widths in (self.actor, self.critic or []):
            whole_number("depth", len(widths), 0, MAX_DEPTH)
            for width in widths:
                whole_number("width", width, 1, MAX_WIDTH)
        if len([split_activation(name) for name in self.activations]) not in (1, len(self.actor) or 1):
            raise ValueError(f"{len(self.actor)} hidden layers cannot have the activations {self.activation}")

    @property
    def activations(self) -> list[str]:
        return [self.activation] if isinstance(self.activation, str) else self.activation

    def layer_names(self) -> list[str]:
        """The actor's and then the critic's, as SB3 has them: an activation takes every second number."""
        if self.critic is None:
            return [f"q_net.q_net.{2 * place}" for place in range(len(self.actor) + 1)]
        actor = [f"mlp_extractor.policy_net.{2 * place}" for place in range(len(self.actor))]
        critic = [f"mlp_extractor.value_net.{2 * place}" for place in range(len(self.critic))]
        return [*actor, "action_net", *critic, "value_net"]

    def shapes(self, inputs: Inputs) -> Shapes:
        sizes = [*itertools.pairwise([inputs.size, *self.actor, inputs.layout.num_actions])]
        sizes += [] if self.critic is None else itertools.pairwise([inputs.size, *self.critic, 1])
        shapes: Shapes = {}
        for name, (before, after) in zip(self.layer_names(), sizes, strict=True):
            shapes |= {f"{name}.weight": (after, before), f"{name}.bias": (after,)}
        return shapes


def split_activation(text: str) -> tuple[str, tuple[float | str, ...]]:
    """An activation's name, and the arguments of its torch module. ValueError for an unknown one."""
    name, _, setting = text.partition(":")
    if text == "gelu:tanh":
        return name, (setting,)
    if name in ("leakyrelu", "elu") and setting:
        return name, (float(setting),)
    return one_of("activation", text, ACTIVATIONS), ()


@dataclass(frozen=True, eq=False)
class Weights:
    """All that is needed to play a network. Raises ValueError unless the arrays are finite and fit it."""

    network: Suits | Mlp
    arrays: dict[str, Array] = field(repr=False)  # named as in the SB3 policy's `state_dict`
    inputs: Inputs
    rules: Rules
    temperature: float

    def __post_init__(self) -> None:
        checked_temperature(self.temperature)
        _require_shapes({name: array.shape for name, array in self.arrays.items()}, self.network, self.inputs)
        for name, array in self.arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"it has NaN or infinite weights in {name}; its training may have diverged")

    @classmethod
    def of_suits(cls, suits: SuitWeights, inputs: Inputs, rules: Rules, temperature: float) -> "Weights":
        depth = sum(name.endswith(".bias") for name in suits.arrays)
        network = Suits(len(suits.arrays["table.weight"]), depth, suits.dueling)
        arrays = {network.prefix + name: array for name, array in suits.arrays.items()}
        return cls(network, arrays, inputs, rules, temperature)

    @property
    def played_size(self) -> int:
        """How many weights and biases it has, apart from an MLP's critic."""
        return sum(math.prod(array.shape) for name, array in self.arrays.items() if "value_net" not in name)


@dataclass(frozen=True, eq=False)
class MixedWeights:
    """A `Mixture` of networks. None stands for the member that plays at random."""

    members: list[Weights | None]
    shares: list[float]

    def __post_init__(self) -> None:
        mixture_shares(self.shares, len(self.members))


def networks_in(weights: Weights | MixedWeights) -> list[Weights]:
    return [weights] if isinstance(weights, Weights) else [each for each in weights.members if each]


def with_changes(weights: Weights | MixedWeights, **changes: Any) -> Weights | MixedWeights:
    """With these fields of every network replaced."""
    if isinstance(weights, Weights):
        return replace(weights, **changes)
    return replace(weights, members=[each and replace(each, **changes) for each in weights.members])


def _require_shapes(found: Shapes, network: Suits | Mlp, inputs: Inputs) -> None:
    wanted = network.shapes(inputs)
    for name in (*wanted, *found):
        if found.get(name) != wanted.get(name):
            raise ValueError(
                f"{name} has shape {found.get(name)}, but the sizes that the file states "
                f"need {wanted.get(name)}"
            )


def write_weights(weights: Weights | MixedWeights, file: Path, made_from: str | None = None) -> None:
    """`made_from` is the digest of the model file that they stand in for, if they do."""
    details, arrays = _network_parts(weights) if isinstance(weights, Weights) else _mixture_parts(weights)
    details |= {"made_from": made_from} if made_from else {}
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, safetensors.numpy.save(arrays, {"scat": json.dumps(details)}))


def _mixture_parts(weights: MixedWeights) -> tuple[dict[str, Any], dict[str, Array]]:
    members = []
    arrays: dict[str, Array] = {}
    for place, member in enumerate(weights.members):
        details, own = _network_parts(member) if member else (None, {})
        members.append(details)
        arrays |= {f"{place}.{name}": array for name, array in own.items()}
    return {"format": WEIGHTS_FORMAT, "kind": "mixture", "members": members, "shares": weights.shares}, arrays


def _network_parts(weights: Weights) -> tuple[dict[str, Any], dict[str, Array]]:
    inputs, arrays = weights.inputs, dict(weights.arrays)
    details = asdict(weights.network) | {
        "layout": inputs.layout.id,
        "temperature": weights.temperature,
        "rules": asdict(weights.rules),
    }
    if isinstance(weights.network, Suits):
        details |= {"format": SUITS_FORMAT, "memory": inputs.layout != NO_MEMORY, "features": FEATURES}
        details |= {"format": WEIGHTS_FORMAT, "kind": "dueling"} if details.pop("dueling") else {}
    else:
        details |= {"format": WEIGHTS_FORMAT, "kind": "mlp", "frames": inputs.frames, "masked": inputs.masked}
    if normaliser := inputs.normaliser:
        details["normaliser"] = {"epsilon": float(normaliser.epsilon), "clip": float(normaliser.clip)}
        arrays.update(
            zip(_MOMENTS, (normaliser.moments.mean.ravel(), normaliser.moments.var.ravel()), strict=True)
        )
    return details, arrays


def read_weights(file: Path, made_from: str | None = None) -> Weights | MixedWeights:
    """Raises ValueError, before any weight is read, if the file is not of the size that it claims.

    With `made_from`, it must have been written for the model file of that digest.
    """
    try:
        with safetensors.safe_open(file, "np") as stored:
            details = json.loads((stored.metadata() or {})["scat"])
        version = details["format"]
    except (safetensors.SafetensorError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{file} is not a whole file of Scat weights: {error}") from error
    if made_from and details.get("made_from") != made_from:
        raise ValueError(f"{file} was made from another model")
    if str(version) != str(SUITS_FORMAT):
        if str(version) != "2":
            require_format(file, version, WEIGHTS_FORMAT)
        if details.get("kind") not in ("mlp", "dueling", "mixture"):
            raise ValueError(f"{file} has format {version}, and no kind of network that this scat-env knows")
    try:
        with safetensors.safe_open(file, "np") as stored:
            if details.get("kind") != "mixture":
                return _weights_in(stored, details)
            members = enumerate(details["members"])
            networks = [
                None if own is None else _weights_in(stored, own, f"{place}.") for place, own in members
            ]
            return MixedWeights(networks, details["shares"])
    except (safetensors.SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{file} could not be read as Scat weights: {' '.join(str(error).split())}"
        ) from error


def _weights_in(stored: Any, details: dict[str, Any], prefix: str = "") -> Weights:
    rules, names = Rules(**details["rules"]), set(stored.keys())
    names = {name.removeprefix(prefix) for name in names if name.startswith(prefix)}
    layout = known_layout(details["layout"]) if "layout" in details else layout_for(details["memory"])
    network: Suits | Mlp
    if (dueling := details.get("kind") == "dueling") or str(details["format"]) == str(SUITS_FORMAT):
        require_features(details.get("features"))
        network, inputs = (
            Suits(details["width"], details["depth"], dueling),
            Inputs(layout, rules.num_players),
        )
    else:
        network = Mlp(details["activation"], details["actor"], details["critic"])
        normaliser = None
        if "normaliser" in details:
            mean, var = (stored.get_tensor(prefix + name).ravel() for name in _MOMENTS)
            normaliser = Normaliser(FixedMoments(mean, var.reshape(mean.shape)), **details["normaliser"])
            names -= set(_MOMENTS)
        frames = whole_number("frames", details["frames"], 1, MAX_FRAMES)
        inputs = Inputs(
            layout, rules.num_players, frames, normaliser, flag("masked", details.get("masked", True))
        )
    _require_shapes(
        {name: tuple(stored.get_slice(prefix + name).get_shape()) for name in sorted(names)}, network, inputs
    )
    with np.errstate(over="ignore"):  # what is too large for single precision is refused as infinite
        arrays = {
            name: stored.get_tensor(prefix + name).astype(np.float32, copy=False) for name in sorted(names)
        }
    return Weights(network, arrays, inputs, rules, details["temperature"])
