"""The game behind Pgx's interface."""

import functools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array
from jax.typing import ArrayLike

from ..cards import NUM_ACTIONS
from ..checks import whole_number
from ..engine.state import OVER
from ..observation import NAMED_MEMORIES, Layout, layout_for
from ..rules import Rules
from ..small_games import rules_asked
from . import chance, game, sets
from .encoding import encode, view_of

# Without this, each call outside `jit` would trace and compile the game again.
_compiled = functools.partial(jax.jit, static_argnums=0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class State(pgx.State):
    """Pgx's state. As in its games, the fields that begin with `_` hold what no player may see."""

    _table: game.Table
    _seed: Array

    @property
    def env_id(self) -> str:
        return Scat.id

    def _repr_html_(self) -> None:
        """Pgx draws only its own games, so a notebook shows the fields."""


@dataclass(frozen=True)
class Scat(pgx.Env):
    """Scat as a `pgx.Env`, built by `make`. Its methods take one table; use `jax.vmap` for a batch."""

    rules: Rules
    layout: Layout

    id = "scat"
    version = "v0"
    num_actions = NUM_ACTIONS

    @property
    def num_players(self) -> int:
        return self.rules.num_players

    @property
    def observation_shape(self) -> tuple[int]:
        return (self.layout.size(self.num_players),)

    @_compiled
    def init(self, key: Array) -> State:
        """The start of an episode. The key settles all of its chance."""
        return super().init(key)

    @_compiled
    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """The state after `current_player` takes the action. `key` is not used.

        An illegal action, or a number that is no action, ends the episode with Pgx's penalty.
        """
        in_range = (action >= 0) & (action < NUM_ACTIONS)  # Pgx would read another action's flag
        mask = state.legal_action_mask & (in_range | state.terminated)
        return super().step(state.replace(legal_action_mask=mask), action, key)

    def observe(self, state: State, player_id: ArrayLike | None = None) -> Array:
        """The observation vector of any seat; by default, of `current_player`."""
        if player_id is None:
            player_id = state.current_player
        elif not isinstance(player_id, Array):
            player_id = whole_number("player_id", player_id, 0, self.num_players - 1)
        return self._observe(state, player_id)

    def _new_seed(self, key: Array) -> Array:
        return jax.random.bits(key, (2,), jnp.uint32)

    def _words(self, seed: Array, step: Array) -> Array:
        return chance.random_words(seed, step, game.words_needed(self.rules))

    def _init(self, key: Array) -> State:
        seed, step_count = self._new_seed(key), jnp.int32(0)
        table = game.start(self.rules, self._words(seed, step_count))
        return State(
            current_player=table.public.to_move,
            observation=np.zeros(self.observation_shape, np.float32),
            rewards=jnp.zeros(self.num_players, jnp.float32),
            terminated=jnp.bool_(False),
            truncated=jnp.bool_(False),
            legal_action_mask=sets.flags(table.legal, NUM_ACTIONS),
            _step_count=step_count,
            _table=table,
            _seed=seed,
        )

    def _step(self, state: State, action: Array, key: Array | None) -> State:
        words = self._words(state._seed, state._step_count)
        table, rewards = game.play(self.rules, state._table, action.astype(jnp.int32), words)
        table = game.choose(~state.legal_action_mask[action], game.stopped(state._table), table)
        return state.replace(
            current_player=table.public.to_move,
            rewards=rewards,
            terminated=table.public.phase == OVER,
            legal_action_mask=sets.flags(table.legal, NUM_ACTIONS),
            _table=table,
        )

    @_compiled
    def _observe(self, state: State, player_id: ArrayLike) -> Array:
        return encode(self.rules, self.layout, view_of(state._table, jnp.asarray(player_id, jnp.int32)))


def make(*, memory: bool = True, **options: Any) -> Scat:
    """Make the game in pure JAX, for `jax.jit` and `jax.vmap`.

    Args:
        memory: False leaves the remembered pieces out of the observation.
        **options: The fields of `Rules`, and `rules`: a `Rules` or a small game's name, which they change.

    Returns:
        An env with Pgx's interface.

    Raises:
        ValueError: For an unknown option, a bad value or a series.
    """
    rules, layout = rules_asked(options, "memory"), layout_for(memory)
    if rules.episode == "series":
        raise ValueError('the JAX engine plays a hand or a match; for episode="series" use AllSeatsEnv')
    if layout.name in NAMED_MEMORIES:
        raise ValueError(f'the JAX engine keeps no log of moves, so it has no memory="{layout.name}"')
    return Scat(rules, layout)
