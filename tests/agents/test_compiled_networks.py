"""The compiled suit network against torch's, and the agent that plays it."""

import copy
import functools
import multiprocessing
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

from scat_agents import load
from scat_agents.base import sample_actions
from scat_agents.evaluation import evaluate
from scat_agents.networks import NetworkAgent, SuitPolicy
from scat_agents.networks.agent import frozen
from scat_agents.networks.models import write_weights_beside
from scat_agents.networks.q_policy import SuitQPolicy
from scat_agents.networks.suit_network import SuitNetwork
from scat_env import AgentError, AllSeatsEnv, Rules, ViewBatch
from scat_env.envs.spaces import action_space, observation_space
from scat_env.observation import layout_for
from scat_env.runtime.seating import Seating, compiled_policy_of
from scat_env.runtime.tables import Tables

RUNS = Path(__file__).parents[1] / "released/made/runs"
HAND = Rules(episode="hand")
VARIANTS = Rules(num_players=5, three_of_a_kind=30.5, straight_flush=True, throw_down=True, stand_pat=True)
TIE = 1e-5


@functools.cache
def positions(rules):
    env, player, views = AllSeatsEnv(16, rules=rules), load("champion:temperature=3"), []
    env.reset(seed=0)
    for _ in range(30):
        views += env.views()
        env.step(player.act_batch(env.views()))
    return ViewBatch.of(views)


def random_policy(width=20, depth=1, memory=True, kind=SuitPolicy, seed=0):
    torch.manual_seed(seed)
    seen = observation_space(layout_for(memory), 2)
    policy = kind(seen, action_space(layout_for(memory)), lambda _: 0.0, width=width, depth=depth)
    with torch.no_grad():  # a new network ignores some inputs, and has hardly any opinions
        for weights in policy.parameters():
            weights.normal_(std=weights.shape[-1] ** -0.5)
    return policy


def stored_agent(policy):
    agent = NetworkAgent(policy)
    agent.policy = frozen(policy)
    assert agent.backend == "compiled"
    return agent


def assert_plays_as_torch(agent, policy, views):
    in_torch = NetworkAgent(policy)
    assert (agent.backend, in_torch.backend) == ("compiled", "torch")
    expected = np.where(views.masks(), in_torch.logits(views), -np.inf)
    played = expected[np.arange(len(views)), agent.act_batch(views)]
    assert (expected.max(axis=1) - played <= TIE).all()
    warm = copy.copy(agent)
    warm.temperature = 0.7
    chances = torch.from_numpy(expected).double().div(0.7).softmax(1).numpy()
    np.testing.assert_allclose(warm.action_probabilities_batch(views), chances, atol=2e-5)
    assert (warm.act_batch(views) != sample_actions(chances, views.chances)).sum() <= 1
    if agent.has_critic:
        np.testing.assert_allclose(agent.values(views), in_torch.values(views), rtol=1e-4, atol=1e-5)


def played_hands(tables):
    tables.seed(0)
    tables.reset()
    return tables.logs.tobytes()


def seated(agent):
    return Tables(HAND, 100, Seating([agent], np.zeros((1, 2), int)))


@pytest.mark.parametrize("rules", [HAND, VARIANTS, Rules(num_players=9, lives=1)], ids=["2", "5", "9"])
def test_the_champion_plays_as_in_torch(rules):
    agent = load("champion")
    assert compiled_policy_of(agent) is not None
    assert_plays_as_torch(agent, load("champion").policy, positions(rules))


@pytest.mark.parametrize(
    "shape",
    [{"width": 8, "depth": 0}, {"width": 101, "depth": 3}, {"memory": False}, {"kind": SuitQPolicy}],
    ids=["least", "padded", "no-memory", "q-network"],
)
def test_a_network_of_any_shape_plays_as_in_torch(shape):
    policy = random_policy(**shape)
    agent = stored_agent(policy)
    assert compiled_policy_of(agent) is not None
    assert_plays_as_torch(agent, policy, positions(VARIANTS))


def test_a_network_too_wide_for_the_loop_is_asked_in_batches():
    policy = random_policy(width=1280)
    agent = stored_agent(policy)
    assert compiled_policy_of(agent) is None
    assert_plays_as_torch(agent, policy, ViewBatch.of(list(positions(HAND))[:50]))


