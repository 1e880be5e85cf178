"""The part of a config that a learner reads. docs/training.md explains each key."""

import json
from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_serializer,
    model_validator,
)

from scat_env import SMALL_GAMES, Rules
from scat_env.checks import one_of, unknown
from scat_env.observation import (
    NAMED_MEMORIES,
    RECALL,
    Layout,
    Memory,
    encoding_named,
    layout_for,
    memory_asked,
)
from scat_env.rules import rules_from

SELF, POOL = "self", "pool"
BUILT_IN = {  # each has a packaged config of its name
    "maskable_ppo": "scat_agents.learners.table_ppo:TablePPO",
    "ppo": "stable_baselines3:PPO",
    "a2c": "stable_baselines3:A2C",
    "dqn": "stable_baselines3:DQN",
    "recurrent_ppo": "sb3_contrib:RecurrentPPO",
    "selfplay_ppo": "scat_agents.learners.table_ppo.learner:SelfPlayPPO",
    "mmd": "scat_agents.learners.algorithms.mmd:MMD",
    "nashpg": "scat_agents.learners.algorithms.nashpg:NashPG",
    "emagnet": "scat_agents.learners.algorithms.emagnet:EMAgnet",
    "mappo": "scat_agents.learners.algorithms.mappo:MAPPO",
    "mmd_q": "scat_agents.learners.algorithms.mmd_q:MMDQ",
    "deep_dcfr": "scat_agents.learners.algorithms.deep_dcfr:DeepDCFR",
    "nfsp": "scat_agents.learners.algorithms.nfsp:NFSP",
    "psro": "scat_agents.learners.algorithms.psro:PSRO",
    "league": "scat_agents.learners.algorithms.league:League",
}
# The sections that each of these algorithms always has in its stored config, its hyperparameters first.
# Any other algorithm takes `[custom]`, and whichever section of hyperparameters is given.
SECTIONS = {
    "maskable_ppo": ("ppo", "pool"),
    "ppo": ("ppo",),
    "a2c": ("a2c",),
    "dqn": ("dqn",),
    "recurrent_ppo": ("ppo",),
}
TABLE_PPO_ONLY = ("advantage_share", "across_hands")  # keys of `[ppo]` that SB3's classes do not have
# Two seats can trade discards for 100 turns, over which undiscounted Q-values drift above any return.
DISCOUNT = 0.9
DISCOUNTED = ("nfsp", "psro")  # they take it as `custom.arguments.gamma`
_CUSTOM_ENVS = 8  # few, as the defaults of SB3's classes are made for one


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    return value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _start_and_end(value: Any) -> Any:
    values = as_list(value)
    if len(values) not in (1, 2):
        raise ValueError("must be one number, or [start, end]")
    return values[0], values[-1]


def _shares(value: Any) -> Any:
    if not isinstance(value, dict):
        value = dict.fromkeys(map(str, as_list(value)), 1)
    return {name.lower() if name.lower() in (SELF, POOL) else name: share for name, share in value.items()}


def _named_game(value: Any) -> Any:
    return asdict(SMALL_GAMES[one_of("game", value, tuple(SMALL_GAMES))]) if isinstance(value, str) else value


def _every_option(game: dict[str, Any]) -> dict[str, Any]:
    """A game's options with the defaults filled in. Unlike an env, training defaults to one hand."""
    options = {name: None if _lower_case(value) == "none" else value for name, value in game.items()}
    rules = rules_from({"episode": "hand", **options})
    return {name: value for name, value in asdict(rules).items() if value is not None}


def _algorithm(value: Any) -> Any:
    if isinstance(value, str) and ":" in value:
        return value.strip()
    if isinstance(value, str) and value.lower().endswith(".py"):
        raise ValueError(f"name the class too, or the function, as in {value}:train")
    return one_of("algorithm", value.strip() if isinstance(value, str) else value, tuple(BUILT_IN))


def _lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _memory(value: Any) -> Memory:
    if isinstance(value, str) and (name := value.lower().replace("_", "-")) in NAMED_MEMORIES:
        return name
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise ValueError(f'must be true, false, "recall" or "last-hand", not {value!r}') from None


