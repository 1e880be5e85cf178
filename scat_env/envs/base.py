"""What the envs share: options that are fixed, and the tables beneath all but PettingZoo's."""

import functools
from typing import Any, ClassVar

import numpy as np
from gymnasium.error import ResetNeeded

from ..arrays import Array
from ..checks import flag
from ..observation import memory_asked
from ..render import Renderer
from ..rules import RULE_NAMES, Rules
from ..runtime.game import STREAMS
from ..runtime.seating import Seating
from ..runtime.tables import Tables
from ..runtime.view import ViewBatch
from ..small_games import rules_asked
from .spaces import action_space, observation_space, unit_box

OPTIONS = (
    *RULE_NAMES,
    *("rules", "encoding", "memory", "compact", "opponents", "opponent_names", "name_opponents", "illegal"),
    *("num_envs", "threads", "copy", "autoreset_mode", "max_episode_steps", "render_mode", "render_seat"),
)


class _Option:
    """An attribute that can be read, and that refuses a change which the env would ignore."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        if env is None:
            return self
        if self._name in RULE_NAMES:
            return getattr(env.rules, self._name)
        if self._name not in vars(env):
            raise AttributeError(f"{type(env).__name__} has no option {self._name!r}")
        return vars(env)[self._name]

    def __set__(self, env: Any, value: Any) -> None:
        # The libraries' own constructors set a few of them again.
        if not (hasattr(env, self._name) and self.__get__(env) == value):
            raise AttributeError(f"cannot set {self._name!r}: an env's options are fixed when it is made")


class FixedOptions:
    """Its options, the rules' among them, are read-only attributes. A constructor puts them in `vars`."""

    rules: Rules
    num_envs: int
    name_opponents: bool
    copy: bool
    np_random: Any = _Option("np_random")  # for the envs whose library has no such generator


for _name in OPTIONS:
    setattr(FixedOptions, _name, _Option(_name))


class TablesEnv(FixedOptions):
    """An env over a batch of tables."""

    metadata: dict[str, Any]
    _reset_needed: ClassVar[type[Exception]] = ResetNeeded
    _followed: np.random.Generator | None = None

    def _set_up(self, count: int, rule_options: dict[str, Any], **own: Any) -> None:
        """`own` has this env's other options. With `opponents`, the caller plays only seat 0."""
        rules = rules_asked(rule_options, *own)
        own |= {name: flag(name, own[name]) for name in ("name_opponents", "copy") if name in own}
        if "opponents" in own:
            modes = self.metadata["render_modes"]
            self._renderer = Renderer(rules, own["render_mode"], own["render_seat"], modes, learner=0)
            own["render_mode"], seating = self._renderer.mode, Seating.around_learner(rules, own["opponents"])
        else:
            seating = Seating.all_callers(rules)
        self._tables = tables = Tables(
            rules,
            count,
            seating,
            memory_asked(own["memory"], rules),
            own.get("threads", 1),
            own.get("illegal", "raise"),
            encoding=own["encoding"],
            compact=own.get("compact", False),
            time_limit=own.get("max_episode_steps"),
        )
        layout, names = tables.layout, tuple(tables.names)
        own |= {"rules": rules, "memory": layout.memory, "encoding": layout.encoding}
        vars(self).update(own, opponents=names, opponent_names=names)
        seen = observation_space(layout, rules.num_players, tables.compact)
        self._spaces = seen, action_space(layout, rules)

    def _started(self, method: str) -> Tables:
        if not self._tables.started:
            raise self._reset_needed(f"call reset() before {method}()")
        return self._tables

    def _follow(self, generator: np.random.Generator) -> None:
        """Deal later episodes from a Gymnasium env's `np_random`, if that is new."""
        if generator is not self._followed:
            self._tables.seed(int(generator.integers(STREAMS, dtype=np.uint64)))
            self._followed = generator

    @functools.cached_property
    def _names_opponents(self) -> bool:
        return self.name_opponents  # which is slower to read at every step

    def _opponent_arrays(self) -> dict[str, Array]:
        """With `name_opponents`, `[table, seat - 1]`: each one's name, and its place in `opponent_names`."""
        if not self._names_opponents:
            return {}
        places = self._tables.seated()[:, 1:]
        return {"opponents": np.array(self._tables.names, object)[places], "opponent_ids": places}

    def views(self) -> ViewBatch:
        """Return, for each table, the view of the seat to move, as an agent's `act_batch` takes them."""
        return self._started("views").views()

    def states(self) -> Array:
        """Return what is hidden from the seat to move, for a critic in training. Show it to no policy.

        Returns:
            A float32 row for each table: 52 flags for the cards of each seat, clockwise from the one to
                move; 52 for the stock; and each other seat's score / 31. In the sorted encoding, the
                suits come in the order of the observation.
        """
        return self._started("states").states()

    @property
    def single_state_space(self) -> Any:
        """The `Box` that holds a row of `states()`."""
        return unit_box(self._tables.state_width)