def test_a_rows_figures_do_not_depend_on_the_rows_beside_it():
    agent, views = load("champion:temperature=1"), positions(VARIANTS)
    whole, listed = (agent.logits(views), agent.values(views), agent.act_batch(views)), list(views)
    for size in (1, 3, 5, 33):
        rows = np.random.default_rng(size).permutation(len(views))[: 4 * size].reshape(4, size)
        for some in rows:
            batch = ViewBatch.of(listed[row] for row in some)
            parts = agent.logits(batch), agent.values(batch), agent.act_batch(batch)
            for part, all_rows in zip(parts, whole, strict=True):
                np.testing.assert_array_equal(part, all_rows[some])


class Unchanged(NetworkAgent):
    pass


def test_the_loop_plays_the_games_that_python_would_on_any_number_of_threads():
    agent = load("champion:temperature=1")
    asked = Unchanged(frozen(load("champion").policy), temperature=1, inputs=agent.inputs)
    assert compiled_policy_of(asked) is None
    results = [
        evaluate(player, "expert", games=4_200, threads=threads)
        for player, threads in ((agent, 1), (agent, 2), (asked, 1))
    ]
    assert len({(result.mean_reward, tuple(result.ci95)) for result in results}) == 1


def with_weights(run, folder):
    shutil.copytree(RUNS / run, folder)
    write_weights_beside(folder / "model.zip")
    return folder


@pytest.mark.parametrize("run", ["maskable_ppo", "dqn"])
def test_a_run_gives_the_same_agent_with_or_without_its_weights_file(run, tmp_path):
    quick, full, views = load(with_weights(run, tmp_path / run)), load(RUNS / run), positions(HAND)
    assert (
        tmp_path / run / "model.weights.safetensors"
    ).exists() and quick.backend == full.backend == "compiled"
    assert (quick.inputs, quick.trained_rules) == (full.inputs, full.trained_rules)
    np.testing.assert_array_equal(quick.logits(views), full.logits(views))
    torch.testing.assert_close(quick.policy.state_dict(), full.policy.state_dict(), rtol=0, atol=0)


def test_weights_beside_a_model_give_way_once_it_is_saved_again_or_they_are_damaged(tmp_path):
    run, views = with_weights("ppo", tmp_path / "run"), positions(HAND)
    before, model = load(run).logits(views), PPO.load(run / "model.zip")
    model.policy.mlp_extractor.moves_and_value.weight.data.neg_()
    model.save(run / "model.zip")
    after = load(run).logits(views)
    assert (after != before).any()
    (run / "model.weights.safetensors").write_bytes(b"cut")
    np.testing.assert_array_equal(load(run).logits(views), after)


LIGHT_INSTALL = """
import pickle, sys
sys.modules.update(dict.fromkeys(["torch", "stable_baselines3", "sb3_contrib", "matplotlib", "pygame"]))
import gymnasium as gym

gym.make("scat_env:Scat-v0", opponents="greedy").reset()
heavy = [f"scat_agents.{name}" for name in ("search", "beliefs", "exact", "networks")]
assert sys.modules.keys().isdisjoint(heavy), sys.modules.keys() & heavy

opened = []
sys.addaudithook(lambda event, given: event == "open" and opened.append(str(given[0])))
from scat_agents import load
from scat_agents.evaluation import evaluate

for run in sys.argv[1:]:
    evaluate(pickle.loads(pickle.dumps(load(run))), "expert", games=20)
    assert opened.count(run + "/model.zip") == 1, opened
for rival in ("champion", "grandmaster", "adaptive", "population:train", "population:test", "population:new"):
    envs = gym.make_vec("ScatSeries-v0", 32, opponents=rival)
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(1))
evaluate("search:budget=8", "expert", games=2)
evaluate("nash", "greedy", "tiny", games=2)
"""


@pytest.mark.slow
def test_the_shipped_rivals_and_finished_runs_play_without_torch(tmp_path):
    runs = [str(with_weights(run, tmp_path / run)) for run in ("a2c", "dqn")]
    subprocess.run([sys.executable, "-c", LIGHT_INSTALL, *runs], check=True)


