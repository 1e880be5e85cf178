"""What is asked of each agent, once of the release and again of today's code. Only documented names."""

import functools
import json
from pathlib import Path

import numpy as np

from scat_agents.commands import main
from scat_env import SMALL_GAMES, Game, Rules

HAND = Rules(episode="hand")
VARIANTS = Rules(
    num_players=4, lives=1, throw_down=True, stand_pat=True, three_of_a_kind=30.5, straight_flush=True
)
RUNS = ("maskable_ppo", "ppo", "a2c", "dqn", "recurrent_ppo", "mlp", "own_class", "selfplay")
# Between them and the runs, every policy class whose path a saved model can hold.
MODELS = ("ppo_mlp", "dqn_mlp", "recurrent_mlp", "quantile_mlp", "own_policy")
STEPS = 256

# The arguments of `scat evaluate` for each pinned set of games.
_FULL_DECK = ("random", "greedy", "greedy:knock_at=22", "expert", "cautious", "reckless", "champion")
GAMES = {
    **{f"{name} in hands": f"{name} --against greedy --episode hand --games 8" for name in _FULL_DECK},
    **{
        f"{name} in matches": f"{name} --against expert --players 3 --episode match --games 3 --rule lives=1"
        for name in _FULL_DECK
    },
    "search in hands": "search --against expert --episode hand --games 4",
    "nash in tiny": "nash --against greedy --game tiny --games 20",
    "nash in small": "nash --against greedy --game small --games 20",
}
TOURNAMENT = "greedy random own.py:Hasty runs/a2c models/ppo_mlp.zip export.safetensors"
TOURNAMENT_OPTIONS = "--games 100 --workers 0 --out tournament"
BENCHMARK = "maskable_ppo configs/swept.toml"
BENCHMARK_OPTIONS = "--tasks heads-up-hand --steps 4096 --seeds 1 --workers 0 --out benchmark"

# Of 29c7ebf: what a function returns for each pickled agent, and the commands whose files are kept.
PICKLED = {
    "torch": "torch",
    "mixture": "mixture",
    "sb3": "sb3",
    "suit_network": "runs/mmd",
    "scripted": "switcher",
    "search": "search:budget=8",
    "belief_search": "search:method=beliefs,budget=8",
    "nash": "nash",
    "adaptive": "adaptive",
}
EXPORTED = ("psro", "nfsp", "last_hand")
_SWEEP = "--steps 4096 --seeds 1 --workers 0"
_TRAINED = "--set network.width=8 --set ppo.num_envs=16 --set ppo.n_steps=8 --set ppo.batch_size=64"
COMMANDS = {
    "series": "evaluate switcher --against population:test --hands 3 --games 2 --threads 1"
    " --record series.jsonl --json series.json",
    "comparison": "compare expert greedy --games 20 --threads 1 --json comparison.json",
    "review": "review greedy --game tiny --games 4 --out review",
    "beliefs": "exploit greedy --method beliefs --game tiny --games 8 --threads 1 --out beliefs"
    " --json beliefs.json",
    "exploit": f"exploit greedy --steps 256 --games 8 --threads 1 {_TRAINED} --set evaluation.games=4"
    " --out exploit --json exploit.json",
    "tournament": "tournament greedy expert mine.py:Last --games 100 --workers 0 --out tournament",
    "suite2": f"benchmark --suite 2 --tasks tiny --algorithms mmd mine.py:train {_SWEEP} --out suite2",
    "adaptation": "benchmark --suite 2 --track adaptation --quick --algorithms mine.py:train --agents greedy"
    f" --class open {_SWEEP} --out adaptation",
}


@functools.cache
def positions(rules=HAND, games=3, longest=12):
    """The views of the seat to move in a few seeded games, whose moves follow a fixed pattern."""
    views = []
    for seed in range(games):
        game = Game(rules, seed)
        for move in range(longest):
            if game.to_move is None:
                break
            views.append(game.view(game.to_move))
            game.step(game.legal_actions[(seed + move // 2) % min(2, len(game.legal_actions))])
    return views


def champions_positions():
    return [*positions(longest=24), *positions(VARIANTS, longest=24), *positions(Rules(num_players=9), 1, 24)]


def solved_positions():
    return positions(SMALL_GAMES["tiny"], games=12)


def moves(agent, views=None):
    if hasattr(agent, "reset"):
        agent.reset(np.random.default_rng(0))
    return [int(agent.act(view)) for view in views or positions()]


def moves_in_its_game(agent):
    rules = agent.trained_rules
    return moves(agent, positions(rules, longest=12 if rules.episode == "hand" else 40))


def probabilities(agent, views):
    """Of the legal actions in each view."""
    return [np.asarray(agent.action_probabilities(view))[list(view.legal_actions)].tolist() for view in views]


def actions_in(record):
    return " ".join(str(move.action) for hand in record.hands for move in hand.moves)


def scat(line):
    assert main(line.split()) == 0


def read(file):
    return json.loads(Path(file).read_text(encoding="utf-8"))


def held_results(folder):
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in Path(folder).rglob("result.json")}
