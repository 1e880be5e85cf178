"""Evaluation with control variates: no bias, less noise, the same games and no further calls."""

import json
from dataclasses import asdict

import numpy as np
import pytest

from scat_agents import PolicyAgent, load
from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_agents.evaluation.aivat import LUCK, without_luck
from scat_agents.evaluation.aivat.baseline import Room, _play_out, _usual_move, plays_as_baseline, worth
from scat_agents.evaluation.arena import Duplicate
from scat_agents.exact import best_response
from scat_env import DRAW_STOCK, NUM_ACTIONS, Game, Rules
from scat_env.small_games import SMALL_GAMES
from scat_env.surface import kernel, play, random_word, tables_of


def errors_from(samples, truth):
    return abs(samples.mean() - truth) / (samples.std() / np.sqrt(len(samples)))


@pytest.mark.parametrize("rival", ["expert", "random"])  # its cards are imagined; its moves are known
@pytest.mark.slow
def test_it_finds_the_exact_value_of_a_small_game_with_less_noise(rival):
    response = best_response(rival, "small")
    result = evaluate(response, rival, "small", games=2_000, reduce_variance=True)
    plain = evaluate(response, rival, "small", games=2_000)
    assert errors_from(result.returns, response.value) < 3
    assert result.returns.var() < 0.8 * plain.returns.var()
    assert result.mean_reward == result.returns.mean() and len(result.returns) == result.deals
    assert (result.win_rate, result.knock_rate) == (plain.win_rate, plain.knock_rate)


@pytest.mark.parametrize(
    ("rules", "deals"),
    [
        (Rules(ranks="A 2 9 10 K", suits=3, lives=1, max_turns=6), 150),
        (Rules(num_players=3, ranks="A 8 9 10", lives=1, max_turns=5, reward="lives"), 60),
        (Rules(ranks="2 3 9 10 K", suits=2, stock_out="reshuffle", max_turns=9, episode="hand"), 500),
        (Rules(ranks="A 2 9 10 K", suits=3, max_turns=4, episode="series", hands=3), 150),
        (Rules(num_players=3, ranks="A 8 9 10", throw_down=True, min_knock=21, episode="hand"), 200),
    ],
)
def test_each_kind_of_luck_has_a_mean_of_zero(rules, deals):
    lineup = [load("random")] + [load("expert")] * (rules.num_players - 1)
    tallies = Duplicate(lineup, rules, deals, first_stream=5, with_luck=True).play()
    for kind in LUCK:
        assert errors_from(tallies[kind], 0.0) < 3.5  # ten means are tried


@kernel
def playouts_less_plain_games(spare, seat, gaps):
    room = Room(*spare)
    for row in range(len(gaps)):
        key = random_word(np.uint64(7), row)
        gaps[row] = _play_out(room, key, row % 8, DRAW_STOCK, seat)
        room.tables[1] = room.tables[0]
        table = room.tables[1]
        table.hand_key = key
        play(table, room.log, DRAW_STOCK)
        while table.public.hands == 0:
            play(table, room.log, _usual_move(room, table))
        gaps[row] -= worth(table, seat)


def test_playouts_draw_fairly_from_a_reshuffled_stock():
    rules = Rules(
        ranks="2 3 4 K A", suits=2, max_turns=8, min_knock=30, episode="hand", stock_out="reshuffle"
    )
    game, room, gaps = Game(rules, 3), Room.of(rules), np.empty(40_000)
    room.tables[:1] = tables_of(game)[0]
    playouts_less_plain_games(tuple(room), game.to_move, gaps)
    assert errors_from(gaps, 0.0) < 3


def test_champion_against_expert_needs_a_fifth_of_the_hands():
    reduced = evaluate("champion", "expert", games=1_500, reduce_variance=True)
    assert 5 * reduced.returns.var() < evaluate("champion", "expert", games=1_500).returns.var()


def test_agents_are_asked_nothing_more():
    asked = []

    def logits(observations):
        asked.append(len(observations))
        return np.zeros((len(observations), NUM_ACTIONS))

    class Bot:
        def act(self, view):
            asked.append(view)
            return view.legal_actions[0]

        def action_probabilities(self, view):
            raise AssertionError("a further call")

    evaluate(PolicyAgent(logits), Bot(), "small", games=60)
    plainly = asked.copy()
    asked.clear()
    evaluate(PolicyAgent(logits), Bot(), "small", games=60, reduce_variance=True)
    assert asked == plainly


def test_a_deal_is_not_changed_by_later_deals_or_by_threads():
    few = evaluate("greedy", "expert", "tiny", games=200, reduce_variance=True)
    many = evaluate("greedy", "expert", "tiny", games=4_400, threads=2, reduce_variance=True)
    assert np.array_equal(few.returns, many.returns[:100])


def test_luck_that_explains_nothing_is_soon_ignored():
    rewards, *noise = np.random.default_rng(0).normal(size=(3, 2_000))
    assert without_luck(rewards, np.transpose(noise)).var() < 1.05 * rewards.var()


def test_only_the_unchanged_expert_has_its_cards_imagined():
    bolder = load("expert")
    bolder.caution = -1.0
    agents = [load("expert"), load("cautious"), bolder]
    assert list(map(plays_as_baseline, agents)) == [True, False, False]


def test_playing_itself_gives_exactly_zero():
    assert evaluate("random", "random", SMALL_GAMES["small"], games=40, reduce_variance=True).ci95 == (0, 0)


def test_the_figures_of_each_deal_stay_out_of_the_json(tmp_path, capsys):
    file = tmp_path / "results.json"
    command = [
        "evaluate",
        "greedy",
        "--game",
        "tiny",
        "--exploitability",
        "--games",
        "40",
        "--json",
        str(file),
    ]
    assert main(command) == 0
    (plain,) = json.loads(file.read_text())["results"]
    assert main([*command, "--reduce-variance"]) == 0
    (reduced,) = json.loads(file.read_text())["results"]
    assert "variance reduced" in capsys.readouterr().out
    assert reduced.keys() - plain.keys() == {"reduce_variance"} and reduced["ci95"] != plain["ci95"]
    assert plain.keys() - asdict(evaluate("greedy", games=2)).keys() == {"exploitability"}
    assert "returns" not in plain
