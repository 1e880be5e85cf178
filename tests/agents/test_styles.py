"""The scripted agents' settings, rivals that change, and how other agents play a series."""

import numpy as np
import pytest

from scat_agents import load, sample_state
from scat_agents.evaluation import evaluate
from scat_agents.evaluation.report import results_json, results_table
from scat_agents.exact import exploitability
from scat_agents.training.config import find_config, read_config
from scat_env import DRAW_STOCK, KNOCK, TAKE_DISCARD, AllSeatsEnv, Game, Rules, ViewBatch, score
from scat_env.cards import NUM_RANKS, RANK_POINTS
from scat_env.records import read_records
from scat_env.surface import logs_of, structs_of

SERIES = Rules(episode="series", hands=6)


@pytest.fixture(scope="module")
def views():
    """Positions from all over a series."""
    envs, expert = AllSeatsEnv(3000, rules=SERIES, memory=True), load("expert")
    envs.reset(seed=0)
    for _ in range(45):
        envs.step(expert.act_batch(envs.views()))
    return envs.views()


def share(spec, views, action):
    return load(spec).action_probabilities_batch(views)[:, action].mean()


@pytest.mark.parametrize(
    ("less", "more", "action"),
    [
        ("expert:caution=2", "expert", KNOCK),
        ("expert:knock_at=28", "expert:knock_at=20", KNOCK),
        ("expert", "expert:bluff=0.2", KNOCK),
        ("greedy", "greedy:bluff=0.2", KNOCK),
        ("expert:appetite=-4", "expert", TAKE_DISCARD),
        ("greedy:appetite=-4", "greedy", TAKE_DISCARD),
        ("greedy", "greedy:appetite=0.5", TAKE_DISCARD),
        ("expert", "expert:feint=0.5", TAKE_DISCARD),
        ("greedy:mistakes=0.5", "greedy", DRAW_STOCK),
    ],
)
def test_a_setting_moves_the_habit_that_it_names(views, less, more, action):
    assert share(less, views, action) + 0.01 < share(more, views, action)


def test_a_style_is_the_expert_with_that_caution(views):
    assert np.array_equal(load("expert:caution=4").act_batch(views), load("cautious").act_batch(views))
    assert np.array_equal(load("reckless:caution=0").act_batch(views), load("expert").act_batch(views))


def points_thrown(spec, views):
    return np.array([RANK_POINTS[card % NUM_RANKS] for card in load(spec).act_batch(views)])


def test_feeding_and_tells_show_in_the_discards(views):
    discards = ViewBatch.of([view for view in views if view.phase == "discard" and view.knocker is None])
    assert points_thrown("expert:starve=-2", discards).mean() > points_thrown("expert", discards).mean() + 0.5
    kept = [
        score(set(view.hand) - {card})
        for view, card in zip(discards, load("greedy").act_batch(discards), strict=True)
    ]
    strong, usual = np.array(kept) >= 20, points_thrown("greedy", discards)  # the lowest that it can
    for spec, changes in (("greedy:tell=1", strong), ("greedy:tell=-1", ~strong)):
        raised = points_thrown(spec, discards) - usual
        assert raised[changes].mean() > 0.5 and not raised[~changes].any()


def test_one_that_counts_no_cards_ignores_those_that_are_gone(views):
    structs = structs_of(views).copy()
    structs["public"]["buried"] = structs["public"]["seats"]["took"] = structs["public"]["seats"]["threw"] = 0
    forgotten = ViewBatch(views.rules, structs, logs_of(views))
    for spec, same in (("expert:counts_cards=false", True), ("expert", False)):
        assert np.array_equal(load(spec).act_batch(views), load(spec).act_batch(forgotten)) == same


@pytest.mark.parametrize(
    "spec",
    [
        "expert:mistakes=0.2,bluff=0.25,feint=0.5,tell=0.5",
        "switcher:styles=['random','greedy:bluff=0.5'],every=2",
    ],
)
def test_the_stated_probabilities_are_those_of_the_moves(views, spec):
    agent, some = load(spec), ViewBatch.of([views[row] for row in range(200)])
    stated, played = agent.action_probabilities_batch(some), np.zeros((200, 57))
    for step in range(240):
        some.chances[:] = (step + 0.5) / 240
        played[np.arange(200), agent.act_batch(some)] += 1 / 240
    assert played == pytest.approx(stated, abs=1e-9)


def test_a_switcher_plays_each_hand_in_its_style():
    styles = ["greedy:knock_at=19", "champion", "expert"]
    by_hand = [evaluate(style, "greedy", SERIES, games=100).by_hand for style in styles]
    switching = evaluate(load("switcher", styles=styles, every=[1, 2, 1]), "greedy", SERIES, games=100)
    assert switching.by_hand == tuple(by_hand[style][hand] for hand, style in enumerate([0, 1, 1, 2, 0, 1]))


