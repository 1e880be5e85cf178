"""For an SB3 class and a config: a policy that masks, and the arguments to make the model with."""

import sys
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import LinearSchedule

from scat_env.checks import unknown

from ...networks.policy import MaskedMlpPolicy, SuitPolicy
from ...networks.q_policy import MaskedQPolicy, MaskedQuantilePolicy, SuitQPolicy
from ...networks.recurrent_policy import MaskedLstmPolicy, SuitLstmPolicy
from ...networks.sb3_private import DEFERRED_SETUP
from ...registry import import_subclass
from ...utils.imports import PREFIX
from ..keywords import parameters_of
from ..settings import TABLE_PPO_ONLY, LearnerConfig

# The first class that an algorithm derives from gives its policy for each `network.kind`.
_POLICIES: dict[type, dict[str, Any]] = {
    MaskablePPO: {"suits": SuitPolicy, "mlp": "MlpPolicy"},
    RecurrentPPO: {"suits": SuitLstmPolicy, "mlp": MaskedLstmPolicy},
    DQN: {"suits": SuitQPolicy, "mlp": MaskedQPolicy},
    QRDQN: {"mlp": MaskedQuantilePolicy},
    OnPolicyAlgorithm: {"suits": SuitPolicy, "mlp": MaskedMlpPolicy},
}
_SET_BY_THE_RUN = ("policy", "env", "seed", "device", "tensorboard_log", DEFERRED_SETUP)


def arguments_for(
    algorithm: type[BaseAlgorithm], config: LearnerConfig, fused: bool = False
) -> dict[str, Any]:
    """Everything that the config says to the class's constructor. `fused` asks for the faster optimiser."""
    policy, policy_kwargs = policy_for(algorithm, config, fused)
    valid = {
        key: each.name for key, each in parameters_of(algorithm, 0).items() if key not in _SET_BY_THE_RUN
    }
    arguments: dict[str, Any] = {}
    if settings := config.hyperparameters:
        arguments = settings.model_dump(exclude={"num_envs", *TABLE_PPO_ONLY})
        arguments["learning_rate"] = LinearSchedule(*settings.learning_rate, end_fraction=1.0)
        if "ent_coef" in arguments:
            arguments["ent_coef"] = arguments["ent_coef"][0]
        if refused := [name for name in arguments if name not in valid.values()]:
            raise ValueError(
                f"{config.algorithm} takes no {refused[0]!r}, so it cannot use [{config.section}]; "
                "give its settings under [custom.arguments]"
            )
    for name, value in config.custom.arguments.items():
        if name in _SET_BY_THE_RUN:
            raise ValueError(f"custom.arguments.{name} cannot be given, as the run sets it")
        if name not in valid:
            raise ValueError(f"custom.arguments: {unknown(f'{algorithm.__name__} argument', name, valid)}")
        if name == "policy_kwargs" and isinstance(value, dict):
            policy_kwargs |= value
        else:
            arguments[valid[name]] = value
    return {"policy": policy, **({"policy_kwargs": policy_kwargs} if policy_kwargs else {}), **arguments}


def policy_for(
    algorithm: type[BaseAlgorithm], config: LearnerConfig, fused: bool
) -> tuple[Any, dict[str, Any]]:
    """The policy that the config asks for, and its keywords."""
    named, network = config.custom.policy, config.network
    if named and ":" in named:
        return _users_policy(named), {}
    family = next((base for base in _POLICIES if issubclass(algorithm, base)), None)
    if named or family is None:
        named = named or "MlpPolicy"
        if named not in algorithm.policy_aliases:
            raise ValueError(f"custom.policy: {unknown('policy', named, [*algorithm.policy_aliases])}")
        return named, {}
    if network.kind not in _POLICIES[family]:
        raise ValueError(f'{config.algorithm} has no "{network.kind}" network; set network.kind = "mlp"')
    shape: dict[str, Any] = {"width": network.width, "depth": network.depth}
    if network.kind == "mlp" and family is not RecurrentPPO:
        shape = {"net_arch": [network.width] * (network.depth + 1), "activation_fn": torch.nn.ReLU}
    if fused:
        shape["optimizer_kwargs"] = {"eps": 1e-5, "fused": True}
    return _POLICIES[family][network.kind], shape


def _users_policy(spec: str) -> Any:
    try:
        found = import_subclass(spec, BasePolicy)
    except ValueError as error:
        raise ValueError(f"custom.policy: {error}") from error
    if found.__module__.startswith(PREFIX):  # a saved model must outlive the file
        cloudpickle.register_pickle_by_value(sys.modules[found.__module__])
    return found
