"""The PettingZoo AEC env. It does its own checks, as PettingZoo's wrappers cost more than the game."""

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ..arrays import Array
from ..cards import NUM_ACTIONS, NUM_CARDS, illegal_move_text, parse_action
from ..checks import unknown
from ..engine.encoders import encoder_for
from ..engine.jit import entry_point
from ..engine.single import HAND_ENDED, REFUSED, observe_one, step_one
from ..engine.state import NOBODY, new_tables
from ..observation import Memory, layout_for, memory_asked, observation_size
from ..render import RENDER_FPS, RENDER_MODES, Renderer
from ..runtime.game import STALEMATE, Game, StalemateWatch
from ..runtime.steps import note_steps
from ..runtime.view import View
from ..small_games import rules_asked
from .base import FixedOptions
from .spaces import action_space, observation_space, unit_box

_HANDS_PER_LOOK = 1_000  # for a stalemate


class MissingStep(AssertionError, RuntimeError):
    """PettingZoo's own games fail an assertion here, and our other errors of order are RuntimeErrors."""


class ScatAEC(FixedOptions, AECEnv):
    """Scat with one agent in each seat. An illegal move raises ValueError and changes nothing."""

    metadata = {  # noqa: RUF012
        "name": "scat_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        *,
        encoding: str = "cards",
        memory: Memory | None = None,
        render_mode: str | None = None,
        render_seat: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        rules = rules_asked(options, "encoding", "memory", "render_mode", "render_seat")
        self._layout = layout = layout_for(memory_asked(memory, rules), encoding)
        self._renderer, self._sorted = Renderer(rules, render_mode, render_seat), layout.encoding == "sorted"
        self.__dict__.update(rules=rules, encoding=layout.encoding, memory=layout.memory)
        self.__dict__.update(render_mode=self._renderer.mode, render_seat=render_seat)
        self.metadata = {**self.metadata, "name": "scat_v1" if self._sorted else "scat_v0"}
        players = self.rules.num_players
        self.possible_agents = [f"player_{seat}" for seat in range(players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._width, self._num_actions = layout.size(players), layout.num_actions
        self.observation_spaces = {agent: self._new_observation_space() for agent in self.possible_agents}
        self.action_spaces = {agent: action_space(self._layout, self.rules) for agent in self.possible_agents}
        self.state_space = unit_box(observation_size(players) - NUM_ACTIONS + (players + 1) * NUM_CARDS)
        self._game: Game | None = None

    def _new_observation_space(self) -> spaces.Dict:
        mask = spaces.Box(0, 1, (self._num_actions,), np.int8)
        return spaces.Dict(
            {"observation": observation_space(self._layout, self.rules.num_players), "action_mask": mask}
        )

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if self._game is None:
            self._game = Game(self.rules, seed, options)
        else:
            self._game.reset(seed, options)
        self.agents = agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self.infos = {agent: {"hands": 0, "losses": np.zeros(len(agents), np.int64)} for agent in agents}
        self.agent_selection = agents[self._game.to_move or 0]
        self._skip_agent_selection = None
        self._just_paid = False
        self._stepped, self._watch = True, StalemateWatch()
        if self._renderer.mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        game = self._game or self._refuse_before_reset("step")
        if not self.agents:
            raise RuntimeError("the game is over and every agent has left it: call reset()")
        self._stepped = True
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            if self.agents and self.agent_selection not in self.agents:
                self._select(self._seats[self.agent_selection])
            return
        action = parse_action(action, self._num_actions)
        note_steps(1)
        result = self._step_one(game._tables, game._logs, action, self._sorted)
        if result == REFUSED:
            self._on_illegal(game, action)
            return
        self._cumulative_rewards[self.agent_selection] = 0.0
        if result >= HAND_ENDED + NOBODY:
            self._settle_hand(game, result - HAND_ENDED)
        else:
            self._select(result)
            if self._just_paid:
                self.rewards = dict.fromkeys(self.agents, 0.0)
                self._just_paid = False
        if self._renderer.mode == "human":
            self.render()

    def _on_illegal(self, game: Game, action: int) -> None:
        raise ValueError(f"{self.agent_selection}: {self._illegal_text(action)}")

    def _illegal_text(self, action: int) -> str:
        legal = np.flatnonzero(self.observe(self.agent_selection)["action_mask"]).tolist()
        return illegal_move_text(action, legal, self._num_actions)

    def _settle_hand(self, game: Game, to_move: int) -> None:
        table, players = game._tables[0], game.rules.num_players
        unpaid, public = table["seats"]["unpaid"], table["public"]
        self._pay(unpaid[:players].tolist())
        unpaid.fill(0.0)
        hands, losses = int(public["hands"]), public["seats"]["last_loss"][:players]
        self.infos = {agent: {"hands": hands, "losses": losses.astype(np.int64)} for agent in self.agents}
        if to_move == NOBODY:
            self._terminate()
        else:
            self._select(to_move)
        if hands % _HANDS_PER_LOOK == 0 and self._watch.is_stuck(game._tables):
            warnings.warn(STALEMATE, stacklevel=3)

    def _select(self, seat: int) -> None:
        self.agent_selection = self.possible_agents[seat]
        if self.agent_selection not in self.rewards:  # a wrapper took it out, and none can play for it
            self.truncations = dict.fromkeys(self.agents, True)
            self.agent_selection = self.agents[0]

    def _pay(self, rewards: list[float]) -> None:
        self.rewards = {agent: rewards[self._seats[agent]] for agent in self.agents}
        self._accumulate_rewards()
        self._just_paid = True

    def _terminate(self) -> None:
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[0]

    @functools.cached_property
    def _step_one(self) -> Callable[..., int]:
        return entry_point(step_one, *new_tables(self.rules, 1), 0, False)

    @functools.cached_property
    def _observe_one(self) -> Callable[..., None]:
        encoder_at = encoder_for(self._layout, self.rules.num_players).ctypes.data
        like = *new_tables(self.rules, 1), 0, np.empty(0, np.float32), np.empty(0, np.int8)
        return functools.partial(entry_point(observe_one, encoder_at, *like), encoder_at)

    def __getstate__(self) -> dict[str, Any]:
        """Without the entry points, which hold addresses of this process."""
        return {
            name: value for name, value in vars(self).items() if name not in ("_step_one", "_observe_one")
        }

    def observe(self, agent: str) -> dict[str, Array]:
        game = self._game or self._refuse_before_reset("observe")
        seat = self._seats[agent] if agent in self._seats else self._seat_of(agent)
        observation, mask = np.empty(self._width, np.float32), np.empty(self._num_actions, np.int8)
        self._observe_one(game._tables, game._logs, seat, observation, mask)
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[dict[str, Array] | None, float, bool, bool, dict[str, Any]]:
        if self._game is None:
            self._refuse_before_reset("last")
        agent = self.agent_selection
        observation = self.observe(agent) if observe else None
        return (
            observation,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        if self._game is None:
            self._refuse_before_reset("agent_iter")
        return self._agents_in_turn(max_iter)

    def _agents_in_turn(self, turns: int) -> Iterator[str]:
        while self.agents and turns > 0:
            turns -= 1
            self._stepped, seated = False, len(self.agents)
            yield self.agent_selection
            # Some wrappers take an agent out without passing its step on.
            if not self._stepped and len(self.agents) == seated and turns > 0:
                raise MissingStep(
                    "call step() or reset() in each round of an agent_iter loop; "
                    "an agent that is terminated or truncated takes step(None)"
                )

    def view(self, agent: str) -> View:
        """What this agent may know, as an agent's `act` takes it."""
        return (self._game or self._refuse_before_reset("view")).view(self._seat_of(agent))

    def state(self) -> Array:
        """`player_0`'s vector with memory and without its mask, then each seat's cards, then the stock's."""
        game = self._game or self._refuse_before_reset("state")
        planes = np.zeros((self.rules.num_players + 1, NUM_CARDS), np.float32)
        for plane, cards in zip(planes, (*game.cards, game.stock), strict=True):
            plane[list(cards)] = 1
        return np.concatenate([game.view(0).observation()[:-NUM_ACTIONS], planes.ravel()])

    def render(self) -> Array | str | None:
        return self._renderer.render(self._game or self._refuse_before_reset("render"))

    def close(self) -> None:
        self._renderer.close()

    def _seat_of(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except KeyError:
            raise ValueError(unknown("agent", agent, self.possible_agents)) from None

    def _refuse_before_reset(self, method: str) -> Game:
        raise RuntimeError(f"call reset() before {method}()")


class ForfeitingScatAEC(ScatAEC):
    """An illegal move ends the game, and costs its player as much as legal play ever could."""

    def _on_illegal(self, game: Game, action: int) -> None:
        offender, rules = self._seats[self.agent_selection], self.rules
        if rules.reward == "win":
            penalty = 1.0
        elif rules.hands:
            penalty = float(rules.knock_penalty * (rules.hands - game.view(offender).hands))
        else:
            survivable = game.view(offender).lives[offender] + rules.free_ride - 1
            penalty = float(rules.knock_penalty + (survivable if rules.episode == "match" else 0))
        warnings.warn(f"{self.agent_selection} forfeits: {self._illegal_text(action)}", stacklevel=3)
        self._cumulative_rewards[self.agent_selection] = 0.0
        share = penalty / (rules.num_players - 1)
        self._pay([-penalty if seat == offender else share for seat in range(rules.num_players)])
        game._tables["legal"], game._tables["public"]["to_move"] = 0, NOBODY
        self._terminate()
