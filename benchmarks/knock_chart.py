"""Watches an agent play itself, and charts the score at which it knocks. The source of docs/playing.md."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from pages import DOCS, publish, table

from scat_agents import Agent, load
from scat_agents.evaluation import evaluate
from scat_env import KNOCK, TAKE_DISCARD, Rules, ViewBatch, observation_layout
from scat_env.arrays import Array
from scat_env.rules import MAX_SCORE

TABLE_SIZES = (2, 3, 4, 6, 9)
TURNS = range(1, 9)
SCORES = range(13, MAX_SCORE)
GAINS = {
    "no gain": range(-MAX_SCORE, 1),
    "1–2": range(1, 3),
    "3–4": range(3, 5),
    "5–6": range(5, 7),
    "7 or more": range(7, MAX_SCORE),
}
FEWEST_CASES = 20
CHART = DOCS / "images" / "knocks.png"


class Watched(Agent):
    """Counts what the agent does at the start of each turn on which it may knock."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.knocks: Counter[tuple[int, int, bool]] = Counter()  # by its turn, its score, and whether
        self.takes: Counter[tuple[int, bool]] = Counter()  # by the points on offer, and whether

    def act_batch(self, views: ViewBatch) -> Array:
        actions, rules = self.agent.act_batch(views), views.rules
        free, layout = views.masks()[:, KNOCK], observation_layout(rules.num_players)
        seen, chosen = views.observations()[free], actions[free]

        def read(piece: str, scale: int) -> Array:
            return np.rint(seen[:, layout[piece].start] * scale).astype(int)

        turns, scores = 1 + read("turn", rules.max_turns) // rules.num_players, read("score", MAX_SCORE)
        gains, drew = read("score_with_top", MAX_SCORE) - scores, chosen != KNOCK
        self.knocks.update(zip(turns.tolist(), scores.tolist(), (~drew).tolist(), strict=True))
        self.takes.update(zip(gains[drew].tolist(), (chosen[drew] == TAKE_DISCARD).tolist(), strict=True))
        return actions

    def share_knocked(self, turn: int, score: int) -> float:
        yes, no = self.knocks[turn, score, True], self.knocks[turn, score, False]
        return yes / (yes + no) if yes + no >= FEWEST_CASES else np.nan

    def knocks_from(self, turn: int) -> int | None:
        """The lowest score with which it knocks more often than not."""
        return next((score for score in range(MAX_SCORE) if self.share_knocked(turn, score) > 0.5), None)

    def share_taken(self, gains: range) -> float:
        yes, no = (sum(self.takes[gain, taken] for gain in gains) for taken in (True, False))
        return yes / max(yes + no, 1)


def watch(agent: Agent, players: int, hands: int) -> Watched:
    watched = Watched(agent)
    # Each deal is played once from each seat, so every seat of it is watched once.
    evaluate(watched, agent, Rules(num_players=players, episode="hand"), games=hands * players)
    return watched


def draw(name: str, tables: dict[int, Watched], file: Path) -> None:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    panels = figure.subplots(1, len(tables), sharey=True)
    for axes, (players, watched) in zip(panels, tables.items(), strict=True):
        shares = [[100 * watched.share_knocked(turn, score) for turn in TURNS] for score in SCORES]
        mesh = axes.pcolormesh(TURNS, SCORES, shares, cmap="YlGnBu", vmin=0, vmax=100)
        axes.set(title=f"{players} players", xlabel="its turn", xticks=TURNS, yticks=SCORES, facecolor="0.85")
    panels[0].set_ylabel("its score")
    figure.colorbar(mesh, ax=panels, label="% of turns (grey: too few cases)")
    figure.suptitle(f"How often {name} knocks", parse_math=False)
    figure.savefig(file, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="grandmaster", help="any agent that has act_batch")
    parser.add_argument("--hands", type=int, default=8_000, help="for each table size")
    parser.add_argument("--out", type=Path, default=CHART)
    arguments = parser.parse_args()
    try:
        agent = load(arguments.agent)
        tables = {players: watch(agent, players, arguments.hands) for players in TABLE_SIZES}
    except ValueError as error:
        parser.exit(2, f"error: {error}\n")
    draw(arguments.agent, tables, arguments.out)
    knocks = {size: [str(seen.knocks_from(turn) or "–") for turn in TURNS] for size, seen in tables.items()}
    takes = {
        size: [f"{seen.share_taken(gains):.0%}" for gains in GAINS.values()] for size, seen in tables.items()
    }
    for name, header, rows in (
        ("knocks", [f"turn {turn}" for turn in TURNS], knocks),
        ("takes", [*GAINS], takes),
    ):
        text = table(["players", *header], ([str(size), *row] for size, row in rows.items()))
        if (arguments.agent, arguments.out) == ("grandmaster", CHART):
            publish("playing.md", name, text)
        else:
            print(text, end="\n\n")


if __name__ == "__main__":
    main()
