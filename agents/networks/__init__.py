"""Neural agents. Importing this loads torch and Stable-Baselines3."""

from .agent import NetworkAgent
from .policy import SuitPolicy

__all__ = ["NetworkAgent", "SuitPolicy"]
