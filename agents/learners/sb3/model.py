"""What all learners that keep an SB3 model have in common: making it, playing it and saving it."""

import copy
import io
from pathlib import Path
from typing import Any, ClassVar

import safetensors.torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from scat_env.observation import layout_for

from ...networks.agent import NetworkAgent, agent_for
from ...networks.details import model_details
from ...networks.live import frozen
from ...networks.sb3_private import GAMES_IN_PROGRESS
from ...registry import load
from ...utils.seeds import first_stream
from ..contract import Diverged, Learner
from ..settings import BUILT_IN, POOL, SELF, LearnerConfig
from .arguments import arguments_for

_DIVERGED = 1e9  # weights this large overflow a layer or two on, though they are finite themselves
_FUSED_DEVICES = ("cpu", "cuda", "mps", "xpu")


class ModelLearner(Learner):
    """The model file is SB3's own, with the weights and the optimiser's state."""

    algorithm: ClassVar[type[BaseAlgorithm]]
    model: Any
    unsaved: ClassVar[tuple[str, ...]] = GAMES_IN_PROGRESS

    def model_config(self) -> LearnerConfig:
        """What the model's arguments are read from."""
        return self.task.config

    def stock_optimizer(self) -> bool:
        """A user's SB3 class may bring an optimiser that takes other arguments."""
        return self.task.config.algorithm in BUILT_IN

    def make_model(self, env: VecEnv, **changes: Any) -> None:
        task, config = self.task, self.model_config()
        fused = self.stock_optimizer() and task.device.type in _FUSED_DEVICES
        arguments = arguments_for(self.algorithm, config, fused) | changes
        seed = first_stream("training", config.seed) % 2**32
        try:
            self.model = self.algorithm(
                arguments.pop("policy"), env, seed=seed, device=task.device, **arguments
            )
        except Exception as error:
            raise ValueError(
                f"{config.algorithm} could not be made: {type(error).__name__}: {error}"
            ) from error
        self.model.scat = model_details(task.rules, layout_for(task.memory))  # saved with it
        self.model.num_timesteps = task.steps_taken
        # Copied now, as after an update a policy holds tensors that cannot be.
        self._blank = copy.deepcopy(self.model.policy) if POOL in config.opponents else None

    def agent(self) -> Any:
        self.model.policy.set_training_mode(False)
        return agent_for(self.model.policy, self.task.config.algorithm, self.task.rules)

    def rival(self) -> Any:
        return self._sampling(self.model.policy, SELF)

    def snapshot(self) -> bytes:
        weights = self.model.policy.state_dict().items()
        return safetensors.torch.save({name: tensor.cpu().contiguous().clone() for name, tensor in weights})

    def from_snapshot(self, snapshot: bytes) -> Any:
        policy: Any = copy.deepcopy(self._blank)
        policy.load_state_dict(safetensors.torch.load(snapshot))
        agent = self._sampling(policy, POOL)
        agent.policy = frozen(policy)  # so that a suit network is compiled once, and not for each move
        return agent

    def _sampling(self, policy: Any, name: str) -> NetworkAgent:
        """Q-values are no logits, so a network without a critic plays its best move."""
        policy.set_training_mode(False)
        return NetworkAgent(policy, name, temperature=float(hasattr(policy, "value_net")))

    def start_from(self, spec: str) -> None:
        policy = getattr(load(spec), "policy", None)
        if not hasattr(policy, "state_dict"):
            raise ValueError(f"network.start_from must name a network, and {spec} is not one")
        # One that read no habits can go on to learn them.
        habits = {name: each for name, each in self.model.policy.state_dict().items() if ".habits." in name}
        try:
            self.model.policy.load_state_dict(habits | policy.state_dict())  # type: ignore[union-attr]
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
            raise Diverged("the weights have blown up")
