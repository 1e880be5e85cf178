"""The MLP's passes that skip zeros give what torch gives, and stand in only for stock policies."""

import copy

import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from scat_agents import Mixture, load
from scat_agents.networks.agent import NetworkAgent
from scat_agents.networks.compiled.sparse import transposed
from scat_agents.networks.exports import weights_of
from scat_agents.networks.mlps import SparseLinear, quick_logits, relu_mlps, use_sparse_layers
from scat_agents.networks.policy import MaskedMlpPolicy, logits_and_values
from scat_agents.networks.weights import write_weights
from scat_env import AllSeatsEnv


@pytest.fixture(scope="module")
def env():
    env, rng = AllSeatsEnv(301, episode="hand"), np.random.default_rng(0)
    env.turns = env.reset(seed=0)
    for _ in range(9):
        env.turns = env.step((env.turns.masks * rng.random(env.turns.masks.shape)).argmax(axis=1))
    return env


def policy_of(env, kind=MaskedMlpPolicy, **settings):
    torch.manual_seed(0)
    settings = {"net_arch": [72, 16], "activation_fn": nn.ReLU} | settings
    return kind(env.single_observation_space, env.single_action_space, lambda _: 0.0, **settings)


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (435, 128), (13, 57), (128, 7)])
def test_a_matrix_of_any_shape_is_transposed(shape):
    matrix = np.random.default_rng(0).random(shape, np.float32)
    assert (transposed(matrix) == matrix.T).all()


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(48, 5, 8), (129, 435, 128), (300, 64, 104)])
def test_a_sparse_layer_has_the_outputs_and_gradients_of_torchs(rows, inputs, outputs):
    torch.manual_seed(0)
    layer, weights = nn.Linear(inputs, outputs), torch.randn(rows, outputs)
    given = torch.randn(rows, inputs).relu() + (torch.rand(inputs) < 0.3)
    found = []
    for layer.__class__ in (nn.Linear, SparseLinear):
        for wanted in (False, True):
            answer = layer(given.requires_grad_(wanted))
            sources = [*layer.parameters(), given][: 2 + wanted]
            found.append([answer, *torch.autograd.grad((answer * weights).sum(), sources)])
    torch.testing.assert_close(found[2:], found[:2], rtol=1e-4, atol=1e-4)


def test_quick_logits_are_torchs(env):
    seen, actor, q = env.turns.observations, policy_of(env), policy_of(env, DQNPolicy)
    with torch.no_grad():
        expected = logits_and_values(actor, torch.from_numpy(seen))[0], q.q_net(torch.from_numpy(seen))
    for policy, logits in zip((actor, q), expected, strict=True):
        np.testing.assert_allclose(quick_logits(policy, seen), logits, atol=1e-6)


def test_only_a_stock_relu_mlp_is_compiled(env):
    hooked, doubled, replaced = policy_of(env), policy_of(env).double(), policy_of(env)
    hooked.action_net.register_forward_hook(lambda layer, inputs, outputs: -outputs)
    replaced.mlp_extractor.forward_actor = lambda features: features[:, :16]
    subclass = type("Own", (MaskedMlpPolicy,), {})
    others = policy_of(env, activation_fn=nn.Tanh), policy_of(env, net_arch=[12]), policy_of(env, subclass)
    assert relu_mlps(policy_of(env))
    assert [relu_mlps(each) for each in (hooked, doubled, replaced, *others)] == [None] * 6


def test_the_masked_policy_samples_and_judges_as_sb3_does(env):
    ours, seen = policy_of(env, ortho_init=False), torch.from_numpy(env.turns.observations)
    ours.action_net.weight.data *= 30
    stock, masks = policy_of(env, MaskableActorCriticPolicy), env.turns.masks.astype(bool)
    stock.load_state_dict(copy.deepcopy(ours.state_dict()))
    use_sparse_layers(ours)
    actions, values, log_probs = ours(seen)
    expected = stock.evaluate_actions(seen, actions, masks)
    torch.testing.assert_close(ours.evaluate_actions(seen, actions), expected, rtol=1e-4, atol=1e-5)
    torch.testing.assert_close((values, log_probs), expected[:2], rtol=1e-4, atol=1e-5)
    assert masks[np.arange(len(masks)), actions].all()
    chances = stock.get_distribution(seen[:1], masks[:1]).distribution.probs[0].detach()
    shares = ours(seen[:1].expand(4000, -1))[0].bincount(minlength=len(chances)) / 4000
    assert chances.max() < 0.95
    torch.testing.assert_close(shares, chances, rtol=0, atol=0.03)


def test_a_mixture_is_exported_whole(env, tmp_path):
    networks = [NetworkAgent(policy_of(env, kind)) for kind in (MaskedMlpPolicy, DQNPolicy)]
    mixture = Mixture([networks[0], "random", networks[1], "champion"], [1, 2, 3, 4])
    write_weights(weights_of(mixture), tmp_path / "mixture.safetensors")
    again = load(tmp_path / "mixture.safetensors")
    assert again.weights == pytest.approx([0.1, 0.2, 0.3, 0.4])
    for ours, theirs in zip(mixture.members, again.members, strict=True):
        assert (
            ours.action_probabilities_batch(env.views()) == theirs.action_probabilities_batch(env.views())
        ).all()
    with pytest.raises(ValueError, match="no network"):
        weights_of(Mixture(["greedy"]))
