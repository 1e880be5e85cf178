"""The solver, its files, and the agent that plays them."""

import dataclasses

import gymnasium as gym
import pettingzoo
import pytest

from scat_agents import Agent, load
from scat_agents.evaluation import evaluate
from scat_agents.exact import Solution, exploitability, nash, solve
from scat_agents.exact.nash import packaged_solution
from scat_env import SMALL_GAMES, Rules

WITH_THIRTY_ONE = Rules(ranks="A 10 K", suits=3, max_turns=3, episode="hand")


@pytest.fixture(scope="module")
def solved():
    return solve(WITH_THIRTY_ONE)


@pytest.mark.parametrize("game", ["tiny", "small"])
def test_nash_is_as_hard_to_exploit_as_its_file_says(game):
    measured = exploitability("nash", game)
    assert 0 <= measured < 0.001
    assert measured == pytest.approx(packaged_solution(game).exploitability, abs=1e-12)


@pytest.mark.parametrize("game", ["tiny", pytest.param("small", marks=pytest.mark.slow)])
def test_nash_needs_its_mixing(game):
    nash = load("nash")

    class Likeliest(Agent):
        def act_batch(self, views):
            return nash.action_probabilities_batch(views).argmax(axis=1)

    assert exploitability(Likeliest(), game) > 10 * packaged_solution(game).exploitability


@pytest.mark.parametrize("game", ["tiny", "small"])
def test_nash_beats_greedy_in_the_arena(game):
    assert evaluate("nash", "greedy", SMALL_GAMES[game], games=50_000).ci95[0] > 0.02


def test_the_games_never_change():
    """Solutions and published figures hold only for these very rules."""
    decks = {
        name: (" ".join(rules.ranks), rules.suits, rules.max_turns) for name, rules in SMALL_GAMES.items()
    }
    assert decks == {"tiny": ("A 3 7 9", 2, 2), "small": ("A 9 10 K", 3, 3), "medium": ("A 7 8 9 10 K", 3, 3)}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (Rules(episode="hand"), "deck of 52 cards.*tiny, small"),
        (SMALL_GAMES["medium"], "scat solve --out FILE"),
        (dataclasses.replace(SMALL_GAMES["small"], min_knock=17), "made for small.*with min_knock=17"),
    ],
)
def test_nash_refuses_other_rules_by_name(rules, message):
    with pytest.raises(ValueError, match=message):
        evaluate("nash", "greedy", rules)


def test_the_solver_reaches_its_target_and_brackets_the_value(solved):
    assert solved.bounds[0] <= solved.value <= solved.bounds[1]
    assert solved.exploitability <= 0.0005 < solve(WITH_THIRTY_ONE, iterations=3).exploitability


def test_a_saved_solution_plays_every_suit_and_dealer_as_solved(solved, tmp_path):
    solved.save(tmp_path / "solved.safetensors")
    agent = load(f"nash:file={tmp_path / 'solved.safetensors'}")
    assert exploitability(agent, agent.trained_rules) == pytest.approx(solved.exploitability, abs=1e-12)


def test_a_strategy_for_other_rules_is_refused(solved, tmp_path):
    dataclasses.replace(solved, rules=dataclasses.replace(solved.rules, max_turns=4)).save(tmp_path / "file")
    with pytest.raises(ValueError, match="does not fit"):
        Solution.load(tmp_path / "file")


def test_nash_plays_at_a_gymnasium_table_through_dealt_31s():
    env, nash, forced = gym.make("ScatSmall-v0", opponents="nash"), load("nash"), 0
    for seed in range(200):
        env.reset(seed=seed)
        ended = False
        while not ended:
            view = env.unwrapped.view()
            forced += view.phase == "over"
            *_, ended, _, info = env.step(nash.act(view))
            assert not info["illegal_action"]
    assert forced


def test_a_damaged_or_newer_file_is_refused(solved, tmp_path, monkeypatch):
    file = tmp_path / "solved.safetensors"
    with monkeypatch.context() as patch:
        patch.setattr(nash, "SOLUTION_FORMAT", 2)
        solved.save(file)
    with pytest.raises(ValueError, match="has format 2"):
        Solution.load(file)
    solved.save(file)
    whole = file.read_bytes()
    for damaged in (whole[:-9], whole[:-40] + bytes(40)):
        file.write_bytes(damaged)
        with pytest.raises(ValueError, match="not a whole file"):
            Solution.load(file)


@pytest.mark.parametrize("setting", [{"target": -1}, {"target": float("nan")}, {"iterations": 0}], ids=str)
def test_bad_settings_are_refused(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
        solve("tiny", **setting)


@pytest.mark.parametrize("game", SMALL_GAMES)
def test_the_games_are_registered(game):
    assert gym.make(f"Scat{game.title()}-v0").unwrapped.rules == SMALL_GAMES[game]
    if hasattr(pettingzoo, "register"):
        assert pettingzoo.make("aec", f"scat_{game}-v0").unwrapped.rules == SMALL_GAMES[game]
