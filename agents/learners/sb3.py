"""Any SB3 class as a learner. It runs its own `learn`, and the run gets its turn in a callback."""

import contextlib
from typing import Any

import numpy as np
from sb3_contrib import QRDQN, RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.buffers import NStepReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecMonitor

from scat_env.arrays import Array
from scat_env.sb3 import ScatVecEnv

from .checks import require_room
from .contract import Misconduct
from .envs import Counted
from .meter import Interruption
from .model import ModelLearner, adam_on, arguments_for
from .settings import BUILT_IN, POOL, SELF, TABLE_PPO_ONLY, DQNConfig, LearnerConfig, PPOConfig, along
from .task import Task

_EPISODES_PER_LOG = 1_000  # off-policy algorithms log by episodes, and the others after each rollout
_LONGEST_ROLLOUT = 2_048  # decisions at each table, for a class that does not say
_BYTES_PER_LOOKAHEAD = 40  # what sampling an n-step return takes for each of its steps


def learner_of(algorithm: type[BaseAlgorithm]) -> type["SB3Learner"]:
    for plain, masked in ((DQN, _MaskedDQN), (QRDQN, _MaskedQRDQN)):
        if issubclass(algorithm, plain):  # a user's methods come first, then the masked ones, and SB3's last
            algorithm = type(algorithm.__name__, (masked,) if algorithm is plain else (algorithm, masked), {})
    traits = {"algorithm": algorithm, "recurrent": issubclass(algorithm, RecurrentPPO)}
    return type(f"{algorithm.__name__}Learner", (SB3Learner,), traits)


class SB3Learner(ModelLearner):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        # A user's class keeps SB3's own optimiser, as it may bring one that takes other arguments.
        adam = adam_on(task.device) if task.config.algorithm in BUILT_IN else None
        self.make_model(VecMonitor(_CountedEnvs(task)), arguments_for(self.algorithm, task.config, adam))
        self.model.set_random_seed(task.stream % 2**32)
        self.model.env.seed(task.stream)
        self.model.set_logger(Logger(None, [_ToTask(task)]))
        # The callback ends learning at the budget. This is for a class that never calls it.
        rollout = max(getattr(self.model, "n_steps", 1), _LONGEST_ROLLOUT)
        task.meter.limit = 2 * task.budget + rollout * task.config.num_envs

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        for key in TABLE_PPO_ONLY:
            if getattr(config.ppo, key) != getattr(PPOConfig(), key):
                raise ValueError(f'ppo.{key} needs the table PPO, and "{config.algorithm}" is not that')
        if cls.recurrent and not config.opponents.keys().isdisjoint((SELF, POOL)):
            raise ValueError(f"self-play needs an agent without state, and {config.algorithm} is recurrent")
        _require_room(cls.algorithm, config, arguments_for(cls.algorithm, config))
        return {}

    def advance(self) -> None:
        task, name, callback = self.task, self.task.config.algorithm, _Pauses(self.task)
        logging = {"log_interval": _EPISODES_PER_LOG} if isinstance(self.model, OffPolicyAlgorithm) else {}
        with contextlib.suppress(Interruption):
            self.model.learn(task.budget - task.steps_taken, callback, reset_num_timesteps=False, **logging)
        self.model.logger.dump(task.steps_taken)
        if task.meter.overran:
            raise Misconduct(
                f"{name} overran its budget of {task.budget:,} steps, and was stopped at {task.steps_taken:,}"
            )
        if task.steps_taken < task.budget and not callback.stopped:
            raise Misconduct(f"{name} returned from learn after only {task.steps_taken:,} steps on its env")

    def save(self) -> Any:
        """The replay buffer, if there is one. Observations are mostly zeros, which are left out."""
        if (buffer := getattr(self.model, "replay_buffer", None)) is None:
            return None
        arrays, others = {}, {}
        for name, value in vars(buffer).items():
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                nonzero = value.reshape(-1) != 0
                arrays[name] = value.shape, np.packbits(nonzero), value.reshape(-1).compress(nonzero)
            else:
                others[name] = value
        return arrays, others

    def restore(self, state: Any) -> None:
        if (buffer := getattr(self.model, "replay_buffer", None)) is None:
            return
        arrays, others = state
        vars(buffer).update(others, device=buffer.device)  # the run may have moved
        for name, (shape, nonzero, values) in arrays.items():
            array = np.zeros(shape, values.dtype)
            array.reshape(-1)[np.unpackbits(nonzero, count=array.size).view(bool)] = values
            setattr(buffer, name, array)
        if hasattr(buffer, "timeouts") and buffer.size():
            # A resumed run deals anew, so a return over several steps must not run on into the new games.
            last = buffer.pos - 1
            buffer.timeouts[last] = 1 - buffer.dones[last]


