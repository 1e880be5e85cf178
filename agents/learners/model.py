"""What all learners that keep an SB3 model have in common: making it, playing it and saving it."""

import io
from pathlib import Path
from typing import Any, ClassVar, cast

import safetensors.torch
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from scat_env.checks import unknown
from scat_env.contracts import BatchedAgent
from scat_env.sb3 import ScatVecEnv

from ..networks.agent import agent_for, frozen
from ..networks.files import model_details
from ..networks.policy import MaskedMlpPolicy, SuitPolicy
from ..networks.q_policy import MaskedQPolicy, MaskedQuantilePolicy, SuitQPolicy
from ..networks.recurrent_policy import MaskedLstmPolicy, SuitLstmPolicy
from ..networks.serialization import copied
from ..networks.standardizer import Standardizer, fit_standardizers
from ..registry import import_subclass, load
from ..utils.seeds import first_stream
from .checks import parameters_of
from .contract import AnyAgent, Diverged, Learner
from .settings import POOL, SELF, TABLE_PPO_ONLY, LearnerConfig, NetworkConfig

# The first class that an algorithm derives from gives its policy for each `network.kind`.
_POLICIES: dict[type, dict[str, Any]] = {
    MaskablePPO: {"suits": SuitPolicy, "mlp": "MlpPolicy"},
    RecurrentPPO: {"suits": SuitLstmPolicy, "mlp": MaskedLstmPolicy},
    DQN: {"suits": SuitQPolicy, "mlp": MaskedQPolicy},
    QRDQN: {"mlp": MaskedQuantilePolicy},
    OnPolicyAlgorithm: {"suits": SuitPolicy, "mlp": MaskedMlpPolicy},
}
_SET_BY_THE_RUN = ("policy", "env", "seed", "device", "tensorboard_log", "_init_setup_model")
_DIVERGED = 1e9  # weights this large overflow a layer or two on, though they are finite themselves

Keywords = dict[str, Any]


def adam_on(device: torch.device) -> Keywords:
    """Adam's keywords for the built-in algorithms. The device decides only which kernel takes the step."""
    return {"eps": 1e-5, "fused": device.type in ("cpu", "cuda", "mps", "xpu")}


def hidden_layers(network: NetworkConfig, inputs: int) -> torch.nn.Sequential:
    """Those of an MLP of the config's shape, for a network that only training uses."""
    return torch.nn.Sequential(*create_mlp(inputs, -1, [network.width] * (network.depth + 1)))


def move_toward(average: torch.nn.Module, latest: torch.nn.Module, share: float) -> None:
    """One step of an exponential moving average of weights."""
    with torch.no_grad():
        for averaged, own in zip(average.parameters(), latest.parameters(), strict=True):
            averaged.lerp_(own, min(share, 1.0))


def policy_for(
    algorithm: type[BaseAlgorithm], config: LearnerConfig, adam: Keywords | None = None
) -> tuple[Any, Keywords]:
    """The policy that the config asks for, which masks itself, and its keywords."""
    named, network = config.custom.policy, config.network
    if named and ":" in named:
        try:
            return import_subclass(named, BasePolicy), {}
        except ValueError as error:
            raise ValueError(f"custom.policy: {error}") from error
    family = next((base for base in _POLICIES if issubclass(algorithm, base)), None)
    if named or family is None:
        named = named or "MlpPolicy"
        if named not in algorithm.policy_aliases:
            raise ValueError(f"custom.policy: {unknown('policy', named, [*algorithm.policy_aliases])}")
        return named, {}
    if network.kind not in _POLICIES[family]:
        raise ValueError(f'{config.algorithm} has no "{network.kind}" network; set network.kind = "mlp"')
    shape: Keywords = {"width": network.width, "depth": network.depth}
    if network.kind == "mlp" and family is not RecurrentPPO:
        shape = {"net_arch": [network.width] * (network.depth + 1), "activation_fn": torch.nn.ReLU}
    if network.standardize:
        if family is RecurrentPPO:
            raise ValueError(f"{config.algorithm} is recurrent, and cannot take network.standardize")
        shape["features_extractor_class"] = Standardizer
    return _POLICIES[family][network.kind], shape | ({"optimizer_kwargs": adam} if adam else {})


def arguments_for(
    algorithm: type[BaseAlgorithm], config: LearnerConfig, adam: Keywords | None = None
) -> Keywords:
    """Everything that the config says to an SB3 class's constructor."""
    policy, policy_kwargs = policy_for(algorithm, config, adam)
    valid = {
        key: each.name for key, each in parameters_of(algorithm, 0).items() if key not in _SET_BY_THE_RUN
    }
    arguments: Keywords = {}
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


