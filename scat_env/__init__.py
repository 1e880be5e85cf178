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
)
from .fronts.all_seats import AllSeatsEnv
from .game import Game, score
from .observation import observation_layout
from .rules import Rules
from .seating import AgentError
from .view import View, ViewBatch

__all__ = [
    "DRAW_STOCK",
    "KNOCK",
    "NUM_ACTIONS",
    "PASS",
    "TAKE_DISCARD",
    "THROW_DOWN",
    "AgentError",
    "AllSeatsEnv",
    "Game",
    "Rules",
    "View",
    "ViewBatch",
    "action_text",
    "card_text",
    "observation_layout",
    "parse_card",
    "score",
]

for _name, _episode in (("Scat-v0", "match"), ("ScatHand-v0", "hand")):
    gymnasium.register(
        _name,
        entry_point="scat_env.fronts.single:ScatEnv",
        vector_entry_point="scat_env.fronts.vector:ScatVectorEnv",
        kwargs={"episode": _episode},
        # The env checks the order of calls itself, at a fraction of the wrappers' cost.
        order_enforce=False,
        disable_env_checker=True,
    )
if hasattr(pettingzoo, "register"):
    pettingzoo.register("aec", "scat-v0", entry_point="scat_env.scat_v0:env")
