"""Our torch policies: the suit network, and those that mask themselves."""

import itertools

import numpy as np
import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO

from scat_agents.evaluation import evaluate
from scat_agents.networks.policy import MaskedMlpPolicy, SuitPolicy
from scat_agents.networks.q_policy import MaskedQPolicy
from scat_agents.networks.recurrent_policy import MaskedLstmPolicy, RecurrentSuitNetwork, SuitLstmPolicy
from scat_agents.networks.suit_network import SuitNetwork
from scat_env import KNOCK, NUM_ACTIONS, AllSeatsEnv, Game, Rules, observation_layout
from scat_env.sb3 import ScatVecEnv


def some_observations(count=32, **options):
    envs, rng = AllSeatsEnv(count, **options), np.random.default_rng(0)
    turns = envs.reset(seed=0)
    for _ in range(7):
        turns = envs.step((turns.masks + rng.random(turns.masks.shape)).argmax(1))
    return torch.from_numpy(turns.observations)


def scrambled(network):
    """New networks ignore some inputs, which would hide a fault in those."""
    generator = torch.Generator().manual_seed(0)
    for weights in network.requires_grad_(False).parameters():
        weights.normal_(std=0.15, generator=generator)
    return network


def renaming(suits):
    return np.array([13 * suit + rank for suit in suits for rank in range(13)] + list(range(52, NUM_ACTIONS)))


def observed(rules, seed, renamed, memory):
    """Each observation of a random hand, which is played with the cards renamed."""
    rng, observations = np.random.default_rng(seed), []
    deck = rng.permutation(52)
    plain, game = (Game(rules, 0, {"deck": cards.tolist(), "dealer": 0}) for cards in (deck, renamed[deck]))
    while game.to_move is not None:
        observations.append(game.view(game.to_move).observation(memory))
        action = rng.choice([each for each in plain.legal_actions if each != KNOCK or len(observations) > 16])
        plain.step(action)
        game.step(renamed[action])
    return torch.from_numpy(np.array(observations))


@pytest.mark.parametrize("players", [2, 5])
@pytest.mark.parametrize("recurrent", [False, True])
def test_renaming_the_suits_renames_the_moves_and_keeps_the_value(players, recurrent):
    rules = Rules(num_players=players, episode="hand", three_of_a_kind=30, straight_flush=True)
    network = scrambled(RecurrentSuitNetwork(0, 32, 1) if recurrent else SuitNetwork(32, 1))

    def judged(seed, renamed):
        observations = observed(rules, seed, renamed, memory=not recurrent)
        memory = ((torch.zeros(1, 1, 32),) * 2, torch.zeros(len(observations))) if recurrent else ()
        logits, values = network(observations, *memory)[:2]
        return logits.softmax(1)[:, renamed], values

    for seed, suits in enumerate(list(itertools.permutations(range(4)))[1::3]):
        torch.testing.assert_close(
            judged(seed, renaming(suits)), judged(seed, renaming(range(4))), atol=1e-4, rtol=1e-4
        )


def test_the_recurrent_network_forgets_where_an_episode_starts():
    network, observations = scrambled(RecurrentSuitNetwork(0, 32, 1)), some_observations(8, memory=False)
    state, starts = (torch.ones(1, 2, 32),) * 2, torch.tensor([1.0, 0, 0, 0, 0, 0, 1, 0])
    together = network(observations, state, starts)[1]
    for first, stop in ((0, 4), (6, 8)):
        alone = network(observations[first:stop], (torch.zeros(1, 1, 32),) * 2, torch.zeros(stop - first))[1]
        torch.testing.assert_close(together[first:stop], alone)


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("players", [2, 3, 6, 9])
def test_one_network_serves_every_table_and_offers_just_the_legal_moves(players, memory):
    observations = some_observations(num_players=players, memory=memory, stand_pat=True)
    logits, values = scrambled(SuitNetwork(16, 1))(observations)
    assert torch.equal(logits.softmax(1) > 0, observations[:, -NUM_ACTIONS:] > 0)
    assert values.isfinite().all()


def test_without_memory_the_network_sees_what_it_would_with_a_blank_one():
    network, bare = scrambled(SuitNetwork(16, 1)), observation_layout(3, memory=False)
    full = some_observations(num_players=3)
    remembering = network(full)
    for name, where in observation_layout(3).items():
        if name not in bare:
            full[:, where] = 0
    torch.testing.assert_close(network(some_observations(num_players=3, memory=False)), network(full))
    assert not torch.equal(remembering[1], network(full)[1])


@pytest.mark.parametrize("policy", [MaskedLstmPolicy, SuitLstmPolicy])
def test_a_recurrent_policy_starts_orthogonal(policy):
    made = RecurrentPPO(policy, "scat_env:ScatHand-v0", policy_kwargs={"width": 32}).policy
    layers = [layer for layer in made.modules() if isinstance(layer, torch.nn.Linear)]
    for layer in layers:
        weight = (
            layer.weight[:-1] if layer is getattr(made.lstm_actor, "logits_and_value", None) else layer.weight
        )
        lengths = torch.linalg.svdvals(weight.detach())
        assert lengths.median() > 0.999 * lengths.max() and (layer.bias is None or not layer.bias.any())


@pytest.mark.parametrize(
    ("algorithm", "policy"), [(PPO, MaskedMlpPolicy), (DQN, MaskedQPolicy), (RecurrentPPO, MaskedLstmPolicy)]
)
def test_a_policy_that_masks_itself_does_so_in_the_sorted_encoding(algorithm, policy):
    envs = ScatVecEnv(8, encoding="sorted", illegal="raise")
    model, seen = algorithm(policy, envs, **({"buffer_size": 8} if algorithm is DQN else {})), envs.reset()
    for _ in range(6):
        seen = envs.step(model.policy.predict(seen)[0])[0]
    assert evaluate(model, games=2).games == 2


def test_a_suit_network_refuses_the_sorted_encoding():
    with pytest.raises(ValueError, match='reads the encoding "cards"'):
        PPO(SuitPolicy, "scat_env:ScatHand-v1")