class ModelLearner(Learner):
    """The model file is SB3's own, with the weights and the optimiser's state."""

    algorithm: ClassVar[type[BaseAlgorithm]]
    temperature: ClassVar[float] = 0.0  # 1 where the result is a mixed strategy, and not the likeliest move
    # What a model knows of the games in progress is large, and may lie on a device that a reader lacks.
    unsaved: ClassVar[tuple[str, ...]] = (
        "_last_obs",
        "_last_original_obs",
        "_last_episode_starts",
        "_last_lstm_states",
    )
    model: Any

    def make_model(self, env: VecEnv, arguments: Keywords) -> None:
        task = self.task
        seed = first_stream("training", task.config.seed) % 2**32
        try:
            self.model = self.algorithm(
                arguments.pop("policy"), env, seed=seed, device=task.device, **arguments
            )
        except Exception as error:
            raise ValueError(
                f"{task.config.algorithm} could not be made: {type(error).__name__}: {error}"
            ) from error
        self.model.policy.float()  # whatever torch's default dtype is
        fit_standardizers(self.model.policy, task.rules, task.config.network.layout)
        self.model.scat = model_details(task.rules, task.config.network.layout)  # saved with it
        if self.temperature:
            self.model.scat["temperature"] = self.temperature
        self.model.num_timesteps = task.steps_taken

    def hold_network(self, tables: int, **changes: Any) -> None:
        """For a learner with its own loop: a model that only holds the network and its optimiser."""
        task, config = self.task, self.task.config
        custom = config.custom.model_copy(update={"arguments": {}})  # those are the learner's
        config = config.model_copy(update={"ppo": config.ppo, "custom": custom})
        arguments = arguments_for(self.algorithm, config, adam_on(task.device))
        spaces = ScatVecEnv(tables, rules=task.rules, memory=task.memory, encoding=task.encoding)
        self.make_model(spaces, arguments | changes)

    def agent(self) -> AnyAgent:
        agent = agent_for(frozen(self.model.policy), self.task.config.algorithm, self.task.rules, masked=True)
        agent.temperature = self.temperature
        return agent

    def rival(self) -> BatchedAgent:
        return self._sampling(self.model.policy, SELF)

    def snapshot(self) -> bytes:
        weights = self.model.policy.state_dict().items()
        return safetensors.torch.save({name: tensor.cpu().contiguous().clone() for name, tensor in weights})

    def from_snapshot(self, snapshot: bytes) -> BatchedAgent:
        policy = copied(self.model.policy)
        policy.load_state_dict(safetensors.torch.load(snapshot))
        return self._sampling(policy, POOL)

    def _sampling(self, policy: Any, name: str) -> BatchedAgent:
        """Q-values are no logits, so a network without a critic plays its best move."""
        agent = agent_for(frozen(policy), name, masked=True)
        agent.temperature = float(hasattr(policy, "value_net"))
        return cast(BatchedAgent, agent)

    def start_from(self, spec: str) -> None:
        policy = getattr(load(spec), "policy", None)
        if not isinstance(policy, torch.nn.Module):
            raise ValueError(f"network.start_from must name a network, and {spec} is not one")
        # One that read no habits can go on to learn them, and one that read unscaled inputs goes on so.
        neutral = {
            name: torch.full_like(each, name.endswith(".scale"))
            for name, each in self.model.policy.state_dict().items()
            if ".habits." in name or name.endswith(("features_extractor.mean", "features_extractor.scale"))
        }
        try:
            self.model.policy.load_state_dict(neutral | policy.state_dict())
        except RuntimeError:
            raise ValueError(
                f"network.start_from: {spec} has another shape; match its algorithm and its [network]"
            ) from None

    def model_file(self) -> bytes:
        content, claimed = io.BytesIO(), self.model.num_timesteps
        self.model.num_timesteps = self.task.steps_taken
        self.model.save(content, exclude=self.unsaved)
        self.model.num_timesteps = claimed
        return content.getvalue()

    def restore_model(self, file: Path) -> bool:
        self.model.set_parameters(str(file), device=self.model.device)
        return True

    def save(self) -> Any:
        """Nothing but what the model file has."""

    def restore(self, state: Any) -> None:
        pass

    def require_sound(self) -> None:
        if not all((weights.abs() < _DIVERGED).all() for weights in self.model.policy.parameters()):
            raise Diverged.because("the weights have blown up")
