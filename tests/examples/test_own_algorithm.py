"""examples/own_algorithm.py, by self-play and against a fixed rival."""

from pathlib import Path

import scat_agents
from scat_agents.exact import exploitability

EXAMPLE = f"{Path(__file__).parents[2] / 'examples' / 'own_algorithm.py'}:train"
FEW_GAMES = {"games": 2, "final_games": 4_000, "final_against": ["greedy"]}


def test_self_play_is_harder_to_exploit_than_greedy(tmp_path):
    run = scat_agents.train(
        EXAMPLE, tmp_path, game="tiny", opponents="self", steps=30_000, evaluation=FEW_GAMES
    )
    assert exploitability(run.agent, "tiny") < exploitability("greedy", "tiny")


def test_against_a_rival_it_passes_every_constant_policy(tmp_path):
    run = scat_agents.train(EXAMPLE, tmp_path, opponents="greedy", steps=80_000, evaluation=FEW_GAMES)
    assert run.summary.steps == 80_000
    assert run.results[0].mean_reward > -0.15  # the best of them gets -0.2
