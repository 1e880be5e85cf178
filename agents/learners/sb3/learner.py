"""Any SB3 class as a learner. It runs its own `learn`, and the run gets its turn in a callback."""

import contextlib
from dataclasses import asdict
from typing import Any

from sb3_contrib import RecurrentPPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecMonitor

from scat_env.observation import observation_size
from scat_env.sb3 import ScatVecEnv

from ..contract import Misconduct
from ..memory import require_room
from ..meter import Interruption
from ..settings import POOL, SELF, TABLE_PPO_ONLY, DQNConfig, LearnerConfig, PPOConfig, along
from ..task import Task
from .arguments import arguments_for
from .exploration import exploring_legally
from .model import ModelLearner
from .replay import packed_buffer, restore_buffer

_EPISODES_PER_LOG = 1_000  # off-policy algorithms log by episodes, and the others after each rollout
_LONGEST_ROLLOUT = 2_048  # decisions at each table, for a class that does not say
_BYTES_PER_LOOKAHEAD = 40  # what sampling an n-step return takes for each of its steps


def learner_of(algorithm: type[BaseAlgorithm]) -> type["SB3Learner"]:
    traits = {"algorithm": exploring_legally(algorithm), "recurrent": issubclass(algorithm, RecurrentPPO)}
    return type(f"{algorithm.__name__}Learner", (SB3Learner,), traits)


class SB3Learner(ModelLearner):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.make_model(VecMonitor(_CountedEnvs(task)))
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
        task, callback = self.task, _Pauses(self.task)
        logging = {"log_interval": _EPISODES_PER_LOG} if isinstance(self.model, OffPolicyAlgorithm) else {}
        with contextlib.suppress(Interruption):
            self.model.learn(task.budget - task.steps_taken, callback, reset_num_timesteps=False, **logging)
        self.model.logger.dump(task.steps_taken)
        if task.meter.overran:
            raise Misconduct(
                f"overran its budget of {task.budget:,} steps, and was stopped at {task.steps_taken:,}"
            )
        if task.steps_taken < task.budget and not callback.stopped:
            raise Misconduct(f"returned from learn after only {task.steps_taken:,} steps on its env")

    def save(self) -> Any:
        buffer = getattr(self.model, "replay_buffer", None)
        return None if buffer is None else packed_buffer(buffer)

    def restore(self, state: Any) -> None:
        if (buffer := getattr(self.model, "replay_buffer", None)) is not None:
            restore_buffer(buffer, state)


class _CountedEnvs(ScatVecEnv):
    def __init__(self, task: Task) -> None:
        count = task.config.num_envs
        seating = task.rivals.seating(task.rules, count)
        super().__init__(count, opponents=seating, illegal="raise", memory=task.memory, **asdict(task.rules))
        self._meter = task.meter

    def step_wait(self) -> Any:
        self._meter.admit(self.num_envs, self.num_envs)
        outcome = super().step_wait()
        self._meter.add(self.num_envs)
        return outcome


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


def _require_room(algorithm: type[BaseAlgorithm], config: LearnerConfig, arguments: dict[str, Any]) -> None:
    def factor(name: str, usual: int) -> dict[str, tuple[int, int]]:
        value = arguments.get(name)
        section = "custom.arguments" if name in config.custom.arguments else config.section
        return {f"{section}.{name}": (value if isinstance(value, int) else 1, usual)}

    # Each observation is held twice.
    bytes_each = 2 * 4 * observation_size(config.all_rules[0].num_players, config.network.memory)
    tables = {config.num_envs_key: (config.num_envs, PPOConfig().num_envs)}
    if issubclass(algorithm, OffPolicyAlgorithm):
        usual = DQNConfig()
        batch = factor("batch_size", usual.batch_size)
        for factors in (tables, factor("buffer_size", usual.buffer_size), batch):
            require_room(bytes_each, factors)
        require_room(_BYTES_PER_LOOKAHEAD, batch | factor("n_steps", usual.n_steps))
    else:
        require_room(bytes_each, tables | factor("n_steps", PPOConfig().n_steps))
