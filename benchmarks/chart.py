"""The chart of our speed beside each peer's."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from measuring import Comparison

_OURS, _PEERS, _BAR = "#1b7f5c", "#a8adb3", 0.38


def draw_peers(rows: Sequence[Comparison], file: Path) -> None:
    figure = Figure(figsize=(8, 0.8 * len(rows) + 0.6), layout="constrained")
    axes = figure.subplots()
    places, names = [], []
    for place, row in enumerate(rows):
        ours = axes.barh(place - _BAR / 2, row.our_rate, _BAR, color=_OURS)
        axes.barh(place + _BAR / 2, row.peer_rate, _BAR, color=_PEERS)
        axes.bar_label(ours, [f"{row.ratio:.1f}×"], padding=4)
        places += [place - _BAR / 2, place + _BAR / 2]
        names += [row.ours.replace("`", ""), row.peer.replace("`", "")]
    axes.set_yticks(places, names)
    axes.set(xscale="log", xlabel="steps a second on one core (log scale; the games differ)")
    axes.set_xlim(1_000, 3 * max(row.our_rate for row in rows))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=110)
