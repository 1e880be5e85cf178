"""Finds what each decision cost against the best move. docs/review.md is the manual."""