class _CountedEnvs(Counted, ScatVecEnv):
    def __init__(self, task: Task) -> None:
        count = task.config.num_envs
        seating = task.rivals.seating(task.rules, count)
        seen: Any = {"memory": task.memory, "encoding": task.encoding}
        super().__init__(task.meter, count, opponents=seating, illegal="raise", rules=task.rules, **seen)
        self._algorithm = task.config.algorithm

    def step_async(self, actions: Array) -> None:
        try:
            super().step_async(actions)
        except ValueError as error:
            raise Misconduct(
                f"{self._algorithm} made a bad move ({error}); "
                "its policy must obey the mask that ends each observation"
            ) from error

    def step_wait(self) -> Any:
        with self._meter.counting(self.num_envs, self.num_envs):
            return super().step_wait()


class _Pauses(BaseCallback):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task, self.stopped, self._paused_at = task, False, task.steps_taken

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        task = self.task
        if task.steps_taken > self._paused_at and not task.pause():
            self.stopped = True
            raise Interruption  # SB3's own way would first take a step and throw it away
        self._paused_at = task.steps_taken
        if ramp := getattr(task.config.hyperparameters, "ent_coef", None):
            vars(self.model)["ent_coef"] = along(ramp, task.steps_taken, task.budget)


class _ToTask(KVWriter):
    def __init__(self, task: Task) -> None:
        self._task = task

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        shown = (name for name in key_values if "tensorboard" not in (key_excluded[name] or ()))
        self._task.log({name: key_values[name] for name in shown})

    def close(self) -> None:
        pass


class _LegalExploration(OffPolicyAlgorithm):
    """Q-learning that tries only legal moves; the policy masks the greedy ones and the targets.

    Saved models load with the plain class that this is mixed into.
    """

    exploration_schedule: Any

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Array, Any]:
        """Each table explores by its own chance; in SB3, all of them do or none."""
        actions, state = self.policy.predict(observation, state, episode_start, deterministic)
        if not deterministic:
            exploring = self.action_space.np_random.random(actions.shape) < self.exploration_rate
            actions = np.where(exploring, self._any_legal(observation), actions)
        return actions, state

    def _sample_action(self, learning_starts: int, *args: Any, **kwargs: Any) -> tuple[Array, Array]:
        if self.num_timesteps >= learning_starts:
            return super()._sample_action(learning_starts, *args, **kwargs)
        actions = self._any_legal(self._last_obs)
        return actions, actions

    def _any_legal(self, observations: Any) -> Array:
        space: Any = self.action_space
        masks = observations[..., -space.n :]
        return (masks + space.np_random.random(masks.shape)).argmax(axis=-1)

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        """So that the schedules go on after a resume."""
        prepared = super()._setup_learn(*args, **kwargs)
        self._n_calls = self.num_timesteps // self.n_envs
        self.exploration_rate = self.exploration_schedule(1 - self.num_timesteps / self._total_timesteps)
        return prepared

    def _excluded_save_params(self) -> list[str]:
        # Plain DQN would go on exploring in `predict`, without the mask.
        excluded = [*super()._excluded_save_params(), "exploration_rate"]
        # SB3 chooses this buffer itself, and then takes it for the user's on loading, and warns.
        if self.replay_buffer_class is NStepReplayBuffer and self.n_steps > 1:
            excluded.append("replay_buffer_class")
        return excluded


class _MaskedDQN(_LegalExploration, DQN):
    pass


class _MaskedQRDQN(_LegalExploration, QRDQN):
    pass


def _require_room(algorithm: type[BaseAlgorithm], config: LearnerConfig, arguments: dict[str, Any]) -> None:
    def factor(name: str, usual: int) -> dict[str, tuple[int, int]]:
        value = arguments.get(name)
        section = "custom.arguments" if name in config.custom.arguments else config.section
        return {f"{section}.{name}": (value if isinstance(value, int) else 1, usual)}

    # Each observation is held twice.
    bytes_each = 2 * 4 * config.network.layout.size(config.all_rules[0].num_players)
    tables = {config.num_envs_key: (config.num_envs, PPOConfig().num_envs)}
    if issubclass(algorithm, OffPolicyAlgorithm):
        usual = DQNConfig()
        batch = factor("batch_size", usual.batch_size)
        for factors in (tables, factor("buffer_size", usual.buffer_size), batch):
            require_room(bytes_each, factors)
        require_room(_BYTES_PER_LOOKAHEAD, batch | factor("n_steps", usual.n_steps))
    else:
        require_room(bytes_each, tables | factor("n_steps", PPOConfig().n_steps))