Count = Annotated[int, Field(ge=1), BeforeValidator(_no_flag)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(_no_flag)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_no_flag)]
Positive = Annotated[Amount, Field(gt=0)]
Fraction = Annotated[Amount, Field(le=1)]
Ramp = Annotated[tuple[Amount, Amount], BeforeValidator(_start_and_end)]
FractionRamp = Annotated[tuple[Fraction, Fraction], BeforeValidator(_start_and_end)]
GameOptions = Annotated[dict[str, Any], BeforeValidator(_named_game), AfterValidator(_every_option)]
Shares = Annotated[dict[str, Positive], Field(min_length=1), BeforeValidator(_shares)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return given

    def fill_in(self, **defaults: Any) -> None:
        """For a validator: defaults that depend on other keys. A key that was given stays."""
        vars(self).update({key: value for key, value in defaults.items() if key not in self.model_fields_set})


class NetworkConfig(Section):
    kind: Annotated[Literal["suits", "mlp"], BeforeValidator(_lower_case)] = "suits"
    width: Annotated[Count, Field(ge=8, le=4096)] = 128
    depth: Annotated[Whole, Field(le=32)] = 1
    memory: Annotated[Memory, BeforeValidator(_memory)] = True
    encoding: Annotated[str, BeforeValidator(encoding_named)] = "cards"
    standardize: bool = False
    start_from: str | None = None

    @model_validator(mode="after")
    def _choose_a_kind_that_reads_it(self) -> "NetworkConfig":
        for key, unreadable in (("memory", RECALL.name), ("encoding", "sorted"), ("standardize", True)):
            if getattr(self, key) == unreadable:
                self.fill_in(kind="mlp")
                if self.kind == "suits":
                    setting = f"{key} = {json.dumps(unreadable)}"
                    raise ValueError(f'a "suits" network cannot take {setting}; set network.kind = "mlp"')
        return self

    @property
    def layout(self) -> Layout:
        return layout_for(self.memory, self.encoding)


class PPOConfig(Section):
    num_envs: Count = 512
    n_steps: Count = 32
    batch_size: Annotated[Count, Field(ge=2)] = 1024
    n_epochs: Count = 1
    learning_rate: Ramp = (0.002, 0.0)
    ent_coef: Ramp = (0.02, 0.002)
    gamma: Fraction = 1.0
    gae_lambda: Fraction = 0.8
    clip_range: Positive = 0.2
    vf_coef: Amount = 0.5
    max_grad_norm: Positive = 0.5
    advantage_share: Annotated[Fraction, Field(gt=0)] = 1.0
    across_hands: Fraction = 0.0


class A2CConfig(Section):
    num_envs: Count = 64
    n_steps: Count = 8
    learning_rate: Ramp = (0.002, 0.0)
    ent_coef: Ramp = (0.02, 0.002)
    gamma: Fraction = 1.0
    gae_lambda: Fraction = 0.8
    vf_coef: Amount = 0.5
    max_grad_norm: Positive = 0.5
    normalize_advantage: bool = True
    use_rms_prop: bool = True


class DQNConfig(Section):
    num_envs: Count = 256
    buffer_size: Count = 20_000
    learning_starts: Whole = 2_000
    batch_size: Count = 384
    train_freq: Count = 1
    gradient_steps: Count = 1
    n_steps: Count = 2
    learning_rate: Ramp = (0.004, 0.0)
    gamma: Fraction = DISCOUNT
    target_update_interval: Count = 1_000
    tau: Annotated[Fraction, Field(gt=0)] = 1.0
    exploration_initial_eps: Fraction = 0.2
    exploration_final_eps: Fraction = 0.02
    exploration_fraction: Annotated[Fraction, Field(gt=0)] = 0.3
    max_grad_norm: Positive = 10.0


HYPERPARAMETERS: dict[str, type[Section]] = {"ppo": PPOConfig, "a2c": A2CConfig, "dqn": DQNConfig}


class CustomConfig(Section):
    num_envs: Count | None = None
    policy: str | None = None
    arguments: dict[str, Any] = {}


class PoolConfig(Section):
    size: Count = 8
    snapshot_every: Count = 500_000


class LearnerConfig(Section):
    algorithm: Annotated[str, BeforeValidator(_algorithm)] = "maskable_ppo"
    seed: Whole = 0
    steps: Count = 8_000_000
    threads: Count | None = None
    device: Annotated[str, BeforeValidator(_lower_case)] = "cpu"
    opponents: Shares = {"expert": 1.0}
    game: GameOptions = {}
    extra_games: list[GameOptions] = []
    network: NetworkConfig = NetworkConfig()
    ppo: PPOConfig = PPOConfig()
    a2c: A2CConfig = A2CConfig()
    dqn: DQNConfig = DQNConfig()
    custom: CustomConfig = CustomConfig()
    pool: PoolConfig = PoolConfig()

    @model_validator(mode="after")
    def _check_together(self) -> "LearnerConfig":
        if self.network.kind == "mlp" and len({rules.num_players for rules in self.all_rules}) > 1:
            raise ValueError('games with different num_players need network.kind = "suits"')
        if self.section and self.num_envs < len(self.opponents):
            raise ValueError(f"{self.num_envs_key} must be at least the number of opponents")
        return self

    @model_validator(mode="after")
    def _follow_the_game_and_the_algorithm(self) -> "LearnerConfig":
        vars(self)["network"] = network = self.network.model_copy()  # it may be shared
        network.fill_in(memory=memory_asked(None, self.all_rules[0]))
        if self.algorithm in DISCOUNTED:  # written out, as a stored config without it had no discount
            arguments = {"gamma": DISCOUNT} | self.custom.arguments
            vars(self)["custom"] = self.custom.model_copy(update={"arguments": arguments})
        return self

    @model_validator(mode="after")
    def _check_algorithm(self) -> "LearnerConfig":
        for section in sorted(self._unused_sections & self.model_fields_set):
            used = f"; its settings are under [{self.section}]" if self.section else ""
            raise ValueError(f'algorithm = "{self.algorithm}" does not use [{section}]{used}')
        return self

    @model_serializer(mode="wrap")
    def _leave_out_what_is_unused(self, serialize: Any) -> dict[str, Any]:
        left_out = self._unused_sections | ({"device"} if self.device == "cpu" else set())
        if POOL not in self.opponents and "pool" not in SECTIONS.get(self.algorithm, ()):
            left_out.add("pool")
        return {key: value for key, value in serialize(self).items() if key not in left_out}

    @property
    def section(self) -> str | None:
        """Where the hyperparameters are. A user's class takes the section that is given, if one is."""
        given = (name for name in HYPERPARAMETERS if name in self.model_fields_set)
        return SECTIONS[self.algorithm][0] if self.algorithm in SECTIONS else next(given, None)

    @property
    def _unused_sections(self) -> set[str]:
        unused = {name for name in HYPERPARAMETERS if name != self.section}
        return unused | ({"custom"} if self.algorithm in SECTIONS else set())

    @property
    def hyperparameters(self) -> PPOConfig | A2CConfig | DQNConfig | None:
        return getattr(self, self.section) if self.section else None

    @property
    def num_envs(self) -> int:
        usual = self.hyperparameters.num_envs if self.hyperparameters else _CUSTOM_ENVS
        return self.custom.num_envs or usual

    @property
    def num_envs_key(self) -> str:
        return f"{'custom' if self.custom.num_envs or not self.section else self.section}.num_envs"

    @property
    def all_rules(self) -> list[Rules]:
        """The main game, which is the one evaluated, and then the extra ones."""
        return [Rules(**_every_option(game)) for game in (self.game, *self.extra_games)]


def along(ramp: tuple[float, float], steps: int, budget: int) -> float:
    """The value of a `[start, end]` setting after so many steps."""
    start, end = ramp
    return start + (end - start) * steps / budget