def test_a_counter_changes_its_style_for_a_rival_that_knocks_often():
    rules, counter = (
        Rules(episode="series", hands=12),
        load("counter", styles=["expert", "greedy:knock_at=31"]),
    )
    for rival, style in (("greedy:knock_at=31", "expert"), ("greedy:knock_at=0", "greedy:knock_at=31")):
        ours, fixed = (evaluate(each, rival, rules, games=40).by_hand for each in (counter, style))
        assert ours[-1] == fixed[-1] and (ours == fixed) == (style == "expert")


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("expert:bluff=2", "bluff must be a number from 0 to 1"),
        ("greedy:tell=yes", "tell must be a number from -1 to 1"),
        ("expert:caution=1,knock_at=20", "give one"),
        ("expert:apetite=1", "did you mean 'appetite'"),
        ("switcher:styles=expert", "must be a list of agents"),
        ("switcher:every=[1,2,3]", "one for each of the 2 styles"),
        ("switcher:styles=['expert','counter']", "and counter is not"),
        ("counter:bounds=[0.2,0.4]", "2 styles need 1 rising bounds"),
    ],
)
def test_a_bad_setting_is_refused(spec, complaint):
    with pytest.raises(ValueError, match=complaint):
        load(spec)


def test_the_reward_by_hand_is_that_of_the_records(tmp_path):
    rules, file = Rules(num_players=3, episode="series", hands=5), tmp_path / "games.jsonl"
    result = evaluate("expert", "random", rules, games=30, record=file)
    rewards = [
        [(sum(hand.losses) - 3 * hand.losses[record.players.index("expert")]) / 2 for hand in record.hands]
        for record in read_records(file)
    ]
    assert result.by_hand == pytest.approx(np.mean(rewards, axis=0))
    assert result.mean_reward == pytest.approx(sum(result.by_hand))
    assert '"by_hand"' in results_json([result]) and "lives a series of 5 hands" in results_table([result])
    assert evaluate("expert", "random", games=2).by_hand is None


@pytest.mark.parametrize(
    ("spec", "game"), [("champion", {}), ("search:prior=greedy,budget=8", {}), ("nash", {"rules": "tiny"})]
)
def test_an_agent_for_single_hands_plays_a_series_as_those(spec, game):
    """The first hand of a series has the cards and the chances of the single hand with that seed."""
    hand, series = (AllSeatsEnv(1, episode=episode, **game).rules for episode in ("hand", "series"))
    games = 4 if "search" in spec else 40
    single = evaluate(spec, "greedy", hand, games=games).mean_reward
    short = Rules(**vars(series) | {"hands": 3})
    assert evaluate(spec, "greedy", short, games=games).by_hand[0] == pytest.approx(single)


def test_a_sampled_game_has_the_same_past():
    game, greedy = Game(SERIES, 0), load("greedy")
    while (view := game.view(game.to_move)).hands < 2:
        game.step(greedy.act(view))
    sampled = sample_state(view, np.random.default_rng(0)).view(view.seat)
    assert sampled == view and sampled.last_hand.history
    assert np.array_equal(sampled.observation("last-hand"), view.observation("last-hand"))


@pytest.mark.parametrize("trained_on", [Rules(episode="hand"), SERIES], ids=["hand", "series"])
def test_a_network_keeps_its_state_between_hands_only_if_it_was_trained_to(trained_on):
    from sb3_contrib import RecurrentPPO

    from scat_env.sb3 import ScatVecEnv

    model = RecurrentPPO(
        "MlpLstmPolicy", ScatVecEnv(1), policy_kwargs={"lstm_hidden_size": 4}, seed=0, device="cpu"
    )
    agent, game, greedy = load(model), Game(SERIES, 0), load("greedy")
    agent.trained_rules = trained_on
    while (view := game.view(game.to_move)).hands < 1:
        game.step(greedy.act(view))
    game.step(DRAW_STOCK)
    for seen, first in ((view, True), (game.view(view.seat), False)):
        blank, used = agent.act_with_states(ViewBatch.of([seen] * 2), [None, np.ones((2, 1, 4), np.float32)])[
            1
        ]
        assert np.allclose(blank, used) == (first and trained_on != SERIES)


def test_a_population_has_no_exact_best_response():
    with pytest.raises(ValueError, match="it is a population"):
        exploitability({"greedy": 1, "random": 1}, "tiny")


def test_a_run_on_series_is_evaluated_on_as_many_hands_as_any():
    changes = {"game.episode": "series", "network.memory": "last_hand", "network.kind": "mlp"}
    config = read_config(find_config("default"), changes | {"evaluation.games": 30})
    assert (config.evaluation.games, config.evaluation.final_games) == (30, 2_000)
    assert (config.all_rules[0].hands, config.network.memory) == (50, "last-hand")
