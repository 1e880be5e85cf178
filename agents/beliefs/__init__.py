"""Beliefs about the hidden cards, and search over them. docs/beliefs.md is the manual."""

from .holdings import Belief, belief
from .model import RivalModel
from .values import MoveValues, move_values

__all__ = ["Belief", "MoveValues", "RivalModel", "belief", "move_values"]
