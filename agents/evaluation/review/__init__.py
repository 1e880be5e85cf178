"""Finds what each decision cost against the best move. docs/evaluation.md is the manual."""
