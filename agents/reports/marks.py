"""Where a page draws an interval, and how it colours a cell."""

from collections.abc import Iterable, Mapping
from typing import Any

_GAIN, _LOSS = "42 120 214", "230 110 40"  # blue and orange, which colour-blind readers tell apart
_DEEPEST = 0.7  # black text stays legible
_MARGIN = 0.04


class Axis:
    """Spans some estimates and their intervals."""

    def __init__(self, estimates: Iterable[Mapping[str, Any]], *landmarks: float) -> None:
        values = [end for estimate in estimates for end in (estimate["value"], *(estimate["ci95"] or ()))]
        low, high = min([*values, *landmarks]), max([*values, *landmarks])
        span = high - low or 1.0
        self._start, self._span = low - _MARGIN * span, (1 + 2 * _MARGIN) * span

    def percent(self, value: float) -> float:
        return round(100 * (value - self._start) / self._span, 2)


def heat(value: float, largest: float) -> str:
    """A CSS colour. The square root keeps close contests visible beside lopsided ones."""
    depth = _DEEPEST * min(abs(value) / largest, 1) ** 0.5 if largest else 0
    return f"rgb({_GAIN if value > 0 else _LOSS} / {depth:.2f})"
