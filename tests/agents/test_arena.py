"""Duplicate play and its figures."""

import numpy as np
import pytest

from scat_agents import load
from scat_agents.evaluation import evaluate, replay_game
from scat_agents.evaluation.statistics import reward_interval
from scat_agents.utils.seeds import PURPOSES, first_stream
from scat_env import DRAW_STOCK, KNOCK, SMALL_GAMES, Game, Rules
from scat_env.records import read_records


class InPython:
    """Plays as a compiled agent does, through `act` alone."""

    def __init__(self, name):
        self.agent = load(name)

    def act(self, view):
        return self.agent.act(view)


def replayed(rules, deals):
    """For each deal and seat of `expert` among greedy rivals: reward, hands, knocks, safe knocks and 31s."""
    expert, greedy = load("expert"), load("greedy")
    figures = np.zeros((deals, rules.num_players, 5))
    for deal, seat in np.ndindex(deals, rules.num_players):
        game = Game(rules, first_stream("evaluation", 0) + deal)
        while game.to_move is not None:
            before = game.view(game.to_move)
            game.step((expert if game.to_move == seat else greedy).act(before))
            after = game.view(seat)
            if after.hands > before.hands and before.in_game[seat]:
                shown = after.last_hand
                knocked = shown.knocker == seat
                figures[deal, seat, 1:] += (
                    1,
                    knocked,
                    knocked and not shown.losses[seat],
                    shown.scores[seat] == 31,
                )
        figures[deal, seat, 0] = game.returns[seat]
    return figures


@pytest.mark.parametrize(
    "rules", [Rules(episode="hand"), Rules(num_players=3, lives=1)], ids=["hand", "match"]
)
def test_figures_are_those_of_the_games_played_one_by_one(rules):
    figures = replayed(rules, 40)
    result = evaluate("expert", "greedy", rules, games=40 * rules.num_players)
    rewards, (hands, knocks, safe, thirty_ones) = figures[..., 0], figures[..., 1:].sum(axis=(0, 1))
    assert result.mean_reward == pytest.approx(rewards.mean())
    assert result.ci95 == pytest.approx(reward_interval(rewards.mean(axis=1), rules))
    assert result.win_rate == pytest.approx((rewards > 0).mean())
    assert result.knock_rate == pytest.approx(knocks / hands)
    assert result.knock_success == pytest.approx(safe / knocks)
    assert result.thirty_one_rate == pytest.approx(thirty_ones / hands)


@pytest.mark.parametrize("players", [2, 5])
def test_luck_cancels_exactly_between_equals(players):
    result = evaluate("expert", "expert", Rules(num_players=players), games=200)
    assert result.ci95 == pytest.approx((0, 0), abs=1e-12)
    assert result.win_rate == pytest.approx(1 / players)


@pytest.mark.slow
def test_intervals_cover_the_truth_95_times_in_100():
    truth = evaluate("expert", "greedy", games=400_000, seed=1_000).mean_reward
    intervals = [evaluate("expert", "greedy", games=400, seed=seed).ci95 for seed in range(400)]
    assert 0.92 < np.mean([low < truth < high for low, high in intervals]) < 0.98


def test_games_are_rounded_up_to_whole_rotations():
    result = evaluate("greedy", "random", Rules(num_players=4, episode="hand"), games=9)
    assert (result.games, result.deals) == (12, 3)


def test_a_game_may_be_given_by_its_name():
    assert evaluate("greedy", "random", "tiny", games=20) == evaluate(
        "greedy", "random", SMALL_GAMES["tiny"], games=20
    )
    assert replay_game(["greedy", "random"], "tiny", 0).rules == SMALL_GAMES["tiny"]
    with pytest.raises(ValueError, match="did you mean 'small'"):
        evaluate("greedy", "random", "smal")


def test_games_are_recorded_at_a_path(tmp_path):
    file = tmp_path / "new" / "games.jsonl"
    for path in (file, str(file)):
        assert evaluate("expert", games=6, record=path) == evaluate("expert", games=6)
    assert len(list(read_records(file))) == 12
    for wrong, words in ((True, "must be the path of a file"), (tmp_path, "is a folder")):
        with pytest.raises(ValueError, match=words):
            evaluate("expert", games=6, record=wrong)


def test_one_deal_has_no_interval():
    assert evaluate("greedy", "random", games=1).ci95 == (None, None)


def test_threads_and_python_agents_change_no_result():
    alone = evaluate("expert", "random", games=20_000)
    assert evaluate("expert", "random", games=20_000, threads=3) == alone
    assert evaluate(InPython("expert"), games=200).ci95 == evaluate("expert", games=200).ci95


def test_each_seed_and_purpose_has_its_own_deals():
    runs = [evaluate("expert", games=2_000, seed=seed, purpose=each) for seed in (0, 1) for each in PURPOSES]
    assert len({result.ci95 for result in runs}) == len(runs)


def test_a_mixed_table_is_seated_clockwise():
    class Knocker:
        def act(self, view):
            return KNOCK if KNOCK in view.legal_actions else view.legal_actions[0]

    class Drawer:
        def act(self, view):
            if view.knocker is not None:
                distances.add((view.seat - view.knocker) % 3)
            return DRAW_STOCK if DRAW_STOCK in view.legal_actions else view.legal_actions[0]

    distances = set()
    result = evaluate(
        Knocker(), ["greedy:knock_at=31", Drawer()], Rules(num_players=3, episode="hand"), games=30
    )
    assert distances == {2}
    assert result.against == "greedy:knock_at=31 + Drawer"
