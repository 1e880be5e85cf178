"""`PolicyAgent`: any function from observations to logits."""

import copy
import functools
import threading

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.special import softmax
from stable_baselines3 import DQN

from scat_agents import PolicyAgent, load
from scat_agents.evaluation import evaluate
from scat_agents.exact import exploitability
from scat_env import NUM_ACTIONS, AgentError, Game, Rules, ViewBatch
from scat_env.observation import observation_size

LOGITS = np.linspace(0, 14, NUM_ACTIONS)


def rising(observations):
    return np.tile(LOGITS, (len(observations), 1))


def flat(observations):
    return np.zeros((len(observations), NUM_ACTIONS))


@pytest.fixture(scope="module")
def views():
    games = [Game(Rules(), seed) for seed in range(8)]
    return ViewBatch.of(game.view(game.to_move) for game in games)


@pytest.mark.parametrize("temperature", [0.5, 1, np.float32(3)])
def test_probabilities_are_the_softmax_over_legal_actions(views, temperature):
    odds = np.exp(LOGITS / temperature) * views.masks()
    given = PolicyAgent(rising, temperature).action_probabilities_batch(views)
    np.testing.assert_allclose(given, odds / odds.sum(axis=1, keepdims=True))


def test_moves_follow_the_probabilities(views):
    agent, many = PolicyAgent(rising), ViewBatch.of([views[0]] * 1000)
    many.chances[:] = np.arange(1000) / 1000
    shares = np.bincount(agent.act_batch(many), minlength=NUM_ACTIONS) / 1000
    np.testing.assert_allclose(shares, agent.action_probabilities(views[0]), atol=0.0011)


@pytest.mark.parametrize("temperature", [0, 1e-320])
def test_with_no_temperature_it_plays_the_likeliest_legal_move(views, temperature):
    moves = PolicyAgent(rising, temperature).act_batch(views)
    assert moves.tolist() == [max(view.legal_actions) for view in views]


@pytest.mark.parametrize("kind", [torch.float32, torch.bfloat16])
def test_a_tensor_with_a_gradient_will_do(views, kind):
    agent = PolicyAgent(lambda seen: torch.tensor(flat(seen), dtype=kind, requires_grad=True) + 1)
    np.testing.assert_allclose(
        agent.action_probabilities_batch(views), load("random").action_probabilities_batch(views)
    )


def test_flat_logits_are_as_exploitable_as_random():
    assert exploitability(PolicyAgent(flat), "tiny") == pytest.approx(exploitability("random", "tiny"))


@pytest.mark.parametrize("options", [{"memory": False}, {"layout": "no-memory-v0"}])
def test_it_is_shown_the_layout_that_it_was_trained_on(views, options):
    shown = []
    PolicyAgent(lambda seen: shown.append(seen) or flat(seen), **options).act_batch(views)
    assert shown[0].shape == (len(views), observation_size(views.rules.num_players, memory=False))


def test_sorted_logits_play_as_the_sorted_env_would_play_them():
    envs = gym.make_vec("ScatHand-v1", 16)
    weights = np.random.default_rng(0).normal(size=(envs.single_observation_space.shape[0], 9))
    best, warm = (PolicyAgent(lambda seen: seen @ weights, each, encoding="sorted") for each in (0, 1))
    seen, info = envs.reset(seed=0)
    for _ in range(12):
        views, logits = envs.views(), np.where(info["action_mask"], seen @ weights, -np.inf)
        assert best.act_batch(views).tolist() == views.actions(logits.argmax(1), "sorted").tolist()
        chances = np.take_along_axis(warm.action_probabilities_batch(views), views.card_actions("sorted"), 1)
        np.testing.assert_allclose(chances * info["action_mask"], softmax(logits, axis=1), atol=1e-9)
        seen, *_, info = envs.step(logits.argmax(1))


@pytest.mark.parametrize("temperature", [0, 0.5, 1])
@pytest.mark.parametrize(("kind", "error"), [(torch.float32, 1e-6), (torch.bfloat16, 0.01)])
def test_probabilities_are_played_as_probabilities(views, temperature, kind, error):
    ending = PolicyAgent(lambda seen: torch.tensor(rising(seen)).softmax(1).to(kind), temperature)
    expected = PolicyAgent(rising, temperature).action_probabilities_batch(views)
    np.testing.assert_allclose(ending.action_probabilities_batch(views), expected, atol=error)


@pytest.mark.parametrize("compiled", [False, True])
def test_its_modules_play_in_eval_mode_and_are_left_as_they_were(views, compiled):
    layers = torch.nn.Linear(observation_size(2), 57), torch.nn.BatchNorm1d(57), torch.nn.Dropout()
    network = torch.nn.Sequential(*layers)
    layers[0].eval()
    called = torch.compile(network, backend="eager") if compiled else network
    agent = PolicyAgent(lambda seen: called(torch.from_numpy(seen)))
    logits = agent.logits(views)
    assert [layer.training for layer in layers] == [False, True, True] and not layers[1].num_batches_tracked
    network.eval()
    np.testing.assert_array_equal(logits, agent.logits(views))


NETWORK = torch.nn.Linear(observation_size(2), NUM_ACTIONS)


def through(network, observations):
    return network(torch.from_numpy(observations))


def through_the_global(observations):
    return through(NETWORK, observations)


def test_a_deep_copy_stays_as_it_was_however_the_function_holds_its_weights(views):
    model = DQN("MlpPolicy", gym.make("ScatHand-v0"), buffer_size=8, device="cpu").learn(1)
    table, lock = np.ones((observation_size(2), NUM_ACTIONS)), threading.Lock()
    functions = [
        through_the_global,
        lambda seen: through_the_global(seen),
        functools.partial(through, NETWORK),
        lambda seen: through(model.q_net, seen),
        lambda seen: lock and seen @ table,
    ]
    agents = list(map(PolicyAgent, functions))
    copies, before = copy.deepcopy(agents), [agent.logits(views) for agent in agents]
    table += 1
    for weights in (*NETWORK.parameters(), *model.q_net.parameters()):
        weights.data += 1
    for agent, past, logits in zip(agents, copies, before, strict=True):
        assert (past.logits(views) == logits).all() and (agent.logits(views) != logits).any()


def test_the_seats_of_a_plain_bot_share_the_weights_of_an_agent_that_it_holds():
    asked = []

    class Bot:
        def __init__(self):
            self.inner = PolicyAgent(lambda seen: asked.append(seen) or flat(seen))

        def act(self, view):
            return self.inner.act(view)

    assert evaluate(Bot(), games=4).games == 4 and len(asked) >= 4


@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda seen: flat(seen) * np.nan, "NaN logits"),
        (lambda seen: flat(seen) + np.inf, "infinite logits"),
        (lambda seen: flat(seen) - np.inf, "infinite logits"),
        (lambda seen: LOGITS, r"not shape \(57,\)"),
        (lambda seen: (flat(seen), np.zeros(len(seen))), "not a tuple"),
        (lambda seen: None, "not a NoneType"),
    ],
)
def test_bad_logits_get_no_score(function, complaint, temperature):
    with pytest.raises(AgentError, match=complaint):
        evaluate(PolicyAgent(function, temperature), games=2)


@pytest.mark.parametrize("temperature", [-1, float("nan"), float("inf"), "hot"])
def test_a_bad_temperature_is_refused(temperature):
    with pytest.raises(ValueError, match="temperature must be"):
        PolicyAgent(flat, temperature)
