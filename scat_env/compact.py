"""The way back from compact observations to floats."""

import functools
from typing import Any

import numpy as np

from .arrays import Array
from .observation import FRACTION, Layout, Memory, layout_for
from .rules import MAX_PLAYERS


def expand_observations(compact: Any, memory: Memory = True, encoding: str = "cards") -> Any:
    """Turn the bytes that an env with `compact=True` gave into the usual vectors.

    Args:
        compact: A uint8 NumPy array or torch tensor of any shape, whose last axis is the observation.
        memory: The env's option of that name.
        encoding: The env's option of that name, which is `"sorted"` for the `-v1` ids.

    Returns:
        A float32 array of the same kind, on the same device. NumPy's is exactly what the env would have
            given; torch's may differ in the last bit.
    """
    if not str(getattr(compact, "dtype", "")).endswith("uint8") or not compact.ndim:
        kind = getattr(compact, "dtype", type(compact).__name__)
        raise ValueError(f"compact observations are arrays or tensors of uint8, not {kind}")
    units, fractions = _expansion(layout_for(memory, encoding), compact.shape[-1])
    counts, tail = compact[..., : len(units)], compact[..., len(units) :]
    if type(compact).__module__.partition(".")[0] == "torch":
        return _expand_tensors(counts, tail, layout_for(memory, encoding))
    floats = np.multiply(counts, units, out=np.empty(counts.shape, np.float32), casting="same_kind")
    if len(fractions):
        floats[..., fractions] = np.ascontiguousarray(tail).view(np.float32)
    return floats


def _expand_tensors(counts: Any, tail: Any, layout: Layout) -> Any:
    import torch

    units, fractions = _expansion_on(counts.device, layout, counts.shape[-1] + tail.shape[-1])
    floats = counts * units
    if len(fractions):
        floats[..., fractions] = tail.clone(memory_format=torch.contiguous_format).view(torch.float32)
    return floats


@functools.cache
def _expansion_on(device: Any, layout: Layout, width: int) -> tuple[Any, Any]:
    import torch

    units, fractions = _expansion(layout, width)
    with torch.inference_mode(False):
        return torch.tensor(units, dtype=torch.float32, device=device), torch.tensor(fractions, device=device)


@functools.cache
def _expansion(layout: Layout, width: int) -> tuple[Array, Array]:
    """Each element's unit, and the places of the fractions in the order of the tail."""
    for players in range(2, MAX_PLAYERS + 1):
        if layout.compact_size(players) == width:
            pieces = layout.pieces(players)
            units = np.ones(layout.size(players))
            listed = np.repeat([piece.unit for piece in pieces], [piece.size for piece in pieces])
            units[: len(listed)] = listed
            return units, np.flatnonzero(units == FRACTION)[::-1].copy()
    raise ValueError(f"no compact observation of the layout {layout.id} has {width} bytes; check its options")
