"""RLlib's PPO on the PettingZoo env, with one policy in every seat."""

import contextlib
import copy
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

# Ray reads these on import. Despite its name, the second keeps it on the loopback address on Linux too.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

import ray
from pytorch_self_play import PLAYERS, Network, train_and_measure
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import Tensor

from scat_env import scat_v1

TABLES, STEPS_PER_UPDATE = 16, 1_024


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """RLlib knows nothing of masks: it samples from the logits, which the network has masked."""

    def setup(self) -> None:
        self.network = copy.deepcopy(self.model_config["network"])

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        logits, _ = self.network(batch[Columns.OBS]["observation"])
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        _, values = self.network(batch[Columns.OBS]["observation"])
        return values


@contextlib.contextmanager
def local_ray() -> Iterator[None]:
    """Ray asks the clouds' metadata servers where it runs, even with usage statistics off, unless it finds
    a cluster file in the home folder. So it gets a home folder of its own."""
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home, USERPROFILE=home):
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        with ray.init("local", num_cpus=0, include_dashboard=False, object_store_memory=100_000_000):
            yield


def train(network: Network, steps: int, seed: int) -> None:
    register_env("scat", lambda options: PettingZooEnv(scat_v1.raw_env(**options)))
    config = (
        PPOConfig()
        .environment("scat", env_config={"num_players": PLAYERS, "episode": "hand"})
        .environment(disable_env_checking=True)  # its check plays unmasked actions, which raw_env refuses
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda agent, episode, **kwargs: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config={"network": network}))
        # Not "complete_episodes": that seeds the tables anew for each sample, so a few deals repeat.
        .env_runners(num_env_runners=0, num_envs_per_env_runner=TABLES, batch_mode="truncate_episodes")
        .training(train_batch_size_per_learner=STEPS_PER_UPDATE, minibatch_size=256, num_epochs=4)
        .training(lr=[[0, 0.005], [steps + 1, 0.001]])  # falling, so that the last updates do not shake it
        .training(gamma=1.0, lambda_=0.8, clip_param=0.2, entropy_coeff=0.02, vf_loss_coeff=0.5)
        .training(use_kl_loss=False)
        .debugging(seed=seed * TABLES)
    )
    with local_ray():
        ppo = config.build_algo()
        for _ in range(0, steps, STEPS_PER_UPDATE):
            ppo.train()
        network.load_state_dict(ppo.get_module("shared").network.state_dict())
        ppo.stop()


if __name__ == "__main__":
    train_and_measure(train, steps=30_000)
