"""Beliefs about the hidden cards, and the values of moves under them. See docs/exploitability.md."""

from .action_values import MoveValues, move_values
from .filter import RivalModel
from .posterior import Belief, belief

__all__ = ["Belief", "MoveValues", "RivalModel", "belief", "move_values"]
