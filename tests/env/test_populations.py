"""Rivals that are drawn for each episode, and memory that stays with one seat in one episode."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from driving import gym_sights, native_sights, picks, sb3_sights

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_agents.scripted.base import RememberingAgent
from scat_env import AgentError, Population, Rules
from scat_env.records import read_records
from scat_env.runtime.population import members_drawn
from scat_env.sb3 import ScatVecEnv
from scat_env.surface import count_bits, make_remembering_policy, nth_member, rule

SERIES = {"episode": "series", "hands": 3}


class Plain:
    """These three count their own moves, and play by the count. This one has no `reset`."""

    moves = 0

    def act(self, view):
        self.moves += 1
        return view.legal_actions[self.moves % len(view.legal_actions)]


class Stateful:
    def initial_state(self, rng):
        return 0

    def act_with_states(self, views, states):
        moves = np.array(states) + 1
        legal = [view.legal_actions for view in views]
        return np.array([own[count % len(own)] for own, count in zip(legal, moves, strict=True)]), moves


@rule
def choose_by_count(view, parameters, chance, mind):
    mind.notes[1] += 1
    return nth_member(view.legal, int(mind.notes[1]) % count_bits(view.legal)) + int(parameters[0])


class Compiled(RememberingAgent):
    notes, mistake = 2, 0

    def compiled_policy(self):
        return make_remembering_policy(choose_by_count, [self.mistake], self.notes)


def mixed():
    return Population(
        ["greedy", "random", "champion", "champion:temperature=1", Plain(), Stateful(), Compiled()]
    )


@pytest.mark.parametrize("players", [2, 4])
def test_memory_never_spans_two_tables_seats_or_episodes(players):
    options = {"num_players": players, **SERIES}
    expected = native_sights(3, 0, 60, opponents=Stateful(), **options)
    assert sum(sight.ended for sight in expected[0]) > 1
    for opponents in (Plain(), Compiled(), Population([Plain(), Stateful(), Compiled()])):
        assert native_sights(3, 0, 60, opponents=opponents, **options) == expected
    single = native_sights(3, 0, 30, opponents=Population([Plain(), Compiled()]), episode="hand")
    assert single == native_sights(3, 0, 30, opponents=Stateful(), episode="hand")


def test_a_compiled_agent_with_notes_plays_the_same_outside_the_loop(tmp_path):
    games = {"rules": Rules(num_players=3, **SERIES), "games": 30}
    inside = evaluate(Compiled(), "random", **games)
    assert evaluate(Compiled(), "random", record=tmp_path / "games.jsonl", **games) == inside


def test_its_illegal_move_is_put_into_words():
    faulty = Compiled()
    faulty.mistake = 100
    with pytest.raises(AgentError, match=r"'Compiled' chose an illegal action, at View.* with seed"):
        evaluate(faulty, "random", games=10)


def test_each_seat_is_drawn_afresh_by_the_weights():
    opponents = {"greedy": 1, "random": 3, "expert": 0}
    envs = gym.make_vec("ScatHand-v0", 2000, num_players=3, opponents=opponents, name_opponents=True)
    first, second = envs.reset(seed=0)[1], envs.reset()[1]
    assert envs.opponent_names == ("greedy", "random")
    assert np.array_equal(first["opponents"] == "random", first["opponent_ids"])
    draws = np.hstack([first["opponent_ids"], second["opponent_ids"]])
    assert draws.mean(axis=0) == pytest.approx([0.75] * 4, abs=0.035)
    assert np.corrcoef(draws.T) == pytest.approx(np.eye(4), abs=0.08)
    assert "opponents" not in gym.make("ScatHand-v0", opponents=opponents).reset()[1]


def test_the_named_rival_is_the_one_that_plays():
    population, met = mixed(), set()
    env = gym.make("Scat-v0", opponents=population, name_opponents=True, **SERIES)
    for seed in range(24):
        (place,) = env.reset(seed=seed)[1]["opponent_ids"]
        assert members_drawn([population], env.unwrapped.rules, seed)[0] is population.members[place]
        if place not in met:
            met.add(place)
            ours, fixed = (
                gym_sights(seed, 40, opponents=each, **SERIES)
                for each in (population, population.members[place])
            )
            end = [sight.ended for sight in fixed].index(True) + 1
            assert ours[:end] == fixed[:end]
    assert len(met) >= 6


def test_the_games_depend_on_the_seed_alone():
    options = {"opponents": mixed(), "num_players": 3, **SERIES}
    expected = [gym_sights(seed, 20, **options) for seed in (0, 70, 199)]
    for tables in (
        native_sights(200, 0, 20, **options),
        native_sights(200, 0, 20, threads=2, autoreset_mode="same_step", **options),
        sb3_sights(ScatVecEnv(200, **options), 0, 20),
    ):
        assert [tables[0], tables[70], tables[199]] == expected


def test_a_pickled_env_goes_on_with_its_rivals_and_their_notes():
    envs = gym.make_vec("Scat-v0", 8, opponents=Population(["greedy", Compiled()]), **SERIES)
    observations = envs.reset(seed=0)[0]
    for _ in range(5):
        observations = envs.step(picks(observations))[0]
    twin = pickle.loads(pickle.dumps(envs))
    for _ in range(40):
        observations, again = (each.step(picks(observations))[0] for each in (envs, twin))
        assert np.array_equal(observations, again)


def test_an_ending_names_the_rival_of_the_episode_that_ended():
    options = {"opponents": {"greedy": 1, "random": 1}, "name_opponents": True, "episode": "hand"}
    vector, sb3 = (
        gym.make_vec("Scat-v0", 40, autoreset_mode="same_step", **options),
        ScatVecEnv(40, seed=0, **options),
    )
    (observations, info), changes = vector.reset(seed=0), 0
    sb3.reset()
    for _ in range(10):
        before, actions = info["opponents"], picks(observations)
        observations, _, ended, _, info = vector.step(actions)
        assert np.array_equal([each["opponents"] for each in sb3.step(actions)[3]], before)
        assert np.array_equal([each["opponents"] for each in sb3.reset_infos], info["opponents"])
        assert np.array_equal(info.get("final_info", info)["opponents"], before)
        changes += (info["opponents"] != before)[ended].sum()
    assert changes > 10


def test_the_games_of_a_duplicate_deal_have_the_same_rivals(tmp_path):
    rivals, file = {"greedy": 1, "cautious": 1}, tmp_path / "games.jsonl"
    evaluate("random", rivals, Rules(num_players=3, episode="hand"), games=60, record=file)
    games = [record.players for record in read_records(file)]
    clockwise = [(players * 2)[number % 3 :][:3] for number, players in enumerate(games)]
    assert clockwise[::3] == clockwise[1::3] == clockwise[2::3]
    assert len(set(clockwise)) == 4


def test_populations_nest_and_may_fill_only_some_seats():
    inner = Population(["greedy", "random"])
    outer = load({inner: 2, "expert": 2})
    assert (outer.names, outer.weights.tolist()) == (["greedy", "random", "expert"], [0.25, 0.25, 0.5])
    envs = gym.make_vec(
        "Scat-v0", 30, num_players=4, opponents=[inner, "cautious", outer], name_opponents=True
    )
    seated = envs.reset(seed=0)[1]["opponents"].T
    assert list(map(set, seated)) == [set(inner.names), {"cautious"}, set(outer.names)]


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ({}, "needs 1 to 1,000 members"),
        ({"greedy": 0}, "with a weight above 0"),
        ({"greedy": -1}, "weight of 'greedy'"),
        ({"greedy": float("nan")}, "weight of 'greedy'"),
        ({"greedy": "2"}, "weight of 'greedy'"),
        ({"gready": 1}, "did you mean 'greedy'"),
        ("greedy", "needs a list of agents"),
    ],
)
def test_a_bad_population_is_refused(members, complaint):
    with pytest.raises(ValueError, match=complaint):
        Population(members)


def test_any_member_may_refuse_the_game_before_it_starts():
    with pytest.raises(ValueError, match="nash cannot play"):
        gym.make("ScatSeries-v0", opponents={"greedy": 100, "nash": 1})
