"""The card game Scat (31) as a reinforcement-learning environment. Importing it registers the envs."""

import gymnasium
import pettingzoo

from .cards import (
    DRAW_STOCK,
    KNOCK,
    NUM_ACTIONS,
    PASS,
    TAKE_DISCARD,
    THROW_DOWN,
    action_text,
    card_text,
    parse_card,
    replace_illegal,
)
from .contracts import BatchedAgent, PlainAgent, StatefulAgent
from .envs.all_seats import AllSeatsEnv
from .observation import expand_observations, observation_layout
from .rules import Rules
from .runtime.game import Game, score
from .runtime.population import Population
from .runtime.seating import AgentError
from .runtime.view import HandResult, Move, View, ViewBatch
from .small_games import SMALL_GAMES

__version__ = "0.2.0"

__all__ = [
    "DRAW_STOCK",
    "KNOCK",
    "NUM_ACTIONS",
    "PASS",
    "SMALL_GAMES",
    "TAKE_DISCARD",
    "THROW_DOWN",
    "AgentError",
    "AllSeatsEnv",
    "BatchedAgent",
    "Game",
    "HandResult",
    "Move",
    "PlainAgent",
    "Population",
    "Rules",
    "StatefulAgent",
    "View",
    "ViewBatch",
    "action_text",
    "card_text",
    "expand_observations",
    "observation_layout",
    "parse_card",
    "replace_illegal",
    "score",
]

_GAMES = {"": {}, "hand": {"episode": "hand"}, "series": {"episode": "series"}}
_GAMES |= {name: {"rules": name} for name in SMALL_GAMES}

for _version, _encoding in enumerate(({}, {"encoding": "sorted"})):
    for _name, _options in _GAMES.items():
        gymnasium.register(
            f"Scat{_name.title()}-v{_version}",
            entry_point="scat_env.envs.single:ScatEnv",
            vector_entry_point="scat_env.envs.vector:ScatVectorEnv",
            kwargs=_options | _encoding,
            # The env checks the order of calls itself, at a fraction of the wrappers' cost.
            order_enforce=False,
            disable_env_checker=True,
        )
        if hasattr(pettingzoo, "register"):
            _id = f"scat_{_name}".rstrip("_") + f"-v{_version}"
            pettingzoo.register("aec", _id, entry_point=f"scat_env.scat_v{_version}:env", kwargs=_options)
