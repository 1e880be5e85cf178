"""Scat for Stable-Baselines3. It is a module of its own because importing it loads torch."""

from .envs.sb3 import ScatVecEnv

__all__ = ["ScatVecEnv"]
