"""Trains agents with MaskablePPO, against fixed opponents or by self-play."""
