"""The private names of Stable-Baselines3 that we use. A failure here means that one has changed."""

import inspect

import pytest
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy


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
    last = {"_last_obs", "_last_original_obs", "_last_episode_starts", "_last_lstm_states"}
    assert last <= vars(RecurrentPPO("MlpLstmPolicy", "CartPole-v1")).keys()
    assert "_init_setup_model" in inspect.signature(PPO).parameters
