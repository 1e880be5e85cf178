"""A record's views and moves."""

import pytest

from scat_agents import load
from scat_env import Game, Rules
from scat_env.records import decisions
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
