"""Trains agents with Stable-Baselines3's algorithms, against fixed opponents or by self-play."""
