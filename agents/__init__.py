"""Agents for Scat: scripted opponents, trained networks, and the means to train and evaluate them."""

from .base import Agent
from .loading import load

__all__ = ["Agent", "load"]
