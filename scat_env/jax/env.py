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

from ..cards import NUM_CARDS, NUM_PLACES
from ..checks import whole_number
from ..engine.state import OVER
from ..observation import NAMED_MEMORIES, Layout, layout_for, state_pieces
from ..rules import Rules
from ..runtime.steps import note_steps
from ..small_games import rules_asked
from . import game
from .cards import once, pick, random_words
from .encoding import encode, encode_state, view_of

# Without this, each call outside `jit` would trace and compile the game again.
_compiled = functools.partial(jax.jit, static_argnums=0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class State(pgx.State):
    """Pgx's state. As in its games, the fields that begin with `_` hold what no player may see."""

    _table: game.Table
    _seed: Array
    _places: Array | None  # in the sorted encoding, the card that each discard stands for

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

    @property
    def version(self) -> str:
        return "v1" if self.layout.encoding == "sorted" else "v0"

    @property
    def num_players(self) -> int:
        return self.rules.num_players

    @property
    def num_actions(self) -> int:
        return self.layout.num_actions

    @property
    def observation_shape(self) -> tuple[int]:
        return (self.layout.size(self.num_players),)

    @property
    def state_shape(self) -> tuple[int]:
        """The shape of one table's `states`."""
        return (sum(piece.size for piece in state_pieces(self.num_players)),)

    def init(self, key: Array) -> State:
        """The start of an episode. The key settles all of its chance."""
        return self._init(key)

    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """The state after `current_player` takes the action. `key` is not used.

        In the sorted encoding an illegal action is replaced, as by `scat_env.replace_illegal`. In the other
        it ends the episode with Pgx's penalty, as a number that is no action does in both.
        """
        note_steps(1)  # here it is heard whenever a caller is traced, even if `_step` is cached
        return self._step(state, action)

    def observe(self, state: State, player_id: ArrayLike | None = None) -> Array:
        """The observation vector of any seat; by default, of `current_player`."""
        if player_id is None:
            player_id = state.current_player
        elif not isinstance(player_id, Array):
            player_id = whole_number("player_id", player_id, 0, self.num_players - 1)
        return self._observe(state, player_id)

    @_compiled
    def states(self, state: State) -> Array:
        """What is hidden from `current_player`, for a critic in training. Show it to no policy.

        It is the vector that the batched envs' `states()` gives, with a row for each table of a batch.
        """
        encoder = functools.partial(encode_state, self.rules, self.layout)
        for _ in state.current_player.shape:
            encoder = jax.vmap(encoder)
        return encoder(state._table)

    def _new_seed(self, key: Array) -> Array:
        return jax.random.bits(key, (2,), jnp.uint32)

    def _words(self, seed: Array, step: Array) -> Array:
        return random_words(seed, step, game.words_needed(self.rules))

    def _state(self, table: game.Table, rewards: Array, seed: Array, step_count: Array) -> State:
        table = once(table)
        seat, over = table.public.to_move, table.public.phase == OVER
        vector, mask, places = encode(self.rules, self.layout, view_of(table, seat))
        return State(
            current_player=seat,
            observation=vector,
            rewards=rewards,
            terminated=over,
            truncated=jnp.bool_(False),
            legal_action_mask=mask | over,
            _step_count=step_count,
            _table=table,
            _seed=seed,
            _places=places,
        )

    @_compiled
    def _init(self, key: Array) -> State:
        seed, step_count = self._new_seed(key), jnp.int32(0)
        table = game.start(self.rules, self._words(seed, step_count))
        return self._state(table, jnp.zeros(self.num_players, jnp.float32), seed, step_count)

    def _card_action(self, state: State, action: Array) -> tuple[Array, Array]:
        """The game's action for one of this encoding's, and whether it may be played."""
        mask, actions = state.legal_action_mask, np.arange(self.num_actions, dtype=np.int32)
        legal = (mask & (actions == action)).any()
        if state._places is None:
            return action, legal
        replacement = jnp.where(mask[-1], actions[-1], jnp.where(mask, actions, actions[-1]).min())
        move = jnp.where(legal, action, replacement)
        move = jnp.where(move < NUM_PLACES, pick(state._places, move), move - NUM_PLACES + NUM_CARDS)
        return move, (action >= 0) & (action < self.num_actions)

    @_compiled
    def _step(self, state: State, action: ArrayLike) -> State:
        ended, step_count = state.terminated | state.truncated, state._step_count + 1
        move, allowed = once(self._card_action(state, jnp.asarray(action, jnp.int32)))
        table, rewards = game.play(self.rules, state._table, move, self._words(state._seed, step_count))
        penalty = jnp.where(state.current_player == np.arange(self.num_players), -1, self.num_players - 1)
        unmoved = game.choose(state.truncated, state._table, game.stopped(state._table))
        table = game.choose(allowed & ~ended, table, unmoved)
        rewards = jnp.where(ended, 0, jnp.where(allowed, rewards, penalty))
        return self._state(table, rewards, state._seed, step_count - ended).replace(truncated=state.truncated)

    @_compiled
    def _observe(self, state: State, player_id: ArrayLike) -> Array:
        view = view_of(state._table, jnp.asarray(player_id, jnp.int32))
        return encode(self.rules, self.layout, view)[0]


def make(*, memory: bool = True, encoding: str = "cards", **options: Any) -> Scat:
    """Make the game in pure JAX, for `jax.jit` and `jax.vmap`.

    Args:
        memory: False leaves the remembered pieces out of the observation.
        encoding: `"cards"` (57 actions) or `"sorted"` (9), as in the other envs.
        **options: The fields of `Rules`, and `rules`: a `Rules` or a small game's name, which they change.

    Returns:
        An env with Pgx's interface.

    Raises:
        ValueError: For an unknown option, a bad value or a series.
    """
    rules, layout = rules_asked(options, "memory", "encoding"), layout_for(memory, encoding)
    if rules.episode == "series":
        raise ValueError('the JAX engine plays a hand or a match; for episode="series" use AllSeatsEnv')
    if layout.memory in NAMED_MEMORIES:
        raise ValueError(f'the JAX engine keeps no log of moves, so it has no memory="{layout.memory}"')
    return Scat(rules, layout)
