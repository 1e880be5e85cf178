"""A short cut that reads a stock suit network from an SB3 zip without torch, which takes seconds to load."""

import base64
import collections
import functools
import io
import json
import math
import pickle
import pickletools
import types
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from scat_env import Rules
from scat_env.arrays import Array

from ..utils.files import require_format
from .agent import NetworkAgent
from .compiled.network import compile_network, suit_weights
from .details import MODEL_FORMAT, recorded_layout_of
from .inputs import FEATURES_KEY, could_be_ours, require_features
from .player import inputs_of_policy
from .stored import StoredNetwork
from .torch_private import TENSOR_IN_PICKLES

_IS_DUELING = {
    (f"{__package__}.policy", "SuitPolicy"): False,
    (f"{__package__}.q_policy", "SuitQPolicy"): True,
}
# Any other setting may change how it plays. Where SB3 must pickle them, it also lists them as they are.
_PLAIN_SETTINGS = {"width", "depth", "optimizer_class", "optimizer_kwargs", ":type:", ":serialized:"}


def plain_suit_agent(file: Path) -> NetworkAgent | None:
    """None for any other model, and for a file with any fault: `load_model` reads those, or says why not."""
    try:
        return _read(file.read_bytes(), str(file))
    except Exception:  # a damaged archive fails in many ways
        return None


def _read(content: bytes, name: str) -> NetworkAgent | None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        data = json.loads(archive.read("data"))
        words = (word for _, word, _ in pickletools.genops(_pickle_of(data["policy_class"])))
        dueling = _IS_DUELING.get(tuple(word for word in words if isinstance(word, str)))  # type: ignore[arg-type]
        settings = data["policy_kwargs"]
        if dueling is None or settings.keys() - _PLAIN_SETTINGS or archive.testzip():
            return None
        weights = suit_weights(_state_dict(archive.read("policy.pth")), dueling)
    network = compile_network(weights)
    if network is None or (network.packing.width, network.packing.depth) != (
        settings["width"],
        settings["depth"],
    ):
        return None
    spaces = {key: pickle.loads(_pickle_of(data[key])) for key in ("observation_space", "action_space")}
    seen, details = spaces["observation_space"], data["scat"]
    require_format(name, details["format"], MODEL_FORMAT)
    rules, layout = Rules(**details["rules"]), recorded_layout_of(details, suits=True)
    require_features(vars(seen).get(FEATURES_KEY))
    inputs = inputs_of_policy(types.SimpleNamespace(**spaces), name, layout)
    if not (inputs.plain and (seen.low == 0).all() and (seen.high == 1).all() and _saw_only_ours(data)):
        return None
    return NetworkAgent(
        StoredNetwork(weights, functools.partial(_policy_in, content, name)), name, 0.0, rules, inputs
    )


def _saw_only_ours(data: dict[str, Any]) -> bool:
    """Whether the last observations, if the model has kept any, show no wrapper's work."""
    pickled = (entry for entry in data.values() if isinstance(entry, dict))
    arrays = (pickle.loads(_pickle_of(entry)) for entry in pickled if entry.get(":type:") == str(np.ndarray))
    return all(could_be_ours(array) for array in arrays if array.ndim > 1)


def _pickle_of(entry: dict[str, str]) -> bytes:
    return base64.b64decode(entry[":serialized:"])


def _policy_in(content: bytes, name: str) -> Any:
    from .models import read_model

    return read_model(io.BytesIO(content), name)[0]


def _array(storage: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: Any) -> Array:
    array = storage[offset : offset + math.prod(shape)].reshape(shape)
    if array.strides != tuple(array.itemsize * stride for stride in strides):
        raise pickle.UnpicklingError("a tensor is not contiguous")
    return array


class _TensorsAsArrays(pickle.Unpickler):
    """Reads what `torch.save` writes for a dict of float32 tensors, and refuses all else."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._folder = archive, archive.namelist()[0].partition("/")[0]
        if archive.read(f"{self._folder}/byteorder") != b"little":
            raise pickle.UnpicklingError("its numbers are big-endian")
        super().__init__(io.BytesIO(archive.read(f"{self._folder}/data.pkl")))

    def find_class(self, module: str, name: str) -> Any:
        known = {
            ("collections", "OrderedDict"): collections.OrderedDict,
            TENSOR_IN_PICKLES: _array,
            ("torch", "FloatStorage"): "<f4",
        }
        return known[module, name]

    def persistent_load(self, stored: Any) -> Array:
        _, dtype, key, *_ = stored
        return np.frombuffer(self._archive.read(f"{self._folder}/data/{key}"), dtype)


def _state_dict(content: bytes) -> dict[str, Array]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _TensorsAsArrays(archive).load()
