"""A record's views and moves."""

import pytest

from scat_agents import load
from scat_env import Game, Rules, ViewBatch, scat_v1
from scat_env.records import decisions, trajectory
from scat_env.records.record import record_of


def test_they_are_those_of_the_game_as_it_was_played():
    rules, agent, played = Rules(num_players=3, lives=1), load("random"), []
    game = Game(rules, 7)
    while game.to_move is not None:
        view = game.view(game.to_move)
        played.append((view, agent.act(view)))
        game.step(played[-1][1])
    record = record_of(rules, 7, [action for _, action in played], "abc")
    assert len(record.hands) > 1 and list(decisions(record)) == played
    assert list(decisions(record, 2)) == [pair for pair in played if pair[0].seat == 2]
    with pytest.raises(ValueError, match="seat"):
        decisions(record, 3)


def test_a_sorted_trajectory_is_what_the_v1_env_shows_and_takes():
    env, actions, seen = scat_v1.raw_env(episode="hand", min_knock=25), [], []
    env.reset(seed=3)
    for agent in env.agent_iter():
        observation, _, ended, *_ = env.last()
        if ended:
            break
        action = observation["action_mask"].nonzero()[0][len(actions) % 3 - 1]
        actions += ViewBatch.of([env.view(agent)]).actions([action], "sorted").tolist()
        seen += [(observation["observation"].tolist(), action)] * (agent == "player_1")
        env.step(action)
    steps = trajectory(record_of(env.rules, 3, actions, ["a", "b"]), 1, encoding="sorted")
    assert len(seen) > 3 and list(zip(steps.observations.tolist(), steps.actions, strict=True)) == seen
