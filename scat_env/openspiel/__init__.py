"""One hand of Scat as an OpenSpiel game. Importing this registers `scat`, `scat_tiny` and so on.

Actions are the env's. Chance picks the dealer, then each seat's cards, the upcard, and each card drawn.
"""

try:
    import pyspiel  # noqa: F401
except ImportError as error:
    raise ImportError("scat_env.openspiel needs OpenSpiel: pip install 'scat-env[openspiel]'") from error

from ..rules import Rules
from ..small_games import SMALL_GAMES
from .game import AgentPolicy, ScatGame, register
from .state import ScatState

__all__ = ["AgentPolicy", "ScatGame", "ScatState"]

register("scat", Rules())
for _name, _rules in SMALL_GAMES.items():
    register(f"scat_{_name}", _rules)
