"""Control variates that take luck out of a result (AIVAT). docs/evaluation.md explains them.

This code reads whole tables, with every card in place, so no agent may use it.
"""

from .luck import LUCK, LuckMeter, without_luck

__all__ = ["LUCK", "LuckMeter", "without_luck"]
