"""Exact answers for small two-player games."""
