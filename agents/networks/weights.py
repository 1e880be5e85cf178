"""Weights files: safetensors, which hold no pickle. They are read, checked and written with NumPy alone."""

import itertools
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from scat_env import NUM_ACTIONS, Rules
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.checks import one_of, whole_number
from scat_env.observation import NO_MEMORY, layout_for

from ..logits import checked_temperature
from ..mixture import mixture_shares
from ..utils.files import require_format, write_atomically
from .compiled.packing import STAKES_WIDTH
from .features import FEATURES, has_habits
from .features.describing import RIVAL_SIZE, SUIT_SIZE
from .features.habits import HABITS_SIZE
from .features.position import CHOICE_SIZE, STAKES_SIZE, TABLE_SIZE
from .inputs import MAX_FRAMES, FixedMoments, Inputs, Normaliser, known_layout, require_features

SUITS_FORMAT = 1  # a suit network
WEIGHTS_FORMAT = 2  # any `kind` of network, with its normaliser, or a mixture of networks
MAX_WIDTH, MAX_DEPTH = 16_384, 256
ACTIVATIONS = ("relu", "tanh", "elu", "gelu", "leakyrelu", "mish", "selu", "sigmoid", "silu", "softplus")

Shapes = dict[str, tuple[int, ...]]

_MOMENTS = tuple(f"normaliser.{name}" for name in FixedMoments._fields)


@dataclass(frozen=True)
class Suits:
    """The size of a suit network."""

    width: int
    depth: int

    def __post_init__(self) -> None:
        whole_number("width", self.width, 1, MAX_WIDTH)
        whole_number("depth", self.depth, 0, MAX_DEPTH)

    def shapes(self, input_size: int) -> Shapes:
        width, narrow = self.width, self.width // 4
        layers = {
            "suit": (narrow, SUIT_SIZE),
            "rival": (narrow, RIVAL_SIZE),
            "table": (width, TABLE_SIZE),
            "from_suits": (width, narrow),
            "from_rivals": (width, narrow),
            "discard": (narrow, CHOICE_SIZE),
            "context": (narrow, width),
            "discard_logit": (1, narrow),
            "moves_and_value": (MAX_CHOICES + 1, width),
            "stakes": (STAKES_WIDTH, STAKES_SIZE),
            "stakes_value": (2, STAKES_WIDTH),
        } | ({"habits": (width, HABITS_SIZE)} if has_habits(input_size) else {})
        deeper = _layer_shapes("mlp_extractor.deeper", [width] * (self.depth + 1), step=1)
        return {f"mlp_extractor.{name}.weight": shape for name, shape in layers.items()} | deeper


@dataclass(frozen=True)
class Mlp:
    """The hidden layers of SB3's `MlpPolicy`. A Q-network has no `critic`."""

    activation: str
    actor: list[int]
    critic: list[int] | None

    def __post_init__(self) -> None:
        one_of("activation", self.activation, ACTIVATIONS)
        for widths in (self.actor, self.critic or []):
            whole_number("depth", len(widths), 0, MAX_DEPTH)
            for width in widths:
                whole_number("width", width, 1, MAX_WIDTH)

    def shapes(self, input_size: int) -> Shapes:
        actor = [input_size, *self.actor]
        if self.critic is None:
            return _layer_shapes("q_net.q_net", [*actor, NUM_ACTIONS])
        critic = [input_size, *self.critic]
        return (
            _layer_shapes("mlp_extractor.policy_net", actor)
            | _layer_shapes("mlp_extractor.value_net", critic)
            | _linear_shapes("action_net", actor[-1], NUM_ACTIONS)
            | _linear_shapes("value_net", critic[-1], 1)
        )


def _linear_shapes(name: str, inputs: int, outputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def _layer_shapes(name: str, sizes: list[int], step: int = 2) -> Shapes:
    """In a `Sequential`, an activation takes every second number."""
    shapes: Shapes = {}
    for place, pair in enumerate(itertools.pairwise(sizes)):
        shapes |= _linear_shapes(f"{name}.{place * step}", *pair)
    return shapes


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
    wanted = network.shapes(inputs.size)
    for name in (*wanted, *found):
        if found.get(name) != wanted.get(name):
            raise ValueError(
                f"{name} has shape {found.get(name)}, but the sizes that the file states "
                f"need {wanted.get(name)}"
            )


def write_weights(weights: Weights | MixedWeights, file: Path) -> None:
    details, arrays = _network_parts(weights) if isinstance(weights, Weights) else _mixture_parts(weights)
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
        details |= {"format": SUITS_FORMAT, "memory": inputs.layout != NO_MEMORY, "features": FEATURES.id}
    else:
        details |= {"format": WEIGHTS_FORMAT, "kind": "mlp", "frames": inputs.frames}
    if normaliser := inputs.normaliser:
        details["normaliser"] = {"epsilon": float(normaliser.epsilon), "clip": float(normaliser.clip)}
        arrays.update(
            zip(_MOMENTS, (normaliser.moments.mean.ravel(), normaliser.moments.var.ravel()), strict=True)
        )
    return details, arrays


def read_weights(file: Path) -> Weights | MixedWeights:
    """Raises ValueError, before any weight is read, if the file is not of the size that it claims."""
    try:
        with safetensors.safe_open(file, "np") as stored:
            details = json.loads((stored.metadata() or {})["scat"])
        version = details["format"]
    except (safetensors.SafetensorError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{file} is not a whole file of Scat weights: {error}") from error
    if str(version) != str(SUITS_FORMAT):
        require_format(file, version, WEIGHTS_FORMAT)
        if details.get("kind") not in ("mlp", "mixture"):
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
    if str(details["format"]) == str(SUITS_FORMAT):
        require_features(details.get("features"))
        network, inputs = Suits(details["width"], details["depth"]), Inputs(layout, rules.num_players)
    else:
        network = Mlp(details["activation"], details["actor"], details["critic"])
        normaliser = None
        if "normaliser" in details:
            mean, var = (stored.get_tensor(prefix + name).ravel() for name in _MOMENTS)
            normaliser = Normaliser(FixedMoments(mean, var.reshape(mean.shape)), **details["normaliser"])
            names -= set(_MOMENTS)
        frames = whole_number("frames", details["frames"], 1, MAX_FRAMES)
        inputs = Inputs(layout, rules.num_players, frames, normaliser)
    _require_shapes(
        {name: tuple(stored.get_slice(prefix + name).get_shape()) for name in sorted(names)}, network, inputs
    )
    with np.errstate(over="ignore"):  # what is too large for single precision is refused as infinite
        arrays = {
            name: stored.get_tensor(prefix + name).astype(np.float32, copy=False) for name in sorted(names)
        }
    return Weights(network, arrays, inputs, rules, details["temperature"])
