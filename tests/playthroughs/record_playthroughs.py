"""Seeded games as text. To record them all again: python tests/playthroughs/record_playthroughs.py"""

import json
import random
import zlib
from pathlib import Path

import numpy as np

from scat_env import ViewBatch, action_text, card_text, scat_v0, scat_v1

FOLDER = Path(__file__).parent
GAMES = {
    "hand": (2, {"episode": "hand", "min_knock": 17}),
    "match": (1, {"num_players": 3, "lives": 1}),
    "variants": (
        3,
        {
            "num_players": 3,
            "lives": 2,
            "free_ride": False,
            "reward": "lives",
            "throw_down": True,
            "stand_pat": True,
            "three_of_a_kind": 30.5,
            "straight_flush": True,
            "knock_penalty": 1,
            "memory": False,
        },
    ),
    "small_deck": (
        4,
        {
            "episode": "hand",
            "ranks": "2 3 9 K",
            "suits": 2,
            "stock_out": "reshuffle",
            "min_knock": 22,
            "max_turns": 6,
        },
    ),
}
GAMES |= {
    "v1_hand": (5, {"episode": "hand", "min_knock": 21}),
    "v1_variants": (3, GAMES["variants"][1] | {"lives": 1, "memory": "recall"}),
    "v1_series": (6, {"episode": "series", "hands": 2, "ranks": "A 9 10 J K", "suits": 3, "min_knock": 19}),
    "v1_no_memory": (7, {"episode": "hand", "num_players": 3, "memory": False}),
}
# Values are cut into steps whose edges no simple fraction meets, so that a last bit never shows.
CHECKSUM_STEPS = 9973


def cards_text(cards):
    return f"[{' '.join(map(card_text, cards))}]"


def seat_lines(env, agent):
    view, seen = env.view(agent), env.observe(agent)
    steps = np.floor(seen["observation"].astype(float) * CHECKSUM_STEPS + 0.37).astype("<i4")
    top = None if view.top is None else card_text(view.top)
    return [
        f"  {agent} hand={cards_text(view.hand)} mask={seen['action_mask'].nonzero()[0].tolist()} "
        f"reward={env.rewards[agent]:g} terminated={env.terminations[agent]} "
        f"vector={zlib.crc32(steps.tobytes()):08x}",
        f"    phase={view.phase} turn={view.turn} dealer={view.dealer} knocker={view.knocker} top={top} "
        f"stock={view.stock_size} buried={cards_text(view.buried)} "
        f"known={''.join(map(cards_text, view.known))} lives={list(view.lives)} "
        f"in_game={list(map(int, view.in_game))}",
    ]


def result_line(view):
    result = view.last_hand
    shown = "".join(map(cards_text, result.cards))
    return (
        f"  hand {view.hands} ended by {result.reason}: shown={shown} "
        f"scores={list(result.scores)} losses={list(result.losses)}"
    )


def playthrough(name, choose):
    """The text of one episode, in which `choose(legal_actions)` makes every move."""
    seed, options = GAMES[name]
    env = (scat_v1 if name.startswith("v1") else scat_v0).raw_env(**options)
    env.reset(seed)
    lines, hands = [f"seed {seed}", f"options {json.dumps(options)}", "", "reset"], 0
    while True:
        view = env.view(env.agent_selection)
        if view.hands > hands:
            lines.append(result_line(view))
            hands = view.hands
        lines += [line for agent in env.agents for line in seat_lines(env, agent)]
        if view.to_move is None:
            return "\n".join(lines) + "\n"
        action = choose(env.last()[0]["action_mask"].nonzero()[0].tolist())
        (meant,) = ViewBatch.of([view]).actions([action], env.encoding)
        lines += ["", f"move {action} by {env.agent_selection}: {action_text(meant)}"]
        env.step(action)


def random_mover(seed):
    rng = random.Random(seed)
    return lambda legal: legal[int(rng.random() * len(legal))]


if __name__ == "__main__":
    for name, (seed, _) in GAMES.items():
        text = playthrough(name, random_mover(seed))
        (FOLDER / f"{name}.txt").write_text(text, encoding="utf-8", newline="\n")
