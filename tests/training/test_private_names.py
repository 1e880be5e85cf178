"""The private names of Stable-Baselines3 and torch that we use. A failure here means that one has changed."""

import inspect

import pytest
import torch
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy

from scat_agents.networks import sb3_private, torch_private


@pytest.mark.parametrize(
    ("owner", "method", "first_parameters"),
    [
        (DQN, "_setup_learn", ["total_timesteps"]),
        (DQN, "_sample_action", ["learning_starts"]),
        (DQN, "_excluded_save_params", []),
        (DQN, "_get_torch_save_params", []),
        (BaseCallback, "_on_step", []),
        (BaseCallback, "_on_rollout_start", []),
        (BaseCallback, "_on_training_start", []),
        (BaseCallback, "_on_training_end", []),
        (ActorCriticPolicy, "_predict", ["observation"]),
        (ActorCriticPolicy, "_build", ["lr_schedule"]),
        (ActorCriticPolicy, "_get_constructor_parameters", []),
        (RecurrentActorCriticPolicy, "_build", ["lr_schedule"]),
        (DQNPolicy, "_update_features_extractor", ["net_kwargs"]),
    ],
)
def test_sb3_still_has_the_methods_that_we_override_or_call(owner, method, first_parameters):
    parameters = list(inspect.signature(getattr(owner, method)).parameters)[1:]
    assert parameters[: len(first_parameters)] == first_parameters


def test_sb3_still_has_the_attributes_that_we_set_or_leave_out():
    assert {"_n_calls", "_total_timesteps", "_last_obs"} <= vars(
        DQN("MlpPolicy", "CartPole-v1", buffer_size=1)
    ).keys()
    assert set(sb3_private.GAMES_IN_PROGRESS) <= vars(RecurrentPPO("MlpLstmPolicy", "CartPole-v1")).keys()
    assert sb3_private.DEFERRED_SETUP in inspect.signature(PPO).parameters


def test_an_lstm_forgets_at_each_start():
    lstm, inputs, state = torch.nn.LSTM(2, 3), torch.ones(3, 2), (torch.ones(1, 1, 3),) * 2
    outputs, _ = sb3_private.run_lstm(lstm, inputs, state, torch.tensor([1.0, 0.0, 1.0]))
    assert torch.equal(outputs[0], outputs[2]) and not torch.equal(outputs[0], outputs[1])


def test_torch_adds_lists_of_tensors_in_place():
    totals = (torch.ones(2), torch.zeros(1))
    torch_private.add_each(totals, (torch.ones(2), torch.ones(1)))
    assert [total.tolist() for total in totals] == [[2, 2], [1]]


def test_the_hooks_of_a_module_and_of_an_optimiser_are_found():
    layer = torch.nn.Linear(1, 1)
    optimizer = torch.optim.Adam(layer.parameters())
    assert not torch_private.hooks_of(layer) and not torch_private.update_is_hooked(optimizer)
    for kind in ("forward_pre", "forward", "full_backward_pre", "full_backward"):
        with getattr(layer, f"register_{kind}_hook")(print):
            assert torch_private.hooks_of(layer) == [print]
    for register in (
        optimizer.register_step_pre_hook,
        optimizer.register_step_post_hook,
        layer.bias.register_hook,
    ):
        with register(print):
            assert torch_private.update_is_hooked(optimizer)