def other_weights(agent):
    agent.policy.load_state_dict(random_policy(128, 2).state_dict())


def other_policy(agent):
    agent.policy = random_policy()


def other_temperature(agent):
    agent.temperature = 5


def other_logits(agent):
    agent.logits = lambda views: -NetworkAgent.logits(agent, views)


@pytest.mark.parametrize("change", [other_weights, other_policy, other_temperature, other_logits])
def test_tables_follow_an_agent_that_is_changed_after_it_was_seated(change):
    agent, fresh = load("champion"), load("champion")
    tables = seated(agent)
    before = played_hands(tables)
    tables.logs.fill(0)
    change(agent)
    change(fresh)
    assert played_hands(tables) == played_hands(seated(fresh)) != before


@pytest.mark.parametrize("taken", [False, True])
def test_a_deep_copy_has_its_own_weights_and_temperature(taken):
    agent, views = load("champion"), positions(HAND)
    if taken:
        agent.policy.eval()
    before, twin = agent.act_batch(views), copy.deepcopy(agent)
    twin.temperature = 5
    assert (twin.act_batch(views) != before).any() and (agent.act_batch(views) == before).all()
    twin.temperature = 0
    other_weights(agent)
    assert (twin.act_batch(views) == before).all() and (agent.act_batch(views) != before).any()
    assert (pickle.loads(pickle.dumps(agent)).act_batch(views) == agent.act_batch(views)).all()


def test_a_live_policy_is_followed_in_its_weights_and_its_hooks():
    policy, views = random_policy(), positions(HAND)
    agent, snapshot = NetworkAgent(policy), stored_agent(policy)
    before = agent.act_batch(views)
    with policy.mlp_extractor.table.register_forward_hook(lambda layer, inputs, outputs: -outputs):
        assert (agent.act_batch(views) != before).any()
    policy.mlp_extractor.moves_and_value.weight.data.neg_()
    assert (agent.act_batch(views) != before).any() and (snapshot.act_batch(views) == before).all()


def test_a_measurement_plays_a_live_policy_compiled_unless_a_hook_changes_it(monkeypatch):
    policy, judge, calls = random_policy(), SuitNetwork.judge, []
    monkeypatch.setattr(SuitNetwork, "judge", lambda *given: calls.append(1) or judge(*given))
    agent = NetworkAgent(policy)
    plain = evaluate(agent, games=200).returns
    assert len(calls) == 1 and agent.backend == "torch"
    np.testing.assert_array_equal(plain, evaluate(stored_agent(policy), games=200).returns)
    with policy.mlp_extractor.table.register_forward_hook(lambda layer, inputs, outputs: -outputs):
        assert (evaluate(agent, games=200).returns != plain).any()


def test_only_the_stock_classes_are_compiled():
    class Negated(torch.nn.Linear):
        def forward(self, inputs):
            return -super().forward(inputs)

    altered = random_policy()
    altered.mlp_extractor.table.__class__ = Negated
    for policy in (altered, random_policy(kind=type("Own", (SuitPolicy,), {})), random_policy().double()):
        assert frozen(policy) is policy


def test_nan_is_refused_even_in_a_weight_whose_input_is_0():
    policy = random_policy()
    agent = NetworkAgent(policy)
    policy.mlp_extractor.table.weight.data[:, 33] = np.nan  # a variant that is not played
    with pytest.raises(ValueError, match="NaN"):
        agent.act_batch(positions(HAND))
    assert frozen(policy) is policy


def test_logits_that_overflow_stop_the_loop():
    policy = random_policy()
    for weights in policy.parameters():
        weights.data *= 1e20
    agent = stored_agent(policy)
    assert compiled_policy_of(agent) is not None
    with pytest.raises(AgentError, match=r"NaN|infinite"):
        played_hands(seated(agent))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork here")
def test_tables_with_a_network_play_on_after_a_fork():
    tables, context = seated(load("champion")), multiprocessing.get_context("fork")
    expected = played_hands(tables)
    child = context.Process(target=lambda: sys.exit(played_hands(tables) != expected))
    child.start()
    child.join()
    assert child.exitcode == 0
